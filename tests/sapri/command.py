"""Runs the `sapri` command as a user does."""

import json
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

SAPRI = str(Path(sys.executable).with_name("sapri"))


def sapri(*arguments, status=0, **options):
    done = subprocess.run([SAPRI, *map(str, arguments)], capture_output=True, text=True, **options)
    done.stderr = re.sub(r"(?m)^Compiling .*\n", "", done.stderr)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def refusal(*arguments):
    """The one line with which bad input is refused."""
    done = sapri(*arguments, status=2)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    return line


@contextmanager
def started(*arguments):
    command = [SAPRI, *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]
