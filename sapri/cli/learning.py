"""The commands that learn from a harvest store, and put the result to work."""

import json
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

from pipeline.errors import InputError
from sapri.cli.options import AsJson

if TYPE_CHECKING:
    from sapri.training import Recipe

STORE_HELP = "A harvest store."
WHY_FEW_UNKNOWN = (
    "The default model only tells sizes, so it calls almost nothing unknown. "
    "Harvest again with a model from sapri train, promoted or given as --model"
)


def train(paths: list[Path], output: Path, recipe: "Recipe", seed: int, as_json: bool) -> None:
    import numpy as np

    from sapri.cli.reporting import progress, say
    from sapri.datasets.review import is_review, read_review
    from sapri.harvest.store import held_back, is_database
    from sapri.learning.syllabus import listed
    from sapri.learning.teaching import teach
    from sapri.learning.vessels import read_vessels

    stores, folders = list(filter(is_database, paths)), list(filter(is_review, paths))
    for path in paths:
        if path not in stores[:1] + folders[:1]:
            cause = "only one store and one folder from sapri review go together"
            raise InputError(f"{path}: {cause if path.exists() else 'does not exist'}")
    with progress("Training"):
        reviewed = read_review(folders[0], labelled=True) if folders else None
        harvested, spared = None, 0
        if stores:
            harvested = read_vessels(stores[0])
            mmsi = np.asarray(harvested.groups, np.int64)
            held = held_back(mmsi)
            harvested, spared = harvested.take(np.flatnonzero(~held)), len(np.unique(mmsi[held]))
        taught = teach(harvested, reviewed, recipe, seed)
    taught.model.save(output.resolve())
    report = {"model": str(output), **taught.report, "held_back": spared}
    if as_json:
        print(json.dumps(report))
        return
    say(f"Learned {', '.join(report['classes'])} from {report['echoes']:,} echoes.")
    if stores:
        say(f"Vessels: {listed(report['vessels'])}.", *_findings(report))
        say(f"Held back {spared} vessels, for sapri promote to compare models on.")
    name = shlex.quote(str(output))
    say(f"Wrote {output}. To use it:", f"  sapri replay INPUT --model {name}")
    say(*(f"  sapri promote {name} {shlex.quote(str(store))} --config FILE" for store in stores))


def evaluate(store: Path, recipe: "Recipe", repeats: int, seed: int, as_json: bool) -> None:
    from sapri.cli.reporting import aligned, progress, say
    from sapri.learning import trials
    from sapri.learning.syllabus import listed
    from sapri.learning.vessels import read_vessels

    with progress("Evaluating", repeats) as advance:
        report = trials.evaluate(read_vessels(store), recipe, repeats, seed, advance)
    if as_json:
        print(json.dumps(report))
        return
    say(
        "{name}: {echoes:,} echoes of {vessels:,} vessels".format_map(report["data"]),
        "Each split tests on a quarter of the vessels, and makes every choice on the rest.",
        "The truth is what AIS said, so a vessel that sent a wrong type counts against the model.",
    )
    outcomes, chosen = ("right", "wrong", "unknown"), Counter(split["kind"] for split in report["splits"])
    for kind, classes in report["kinds"].items():
        rows = [(n, str(r["tested"]), *(f"{r[key]:.1f}%" for key in outcomes)) for n, r in classes.items()]
        say("", f"{kind.upper()}, in {chosen[kind]} of {repeats} splits")
        say(*aligned([("class", "tested", *outcomes), *rows], words=1))
    say("", *{f"Fell back to sizes: {why}.": 0 for s in report["splits"] if (why := s["why_not_types"])})
    if too_few := {name: count for split in report["splits"] for name, count in split["too_few"].items()}:
        say(f"Too few vessels to learn, in at least one split: {listed(too_few)}.")
    if errors := report["length_error"]:
        say("Length error: {model:.1f}% with the model, {measured:.1f}% as measured.".format_map(errors))


