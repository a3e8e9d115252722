"""A tap's stream: the stage's messages, with notes among them on what was missed and how far it has come."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pipeline.messages import End, Message
from sapri.config import Config
from sapri.models import DEFAULT_MODEL
from sapri.recording.description import Description, describe
from stages.messages import Boxes, Candidates, Classified, Echoes, Features, Frame, Image
from stages.model import Model

_JITTER_DEG = 10.0  # a greater step back is a step forward, over a blank sector


class Gap(Message):
    """Messages that the tap did not see."""

    late: int = 0  # sent before it began
    missed: int = 0


class Mark(Message):
    """How far the features have come, since a classifier's votes tell no time."""

    turns: float
    seconds: float


class Backdrop(Message):
    """What segmentation was given, to draw its echoes on."""

    picture: Frame | Image


class Lull(Message):
    """Nothing has come for a moment."""


NOTES = (Gap, Mark, Backdrop, Lull, End)
Stream = Generator[Message]


class Origin(NamedTuple):
    stage: str
    description: Description
    classes: tuple[str, ...]

    @classmethod
    def of(cls, stage: str, config: Config) -> "Origin":
        return cls(stage, describe(config), Model.load(config.recognition.model or DEFAULT_MODEL).classes)


@dataclass
class Losses:
    late: int = 0
    missed: int = 0
    damaged: int = 0  # chunks of the file
    cut: bool = False
    ended: bool = False  # it saw the end of the run

    def take(self, message: Message) -> None:
        if isinstance(message, Gap):
            self.late += message.late
            self.missed += message.missed
        self.ended |= isinstance(message, End)

    def remarks(self) -> list[str]:
        remarks = {
            f"it began after the first {self.late:,} messages": self.late,
            f"it was too slow to see {self.missed:,} of the messages": self.missed,
            f"{self.damaged:,} damaged chunks were skipped": self.damaged,
            "the file is cut short": self.cut,
            "it stopped before the end of the run": not (self.ended or self.cut),
        }
        return [remark for remark, applies in remarks.items() if applies]


class Clock:
    """Turns and seconds of data since the first message. An image counts as a turn."""

    def __init__(self) -> None:
        self.turns = 0.0  # where the latest message began
        self.reached = 0.0  # and where it ended
        self.seconds = 0.0
        self.now_s = math.nan
        self._angle_deg = self._sweep_turns = math.nan

    def take(self, message: Message) -> None:
        time_s = getattr(message, "time_s", math.nan)
        match message:
            case Mark():
                self.turns = self.reached = message.turns
                self.seconds = message.seconds
            case Frame():
                steps = np.diff(message.angle_deg, prepend=self._angle_deg)
                steps = np.nan_to_num((steps + _JITTER_DEG) % 360 - _JITTER_DEG) / 360
                self._advance(float(steps[0]))
                self._advance(float(steps[1:].sum()))
                self._angle_deg = float(message.angle_deg[-1])
            case _ if is_of_image(message):
                self._advance(1)
            case Echoes() | Features() | Classified():
                sweep, time_s = message.sweep, message.sweep.time_s
                if math.isnan(self._sweep_turns):
                    self._advance(math.isnan(sweep.cell_m))  # a plot file gives whole scans
                else:
                    self._advance(max(sweep.turns - self._sweep_turns, 0))  # a restart counts anew
                self._sweep_turns = sweep.turns
        for each_s in np.ravel(time_s)[-1:].tolist():
            if each_s > self.now_s:
                self.seconds += each_s - self.now_s
            self.now_s = float(np.fmax(self.now_s, each_s))

    def _advance(self, turns: float) -> None:
        self.turns = round(self.reached, 6)
        self.reached += turns


class Companion:
    """Makes notes of the stage before, where a stage's own messages tell too little."""

    def __init__(self, stage: str, *, drawn: bool) -> None:
        self.stage = "features" if is_classifier(stage) else None
        if drawn and stage == "segmentation":
            self.stage = "acquisition"
        self._clock = Clock()

    def notes(self, message: Message) -> list[Message]:
        if self.stage == "acquisition":
            return [Backdrop(message)] if isinstance(message, Frame | Image) else []
        self._clock.take(message)
        return [Mark(self._clock.turns, self._clock.seconds)]


def is_classifier(stage: str) -> bool:
    return stage.startswith("classifier_")


def is_of_image(message: Message) -> bool:
    return isinstance(message, Image | Candidates) or isinstance(getattr(message, "plots", None), Boxes)
