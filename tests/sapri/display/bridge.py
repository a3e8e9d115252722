"""A small simulated sea, and the page as a watchkeeper sees and touches it."""

import base64
import cmath
import io
import math
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

from sapri.monitor import read_status
from sapri.simulator import Own, Radar, Scene, Truth, Vessel
from tests.sapri.command import started

PATIENCE_S = 90
HEADING_DEG = 125
NAME = "<IMG SRC=X ID=EVIL>"
RADAR = Radar(spokes=512, cells=256, cell_m=12, rpm=30, beam_deg=2, pulse_m=30)
SILENT, NAMED, SPARE = range(3)
SCENE = Scene(
    (
        Vessel("tug", 35, 900, 1300, 150, 3, transmits=False, fading=False),
        Vessel("tug", 35, -1300, 500, 100, 3, name=NAME, fading=False),
        Vessel("tug", 35, -300, -1400, 110, 3, transmits=False, fading=False),
    ),
    Own(HEADING_DEG, 4),
)
TRUTH = Truth(SCENE)


def until(look):
    deadline_s = time.monotonic() + PATIENCE_S
    while not (found := look()):
        assert time.monotonic() < deadline_s, "it never came about"
        time.sleep(0.05)
    return found


class Chain:
    def __init__(self, process, runtime):
        self.process, self._runtime = process, runtime
        line = process.stdout.readline()
        assert line.startswith("Display: "), process.stderr.read()
        self.url = line.split()[-1].partition("?")[0]

    def status(self):
        return read_status(next(self._runtime.glob("sapri-*"), self._runtime))

    def stop(self):
        """Returns all that it printed."""
        self.process.terminate()
        return "".join(self.process.communicate())


@contextmanager
def chain(folder, *arguments):
    """It keeps its state in `folder`."""
    with tempfile.TemporaryDirectory() as runtime:
        private = patch.dict(os.environ, XDG_RUNTIME_DIR=runtime, XDG_STATE_HOME=str(folder))
        private.start()
        with started(*arguments, "--port", 0) as process:
            private.stop()
            running = Chain(process, Path(runtime))
            try:
                yield running
            finally:
                if process.returncode is None:
                    assert "Traceback" not in running.stop()


class Scope:
    """Places at sea are north + i east, in metres from the start. Points are x + i y, in pixels."""

    def __init__(self, page):
        self.page = page
        self._up_deg = 0

    def press(self, name):
        self.page.get_by_role("button", name=name, exact=True).tap()

    def orient(self, name):
        self.press(name)
        self._up_deg = {"North up": 0, "Head up": HEADING_DEG}[name]

    def time_s(self):
        hours, minutes, seconds = map(int, self.page.inner_text("#clock").split()[0].split(":"))
        return SCENE.start_s // 86400 * 86400 + 3600 * hours + 60 * minutes + seconds

    def own(self):
        own = TRUTH.own_ship(self.time_s())
        return complex(own.north_m, own.east_m)

    def ship(self, index):
        state = TRUTH.state(index, self.time_s())
        return self.point(complex(state.north_m, state.east_m))

    def point(self, place):
        box = self.page.locator("#scope").bounding_box()
        radius = self.page.evaluate("import('/static/view.js').then(({ view }) => view.radius)")
        range_m = 1852 * float(self.page.inner_text("#range").split()[0])
        step = (place - self.own()) * radius / range_m * cmath.rect(1, -math.radians(self._up_deg))
        return complex(box["width"] / 2 + step.imag, box["height"] / 2 - step.real)

    def tap(self, point):
        self.page.tap("#scope", position={"x": point.real, "y": point.imag})

    def pixels(self):
        """Red, green and blue of a fresh frame, and the point of each pixel."""
        url = self.page.evaluate("""async () => {
            for (let frame = 0; frame < 6; frame++) await new Promise(requestAnimationFrame);
            return document.getElementById("scope").toDataURL();
        }""")
        picture = np.array(
            Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB"), int
        )
        y, x = np.indices(picture.shape[:2]) + 0.5
        return *np.moveaxis(picture, 2, 0), x + 1j * y


@contextmanager
def watching(browser, url):
    """Any error in the page fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 1100, "height": 760}, has_touch=True) as context:
        context.set_default_timeout(1000 * PATIENCE_S)
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error.stack))
        # A test that stops the server makes the browser report refused connections.
        page.on(
            "console",
            lambda note: note.type == "error" and "WebSocket" not in note.text and errors.append(note.text),
        )
        page.goto(url)
        yield Scope(page)
    assert not errors
