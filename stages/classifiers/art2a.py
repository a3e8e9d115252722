"""ART-2A (Carpenter, Grossberg and Rosen, 1991): unsupervised, competitive clustering by direction."""

import math
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pipeline.errors import InputError
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, count, number, table, whitening
from stages.messages import Floats, Integers
from stages.model import Arrays

MAX_CLUSTERS: Final = 500
MAX_SAMPLES: Final = 4000  # that a member clusters; all samples label its prototypes
DOUBT: Final = 0.1  # of a sample, given to every class, so that none is ruled out


class Clusters(NamedTuple):
    prototypes: Floats  # unit vectors
    labels: Integers  # the prototype that each row joined


def cluster(rows: ArrayLike, vigilance: float = 0.9, rate: float = 0.1, most: int = MAX_CLUSTERS) -> Clusters:
    """Each row, in turn, joins and moves the best prototype if their cosine reaches the vigilance.

    Otherwise it founds a cluster, while there are fewer than `most`. Rows of zeros match only each other.
    """
    table = np.asarray(rows, np.float64)
    if table.ndim != 2 or not np.isfinite(table).all():
        raise InputError("clustering needs a table of finite numbers")
    if not (0 <= vigilance <= 1 and 0 <= rate <= 1 and most >= 1):
        raise InputError("clustering needs a vigilance and a rate from 0 to 1, and room for a cluster")
    directions = np.c_[table, ~table.any(axis=1)]
    directions /= np.abs(directions).max(axis=1, keepdims=True)  # so that no square overflows or vanishes
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    prototypes = np.zeros((min(most, len(table)), directions.shape[1]))
    labels, found = np.zeros(len(table), np.int64), min(1, len(table))
    prototypes[:1] = directions[:1]
    for index, direction in enumerate(directions):
        matches = prototypes[:found] @ direction
        best = int(matches.argmax())
        if matches[best] < vigilance - 1e-12 and found < most:
            best, found = found, found + 1
            prototypes[best] = direction
        elif matches[best] > 0:
            moved = (1 - rate) * prototypes[best] + rate * direction
            prototypes[best] = moved / math.sqrt(moved @ moved)
        labels[index] = best
    return Clusters(prototypes[:found, :-1], labels)


class Art2a(Method):
    """Clusters without the labels. A prototype then answers with the classes of the samples that it wins."""

    choices = table(
        whitening=whitening(0.0, 1.0),
        vigilance=number(0.9, 0.8, 0.95, 0.98, 0.995, low=0, high=1),
        rate=number(0.1, low=0, high=1),
        clusters=count(MAX_CLUSTERS, high=4000),
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        # A constant takes the last input's place, so that a direction also tells how far out a sample lies.
        lift = 2 * math.sqrt(training.rows.shape[1] - 1)
        rows = np.c_[training.rows[:, :-1], np.full(len(training), lift)]
        order = np.random.default_rng(seed).permutation(training.thinned(MAX_SAMPLES, seed))
        prototypes, _ = cluster(rows[order], settings["vigilance"], settings["rate"], settings["clusters"])
        blocks = np.array_split(rows, len(rows) // 1000 + 1)
        winners = np.concatenate([np.argmax(block @ prototypes.T, axis=1) for block in blocks])
        counts = np.zeros((len(prototypes), training.classes))
        np.add.at(counts, (winners, training.labels), training.weights)
        used = counts.any(axis=1)
        return {
            "prototypes": prototypes[used, :-1].T,
            "prototype_bias": prototypes[used, -1] * lift,
            "answers": np.log(counts[used] + DOUBT),
        }

    def network(self, arrays: Arrays) -> Network:
        prototypes, bias = arrays["prototypes"], arrays["prototype_bias"]
        answers = arrays["answers"]
        if len(answers) != prototypes.shape[1]:
            raise ValueError("each prototype needs an answer")
        return lambda inputs: answers[np.argmax(inputs[..., :-1] @ prototypes + bias, axis=-1)]
