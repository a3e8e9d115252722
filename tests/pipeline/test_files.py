import os
import subprocess
import sys

from pipeline.files import write_whole

KILLED = """
import os, pathlib, sys
from pipeline.files import write_whole
with write_whole(pathlib.Path(sys.argv[1])):
    os.kill(os.getpid(), 9)
"""
WRITER = KILLED.replace("os.kill(os.getpid(), 9)", "pass")


def test_a_later_writer_clears_what_a_kill_left_and_nothing_else(tmp_path):
    (tmp_path / "sapri-my-notes.part").touch()
    with write_whole(tmp_path / "slow") as slow:
        subprocess.run([sys.executable, "-c", KILLED, tmp_path / "killed"])
        paths = list(tmp_path.iterdir())
        assert len(paths) == 3
        for path in paths:
            os.utime(path, (0, 0))
        subprocess.run([sys.executable, "-c", WRITER, tmp_path / "later"], check=True)
        slow.write(b"whole")
    assert {path.name for path in tmp_path.iterdir()} == {"sapri-my-notes.part", "slow", "later"}
    assert (tmp_path / "slow").read_bytes() == b"whole"


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "model").touch(0o600)
    with write_whole(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)
