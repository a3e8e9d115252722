"""Turns files and folders into recordings. The recorder's files of one run are one recording."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pipeline.errors import InputError
from sapri.inputs import kind_of, playlist
from sapri.recording.folder import NAME
from sapri.recording.reader import Recording

RADAR_SUFFIXES = (".pcap", ".pcapng", ".cap", ".mcap", ".ast")

Files = tuple[Path, ...]


class Found(NamedTuple):
    recordings: list[Files]
    passed_over: list[Path]


def find(inputs: Sequence[Path], output: Path, *, join: bool = True) -> Found:
    """In the order of their paths, each once. What cannot be read is kept, so that it fails by name."""
    files: dict[str, Path] = {}
    passed_over = []
    for given in (Path(os.path.abspath(path)) for path in inputs):  # noqa: PTH100
        for path, wanted in _walk(given, output.resolve()) if os.path.isdir(given) else [(given, True)]:  # noqa: PTH112
            if wanted:
                files.setdefault(os.path.realpath(path), path)
            else:
                passed_over.append(path)
    runs: dict[object, list[Path]] = {}
    for path in sorted(files.values(), key=lambda path: (path.parent, path.name)):
        run_id = join and _run_id(path)
        runs.setdefault((path.parent, run_id) if run_id else path, []).append(path)
    recordings = [each for run in runs.values() for each in _in_sequence(run)]
    return Found(recordings, sorted(set(passed_over) - set(files.values())))


def _in_sequence(run: list[Path]) -> list[Files]:
    """Only the recorder's names tell the order. A renamed file may also be a copy, so it plays alone."""
    named = tuple(path for path in run if NAME.fullmatch(path.name))
    return sorted(filter(None, [named, *((path,) for path in run if not NAME.fullmatch(path.name))]))


def _walk(folder: Path, output: Path) -> Iterator[tuple[Path, bool]]:
    faults: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=faults.append):
        folders[:] = sorted(n for n in folders if n[0] != "." and Path(parent, n).resolve() != output)
        yield from ((path, False) for name in folders if (path := Path(parent, name)).is_symlink())
        yield from ((path := Path(parent, name), _is_radar(path)) for name in sorted(names) if name[0] != ".")
    yield from ((Path(fault.filename), True) for fault in faults)


def _is_radar(path: Path) -> bool:
    if kind_of(path) in ("image", "tap"):
        return False
    if path.name.lower().removesuffix(".gz").endswith(RADAR_SUFFIXES):
        return True
    try:
        return path.is_file() and bool(playlist([path]))
    except InputError:
        return False
    except OSError:
        return True


def _run_id(path: Path) -> str:
    with suppress(InputError):
        if kind_of(path) == "recording" and (description := Recording(path).description):
            return description.run_id
    return ""
