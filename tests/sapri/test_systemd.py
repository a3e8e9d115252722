import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SYSTEMD = Path(__file__).parents[2] / "systemd"
UNIT = (SYSTEMD / "sapri.service").read_text()
VERIFY = ("verify", "--recursive-errors=no")
SECURITY = ("security", "--offline=true", "--threshold=20")  # in tenths

pytestmark = [
    pytest.mark.peer,
    pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze"),
]


def analyze(command, unit, folder):
    """`verify` wants the program to exist, so one that does stands in for it."""
    path = folder / "sapri.service"
    path.write_text(unit.replace("/opt/sapri/bin/sapri", sys.executable))
    return subprocess.run(["systemd-analyze", *command, path], capture_output=True, text=True)


def test_the_unit_is_valid(tmp_path):
    result = analyze(VERIFY, UNIT, tmp_path)
    assert result.returncode == 0, result.stderr


def test_a_misspelt_key_is_not_valid(tmp_path):
    result = analyze(VERIFY, UNIT.replace("WatchdogSec=", "WatchdogSecs="), tmp_path)
    assert result.returncode != 0
    assert "WatchdogSecs" in result.stderr


def test_the_exposure_is_two_or_less(tmp_path):
    result = analyze(SECURITY, UNIT, tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_without_its_call_filter_the_unit_is_too_exposed(tmp_path):
    result = analyze(SECURITY, UNIT.replace("SystemCallFilter=", "# "), tmp_path)
    assert result.returncode != 0
    assert "Overall exposure level" in result.stdout


def test_the_user_is_made_and_may_open_serial_ports(tmp_path):
    (tmp_path / "etc").mkdir()
    command = ["systemd-sysusers", "--dry-run", f"--root={tmp_path}", SYSTEMD / "sapri.sysusers"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "Creating user 'sapri'" in log
    assert "Creating group 'dialout'" in log
