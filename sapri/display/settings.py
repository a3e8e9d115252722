"""The `[display]` table."""

import re
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated

from annotated_types import Interval

USUAL_PORT = 8470


@dataclass(frozen=True)
class DisplaySettings:
    enabled: bool = True  # for `run` and `demo`; a replay needs --display
    address: IPv4Address = IPv4Address("127.0.0.1")  # any but loopback needs a token
    port: Annotated[int, Interval(ge=0, le=65535)] | None = None  # 0 is any; by default 8470 if it is free
    token: str | None = field(default=None, repr=False)
    hosts: tuple[str, ...] = ()  # names by which browsers may call this host, besides its own
    zones_file: Path | None = None  # keeps the zones that are drawn; by default in the state folder

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~-]{16,200}", self.token, re.ASCII):
            raise ValueError("token must be 16 to 200 letters, digits or -_.~; try `openssl rand -hex 16`")
        if self.enabled and not self.address.is_loopback and not self.token:
            raise ValueError(f"address {self.address} is open to others, so it needs a token")
