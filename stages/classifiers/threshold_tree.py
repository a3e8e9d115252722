"""A tree of linear threshold units (Galushkin), pruned by growing it again best first."""

from dataclasses import dataclass
from typing import Final

import numpy as np

from stages.classifiers.inputs import fit_inputs, to_inputs
from stages.classifiers.method import Method, Network, Samples
from stages.classifiers.settings import Settings, count, number, table, whitening
from stages.messages import Floats, Integers, Singles
from stages.model import Arrays

GROWN_PER_KEPT: Final = 2
RIVALS: Final = 4  # the largest classes of a region each propose a direction
DOUBT: Final = 2.0  # samples' worth of the parent's shares in a region's own


@dataclass(eq=False)
class Region:
    members: Integers
    counts: Floats  # weighted, by class
    shares: Floats
    unit: Floats | None = None  # weights, then the bias
    halves: tuple["Region", ...] = ()  # where the unit is off, and where it is on

    @property
    def errors(self) -> float:
        return float(self.counts.sum() - self.counts[self.shares.argmax()])

    @property
    def gain(self) -> float:
        return self.errors - sum(half.errors for half in self.halves)


class ThresholdTree(Method):
    choices = table(
        whitening=whitening(0.5),
        decay=number(1.0, 30.0, low=1e-6, high=1e6),
        units=count(8, 3, 24, 64, 200, high=1000),
        target=number(1.0, low=0, high=1),
    )

    def fit(self, training: Samples, validation: Samples | None, settings: Settings, seed: int) -> Arrays:
        root = grow(training, GROWN_PER_KEPT * settings["units"], settings["decay"])
        return _flatten(root, prune(root, settings["units"], settings["target"]), training.rows.shape[1])

    def network(self, arrays: Arrays) -> Network:
        units, bias, paths, answers = (arrays[name] for name in ("units", "bias", "paths", "answers"))
        depths = np.abs(paths).sum(axis=0)
        if len(answers) != len(depths):
            raise ValueError("each leaf needs an answer")

        def outputs(inputs: Singles) -> Singles:
            sides = np.where(inputs[..., :-1] @ units + bias > 0, np.float32(1), np.float32(-1))
            result: Singles = answers[np.argmax(sides @ paths - depths, axis=-1)]
            return result

        return outputs


def grow(training: Samples, units: int, decay: float) -> Region:
    """Keep splitting the region that holds the most samples of mixed classes."""
    points, weighted = training.rows[:, :-1], training.targets * training.weights[:, None]

    def region(members: Integers, prior: Floats) -> Region:
        counts = weighted[members].sum(axis=0)
        return Region(members, counts, (counts + DOUBT * prior) / (counts.sum() + DOUBT))

    root = region(np.arange(len(training)), np.full(training.classes, 1 / training.classes))
    mixed = [root]
    while mixed and units:
        parent = max(mixed, key=lambda region: region.counts.sum())
        mixed.remove(parent)
        parent.unit = _best_unit(points[parent.members], weighted[parent.members], decay)
        if parent.unit is not None:
            on = points[parent.members] @ parent.unit[:-1] + parent.unit[-1] > 0
            parent.halves = tuple(region(parent.members[side], parent.shares) for side in (~on, on))
            mixed += [half for half in parent.halves if np.count_nonzero(half.counts) > 1]
            units -= 1
    return root


def prune(root: Region, units: int, target: float = 1.0) -> list[Region]:
    """The regions that stay split. Of those whose parent is kept, the largest gain is always next."""
    kept: list[Region] = []
    frontier, errors = [root] if root.halves else [], root.errors
    while frontier and len(kept) < units and 1 - errors / root.counts.sum() < target:
        best = max(frontier, key=lambda region: region.gain)
        frontier.remove(best)
        frontier += [half for half in best.halves if half.halves]
        kept.append(best)
        errors -= best.gain
    return kept


def rate_by_units(training: Samples, held_out: Samples, units: int = 20) -> Floats:
    """The held-out correct rate with 0, 1 ... `units` units, from 0 to 1, all classes counting the same.

    Both sets hold plain measures. The more informative of two groups of measures reaches a higher rate,
    or the same rate with fewer units.
    """
    inputs = fit_inputs(training, 0.5)
    ready = Samples(to_inputs(inputs, training.rows), training.labels, training.classes)
    root, rows = grow(ready, GROWN_PER_KEPT * units, decay=1.0), to_inputs(inputs, held_out.rows)
    kept = prune(root, units)
    trees = (ThresholdTree().network(_flatten(root, kept[:size], rows.shape[1])) for size in range(units + 1))
    right = [tree(rows).argmax(axis=1) == held_out.labels for tree in trees]
    return np.asarray(np.average(right, axis=1, weights=held_out.weights))


def _best_unit(points: Floats, weighted: Floats, decay: float) -> Floats | None:
    """Least squares propose directions, and the cut along one that leaves the least entropy wins."""
    from scipy.special import xlogy

    weighted = weighted[:, weighted.any(axis=0)]
    weights, totals = weighted.sum(axis=1), weighted.sum(axis=0)
    centred = points - weights @ points / weights.sum()
    scatter = (centred.T * weights) @ centred + decay * np.eye(points.shape[1])
    rivals = np.argsort(-totals)[:RIVALS]
    pulls = np.linalg.solve(scatter, centred.T @ weighted[:, rivals])
    first, second = np.triu_indices(len(rivals), 1)
    directions = pulls[:, :1] if len(rivals) <= 2 else np.c_[pulls, pulls[:, first] + pulls[:, second]]
    # Classes with one mean, such as a ring and its core, pull nowhere: then any cut is a start.
    directions = np.c_[directions, np.eye(points.shape[1])[:, np.argmax(np.diag(scatter))]]

    best, least = None, np.inf
    for direction in directions.T:
        direction = direction / (np.linalg.norm(direction) or 1.0)
        sums = points @ direction
        order = np.argsort(sums)
        sums = sums[order]
        cuts = np.flatnonzero(np.diff(sums) > 1e-5)  # wider than single precision's rounding
        if not len(cuts):
            continue
        below = np.cumsum(weighted[order], axis=0)[cuts]
        sides = np.stack([below, (totals - below).clip(0)])
        sizes = sides.sum(axis=2)
        entropy = (xlogy(sizes, sizes) - xlogy(sides, sides).sum(axis=2)).sum(axis=0)
        if entropy.min() < least:
            cut, least = cuts[entropy.argmin()], entropy.min()
            best = np.r_[direction, -(sums[cut] + sums[cut + 1]) / 2]
    return best


def _flatten(root: Region, kept: list[Region], inputs: int) -> Arrays:
    """A leaf's path holds 1 for each unit that must be on, -1 for each that must be off, and else 0."""
    paths, units = {root: np.zeros(len(kept))}, np.zeros((inputs, len(kept)))
    for index, region in enumerate(kept):
        units[:, index] = region.unit
        path = paths.pop(region)
        for half, side in zip(region.halves, (-1, 1), strict=True):
            paths[half] = path + side * (np.arange(len(kept)) == index)
    return {
        "units": units[:-1],
        "bias": units[-1],
        "paths": np.stack(list(paths.values()), axis=1),
        "answers": np.log(np.maximum([leaf.shares for leaf in paths], 1e-6)),
    }
