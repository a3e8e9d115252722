"""What a sensor says of own ship. Readings go no further than the acquisition stage."""

import math

from pipeline.messages import Message

MAX_SPEED_MPS = 100.0


class Reading(Message):
    time_s: float  # of arrival
    talker: str  # the input and the device on it


class HeadingReading(Reading):
    degrees: float
    magnetic: bool = False


class VariationReading(Reading):
    degrees: float  # east is positive


class VelocityReading(Reading):
    """Over the ground. The course is true, or NaN."""

    course_deg: float
    speed_mps: float


class PositionReading(Reading):
    lat: float
    lon: float
    utc_s: float = math.nan  # the time of day only tells one fix from the next
    with_velocity: bool = False  # this fix's velocity came just before


class IdentityReading(Reading):
    mmsi: int
