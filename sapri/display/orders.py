"""The commands that a page may give."""

from typing import Any

from pipeline.messages import Command
from stages.tactical.alarms.settings import MOST_ZONES, Zone

_NUMBER = int | float
_ARGUMENTS: dict[str, dict[str, Any]] = {
    "acknowledge": {"key": str},
    "acquire": {"range_m": _NUMBER, "bearing_deg": _NUMBER},
    "cancel": {"id": int},
    "remove_zone": {"name": str},
    "playback": {"paused": bool, "speed": _NUMBER, "step_s": _NUMBER},
}


def command_of(
    name: str, arguments: dict[str, Any], zones: list[str], configured: tuple[str, ...]
) -> Command:
    """Raises ValueError or TypeError, so that the page can say at once why it was refused."""
    if name in ("zone", "remove_zone") and arguments.get("name") in configured:
        raise ValueError("that zone is set in the configuration file")
    if name == "zone":
        if Zone(**arguments).name not in zones and len(zones) >= MOST_ZONES:
            raise ValueError(f"there can be at most {MOST_ZONES} zones")
    elif name not in _ARGUMENTS:
        raise ValueError("there is no such command")
    elif not all(isinstance(value, _ARGUMENTS[name].get(key, ())) for key, value in arguments.items()):
        raise ValueError(f"{name} takes {', '.join(_ARGUMENTS[name])}")
    return Command(name, arguments)
