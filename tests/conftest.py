import os
import tempfile
from pathlib import Path

import pytest
import structlog
from hypothesis import HealthCheck, settings

# Compiled loops check their bounds in tests, with a cache of their own.
os.environ["NUMBA_BOUNDSCHECK"] = "1"

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real recordings."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return SHARED / "data"


@pytest.fixture(autouse=True)
def _private_state(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / f"state-{os.urandom(4).hex()}"))


@pytest.fixture(autouse=True)
def _default_logs():
    """A command that a test calls in this process sets the level of logging."""
    yield
    structlog.reset_defaults()


@pytest.fixture
def runtime(monkeypatch):
    """A private, short path for the sockets of the runs that a test starts."""
    with tempfile.TemporaryDirectory() as folder:
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"no test may skip in CI: {report.longrepr[-1]}"
    return report
