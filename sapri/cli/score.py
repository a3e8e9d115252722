"""The command that scores the whole chain."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sapri.cli.options import AsJson, ConfigFile


def score(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="A --targets file.")],
    truth: Annotated[Path, Option(metavar="FILE", help="The simulator's truth, or a CSV.")],
    config: ConfigFile = None,
    as_json: AsJson = False,
) -> None:
    """Score targets against truth."""
    from sapri.config import load_config
    from sapri.reports.score.assessment import Assessment
    from sapri.reports.score.files import common_span, read_targets, read_truth

    targets, vessels = read_targets(inputs[0]), read_truth(truth)
    span_s = common_span(targets, vessels, f"{inputs[0]} and {truth}")
    figures = Assessment(targets, vessels, load_config(config).alarms, span_s).score().figures()
    figures["truth"] = "file"
    if as_json:
        print(json.dumps(figures))
    else:
        _print(f"{inputs[0].name} against {truth.name}", figures)


def _print(title: str, figures: dict[str, Any]) -> None:
    from sapri.cli.reporting import WIDTH, aligned, say
    from sapri.reports.score import words

    say(f"{title}: {words.extent(figures)}")
    for rows in filter(None, (words.holding(figures), words.faults(figures), words.confusion(figures))):
        say("", *aligned(rows, words=1))
    for note in words.notes(figures):
        say("", *textwrap.wrap(note, WIDTH))
