"""What must hold for each format alike."""

from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.acquisition.formats.beacons import announced
from tests.stages.acquisition import builders as build
from tests.stages.acquisition import makes

BUOY_M, BUOY_DEG = 1500, 72


def buoy(cells, reach_m, value=252):
    spoke = np.zeros(cells, np.uint8)
    spoke[int(BUOY_M / reach_m * cells)] = value
    return spoke


def angle(steps, zero_deg=0):
    return round((BUOY_DEG - zero_deg) % 360 * steps / 360)


def furuno(coding):
    return [makes.furuno([(angle(8192), buoy(884, 1852 * 884 / 500))] * 2, coding)]


def e_series(model, cells, value):
    spokes = [(angle(2048, 180), buoy(cells, 3704, value))] * 2
    return [makes.raymarine_status(model, 1), makes.e_series(spokes, extra=True)]


# Reports, then one datagram of video that shows the buoy.
SCENES = {
    "navico": lambda: [build.navico_payload([build.navico_spoke(angle(4096), buoy(1024, 3000, 15), 3000)])],
    "garmin": lambda: [makes.garmin(angle(11520), buoy(695, 4167), 4167)],
    "quantum": lambda: [
        makes.raymarine_status("quantum", 1),
        makes.quantum(angle(250, 180), buoy(231, 4278)),
    ],
    "analogue": partial(e_series, "analogue", 512, 15),
    "hd": partial(e_series, "hd", 1024, 200),
    **{f"furuno {coding}": partial(furuno, coding) for coding in range(4)},
}
every_format = pytest.mark.parametrize("scene", [cache(scene) for scene in SCENES.values()], ids=SCENES)
edits = st.lists(
    st.tuples(st.integers(0, 130), st.sampled_from([0, 1, 0x5C, 255]) | st.integers(0, 255)), max_size=4
)


def damage(payload, changes, size):
    damaged = bytearray(payload)
    for position, value in changes:
        damaged[position % len(damaged)] = value
    return bytes(damaged[:size])


@every_format
def test_a_buoy_lands_at_its_range_and_bearing(scene):
    (frame,), malformed = makes.play(scene())
    spokes, cells = np.nonzero(frame.video)
    assert (len(cells), malformed) == (len(frame.video), 0)
    np.testing.assert_allclose(frame.start_m + cells * frame.cell_m, BUOY_M, atol=frame.cell_m / 2)
    np.testing.assert_allclose(frame.angle_deg[spokes], BUOY_DEG, atol=0.1)


@every_format
@given(changes=edits, size=st.none() | st.integers(0, 200), cuts=st.lists(st.integers(0, 4), max_size=2))
def test_damaged_video_spares_its_neighbours_however_it_is_batched(scene, changes, size, cuts):
    *reports, payload = scene()
    payloads = [*reports, payload, damage(payload, changes, size), payload]
    stream = build.VIDEO  # damage can make a second range, which might be taken
    frames, malformed = makes.play(payloads, stream)
    (clean,), _ = makes.play(scene())
    count, cells = clean.video.shape

    assert malformed <= 1
    for video in frames[0].video[:count], frames[-1].video[-count:]:
        assert np.array_equal(video[:, :cells], clean.video)
    for frame in frames:
        assert frame.video.shape[1] <= 2048
        assert ((frame.angle_deg >= 0) & (frame.angle_deg < 360)).all()
        assert not frame.cell_m <= 0

    def rows(frames):
        return [(str(frame.scale), row.tobytes()) for frame in frames for row in frame.video]

    batched, batched_malformed = makes.play(payloads, stream, cuts)
    assert (rows(batched), batched_malformed) == (rows(frames), malformed)


@pytest.mark.parametrize("model", ["quantum", "analogue", "hd"])
@given(changes=edits, size=st.none() | st.integers(0, 320))
def test_a_damaged_status_stops_no_video(model, changes, size):
    status, payload = SCENES[model]()
    frames, _ = makes.play([status, payload, damage(status, changes, size), status, payload])
    assert np.array_equal(frames[0].video, frames[-1].video)
    assert frames[0].cell_m == frames[-1].cell_m


BEACONS = {
    "navico": b"\x01\xb2"
    + bytes(22)
    + bytes.fromhex("0100 100020010200 10000000ec0607081a16 11000000ec06070a1a18"),
    "raymarine": bytes(8) + b"\x28" + bytes(11) + bytes.fromhex("080706ec161a") + bytes(10),
}


@pytest.mark.parametrize("beacon", BEACONS.values(), ids=BEACONS)
@given(changes=edits, size=st.none() | st.integers(0, 60))
def test_a_beacon_names_only_multicast_groups(beacon, changes, size):
    assert announced(beacon) == [("236.6.7.8", 6678)]
    assert announced(beacon.replace(b"\xec", b"\x0a")) == []
    for group, port in announced(damage(beacon, changes, size)):
        assert 224 <= int(group.split(".")[0]) < 240
        assert port
