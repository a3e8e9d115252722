"""Starts the display's process, and keeps it going beside the chain."""

import pickle
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import Self

import structlog

from pipeline.children import child_environment
from pipeline.errors import InputError
from pipeline.graph import RunReport
from sapri.display.brief import Brief
from sapri.display.settings import USUAL_PORT, DisplaySettings

RESTART_EVERY_S = 3.0
LAST_WAIT_S = 2.0

log = structlog.get_logger()


class DisplayHost:
    """Holds the port from the start, so that a browser which comes early or during a restart only waits."""

    def __init__(self, brief: Brief) -> None:
        self._brief = brief
        self._socket = _listen(brief.settings, brief.live)
        self._process: subprocess.Popen[bytes] | None = None
        self._started_s = 0.0

    @property
    def url(self) -> str:
        address, port = self._socket.getsockname()
        return f"http://{socket.gethostname() if address == '0.0.0.0' else address}:{port}/"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
        self._end()

    def show(self, report: RunReport) -> None:
        if self._process and (
            self._process.poll() is None or time.monotonic() < self._started_s + RESTART_EVERY_S
        ):
            return
        if self._process:
            log.error("the display died, and starts again", status=self._process.returncode)
            self._end()
        descriptor, self._started_s = self._socket.fileno(), time.monotonic()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from sapri.display.server import main; main()", "display"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[descriptor],
            process_group=0,
            env=child_environment(),
        )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(pickle.dumps((self._brief, report.directory, descriptor)))

    def _end(self) -> None:
        """The end of its input tells it to take leave of the browsers."""
        if self._process:
            try:
                self._process.communicate(timeout=LAST_WAIT_S)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()


def _listen(settings: DisplaySettings, live: bool) -> socket.socket:
    address = str(settings.address)
    try:
        if settings.port is not None:
            return socket.create_server((address, settings.port))
        with suppress(OSError):
            return socket.create_server((address, USUAL_PORT))
        listener = socket.create_server((address, 0))
    except OSError as error:
        place = f"{address}:{settings.port or USUAL_PORT}"
        cause = str(error.strerror).partition(" (")[0]
        raise InputError(f"the display cannot listen on {place}: {cause}; see --port and [display]") from None
    if live:
        log.warning(f"port {USUAL_PORT} is in use, so the display takes another")
    return listener
