import csv
import json
import sqlite3
import subprocess
import sys
import tomllib
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from benchmarks.ais import Installed
from benchmarks.harvest import harvest_of, judge
from pipeline.errors import InputError
from pipeline.graph import Graph
from pipeline.in_process import outputs_of, run_in_process
from pipeline.supervisor import run_in_processes
from sapri.chain import radar_chain, up_to
from sapri.cli import app
from sapri.config import Config
from sapri.harvest import store
from sapri.harvest.alignment import alignment
from sapri.harvest.settings import HarvestSettings
from sapri.health import Health
from sapri.recording.settings import RecorderSettings
from sapri.simulator import SHIP_TYPES, Radar, Scene, Simulation, Truth, Vessel, traffic_scene
from stages.messages import CHIP_SIDE, MEASURES, AisReport, Shore
from stages.settings import AcquisitionSettings
from tests.sapri.command import sapri

RADAR = Radar(512, 256, cell_m=16, beam_deg=2, pulse_m=30)
SCENE = traffic_scene(7, RADAR, 24, silent=1 / 3, wrong_type=0.05)
STORED = Path(__file__).parents[1] / "stored" / "harvest-1.db"
CAPS = HarvestSettings()


def command(capsys, *arguments):
    capsys.readouterr()
    app(list(map(str, arguments)), standalone_mode=False)
    return capsys.readouterr().out


def same(one, other):
    return all(
        np.array_equal(column, vars(other)[name], equal_nan=True) for name, column in vars(one).items()
    )


def echoes(first, count, mmsi, range_m=1000.0):
    ones = np.ones(count)
    pictures = np.zeros((count, len(MEASURES)), np.float32), np.zeros((count, CHIP_SIDE, CHIP_SIDE), np.uint8)
    return store.Matches(
        first + np.arange(count), np.full(count, mmsi), range_m * ones, *[ones] * 9, *pictures
    )


@pytest.mark.parametrize(("error_deg", "error_m"), [(2, 0), (-6, 60)])
def test_a_misaligned_radar_is_harvested_and_its_error_found(tmp_path, error_deg, error_m):
    radar = replace(RADAR, bearing_error_deg=error_deg, range_error_m=error_m)
    harvest = harvest_of(SCENE, radar, 6, tmp_path / "a.db")
    assert len(harvest) > 40
    assert judge(harvest, SCENE, radar)[0].mean() >= 0.98
    sent = {each.mmsi: (each.type_code, each.length_m) for each in Truth(SCENE).identities}
    assert [sent[mmsi] for mmsi in harvest.mmsi] == list(
        zip(harvest.ship_type, harvest.length_m, strict=True)
    )
    found = alignment(harvest)
    assert found.bearing_deg.value == pytest.approx(-error_deg, abs=0.2)
    assert found.range_m.value == pytest.approx(-error_m, abs=8)


def test_the_commands_alone_find_a_simulated_error(tmp_path, capsys):
    sea, path = tmp_path / "sea.pcap", tmp_path / "a.db"
    radar = "--spokes", 512, "--cells", 256, "--cell-m", 16, "--bearing-error-deg", 2
    sapri("simulate", sea, "--scene", "traffic", "--seed", 10**12, "--turns", 5, *radar)
    sapri("replay", sea, "--harvest", path, "--no-display")
    found = tomllib.loads(command(capsys, "align", path))["acquisition"]
    assert found["bearing_correction_deg"] == pytest.approx(-2, abs=0.2)
    with pytest.raises(InputError, match="puts out nothing"):
        command(capsys, "tap", "harvester", "--input", sea, "--save", tmp_path / "tap.mcap")
    assert not (tmp_path / "tap.mcap").exists()


def test_review_says_why_it_has_nothing(tmp_path, capsys):
    store.add(tmp_path / "a.db", CAPS, [echoes(0, 3, 1)])
    with pytest.raises(InputError, match="default model only tells sizes"):
        command(capsys, "review", tmp_path / "a.db", "-o", tmp_path / "review")


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        ("UPDATE echoes SET range_error_m = NULL", "damaged"),
        (f"UPDATE echoes SET measures = x'{'ffffffff' * len(MEASURES)}'", "damaged"),
        ("PRAGMA user_version = 9", "version 9"),
        ("PRAGMA application_id = 0", "not a harvest store"),
    ],
    ids=["null", "nan", "newer", "foreign"],
)
def test_every_command_names_a_bad_store(tmp_path, capsys, harm, cause):
    path, config = tmp_path / "a.db", tmp_path / "a.toml"
    recording = Path(__file__).parents[1] / "stored" / "recording-1.mcap"
    config.write_text("harvest.store = 'a.db'")
    store.add(path, CAPS, [echoes(0, 3, mmsi) for mmsi in range(1, 7)])
    assert "valid" in command(capsys, "check", config)
    with closing(sqlite3.connect(path)) as base, base:
        base.execute(harm)
    for words in (
        ("check", config),
        ("replay", recording, "--in-process", "--config", config),
        ("demo", "--turns", 1, "--no-display", "--harvest", path),
        ("batch", recording, "-o", tmp_path / "out", "--harvest", path),
        ("align", path),
        ("evaluate", path),
        ("train", path, "-o", tmp_path / "m.npz"),
    ):
        with pytest.raises(InputError, match=cause):
            command(capsys, *words)