def promote(
    config: Annotated[
        Path, Option("--config", metavar="FILE", help="The configuration that the chain runs.")
    ],
    new: Annotated[Path | None, Argument(metavar="[MODEL]", help="A file from sapri train.")] = None,
    store: Annotated[
        Path | None, Argument(metavar="[STORE]", help=f"{STORE_HELP} By default the configuration's.")
    ] = None,
    back: Annotated[bool, Option("--back", help="Return to the model before the last change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Install a model if it beats the running one. It runs from the next start; if not better, exits 1."""
    from sapri.cli.reporting import say
    from sapri.config import Config, promoted_model, read_toml
    from sapri.learning.promotion import compare, install, previous_of
    from sapri.learning.vessels import read_vessels
    from sapri.models import DEFAULT_MODEL
    from stages.model import Model

    if back == bool(new):
        raise InputError("give either a MODEL or --back")
    settings = read_toml(config, Config)
    named, store = settings.recognition.model, store or settings.harvest.store
    if not (slot := named or promoted_model(settings)):
        raise InputError(f"{config}: has no place for a model; set harvest.store or recognition.model")
    report: dict[str, Any] = {}
    if new is None:
        if not (new := previous_of(slot)).exists():
            raise InputError(f"{slot}: there is no earlier model to go back to")
        Model.load(new)
    elif store is None:
        raise InputError(f"{config}: names no harvest.store, so give the STORE to compare on")
    else:
        running = Model.load(slot if named or slot.exists() else DEFAULT_MODEL)
        report = compare(Model.load(new), running, read_vessels(store))
    if installed := back or report["better"]:
        install(new, slot, may_be_empty=not named)
    if as_json:
        print(json.dumps(report | {"installed": str(slot) if installed else None}))
    elif back:
        say("The earlier model runs from the next start. Another --back undoes this.")
    else:
        say(
            "On {vessels} vessels that neither model has seen:".format_map(report),
            *(
                f"  {name:8} type {report[name]['type']:5.1f}% right, size {report[name]['size']:5.1f}%"
                for name in ("new", "running")
            ),
            "The new one is better on {wins} and worse on {losses} (p = {chance:.2g}).".format_map(report),
            f"Installed as {slot} for the next start. To undo it, use --back."
            if installed
            else "That is not better beyond chance, so nothing was changed.",
        )
    if not installed:
        raise Exit(1)


def review(
    store: Annotated[Path, Argument(metavar="STORE", help=STORE_HELP)],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new folder for the chips.")],
    vigilance: Annotated[
        float, Option(min=0, max=1, metavar="X", help="Higher gives more and tighter groups.")
    ] = 0.8,
    as_json: AsJson = False,
) -> None:
    """Group unknown echoes into folders of chips. Rename them, and train on them."""
    from sapri.cli.reporting import aligned, say
    from sapri.datasets.review import REST, export
    from sapri.harvest.store import read_unknown

    if not len(echoes := read_unknown(store)):
        raise InputError(f"{store}: holds no unknown echoes. {WHY_FEW_UNKNOWN}")
    counts = export(echoes, output, vigilance)
    if as_json:
        print(json.dumps({"folders": counts}))
        return
    say(*aligned([("folder", "chips"), *((name, str(count)) for name, count in counts.items())], words=1))
    if set(counts) == {REST}:
        say(f"Too few are alike to form a group. {WHY_FEW_UNKNOWN}, or lower --vigilance.")
    say(
        "Rename the folders that you recognise; call clutter and land non_vessel. Then:",
        f"  sapri train {shlex.quote(str(output))} {shlex.quote(str(store))} -o MODEL",
    )


def _findings(report: dict[str, Any]) -> list[str]:
    from sapri.learning.syllabus import LEAST_VESSELS, listed

    lines = []
    if report["why_not_types"]:
        lines.append(f"Fell back to sizes: {report['why_not_types']}.")
    if report["too_few"]:
        lines.append(f"Too few vessels to learn (it takes {LEAST_VESSELS}): {listed(report['too_few'])}.")
    if report["doubted"]:
        lines.append(f"Left out {len(report['doubted'])} vessels whose echoes belie their class.")
    if errors := report["length_error"]:
        lines.append(
            "Length error on held-out vessels: {learned:.1f}% learned, {measured:.1f}% measured.".format_map(
                errors
            )
        )
    return [*lines, f"The model gives the {'learned' if report['length_learned'] else 'measured'} length."]
