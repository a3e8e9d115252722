"""What the display's process is told when it starts."""

from dataclasses import dataclass
from pathlib import Path

from sapri.display.settings import DisplaySettings
from stages.settings import SegmentationSettings


@dataclass(frozen=True)
class Brief:
    title: str
    live: bool
    settings: DisplaySettings
    inputs: dict[str, tuple[str, ...]]  # of each stage
    segmentation: SegmentationSettings
    coastline: Path | None
    configured_zones: tuple[str, ...]
