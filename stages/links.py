"""The URLs of sensors and outputs. One may hold a token, so no message here repeats one."""

import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import TYPE_CHECKING, Any
from urllib.parse import SplitResult, parse_qsl, unquote, urlsplit

if TYPE_CHECKING:
    from aiohttp import ClientWebSocketResponse

MAX_ENTRIES = 32
MAX_SIGNALK_BYTES = 1 << 20
ANY = "0.0.0.0"

Schemes = dict[str, tuple[int, set[str]]]  # the default port and the options of each


@dataclass(frozen=True)
class Link:
    """Equipment at the other end of a URL."""

    scheme: str
    place: str  # a host or a device
    port: int = 0
    baud: int = 0
    token: str = field(default="", repr=False)
    options: dict[str, str] = field(default_factory=dict, compare=False, repr=False)

    @property
    def address(self) -> str:
        host = f"[{self.place}]" if ":" in self.place else self.place
        return f"{host}:{self.port}" if self.port else self.place

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def __str__(self) -> str:
        return f"{self.scheme}://{self.address}"


def parse_link(text: str, schemes: Schemes) -> Link:
    try:
        url = urlsplit(text.strip())
        options = {key.lower(): value for key, value in parse_qsl(url.query.replace("+", "%2B"), True, True)}
        port = url.port
    except ValueError:
        raise ValueError("not a URL with a valid port and options, such as tcp://10.0.0.5:10110") from None
    if url.scheme not in schemes:
        raise ValueError(f"the URL must start with one of {', '.join(f'{name}://' for name in schemes)}")
    default_port, known = schemes[url.scheme]
    if options.keys() - known or url.fragment or url.username is not None:
        names = ", ".join(f"?{name}=" for name in sorted(known))
        allowed = f"only the option{'s' * (len(known) > 1)} {names}" if known else "no options"
        raise ValueError(f"{url.scheme}:// takes {allowed}")
    if url.scheme == "serial":
        return _serial_link(url, options)
    host = url.hostname or ("127.0.0.1" if url.scheme == "listen" else "")
    if not re.fullmatch(r"[\w.:%-]+", host) or port == 0 or url.path.strip("/"):
        raise ValueError(f"{url.scheme}:// takes a host and a port from 1 to 65535, and no path")
    if "interface" in options:
        check_interface(options["interface"])
    if not re.fullmatch("[!-~]*", token := options.pop("token", "")):
        raise ValueError("the token holds a space or a character that is not ASCII")
    return Link(url.scheme, host, port or default_port, token=token, options=options)


def _serial_link(url: SplitResult, options: dict[str, str]) -> Link:
    if url.netloc or not url.path.startswith("/"):
        raise ValueError("serial:// takes a device's full path, as in serial:///dev/ttyUSB0")
    if not re.fullmatch("[1-9][0-9]{2,6}", baud := options.get("baud", "4800")):
        raise ValueError("baud must be a rate such as 4800 or 38400")
    return Link("serial", unquote(url.path), baud=int(baud), options=options)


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


@dataclass(frozen=True)
class Checked:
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


@asynccontextmanager
async def signalk_stream(link: Link) -> AsyncIterator["ClientWebSocketResponse[Any]"]:
    """The server's WebSocket, subscribed to nothing."""
    import aiohttp

    url = f"{'wss' if link.scheme == 'signalks' else 'ws'}://{link.address}/signalk/v1/stream?subscribe=none"
    try:
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(url, headers=link.headers, max_msg_size=MAX_SIGNALK_BYTES) as stream,
        ):
            yield stream
    except aiohttp.ClientResponseError as error:  # It holds the request, token and all.
        hint = "; it needs a valid ?token=" * (error.status in (401, 403))
        raise ConnectionError(f"the server answered HTTP {error.status}{hint}") from None
