"""The segmentation stage of a model of scenes: images in, candidates out."""

from collections.abc import Iterator

import numpy as np

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.stage import Stage
from stages.messages import Candidates, Frame, Image
from stages.model import Model
from stages.scenes import detector_of, images_only, picture_of
from stages.segmentation.candidates import find_candidates


class SceneSegmenter(Stage):
    def __init__(self, model: Model) -> None:
        self._detector, self._refusal = detector_of(model), images_only(model)
        find_candidates(np.zeros((1, 1), np.float32), self._detector)

    def process(self, message: Message) -> Iterator[Message]:
        if isinstance(message, Frame):
            raise InputError(self._refusal)
        if isinstance(message, Image):
            picture = picture_of(message.pixels, message.source)
            message = Candidates(message, *find_candidates(picture, self._detector))
        yield message
