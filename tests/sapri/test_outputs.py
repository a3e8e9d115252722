import json
import select
import socket
from pathlib import Path

import pytest

from pipeline.errors import InputError
from sapri.cli.settings import configure
from tests.sapri.command import read_lines, sapri
from tests.stages.tactical.test_outputs import read
from tests.stages.tactical.test_outputs_transports import bound

RECORDING = Path(__file__).parents[1] / "stored" / "recording-1.mcap"


def configured(tmp_path, text):
    (tmp_path / "sapri.toml").write_text(text)
    return tmp_path / "sapri.toml"


def test_the_demo_reaches_a_plotter_and_a_map(tmp_path, runtime):
    tracks, targets, alarms = (tmp_path / name for name in ("tracks.geojson", "targets", "alarms"))
    with bound(socket.SOCK_STREAM) as plotter:
        plotter.listen()
        config = configured(tmp_path, f"[output]\nnmea = 'tcp://127.0.0.1:{plotter.getsockname()[1]}'")
        files = ("--geojson", tracks, "--targets", targets, "--alarms", alarms)
        done = sapri("demo", "--turns", 6, "--speed", 100, "--config", config, "--json", *files)
        with plotter.accept()[0] as peer, peer.makefile("rb") as stream:
            sentences = read(list(stream))
    confirmed = {row["id"] for row in read_lines(targets) if row["status"] == "tracking" and row["has_track"]}
    assert confirmed
    assert {feature["id"] for feature in json.loads(tracks.read_text())["features"]} == confirmed
    assert len({ttm.target_number for ttm in sentences if ttm.status == "T"}) == len(confirmed)
    assert set({ttm.target_number: ttm.status for ttm in sentences}.values()) == {"L"}
    assert json.loads(done.stdout)["unsent"] == 0
    assert alarms.exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("nmea = 'udp://0.0.0.0'", "address to send to"),
        ("nmea = 'signalk://localhost?token=SECRET'", "must start with"),
        ("nmea = 'listen://?sentences=TTM,RMC'", "a list such as"),
        ("nmea = 'listen://?numbers=99'", "100 or 1000"),
        ("asterix = 'udp://127.0.0.1?sac=256'", "0 to 255"),
        ("signalk = 'signalk://localhost?token=SECRET&radar=a.b'", "radar must be"),
        ("signalk = 'signalk://localhost?tokn=SECRET'", "only the options"),
        ("alarms = 'a'\ntargets = 'a'", "a file of its own"),
        ("geojson = 'a'\ntargets = 'a'", "a file of its own"),
        ("geojson = 'a'\n[plots]\ncoastline = 'a'", "a file of its own"),
    ],
)
def test_bad_outputs_are_named_without_their_token(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        configure(configured(tmp_path, f"[output]\n{line}"))
    assert "SECRET" not in str(refusal.value)


def test_nothing_is_sent_by_default_and_settings_do_not_show_a_token(tmp_path):
    assert configure(None).output.links == []
    config = configure(configured(tmp_path, "[output]\nsignalk = 'signalk://localhost?token=SECRET'"))
    assert "SECRET" not in f"{config} {config.output.links}"


def test_a_live_run_has_smaller_sectors_and_no_geojson(tmp_path):
    for text, sector_deg in (("", 15), ("[Acquisition]\nsector_deg = 45", 45)):
        assert configure(configured(tmp_path, text), live=True).acquisition.sector_deg == sector_deg
    with pytest.raises(InputError, match="for replays"):
        configure(configured(tmp_path, "[output]\ngeojson = 'a'"), live=True)


@pytest.mark.parametrize(
    "command",
    [("replay", RECORDING, "--in-process"), ("demo", "--turns", 3, "--speed", 100, "--no-display")],
    ids=["replay", "demo"],
)
def test_playing_with_a_ships_configuration_leaves_her_plotter_and_files_alone(tmp_path, command):
    (log := tmp_path / "targets.jsonl").write_text("{}\n")
    with bound(socket.SOCK_DGRAM) as plotter:
        config = configured(
            tmp_path,
            "recorder.directory = 'recordings'\nharvest.store = 'harvest.db'\n"
            "[input]\n[output]\ntargets = 'targets.jsonl'\n"
            f"nmea = 'udp://127.0.0.1:{plotter.getsockname()[1]}'",
        )
        done = sapri(*command, "--config", config, "--plots", tmp_path / "plots")
        assert not select.select([plotter], [], [], 0)[0]
    assert "only with --outputs" in done.stderr
    assert read_lines(tmp_path / "plots")
    assert log.read_text() == "{}\n"
    assert not (tmp_path / "recordings").exists()
    assert not (tmp_path / "harvest.db").exists()
