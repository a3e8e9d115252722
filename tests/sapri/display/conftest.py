import pytest

from tests.sapri.display.bridge import PATIENCE_S


@pytest.fixture(scope="module")
def browser():
    """Not for the whole run, since Playwright holds this thread's event loop."""
    from playwright.sync_api import expect

    from benchmarks.chromium import chromium

    expect.set_options(timeout=1000 * PATIENCE_S)
    with chromium() as browser:
        yield browser
