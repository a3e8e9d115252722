"""Turns what the taps give into news for the page, and keeps enough to brief a page that has just opened."""

import math
import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from pipeline.messages import Message
from sapri.display.explain import Explainer
from sapri.display.video import DENOISED, RAW, Regridder, runs_packet
from sapri.health import Status
from sapri.layers import denoised, detected_runs
from stages.messages import Alarm, Classified, Echoes, Features, Frame, OwnShip, Plots, Targets
from stages.navigation import STALE_S, DeadReckoning
from stages.settings import SegmentationSettings
from stages.tactical.outputs.rows import Row, alarm_rows, target_rows

News = dict[str, Any] | bytes

TAPS = ("acquisition", "segmentation", "features", "tactical")
MOST_SECTORS = 400
FORGOTTEN_S = 30.0  # a target that has had no report, as when the tap missed its end
STATUS_LAG_S = 2.0  # so long, a change of an alarm overrules the supervisor's list


class _Sector(NamedTuple):
    frame: Frame
    span_deg: float
    packets: list[bytes]  # its video, then the detections that came with it


class Picture:
    def __init__(self, segmentation: SegmentationSettings) -> None:
        self.wants_denoised = False
        self.own: OwnShip | None = None
        self._navigation = DeadReckoning()
        self._segmentation = segmentation
        self._raw, self._denoised = Regridder(RAW), Regridder(DENOISED)
        self._recent: deque[_Sector] = deque(maxlen=MOST_SECTORS)
        self._explainer = Explainer()
        self._targets: dict[int, Row] = {}
        self._changes: dict[str, tuple[float, Row]] = {}
        self._heard_s = dict.fromkeys(TAPS, -math.inf)
        self._time_s = self._video_s = self._heading_deg = self._reach_m = math.nan

    def take(self, stage: str, message: Message) -> Iterator[News]:
        self._heard_s[stage] = time.monotonic()
        if stage == "acquisition" and np.size(time_s := getattr(message, "time_s", ())):
            latest_s = float(np.max(time_s))
            self._time_s = self._time_s if 0 < self._time_s - latest_s < STALE_S else latest_s
        match stage, message:
            case "acquisition", Frame() as frame:
                yield from self._video(frame)
            case "acquisition", OwnShip() as fix:
                self.own = fix
                self._navigation.update(fix)
            case "segmentation", Echoes() as echoes if len(echoes.plots):
                yield (packet := runs_packet(detected_runs(echoes)))
                if self._recent and len(self._recent[-1].packets) < MOST_SECTORS:
                    self._recent[-1].packets.append(packet)
            case "features", Features() as features:
                self._explainer.take(features)
            case "tactical", Classified(plots=Plots() as plots) as classified:
                self._explainer.take(classified)
                if not self._recent:  # a plot file has no video to tell these
                    self._video_s, self._heading_deg = classified.sweep.time_s, classified.sweep.heading_deg
                    self._reach_m = float(np.nanmax([self._reach_m, 0, *plots.range_m]))
                if len(plots):
                    columns = plots.time_s, plots.range_m, plots.bearing_deg, plots.doppler
                    yield {"type": "plots", "rows": np.column_stack(columns).round(2).tolist()}
            case "tactical", Targets() as targets:
                rows = target_rows(targets)
                self._targets.update((row["id"], row) for row in rows)
                yield {"type": "targets", "rows": rows}
            case "tactical", Alarm() as alarm:
                self._changes[alarm.key] = time.monotonic(), alarm_rows(alarm)[0]

    def recap(self) -> list[News]:
        packets = [packet for sector in self._recent for packet in sector.packets]
        return [*packets, {"type": "targets", "rows": list(self._targets.values())}]

    def denoised_turn(self) -> Iterator[bytes]:
        """So that the layer shows at once, and in a paused replay. Another thread may do the work."""
        grid = Regridder(DENOISED)
        return (grid.packet(denoised(sector.frame, self._segmentation)) for sector in list(self._recent))

    def explain(self, target_id: int) -> dict[str, Any]:
        target = self._targets.get(target_id)
        return {"type": "echo", "id": target_id, "echo": target and self._explainer.explain(target)}

    def state(self, status: Status) -> dict[str, Any]:
        """Also forgets what has grown old."""
        now_s = time.monotonic()
        self._targets = {
            key: row
            for key, row in self._targets.items()
            if row["status"] != "lost" and not abs(self._time_s - row["time"]) > FORGOTTEN_S
        }
        self._changes = {key: each for key, each in self._changes.items() if now_s < each[0] + STATUS_LAG_S}
        alarms = {row["key"]: row for row in status.get("alarms", ())}
        alarms.update((key, row) for key, (_, row) in self._changes.items())
        own = self._navigation.fix(self._time_s)
        return status | {
            "type": "state",
            "alarms": [row for row in alarms.values() if row["state"] != "cleared"],
            "time": self._time_s,
            "video_age_s": self._time_s - self._video_s,
            "silent_s": {stage: now_s - self._heard_s[stage] for stage in ("acquisition", "tactical")},
            "heading_deg": self._heading_deg,
            "has_video": bool(self._recent),
            "reach_m": self._reach_m,
            "own": vars(own) if own else None,
        }

    def _video(self, frame: Frame) -> Iterator[bytes]:
        self._video_s, self._heading_deg = float(frame.time_s[-1]), float(frame.heading_deg[-1])
        self._reach_m = frame.start_m + frame.cell_m * frame.video.shape[1]
        span_deg = float(np.ptp(np.unwrap(frame.angle_deg, period=360)))
        self._recent.append(_Sector(frame, span_deg, [self._raw.packet(frame)]))
        yield self._recent[-1].packets[0]
        while sum(sector.span_deg for sector in self._recent) - self._recent[0].span_deg >= 360:
            self._recent.popleft()
        if self.wants_denoised:
            yield self._denoised.packet(denoised(frame, self._segmentation))
