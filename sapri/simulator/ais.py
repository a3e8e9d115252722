"""Who a vessel says it is, and when it reports its position."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from sapri.simulator.hulls import SHIP_TYPES
from sapri.simulator.motion import Path, signed
from sapri.simulator.scene import Vessel
from stages.messages import Flags, Floats
from stages.units import KNOT_MPS

FIRST_MMSI = 200_000_001  # 200 is no country's prefix
CLASS_B_BELOW_M = 20.0


@dataclass(frozen=True)
class Identity:
    mmsi: int
    name: str
    type_code: int
    length_m: float
    breadth_m: float
    ais_class: Literal["A", "B"]
    transmits: bool


@dataclass(frozen=True)
class PositionReport:
    time_s: float
    identity: Identity
    lat: float
    lon: float
    course_deg: float
    speed_mps: float


def identify(vessel: Vessel, index: int, breadth_m: float) -> Identity:
    return Identity(
        mmsi=vessel.mmsi or FIRST_MMSI + index,
        name=vessel.name or f"{vessel.type.upper()} {index + 1}",
        type_code=SHIP_TYPES[vessel.type].ais_code if vessel.ais_type is None else vessel.ais_type,
        length_m=vessel.length_m,
        breadth_m=breadth_m,
        ais_class="B" if vessel.type == "yacht" or vessel.length_m < CLASS_B_BELOW_M else "A",
        transmits=vessel.transmits and vessel.type != "buoy",
    )


def is_due(identity: Identity, path: Path, seconds: Floats) -> Flags:
    """At which of these whole seconds from the start the vessel reports."""
    pose = path.at(seconds)
    knots = pose.speed_mps / KNOT_MPS
    if identity.ais_class == "B":
        interval_s = np.where(knots > 2, 30, 180)
    else:
        turning = np.abs(signed(pose.course_deg - path.at(seconds - 1).course_deg)) > 0.1
        interval_s = np.select(
            [knots == 0, (knots > 23) | (turning & (knots > 14)), turning, knots > 14],
            [180, 2, 10 / 3, 6],
            10,
        )
    staggered = seconds + 7 * identity.mmsi % 180 + 0.1  # the tenth keeps thirds clear of rounding
    return np.asarray(identity.transmits & path.present(seconds) & (staggered % interval_s < 1))
