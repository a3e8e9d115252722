"""The recorder and the reader, with no chain around them."""

import errno
import io
import signal
import struct
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer
from structlog.testing import capture_logs

from pipeline.errors import InputError
from pipeline.messages import Command, Tick
from sapri.config import Config, InputSettings, OutputSettings, RecognitionSettings
from sapri.harvest.settings import HarvestSettings
from sapri.inputs import playlist, replay_settings
from sapri.models import TYPES_MODEL
from sapri.recording import reader, writer
from sapri.recording.description import describe
from sapri.recording.folder import Folder
from sapri.recording.format import pack, unpack
from sapri.recording.reader import Recording
from sapri.recording.recorder import Recorder
from sapri.recording.settings import RecorderSettings
from sapri.recording.source import RecordingSource
from stages.messages import AisReport, Frame, OwnShip
from stages.settings import AcquisitionSettings, PlotSettings, TrackerSettings
from stages.tactical.alarms.settings import AlarmSettings, Zone
from stages.tactical.alarms.stage import Alarms

START_S = 1_750_000_000.0  # 2025-06-15T15:06:40Z


def frame(elapsed_s, cells=16):
    """Of noise, which does not compress."""
    video = np.random.default_rng(round(elapsed_s * 10)).integers(0, 256, (8, cells), np.uint8)
    return Frame(video, 255.0, 1.0, 2.0, np.full(8, START_S + elapsed_s), np.arange(8.0), np.full(8, np.nan))


def frames(first_s, end_s, cells=16):
    return [frame(elapsed_s, cells) for elapsed_s in np.arange(first_s, end_s, 0.25)]


def recorder(folder, config=None, **settings):
    return Recorder(folder, RecorderSettings(folder, **settings), describe(config or Config()))


def feed(stage, messages):
    for message in messages:
        assert list(stage.process(message)) == [message]


def record(folder, messages, config=None, **settings):
    stage = recorder(folder, config, **settings)
    feed(stage, messages)
    stage.finish()
    return sorted(folder.glob("*.mcap"))


def assert_same(found, expected):
    np.testing.assert_equal(
        *([(type(each).__name__, vars(each)) for each in side] for side in (found, expected))
    )


def test_every_kind_comes_back_in_order_and_other_tools_open_the_file(tmp_path):
    messages = [
        Command("acquire", {"range_m": 900.0, "corners": ((1, 2), (3, 4))}),
        Tick(START_S + 1),
        replace(frame(0), video=np.full((8, 4), 40000, np.uint16), doppler=(15, 14)),
        OwnShip(START_S + 2, np.float64(1), 2, 43, 7, np.nan, 5),
        AisReport(START_S + 3, 247000000, name="ÆGIR"),
    ]
    (path,) = record(tmp_path, messages)
    assert_same(RecordingSource([path]), messages)
    with path.open("rb") as file:
        topics = [channel.topic for _, channel, _ in make_reader(file, validate_crcs=True).iter_messages()]
    assert sorted(topics) == ["ais", "command", "own_ship", "tick", "video"]


def test_fields_and_topics_of_other_releases_do_no_harm():
    stored = {"time_s": 1.0, "mmsi": 7, "draught_m": 4.5}
    assert_same([unpack(msgpack.packb(("ais", stored)))], [AisReport(1.0, 7)])
    assert unpack(msgpack.packb(("weather", {}))) is None


@pytest.mark.parametrize(
    "message", [Tick("noon"), replace(frame(0), angle_deg=np.zeros(3)), replace(frame(0), video=np.zeros(8))]
)
def test_a_senseless_message_is_refused(message):
    with pytest.raises((TypeError, ValueError), match=r"wrong type|spoke"):
        unpack(pack(message))


def test_no_token_is_stored(tmp_path):
    config = Config(
        input=InputSettings(sensors=("signalk://pi?%74oken=SECRET",)),
        output=OutputSettings(signalk=("signalks://pi:443?radar=a&token=SECRET",)),
    )
    (path,) = record(tmp_path, frames(0, 1), config)
    assert b"signalks://pi:443" in path.read_bytes()
    assert b"SECRET" not in path.read_bytes()


def test_a_replay_takes_the_recorded_settings_and_model_but_not_the_outputs(tmp_path):
    used = Config(
        plots=PlotSettings(blank_sectors_deg=((170, 190),)),
        tracker=TrackerSettings(confirm_plots=4),
        alarms=AlarmSettings(zones=(Zone("ahead", outer_m=900),)),
        recognition=RecognitionSettings(TYPES_MODEL),
    )
    outputs = OutputSettings(targets=tmp_path / "targets", nmea=("udp://127.0.0.1",))
    paths = record(tmp_path, frames(0, 1), replace(used, output=outputs))
    given = Config(recorder=RecorderSettings(tmp_path))
    assert replay_settings(paths, given, recorded=True) == used
    assert replay_settings(paths, given, recorded=False) == Config(recognition=used.recognition)


