"""The `[output]` table, and the URLs that it holds."""

import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

from stages.links import ANY, Checked, Link, Schemes, check_interface, is_address, parse_link

_TRANSPORTS = {"udp": {"interface", "ttl"}, "tcp": set[str](), "listen": set[str](), "serial": {"baud"}}
# The default port and the options of each format.
_FORMATS = {
    "nmea": (10110, {"sentences", "numbers"}),
    "signalk": (8375, {"radar"}),
    "asterix": (8600, {"sac", "sic"}),
}
_BYTE = ("25[0-5]|2[0-4][0-9]|1?[0-9]{1,2}", "a number from 0 to 255")
_VALUES = {
    "sentences": ("(?i)(TTM|TLL|OSD)(,(TTM|TLL|OSD))*", "a list such as TTM,TLL,OSD"),
    "numbers": ("100|1000", "100 or 1000"),
    "radar": ("[A-Za-z0-9_-]{1,32}", "a name of up to 32 letters, digits, - and _"),
    "sac": _BYTE,
    "sic": _BYTE,
    "ttl": _BYTE,
}


def parse_output(kind: str, text: str) -> Link:
    port, options = _FORMATS[kind]
    schemes: Schemes = {name: (port, options | own) for name, own in _TRANSPORTS.items()}
    if kind == "signalk":
        schemes |= {"signalk": (3000, options | {"token"}), "signalks": (443, options | {"token"})}
    link = parse_link(text, schemes)
    if link.scheme == "udp" and (link.place == ANY or not is_address(link.place)):
        raise ValueError("udp:// takes the IPv4 address to send to, such as udp://127.0.0.1:10110")
    for name, (pattern, meaning) in _VALUES.items():
        if name in link.options and not re.fullmatch(pattern, link.options[name]):
            raise ValueError(f"{name} must be {meaning}")
    return link


@dataclass(frozen=True)
class OutputSettings:
    plots: Path | None = None  # JSON Lines, a line per echo
    targets: Path | None = None  # JSON Lines, a line per track per turn
    alarms: Path | None = None  # JSON Lines, a line per change of an alarm
    geojson: Path | None = None  # the confirmed tracks, written at the end
    # The name or IPv4 address by which multicast and 255.255.255.255 leave.
    interface: Annotated[str | None, Checked(check_interface)] = None
    # URLs that get targets as NMEA 0183.
    nmea: Annotated[tuple[str, ...], Checked(partial(parse_output, "nmea"), many=True)] = ()
    # URLs that get targets and alarms as Signal K deltas.
    signalk: Annotated[tuple[str, ...], Checked(partial(parse_output, "signalk"), many=True)] = field(
        default=(), repr=False
    )
    # URLs that get tracks as CAT048, and north marks as CAT034.
    asterix: Annotated[tuple[str, ...], Checked(partial(parse_output, "asterix"), many=True)] = ()

    @property
    def line_files(self) -> list[Path]:
        return [path for path in (self.plots, self.targets, self.alarms) if path]

    @property
    def links(self) -> list[tuple[str, Link]]:
        """Each with its format."""
        return [
            (kind, parse_output(kind, url)) for kind in _FORMATS for url in dict.fromkeys(getattr(self, kind))
        ]
