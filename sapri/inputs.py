"""Tells what kind of file an input is, and picks the source that plays it."""

import codecs
from collections import deque
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from pipeline.errors import InputError
from sapri.chain import Opener
from stages.acquisition.files import FileSource, check_inputs
from stages.acquisition.images import ImageSource, is_image, read_image
from stages.acquisition.plot_files import PlotSource, read_scans

Kind = Literal["video", "image", "plots"]


def kind_of(path: Path) -> Kind:
    """By content. What is neither an image nor text is left to the capture reader, which names any fault."""
    try:
        if not path.is_file():
            return "video"
        with path.open("rb") as file:
            head = file.read(512)
    except OSError:
        return "video"
    if is_image(head):
        return "image"
    is_text = min(head.translate(None, b"\t\n\r"), default=0) >= ord(" ")
    return "plots" if is_text or head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "video"


def opener(paths: Sequence[Path], stream: str | None = None, pixel_m: float | None = None) -> Opener:
    """Check the files, so that a bad one is refused before anything starts or is overwritten."""
    kinds = {kind_of(path): path for path in reversed(paths)}
    check_inputs([path for path in paths if kind_of(path) == "video"], stream)
    for path in paths:
        if kind_of(path) == "plots":
            deque(read_scans(path), 0)
    if len(kinds) > 1:
        examples = " and ".join(f"{path} ({kind})" for kind, path in kinds.items())
        raise InputError(f"files of different kinds cannot play together: {examples}")
    if stream and "video" not in kinds:
        raise InputError(f"{paths[0]}: --stream applies only to radar video")
    if pixel_m and "image" not in kinds:
        raise InputError(f"{paths[0]}: --pixel-m applies only to images")
    if "image" in kinds:
        read_image(paths[0])
        return partial(ImageSource, paths, pixel_m)
    return partial(PlotSource, paths) if "plots" in kinds else partial(FileSource, paths, stream)
