"""Judges a running chain. A blind or crippled one is never healthy."""

import math
from contextlib import suppress
from copy import copy
from typing import Any

import psutil

from pipeline.graph import RunReport, StageReport
from pipeline.messages import Message
from stages.messages import Alarm, Zones
from stages.tactical.outputs.rows import alarm_rows

INPUTS = ("video", "heading", "position", "ais")
OLDEST_S = {"video": 5.0, "heading": 5.0, "position": 12.0}  # AIS may rightly be silent
ERRORS = ("malformed", "incomplete", "sensor_failures", "unsent", "unwritten")
OFFSETS = ("bearing_deg", "range_m", "range_share", "vessels")  # measured against AIS, and added to targets
DROPS_LINGER_S = 2.0

Status = dict[str, Any]


class Health:
    """Turns successive reports into a status, with rates."""

    def __init__(self) -> None:
        self._before: dict[str, StageReport] = {}
        self._rates: dict[str, float] = {}
        self._dropped_s: dict[str, float] = {}
        self._heard: set[str] = set()  # a restarted stage has forgotten which inputs there were

    def status(self, report: RunReport) -> Status:
        if not report.started:
            return {"healthy": False, "faults": ["starting"], "stages": {}, "inputs": {}}
        stages = {name: self._stage(name, stage, report.wall_s) for name, stage in report.stages.items()}
        read = report.stages["acquisition"].counters
        inputs: Status = {name: {"age_s": _known(read.get(f"{name}_age_s"))} for name in INPUTS}
        inputs["video"] |= {name: read.get(name) for name in ("spokes", "radar_packets", "incomplete")}
        faults = [f"stage {name} is down" for name, stage in stages.items() if not stage["up"]]
        faults += [
            f"stage {name} drops messages"
            for name, when_s in self._dropped_s.items()
            if report.wall_s < when_s + DROPS_LINGER_S
        ]
        for name, limit_s in OLDEST_S.items():
            if (age_s := inputs[name]["age_s"]) is not None:
                self._heard.add(name)
            if name in self._heard and (age_s is None or age_s > read.get(f"{name}_holds_s", limit_s)):
                faults.append(f"{name} has stopped")
        if "video" not in self._heard and "progress" not in read:  # a file need hold no video
            faults.append("packets come, but no video" if read.get("radar_packets") else "no video has come")
        if any(stage.counters.get("recording") == 0 for stage in report.stages.values()):
            faults.append("recording has stopped")
        if any(stage.counters.get("harvesting") == 0 for stage in report.stages.values()):
            faults.append("the harvest has stopped")
        if _total(report, "failing_links") + _total(report, "failing_files"):
            faults.append("an output is failing")
        errors = {name: _total(report, name) for name in ERRORS}
        found = {name: value for stage in report.stages.values() for name, value in stage.counters.items()}
        status = {
            "healthy": not faults,
            "faults": faults,
            "stages": stages,
            "inputs": inputs,
            "errors": errors,
            "offsets": {name: _known(found.get(f"offset_{name}"), 4) for name in OFFSETS},
        }
        if "speed" in read:
            status["playback"] = {"speed": read["speed"], "paused": bool(read["paused"])}
        return status | _standing([message for stage in report.stages.values() for message in stage.snapshot])

    def _stage(self, name: str, stage: StageReport, now_s: float) -> Status:
        before, self._before[name] = self._before.get(name, StageReport(0)), copy(stage)
        if _dropped(stage) > _dropped(before):
            self._dropped_s[name] = now_s
        if stage.pid != before.pid or not stage.up:
            self._rates[name] = 0.0
        elif stage.made_s > before.made_s:
            self._rates[name] = (stage.messages - before.messages) / (stage.made_s - before.made_s)
        memory_bytes = None
        with suppress(psutil.Error):
            memory_bytes = psutil.Process(stage.pid).memory_info().rss if stage.up else None
        return {
            "pid": stage.pid,
            "up": stage.up,
            "restarts": stage.restarts,
            "messages_per_s": round(self._rates[name], 1),
            "delay_s": _known(stage.delay_s + stage.counters.get("delay_s", 0)),
            "dropped": _dropped(stage),
            "memory_bytes": memory_bytes,
        }


def _standing(snapshot: list[Message]) -> Status:
    return {
        "alarms": [row for each in snapshot if isinstance(each, Alarm) for row in alarm_rows(each)],
        "zones": [zone for each in snapshot if isinstance(each, Zones) for zone in each.zones],
    }


def _total(report: RunReport, counter: str) -> float:
    return sum(stage.counters.get(counter, 0) for stage in report.stages.values())


def _dropped(stage: StageReport) -> float:
    return stage.dropped + stage.counters.get("dropped", 0)


def _known(value: float | None, digits: int = 3) -> float | None:
    return round(value, digits) if value is not None and math.isfinite(value) else None
