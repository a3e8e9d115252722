"""Splitting, joining, length and Doppler."""

from dataclasses import replace

import numpy as np
import pytest

from sapri.simulator import FINE_RADAR, Radar, Scene, Simulation, Vessel
from stages.messages import Echoes
from stages.segmentation.stage import Segmenter
from stages.settings import PlotSettings, SegmentationSettings
from tests.stages.test_segmentation import SPOKES, frames


def run(stream, site=None, **settings):
    """The plots' columns, and the last sweep."""
    stage = Segmenter(SegmentationSettings(), PlotSettings(**settings), site)
    messages = [*(out for message in stream for out in stage.process(message)), *stage.finish()]
    echoes = [message for message in messages if isinstance(message, Echoes)]
    names = [*vars(echoes[0].plots), "bearing_deg"]
    columns = [np.concatenate([getattr(each.plots, name) for each in echoes]) for name in names]
    return np.rec.fromarrays(columns, names=names), echoes[-1].sweep


def at(range_m, bearing_deg):
    return range_m * np.cos(np.radians(bearing_deg)), range_m * np.sin(np.radians(bearing_deg))


def near(plots, north_m, east_m, within_m):
    north, east = at(plots.range_m, plots.bearing_deg)
    return plots[np.hypot(north - north_m, east - east_m) < within_m]


def point(range_m, bearing_deg):
    return Vessel("buoy", 3, *at(range_m, bearing_deg), rcs_m2=10, fading=False)


@pytest.mark.parametrize("style", ["linear", "logarithmic", "thresholded"])
@pytest.mark.parametrize(("apart_m", "apart_deg"), [(40, 0), (0, 2.5)])
def test_two_points_close_together_are_two_plots(style, apart_m, apart_deg):
    points = [
        point(2000 + 400 * i + k * apart_m, 30 + 60 * i + k * apart_deg) for i in range(6) for k in (0, 1)
    ]
    plots, _ = run(Simulation(Scene(tuple(points)), Radar(cell_m=5, style=style), 1))
    for each in points:
        assert len(near(plots, each.north_m, each.east_m, 19)) == 1


@pytest.mark.parametrize("radar", [replace(FINE_RADAR, cells=1400), Radar(cell_m=3)], ids=["fine", "usual"])
def test_a_long_ship_is_one_plot_of_her_length_at_any_aspect(radar):
    kinds = [("bulk", 180), ("container", 290), ("tanker", 220)] * 2
    ships = [Vessel(*kind, *at(1300, 30 + 60 * i), course_deg=30 + 90 * i) for i, kind in enumerate(kinds)]
    points = [point(500 + 100 * (i % 3), 30 * i + 10) for i in range(12)]
    plots, _ = run(Simulation(Scene((*ships, *points)), radar, 2))
    for ship in ships:
        found = near(plots[plots.time_s > Scene().start_s + radar.turn_s], ship.north_m, ship.east_m, 200)
        assert found.length_m == pytest.approx([ship.length_m], rel=0.25)
        assert not found.land.any()


def test_a_boat_beside_a_ship_keeps_her_plot():
    video = np.zeros((SPOKES, 1024), np.uint8)
    video[100:160, 600:630] = video[128:133, 578:584] = 255
    assert len(run(frames(video, cell_m=1.0))[0]) == 2


def test_the_resolution_is_learned_unless_it_is_given():
    video = np.zeros((2 * SPOKES, 512), np.uint8)
    for index in range(20):
        video[50 + 100 * index : 62 + 100 * index, 100 + 15 * index : 106 + 15 * index] = 255
    plots, sweep = run(frames(video))
    assert (sweep.beam_deg, sweep.pulse_m) == pytest.approx((12 * 360 / SPOKES, 60))
    assert plots.length_m[-1] == 10  # a point, though it is 280 m wide
    assert run(frames(video), beam_deg=0.5, pulse_m=10)[0].length_m[-1] > 150


@pytest.mark.parametrize(
    ("values", "codes", "flags"),
    [
        ((15, 14), (15, 14), [1, -1]),
        ((13, 15), (15, 14), [0, 1]),
        ((14, 14), (15, 14), [-1]),
        ((15, 14), (0, 0), [0]),
    ],
)
def test_doppler_is_carried_into_the_plot_and_parts_echoes(values, codes, flags):
    video = np.zeros((SPOKES, 512), np.uint8)
    video[100:110, 200:207], video[100:110, 207:214] = values
    plots, _ = run(replace(frame, doppler=codes) for frame in frames(video, full_scale=15.0))
    assert plots.doppler[np.argsort(plots.range_m)].tolist() == flags
