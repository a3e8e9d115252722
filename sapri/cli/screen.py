"""What the terminal shows of a running chain: its progress, its targets and its alarms."""

from collections.abc import Iterable, Iterator
from operator import itemgetter
from typing import Self

from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from pipeline.graph import RunReport
from pipeline.messages import Message
from pipeline.text import printable
from stages.messages import NON_VESSEL, Alarm, Targets
from stages.tactical.outputs.rows import Row, by_danger, target_rows
from stages.units import KNOT_MPS, NAUTICAL_MILE_M

MOST_ROWS = 16
MOST_ALARMS = 6
WIDTH = 80
LONGEST_TCPA_S = 999 * 60
DOUBTS = ("no_echo", "position_differs", "size_differs")
STILL_MPS = 0.25  # slower than this, a course is only noise
PLAIN_TABLE_EVERY_S = 5.0  # where output is not a terminal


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
        self._printed_s = 0.0

    def __enter__(self) -> Self:
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, report: RunReport) -> None:
        if not report.started:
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


def target_table(title: str, report: RunReport) -> Group:
    """The targets of the last turn, and the standing alarms."""
    snapshot = report.stages["tactical"].snapshot
    alarms = [message for message in snapshot if isinstance(message, Alarm)]
    rows = _rows(snapshot)
    return Group(_targets(title, rows), *_alarms(alarms, {row["id"]: row["risk"] or 0 for row in rows}))


def _rows(snapshot: Iterable[Message]) -> list[Row]:
    """Dangerous targets first, by risk; then vessels before the rest, then by range."""
    latest = {
        row["id"]: row for targets in snapshot if isinstance(targets, Targets) for row in target_rows(targets)
    }
    # When video stops, a vessel's last track and its AIS row overlap for a moment.
    rows = sorted((row for row in latest.values() if row["status"] != "lost"), key=itemgetter("time"))
    return sorted(
        {(row["mmsi"], 0 if row["mmsi"] else row["id"]): row for row in rows}.values(),
        key=lambda row: (by_danger(row), not _is_vessel(row), row["range_m"]),
    )


def _targets(title: str, rows: list[Row]) -> Table:
    vessels = sum(map(_is_vessel, rows))
    table = Table(
        title=Text(f"{printable(title)}: {vessels} vessels, {len(rows) - vessels} other targets", "bold"),
        caption=f"and {len(rows) - MOST_ROWS} more" if len(rows) > MOST_ROWS else None,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=0,
    )
    table.add_column("\nid", justify="right", no_wrap=True)
    table.add_column("\nclass", max_width=12, no_wrap=True)
    has_ais = any(row["mmsi"] or row["ais"] for row in rows)
    if has_ais:
        table.add_column("\nAIS", max_width=16, no_wrap=True)
    for heading in ("sure\n%", "range\nNM", "brg\ndeg", "crs\ndeg", "speed\nkn", "CPA\nNM", "TCPA\nmin"):
        table.add_column(heading, justify="right", no_wrap=True)
    for row in rows[:MOST_ROWS]:
        table.add_row(
            f"{'! ' * row['dangerous']}{row['id'] if row['has_track'] else 'AIS'}",
            Text(printable(row["class"]) + " ?" * (row["status"] == "acquiring")),
            *[_identity(row)] * has_ais,
            _cell(row["confidence"], 0.01, ".0f"),
            _cell(row["range_m"], NAUTICAL_MILE_M, ".2f"),
            _angle(row["bearing_deg"]) + ("T" if row["bearing_ref"] == "true" else "R"),
            _angle(row["course_deg"] if (row["speed_mps"] or 0) > STILL_MPS else None),
            _cell(row["speed_mps"], KNOT_MPS, ".1f"),
            _cell(row["cpa_m"], NAUTICAL_MILE_M, ".2f"),
            _cell(row["tcpa_s"] if abs(row["tcpa_s"] or 0) < LONGEST_TCPA_S else None, 60, ".1f"),
            style="bold red" if row["dangerous"] else None if _is_vessel(row) else "dim",
        )
    return table


def _alarms(alarms: list[Alarm], risks: dict[int, float]) -> Iterator[Text]:
    """Unacknowledged first; of those, the system's own before the targets', then by risk and age."""
    alarms = sorted(
        alarms, key=lambda a: (a.state != "raised", a.target != 0, -risks.get(a.target, 0), -a.time_s)
    )
    for alarm in alarms[:MOST_ALARMS]:
        mark, style = ("ALARM", "bold red") if alarm.state == "raised" else ("acked", "")
        line = Text(printable(f"{mark} {alarm.key}  {alarm.text}"), style)
        yield from line.wrap(Console(), WIDTH)
    if len(alarms) > MOST_ALARMS:
        yield Text(f"and {len(alarms) - MOST_ALARMS} more alarms")


def _is_vessel(row: Row) -> bool:
    return bool(row["mmsi"] or row["class"] != NON_VESSEL)


def _identity(row: Row) -> Text:
    if not row["mmsi"]:
        return Text("none" if row["ais"] == "no_ais" else "")
    return Text("? " * (row["ais"] in DOUBTS) + printable(row["name"] or f"{row['mmsi']:09d}"))


def _cell(value: float | None, unit: float, form: str) -> str:
    return "-" if value is None else format(value / unit, form)


def _angle(degrees: float | None) -> str:
    return "-" if degrees is None else f"{round(degrees) % 360:03d}"
