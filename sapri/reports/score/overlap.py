"""The time and place that targets and truth have in common."""

import math
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import structlog

from pipeline.errors import InputError
from sapri.reports.score.files import is_json_lines
from sapri.reports.score.rows import Plane, Table
from sapri.reports.score.scans import LAST_TURN_S

SLACK_S, SLACK_M = 10.0, 1000.0
DATED_S = 1e8  # an earlier time counts from the start of a run, or from midnight

log = structlog.get_logger()


def common_span(targets: Table, truth: Table, source: Path, path: Path) -> tuple[float, float] | None:
    """The time to score. Refuses targets and truth that have no time or place in common."""
    names = f"{source} and {path}"
    if not (len(targets) and len(truth)):
        if not len(targets) + len(truth):
            raise InputError(f"{names}: there are neither targets nor vessels")
        log.warning(f"{path}: has no vessels" if len(targets) else f"{source}: has no targets")
        return None
    first_s, last_s, start_s, end_s = (
        float(end(rows["time"])) for rows in (targets, truth) for end in (np.min, np.max)
    )
    spans = f"the targets run from {period(first_s, last_s)}, and the truth from {period(start_s, end_s)}"
    if first_s > end_s + 1 or last_s < start_s - 1:
        raise InputError(f"{names} do not overlap in time: {spans}")
    _check_places(targets, truth, names)
    early, late = start_s < first_s - SLACK_S, end_s > last_s + SLACK_S
    if is_json_lines(path):  # the simulator's truth is that of the whole run
        verdict, early_s, late_s = "the rest counts as missed", start_s, end_s
    else:  # a log may have been kept for far longer
        verdict, early_s, late_s = "only the common time counts", first_s, last_s - LAST_TURN_S
    if early or late:
        log.warning(f"{spans}, so {verdict}")
    start_s = early_s if early else start_s
    return start_s, max(late_s if late else end_s, start_s)


def period(start_s: float, end_s: float) -> str:
    start, end = clock(start_s), clock(end_s)
    return f"{start.removesuffix(' UTC')} to {end.removeprefix(start[:11]) if start_s > DATED_S else end}"


def clock(time_s: float) -> str:
    if time_s > DATED_S:
        return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return f"{time_s:.0f} s"


def _check_places(targets: Table, truth: Table, names: str) -> None:
    plane = Plane(targets, truth)
    one, other = (np.stack([p.real, p.imag])[:, np.isfinite(p)] for p in map(plane.places, (targets, truth)))
    if not (one.size and other.size):
        raise InputError(
            f"{names} cannot be compared: both need lat and lon, or both north_m and east_m. "
            "Targets have them if the run had own ship's position and heading"
        )
    gaps_m = np.maximum(one.min(axis=1) - other.max(axis=1), other.min(axis=1) - one.max(axis=1))
    if (apart_m := math.hypot(*gaps_m.clip(0))) > np.fmax.reduce(targets["range_m"], initial=SLACK_M):
        raise InputError(
            f"{names} do not overlap in place: no vessel comes within {apart_m / 1000:,.1f} km of a target"
        )
