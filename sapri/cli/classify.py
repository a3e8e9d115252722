"""The command that runs a model on a table or on chips."""

import json
import math
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from sapri.cli.options import AsJson, ClassColumn, GroupColumn, PixelSize

if TYPE_CHECKING:
    from sapri.training import Answers, Dataset
    from stages.model import Model

DataPath = Annotated[Path, Argument(metavar="DATA", help="A CSV table, a folder of chips, or a store.")]


def classify(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file from sapri train.")],
    data: DataPath,
    class_column: ClassColumn = None,
    group_column: GroupColumn = None,
    pixel_m: PixelSize = None,
    as_json: AsJson = False,
) -> None:
    """Give each row of a table, or each chip in a folder, a class. DATA needs no labels."""
    from sapri import training
    from sapri.cli.reporting import print_samples, progress, say
    from sapri.datasets import Data
    from stages.model import Model

    loaded = Model.load(model)
    with progress("Classifying"):
        dataset = Data(data, class_column, group_column, pixel_m).to_classify(loaded)
        samples = _samples(loaded, dataset, training.classify(loaded, dataset))
    if as_json:
        print(json.dumps({"samples": samples}))
    else:
        print_samples(samples)
    reasons = Counter(sample["reason"] for sample in samples if sample["reason"])
    say(*(f"{count:,} of {len(samples):,} unknown: {why}" for why, count in reasons.items()), aside=True)


def _samples(model: "Model", dataset: "Dataset", answers: "Answers") -> list[dict[str, Any]]:
    from sapri.learning.amendments import Amendments
    from stages.messages import UNKNOWN

    assert dataset.sources is not None
    amendments = Amendments(model)
    names, votes = (*amendments.classes, UNKNOWN), answers.votes.astype(float).round(4).swapaxes(0, 1)
    answers = amendments.of_answers(dataset.rows, answers)
    samples = []
    for at, source in enumerate(dataset.sources.tolist()):
        judged = not math.isnan(confidence := float(answers.confidence[at]))
        scores = zip(model.members, votes[at].tolist(), strict=True) if judged else ()
        samples.append(
            {
                "source": source,
                "class": names[answers.label[at]],
                "best": names[answers.best[at]] if judged else None,
                "confidence": round(confidence, 4) if judged else None,
                "votes": {member: dict(zip(model.classes, own, strict=True)) for member, own in scores},
                "reason": answers.reasons[at] or None,
            }
        )
    if amendments.has_length:
        for sample, length_m in zip(samples, amendments.length_m(dataset.rows, answers.label), strict=True):
            sample["length_m"] = round(float(length_m), 1) if sample["best"] else None
    return samples
