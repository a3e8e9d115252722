"""The keys and texts of alarms about targets."""

import math

from stages.tactical.alarms.approach import Approach
from stages.tactical.alarms.collision import Row
from stages.units import NAUTICAL_MILE_M


def tag(row: Row) -> str:
    return str(row.id) if row.has_track else f"ais{row.mmsi}"


def called(row: Row, name: str) -> str:
    return name or (f"target {row.id}" if row.has_track else f"MMSI {row.mmsi:09d}")


def approach(closest: Approach, encounter: str) -> str:
    meeting = {"head_on": "head-on", "overtaking": "being overtaken", "overtaken": "overtaking us"}
    text = f"CPA {closest.cpa_m / NAUTICAL_MILE_M:.2f} NM in {closest.tcpa_s / 60:.1f} min"
    return f"{meeting.get(encounter, encounter)}, {text}" if encounter else text


def place(row: Row, true_bearing: bool) -> str:
    bearing = f"{round(row.bearing_deg) % 360:03d}{'T' if true_bearing else 'R'}"
    return f"at {row.range_m / NAUTICAL_MILE_M:.2f} NM {bearing}"


def lat_lon(row: Row) -> str:
    if math.isnan(row.lat):
        return ""
    return f", {abs(row.lat):.4f}{'NS'[row.lat < 0]} {abs(row.lon):.4f}{'EW'[row.lon < 0]}"
