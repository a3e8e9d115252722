"""A recording's own AIS as truth: where each vessel was, and whether the radar had her in view."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pipeline.errors import InputError
from sapri.config import Config
from sapri.learning.classes import types_of
from sapri.reports.score.assessment import Assessment
from sapri.reports.score.rows import TRUTH, Table, Vectors, polar, table
from sapri.reports.score.run import Run
from sapri.reports.score.scans import LAST_TURN_S
from stages.geometry import earth
from stages.messages import AisReport, Floats, Integers
from stages.navigation import STALE_S

STEP_S = 2.5
# How near in time a report must be to place a vessel: one under way, and one that lies still.
FRESH_S, FRESH_AT_REST_S, AT_REST_MPS = 30.0, 200.0, 0.5
ABOARD_M = 30.0
BEYOND_M = 300.0  # a vessel this far past the end of the video may still give a track


class _Antenna(NamedTuple):
    """At each step."""

    time_s: Floats
    heading_deg: Floats
    reach_m: Floats
    lat: Floats
    lon: Floats
    place: Vectors


def against_ais(run: Run, config: Config, path: Path) -> tuple[Assessment, dict[str, Any]]:
    by_mmsi: dict[int, list[AisReport]] = defaultdict(list)
    for report in sorted(run.reports, key=lambda report: report.time_s):
        by_mmsi[report.mmsi].append(report)
    by_mmsi.pop(config.ais.own_mmsi or 0, None)
    if not by_mmsi:
        raise InputError(f"{path}: holds no AIS to score against; give --truth")
    antenna = _antenna(run, path)
    vessels = [each for reports in by_mmsi.values() for each in _vessel(reports, antenna)]
    if not vessels:
        raise InputError(f"{path}: none of its {len(by_mmsi):,} AIS vessels came within reach of the video")
    rows, step = (np.concatenate(column) for column in zip(*vessels, strict=True))
    _mark_out_of_view(rows, step, antenna, run, config)
    start_s, end_s = antenna.time_s[[0, -1]].tolist()
    found = Assessment(run.targets, rows, config.alarms, (start_s, max(end_s - LAST_TURN_S, start_s)))
    score = found.score()
    if (pause_s := score.duration_s - STEP_S * len(antenna.time_s)) > 0:  # as between two recordings
        scans = max(score.scans - round(pause_s / found.scans.turn_s), 1)
        score = replace(score, duration_s=score.duration_s - pause_s, scans=scans)
    counts = {"ais_vessels": len(by_mmsi), "ais_vessels_in_reach": len(vessels)}
    return found, score.figures() | {"truth": "ais"} | counts


def _mark_out_of_view(rows: Table, step: Integers, antenna: _Antenna, run: Run, config: Config) -> None:
    """Land is told from the video itself, so that the chain cannot excuse a ship by calling her land."""
    for first, last in config.plots.blank_sectors_deg:
        rows["in_view"] *= (rows["bearing_deg"] - antenna.heading_deg[step] - first) % 360 > (
            last - first
        ) % 360
    mosaics = sorted(run.mosaics, key=lambda mosaic: mosaic.start_s)
    part = np.searchsorted([mosaic.start_s for mosaic in mosaics[1:]], rows["time"], "right")
    offset, order = polar(rows["range_m"], rows["bearing_deg"]), part.argsort()
    for mosaic, chosen in zip(mosaics, np.split(order, np.bincount(part).cumsum()), strict=False):
        rows["hidden"][chosen] = mosaic.hides(antenna.place[step[chosen]], offset[chosen])


def _antenna(run: Run, path: Path) -> _Antenna:
    sweeps = _known([(each.time_s, each.heading_deg, each.reach_m) for each in run.sweeps], 3)
    fixes = _known([(each.time_s, each.lat, each.lon, each.north_m, each.east_m) for each in run.fixes], 5)
    sweeps = sweeps[:, _age_s(sweeps[0], fixes[0]) <= STALE_S] if fixes.size else sweeps[:, :0]
    if not sweeps.size:
        raise InputError(f"{path}: has no video with own ship's position and heading, which AIS is placed by")
    steps, first = np.unique(((sweeps[0] - sweeps[0, 0]) / STEP_S).round(), return_index=True)
    time_s = sweeps[0, 0] + STEP_S * steps
    fixes[2] = np.unwrap(fixes[2], period=360)
    lat, lon, north_m, east_m = (np.interp(time_s, fixes[0], column) for column in fixes[1:])
    return _Antenna(time_s, sweeps[1, first], sweeps[2, first], lat, lon, north_m + 1j * east_m)


def _vessel(reports: list[AisReport], antenna: _Antenna) -> Iterator[tuple[Table, Integers]]:
    """Her rows and their steps, unless she is own ship or is never within reach."""
    placed = [each for each in reports if math.isfinite(each.lat + each.lon)]
    if not placed:
        return
    at_s, lat, lon, course_deg, speed_mps = np.array(
        [(each.time_s, each.lat, each.lon, each.course_deg, each.speed_mps) for each in placed]
    ).T
    step = np.arange(*antenna.time_s.searchsorted([at_s[0] - FRESH_AT_REST_S, at_s[-1] + FRESH_AT_REST_S]))
    step = step[_age_s(antenna.time_s[step], at_s) <= FRESH_AT_REST_S]
    time_s = antenna.time_s[step]
    reported = polar(speed_mps, np.where(speed_mps < AT_REST_MPS, np.nan_to_num(course_deg), course_deg))
    velocity = np.interp(time_s, at_s, reported)
    # Between reports she is interpolated; before the first and after the last, dead reckoned.
    run = np.nan_to_num(velocity) * (abs(velocity) >= AT_REST_MPS) * (time_s - time_s.clip(at_s[0], at_s[-1]))
    between = np.interp(time_s, at_s, np.unwrap(lon, period=360)), np.interp(time_s, at_s, lat)
    # As lists, because pyproj takes an array of one element for a scalar.
    lon, lat, _ = earth().fwd(*np.array([*between, np.angle(run, deg=True), abs(run)]).tolist())
    own = antenna.lon[step].tolist(), antenna.lat[step].tolist()
    bearing_deg, _, range_m = np.array(earth().inv(*own, lon, lat))
    length_m = next((each.length_m for each in reversed(reports) if each.length_m > 0), 0)
    fresh = _age_s(time_s, at_s) <= np.where(abs(velocity) < AT_REST_MPS, FRESH_AT_REST_S, FRESH_S)
    near = range_m < antenna.reach_m[step] + BEYOND_M
    aboard = range_m < ABOARD_M + length_m / 2
    if not (near & fresh).any() or aboard[fresh].mean() > 0.9:
        return
    particulars = {
        "mmsi": reports[0].mmsi,
        "name": next((each.name for each in reversed(reports) if each.name), None),
        "type": str(types_of(np.array([max(each.ship_type for each in reports)]))[0]),
        "length_m": length_m,
    }
    rows = table([particulars], TRUTH).repeat(len(step))
    rows["time"], rows["lat"], rows["lon"] = time_s, lat, lon
    rows["range_m"], rows["bearing_deg"] = range_m, bearing_deg
    rows["course_deg"], rows["speed_mps"] = np.angle(velocity, deg=True), abs(velocity)
    rows["in_view"] = fresh & (range_m < antenna.reach_m[step])
    yield rows[near], step[near]


def _known(rows: list[tuple[float, ...]], width: int) -> Floats:
    """The columns of those rows that lack nothing, in order of the first."""
    values = np.array(rows, float).reshape(-1, width)
    values = values[np.isfinite(values).all(axis=1)]
    return np.asarray(values[values[:, 0].argsort()].T)


def _age_s(time_s: Floats, known_s: Floats) -> Floats:
    """To the nearest of the known times, earlier or later."""
    nearest = np.searchsorted((known_s[1:] + known_s[:-1]) / 2, time_s)
    return np.asarray(abs(time_s - known_s[nearest]))
