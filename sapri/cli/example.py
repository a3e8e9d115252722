"""The command that prints the example files, so that an installed copy needs no source beside it."""

import re
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument

from pipeline.errors import InputError

_PACKAGE = Path(__file__).parents[1]
_EXAMPLES = _PACKAGE / "examples"  # in the source, links to config/ and systemd/
_USUAL_PYTHON = "/opt/sapri/bin/python"
_HIDDEN_FROM_SERVICE = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")  # by ProtectHome and PrivateTmp


class Example(StrEnum):
    BOAT = "boat"
    SHORE = "shore"
    REPLAY = "replay"
    RECIPE = "recipe"
    SERVICE = "service"
    SYSUSERS = "sysusers"
    LOGROTATE = "logrotate"


def example(name: Annotated[Example, Argument(metavar="NAME", help=f"{', '.join(Example)}.")]) -> None:
    """Print an example configuration, recipe or systemd file."""
    (file,) = (path for path in _EXAMPLES.iterdir() if path.name in (f"{name}.toml", f"sapri.{name}"))
    text = file.read_text(encoding="utf-8")
    if name is Example.SERVICE:
        folders = [Path(sys.prefix), Path(sys.base_prefix), Path(sys.base_prefix).resolve(), _PACKAGE.parent]
        text = unit_for(text, Path(sys.executable), folders)
    print(text, end="", flush=True)


def unit_for(unit: str, python: Path, folders: list[Path]) -> str:
    """Make the unit run this Python, and let it see the folders that the program is in."""
    unit = unit.replace(_USUAL_PYTHON, _quoted(python))
    hidden = {
        folder
        for folder in folders
        if any(map(folder.is_relative_to, _HIDDEN_FROM_SERVICE)) and not set(folder.parents) & set(folders)
    }
    if hidden:
        binds = " ".join(map(_quoted, sorted(hidden)))
        unit = unit.replace("ProtectHome=yes", f"ProtectHome=tmpfs\nBindReadOnlyPaths={binds}")
    return unit


def _quoted(path: Path) -> str:
    text = str(path).replace("%", "%%")
    if re.search(r"""["'\\$:]""", text) or not text.isprintable():
        raise InputError(f"{path}: a systemd unit cannot name this path; install Sapri in /opt/sapri")
    return f'"{text}"' if " " in text else text
