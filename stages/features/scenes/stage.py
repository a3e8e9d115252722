"""The features stage of a model of scenes: candidates in, finalists out."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from threadpoolctl import ThreadpoolController

from pipeline.errors import InputError
from pipeline.messages import Message
from pipeline.stage import Stage
from stages.features.scenes.finalists import finalists
from stages.features.scenes.looks import Look, Scene
from stages.features.scenes.rounds import Field, from_parts, run_round
from stages.messages import Boxes, Candidates, Features, Sweep
from stages.model import Model
from stages.scenes import TRAITS, picture_of


class SceneFeatures(Stage):
    def __init__(self, model: Model) -> None:
        self._batches, self._pools = count(), ThreadpoolController()
        blank, box = Scene(np.zeros((8, 8), np.float32)), np.array([[2.0, 2, 6, 6]])
        try:
            self._rounds = from_parts(model.parts)
            for number, networks in enumerate(self._rounds):
                field = Field(box, np.zeros((1, TRAITS), np.float32), np.zeros((1, number), np.float32))
                run_round(blank, field, networks)
        except (LookupError, TypeError, ValueError):
            raise InputError(f"{model.source}: the model is damaged (its networks do not fit)") from None

    def process(self, message: Message) -> Iterator[Message]:
        if not isinstance(message, Candidates):
            yield message
            return
        image = message.image
        scene, field = Scene(picture_of(image.pixels, image.source)), Field.of(message.box, message.traits)
        with self._pools.limit(limits=1):  # the matrices are small, and the other stages need the cores
            for networks in self._rounds:
                field = run_round(scene, field, networks)
            boxes, measures = finalists(scene, field)
        sweep, plots = Sweep(np.nan, np.nan, np.nan), Boxes(image.source, "px", boxes)
        yield Features(next(self._batches), sweep, plots, measures, Look(scene, boxes).chips())
