"""The memory of the video: land, rain, sea clutter and the compass. All video is made up."""

import numpy as np
import pytest

from stages.messages import Echoes, HeadingStep, OwnShip, Shore
from stages.segmentation.stage import Segmenter
from stages.settings import PlotSettings, SegmentationSettings
from tests.stages.test_plots import run
from tests.stages.test_segmentation import SPOKES, STEP_DEG, frames

CELL_M, TURN_S = 8.0, 2.5


def coast(turns):
    """Land from 2,000 m out, from 35 to 140 degrees, with a ragged back and a patch inland."""
    video, depths = np.zeros((turns, SPOKES, 512), np.uint8), np.random.default_rng(0).integers(30, 90, 30)
    for index, depth in enumerate(depths):
        video[:, 100 + 10 * index : 110 + 10 * index, 250 : 250 + depth] = 255
    video[:, 200:208, 420:426] = 255
    return video


def stream(video, **options):
    return frames(video.reshape(-1, video.shape[2]), cell_m=CELL_M, **options)


def after(plots, turn):
    return plots[plots.time_s > turn * TURN_S]


def shores(messages, **settings):
    stage = Segmenter(SegmentationSettings(), PlotSettings(**settings))
    return [out for message in messages for out in stage.process(message) if isinstance(out, Shore)]


def test_land_and_what_lasts_behind_it_give_no_plots_but_a_buoy_before_it_does():
    video = coast(8)
    video[:, 300:308, 200:205] = 255
    plots = after(run(stream(video))[0], 5)
    assert plots.range_m == pytest.approx([202 * CELL_M] * 3)
    assert plots.fixed.all()
    assert not plots.ashore.any()


def test_the_shore_is_told_once_a_turn():
    told = shores(stream(coast(6)))
    assert np.diff([shore.time_s for shore in told]) == pytest.approx(TURN_S, abs=0.05)
    assert told[-1].range_m[40:135] == pytest.approx(2000, abs=30)
    assert np.isinf(told[-1].range_m[150:]).all()


@pytest.mark.parametrize(("cell", "ashore"), [(240, False), (380, True)], ids=["touching", "behind"])
def test_what_moves_is_a_plot_even_against_the_shore_or_behind_it(cell, ashore):
    video = coast(16)
    for turn in range(8, 16):
        video[turn, 150 + 10 * turn : 158 + 10 * turn, cell : cell + 10] = 255
    plots = after(run(stream(video))[0], 8)
    assert plots.angle_deg == pytest.approx((153.5 + 10 * np.arange(8, 16)) * STEP_DEG, abs=0.3)
    assert plots.range_m == pytest.approx((cell + 4.5) * CELL_M, abs=15)
    assert plots.ashore.tolist() == [ashore] * 8
    assert not plots.land.any()


def test_the_memory_outlives_a_change_of_range():
    video = coast(8)
    longer = np.pad(video[6:, :, ::2], ((0, 0), (0, 0), (0, 256))).reshape(-1, 512)
    plots, _ = run([*stream(video[:6]), *frames(longer, first=6 * SPOKES, cell_m=2 * CELL_M)])
    assert plots.land.any()
    assert after(plots, 2).ashore.all()
    assert (after(plots, 2).strength < 60).all()  # slivers of its edge


def test_land_stays_put_while_own_ship_sails():
    turns, speed_mps = 24, 10.0
    rows = np.arange(turns * SPOKES)[:, None]
    places = speed_mps * rows * TURN_S / SPOKES + np.arange(512) * CELL_M * np.exp(2j * np.pi * rows / SPOKES)
    video = np.uint8(255) * (abs(places - (2000 + 900j)) < 500)
    messages = []
    for frame in frames(video, cell_m=CELL_M):
        time_s = frame.time_s[0]
        messages += OwnShip(time_s, speed_mps * time_s, 0, 50, 0, 0, speed_mps), frame
    plots = after(run(messages)[0], 4)
    assert plots.ashore.all()
    assert (plots.depth_m < 50).all()
    last = shores(messages)[-1]
    assert last.range_m.min() == pytest.approx(abs(2000 + 900j - speed_mps * last.time_s) - 500, abs=40)


