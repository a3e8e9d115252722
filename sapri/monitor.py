"""Publishes a running chain's health: to `sapri status`, to systemd and to Prometheus."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from pipeline.errors import InputError
from pipeline.graph import RunReport
from pipeline.notification import notify
from sapri.config import MetricsSettings
from sapri.health import Health, Status

STATUS_FILE = "status.json"
EVERY_S = 0.5
STALE_S = 4.0


def read_status(folder: Path) -> Status:
    try:
        status: Status = json.loads((folder / STATUS_FILE).read_text())
    except FileNotFoundError:
        return Health().status(RunReport())
    if time.monotonic() - status.pop("written_s") > STALE_S:
        status |= {"healthy": False, "faults": ["the supervisor has stopped reporting"]}
    return status


class Monitor:
    def __init__(self, settings: MetricsSettings) -> None:
        self._health = Health()
        self._status = self._health.status(RunReport())
        self._shown_s = -math.inf
        self._ready = False
        self._server = ExitStack()
        if settings.port:
            self._serve(str(settings.address), settings.port)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    def show(self, report: RunReport, *, stopping: bool) -> None:
        now_s = time.monotonic()
        if now_s < self._shown_s + EVERY_S and self._ready == report.started:
            return
        self._status, self._shown_s, self._ready = self._health.status(report), now_s, report.started
        # The first start compiles, which can take minutes on a small host.
        state = "STOPPING=1" if stopping else "READY=1" if report.started else "EXTEND_TIMEOUT_USEC=30000000"
        notify(state, "WATCHDOG=1", f"STATUS={'; '.join(self._status['faults']) or 'healthy'}")
        if report.directory:
            with suppress(OSError):  # the status then goes stale, and says so
                draft = report.directory / f"{STATUS_FILE}.part"
                draft.write_text(json.dumps(self._status | {"written_s": now_s}))
                draft.replace(report.directory / STATUS_FILE)

    def collect(self) -> Iterator[Any]:
        """As a Prometheus collector."""
        from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily

        status, fresh = self._status, time.monotonic() < self._shown_s + STALE_S
        yield GaugeMetricFamily("sapri_healthy", "1 while the chain is healthy", status["healthy"] and fresh)
        for kind, label, key, name in (
            (GaugeMetricFamily, "stage", "up", "up"),
            (CounterMetricFamily, "stage", "restarts", "restarts"),
            (CounterMetricFamily, "stage", "dropped", "dropped"),
            (GaugeMetricFamily, "stage", "messages_per_s", "messages_per_second"),
            (GaugeMetricFamily, "stage", "delay_s", "delay_seconds"),
            (GaugeMetricFamily, "stage", "memory_bytes", "memory_bytes"),
            (GaugeMetricFamily, "input", "age_s", "age_seconds"),
        ):
            family = kind(f"sapri_{label}_{name}", f"`{key}` in `sapri status --json`", labels=[label])
            for whose, values in status[f"{label}s"].items():
                if values[key] is not None:
                    family.add_metric([whose], values[key])
            yield family
        errors = CounterMetricFamily("sapri_errors", "`errors` in `sapri status --json`", labels=["kind"])
        for name, count in status.get("errors", {}).items():
            errors.add_metric([name], count)
        yield errors
        offsets = GaugeMetricFamily("sapri_offsets", "`offsets` in `sapri status --json`", labels=["kind"])
        for name, value in status.get("offsets", {}).items():
            if value is not None:
                offsets.add_metric([name], value)
        yield offsets

    def _serve(self, address: str, port: int) -> None:
        from prometheus_client import CollectorRegistry, start_http_server

        registry = CollectorRegistry()
        registry.register(self)
        try:
            server, _ = start_http_server(port, address, registry)
        except OSError as error:
            raise InputError(f"metrics.port: cannot listen on {address}:{port}: {error.strerror}") from None
        self._server.callback(server.server_close)
        self._server.callback(server.shutdown)
