"""The page in Chromium, on one replay that stands paused between the tests."""

import json
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from sapri.models import DEFAULT_MODEL
from sapri.simulator.files import recording
from sapri.simulator.traffic import Traffic
from stages.geometry import earth
from stages.messages import MEASURES
from stages.model import Model
from tests.sapri.display.bridge import NAME, NAMED, RADAR, SCENE, SILENT, SPARE, TRUTH, chain, until, watching

pytestmark = pytest.mark.peer

ISLAND = np.array([1200 - 900j, 1900 - 300j, 1100 + 100j])
LABEL = "<img src=y>"
# A page that has just opened, or had a choice, paints its turn of video over several frames.
PAINTED = """async () => {
    const { sweep } = await import("/static/video.js");
    for (let quiet = 0; quiet < 10; ) {
        const last = sweep.bin;
        await new Promise(requestAnimationFrame);
        quiet = sweep.bin === last && !sweep.changed.includes(1) ? quiet + 1 : 0;
    }
}"""
CONFIG = """
plots.coastline = "coast.geojson"
display.zones_file = "zones.json"
recognition.model = "model.npz"
alarms.cpa_m = 0
alarms.zones = [{name = "around", outer_m = 2700}]
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replay")
    with (folder / "sea.pcap").open("wb") as file:
        file.writelines(recording(Traffic(SCENE, RADAR, 90), folder / "sea.pcap"))
    ring = [TRUTH.lat_lon(corner)[::-1] for corner in (*ISLAND, ISLAND[0])]
    (folder / "coast.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    model = Model.load(DEFAULT_MODEL)
    classes = tuple(name if name == "non_vessel" else LABEL + name for name in model.classes)
    replace(model, classes=classes).save(folder / "model.npz")
    (folder / "sapri.toml").write_text(CONFIG)
    return folder


@pytest.fixture(scope="module")
def replay(folder, browser):
    arguments = "replay", folder / "sea.pcap", "--config", folder / "sapri.toml", "--speed", 2
    with chain(folder, *arguments) as replay:
        with watching(browser, replay.url) as scope:
            expect(scope.page.locator("#targets tbody")).to_contain_text(NAME)
            expect(scope.page.locator("#alarms .raised")).to_have_count(3)
            pause(scope)
        yield replay


@pytest.fixture
def scope(replay, browser):
    with watching(browser, replay.url) as scope:
        expect(scope.page.locator("#warning")).to_have_text("Paused")
        expect(scope.page.locator("#targets tbody")).to_contain_text(NAME)
        yield scope


def pause(scope):
    scope.press("Pause")
    expect(scope.page.locator("#warning")).to_have_text("Paused")


def echo_near(scope, point):
    """Echoes run from green to yellow, and nothing else near a ship does."""
    _, green, blue, points = scope.pixels()
    echo = points[(green > blue + 30) & (green > 150) & (abs(points - point) < 40)]
    assert len(echo) > 10
    return echo.mean()


def symbol_near(scope, point):
    """The centre of the circle of 9 pixels that has most of the symbols' light blue."""
    _, green, blue, points = scope.pixels()
    near = abs(points - point) < 40
    ink, centres = points[near & (blue > 150) & (green > 130)], points[near]
    votes = (abs(abs(centres[:, None] - ink) - 9) < 1).sum(axis=1)
    assert votes.max() > 30
    return centres[votes.argmax()]


def outlined_share(scope, corners):
    """Of the places along a polygon's sides, those with sand or amber within two pixels."""
    red, green, blue, points = scope.pixels()
    ink = points[(red > green) & (green > blue + 20) & (red > 90)]
    ends = np.array([scope.point(corner) for corner in corners])
    sides = np.linspace(ends, np.roll(ends, 1), 20).ravel()
    return (abs(sides[:, None] - ink).min(axis=1, initial=np.inf) < 2).mean()


@pytest.mark.parametrize("orientation", ["North up", "Head up"])
def test_a_ship_and_the_coast_are_drawn_at_their_true_places(scope, orientation):
    scope.orient(orientation)
    scope.page.evaluate(PAINTED)
    for ship in (SILENT, SPARE):
        truth = scope.ship(ship)
        assert abs(echo_near(scope, truth) - truth) < 4
        assert abs(symbol_near(scope, truth) - truth) < 4
    assert outlined_share(scope, ISLAND) > 0.9
    assert outlined_share(scope, ISLAND + 100) < 0.3


def test_markup_in_a_name_and_a_class_stays_text(scope):
    row = scope.page.locator("#targets tbody tr", has_text=NAME)
    expect(row).to_contain_text(LABEL)
    scope.tap(scope.ship(NAMED))
    expect(scope.page.locator("#chosen-name")).to_have_text(NAME)
    for part in ("#chosen-about", "#no-echo", "#votes"):
        expect(scope.page.locator(part)).to_contain_text(LABEL)
    assert scope.page.locator("img").count() == 1  # the logo