def test_land_that_has_jumped_is_soon_learned_afresh():
    video = coast(60)
    video[48:] = np.roll(video[48:], 400, axis=1)
    plots, _ = run(stream(video))
    assert after(plots, 48).land.any()
    assert after(plots, 55).ashore.all()
    assert not after(plots, 55).land.any()


def test_another_compass_starts_the_memory_afresh():
    video = coast(24)
    later = stream(video[20:], first=20 * SPOKES, heading=lambda time_s: 0 * time_s + 8)
    assert not len(after(run([*stream(video[:20]), HeadingStep(20 * TURN_S, 8), *later])[0], 22))


def test_the_land_takes_out_the_compasses_wander():
    video = coast(48)
    video[:, 300:308, 200:205] = 255

    def wander(time_s):
        return 0.8 * np.sin(2 * np.pi * np.maximum(time_s - 40, 0) / 40)

    plots = after(run(stream(video, heading=wander))[0], 16)
    buoy = plots[plots.range_m < 1800]
    assert len(buoy) == 32
    assert buoy.bearing_deg.std() < 0.6 * wander(buoy.time_s).std()


def test_rain_is_no_shore_and_hides_no_anchored_ship():
    video = np.zeros((12, SPOKES, 512), np.uint8)
    speckle = np.random.default_rng(0).rayleigh(45, (12, 30, 30)).repeat(5, axis=1).repeat(5, axis=2)
    video[:, 100:250, 200:350] = speckle.clip(max=150) * (speckle > 30)
    video[:, 170:180, 270:278] = 255
    assert np.isinf(shores(stream(video))[-1].range_m).all()
    plots = after(run(stream(video))[0], 8)
    ship = plots[(abs(plots.range_m - 273.5 * CELL_M) < 30) & (abs(plots.angle_deg - 174.5 * STEP_DEG) < 1)]
    assert (ship.fixed & ~ship.land & ~ship.ashore).sum() == 4


def test_sea_clutter_round_the_antenna_is_no_shore():
    video = np.zeros((8, SPOKES, 512), np.uint8)
    video[:, :, :90] = 255 * (np.random.default_rng(0).random((8, SPOKES // 4, 30)) < 0.8).repeat(
        4, 1
    ).repeat(3, 2)
    assert all(np.isinf(shore.range_m).all() for shore in shores(stream(video)))


def test_a_ship_whose_side_lobes_draw_an_arc_keeps_a_plot():
    video = np.zeros((SPOKES, 512), np.uint8)
    video[100:300, 148:153], video[185:215, 140:160] = 200, 255
    stage = Segmenter(SegmentationSettings())
    echoes = [out for frame in stream(video[None]) for out in stage.process(frame) if isinstance(out, Echoes)]
    afloat = np.concatenate([each.plots.angle_deg[~each.plots.land] for each in echoes])
    assert afloat == pytest.approx([199.5 * STEP_DEG], abs=0.5)


@pytest.mark.parametrize("event", ["shorter_range", "gap_in_the_heading"])
def test_a_slow_boat_along_the_shore_is_not_learned_as_land_after(event):
    video = coast(48)
    for turn in range(36, 48):
        video[turn, 150 + turn : 160 + turn, 240:250] = 255

    def heading(time_s):
        return np.where((event == "gap_in_the_heading") & (abs(time_s - 35.7 * TURN_S) < 0.3), np.nan, 0)

    later = video[24:, :, :280] if event == "shorter_range" else video[24:]
    plots = after(run([*stream(video[:24]), *stream(later, first=24 * SPOKES, heading=heading)])[0], 36)
    assert ((abs(plots.range_m - 244.5 * CELL_M) < 10) & (plots.width_deg > 3)).sum() == 12
