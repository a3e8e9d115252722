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
    enabled: bool = True  # for `run` and `demo`; a replay needs `--display`
    # Where the page is served; any but loopback needs a token.
    address: IPv4Address = IPv4Address("127.0.0.1")
    # By default 8470, or any if that is taken; 0 is any; another that is in use stops the start.
    port: Annotated[int, Interval(ge=0, le=65535)] | None = None
    # 16 to 200 letters, digits or `-_.~`; without one, any user of this host can use the page.
    token: str | None = field(default=None, repr=False)
    # Names by which browsers call the host, besides `localhost`, its host name and its addresses.
    hosts: tuple[str, ...] = ()
    zones_file: Path | None = None  # keeps the zones that are drawn; by default in the state folder

    def __post_init__(self) -> None:
        if self.token is not None and not re.fullmatch(r"[\w.~-]{16,200}", self.token, re.ASCII):
            raise ValueError("token must be 16 to 200 letters, digits or -_.~; try `openssl rand -hex 16`")
        if self.enabled and not self.address.is_loopback and not self.token:
            raise ValueError(f"address {self.address} is open to others, so it needs a token")
