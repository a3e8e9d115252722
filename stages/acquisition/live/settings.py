"""The `[input]` table, and the addresses that it holds.

A sensor's URL may hold a token, so no message here repeats one.
"""

from dataclasses import dataclass, field
from typing import Annotated, NamedTuple

from pipeline.errors import InputError
from stages.links import Checked, Link, Schemes, check_interface, is_address, parse_link

# The default port and the options of each kind of sensor.
_SCHEMES: Schemes = {
    "udp": (10110, {"interface"}),
    "tcp": (10110, set()),
    "serial": (0, {"baud"}),
    "signalk": (3000, {"token"}),
    "signalks": (443, {"token"}),
}


class Endpoint(NamedTuple):
    """Where datagrams are sent to, and the interface that they must arrive on, if any."""

    address: str
    port: int
    interface: str | None = None

    def __str__(self) -> str:
        return f"{self.address}:{self.port}"


def parse_endpoint(text: str, interface: str | None = None) -> Endpoint:
    address, _, port = text.strip().rpartition(":")
    if not (is_address(address) and port.isdecimal() and len(port) < 6 and 0 < int(port) <= 0xFFFF):
        raise ValueError(f"{text!r} is not an IPv4 address and port, such as 236.6.7.8:6678")
    return Endpoint(address, int(port), interface)


def parse_sensor(text: str, interface: str | None = None) -> Endpoint | Link:
    link = parse_link(text, _SCHEMES)
    if link.scheme != "udp":
        return link
    if not is_address(link.place):
        raise ValueError("udp:// takes the IPv4 address to listen on, such as udp://0.0.0.0:10110")
    return Endpoint(link.place, link.port, link.options.get("interface", interface))


def _check_stream(text: str) -> None:
    from stages.acquisition.streams import StreamFilter

    try:
        StreamFilter(text)
    except InputError as error:
        raise ValueError(error) from None


@dataclass(frozen=True)
class InputSettings:
    # The name or IPv4 address of the one to hear UDP on; by default all that are up.
    interface: Annotated[str | None, Checked(check_interface)] = None
    # Each `ADDRESS:PORT` that the radar sends video or reports to; by default found by listening.
    radar: Annotated[tuple[str, ...], Checked(parse_endpoint, many=True)] = ()
    # Which video to take, named as in the log and in `sapri inspect`; by default the busiest.
    stream: Annotated[str | None, Checked(_check_stream)] = None
    # URLs for heading, position and AIS.
    sensors: Annotated[tuple[str, ...], Checked(parse_sensor, many=True)] = field(
        default=("udp://0.0.0.0:10110",), repr=False
    )
