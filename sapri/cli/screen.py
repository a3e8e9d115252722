"""What the terminal shows of a running chain: its progress and a table of targets."""

import math
import time
from collections.abc import Mapping
from typing import Any, Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from pipeline.graph import RunReport
from pipeline.text import printable
from stages.messages import NON_VESSEL, Targets
from stages.tactical.outputs.rows import target_rows

NAUTICAL_MILE_M = 1852
KNOT_MPS = NAUTICAL_MILE_M / 3600
MOST_ROWS = 16
CLOSE_CPA_M, CLOSE_TCPA_S = 0.5 * NAUTICAL_MILE_M, 12 * 60  # such targets are marked
STILL_MPS = 0.25  # slower than this, a course is only noise
SLOW_START_S = 4.0
PLAIN_TABLE_EVERY_S = 5.0  # where output is not a terminal

Row = Mapping[str, Any]


class Screen:
    """Draws on stderr, and leaves nothing behind."""

    def __init__(self, title: str, *, live_table: bool) -> None:
        self._title = title
        self._live_table = live_table
        self._console = Console(stderr=True)
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeElapsedColumn(),
        )
        self._task = self._progress.add_task("Starting", total=None)
        self._live = Live(
            self._progress, console=self._console, transient=True, redirect_stdout=False, refresh_per_second=5
        )
        self._opened_s = time.monotonic()
        self._printed_s = 0.0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, report: RunReport) -> None:
        if not report.started:
            if time.monotonic() > self._opened_s + SLOW_START_S:
                self._opened_s = math.inf
                self._console.print("Compiling the inner loops; only the first run has to.")
            return
        read, tracked = report.stages["acquisition"].counters, report.stages["tactical"].counters
        self._progress.update(
            self._task,
            description=f"{read.get('data_s', 0):.0f} s of video, {tracked.get('plots', 0):,} plots",
            total=1 if "progress" in read else None,
            completed=read.get("progress", 0),
        )
        if self._live_table and self._console.is_terminal:
            self._live.update(Group(target_table(self._title, report), self._progress))
        elif self._live_table and report.wall_s > self._printed_s + PLAIN_TABLE_EVERY_S:
            self._printed_s = report.wall_s
            self._console.print(target_table(self._title, report))


def target_table(title: str, report: RunReport) -> Table:
    """The targets of the last turn: vessels before the rest, close encounters first, then by range."""
    latest = {
        row["id"]: row
        for targets in report.stages["tactical"].snapshot
        if isinstance(targets, Targets)
        for row in target_rows(targets)
    }
    rows = sorted(
        (row for row in latest.values() if row["status"] != "lost"),
        key=lambda row: (row["class"] == NON_VESSEL, not _is_close(row), row["range_m"]),
    )
    vessels = sum(row["class"] != NON_VESSEL for row in rows)
    table = Table(
        title=Text(f"{printable(title)}: {vessels} vessels, {len(rows) - vessels} other targets", "bold"),
        caption=f"and {len(rows) - MOST_ROWS} more" if len(rows) > MOST_ROWS else None,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 0, 0, 1),
    )
    table.add_column("\nid", justify="right")
    table.add_column("\nclass")
    for heading in (
        "sure\n%",
        "range\nNM",
        "bearing\ndeg",
        "course\ndeg",
        "speed\nkn",
        "CPA\nNM",
        "TCPA\nmin",
    ):
        table.add_column(heading, justify="right")
    for row in rows[:MOST_ROWS]:
        close = _is_close(row)
        table.add_row(
            f"{'! ' * close}{row['id']}",
            Text(printable(row["class"]) + " ?" * (row["status"] == "acquiring")),
            _cell(row["confidence"], 0.01, ".0f"),
            _cell(row["range_m"], NAUTICAL_MILE_M, ".2f"),
            _angle(row["bearing_deg"]) + ("T" if row["bearing_ref"] == "true" else "R"),
            _angle(row["course_deg"] if (row["speed_mps"] or 0) > STILL_MPS else None),
            _cell(row["speed_mps"], KNOT_MPS, ".1f"),
            _cell(row["cpa_m"], NAUTICAL_MILE_M, ".2f"),
            _cell(row["tcpa_s"], 60, ".1f"),
            style="bold red" if close else "dim" if row["class"] == NON_VESSEL else None,
        )
    return table


def _is_close(row: Row) -> bool:
    known = row["status"] == "tracking" and row["cpa_m"] is not None and row["tcpa_s"] is not None
    return bool(known and row["cpa_m"] < CLOSE_CPA_M and 0 < row["tcpa_s"] < CLOSE_TCPA_S)


def _cell(value: float | None, unit: float, form: str) -> str:
    return "-" if value is None else format(value / unit, form)


def _angle(degrees: float | None) -> str:
    return "-" if degrees is None else f"{round(degrees) % 360:03d}"
