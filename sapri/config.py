"""The configuration file."""

import difflib
import os
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, fields, is_dataclass, replace
from ipaddress import IPv4Address
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args

from annotated_types import Interval

from pipeline.errors import InputError
from sapri.display.settings import DisplaySettings
from sapri.harvest.settings import HarvestSettings
from sapri.recording.settings import RecorderSettings
from stages.acquisition.live.settings import InputSettings
from stages.settings import AcquisitionSettings, PlotSettings, SegmentationSettings, TrackerSettings
from stages.tactical.alarms.settings import AisSettings, AlarmSettings
from stages.tactical.outputs.settings import OutputSettings

if TYPE_CHECKING:
    from pydantic_core import ErrorDetails

MAX_BYTES = 2**20
LIVE_DEFAULTS = {"acquisition": {"sector_deg": 15.0}}  # a target waits for the end of its sector

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class RecognitionSettings:
    # In place of the shipped model, or of one that was promoted beside `harvest.store`.
    model: Path | None = None


@dataclass(frozen=True)
class MetricsSettings:
    # Prometheus metrics are served only if it is set.
    port: Annotated[int, Interval(ge=1, le=65535)] | None = None
    address: IPv4Address = IPv4Address("127.0.0.1")  # where they are served


@dataclass(frozen=True)
class Config:
    # Where `sapri run` listens; a list holds up to 32 entries, and one string counts as a list.
    input: InputSettings = InputSettings()
    acquisition: AcquisitionSettings = AcquisitionSettings()  # how the antenna is mounted
    segmentation: SegmentationSettings = SegmentationSettings()  # which cells belong to echoes
    plots: PlotSettings = PlotSettings()  # how echoes become plots
    recognition: RecognitionSettings = RecognitionSettings()  # which model classifies echoes
    tracker: TrackerSettings = TrackerSettings()  # how plots become targets
    ais: AisSettings = AisSettings()  # how AIS reports join the targets
    alarms: AlarmSettings = AlarmSettings()  # collision limits and guard zones
    # Where results go; a list holds up to 32 URLs, and one string counts as a list.
    output: OutputSettings = OutputSettings()
    recorder: RecorderSettings = RecorderSettings()  # what `run` and `demo` keep for replay
    harvest: HarvestSettings = HarvestSettings()  # the echoes that are kept to learn from and to align by
    metrics: MetricsSettings = MetricsSettings()  # health, for Prometheus
    display: DisplaySettings = DisplaySettings()  # the radar picture in a browser

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


def load_config(path: Path | None, *, live: bool = False) -> Config:
    """Read and check a file, or give the defaults. Paths in it count from its own folder."""
    config = Config() if path is None else read_toml(path, Config, LIVE_DEFAULTS if live else None)
    if not config.recognition.model and (promoted := promoted_model(config)) and os.access(promoted, os.F_OK):
        return replace(config, recognition=replace(config.recognition, model=promoted))
    return config


def is_for_a_radar(path: Path) -> bool:
    """Whether a valid configuration has an `[input]` table, as that of a live run does."""
    return "input" in _lower_keys(tomllib.loads(path.read_text("utf-8-sig")))


def promoted_model(config: Config) -> Path | None:
    """Where `sapri promote` puts a model if none is named: beside the store, where a service may write."""
    store = config.harvest.store
    return store and store.parent / f"{store.stem}.model.npz"


def read_toml(path: Path, kind: type[Settings], defaults: dict[str, Any] | None = None) -> Settings:
    """Read a file into a dataclass, and check it."""
    from pydantic import TypeAdapter, ValidationError

    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
        if len(text) > MAX_BYTES:
            raise InputError(f"{path}: too large for a configuration (over 1 MiB)")
        tables = _lower_keys(tomllib.loads(text))
        for name, values in (defaults or {}).items():
            if isinstance(tables.setdefault(name, {}), dict):
                tables[name] = values | tables[name]
        config = TypeAdapter(kind).validate_python(tables)
        if key := next(_misread(tables, config), None):
            raise InputError(f"{path}: {key}: needs a number or a path, not true, false or empty text")
    except OSError as error:
        raise InputError(f"{path}: cannot read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text, which TOML requires") from None
    except ValidationError as error:
        causes = (explain(cause, kind) for cause in error.errors()[:5])
        raise InputError(f"{path}: {'; '.join(causes)}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    return _anchored(config, path.parent)  # type: ignore[no-any-return]


def _lower_keys(value: Any) -> Any:
    if isinstance(value, list):
        return [_lower_keys(item) for item in value]
    if not isinstance(value, dict):
        return value
    lowered = {key.lower(): _lower_keys(item) for key, item in value.items()}
    if len(lowered) < len(value):
        raise ValueError(f"a key is given twice among {', '.join(value)}")
    return lowered


def _misread(given: Any, read: Any, key: str = "") -> Iterator[str]:
    """The keys for which the validator took true for 1, or empty text for the file's own folder."""
    if isinstance(given, dict) and is_dataclass(read):
        for name, item in given.items():
            yield from _misread(item, getattr(read, name, None), f"{key}.{name}".lstrip("."))
    elif isinstance(given, list) and isinstance(read, tuple):
        for item, value in zip(given, read, strict=False):
            yield from _misread(item, value, key)
    elif (type(given) is bool and type(read) in (int, float)) or (given == "" and isinstance(read, Path)):
        yield key


def _anchored(value: Any, folder: Path) -> Any:
    if isinstance(value, Path):
        return folder / value.expanduser()
    if isinstance(value, tuple):
        return tuple(_anchored(item, folder) for item in value)
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{name: _anchored(item, folder) for name, item in vars(value).items()})
    return value


def explain(error: "ErrorDetails", kind: type) -> str:
    key = ".".join(str(part) for part in error["loc"] if isinstance(part, str))
    if error["type"] != "unexpected_keyword_argument":
        return f"{key}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
    known = _keys(kind)
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    nearest = misplaced or difflib.get_close_matches(key, known, n=1)
    return f"unknown key {key}" + (f" (did you mean {nearest[0]}?)" if nearest else "")


def _keys(kind: Any, prefix: str = "") -> list[str]:
    if not is_dataclass(kind):
        return [key for inner in get_args(kind) if isinstance(inner, type) for key in _keys(inner, prefix)]
    return [
        key
        for field in fields(kind)
        for key in (prefix + field.name, *_keys(field.type, f"{prefix}{field.name}."))
    ]
