"""Takes the manual's pictures of the demo: `python docs/draw_pictures.py`. Needs Chromium and Playwright."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
DEMO = [sys.executable, "-m", "sapri", "demo", "--port", "0", "--speed", "2"]
SAILED = "() => document.getElementById('clock').textContent > '15:07:50'"


def take_pictures(browser, url: str) -> None:
    desk = browser.new_page(viewport={"width": 1440, "height": 900})
    desk.goto(url)
    desk.wait_for_function(SAILED, timeout=180_000)
    desk.get_by_role("button", name="Pause").click()
    desk.locator("#targets tr", has_text="CAPO PALINURO").click()
    desk.get_by_role("button", name="Play", exact=True).click()
    desk.locator("#votes td").first.wait_for()
    desk.locator("#warning").wait_for(state="hidden")
    desk.screenshot(path=HERE / "demo.jpg", quality=85)
    desk.set_viewport_size({"width": 820, "height": 1100})
    for name in ("Night", "Head up", "Close"):
        desk.get_by_role("button", name=name).click()
    desk.wait_for_timeout(1000)
    desk.screenshot(path=HERE / "display-tablet.jpg", quality=85)


with (
    tempfile.TemporaryDirectory() as state,
    subprocess.Popen(
        DEMO, stdout=subprocess.PIPE, text=True, env=os.environ | {"XDG_STATE_HOME": state}
    ) as demo,
    sync_playwright() as playwright,
):
    try:
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu"]
        )
        take_pictures(chromium, demo.stdout.readline().split()[-1])
    finally:
        demo.terminate()
        demo.communicate()