def test_align_prints_the_total_whatever_was_in_force(tmp_path, capsys):
    radar = replace(RADAR, bearing_error_deg=2)
    config = Config(
        acquisition=AcquisitionSettings(bearing_correction_deg=1.5, range_correction_m=40),
        recorder=RecorderSettings(tmp_path),
        harvest=HarvestSettings(tmp_path / "a.db"),
    )
    run_in_process(radar_chain(partial(Simulation, SCENE, radar, 6), config))
    (other := tmp_path / "other.toml").write_text("acquisition.bearing_correction_deg = -3")
    (recording,) = tmp_path.glob("*.mcap")
    for arguments in ([tmp_path / "a.db"], [recording, "--config", other]):
        lines = tomllib.loads(command(capsys, "align", *arguments))["acquisition"]
        assert lines["bearing_correction_deg"] == pytest.approx(-2, abs=0.2)
        assert lines["range_correction_m"] == pytest.approx(0, abs=8)


def aligned(capsys, path, scene, forward_m, **settings):
    config = Config(acquisition=AcquisitionSettings(**settings), harvest=HarvestSettings(path))
    run_in_process(up_to(radar_chain(partial(Installed, scene, RADAR, 6, forward_m), config), "harvester"))
    return command(capsys, "align", path), json.loads(command(capsys, "align", path, "--json"))


def test_a_misplaced_antenna_is_not_taken_for_a_range_error(tmp_path, capsys):
    text, report = aligned(capsys, tmp_path / "a.db", SCENE, 40)
    lines = tomllib.loads(text)["acquisition"]
    found = [lines[key] for key in ("antenna_forward_m", "antenna_starboard_m", "range_correction_m")]
    assert found == pytest.approx([40, 0, 0], abs=10)
    assert report["antenna_misplaced"]
    assert report["told_apart"]


def test_vessels_that_are_all_ahead_cannot_tell_the_two_apart(tmp_path, capsys):
    tugs = [Vessel("tug", 30, 1500 + 400 * n, 150 * (-1) ** n, 90, 4.0, mmsi=n + 1) for n in range(6)]
    text, report = aligned(capsys, tmp_path / "a.db", Scene(tuple(tugs)), 40)
    assert "cannot be told from a range error" in text
    assert list(tomllib.loads(text)["acquisition"]) == ["bearing_correction_deg"]
    assert not report["told_apart"]


def test_the_antennas_place_is_a_total_though_it_was_set_on_the_way(tmp_path):
    angle_deg, none = np.arange(0.0, 360, 30), np.zeros(12)
    for first, set_m in ((0, 0), (100, 25)):
        error = (set_m - 40) * np.exp(-1j * np.radians(angle_deg))
        errors = {"range_error_m": error.real, "bearing_error_deg": np.degrees(error.imag / 1000)}
        places = {"angle_deg": angle_deg, "antenna_forward_m": none + set_m, "antenna_starboard_m": none}
        batch = replace(echoes(first, 12, 0), mmsi=np.arange(1, 13), **errors, **places)
        store.add(tmp_path / "a.db", CAPS, [batch])
    found = alignment(store.read_store(tmp_path / "a.db"))
    assert [each.value for each in found.antenna_m] == pytest.approx([40, 0], abs=1)


@pytest.mark.parametrize("run", ["spithead", "calshot"])
def test_align_finds_the_bearing_error_of_a_real_radar(data, capsys, run):
    report = json.loads(command(capsys, "align", data / "solent" / f"{run}-ais.pcap.gz", "--json"))
    assert report["bearing_correction_deg"]["value"] == pytest.approx(3, abs=1.5)


def test_align_says_when_there_is_too_little(tmp_path, capsys):
    store.add(tmp_path / "a.db", CAPS, [echoes(0, 90, 1), echoes(0, 90, 2)])
    with pytest.raises(InputError, match="too little to tell: 2 AIS vessels"):
        command(capsys, "align", tmp_path / "a.db")


