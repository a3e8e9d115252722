"""The installed Chromium, headless, and kept from calling home."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager

from playwright.sync_api import Browser, sync_playwright

FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextmanager
def chromium() -> Iterator[Browser]:
    if not (path := shutil.which("chromium")):
        raise FileNotFoundError("chromium is not on PATH; on Debian, `apt install chromium`")
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=path, args=FLAGS)) as browser,
    ):
        yield browser
