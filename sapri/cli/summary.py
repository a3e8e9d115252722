"""The closing report of a run."""

import json
from typing import Any, TextIO

from rich.console import Console

from pipeline.graph import RunReport
from pipeline.logs import is_journal
from sapri.cli.screen import target_table


def print_summary(report: RunReport, title: str, stream: TextIO, as_json: bool) -> None:
    summary = summarise(report)
    if as_json:
        print(json.dumps(summary), file=stream, flush=True)
    elif "images" in summary:
        print("{plots:,} boxes in {images:,} images, in {wall_s:.2f} s.".format_map(summary), file=stream)
    else:
        if not is_journal(1):
            Console(file=stream).print(target_table(title, report))
        print(_sentence(summary), file=stream, flush=True)


def summarise(report: RunReport) -> dict[str, Any]:
    read, tracked = report.stages["acquisition"].counters, report.stages["tactical"].counters
    optional = {name: read[name] for name in ("images",) if name in read}
    if harvester := report.stages.get("harvester"):
        optional["harvested"] = harvester.counters.get("harvested", 0)
    return optional | {
        "spokes": read.get("spokes", 0),
        "turns": read["turns"],
        "plots": tracked["plots"],
        "targets": tracked["targets"],
        "dropped": sum(stage.dropped + stage.counters.get("dropped", 0) for stage in report.stages.values()),
        "unsent": tracked.get("unsent", 0) + tracked.get("unwritten", 0),
        "malformed": read.get("malformed", 0),
        "incomplete": read.get("incomplete", 0),
        "data_s": round(read["data_s"], 3),
        "wall_s": round(report.wall_s, 4),
        "stages": {
            name: {"pid": stage.pid, "busy_s": round(stage.busy_s, 5)}
            for name, stage in report.stages.items()
        },
    }


def _sentence(summary: dict[str, Any]) -> str:
    read = (
        "{turns:,} scans"
        if summary["turns"] > summary["spokes"]
        else "{spokes:,} spokes ({turns:,} whole turns)"
    )
    sentence = "{plots:,} plots and {targets:,} tracked targets from " + read
    sentence += ": {data_s:.1f} s of data in {wall_s:.2f} s."
    if summary["malformed"] or summary["incomplete"]:
        sentence += " Skipped datagrams: {malformed:,} malformed, {incomplete:,} incomplete."
    if "harvested" in summary:
        sentence += " Harvested {harvested:,} echoes, before the store's caps."
    if summary["unsent"]:
        sentence += " Outputs missed {unsent:,} messages."
    return sentence.format_map(summary)
