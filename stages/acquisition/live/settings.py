"""The `[input]` table, and the addresses that it holds.

A sensor's URL may hold a token, so no message here repeats one.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Annotated, Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

from pipeline.errors import InputError

MAX_ENTRIES = 32
ANY = "0.0.0.0"
# The default port and the options of each kind of sensor.
_SCHEMES = {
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


@dataclass(frozen=True)
class Link:
    """A sensor that has to be connected to."""

    scheme: str
    place: str  # a host or a device
    port: int = 0
    baud: int = 0
    token: str = field(default="", repr=False)

    @property
    def address(self) -> str:
        host = f"[{self.place}]" if ":" in self.place else self.place
        return f"{host}:{self.port}" if self.port else self.place

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"


def parse_endpoint(text: str, interface: str | None = None) -> Endpoint:
    address, _, port = text.strip().rpartition(":")
    if not (is_address(address) and port.isdecimal() and len(port) < 6 and 0 < int(port) <= 0xFFFF):
        raise ValueError(f"{text!r} is not an IPv4 address and port, such as 236.6.7.8:6678")
    return Endpoint(address, int(port), interface)


def parse_sensor(text: str, interface: str | None = None) -> Endpoint | Link:
    try:
        url = urlsplit(text.strip())
        options = {key.lower(): value for key, value in parse_qsl(url.query.replace("+", "%2B"), True, True)}
        port = url.port
    except ValueError:
        raise ValueError("not a URL with a valid port and options, such as tcp://10.0.0.5:10110") from None
    if url.scheme not in _SCHEMES:
        raise ValueError(f"the URL must start with one of {', '.join(f'{name}://' for name in _SCHEMES)}")
    default_port, known = _SCHEMES[url.scheme]
    if options.keys() - known or url.fragment or url.username is not None:
        allowed = f"only the option ?{min(known)}=" if known else "no options"
        raise ValueError(f"{url.scheme}:// takes {allowed}")
    if url.scheme == "serial":
        return _serial_link(url, options.get("baud", "4800"))
    if not re.fullmatch(r"[\w.:%-]+", url.hostname or "") or port == 0 or url.path.strip("/"):
        raise ValueError(f"{url.scheme}:// takes a host and a port from 1 to 65535, and no path")
    host, port = str(url.hostname), port or default_port
    if url.scheme == "udp":
        if not is_address(host):
            raise ValueError("udp:// takes the IPv4 address to listen on, such as udp://0.0.0.0:10110")
        return Endpoint(host, port, check_interface(options["interface"]) if options else interface)
    if not re.fullmatch("[!-~]*", token := options.get("token", "")):
        raise ValueError("the token holds a space or a character that is not ASCII")
    return Link(url.scheme, host, port, token=token)


def _serial_link(url: SplitResult, baud: str) -> Link:
    if url.netloc or not url.path.startswith("/"):
        raise ValueError("serial:// takes a device's full path, as in serial:///dev/ttyUSB0")
    if not re.fullmatch("[1-9][0-9]{2,6}", baud):
        raise ValueError("baud must be a rate such as 4800 or 38400")
    return Link("serial", unquote(url.path), baud=int(baud))


def is_address(text: str) -> bool:
    try:
        IPv4Address(text)
    except ValueError:
        return False
    return True


def check_interface(text: str) -> str:
    is_name = re.fullmatch(r"(?![0-9.]+$)[^\s/]{1,15}", text)
    if text == ANY or not (is_name or is_address(text)):
        raise ValueError(f"{text!r} is neither an interface's name, such as eth0, nor its IPv4 address")
    return text


def _check_stream(text: str) -> None:
    from stages.acquisition.streams import StreamFilter

    try:
        StreamFilter(text)
    except InputError as error:
        raise ValueError(error) from None


@dataclass(frozen=True)
class _Checked:
    """Has pydantic check a string, or each of a list, without this module importing it."""

    check: Callable[[str], object]
    many: bool = False

    def __get_pydantic_core_schema__(self, *_: object) -> Any:
        from pydantic_core.core_schema import no_info_plain_validator_function

        return no_info_plain_validator_function(self._list if self.many else self._one)

    def _one(self, value: object) -> str:
        if not isinstance(value, str):
            raise ValueError("must be text in quotes")
        self.check(value.strip())
        return value.strip()

    def _list(self, value: object) -> tuple[str, ...]:
        entries = value if isinstance(value, list | tuple) else [value]
        if len(entries) > MAX_ENTRIES:
            raise ValueError(f"more than {MAX_ENTRIES} entries")
        checked = []
        for number, entry in enumerate(entries, 1):
            try:
                checked.append(self._one(entry))
            except ValueError as error:
                raise ValueError(f"entry {number}: {error}" if len(entries) > 1 else error) from None
        return tuple(checked)


@dataclass(frozen=True)
class InputSettings:
    interface: Annotated[str | None, _Checked(check_interface)] = None
    radar: Annotated[tuple[str, ...], _Checked(parse_endpoint, many=True)] = ()
    stream: Annotated[str | None, _Checked(_check_stream)] = None
    sensors: Annotated[tuple[str, ...], _Checked(parse_sensor, many=True)] = field(
        default=("udp://0.0.0.0:10110",), repr=False
    )
