import gzip
import json
import shutil
import signal
import socket
import subprocess
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyais
import pycatzao
import pynmea2
import pytest
import typer

from pipeline.errors import InputError
from sapri.cli.simulate import SceneName, simulate
from sapri.simulator import (
    WATERS,
    Own,
    Radar,
    Scene,
    Simulation,
    Vessel,
    demo_scene,
    truth_rows,
    water_scene,
    yacht_radar,
)
from sapri.simulator.files import recording, write_files
from sapri.simulator.traffic import Traffic
from stages.acquisition.capture.reader import Capture
from stages.acquisition.files import FileSource
from stages.messages import Frame
from tests.sapri.command import read_lines

SMALL = ("--spokes", 128, "--cells", 64, "--cell-m", 100, "--turns", 2)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    app = typer.Typer()
    app.command()(simulate)

    def run(*arguments):
        app([*map(str, (*SMALL, *arguments)), "--json"], standalone_mode=False)
        return json.loads(capsys.readouterr().out.splitlines()[-1])

    handler = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, handler)


def columns(source):
    frames = [message for message in source if isinstance(message, Frame)]
    names = ("video", "time_s", "angle_deg")
    joined = {name: np.concatenate([getattr(frame, name) for frame in frames]) for name in names}
    return SimpleNamespace(**vars(frames[0]) | joined)


def written(path, **radar):
    traffic = Traffic(demo_scene(), Radar(spokes=128, beam_deg=4, **radar), turns=1)
    write_files({path: recording(traffic, path)})
    return columns(traffic.simulation)


def payloads(path, port):
    rows = (batch.at(index) for batch in Capture(path) for index in range(len(batch)))
    return [row.payload for row in rows if row.destination & 0xFFFF == port]


@pytest.mark.parametrize("name", ["sea.pcap", "sea.pcap.gz", "sea.ast", "SEA.AST.GZ"])
@pytest.mark.parametrize("bits", [4, 8])
def test_the_video_is_read_back(tmp_path, name, bits):
    made = written(tmp_path / name, cells=3001, cell_m=2, bits=bits)
    read = columns(FileSource([tmp_path / name]))
    assert np.array_equal(read.video, made.video)
    assert (read.start_m, read.cell_m) == pytest.approx((made.start_m, made.cell_m))
    assert read.angle_deg == pytest.approx(made.angle_deg)
    assert read.time_s % 86400 == pytest.approx(made.time_s % 86400, abs=1 / 128, rel=0)


@pytest.mark.parametrize("name", ["sea.pcap", "sea.ast"])
def test_pycatzao_reads_the_same_cells(tmp_path, name):
    path = tmp_path / name
    made = written(path, cells=2000, cell_m=3)
    blocks, rest = pycatzao.decode(path.read_bytes() if name == "sea.ast" else b"".join(payloads(path, 8600)))
    video = np.zeros_like(made.video)
    for block in blocks:
        video[round(block["az"] / 360 * 128) % 128, np.rint(block["r"] / 3).astype(int)] = block["amp"]
    assert not rest
    assert np.array_equal(video, made.video)


@pytest.mark.peer
@pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
@pytest.mark.parametrize("bits", [4, 8])
def test_tshark_reads_the_same_cells(tmp_path, bits):
    made = written(tmp_path / "sea.pcap", cells=3001, cell_m=2, bits=bits)
    sound = "asterix && ip.checksum.status == 1 && frame.len <= 1514 && !_ws.malformed"
    command = [
        "tshark",
        "-r",
        tmp_path / "sea.pcap",
        "-o",
        "ip.check_checksum:TRUE",
        "-Y",
        sound,
        "-Tek",
        "-x",
    ]
    video = np.zeros_like(made.video)
    for line in subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[1::2]:
        layer = json.loads(line)["layers"]["asterix"]
        item = {name.removeprefix("asterix_asterix_240_"): value for name, value in layer.items()}
        assert float(item["041_CELLDUR"]) * 1e-15 * 299_792_458 / 2 == pytest.approx(2)
        digits, step = "".join(item["051_VALUE_raw"]), 2 ** (int(item["048_RES"]) - 1) // 4
        cells = [int(digits[n * step : n * step + step], 16) for n in range(int(item["049_NBCELLS"]))]
        near = int(item["041_STARTRG"])
        video[int(float(item["041_ENDAZ"]) / 360 * 128), near : near + len(cells)] = cells
    assert np.array_equal(video, made.video)


