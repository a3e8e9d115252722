"""Turns files and folders into recordings. The recorder's files of one run are one recording."""

import os
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcap.exceptions import McapError
from mcap.reader import SeekingReader

from pipeline.errors import InputError
from sapri.inputs import kind_of, playlist
from sapri.recording.reader import Recording
from sapri.recording.settings import RecorderSettings

RADAR_SUFFIXES = (".pcap", ".pcapng", ".cap", ".mcap", ".ast")
LONGEST_JOIN_S = 10.0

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
    runs: list[list[Path]] = []
    for path in sorted(files.values(), key=lambda path: (path.parent, path.name)):
        if join and runs and _continues(runs[-1][-1], path):
            runs[-1].append(path)
        else:
            runs.append([path])
    return Found([*map(tuple, runs)], sorted(set(passed_over) - set(files.values())))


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


def _continues(earlier: Path, later: Path) -> bool:
    """A recording does not name its run. But only a full file is followed at once by more of that run."""
    if earlier.parent != later.parent or {kind_of(earlier), kind_of(later)} != {"recording"}:
        return False
    try:
        description, next_one = Recording(earlier).description, Recording(later)
        if not description or description != next_one.description:
            return False
        with earlier.open("rb") as file:
            summary = SeekingReader(file, record_size_limit=2**20).get_summary()
        if not summary or not summary.statistics:
            return False
        first_s, last_s = (
            summary.statistics.message_start_time / 1e9,
            summary.statistics.message_end_time / 1e9,
        )
        recorded = description.settings["recorder"]
        limits = RecorderSettings(**{key: recorded[key] for key in ("quota_gb", "file_mb", "file_minutes")})
        is_full = (
            earlier.stat().st_size >= limits.file_bytes or last_s - first_s >= 60 * limits.file_minutes - 1e-3
        )
        next_s = next((time_s for time_s, _ in next_one.messages()), last_s)
        return is_full and next_s > first_s and abs(next_s - last_s) <= LONGEST_JOIN_S
    except (InputError, McapError, OSError, LookupError, TypeError, ValueError, OverflowError, struct.error):
        return False
