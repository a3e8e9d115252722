"""Small networks that score a box and correct it, in rounds: each looks closer at fewer boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from stages.compiled import compiled
from stages.features.scenes.looks import Look, Scene
from stages.messages import Flags, Floats, Integers, Singles
from stages.model import Arrays, Part

ROUNDS: Final = 3
LEAST_SCORE: Final = 0.005  # for the next round
ALIKE: Final = 0.8  # of boxes that overlap so much, only the best goes on
MOST_KEPT: Final = 200  # for each USUAL_PIXELS of a scene
USUAL_PIXELS: Final = 512**2
BLOCK_ROWS: Final = 2048
LARGE_PX: Final = 32
MOVES: Final = np.array(  # of the edges of a box that is wider than high, in its sides
    [
        *([0, 0, 0, -0.45], [0, 0.45, 0, 0], [0, 0, -0.4, 0], [0.4, 0, 0, 0]),
        *([0, -0.6, 0, -0.6], [0, 0.6, 0, 0.6], [-0.6, 0, 0, 0], [0, 0, 0.6, 0]),
    ]
)


@dataclass(frozen=True, eq=False)
class Field:
    """The boxes that are still in the running."""

    boxes: Floats
    traits: Singles  # of the candidate that each began as
    scores: Singles  # a column for each round so far

    @staticmethod
    def of(boxes: Floats, traits: Singles) -> "Field":
        return Field(boxes, traits, np.empty((len(boxes), 0), np.float32))

    def __len__(self) -> int:
        return len(self.boxes)

    def take(self, index: Integers | slice) -> "Field":
        return Field(self.boxes[index], self.traits[index], self.scores[index])

    def rows(self, look: Look) -> Singles:
        """The inputs of the next round."""
        return look.study() if self.scores.shape[1] else np.hstack((self.traits, look.glance()))


@dataclass(frozen=True, eq=False)
class Networks:
    """One round's. Each is a perceptron with weights0, bias0, weights1 and so on."""

    judge: Arrays  # the log odds that the box overlaps a ship by each of several degrees
    corrector: Arrays


def outputs(network: Arrays, rows: Singles) -> Singles:
    for layer in range(len(network) // 2):
        rows = (np.maximum(rows, 0) if layer else rows) @ network[f"weights{layer}"] + network[f"bias{layer}"]
    return rows


def run_round(scene: Scene, field: Field, networks: Sequence[Networks]) -> Field:
    """Corrected and scored by the mean of the networks, the best first."""
    boxes, scores = [np.empty((0, 4))], [np.empty(0, np.float32)]
    turns = (False, True) if field.scores.shape[1] else (False,)  # a second opinion, upside down
    for start in range(0, len(field), BLOCK_ROWS):
        block = field.take(slice(start, start + BLOCK_ROWS))
        odds, corrected = [], []
        for turned in turns:
            look = Look(scene, block.boxes, np.full((len(block), 2), turned))
            rows = block.rows(look)
            odds += [outputs(each.judge, rows) for each in networks]
            offsets = np.mean([outputs(each.corrector, rows) for each in networks], axis=0)
            corrected.append(look.pose.corrected(offsets, scene.size))
        scores.append((0.5 + 0.5 * np.tanh(np.mean(odds, axis=0) / 2)).mean(axis=1))
        boxes.append(np.mean(corrected, axis=0))
    score = np.concatenate(scores)
    judged = Field(np.concatenate(boxes), field.traits, np.column_stack((field.scores, score)))
    order = np.argsort(-score, kind="stable")[: np.count_nonzero(score >= LEAST_SCORE)]
    most = int(MOST_KEPT * max(1, scene.size.prod() / USUAL_PIXELS))
    if judged.scores.shape[1] == ROUNDS:
        return judged.take(order)
    order = order[: 4 * most]
    return _with_neighbours(judged.take(order[leading(judged.boxes[order], ALIKE)][:most]), scene, most // 8)


def _with_neighbours(field: Field, scene: Scene, most: int) -> Field:
    """A ship that no threshold parts from its neighbour is a piece of some box, or lies beside it."""
    size = field.boxes[:, 2:] - field.boxes[:, :2]
    parents = np.flatnonzero(leading(field.boxes, 0.5) & (size.max(axis=1) >= LARGE_PX))[:most]
    moves = np.where((size[parents, 1] > size[parents, 0])[:, None, None], MOVES[:, [1, 0, 3, 2]], MOVES)
    boxes = (field.boxes[parents, None] + moves * np.tile(size[parents], 2)[:, None]).reshape(-1, 4)
    low = boxes[:, :2].clip(0, scene.size - 1)
    grown = field.take(np.concatenate((np.arange(len(field)), parents.repeat(len(MOVES)))))
    grown.boxes[len(field) :] = np.hstack((low, boxes[:, 2:].clip(low + 1, scene.size)))
    return grown


def leading(boxes: Floats, overlap: float) -> Flags:
    leads: Flags = leaders(boxes, overlap) == np.arange(len(boxes))
    return leads


@compiled
def leaders(boxes: Floats, overlap: float) -> Integers:
    """For each box, the first that overlaps it so much and follows no other; else itself."""
    leader = np.arange(len(boxes))
    for first in range(len(boxes)):
        if leader[first] != first:
            continue
        x0, y0, x1, y1 = boxes[first]
        for later in range(first + 1, len(boxes)):
            left, top, right, bottom = boxes[later, 0], boxes[later, 1], boxes[later, 2], boxes[later, 3]
            common = max(min(x1, right) - max(x0, left), 0) * max(min(y1, bottom) - max(y0, top), 0)
            union = (x1 - x0) * (y1 - y0) + (right - left) * (bottom - top) - common
            if leader[later] == later and common >= overlap * union:
                leader[later] = first
    return leader


def to_parts(rounds: Sequence[Sequence[Networks]]) -> dict[str, Part]:
    return {
        f"scene_round_{number}_{copy}_{role}": Part(arrays=arrays)
        for number, copies in enumerate(rounds)
        for copy, networks in enumerate(copies)
        for role, arrays in vars(networks).items()
    }


def from_parts(parts: dict[str, Part]) -> list[list[Networks]]:
    """Raises KeyError if one is missing."""
    copies = max(1, sum(name.startswith("scene_round_0_") for name in parts) // 2)
    return [
        [
            Networks(
                *(parts[f"scene_round_{number}_{copy}_{role}"].arrays for role in ("judge", "corrector"))
            )
            for copy in range(copies)
        ]
        for number in range(ROUNDS)
    ]