def test_after_a_hard_kill_at_most_two_seconds_are_missing(tmp_path):
    script = (
        "import os, sys, pathlib; from tests.sapri.test_recording import *\n"
        "stage = recorder(pathlib.Path(sys.argv[1])); feed(stage, frames(0, 10)); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == -signal.SIGKILL
    paths = record(tmp_path, frames(20, 21))
    with capture_logs() as logs:
        found = list(RecordingSource(paths))
    assert_same(found, frames(0, 9.25) + frames(20, 21))
    assert [paths[0].name in line["event"] and "cut short" in line["event"] for line in logs] == [True]


@pytest.mark.parametrize("tail", [b"", bytes(4096)], ids=["cut", "zeros"])
def test_a_file_cut_anywhere_gives_its_beginning(tmp_path, tail):
    (path,) = record(tmp_path, frames(0, 4))
    whole, counts = path.read_bytes(), []
    for size in range(whole.index(b"run_crc32") + 30 if tail else 8, len(whole), 61):
        path.write_bytes(whole[:size] + tail)
        times_s = [each.time_s[0] for each in playlist([path]).open()]
        assert times_s == [START_S + n / 4 for n in range(len(times_s))]
        counts.append(len(times_s))
    assert counts == sorted(counts)
    assert set(counts) == {0, 5, 9, 13, 16}


def test_an_empty_file_among_recordings_is_a_cut_one(tmp_path):
    paths = record(tmp_path, frames(0, 1))
    (tmp_path / "empty").touch()
    assert_same(playlist([tmp_path / "empty", *paths]).open(), frames(0, 1))


def test_a_changed_cell_costs_its_chunk_and_no_more(tmp_path):
    (path,) = record(tmp_path, frames(0, 4, cells=4096))
    cells = frame(1.5, 4096).video.tobytes()[9000:9016]
    path.write_bytes(path.read_bytes().replace(cells, bytes(16)))
    source = RecordingSource([path])
    assert_same(source, frames(0, 1.25, 4096) + frames(2.25, 4, 4096))
    assert source.counters()["malformed"] == 1


def test_a_chunk_is_not_expanded_past_the_limit_or_its_stated_size(tmp_path, monkeypatch):
    (path,) = record(tmp_path, [replace(frame(0), video=np.zeros((8, 2**17), np.uint8))])
    monkeypatch.setattr(reader, "MAX_CHUNK_BYTES", 2**19)
    assert not list(RecordingSource([path]))
    with path.open("rb") as file:
        (index,) = make_reader(file).get_summary().chunk_indexes
    path.write_bytes(
        path.read_bytes().replace(*(struct.pack("<Q", n) for n in (index.uncompressed_size, 99)))
    )
    assert not list(RecordingSource([path]))


def test_files_that_cannot_be_trusted_are_refused(tmp_path, monkeypatch):
    (damaged,) = record(tmp_path / "a", frames(0, 1))
    damaged.write_bytes(damaged.read_bytes().replace(b'"coast_turns": 10', b'"coast_turns": 11'))
    monkeypatch.setattr(writer, "VERSION", 99)
    (newer,) = record(tmp_path / "b", frames(0, 1))
    other = Writer(str(tmp_path / "robot"))
    other.start("ros2")
    other.finish()
    for path, cause in [(damaged, "damaged"), (newer, "version 99"), (tmp_path / "robot", "not a Sapri")]:
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            playlist([path])


@pytest.mark.parametrize("start", ["8", "2025-06-15T15:06:48", "2025-06-15T17:06:48+02:00"])
def test_rotated_files_play_as_one_from_a_chosen_time(tmp_path, start):
    paths = record(tmp_path, frames(0, 15), file_minutes=0.1)
    assert len(paths) == 3
    assert_same(playlist(paths).open(), frames(0, 15))
    assert_same(playlist(paths, start=start).open(), frames(8, 15))


@pytest.mark.parametrize(("start", "cause"), [("9", "ends before"), ("-1", "from 0"), ("noon", "such as")])
def test_a_bad_start_is_refused(tmp_path, start, cause):
    with pytest.raises(InputError, match=cause):
        playlist(record(tmp_path, frames(0, 2)), start=start)


def test_the_quota_holds_and_costs_only_our_own_oldest_files(tmp_path):
    folder = tmp_path / "recordings"
    (kept,) = record(tmp_path / "elsewhere", frames(0, 1))
    busy = recorder(folder)
    feed(busy, frames(0, 1))
    (folder / "incident.mcap").write_bytes(kept.read_bytes())
    (folder / "sapri-00000000-20200101T000000Z.mcap").write_text("notes")
    (folder / "sapri-00000000-20200102T000000Z.mcap").symlink_to(kept)
    others, stage = set(folder.iterdir()), recorder(folder, quota_gb=0.001)
    for message in frames(0, 25, cells=4096):
        stage.process(message)
        assert sum(path.stat().st_size for path in set(folder.iterdir()) - others) <= 1e6
    stage.finish()
    busy.finish()
    assert all(path.exists() for path in others)
    found = list(RecordingSource(sorted(set(folder.iterdir()) - others)))
    assert 20 < len(found) < 31
    assert_same(found, frames(0, 25, 4096)[-len(found) :])


def test_a_full_disk_stops_the_recording_with_one_warning_until_there_is_room(tmp_path, monkeypatch):
    disk, create = SimpleNamespace(free=1e12), Folder.create

    class File(io.FileIO):
        def write(self, data):
            if not disk.free:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    def create_on_disk(folder, time_s):
        path, file = create(folder, time_s)
        file.close()
        return path, io.BufferedWriter(File(path, "w"))

    monkeypatch.setattr(Folder, "create", create_on_disk)
    monkeypatch.setattr("shutil.disk_usage", lambda _: disk)
    stage = recorder(tmp_path)
    with capture_logs() as logs:
        feed(stage, frames(0, 3.25))
        assert stage.counters()["recording"] == 1
        disk.free = 0
        feed(stage, frames(3.25, 150))
        assert stage.counters()["recording"] == 0
        disk.free = 1e12
        feed(stage, frames(150, 190))
        stage.finish()
    assert stage.counters()["recording"] == 1
    assert [line["cause"] for line in logs if line["log_level"] == "warning"] == ["No space left on device"]
    paths = sorted(tmp_path.iterdir())
    assert_same(RecordingSource(paths), frames(0, 3.25) + frames(184, 190))
    assert Recording(paths[1]).version == 1


def test_a_directory_that_cannot_be_made_does_not_stop_the_chain(tmp_path):
    (tmp_path / "file").touch()
    stage = recorder(tmp_path / "file" / "recordings")
    with capture_logs() as logs:
        feed(stage, frames(0, 70))
        stage.finish()
    assert len(logs) == 1
    assert stage.counters() == {"recording": 0, "recorded": 0, "unrecorded": 280, "files": 0}


def test_a_later_run_goes_on_in_the_plane_of_the_first(tmp_path):
    record(tmp_path, [OwnShip(START_S, 0, 0, 0, 7, 0, 5), OwnShip(START_S + 1, 0, 1113.2, 0, 7.01, 0, 5)])
    paths = record(tmp_path, [OwnShip(START_S + 9, 0, 0, 0.01, 7.01, 0, 5)])
    *_, last = RecordingSource(paths)
    assert (last.north_m, last.east_m) == pytest.approx((1105.74, 1113.2), abs=0.1)  # 0.01° of WGS 84


def zones_in_replay(paths, start=None):
    config = replay_settings(paths, Config(), recorded=True)
    alarms = Alarms(config.alarms, 10)
    for message in playlist(paths, start=start).open():
        alarms.process(message)
    return [zone["name"] for zone in alarms.snapshot()[-1].zones]


def test_a_replay_from_anywhere_has_the_zones_that_were_in_force(tmp_path):
    orders = [
        Command("zone", {"name": "farm", "polygon": ((43, 7), (43.1, 7), (43.1, 7.1))}),
        Command("remove_zone", {"name": "old"}),
    ]
    config = Config(alarms=AlarmSettings(zones=(Zone("old", outer_m=900),)))
    paths = record(tmp_path, [*frames(0, 1), *orders, *frames(1, 15)], config, file_minutes=0.1)
    with capture_logs() as logs:
        for files, start in ((paths, None), (paths[1:], None), (paths[:1], "4"), (paths, "14")):
            assert zones_in_replay(files, start) == ["farm"]
        assert zones_in_replay(record(tmp_path, frames(20, 21))) == []
    assert not logs


def test_a_restarted_recorder_keeps_the_drawn_zones(tmp_path):
    first, second = recorder(tmp_path), recorder(tmp_path)
    feed(first, [frame(0), Command("zone", {"name": "a", "outer_m": 9}), Command("zone", {"name": "bad"})])
    first.finish()
    second.inherit(first.snapshot())
    feed(second, frames(1, 2))
    second.finish()
    assert zones_in_replay(sorted(tmp_path.iterdir())[1:]) == ["a"]


def test_runs_with_different_corrections_are_not_harvested_as_one(tmp_path):
    record(tmp_path, frames(0, 1))
    paths = record(tmp_path, frames(2, 3), Config(acquisition=AcquisitionSettings(bearing_correction_deg=2)))
    with pytest.raises(InputError, match="other bearing or range corrections"):
        replay_settings(paths, Config(harvest=HarvestSettings(tmp_path / "store")), recorded=True)
