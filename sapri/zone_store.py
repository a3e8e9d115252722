"""Keeps the zones that a watchkeeper draws, from one run to the next."""

import hashlib
import json
import os
from codecs import BOM_UTF8
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import structlog

from pipeline.errors import InputError, file_faults
from pipeline.files import head_of, write_whole
from pipeline.graph import RunReport
from sapri.config import MAX_BYTES, Config, explain
from stages.messages import Zones
from stages.tactical.alarms.settings import Zone


@dataclass(frozen=True)
class _Stored:
    version: Literal[1]
    zones: tuple[Zone, ...]

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


class ZoneStore:
    """By default, each configuration file or input has a file of its own."""

    def __init__(self, config: Config, owner: Path | None, *, live: bool = True) -> None:
        self.configured = tuple(zone.name for zone in config.alarms.zones)
        self._path = config.display.zones_file or _usual_path(owner)
        if not live:  # playing with the ship's configuration must not change her watch
            self._path = self._path.with_suffix(".playback.json")
        self._drawn = self._read(is_named=bool(config.display.zones_file))
        self._failed = False

    def added_to(self, config: Config) -> Config:
        try:
            return replace(config, alarms=replace(config.alarms, zones=config.alarms.zones + self._drawn))
        except ValueError as error:
            raise InputError(f"{self._path}: with those of the configuration, {error}") from None

    def show(self, report: RunReport) -> None:
        for message in report.stages["tactical"].snapshot if report.started else ():
            if isinstance(message, Zones):
                drawn = tuple(Zone(**zone) for zone in message.zones if zone["name"] not in self.configured)
                if drawn != self._drawn:
                    self._write(drawn)

    def _read(self, *, is_named: bool) -> tuple[Zone, ...]:
        try:
            if not self._path.exists():
                return ()
        except PermissionError:
            if not is_named:  # after a change of user, HOME may still name the first one's
                return ()
        from pydantic import TypeAdapter, ValidationError

        try:
            with file_faults(self._path, "read"):
                text = head_of(self._path, 4 * MAX_BYTES).removeprefix(BOM_UTF8)
            stored = TypeAdapter(_Stored).validate_json(text)
        except ValidationError as error:
            cause = explain(error.errors()[0], _Stored)
            raise InputError(f"{self._path}: not a file of zones ({cause}); mend or delete it") from None
        return tuple(zone for zone in stored.zones if zone.name not in self.configured)

    def _write(self, drawn: tuple[Zone, ...]) -> None:
        """One that fails is tried again at each report."""
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with write_whole(self._path) as file:
                file.write(json.dumps(asdict(_Stored(1, drawn))).encode())
            self._drawn, self._failed = drawn, False
        except OSError as error:
            if not self._failed:
                structlog.get_logger().warning(f"{self._path}: cannot keep the zones: {error.strerror}")
            self._failed = True


def _usual_path(owner: Path | None) -> Path:
    if service := os.environ.get("STATE_DIRECTORY"):
        return Path(service, "zones.json")
    try:
        home = Path(os.environ.get("XDG_STATE_HOME") or "~/.local/state").expanduser()
    except RuntimeError:  # a user with no account, as in a container
        home = Path("/nonexistent")
    name = hashlib.sha256(os.fsencode(owner.resolve())).hexdigest()[:12] if owner else "demo"
    return home / "sapri" / f"zones-{name}.json"
