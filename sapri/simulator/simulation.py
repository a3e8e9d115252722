"""The simulator as a source of the chain."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from pipeline.stage import Counters, Source
from sapri.simulator.ais import PositionReport
from sapri.simulator.antenna import Antenna
from sapri.simulator.receiver import Receiver
from sapri.simulator.scene import Radar, Scene
from sapri.simulator.truth import Truth
from sapri.simulator.visibility import in_view
from stages.messages import AisReport, Frame, OwnShip

BLOCKS_PER_TURN = 8
AIS_BATCH_S = 10


class Simulation(Source):
    """Video, AIS and a fix each second, in the order in which they are complete. Endless without `turns`."""

    def __init__(self, scene: Scene, radar: Radar, turns: int | None = None) -> None:
        self.scene, self.radar, self.turns = scene, radar, turns
        self.truth = Truth(scene)
        self.antenna = Antenna(radar, self.truth.own_path)
        self._spokes = 0

    def in_view(self, time_s: float) -> list[bool]:
        """Whether each vessel and buoy is in clear view, in the scene's order."""
        times_s = np.array([time_s])
        return [
            bool(in_view(self.truth, self.antenna, index, times_s)[0])
            for index in range(len(self.truth.paths))
        ]

    def __iter__(self) -> Iterator[Frame | OwnShip | AisReport]:
        radar, antenna, start_s = self.radar, self.antenna, self.scene.start_s
        receiver = Receiver(self.truth, antenna)
        next_fix_s, ais = 0, self._ais_by_second()
        for block in count() if self.turns is None else range(self.turns * BLOCKS_PER_TURN):
            first, end = (edge * radar.spokes // BLOCKS_PER_TURN for edge in (block, block + 1))
            spokes = np.arange(first, end)
            elapsed_s = spokes * antenna.spoke_s
            while next_fix_s <= elapsed_s[-1]:
                yield self.truth.own_ship(start_s + next_fix_s)
                yield from next(ais)
                next_fix_s += 1
            self._spokes = end
            yield Frame(
                video=receiver.video(spokes),
                full_scale=float(radar.full_scale),
                start_m=radar.first_cell * radar.cell_m + radar.range_error_m,
                cell_m=radar.cell_m,
                time_s=start_s + elapsed_s,
                angle_deg=(spokes % radar.spokes * antenna.spoke_deg + radar.bearing_error_deg) % 360,
                heading_deg=self.truth.compass_deg(elapsed_s),
            )

    def _ais_by_second(self) -> Iterator[list[AisReport]]:
        for first in count(0, AIS_BATCH_S):
            from_s = self.scene.start_s + first
            seconds: list[list[AisReport]] = [[] for _ in range(AIS_BATCH_S)]
            # From half a second before, so that rounding moves no report to another batch.
            for report in self.truth.position_reports(from_s - 0.5, from_s + AIS_BATCH_S - 0.5):
                seconds[round(report.time_s - from_s)].append(_received(report))
            yield from seconds

    def counters(self) -> Counters:
        counters: Counters = {"spokes": self._spokes}
        if self.turns:
            counters["progress"] = self._spokes / (self.turns * self.radar.spokes)
        return counters


def _received(report: PositionReport) -> AisReport:
    identity = report.identity
    return AisReport(
        report.time_s,
        identity.mmsi,
        class_b=identity.ais_class == "B",
        lat=report.lat,
        lon=report.lon,
        course_deg=report.course_deg,
        speed_mps=report.speed_mps,
        at_anchor=identity.ais_class == "A" and report.speed_mps == 0,
        name=identity.name,
        ship_type=identity.type_code,
        length_m=identity.length_m,
        beam_m=identity.breadth_m,
    )
