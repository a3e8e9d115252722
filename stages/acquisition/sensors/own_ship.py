"""Puts own ship's sensors and the installation's settings into the stream."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import structlog

from pipeline.messages import Message, Tick
from pipeline.stage import Counters
from stages.acquisition.sensors.compass import HEADING_STALE_S, Compass
from stages.acquisition.sensors.feeds import FeedWatch
from stages.acquisition.sensors.fixes import Receiver
from stages.acquisition.sensors.readings import (
    HeadingReading,
    IdentityReading,
    PositionReading,
    Reading,
    VariationReading,
    VelocityReading,
)
from stages.geometry import signed_deg
from stages.messages import AisReport, Floats, Frame, HeadingStep, OwnShip
from stages.navigation import STALE_S
from stages.settings import AcquisitionSettings

# A quiet sea is no fault, so AIS has no limit.
SILENCE_LIMITS_S = {"video": 5.0, "heading": HEADING_STALE_S, "position": STALE_S, "ais": math.inf}
AWAIT_VARIATION_S = AWAIT_RANGE_S = 5.0
LEAST_STEP_DEG = 0.1


class Navigator:
    """Turns readings into a true heading for each spoke and into fixes. It has no clock but the data's."""

    def __init__(self, settings: AcquisitionSettings) -> None:
        self._settings = settings
        self._compass = Compass(settings.variation_deg)
        self._receiver = Receiver(settings.antenna_forward_m, settings.antenna_starboard_m)
        self._watch = FeedWatch(SILENCE_LIMITS_S)
        self._site: OwnShip | None = None
        if settings.site_lat is not None and settings.site_lon is not None:
            self._site = OwnShip(-math.inf, 0.0, 0.0, settings.site_lat, settings.site_lon, 0.0, 0.0)
        self._has_ready_fixes = False  # they have a plane of their own, which no other fix may share
        self._spoke_heading = -math.inf, math.nan  # the last that the radar gave: time and degrees
        self._radar_gives_heading: bool | None = None  # until there is video
        self._steps: list[HeadingStep] = []
        self._magnetic_since_s = self._unranged_since_s = math.inf
        self._warned_of_variation = self._warned_of_range = False
        self._own_mmsi = 0
        self._ais_reports = 0

    def counters(self) -> Counters:
        """An input that was never heard has no age."""
        return self._watch.counters() | {"ais_reports": self._ais_reports}

    def snapshot(self) -> list[Message]:
        return [self._receiver.last_fix] if self._receiver.last_fix else []

    def inherit(self, snapshot: list[Message]) -> None:
        """Goes on in the same plane, or every target would seem to jump."""
        self._receiver.last_fix = next((each for each in snapshot if isinstance(each, OwnShip)), None)

    def take(self, message: Message) -> Iterator[Message]:
        """What to pass on for any message but a frame."""
        if isinstance(message, Reading):
            yield from self._read(message)
            yield from self.steps()
            return
        if isinstance(message, AisReport):
            self._watch.advance(message.time_s, "ais")
            if message.mmsi == self._own_mmsi:
                return
            self._ais_reports += 1
        elif isinstance(message, OwnShip):
            self._has_ready_fixes = True
            self._watch.advance(message.time_s, "position")
        elif isinstance(message, Tick):
            self._watch.advance(message.time_s)
            yield from self.site_fixes(message.time_s)
        yield message

    def site_fixes(self, time_s: float) -> Iterator[OwnShip]:
        """At a fixed site, a fix if a second has passed since the last."""
        if self._site and not self._has_ready_fixes and abs(time_s - self._site.time_s) >= 1:
            self._site = replace(self._site, time_s=time_s)
            yield self._site

    def steps(self) -> list[HeadingStep]:
        """Those since the last call. They must leave ahead of the spokes that have the new heading."""
        steps, self._steps = self._steps, []
        if self._settings.azimuth_from_north:  # then no bearing depends on the compass
            return []
        return [step for step in steps if abs(step.step_deg) >= LEAST_STEP_DEG]

    def align(self, frame: Frame) -> Frame | None:
        """A frame of one or more spokes with its headings and corrections; None if no cell has a range."""
        if math.isnan(frame.cell_m):
            self._await_range(float(frame.time_s[-1]))
            return None
        self._unranged_since_s = math.inf
        heading_deg, angle_deg = self._headings(frame), frame.angle_deg
        last_s, last_deg = float(frame.time_s[-1]), float(heading_deg[-1])
        if math.isnan(last_deg + frame.heading_deg[-1]):
            self._watch.advance(last_s, "video")
        else:
            self._spoke_heading = last_s, last_deg
            self._watch.advance(last_s, "video", "heading")

        if self._settings.bearing_correction_deg:
            angle_deg = (angle_deg + self._settings.bearing_correction_deg) % 360
        if self._settings.azimuth_from_north:
            heading_deg = np.nan_to_num(heading_deg)  # bearings stay true, with north for a bow
            angle_deg = (angle_deg - heading_deg) % 360
        if heading_deg is not frame.heading_deg or angle_deg is not frame.angle_deg:
            frame = replace(frame, angle_deg=angle_deg, heading_deg=heading_deg, magnetic=False)
        return _shifted(frame, self._settings.range_correction_m)

    def _headings(self, frame: Frame) -> Floats:
        if self._site:
            return np.full(len(frame.time_s), (self._settings.site_heading_deg or 0.0) % 360)
        heading_deg = frame.heading_deg
        if frame.magnetic:
            heading_deg = (heading_deg + self._compass.variations.at(frame.time_s)) % 360
            self._check_variation(float(frame.time_s[-1]))
        self._note_source(frame.time_s, heading_deg)
        if self._compass.headings.rows and (missing := np.isnan(heading_deg)).any():
            heading_deg = np.where(missing, self._compass.headings.at(frame.time_s), heading_deg)
        return heading_deg

    def _note_source(self, time_s: Floats, radar_deg: Floats) -> None:
        """The radar's own heading is one more compass, which may start and stop."""
        gives, gave = not math.isnan(radar_deg[-1]), self._radar_gives_heading
        self._radar_gives_heading = gives
        if gave in (gives, None):
            return
        spoke = np.isfinite(radar_deg).argmax() if gives else np.isfinite(radar_deg).sum() - 1
        at_s, degrees = (float(time_s[spoke]), float(radar_deg[spoke])) if spoke >= 0 else self._spoke_heading
        offset_deg = signed_deg(degrees - self._compass.headings.at_one(at_s))  # NaN if there is no other
        step = (math.nextafter(at_s, 0), offset_deg) if gives else (at_s, -offset_deg)
        self._steps.append(HeadingStep(*step))

    def _read(self, reading: Reading) -> Iterator[OwnShip]:
        time_s = reading.time_s
        if isinstance(reading, IdentityReading):
            self._own_mmsi = reading.mmsi
        elif self._site:
            return
        elif isinstance(reading, VariationReading):
            self._compass.take_variation(reading)
        elif isinstance(reading, VelocityReading):
            self._receiver.take_velocity(reading)
        elif isinstance(reading, HeadingReading):
            if self._compass.take_heading(reading):
                self._watch.allow("heading", self._compass.holds_s)
                self._watch.advance(time_s, "heading")
                if self._compass.step and not self._radar_gives_heading:
                    self._steps.append(self._compass.step)
            elif reading.magnetic:
                self._check_variation(time_s)
        elif isinstance(reading, PositionReading) and self._receiver.is_new_fix(reading):
            self._watch.allow("position", self._receiver.holds_s)
            self._watch.advance(time_s, "position")
            if not self._has_ready_fixes:
                yield self._receiver.fix(self._heading_at(time_s))

    def _heading_at(self, time_s: float) -> float:
        heading_deg = self._compass.headings.at_one(time_s)
        spoke_s, spoke_deg = self._spoke_heading
        return (
            spoke_deg if math.isnan(heading_deg) and abs(time_s - spoke_s) <= HEADING_STALE_S else heading_deg
        )

    def _await_range(self, time_s: float) -> None:
        """Such video shows nothing, so it does not count as heard."""
        self._watch.advance(time_s)
        self._unranged_since_s = min(self._unranged_since_s, time_s)
        if time_s - self._unranged_since_s > AWAIT_RANGE_S and not self._warned_of_range:
            self._warned_of_range = True
            structlog.get_logger().warning(
                "the video has no range: the radar's reports are not being received"
            )

    def _check_variation(self, time_s: float) -> None:
        """Say so, once, if a magnetic heading is all that there is."""
        if self._warned_of_variation or self._compass.variations.rows:
            return
        self._magnetic_since_s = min(self._magnetic_since_s, time_s)
        if time_s - self._magnetic_since_s > AWAIT_VARIATION_S and math.isnan(self._heading_at(time_s)):
            self._warned_of_variation = True
            structlog.get_logger().warning(
                "the heading is magnetic and no sensor gives the variation; set acquisition.variation_deg"
            )


def _shifted(frame: Frame, correction_m: float) -> Frame | None:
    """Move every cell outwards, dropping those that end up before the antenna."""
    if not correction_m:
        return frame
    start_m = frame.start_m + correction_m
    dropped = max(math.ceil(-start_m / frame.cell_m), 0)
    if dropped >= frame.video.shape[1]:
        return None
    video = np.ascontiguousarray(frame.video[:, dropped:])
    return replace(frame, video=video, start_m=start_m + dropped * frame.cell_m)
