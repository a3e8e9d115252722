"""Gathers a tap's messages, and draws a picture of each turn."""

import re
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.text import printable
from sapri.pictures import new_figure, save
from sapri.taps import drawings
from sapri.taps.stream import Backdrop, Origin, is_of_image
from stages.messages import Candidates, Classified, Echoes, Features, Frame, Image, Shore, Targets, Votes
from stages.settings import SegmentationSettings

MOST_MESSAGES, MOST_SPOKES = 8192, 32768  # a stopped antenna never ends its turn


class Album:
    def __init__(self, folder: Path, origin: Origin) -> None:
        self.pictures = 0
        self._folder, self._origin = folder, origin
        self._messages: list[Message] = []
        self._next: list[Message] = []
        self._turn = self._spokes = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            table = origin.description.settings.get("segmentation", {})
            self._settings = TypeAdapter(SegmentationSettings).validate_python(table)
        except OSError as error:
            raise InputError(f"{folder}: cannot make the folder: {error.strerror}") from None
        except ValidationError:
            raise InputError("the tap's [segmentation] settings are not valid here") from None

    def add(self, message: Message, turns: float) -> None:
        if int(turns) > self._turn or len(self._messages) >= MOST_MESSAGES or self._spokes >= MOST_SPOKES:
            self.draw()
            self._turn = max(self._turn, int(turns))
        if isinstance(message, Backdrop):
            # It comes ahead of its echoes, which tell whose turn it is.
            self._next = [*self._next[-MOST_MESSAGES:], message.picture]
        elif isinstance(message, Shore):
            if self._messages:  # alone, it would make a picture of nothing
                self._messages.append(message)
        elif isinstance(message, Frame | Echoes | Features | Votes | Classified | Targets) or is_of_image(
            message
        ):
            taken, self._next = [*self._next, message], []
            self._messages += taken
            self._spokes += sum(len(each.video) for each in taken if isinstance(each, Frame))

    def draw(self) -> None:
        """What has gathered since the last picture."""
        messages, self._messages, self._spokes = self._messages, [], 0
        if not messages:
            return
        self.pictures += 1
        stage, figure, kinds = self._origin.stage, new_figure(), set(map(type, messages))
        title = f"{printable(stage)}, turn {self._turn + 1}"
        if Votes in kinds:
            drawings.scores(figure, messages, title, self._origin.classes)
        elif Features in kinds:
            drawings.chips(figure, messages, title)
        elif kinds & {Image, Candidates} or any(map(is_of_image, messages)):
            drawings.boxes(figure, messages, printable(stage))
        elif stage == "tactical":
            drawings.targets(figure, messages, title)
        elif Classified in kinds:
            drawings.classes(figure, messages, title)
        elif Echoes in kinds:
            drawings.detections(figure, messages, title, self._settings)
        else:
            drawings.video(figure, messages, title)
        name = re.sub(r"[^\w-]", "_", stage)[:100]
        save(figure, self._folder / f"{name}-{self.pictures:05}.png")
