"""Radar images from PNG, JPEG and TIFF files."""

import logging
import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from pipeline.errors import InputError
from pipeline.stage import Counters, Source
from stages.messages import Bytes, Image, Singles

MAX_SAMPLES = 200_000_000  # pixels times bands
# Values that can only mark missing data, such as -9999: no amplitude or decibel level is out here.
NO_DATA_BELOW, NO_DATA_ABOVE = -900.0, 1e18
_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_OTHERS = (b"\x89PNG", b"\xff\xd8\xff")


def is_image(head: bytes) -> bool:
    return head.startswith(_TIFF + _OTHERS)


class ImageSource(Source):
    def __init__(self, paths: Sequence[Path], pixel_m: float | None = None) -> None:
        self._paths = paths
        self._pixel_m = pixel_m or math.nan
        self._done = 0

    def __iter__(self) -> Iterator[Image]:
        for path in self._paths:
            pixels = read_image(path)
            self._done += 1
            yield Image(file_name(path), pixels, self._pixel_m)

    def counters(self) -> Counters:
        return {"images": self._done, "progress": self._done / len(self._paths)}


def file_name(path: Path) -> str:
    """As valid text, whatever bytes the name holds."""
    return bytes(path).decode(errors="replace")


def read_image(path: Path) -> Bytes | Singles:
    """One band, the mean of the colours. A pixel without a value becomes the darkest."""
    with _faults_named(path):
        with path.open("rb") as file:
            is_tiff = file.read(4) in _TIFF
        bands = _read_tiff(path) if is_tiff else _read_picture(path)
    if bands.shape[2] == 1 and bands.dtype == np.uint8:
        return np.ascontiguousarray(bands[..., 0])
    with np.errstate(over="ignore", invalid="ignore"):
        pixels: Singles = (abs(bands) if bands.dtype.kind == "c" else bands).mean(axis=2).astype(np.float32)
    known = (pixels > NO_DATA_BELOW) & (pixels < NO_DATA_ABOVE)
    darkest = pixels.min(where=known, initial=np.inf) if known.any() else 0
    pixels[~known] = darkest
    return pixels - min(darkest, 0)  # decibels can be negative


def _read_picture(path: Path) -> NDArray[Any]:
    from PIL import Image as Pillow
    from PIL import ImageFile

    def read() -> NDArray[Any]:
        with Pillow.open(path, formats=("PNG", "JPEG")) as picture:
            _check_size(path, (*picture.size, len(picture.getbands())))
            if picture.format == "PNG" and picture.mode in ("RGB", "RGBA") and _is_16_bit_png(path):
                return _read_wide_png(path)
            grey = picture if picture.mode in ("L", "I", "I;16") else picture.convert("L")
            return np.asarray(grey)[..., None]

    Pillow.MAX_IMAGE_PIXELS = None  # the limit here is MAX_SAMPLES
    try:
        return read()
    except OSError as error:
        if "truncated" not in str(error).lower():
            raise
    ImageFile.LOAD_TRUNCATED_IMAGES = True
    try:
        pixels = read()
    finally:
        ImageFile.LOAD_TRUNCATED_IMAGES = False
    structlog.get_logger().warning("the image is cut short; using what it holds", file=str(path))
    return pixels


def _is_16_bit_png(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(25)[24] == 16


def _read_wide_png(path: Path) -> NDArray[Any]:
    """Pillow would keep only the high byte of each colour."""
    import imagecodecs

    bands = imagecodecs.png_decode(path.read_bytes())
    return bands[..., : 3 if bands.shape[2] > 2 else 1]


def _read_tiff(path: Path) -> NDArray[Any]:
    import tifffile

    logging.getLogger("tifffile").disabled = True  # what matters, it also raises
    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        _check_size(path, page.shape)
        samples = page.asarray(squeeze=False, maxworkers=1)[:, 0]  # planes, rows, columns, interleaved bands
        bands = np.moveaxis(samples, 0, 2).reshape(*samples.shape[1:3], -1)
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            return np.asarray(page.colormap.T[bands[..., 0]])
        if "GDAL_NODATA" in page.tags:
            bands = np.where(bands == page.nodata, np.nan, bands)
        alphas = sum(kind != tifffile.EXTRASAMPLE.UNSPECIFIED for kind in page.extrasamples)
        bands = bands[..., : bands.shape[2] - alphas]
        return bands.max() - bands if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE else bands


def _check_size(path: Path, shape: Sequence[int]) -> None:
    if not 0 < math.prod(shape) <= MAX_SAMPLES:
        size = " x ".join(map(str, shape))
        raise InputError(f"{path}: an image of {size} values; the limit is {MAX_SAMPLES:,}")


@contextmanager
def _faults_named(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about metadata, which is not used
            yield
    except InputError:
        raise
    except Exception as error:  # the decoders raise many kinds on damaged files
        raise InputError(
            f"{path}: cannot read the image: {getattr(error, 'strerror', None) or error}"
        ) from None
