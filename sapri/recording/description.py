"""What a recording says of the run that made it: the settings, and which model."""

import hashlib
import json
import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import structlog

from sapri.config import Config
from sapri.models import DEFAULT_MODEL, TYPES_MODEL

# A replay must not send to the ship's outputs, or write to her files, so those tables are not here.
REPLAYED_TABLES = ("acquisition", "segmentation", "plots", "tracker", "ais", "alarms")

log = structlog.get_logger()


@dataclass(frozen=True)
class Description:
    settings: dict[str, Any]
    model: str
    model_sha256: str
    run_id: str = ""  # the same in all the files of one run


def describe(config: Config) -> Description:
    model = config.recognition.model or DEFAULT_MODEL
    return Description(public(asdict(config)), model.name, _sha256(model))


def as_recorded(config: Config, description: Description, *, settings: bool) -> Config:
    """With the recorded model if none is chosen and it is at hand, and the recorded `settings` if asked."""
    if settings:
        config = _with_tables(config, description.settings)
    chosen = config.recognition.model
    candidates = [chosen] if chosen else [DEFAULT_MODEL, TYPES_MODEL, *_recorded_model(description)]
    for model in candidates:
        if _sha256(model) == description.model_sha256:
            return replace(config, recognition=replace(config.recognition, model=model))
    if _sha256(candidates[0]):  # else it is refused when it is loaded
        log.warning(
            "the recording was made with another model, so classes may differ",
            recorded=f"{description.model}:{description.model_sha256[:12]}",
            used=f"{candidates[0].name}:{_sha256(candidates[0])[:12]}",
        )
    return config


def _recorded_model(description: Description) -> list[Path]:
    table = description.settings.get("recognition")
    path = table.get("model") if isinstance(table, dict) else None
    return [Path(path)] if isinstance(path, str) and path.endswith(".npz") else []


def _with_tables(config: Config, tables: dict[str, Any]) -> Config:
    from pydantic import TypeAdapter, ValidationError

    for name in REPLAYED_TABLES:
        try:
            table = TypeAdapter(type(getattr(config, name))).validate_json(json.dumps(tables.get(name, {})))
            config = replace(config, **{name: table})
        except ValidationError:
            log.warning(f"the recorded [{name}] settings are not valid here, so the defaults apply")
    if config.plots.coastline and not config.plots.coastline.is_file():
        log.warning("the recorded coastline is not here, so plots may differ", file=config.plots.coastline)
        config = replace(config, plots=replace(config.plots, coastline=None))
    return config


def public(value: Any) -> Any:
    """As JSON holds it, without tokens. A URL loses all its options, since one may be a token."""
    if isinstance(value, dict):
        return {key: public(item) for key, item in value.items() if key != "token"}
    if isinstance(value, tuple | list):
        return [public(item) for item in value]
    if isinstance(value, Path):
        return str(value.absolute())
    if isinstance(value, str) and "://" in value:
        return re.sub(r"(?<=://)[^/]*@", "", re.split("[?#]", value)[0])
    return value if isinstance(value, str | int | float | None) else str(value)


def _sha256(path: Path) -> str:
    """Empty if there is no such file to read."""
    try:
        if not path.is_file():
            return ""
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""
