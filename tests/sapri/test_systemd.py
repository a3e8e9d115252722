import shutil
import subprocess
from pathlib import Path

import pytest

from sapri.cli.example import unit_for
from tests.sapri.command import sapri

SYSTEMD = Path(__file__).parents[2] / "systemd"
VERIFY = ("verify", "--recursive-errors=no")
SECURITY = ("security", "--offline=true", "--threshold=20")  # in tenths

pytestmark = [
    pytest.mark.peer,
    pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze"),
]


@pytest.fixture(scope="module")
def unit():
    return sapri("example", "service").stdout


def analyze(command, unit, folder):
    path = folder / "sapri.service"
    path.write_text(unit)
    return subprocess.run(["systemd-analyze", *command, path], capture_output=True, text=True)


def test_the_unit_is_valid(unit, tmp_path):
    result = analyze(VERIFY, unit, tmp_path)
    assert result.returncode == 0, result.stderr


def test_systemd_finds_a_program_whose_path_needs_quoting(tmp_path):
    python = tmp_path / "100% à bord" / "python"
    unit = unit_for((SYSTEMD / "sapri.service").read_text(), python, [python.parent])
    assert analyze(VERIFY, unit, tmp_path).returncode != 0
    python.parent.mkdir()
    python.touch(0o755)
    result = analyze(VERIFY, unit, tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_misspelt_key_is_not_valid(unit, tmp_path):
    result = analyze(VERIFY, unit.replace("WatchdogSec=", "WatchdogSecs="), tmp_path)
    assert result.returncode != 0
    assert "WatchdogSecs" in result.stderr


def test_the_exposure_is_two_or_less(unit, tmp_path):
    result = analyze(SECURITY, unit, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_without_its_call_filter_the_unit_is_too_exposed(unit, tmp_path):
    result = analyze(SECURITY, unit.replace("SystemCallFilter=", "# "), tmp_path)
    assert result.returncode != 0
    assert "Overall exposure level" in result.stdout


def test_the_user_is_made_and_may_open_serial_ports(tmp_path):
    (tmp_path / "etc").mkdir()
    command = ["systemd-sysusers", "--dry-run", f"--root={tmp_path}", SYSTEMD / "sapri.sysusers"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "Creating user 'sapri'" in log
    assert "Creating group 'dialout'" in log
