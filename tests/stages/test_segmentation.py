import tracemalloc
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import measure

from stages.messages import Frame, Shore
from stages.segmentation.detection import RUN
from stages.segmentation.extraction import extract
from stages.segmentation.grouping import WIDEST_LAND_DEG
from stages.segmentation.labelling import label_runs
from stages.segmentation.stage import Segmenter
from stages.settings import SegmentationSettings

SPOKES, CELL_M = 1024, 10.0
STEP_DEG = 360 / SPOKES
COLUMNS = (
    "time_s",
    "range_m",
    "angle_deg",
    "heading_deg",
    "depth_m",
    "width_deg",
    "land",
    "clipped",
    "length_m",
    "doppler",
    "fixed",
)


def frames(video, edges=None, first=0, full_scale=255.0, cell_m=CELL_M, heading=lambda time_s: 0 * time_s):
    edges = range(0, len(video), SPOKES // 8) if edges is None else edges
    for start, stop in pairwise(sorted({0, *edges, len(video)})):
        spokes = first + np.arange(start, stop)
        time_s = spokes * 2.5 / SPOKES
        yield Frame(
            video[start:stop], full_scale, 0.0, cell_m, time_s, spokes * STEP_DEG % 360, heading(time_s)
        )


def segment(stream, **settings):
    stage = Segmenter(SegmentationSettings(**settings))
    messages = [*(out for frame in stream for out in stage.process(frame)), *stage.finish()]
    return [message for message in messages if not isinstance(message, Shore)]


def plots_of(stream, **settings):
    messages = segment(stream, **settings)
    return {name: np.concatenate([getattr(echoes.plots, name) for echoes in messages]) for name in COLUMNS}


def noise(seed=0, shape=(SPOKES, 512)):
    return np.random.default_rng(seed).rayleigh(12, shape)


def as_bytes(video):
    return video.clip(0, 255).astype(np.uint8)


def blobs(seed, shape=(SPOKES, 512), count=150):
    """Thresholded video: saturated rectangles that overlap at random."""
    rng = np.random.default_rng(seed)
    video = np.zeros(shape, np.uint8)
    for row, cell, rows, cells in rng.integers((0, 0, 3, 2), (shape[0] - 30, shape[1], 30, 15), (count, 4)):
        video[row : row + rows, cell : cell + cells] = 15
    return video


@given(st.integers(0, 10**6), st.floats(0.1, 0.7))
def test_labels_are_those_of_scikit_image(seed, share):
    hits = np.random.default_rng(seed).random((40, 50)) < share
    rows, edges = np.nonzero(np.diff(hits, prepend=False, append=False))
    runs = np.zeros(len(rows) // 2, RUN)
    runs["row"], runs["start"], runs["stop"] = rows[::2], edges[::2], edges[1::2]
    ours = label_runs(runs)
    theirs = measure.label(hits, connectivity=2)[runs["row"], runs["start"]]
    np.testing.assert_array_equal(ours[:, None] == ours, theirs[:, None] == theirs)


@pytest.mark.parametrize("seed", range(3))
def test_separate_echoes_in_thresholded_video_are_the_regions_of_scikit_image(seed):
    rng, video = np.random.default_rng(seed), np.zeros((SPOKES, 512), np.uint8)
    for row, cell in product(range(10, SPOKES - 50, 60), range(40, 480, 50)):
        video[row : row + rng.integers(3, 20), cell : cell + rng.integers(2, 15)] = 15
    regions = measure.regionprops(measure.label(video > 0, connectivity=2))
    expected = [(*region.centroid, region.bbox[3] - region.bbox[1]) for region in regions]
    plots = plots_of(frames(video, full_scale=15.0))
    found = np.c_[plots["angle_deg"] / STEP_DEG, plots["range_m"] / CELL_M, plots["depth_m"] / CELL_M]
    distance = abs(found[:, None] - expected).max(axis=2)
    assert len(found) == len(expected)
    assert distance.min(axis=0).max() < 0.6  # in a crowd, CFAR may shave an edge
    assert np.mean(distance.min(axis=0) < 1e-6) > 0.95


@pytest.mark.parametrize(
    ("encode", "full_scale"),
    [
        (as_bytes, 255.0),
        (lambda video: as_bytes(video) // 16, 15.0),
        (lambda video: as_bytes(40 + 60 * np.log10(video + 3)), 255.0),
        (lambda video: video.astype(np.uint16), 65535.0),
    ],
    ids=["8 bits", "4 bits", "logarithmic", "wide and faint"],
)
def test_echoes_in_noise_are_found_with_no_settings(encode, full_scale):
    video = noise()
    places = [(100 + 90 * index, 40 + 50 * index) for index in range(9)]
    for row, cell in places:
        video[row - 3 : row + 4, cell - 2 : cell + 3] += 90
    plots = plots_of(frames(encode(video), full_scale=full_scale))
    np.testing.assert_allclose(
        np.c_[plots["angle_deg"] / STEP_DEG, plots["range_m"] / CELL_M], places, atol=0.7
    )


def test_clutter_that_falls_with_range_and_a_shower_give_few_plots():
    level = 1 + 4 * np.exp(-np.arange(512) / 60) + np.zeros((SPOKES, 1))
    level += 2 * np.exp(
        -(((np.arange(SPOKES)[:, None] - 500) / 80) ** 2) - ((np.arange(512) - 330) / 90) ** 2
    )
    assert len(plots_of(frames(as_bytes(noise() * level)))["time_s"]) <= 3


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize(("depth_m", "cell_m"), [(60, 20.0), (150, 0.5), (250, 1.0), (400, 5.3), (400, 13.0)])
def test_a_ship_does_not_mask_itself_at_any_range(depth_m, cell_m, noisy):
    cells = round(depth_m / cell_m)
    for near in (2, 8, 20, 45, 130, 307, 600, 1020 - cells):
        video = noise(near, (200, 1024)) * noisy
        video[100:140, near : near + cells] += 140
        plots = plots_of(frames(as_bytes(video), cell_m=cell_m))
        assert plots["depth_m"] == pytest.approx([depth_m], abs=3 * cell_m), near


def test_another_radars_pulses_give_no_plots():
    video = noise()
    video[::37, 100:130] = 255
    assert len(plots_of(frames(as_bytes(video)))["time_s"]) == 0
    assert len(plots_of(frames(as_bytes(video)), reject_interference=False)["time_s"]) == len(video[::37])


def test_an_echo_across_the_bow_is_one_plot():
    video = np.zeros((2 * SPOKES, 64), np.uint8)
    video[SPOKES - 6 : SPOKES + 7, 30:33] = 255
    plots = plots_of(frames(video))
    assert (plots["angle_deg"] + 180) % 360 == pytest.approx([180])
    assert not plots["clipped"].any()
    assert (plots["time_s"], plots["width_deg"]) == (pytest.approx([2.5]), pytest.approx([13 * STEP_DEG]))


def test_heading_is_that_of_the_echos_own_spokes_across_north():
    video = np.zeros((SPOKES, 64), np.uint8)
    video[406:414, 30:33] = 255
    plots = plots_of(frames(video, heading=lambda time_s: (350 + 10 * time_s) % 360))
    assert plots["heading_deg"] == pytest.approx(350 + 10 * plots["time_s"])


@given(st.integers(0, 20), st.lists(st.integers(1, 599), max_size=60), st.booleans())
def test_plots_and_patches_do_not_depend_on_the_frames(seed, edges, noisy):
    video = blobs(seed, (600, 100), 40) * 17
    video[50:550, 10:14] = 255
    if noisy:
        video = as_bytes(video / 2 + noise(seed, video.shape))
    whole, cut = segment(frames(video, ())), segment(frames(video, edges))
    for part, names in (
        ("plots", COLUMNS),
        ("patches", ("shape", "spacing", "background", "values", "mask")),
    ):
        for name in names:
            first, second = ([getattr(getattr(echoes, part), name) for echoes in run] for run in (whole, cut))
            np.testing.assert_array_equal(np.concatenate(first), np.concatenate(second))


def test_land_all_round_holds_no_plot_back_and_grows_no_memory():
    video = np.zeros((SPOKES, 512), np.uint8)
    video[:, 300:400] = video[200:210, 100:104] = 255
    stage, held = Segmenter(SegmentationSettings()), []
    tracemalloc.start()
    for turn in range(12):
        boats = 0
        for frame in frames(video, first=turn * SPOKES):
            for echoes in (out for out in stage.process(frame) if not isinstance(out, Shore)):
                assert (frame.time_s[-1] - echoes.plots.time_s < 2.5 * (WIDEST_LAND_DEG + 45) / 360).all()
                assert (echoes.plots.land == (echoes.plots.range_m > 3000)).all()
                boats += np.count_nonzero(~echoes.plots.land)
        assert boats == 1
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] < held[1] + video.nbytes / 2


def test_a_stopped_antenna_still_gives_up_its_echoes():
    stage = Segmenter(SegmentationSettings())
    video, still = np.zeros((12_000, 32), np.uint8), np.zeros(12_000)
    video[:, 10:14] = 255
    messages = stage.process(Frame(video, 255.0, 50.0, 1.0, np.arange(12_000) / 1000, still, still))
    assert [land for echoes in messages for land in echoes.plots.land] == [True, True]


def test_echoes_are_not_joined_across_lost_video_or_a_range_change():
    video = np.zeros((20, 64), np.uint8)
    video[:, 30:33] = 255
    plots = plots_of([*frames(video), *frames(video, first=700), *frames(video, first=720, cell_m=20.0)])
    assert plots["range_m"] == pytest.approx([310, 310, 620])
    assert plots["angle_deg"] / STEP_DEG == pytest.approx([9.5, 709.5, 729.5])
    assert plots["clipped"].all()


def test_the_sweep_counts_turns_through_jitter_and_lost_video():
    video = np.zeros((100, 16), np.uint8)
    stream = [frame for first in (900, 997, 1900, 2040) for frame in frames(video, first=first)]
    assert segment(stream)[-1].sweep.turns % 1 == pytest.approx(2139 / SPOKES % 1)
    assert segment(stream)[-1].sweep.turns - segment(stream[:1])[-1].sweep.turns == pytest.approx(
        1140 / SPOKES
    )


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 100))
def test_any_small_picture_gives_finite_plots(rows, cells, seed):
    video = np.random.default_rng(seed).choice(np.array([0, 0, 9, 255], np.uint8), (rows, cells))
    assert all(np.isfinite(column).all() for column in plots_of(frames(video), least_cells=1).values())


def test_cells_below_their_runs_background_do_not_move_the_centre_out_of_the_echo():
    runs = np.array([(0, 0, 4, 50.0, False)], RUN)
    blobs = extract(np.array([[101, 40, 30, 30]], np.uint8), 255.0, runs, np.zeros(1, np.int64), 1)
    assert (blobs.centre[0, 1], blobs.background[0]) == pytest.approx((0, 50 / 255), abs=0.001)
