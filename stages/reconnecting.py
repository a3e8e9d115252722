"""What the links to sensors and to outputs do when a connection fails."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from stages.links import Link

FIRST_RETRY_S, LAST_RETRY_S = 0.25, 5.0


async def keep_trying(connection: Callable[[], Awaitable[None]]) -> None:
    """Until cancelled. The pause doubles while connections are short-lived."""
    retry_s = FIRST_RETRY_S
    while True:
        began_s = time.monotonic()
        await connection()
        if time.monotonic() > began_s + LAST_RETRY_S:
            retry_s = FIRST_RETRY_S
        await asyncio.sleep(retry_s)
        retry_s = min(2 * retry_s, LAST_RETRY_S)


def cause_of(error: Exception, link: Link) -> str:
    """Fit for the log: it never holds the link's token."""
    text = str(error) or type(error).__name__
    return text.replace(link.token, "...") if link.token else text
