"""The `[recorder]` table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from annotated_types import Interval


@dataclass(frozen=True)
class RecorderSettings:
    directory: Path | None = None  # where the files go; nothing is recorded without it
    # The most that the recorder's files hold together.
    quota_gb: Annotated[float, Interval(ge=0.001, le=1e6)] = 10.0
    # A file ends once it has this size, or an eighth of the quota.
    file_mb: Annotated[float, Interval(ge=0.1, le=1e5)] = 200.0
    file_minutes: Annotated[float, Interval(ge=0.1, le=1440)] = 60.0  # or once it spans this time

    @property
    def quota_bytes(self) -> int:
        return round(self.quota_gb * 1e9)

    @property
    def file_bytes(self) -> int:
        """A small share of the quota, so that deleting one file leaves most of the past."""
        return min(round(self.file_mb * 1e6), self.quota_bytes // 8)
