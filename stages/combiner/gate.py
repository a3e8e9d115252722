"""How novel an echo is. No one sign finds every kind of stranger, so four are added."""

from typing import Final

import numpy as np

from stages.messages import Floats
from stages.model import Arrays

LEAST_SIGN: Final = -1.5  # so that one very reassuring sign cannot drown the others


def signs(places: Floats, scores: Floats) -> Floats:
    """Samples x 4, from what `locate` gives and the fused scores. Each is larger for a stranger.

    They are the distance from the chosen class, the surprise under it, that surprise beyond the
    likeliest other class's, and the log odds of the runner-up.
    """
    chosen = np.arange(len(scores)), scores.argmax(axis=1)
    distances, surprise = places
    rivals = surprise.copy()
    rivals[chosen] = np.inf
    second, first = np.log(np.sort(scores, axis=1)[:, -2:] + 1e-12).T
    own = surprise[chosen]
    return np.array([distances[chosen], own, own - rivals.min(axis=1), second - first]).T


def oddities(arrays: Arrays, places: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """The distance alone, and the sum of the signs, each on the scale that is usual for the class."""
    best = scores.argmax(axis=1)
    scaled = (signs(places, scores) - arrays["usual"][best]) / arrays["spread"][best]
    return scaled[:, 0], np.maximum(scaled, LEAST_SIGN).sum(axis=1)


def novelty(arrays: Arrays, places: Floats, scores: Floats) -> Floats:
    """Above 1 where either oddity is over its limit."""
    distance, total = oddities(arrays, places, scores)
    shares: Floats = np.maximum(distance / arrays["limits"][0], total / arrays["limits"][1])
    return shares
