"""Tells systemd how a `Type=notify` service is doing."""

import os
import re
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    """Does nothing outside systemd."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line:
            line.sendto("\n".join(assignments).encode(), socket.MSG_DONTWAIT, re.sub("^@", "\0", address))
