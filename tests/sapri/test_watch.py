"""Keeping watch: real captures, the terminal's table, and commands to a running chain."""

import csv
import json
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from queue import SimpleQueue
from threading import Thread
from types import SimpleNamespace

import pytest
from rich.console import Console

from pipeline.graph import StageReport
from pipeline.messages import Tick
from pipeline.run_directory import running
from sapri.cli.screen import target_table
from sapri.inputs import playlist
from sapri.monitor import read_status
from stages.messages import Alarm, Targets
from stages.tactical.ais.stage import AisFusion
from stages.tactical.alarms.settings import AisSettings
from stages.tactical.board import TargetBoard
from stages.tactical.outputs.rows import target_rows
from tests.sapri.command import refusal, sapri, started
from tests.sapri.test_scenario_video import through_the_chain
from tests.stages.tactical.scene import EPOCH, Scene, Ship
from tests.stages.tactical.test_ais import reports, stream


def replayed(path):
    messages = through_the_chain(playlist([path], None, None).open)
    rows = [row for each in messages if isinstance(each, Targets) for row in target_rows(each)]
    return rows, [each for each in messages if isinstance(each, Alarm)]


@pytest.mark.parametrize("name", ["4g-heading", "4g-ranges-km", "3g-trueheading", "halo-velocitytrack-away"])
def test_a_real_harbour_raises_no_collision_alarm(data, name):
    rows, alarms = replayed(data / "radar" / f"{name}.pcap.gz")
    assert any(row["status"] == "tracking" for row in rows)
    assert [alarm.text for alarm in alarms if alarm.kind in ("cpa", "lost_target")] == []


def test_real_ais_vessels_are_placed_and_matched(data):
    rows, _ = replayed(data / "radar" / "halo_and_0183.pcap")
    standing = [row for row in {row["id"]: row for row in rows}.values() if row["status"] != "lost"]
    vessels = {row["mmsi"]: row for row in standing if row["mmsi"]}
    assert len(vessels) == sum(bool(row["mmsi"]) for row in standing)
    with (data / "radar" / "halo_and_0183.vessels.csv").open() as file:
        listed = [(vessels.get(int(truth["mmsi"])), truth) for truth in csv.DictReader(file)]
    found = [(row, truth) for row, truth in listed if row]
    assert len(found) == len(listed)
    assert any(row["has_track"] for row, _ in found)
    for row, truth in found:
        assert row["range_m"] == pytest.approx(float(truth["range_m"]), abs=400 if row["has_track"] else 40)
        assert abs((row["bearing_deg"] - float(truth["bearing_deg"]) + 180) % 360 - 180) < 4


def ais_targets(name):
    fusion, ais = AisFusion(AisSettings()), reports(Ship(150_000, 0, 180, 55), [0], name=name)
    outputs = [out for message in stream(Scene([], 2), ais) for out in fusion.process(message)]
    return [out for out in outputs if isinstance(out, Targets)][-1]


def test_the_table_shows_names_as_text_and_alarms_within_80_columns():
    name = "[red]\x1b[2J" + "W" * 20
    targets = ais_targets(name)
    targets = replace(
        targets, dangerous=~targets.dangerous, has_track=~targets.has_track, id=targets.id * 0 + 123456
    )
    targets = replace(targets, label=("a very long class name",))
    alarm = Alarm(
        0, "zone.a_zone_with_a_long_name.ais200000001", "zone", "raised", f"{name} in a zone " * 2, 1
    )
    console = Console(width=200, color_system=None)
    with console.capture() as capture:
        console.print(
            target_table("Sea", SimpleNamespace(stages={"tactical": StageReport(0, 0, {}, [targets, alarm])}))
        )
    text = capture.get()
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    assert all(part in text for part in ("! 123456", r"[red]\x1b[2JW", f"ALARM {alarm.key}"))


def test_the_board_empties_when_nothing_is_reported():
    board = TargetBoard()
    for message in (Tick(EPOCH), ais_targets(""), Tick(EPOCH + 5)):
        board.process(message)
    assert len(board.snapshot()) == 1
    board.process(Tick(EPOCH + 15))
    assert board.snapshot() == []


@contextmanager
def watched_demo():
    """Yields a function that waits for a row. A thread reads them, or a full pipe would stop the chain."""
    with started("demo", "--speed", 6, "--turns", 80, "--targets", "/dev/stdout") as demo:
        lines = SimpleQueue()
        reader = Thread(target=lambda: [*map(lines.put, chain(demo.stdout, [None]))])
        reader.start()
        try:
            yield lambda wanted: next(filter(wanted, map(json.loads, iter(lines.get, None))))
        finally:
            demo.kill()
            reader.join()


def test_commands_need_a_chain_and_numbers(runtime):
    assert "no chain is running" in refusal("cancel", 1)
    assert "range above 0" in refusal("acquire", "nan", 10)


def test_an_alarm_of_the_running_demo_is_acknowledged_once(runtime):
    with watched_demo() as wait_for:
        wait_for(lambda row: row["dangerous"] and read_status(running()[0].path).get("alarms"))
        key = read_status(running()[0].path)["alarms"][0]["key"]
        assert key in sapri("acknowledge", key).stdout
        assert "no alarm with the key" in refusal("acknowledge", key)


def test_a_target_of_the_running_demo_is_cancelled_and_acquired(runtime):
    with watched_demo() as wait_for:
        buoy = wait_for(lambda row: row["status"] == "tracking" and row["class"] == "buoy")
        sapri("cancel", buoy["id"])
        lost = wait_for(lambda row: row["id"] == buoy["id"] and row["status"] == "lost")
        sapri("acquire", lost["range_m"] / 1852, lost["bearing_deg"])
        again = wait_for(lambda row: row["manual"])
        assert abs(complex(again["north_m"] - lost["north_m"], again["east_m"] - lost["east_m"])) < 200