def test_a_buoy_lands_where_the_truth_says(tmp_path):
    buoy = Vessel("buoy", 3, 600, -800, rcs_m2=300, fading=False)
    radar = Radar(spokes=512, cells=64, cell_m=30, pulse_m=90, beam_deg=3)
    traffic, path = Traffic(Scene((buoy,), Own(40, 5)), radar, turns=1), tmp_path / "buoy.pcap"
    write_files({path: recording(traffic, path)})
    (row,), read = truth_rows(traffic.simulation), columns(FileSource([path]))
    spokes, cells = np.nonzero(read.video > 100)
    assert read.start_m + cells.mean() * read.cell_m == pytest.approx(row["range_m"], abs=5)
    assert read.angle_deg[spokes].mean() + 40 == pytest.approx(row["bearing_deg"], abs=0.3)
    assert read.time_s[spokes].mean() == pytest.approx(row["time"], abs=0.01, rel=0)


def test_the_sentences_agree_with_the_truth():
    ships = (
        Vessel("tanker", 221, 900, 0, 100, 6, name="AMBER"),
        Vessel("yacht", 12, 0, 700, 200, 3, name="ALBA"),
    )
    scene = Scene(
        (*ships, Vessel("tug", 30, -500, 0, transmits=False)), Own(359.999, 5), lat=-33.5, lon=-7.25
    )
    traffic = Traffic(scene, Radar(spokes=128, cells=64, rpm=6), turns=3)
    truth = traffic.simulation.truth
    lines = [(time_s, payload) for time_s, kind, payload in traffic.datagrams() if kind == "nmea"]
    assert all(line.endswith(b"\r\n") and len(line) <= 82 for _, line in lines)

    own = [(time_s, pynmea2.parse(line.decode(), check=True)) for time_s, line in lines if line[:1] == b"$"]
    assert [said.heading for _, said in own if said.sentence_type == "HDT"] == [0] * 301
    fixes = [(truth.own_ship(time_s), said) for time_s, said in own if said.sentence_type == "RMC"]
    assert len(fixes) == 31
    for fix, said in fixes:
        assert (said.latitude, said.longitude) == pytest.approx((fix.lat, fix.lon), abs=1e-6, rel=0)
        assert (said.datetime.timestamp(), said.spd_over_grnd) == (fix.time_s, 9.72)

    heard = {}
    for message in pyais.IterMessages([line for _, line in lines if line.startswith(b"!AIVDM")]):
        said = message.decode().asdict()
        heard.setdefault(said["mmsi"], {}).update(said)
    assert len(heard) == 2
    for index, (ship, knots) in enumerate(zip(ships, (11.7, 5.8), strict=True)):
        said = heard[truth.identities[index].mmsi]
        assert (said["shipname"], said["to_bow"] + said["to_stern"]) == (ship.name, ship.length_m)
        assert (said["course"], said["speed"]) == (ship.course_deg, knots)
        state = truth.state(index, scene.start_s + (said["second"] - scene.start_s) % 60)
        place = truth.lat_lon(complex(state.north_m, state.east_m))
        assert (said["lat"], said["lon"]) == pytest.approx(place, abs=3e-6, rel=0)


def test_the_command_writes_a_capture_and_its_truth(run, tmp_path):
    report, path = run("-o", "sea.pcap"), tmp_path / "sea.pcap"
    assert sorted(file.name for file in tmp_path.iterdir()) == [report["output"], report["truth"]]
    assert (report["spokes"], report["bytes"]) == (256, path.stat().st_size)
    assert [report["blocks"], report["sentences"]] == [len(payloads(path, port)) for port in (8600, 10110)]
    rows = read_lines(report["truth"])
    assert len(rows) == 2 * report["vessels"] == 28
    assert {row["name"] for row in rows if row["type"] == "yacht" and not row["transmits"]} == {"ALBA"}
    assert set(rows[0]) == {
        *("time", "mmsi", "name", "type", "length_m", "range_m", "bearing_deg", "north_m", "east_m"),
        *("lat", "lon", "course_deg", "speed_mps", "hidden", "in_view", "transmits"),
    }


