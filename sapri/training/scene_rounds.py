"""Trains the networks that score and correct a scene's candidates.

Each round is trained once for each fold, without it. What goes on to the next round, and in the
end to the ensemble, has so been judged by networks that never saw its scene.
"""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Final

import numpy as np

from pipeline.errors import InputError
from stages.features.scenes.looks import Look, Scene
from stages.features.scenes.rounds import Field, Networks, run_round
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays
from stages.scenes import overlaps, picture_of

if TYPE_CHECKING:
    from sapri.datasets.scenes import LabelledScene

NEAR: Final = 0.3  # the overlap from which a box is taught its correction
OFFSET_GAIN: Final = 5.0  # brings the corrections to about 1


@dataclass(frozen=True)
class Course:
    """How one round is trained."""

    degrees: tuple[float, ...]  # the overlaps that its judge tells apart
    hidden: tuple[int, ...]
    copies: int  # of each scene; all but the first are varied
    per_ship: int  # the most boxes to take from a copy, near each ship
    far: int  # and away from all
    epochs: int
    decay: float


COURSES: Final = (
    Course((0.3, 0.4, 0.5, 0.6), (64, 32), 2, 16, 300, 6, 0.01),
    Course((0.4, 0.5, 0.6, 0.7), (128, 64), 5, 6, 80, 6, 0.08),
    Course((0.45, 0.5, 0.6, 0.7), (128, 64), 6, 6, 80, 7, 0.1),
)
LEAST_STEPS: Final = 400  # a few scenes need more epochs
BATCH: Final = 256


def scene_of(labelled: "LabelledScene", random: np.random.Generator | None = None) -> Scene:
    picture = picture_of(labelled.pixels, str(labelled.path))
    if random:
        gamma, gain = np.exp(random.normal(0, 0.2, 2)).tolist()
        picture = np.minimum(picture**gamma * gain, 1)
    return Scene(picture)


def train_round(
    course: Course,
    scenes: Sequence["LabelledScene"],
    fields: Sequence[Field],
    folds: Integers,
    seed: int,
    pool: Executor,
) -> tuple[list[Networks], list[Field]]:
    """The networks, one for each fold, and the fields after this round."""
    seeds = [(seed, index) for index in range(len(scenes))]
    examples = list(pool.map(partial(_examples, course), scenes, fields, seeds))
    fold_of = np.repeat(folds, [len(rows) for rows, _, _ in examples])
    rows, overlap, offsets = map(np.concatenate, zip(*examples, strict=True))
    del examples
    near = overlap >= NEAR
    if len(np.unique(fold_of[near])) < 2:
        raise InputError("too few of the labelled boxes lie on a bright echo to train on")
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 0.02
    rows -= mean
    rows /= spread

    def fit(judge: bool, fold: int) -> Arrays:
        used = (fold_of != fold) & (near | judge)
        wanted = overlap[used, None] >= course.degrees if judge else offsets[used] * OFFSET_GAIN
        weights, biases = _fit(course, rows[used], wanted, seed + fold)
        weights[0] /= spread[:, None]
        biases[0] -= mean @ weights[0]
        if not judge:
            weights[-1] /= OFFSET_GAIN
            biases[-1] /= OFFSET_GAIN
        return {
            f"{name}{layer}": array.astype(np.float32)
            for name, arrays in (("weights", weights), ("bias", biases))
            for layer, array in enumerate(arrays)
        }

    judges, correctors = (pool.map(partial(fit, judge), range(folds.max() + 1)) for judge in (True, False))
    networks = list(map(Networks, judges, correctors))

    def advance(labelled: "LabelledScene", field: Field, fold: int) -> Field:
        return run_round(scene_of(labelled), field, [networks[fold]])

    return networks, list(pool.map(advance, scenes, fields, folds))


def _examples(
    course: Course, labelled: "LabelledScene", field: Field, seed: tuple[int, int]
) -> tuple[Singles, Floats, Singles]:
    """Inputs, each box's overlap with its ship, and the correction that leads to that ship."""
    random, parts = np.random.default_rng(seed), []
    ships = np.vstack(([-2, -2, -1, -1], labelled.ships))  # the first stands for no ship
    found = overlaps(field.boxes, ships)
    owner = np.where(found.max(axis=1) >= NEAR, found.argmax(axis=1), 0)
    for copy in range(course.copies):
        taken = field.take(_some(owner, course, random))
        boxes, mirrored = taken.boxes, None
        if copy:
            if field.scores.shape[1]:  # later rounds need no traits, so the ships themselves can serve
                boxes = np.vstack((boxes, _shaken(labelled.ships.repeat(2, axis=0), 0.1, random)))
            boxes = _shaken(boxes, 0.04, random)
            mirrored = random.random((len(boxes), 1)) < (0.4, 0.4)
        look, found = (
            Look(scene_of(labelled, random if copy else None), boxes, mirrored),
            overlaps(boxes, ships),
        )
        offsets = look.pose.offsets(ships[found.argmax(axis=1)]).astype(np.float32)
        parts.append((taken.rows(look), found.max(axis=1), offsets))
    rows, overlap, offsets = map(np.concatenate, zip(*parts, strict=True))
    return rows, overlap, offsets


def _shaken(boxes: Floats, spread: float, random: np.random.Generator) -> Floats:
    size = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    shaken: Floats = boxes + size * random.normal(0, spread, boxes.shape).clip(-0.3, 0.3)
    return shaken


def _some(owner: Integers, course: Course, random: np.random.Generator) -> Integers:
    order = random.permutation(len(owner))
    order = order[np.argsort(owner[order], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(owner[order], owner[order])
    return order[rank < np.where(owner[order], course.per_ship, course.far)]


def _fit(course: Course, rows: Singles, wanted: Any, seed: int) -> tuple[list[Singles], list[Singles]]:
    """Adam, and the mean of the weights over the last half of the way, which is steadier than the last."""
    from sklearn.neural_network import MLPClassifier, MLPRegressor

    judge = wanted.dtype == bool
    network = (MLPClassifier if judge else MLPRegressor)(
        hidden_layer_sizes=course.hidden,
        alpha=course.decay * (1 if judge else 2),
        learning_rate_init=0.002,
        shuffle=False,
        random_state=seed % 2**32,
    )
    random, visited = np.random.default_rng(seed), []
    steps = max(LEAST_STEPS, course.epochs * len(rows) // BATCH)
    network.batch_size, legs = BATCH, 24
    classes = {"classes": np.arange(wanted.shape[1])} if judge else {}
    for _ in range(legs):
        drawn = random.integers(len(rows), size=steps // legs * BATCH)
        network.partial_fit(rows[drawn], wanted[drawn], **classes)
        visited.append([array.copy() for array in network.coefs_ + network.intercepts_])
    means = [np.mean(arrays, axis=0) for arrays in zip(*visited[legs // 2 :], strict=True)]
    return means[: len(means) // 2], means[len(means) // 2 :]