def test_doubtful_echoes_are_left_out(tmp_path):
    def tug(north_m, east_m, **more):
        return Vessel("tug", 35, north_m, east_m, 90, 4.0, fading=False, **more)

    clear = [tug(-2000, east_m, mmsi=n) for n, east_m in enumerate(range(-2000, 2001, 800), 1)]
    abreast = [tug(2000, 0, mmsi=11), tug(2020, 0, mmsi=12)]
    merged = [tug(0, 2000, mmsi=13), Vessel("ferry", 200, 0, 2000, 90, 4.0, transmits=False)]
    scene = Scene((*clear, *abreast, *merged, tug(0, -2000, mmsi=14)))

    class OneStale(Simulation):
        def __iter__(self):
            for message in super().__iter__():
                is_stale = isinstance(message, AisReport) and message.mmsi == 14
                yield replace(message, time_s=message.time_s - 60, speed_mps=0.3) if is_stale else message

    config = Config(harvest=HarvestSettings(tmp_path / "a.db"))
    run_in_process(radar_chain(partial(OneStale, scene, RADAR, 6), config))
    assert set(store.read_store(tmp_path / "a.db").mmsi) == {each.mmsi for each in clear}


@pytest.mark.parametrize(
    ("shore_m", "speed_mps", "kept"), [(1540, 0.1, False), (1540, 3, True), (1800, 0.1, True)]
)
def test_only_a_vessel_that_lies_alongside_a_quay_is_left_out(tmp_path, shore_m, speed_mps, kept):
    tugs = [Vessel("tug", 35, -2000, 800 * n - 2800, 90, 4.0, fading=False, mmsi=n) for n in range(1, 7)]
    scene = Scene((*tugs, Vessel("tug", 35, 0, 1500, 0, speed_mps, fading=False, mmsi=7)))
    config = Config(harvest=HarvestSettings(tmp_path / "a.db"))
    graph = up_to(radar_chain(partial(Simulation, scene, RADAR, 6), config), "harvester")
    *feeders, node = graph.stages
    harvester = node.build()
    harvester.process(Shore(scene.start_s, True, np.where(abs(np.arange(360) - 90) < 10, shore_m, np.inf)))
    for _, message in outputs_of(Graph(graph.source, *feeders), node.inputs):
        if not isinstance(message, Shore):
            harvester.process(message)
    harvester.finish()
    assert (7 in store.read_store(tmp_path / "a.db").mmsi) == kept


def test_both_runners_agree_and_a_second_harvest_adds_nothing(tmp_path, runtime):
    config = Config(harvest=HarvestSettings(tmp_path / "a.db"))
    run_in_processes(radar_chain(partial(Simulation, SCENE, RADAR, 4), config), lambda _: None)
    first = store.read_store(tmp_path / "a.db")
    assert len(first)
    assert same(first, harvest_of(SCENE, RADAR, 4, tmp_path / "b.db"))
    assert same(first, harvest_of(SCENE, RADAR, 4, tmp_path / "a.db"))


def test_a_store_that_cannot_be_written_stops_only_the_harvest(tmp_path):
    (tmp_path / "file").touch()
    config = Config(harvest=HarvestSettings(tmp_path / "file" / "a.db"))
    report = run_in_process(radar_chain(partial(Simulation, SCENE, RADAR, 4), config))
    assert report.stages["tactical"].counters["plots"] > 0
    assert "the harvest has stopped" in Health().status(report)["faults"]


def test_the_real_capture_agrees_with_its_list_of_vessels(data, tmp_path, capsys):
    capture = data / "radar" / "halo_and_0183.pcap"
    command(capsys, "replay", capture, "--in-process", "--harvest", tmp_path / "a.db")
    harvest = store.read_store(tmp_path / "a.db")
    with capture.with_suffix(".vessels.csv").open() as file:
        listed = {int(row["mmsi"]): row for row in csv.DictReader(file)}
    rows = np.flatnonzero(np.isin(harvest.mmsi, list(listed)))
    assert len(set(harvest.mmsi[rows])) >= 12
    assert len(rows) >= 0.8 * np.sum(harvest.speed_mps > 1)
    for row in rows:
        vessel = listed[harvest.mmsi[row]]
        assert abs(harvest.range_m[row] - float(vessel["range_m"])) < 250
        assert abs((harvest.bearing_deg[row] - float(vessel["bearing_deg"]) + 180) % 360 - 180) < 3