def test_choosing_a_target_shows_its_chip_features_and_scores(scope):
    page = scope.page
    scope.tap(scope.ship(SILENT))
    expect(page.locator("#chip")).to_be_visible()
    chip = page.locator("#chip").evaluate(
        "chip => [...chip.getContext('2d').getImageData(0, 0, 32, 32).data]"
    )
    green = np.reshape(chip, (32, 32, 4))[..., 1]
    assert green[14:18, 14:18].mean() > green[0].mean() + 60

    page.get_by_text("Features of the latest echo").tap()
    assert page.locator("#measures dt").all_text_contents() == list(MEASURES)
    members = [name.replace("_", " ") for name in Model.load(DEFAULT_MODEL).members]
    head, *rows = page.locator("#votes").evaluate(
        "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert sorted(head) == sorted(["", *members, "sum"])
    scores = np.array([row[1:] for row in rows], float)
    assert scores[:, :-1].sum(axis=1) == pytest.approx(scores[:, -1], abs=0.03)
    assert scores[:, -1].argmax() == 0
    expect(page.locator("#no-echo")).to_contain_text(rows[0][0])


def test_acknowledging_one_alarm_leaves_the_others(scope, replay):
    raised = scope.page.locator("#alarms .raised")
    expect(raised).to_have_count(3)
    key = raised.first.get_attribute("data-key")
    raised.first.get_by_role("button").tap()
    expect(scope.page.locator("#alarms .acknowledged")).to_have_attribute("data-key", key)
    expect(raised).to_have_count(2)
    heeded = until(lambda: [each["key"] for each in replay.status()["alarms"] if each["state"] != "raised"])
    assert heeded == [key]


def test_a_drawn_area_lies_where_it_was_tapped(scope, folder):
    corners = scope.own() + np.array([300 + 300j, -500 + 800j, -400 - 500j])
    scope.orient("Head up")
    scope.press("Zones")
    scope.press("Draw area")
    for corner in corners:
        scope.tap(scope.point(corner))
    scope.press("Finish area")
    expect(scope.page.locator("#zones")).to_contain_text("3 corners")
    until((folder / "zones.playback.json").exists)
    (zone,) = json.loads((folder / "zones.playback.json").read_text())["zones"]
    for corner, (lat, lon) in zip(corners, zone["polygon"], strict=True):
        assert earth().inv(lon, lat, *TRUTH.lat_lon(corner)[::-1])[2] < 20
    scope.orient("North up")
    assert outlined_share(scope, corners) > 0.8  # it is dashed
    scope.press("Remove")
    expect(scope.page.locator("#zones li")).to_have_count(1)


def test_a_paused_replay_moves_only_by_its_steps(scope):
    def data_s():
        return scope.page.evaluate("import('/static/world.js').then(({ world }) => world.state.time)")

    start_s = data_s()
    for steps in (1, 2, 3):
        scope.press("Step")
        until(lambda: data_s() > start_s + steps / 3 - 0.06)  # noqa: B023
    scope.press("Slower")
    expect(scope.page.locator("#speed")).to_have_text("1×")  # noqa: RUF001
    scope.press("Faster")
    expect(scope.page.locator("#speed")).to_have_text("2×")  # noqa: RUF001
    assert data_s() == pytest.approx(start_s + 1, abs=0.15)


def test_a_target_is_cancelled_and_acquired_by_touch(scope):
    rows = scope.page.locator("#targets tbody tr")
    scope.tap(scope.ship(SPARE))
    name = scope.page.locator("#chosen-name")
    expect(name).to_contain_text("Target")
    cancelled = rows.filter(has=scope.page.get_by_text(name.inner_text(), exact=True))
    expect(cancelled).to_have_count(1)
    scope.press("Cancel")
    scope.tap(scope.ship(SPARE))
    scope.press("Play")
    expect(cancelled).to_have_count(0)

    scope.press("Acquire")
    scope.tap(scope.ship(SPARE))
    manual = """import('/static/world.js').then(({ world }) =>
        [...world.targets.values()].find((target) => target.manual && target.status === 'tracking'))"""
    target = until(lambda: scope.page.evaluate(manual))
    pause(scope)
    truth = TRUTH.state(SPARE, target["time"])
    assert target["range_m"] == pytest.approx(truth.range_m, abs=30)
    assert target["bearing_deg"] == pytest.approx(truth.bearing_deg, abs=1)
    expect(rows.filter(has_text=f"Target {target['id']}")).to_have_count(1)
