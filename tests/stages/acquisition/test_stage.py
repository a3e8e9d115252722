from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.errors import InputError
from pipeline.messages import Command, Tick
from pipeline.stage import Source
from stages.acquisition.pacing import Paced
from stages.acquisition.sectors import MAX_SPOKES
from stages.acquisition.stage import Acquisition
from stages.messages import Frame
from stages.settings import AcquisitionSettings
from tests.stages.acquisition import builders as build


class Listed(Source):
    def __init__(self, messages):
        self.messages = messages

    def __iter__(self):
        return iter(self.messages)


def frame(degrees, time_s=None, cell_m=1.0, cells=2, full_scale=255):
    degrees = np.array(degrees, float)
    video = np.repeat(degrees[:, None] % 251, cells, axis=1).astype(np.uint8)
    time_s = degrees / 100 if time_s is None else np.array(time_s, float)
    return Frame(video, full_scale, 0.5, cell_m, time_s, degrees % 360, degrees / 7)


def acquire(messages, sector_deg=45):
    return Acquisition(Listed(messages), AcquisitionSettings(sector_deg))


@given(st.sampled_from([0.5, 7, 45, 100, 360]), st.lists(st.integers(10, 1100)))
def test_sectors_end_at_multiples_and_keep_the_spokes(sector_deg, cuts):
    frames = [frame(range(start, stop)) for start, stop in pairwise([10, *sorted(cuts), 1100])]
    source = acquire(frames, sector_deg)
    sectors = list(source)
    build.assert_same_spokes(sectors, frames)
    assert all(len(set(sector.angle_deg // sector_deg)) == 1 for sector in sectors)
    assert len(sectors) == len({(angle // 360, angle % 360 // sector_deg) for angle in range(10, 1100)})
    assert source.counters() == pytest.approx(
        {"spokes": 1090, "turns": 2, "data_s": 10.89, "video_age_s": 0, "heading_age_s": 0, "ais_reports": 0}
    )


@pytest.mark.parametrize("change", [{"cell_m": 2.0}, {"cells": 3}, {"full_scale": 15}])
def test_a_change_of_scale_ends_a_sector(change):
    sectors = acquire([frame([1]), frame([2]), frame([3], **change)])
    assert [sector.angle_deg.tolist() for sector in sectors] == [[1, 2], [3]]


def test_a_stopped_antenna_fills_no_memory():
    sizes = [len(sector.video) for sector in acquire([frame([5] * (MAX_SPOKES - 1))] * 3)]
    assert sizes == [MAX_SPOKES, MAX_SPOKES, MAX_SPOKES - 3]


def test_spokes_of_unknown_range_are_counted_but_not_sent():
    source = acquire([frame([1, 2], cell_m=np.nan), frame([3])])
    assert build.spokes(source).angle_deg.tolist() == [3]
    assert source.counters()["spokes"] == 3


def test_other_messages_pass_at_once_and_a_late_tick_flushes():
    spoke, command, early, late = frame([0]), Command("acknowledge"), Tick(0.4), Tick(0.6)
    *passed, sector, last = acquire([spoke, command, early, late])
    assert (passed, sector.angle_deg.tolist(), last) == ([command, early], [0], late)


def pace(messages, speed):
    """Pairs of wall time and message."""
    now = [0.0]
    paced = Paced(Listed(messages), speed, lambda: now[0], lambda wait_s: now.append(now.pop() + wait_s))
    return [(now[0], message) for message in paced]


@pytest.mark.parametrize("speed", [0.5, 1, 4])
def test_frames_come_when_due_with_ticks_between(speed):
    played = pace([frame([0], [100]), Command("x"), frame([1, 2], [101, 102]), frame([3], [103])], speed)
    assert [wall_s * speed for wall_s, item in played if isinstance(item, Frame)] == pytest.approx([0, 2, 3])
    ticks = np.array([(wall_s, item.time_s) for wall_s, item in played if isinstance(item, Tick)])
    np.testing.assert_allclose(ticks[:, 1], 100 + ticks[:, 0] * speed)
    assert np.diff([0, *ticks[:, 0], 3 / speed]).max() <= 0.1 + 1e-9


def test_pauses_are_skipped_between_frames_and_within_them():
    played = pace([frame([0], [0]), frame([1, 2], [500, 501]), frame([3, 4, 5], [502, 900, 901])], 1)
    assert [wall_s for wall_s, item in played if isinstance(item, Frame)] == pytest.approx([0, 1, 3])
    assert (np.diff([np.max(item.time_s) for _, item in played]) >= 0).all()


@pytest.mark.parametrize("speed", [0, -1, np.nan, np.inf])
def test_an_impossible_speed_is_refused(speed):
    with pytest.raises(InputError, match="speed"):
        Paced(Listed([]), speed)