def test_particulars_label_echoes_from_before_them_and_from_another_store(tmp_path):
    store.add(tmp_path / "a.db", CAPS, [echoes(0, 2, 5), echoes(10, 1, 6)])
    heard = [(5, "ship_type", 900, 80), (5, "ship_type", 600, 70), (5, "length_m", 600, 120)]
    store.add(tmp_path / "b.db", CAPS, particulars=heard)
    store.merge(tmp_path / "a.db", tmp_path / "b.db")
    harvest = store.read_store(tmp_path / "a.db")
    assert harvest.ship_type.tolist() == [80, 80, 0]
    np.testing.assert_equal(harvest.length_m, [120, 120, np.nan])


def test_caps_keep_a_spread_in_any_order(tmp_path):
    caps = HarvestSettings(max_per_vessel=10, max_echoes=22)
    parts = [
        echoes(0, 200, 1),
        echoes(500, 3, 1, 5000.0),
        echoes(0, 50, 2),
        echoes(0, 50, 3),
        echoes(0, 2, 4),
    ]
    for name, ordered in (("a.db", parts), ("b.db", parts[::-1] * 2)):
        for part in ordered:
            store.add(tmp_path / name, caps, [part])
    harvest = store.read_store(tmp_path / "a.db")
    assert same(harvest, store.read_store(tmp_path / "b.db"))
    assert np.bincount(harvest.mmsi).tolist() == [0, 7, 7, 6, 2]
    assert np.sum(harvest.range_m == 5000) == 3


def test_narrower_caps_take_nothing_away(tmp_path):
    store.add(tmp_path / "a.db", HarvestSettings(max_per_vessel=300), [echoes(0, 300, 1)])
    store.add(tmp_path / "a.db", CAPS)
    assert len(store.read_store(tmp_path / "a.db")) == 300


def test_a_kill_in_the_middle_of_a_write_loses_nothing_earlier(tmp_path):
    store.add(path := tmp_path / "a.db", CAPS, [echoes(0, 50, 1)])
    script = f"""
import os, pathlib
from sapri.harvest import store
from dataclasses import replace
path = pathlib.Path({str(path)!r})
old = store.read_store(path)
def batches():
    yield from (replace(old, mmsi=old.mmsi + n) for n in range(1, 200))
    os.kill(os.getpid(), 9)
store.add(path, store.HarvestSettings(), batches())
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert path.stat().st_size > 1e6  # part of the write had reached the file
    assert len(store.read_store(path)) == 50


def test_other_files_and_versions_are_refused_untouched(tmp_path, capsys):
    (notes := tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(InputError, match="not a harvest store"):
        command(capsys, "demo", "--turns", 1, "--no-display", "--harvest", notes)
    assert notes.read_text() == "keep"
    store.add(tmp_path / "a.db", CAPS)
    with closing(sqlite3.connect(tmp_path / "a.db")) as base:
        base.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="version 99"):
        store.read_store(tmp_path / "a.db")


@pytest.mark.parametrize("version", range(1, store.VERSION + 1))
def test_the_stored_harvest_still_reads(capsys, version):
    path = STORED.with_name(f"harvest-{version}.db")
    report = json.loads(command(capsys, "inspect", path, "--json"))
    assert report["echoes"] == 2 * report["vessels"] > 10
    assert "AIS types" in command(capsys, "inspect", path)
    assert alignment(store.read_store(path)).bearing_deg.value == pytest.approx(-2, abs=0.2)


def test_a_store_of_version_1_aligns_unchanged_and_takes_new_echoes(tmp_path, capsys):
    (path := tmp_path / "a.db").write_bytes(STORED.read_bytes())
    assert "no headings" in command(capsys, "align", path)
    assert json.loads(command(capsys, "align", path, "--json"))["antenna_forward_m"] is None
    assert path.read_bytes() == STORED.read_bytes()
    old = store.read_store(path)
    store.add(path, CAPS, [echoes(2e9, 1, 5)])
    new = store.read_store(path)
    assert same(old, store.Harvest(*(column[:-1] for column in vars(new).values())))
    assert new.angle_deg[-1] == 1


def test_simulated_traffic_has_its_shares_of_silent_and_wrong():
    fleet = [each for seed in range(20) for each in traffic_scene(seed, RADAR, 30, 1 / 3, 0.05).vessels]
    assert len({each.mmsi for each in fleet}) == len(fleet)
    ships = [each for each in fleet if each.type != "buoy"]
    heard = [each for each in ships if each.transmits]
    wrong = [each for each in heard if each.ais_type not in (None, SHIP_TYPES[each.type].ais_code)]
    assert len(heard) / len(ships) == pytest.approx(2 / 3, abs=0.02)
    assert len(wrong) / len(heard) == pytest.approx(0.05, abs=0.015)
