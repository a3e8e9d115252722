"""The page in Chromium, on a live chain whose parts fail."""

import cmath
import math
import socket
from contextlib import contextmanager
from itertools import takewhile
from threading import Event, Thread

import psutil
import pytest
from playwright.sync_api import expect

from sapri.simulator.sending import resolve, send
from sapri.simulator.traffic import Traffic
from tests.sapri.display.bridge import HEADING_DEG, RADAR, SCENE, chain, until, watching
from tests.stages.acquisition.test_live import free_address

pytestmark = pytest.mark.peer

TOKEN = "a-token-for-this-test"


@pytest.fixture
def addresses():
    return {"video": free_address(), "nmea": free_address()}


@pytest.fixture
def config(tmp_path, addresses):
    text = 'input = {{radar = "{video}", sensors = "udp://{nmea}"}}\n'.format_map(addresses)
    (tmp_path / "live.toml").write_text(text)
    return tmp_path / "live.toml"


@contextmanager
def radar(addresses):
    stop = Event()
    packets = takewhile(lambda _: not stop.is_set(), Traffic(SCENE, RADAR, 120).datagrams())
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        places = {kind: resolve(text) for kind, text in addresses.items()}
        sender = Thread(target=send, args=(packets, link, places, 1))
        sender.start()
        try:
            yield
        finally:
            stop.set()
            sender.join()


def expect_live(scope):
    expect(scope.page.locator("#mode")).to_have_text("Live")
    expect(scope.page.locator("#warning")).to_be_hidden()


def expect_stale(scope, cause):
    expect(scope.page.locator("body.stale #warning")).to_contain_text(cause)
    expect(scope.page.locator("#warning")).to_be_visible()


def test_a_stopped_feed_and_a_lost_connection_are_shown_and_mend(tmp_path, config, addresses, browser):
    config.write_text(f'{config.read_text()}display.token = "{TOKEN}"')
    with chain(tmp_path, "run", config) as live, watching(browser, f"{live.url}?token={TOKEN}") as scope:
        with radar(addresses):
            expect_live(scope)
        expect_stale(scope, "No radar video")
        with radar(addresses):
            expect_live(scope)
            children = psutil.Process(live.process.pid).children()
            (display,) = (child for child in children if child.cmdline()[-1] == "display")
            display.suspend()  # as with a pulled cable, nothing is closed
            try:
                expect_stale(scope, "Connection lost")
            finally:
                display.kill()
            expect_live(scope)
        live.stop()
        expect(scope.page.locator("body.stale #mode")).to_have_text("Not live")


def test_a_drawn_zone_survives_restarts_of_the_stage_and_the_command(tmp_path, config, addresses, browser):
    with radar(addresses):
        with chain(tmp_path, "run", config) as live, watching(browser, live.url) as scope:
            expect_live(scope)
            expect(scope.page.locator("#heading")).to_contain_text(str(HEADING_DEG))
            scope.press("Zones")
            scope.press("Draw sector")
            box = scope.page.locator("#scope").bounding_box()
            for pixels, from_bow_deg in ((150, 280), (280, 330)):
                step = cmath.rect(pixels, math.radians(HEADING_DEG + from_bow_deg - 90))
                scope.tap(complex(box["width"], box["height"]) / 2 + step)
            (zone,) = until(lambda: live.status()["zones"])
            assert (zone["from_deg"], zone["to_deg"], zone["reference"]) == (280, 330, "bow")
            assert zone["outer_m"] / zone["inner_m"] == pytest.approx(280 / 150, rel=0.02)

            psutil.Process(live.status()["stages"]["tactical"]["pid"]).kill()

            def restarted():
                status = live.status()
                stage = status["stages"]["tactical"]
                return stage["restarts"] and stage["messages_per_s"] and status

            assert until(restarted)["zones"] == [zone]
        with chain(tmp_path, "run", config) as live, watching(browser, live.url) as scope:
            scope.press("Zones")
            expect(scope.page.locator("#zones")).to_contain_text("280° to 330° from the bow")
            assert live.status()["zones"] == [zone]
