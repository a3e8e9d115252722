"""`sapri score` on files and recordings, and its page."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks.chromium import chromium
from pipeline.errors import InputError
from sapri.chain import radar_chain
from sapri.cli import app
from sapri.config import Config
from sapri.reports.score.ais import against_ais
from sapri.reports.score.mosaic import Mosaics
from sapri.reports.score.run import play
from sapri.simulator import Land, Own, Radar, Scene, Simulation, Vessel
from stages.settings import PlotSettings
from tests.sapri.command import refusal
from tests.sapri.test_score import START_S, TIMES, on_the_earth, track, vessel


def run(*arguments):
    """In this process, which is quicker."""
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)


def scored(*arguments):
    return json.loads(run("score", *arguments, "--json").stdout)


def write_lines(path, rows):
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return path


@pytest.fixture
def targets(tmp_path):
    return write_lines(tmp_path / "targets.jsonl", track(1, 3000, 4j, TIMES[20:]) + track(2, 900j))


def table_of(times, form="{time},7,3000,{east}"):
    return "\n".join(form.format(time=START_S + each, east=4 * each) for each in times) + "\n"


@pytest.mark.parametrize(
    "text",
    [
        "time,vessel,north_m,east_m\n" + table_of(TIMES),
        "\ufeffTrial\n\nTime;Name;North (m);East (m)\n"
        + table_of(TIMES[::-1]).replace(",", ";").replace(".", ","),
        "time,id,north_m,east_m,hidden\n2025-06-15 15:06:40,7,3000,0,FALSE\n"
        "2025-06-15T17:10:47.5+02:00,7,3000,990,no",
        "time,vessel,north_m,east_m\n" + table_of(range(-3600, 3600, 5)),
    ],
    ids=["plain", "spreadsheet", "iso", "longer"],
)
def test_truth_in_a_table(text, targets, tmp_path):
    (truth := tmp_path / "truth.csv").write_text(text)
    got = scored(targets, "--truth", truth)
    assert got["held"] == got["held_with_right_motion"] == pytest.approx(0.8, abs=0.005)
    assert (got["switches"], got["false_tracks"], got["class_right"]) == (0, 1, None)


def test_all_of_the_simulators_truth_counts(tmp_path):
    targets = write_lines(tmp_path / "targets.jsonl", track(1, 3000, 0j, TIMES[:50]))
    done = run("score", targets, "--truth", write_lines(tmp_path / "truth.jsonl", vessel(1, 3000)))
    assert re.search(r"In view +50.0%", done.stdout)
    assert "the rest counts as missed" in done.stderr


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        (
            vessel(1, 3000, 0j, TIMES + 7200),
            "do not overlap in time: .* 15:06:40 to 15:10:47 UTC, .* 17:06:40",
        ),
        (vessel(1, 53_000), "do not overlap in place: no vessel comes within 50.0 km"),
        ([{"time": START_S, "mmsi": 1, "lat": 50, "lon": 0}], "both need lat and lon, or both north_m"),
        ([{"time": START_S, "mmsi": 1}], "has no positions"),
        (vessel(None, 3000), "line 1: names no vessel"),
        (vessel(1, 3000, 9j, time=START_S), "line 6: one vessel is in two places"),
        (vessel(1, 3000, time=1000 * START_S), "line 1: the time is too large"),
        (vessel(1, 3000) + vessel(2, 3000, length_m="long"), "line 101: length_m is not a number"),
        ([[1, 2]], "neither JSON Lines nor a table"),
    ],
)
def test_bad_truth_is_refused(truth, cause, targets, tmp_path):
    with pytest.raises(InputError, match=f"truth.jsonl.*{cause}"):
        run("score", targets, "--truth", write_lines(tmp_path / "truth.jsonl", truth))


def test_a_thousands_separator_is_not_taken_for_a_decimal_point(targets, tmp_path):
    (truth := tmp_path / "truth.csv").write_text("time;id;east_m;north_m\n1750000000.5;7;2,5;3.000\n")
    with pytest.raises(InputError, match="may hold a thousands separator"):
        run("score", targets, "--truth", truth)


def test_slips_are_refused_and_cost_nothing(targets, tmp_path):
    truth = write_lines(tmp_path / "truth.jsonl", vessel(1, 3000))
    assert "needs --truth" in refusal("score", targets)
    with pytest.raises(InputError, match="lacks the id or the status"):
        run("score", truth, "--truth", targets)
    with pytest.raises(InputError, match="will not be overwritten"):
        run("score", targets, "--truth", truth, "--report", truth)


def test_the_page_marks_and_lists_each_fault(tmp_path):
    name = "<img src=x>"
    rows = track(1, 3000, 4j, TIMES[:40]) + track(2, 3000, 4j, TIMES[50:]) + track("<b>", -3000)
    targets = write_lines(tmp_path / "targets.jsonl", on_the_earth(rows, 50, 0))
    truth = write_lines(tmp_path / "truth.jsonl", on_the_earth(vessel(1, 3000, 4j, name=name), 50, 0))
    run("score", targets, "--truth", truth, "--report", tmp_path / "score.html")
    with chromium() as browser:
        page = browser.new_page()
        page.goto((tmp_path / "score.html").as_uri())
        assert page.locator(".list button").all_inner_texts() == [
            name,
            f"{name}: track 1 to track 2",
            "track <b>",
        ]
        assert page.locator(".list tbody tr").first.inner_text().split("\t")[1:3] == ["15:08:20", "25"]
        page.locator(".list button").first.click()
        mark, picture = (page.locator(each).bounding_box() for each in ("path.miss.chosen", "svg"))
        assert mark["x"] + mark["width"] / 2 == pytest.approx(picture["x"] + picture["width"] / 2, abs=2)
        page.get_by_label("Misses").uncheck()
        assert page.locator("path.miss").is_hidden()


def test_a_recording_is_scored_against_its_ais_and_nothing_is_written(tmp_path):
    sea, config = tmp_path / "sea.pcap", tmp_path / "boat.toml"
    run("simulate", sea, "--turns", 22, "--spokes", 512, "--cells", 256, "--cell-m", 24)
    config.write_text(
        'acquisition.bearing_correction_deg = 2\noutput.targets = "t.jsonl"\n'
        'recorder.directory = "recordings"\nharvest.store = "harvest.db"'
    )
    before = set(tmp_path.iterdir())
    done = run("score", sea, "--config", config, "--report", tmp_path / "sea.html")
    assert set(tmp_path.iterdir()) - before == {tmp_path / "sea.html"}
    assert float(re.search(r"Bearing offset, degrees +(\S+)", done.stdout)[1]) == pytest.approx(2, abs=0.3)
    assert float(re.search(r"In view +(\S+)%", done.stdout)[1]) > 60
    assert "sapri align" in " ".join(done.stdout.split())
    assert "alarm" not in done.stderr
    assert "data:image/jpeg" in (tmp_path / "sea.html").read_text()


def test_ais_vessels_that_the_radar_cannot_see_are_out_of_view():
    ships = {
        "clear": Vessel("tug", 35, 0, -1500, course_deg=0, speed_mps=5),
        "behind land": Vessel("tug", 35, 2700, 0),
        "blanked": Vessel("tug", 35, -1500, 0),
        "beyond": Vessel("tug", 35, 0, 9000),
        "own": Vessel("tug", 35, 0, 0, course_deg=0, speed_mps=3),
    }
    vessels = tuple(replace(ship, name=name) for name, ship in ships.items())
    scene = Scene(vessels, Own(course_deg=0, speed_mps=3), land=(Land(1800, 0, 600),))
    radar = Radar(512, 256, cell_m=12, style="thresholded")
    config = Config(plots=PlotSettings(blank_sectors_deg=((170, 190),)))
    chain = radar_chain(lambda: Simulation(scene, radar, 12), config)
    played = play(chain, Mosaics(drawn=False), lambda: None, tracked=True)
    found, figures = against_ais(played, config, Path("sea"))
    assert (figures["ais_vessels"], figures["ais_vessels_in_reach"]) == (5, 3)
    assert set(found.vessels["name"][found.vessels.in_view]) == {"clear"}
    assert played.targets["has_track"].all()  # the tracker heard no AIS


def test_real_plots_are_held(data):
    plots, truth = (data / f"plots/scenario13.{kind}.csv" for kind in ("plots", "truth"))
    assert scored(plots, "--truth", truth)["held"] > 0.8
    with pytest.raises(InputError, match="holds no AIS"):
        run("score", plots)
