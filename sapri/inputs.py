"""Tells what kind of file an input is, and picks the source that plays it."""

import codecs
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pipeline.errors import InputError
from sapri.chain import Kind, Opener
from sapri.config import Config
from sapri.recording.description import Description, as_recorded
from sapri.recording.format import MAGIC, is_ours
from sapri.recording.reader import Recording
from sapri.recording.source import RecordingSource, description_of, start_time
from sapri.taps.file import PROFILE, SavedTap
from sapri.taps.source import TapSource
from stages.acquisition.files import FileSource, check_inputs
from stages.acquisition.images import ImageSource, is_image, read_image
from stages.acquisition.plot_files import PlotSource, read_scans
from stages.settings import AcquisitionSettings


class Playlist(NamedTuple):
    kind: Kind
    open: Opener
    saved: SavedTap | None = None


def kind_of(path: Path) -> Kind:
    """By content. What is neither an image nor text is left to the capture reader, which names any fault."""
    try:
        if not path.is_file():
            return "video"
        with path.open("rb") as file:
            head = file.read(512)
    except OSError:
        return "video"
    if head.startswith(MAGIC):
        return "tap" if is_ours(head, PROFILE) else "recording"
    if is_image(head):
        return "image"
    is_text = min(head.translate(None, b"\t\n\r"), default=0) >= ord(" ")
    return "plots" if is_text or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "video"


def are_recordings(paths: Sequence[Path]) -> bool:
    """An empty file among them is one that a power cut left."""
    filled = [path for path in paths if kind_of(path) != "video" or not _is_empty(path)]
    return {kind_of(path) for path in filled} == {"recording"}


def _is_empty(path: Path) -> bool:
    try:
        return path.is_file() and not path.stat().st_size
    except OSError:
        return False


def replay_settings(paths: Sequence[Path], config: Config, *, recorded: bool) -> Config:
    """A replay records nothing. A recording or a tap brings its model and, if `recorded`, its settings."""
    config = replace(config, recorder=replace(config.recorder, directory=None))
    description = description_of(paths) if are_recordings(paths) else None
    if kind_of(paths[0]) == "tap":
        description = SavedTap(paths[0]).description
    if not description:
        return config
    # The video was corrected before it was recorded, and a harvest must know by how much.
    for path in paths[1:] if config.harvest.store and are_recordings(paths) else ():
        later = Recording(path).description
        if later and _recorded_acquisition(config, later) != _recorded_acquisition(config, description):
            raise InputError(
                f"{path}: was recorded with other bearing or range corrections, or another antenna place, "
                f"than {paths[0]}, so harvest the two in separate replays, or with sapri batch"
            )
    if not recorded:
        config = replace(config, acquisition=_recorded_acquisition(config, description))
    return as_recorded(config, description, settings=recorded)


def _recorded_acquisition(config: Config, description: Description) -> AcquisitionSettings:
    table = description.settings.get("acquisition")
    known = table if isinstance(table, dict) else {}
    corrections: dict[str, Any] = {
        key: value if isinstance(value := known.get(key), int | float) else 0.0
        for key in (
            "bearing_correction_deg",
            "range_correction_m",
            "antenna_forward_m",
            "antenna_starboard_m",
        )
    }
    return replace(config.acquisition, **corrections)


def playlist(
    paths: Sequence[Path], stream: str | None = None, pixel_m: float | None = None, start: str | None = None
) -> Playlist:
    """Check the files, so that a bad one is refused before anything starts or is overwritten."""
    if are_recordings(paths):
        if stream or pixel_m:
            raise InputError(
                f"{paths[0]}: {'--stream' if stream else '--pixel-m'} does not apply to recordings"
            )
        return Playlist("recording", partial(RecordingSource, paths, start_time(paths, start)))
    kinds: dict[Kind, list[Path]] = {}
    for path in paths:
        kinds.setdefault(kind_of(path), []).append(path)
    check_inputs(kinds.get("video", ()), stream)
    for path in kinds.get("plots", ()):
        deque(read_scans(path), 0)
    if len(kinds) > 1:
        examples = " and ".join(f"{first} ({kind})" for kind, (first, *_) in kinds.items())
        raise InputError(f"files of different kinds cannot play together: {examples}")
    if stream and "video" not in kinds:
        raise InputError(f"{paths[0]}: --stream applies only to radar video")
    if pixel_m and "image" not in kinds:
        raise InputError(f"{paths[0]}: --pixel-m applies only to images")
    if start is not None:
        raise InputError(f"{paths[0]}: --from applies only to Sapri's own recordings")
    if "tap" in kinds:
        if len(paths) > 1:
            raise InputError(f"{paths[1]}: saved taps play one at a time")
        saved = SavedTap(paths[0])
        return Playlist("image tap" if saved.is_of_images() else "tap", partial(TapSource, saved.path), saved)
    if "image" in kinds:
        read_image(paths[0])
        return Playlist("image", partial(ImageSource, paths, pixel_m))
    if "plots" in kinds:
        return Playlist("plots", partial(PlotSource, paths))
    return Playlist("video", partial(FileSource, paths, stream))
