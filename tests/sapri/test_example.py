import re
import shlex
import subprocess
from pathlib import Path

import pytest

from pipeline.errors import InputError
from sapri.cli.example import Example, example, unit_for
from tests.sapri.command import sapri

SOURCE = Path(__file__).parents[2]
UNIT = (SOURCE / "systemd" / "sapri.service").read_text()
FILES = {path.stem: path for path in SOURCE.glob("config/*")}
FILES |= {path.suffix[1:]: path for path in SOURCE.glob("systemd/*")}


@pytest.mark.parametrize("name", sorted(set(FILES) - {"service"}))
def test_each_file_is_printed_as_it_is(name, capsys):
    example(Example(name))
    assert capsys.readouterr().out == FILES[name].read_text()


def test_an_unknown_name_is_refused_with_the_known_ones():
    assert "logrotate" in sapri("example", "yacht", status=2).stderr


def test_the_unit_runs_this_install(tmp_path):
    (line,) = re.findall(r"(?m)^ExecStart=(.*)", sapri("example", "service").stdout)
    *program, command, _ = shlex.split(line)
    (tmp_path / "sapri.py").write_text("raise SystemExit('the working directory is not for code')")
    printed = subprocess.check_output([*program, "--version"], cwd=tmp_path, env={}, text=True)
    assert (command, printed) == ("run", sapri("--version").stdout)


def test_the_usual_place_changes_nothing():
    assert unit_for(UNIT, Path("/opt/sapri/bin/python"), [Path("/opt/sapri"), Path("/usr")]) == UNIT


def test_of_a_home_the_service_sees_only_the_install():
    prefix = Path("/home/ann/env")
    lines = unit_for(UNIT, prefix / "bin/python", [prefix, Path("/usr"), prefix / "lib"]).splitlines()
    assert set(lines) - set(UNIT.splitlines()) == {
        "ExecStart=/home/ann/env/bin/python -P -m sapri run /etc/sapri/sapri.toml",
        "ProtectHome=tmpfs",
        "BindReadOnlyPaths=/home/ann/env",
    }


@pytest.mark.parametrize("folder", ["a\nUser=root", 'a"b', "${HOME}", "a:b"])
def test_a_path_that_systemd_would_misread_is_refused(folder):
    with pytest.raises(InputError, match="cannot name this path"):
        unit_for(UNIT, Path("/opt", folder, "python"), [])
