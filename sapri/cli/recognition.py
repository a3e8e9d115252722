"""The commands that train, judge and run a model offline."""

import json
import math
import shlex
import signal
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from pipeline.errors import InputError
from sapri.cli.options import AsJson, PixelSize

if TYPE_CHECKING:
    from sapri.training import Answers, Dataset, Recipe
    from stages.model import Model

TRAINING_HELP = "A CSV table, a folder of chips, a harvest store, or scenes in images/ and labels/."
TrainingPath = Annotated[Path, Argument(metavar="DATA", help=TRAINING_HELP)]
DataPath = Annotated[Path, Argument(metavar="DATA", help="A CSV table, a folder of chips, or a store.")]
ClassColumn = Annotated[
    str | None, Option(metavar="NAME", help="The table's class column, or its number; by default the last.")
]
GroupColumn = Annotated[
    str | None, Option(metavar="NAME", help="The column that says which samples are of one vessel.")
]
RecipeName = Annotated[
    str, Option("--recipe", metavar="NAME", help="A preset, such as published, or a TOML file.")
]
Members = Annotated[str | None, Option(metavar="A,B", help="Methods, such as mlp,rbf,knn.")]
Combiner = Annotated[str | None, Option(metavar="NAME", help="Such as max_sum, vote or mlp_judge.")]
Features = Annotated[str | None, Option(metavar="A,B", help="For chips, such as measures,pixels,fields.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]


def train(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="DATA...", help=f"{TRAINING_HELP} A store and reviewed chips may be given together."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    recipe: RecipeName = "default",
    members: Members = None,
    combiner: Combiner = None,
    features: Features = None,
    class_column: ClassColumn = None,
    group_column: GroupColumn = None,
    pixel_m: PixelSize = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train an ensemble of classifiers on labelled data."""
    from sapri.cli.reporting import check_model_path, progress, say

    check_model_path(output)

    from sapri.cli import learning
    from sapri.datasets import Data
    from sapri.datasets.review import is_review
    from sapri.datasets.scenes import holds_scenes
    from sapri.evaluation.protocol import describe
    from sapri.evaluation.tables import data_sentence
    from sapri.evaluation.tallies import tally
    from sapri.harvest.store import is_database
    from sapri.training import train_members

    data, chosen = paths[0], _recipe(recipe, members, combiner, features)
    if len(paths) > 1 or is_database(data) or (not holds_scenes(data) and is_review(data)):
        learning.refuse_options(data, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        learning.train(paths, output, chosen, seed, as_json)
        return
    if holds_scenes(data):
        from sapri.cli import scenes

        scenes.refuse_options(data, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        scenes.train(data, output, chosen, seed, as_json)
        return
    with progress("Training"):
        dataset = Data(data, class_column, group_column, pixel_m).labelled()
        committee = train_members(dataset, chosen, seed)
        model, answers = committee.model(), committee.out_of_fold()
    model.save(output.resolve())
    result = tally(committee.labels, answers.best, answers.label)
    report = {
        "model": str(output),
        "data": describe(dataset),
        "members": model.members,
        "combiner": model.combiner,
        "cross_validated": {key: round(value, 3) for key, value in result.items()},
    }
    if as_json:
        print(json.dumps(report))
        return
    name, spacing = shlex.quote(str(output)), f" --pixel-m {pixel_m:g}" if pixel_m else ""
    say(
        f"Trained {model.combiner} of {', '.join(model.members)} on {data_sentence(report)}.",
        "Cross-validated: {accuracy:.1f}% accuracy, {balanced_accuracy:.1f}% balanced.".format_map(result),
        "The same folds tuned it; sapri evaluate tests on unseen data.",
        f"Wrote {output}. To use it:",
        f"  sapri classify {name} DATA{spacing}",
        *[f"  sapri replay INPUT --model {name}{spacing}"] * (dataset.chips is not None),
    )


def evaluate(
    data: TrainingPath,
    repeats: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Splits: 10; 4 for a store, 1 for scenes.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an HTML page with charts.")
    ] = None,
    recipe: RecipeName = "default",
    members: Members = None,
    combiner: Combiner = None,
    features: Features = None,
    only_recipe: Annotated[
        bool, Option("--only-recipe", help="Train only the recipe's members, not every method.")
    ] = False,
    rank_features: Annotated[
        bool, Option("--rank-features", help="Rank a table's columns too; for chips it is always done.")
    ] = False,
    reject_high: Annotated[
        float | None, Option(metavar="X", help="An answer needs one score this high; by default 0.6.")
    ] = None,
    reject_low: Annotated[
        float | None, Option(metavar="X", help="And the other scores no higher than this; by default 0.4.")
    ] = None,
    class_column: ClassColumn = None,
    group_column: GroupColumn = None,
    pixel_m: PixelSize = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare classifiers and combiners on labelled data that they have not seen."""
    from sapri.cli.reporting import check_page_path, print_report, progress, write_page

    if report:
        check_page_path(report)

    from sapri import evaluation
    from sapri.cli import learning
    from sapri.datasets import Data
    from sapri.datasets.scenes import holds_scenes
    from sapri.harvest.store import is_database

    chosen = _with_thresholds(_recipe(recipe, members, combiner, features), high=reject_high, low=reject_low)
    if is_database(data):
        learning.refuse_options(data, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        learning.refuse_options(data, report=report, rank_features=rank_features)
        learning.evaluate(data, chosen, repeats or 4, seed, as_json)
        return
    if holds_scenes(data):
        from sapri.cli import scenes

        scenes.refuse_options(data, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        scenes.refuse_options(data, report=report, rank_features=rank_features)
        scenes.refuse_options(data, reject_high=reject_high, reject_low=reject_low)
        scenes.evaluate(data, chosen, repeats or 1, seed, as_json)
        return
    repeats = repeats or 10
    source = Data(data, class_column, group_column, pixel_m)
    with _exit_on_sigterm(), progress("Evaluating", repeats) as advance:
        dataset = source.labelled()
        ranked = rank_features or dataset.chips is not None
        plan = evaluation.Plan(chosen, repeats, seed, not only_recipe, ranked)
        result = evaluation.evaluate(dataset, plan, source.shortcuts(), on_split=advance)
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        print_report(result)
    if report:
        write_page(result, report)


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


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """So that the workers are ended too."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def _recipe(name: str, members: str | None, combiner: str | None, features: str | None) -> "Recipe":
    """The named recipe, with the options laid over it."""
    from sapri.training import load_recipe, recipe_of

    recipe = load_recipe(name)
    asked = recipe_of(_names(members or "mlp"), combiner or recipe.combiner, features and _names(features))
    return replace(
        recipe,
        members=asked.members if members else recipe.members,
        combiner=asked.combiner,
        features=asked.features or recipe.features,
    )


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _with_thresholds(recipe: "Recipe", **thresholds: float | None) -> "Recipe":
    given = {name: value for name, value in thresholds.items() if value is not None}
    try:
        return replace(recipe, reject=replace(recipe.reject, **given))
    except ValueError:
        raise InputError("--reject-high and --reject-low must be from 0 to 1") from None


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