def test_the_command_gives_the_scenes_and_radars_of_python(run):
    run("sea.pcap", "--scene", "harbour", "--radar", "yacht", "--seed", 4)
    radar = yacht_radar(np.random.default_rng(4))
    radar = replace(radar, cells=64, cell_m=100, pulse_m=100 * radar.pulse_m / radar.cell_m)
    rows = truth_rows(Simulation(water_scene("harbour", radar, 4), radar, 2))
    assert [row["lat"] for row in read_lines("sea.pcap.truth.jsonl")] == [row["lat"] for row in rows]
    assert [name.value for name in SceneName][3:] == [*WATERS, "site"]


def test_the_command_takes_traffic_from_a_log(run, tmp_path):
    (tmp_path / "ais.csv").write_text("time,mmsi,lat,lon\n0,235000001,-33.01,7\n100,235000001,-33.02,7\n")
    run("sea.pcap", "--traffic", "ais.csv", "--at", "-33,7", "--from", 50)
    row = read_lines("sea.pcap.truth.jsonl")[0]
    assert (row["mmsi"], row["bearing_deg"]) == (235000001, pytest.approx(180))
    assert row["range_m"] == pytest.approx(1109 + 11.09 * row["time"], abs=2)


def test_the_seed_decides_the_bytes(run, tmp_path):
    def content(seed):
        run("sea.ast.gz", "--seed", seed, "--truth", "truth.jsonl", "--scene", "random", "--turns", 1)
        return gzip.decompress((tmp_path / "sea.ast.gz").read_bytes()), read_lines("truth.jsonl")

    assert content(1) == content(1) != content(2)


def test_it_sends_what_it_would_write_no_sooner_than_due(run, tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as video, socket.socket(type=socket.SOCK_DGRAM) as nmea:
        for link in video, nmea:
            link.bind(("127.0.0.1", 0))
            link.settimeout(10)
        to = ["{}:{}".format(*link.getsockname()) for link in (video, nmea)]
        began_s = time.monotonic()
        run("--send", to[0], "--nmea", to[1], "--speed", 5, "--turns", 1, "--interface", "lo")
        assert time.monotonic() - began_s > 0.49
        run("sea.pcap", "--turns", 1)
        for link, port in (video, 8600), (nmea, 10110):
            expected = payloads(tmp_path / "sea.pcap", port)
            assert [link.recv(2000) for _ in expected] == expected


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give one place"),
        ("a.pcap -o b.pcap", "give one place"),
        ("a.pcap --speed 2", "need --send"),
        ("a.pcap --land a.json", "give the place of a site"),
        ("a.pcap --at 50", "latitude and longitude"),
        ("a.pcap --scene rain --traffic a.csv", "the only --scene is site"),
        ("a.pcap --bits 5", "4 or 8"),
        ("a.pcap --rpm nan", "not a number|120"),
        ("a.pcap --cells 0", "64"),
        ("a.pcap --truth a.pcap", "both the recording and its truth"),
        ("a.pcap --truth missing/truth.jsonl", "cannot write: No such file"),
        (".", "not a regular file"),
        ("--send 8600", "not a host and port"),
        ("--send 127.0.0.1:65536", "not a host and port"),
    ],
)
def test_bad_options_are_refused_and_leave_nothing(run, tmp_path, arguments, cause):
    with pytest.raises((InputError, typer.BadParameter), match=cause):
        run(*arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("save", [bytes, gzip.compress])
def test_a_real_recording_is_not_overwritten(run, tmp_path, save):
    content = save(b"\xd4\xc3\xb2\xa1" + bytes(99))
    (tmp_path / "real.pcap").write_bytes(content)
    with pytest.raises(InputError, match="will not be overwritten"):
        run("real.pcap")
    assert (tmp_path / "real.pcap").read_bytes() == content


def test_an_interruption_leaves_the_old_files(tmp_path):
    def interrupted():
        yield b"new"
        raise KeyboardInterrupt

    old = tmp_path / "old.pcap"
    old.write_bytes(b"{old}")
    with pytest.raises(KeyboardInterrupt):
        write_files({old: [b"new"], tmp_path / "truth": interrupted()})
    assert (list(tmp_path.iterdir()), old.read_bytes()) == ([old], b"{old}")
