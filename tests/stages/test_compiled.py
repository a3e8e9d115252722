"""Where compiled code is kept. A file in a folder's place makes it unwritable, even for root."""

import os
import runpy
import tempfile

import numba
import pytest

LOOP = "from stages.compiled import compiled\n@compiled\ndef double(x):\n    return 2 * x\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads a loop from a read-only package, for a user without a home."""
    for name in ("package", "tmp"):
        (tmp_path / name).mkdir()
    (tmp_path / "package/loop.py").write_text(LOOP)
    (tmp_path / "package/__pycache__").touch()
    monkeypatch.setenv("HOME", os.devnull)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.chdir(tmp_path)
    return lambda: runpy.run_path(str(tmp_path / "package/loop.py"), run_name="stages.loop")["double"]


@pytest.fixture
def private(tmp_path):
    return tmp_path / "tmp" / f"sapri-compiled-{os.geteuid()}"


@pytest.mark.parametrize("cache_home", ["", "relative"])
def test_without_a_home_the_cache_is_private(load, private, monkeypatch, cache_home):
    monkeypatch.setenv("XDG_CACHE_HOME", cache_home)
    before = numba.config.CACHE_DIR
    assert load().stats.cache_path.startswith(str(private))
    assert private.stat().st_mode & 0o777 == 0o700
    assert before == numba.config.CACHE_DIR


def test_a_home_comes_before_the_temporary_folder(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert load().stats.cache_path.startswith(str(tmp_path / ".cache/sapri"))


def test_a_writable_package_keeps_its_own(load, tmp_path):
    (tmp_path / "package/__pycache__").unlink()
    assert load().stats.cache_path == str(tmp_path / "package/__pycache__")


@pytest.mark.parametrize("fault", ["link", "open", "open parent", "another's"])
def test_a_folder_that_others_could_fill_is_not_used(load, private, tmp_path, monkeypatch, fault):
    if fault == "link":
        private.symlink_to(tmp_path / "package")
    elif fault == "another's":
        other = os.geteuid() + 1
        monkeypatch.setattr(os, "geteuid", lambda: other)
    else:
        private.mkdir()
        (private if fault == "open" else private.parent).chmod(0o777)
    double = load()
    assert double.stats.cache_path is None
    assert double(21) == 42
