"""Which track is on which vessel, and how far the two sets are apart."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from sapri.reports.score.rows import Vectors
from sapri.reports.score.scans import States, Vessels
from stages.messages import Flags, Floats, Integers

# A radar that looks further has longer pulses and cells, so the gate grows with range, up to a limit.
NEAR_GATE_M, GATE_SHARE, FAR_GATE_M = 30.0, 0.1, 100.0
GATE_DEG = 3.0
CUT_OFF_M = 200.0  # GOSPA's c


def gate_m(range_m: Floats, length_m: Floats) -> tuple[Floats, Floats]:
    """How far a track may be from a vessel's position: along the beam, and across it."""
    along_m = np.fmin(NEAR_GATE_M + GATE_SHARE * range_m, FAR_GATE_M) + np.nan_to_num(length_m) / 2
    return along_m, along_m + np.radians(GATE_DEG) * np.nan_to_num(range_m)


def errors(vessels: Vessels, tracks: States, vessel: Integers, track: Integers) -> Vectors:
    """From where each vessel was when her track was reported, to the track: along the beam + i across."""
    run = np.nan_to_num(vessels.velocity[vessel]) * (tracks.time_s[track] - vessels.time_s[vessel])
    beam = np.exp(1j * np.angle(np.nan_to_num(vessels.offset[vessel])))
    return np.asarray((tracks.place[track] - vessels.place[vessel] - run) / beam)


def match(vessels: Vessels, tracks: States) -> Integers:
    """For each vessel's state, that of her track, or -1.

    She keeps her track while it is in her gate, as in CLEAR MOT (Bernardin and Stiefelhagen 2008).
    """
    along_m, across_m = gate_m(np.abs(vessels.offset), vessels["length_m"])
    matched, last = np.full(len(vessels), -1), np.full(vessels.number.max(initial=0) + 1, -1)
    for vessel, track in _near_pairs(vessels, tracks, np.hypot(along_m, across_m)):
        error = errors(vessels, tracks, vessel, track)
        gates = np.maximum(abs(error.real) / along_m[vessel], abs(error.imag) / across_m[vessel])
        kept = last[vessels.number[vessel]] == tracks.number[track]
        chosen = _assign(vessel, track, np.where(gates < 1, 3 - gates + kept, 0))
        matched[vessel[chosen]] = track[chosen]
        last[vessels.number[vessel[chosen]]] = tracks.number[track[chosen]]
    return matched


def gospa_m2(vessels: Vessels, tracks: States, counted: Flags) -> float:
    """The squares of GOSPA (p = 2, alpha = 2) between the vessels in view and the counted tracks, summed.

    Rahmathullah, Garcia-Fernandez and Svensson 2017: a pair costs its squared distance, and whatever
    is left over half the squared cut-off.
    """
    total = CUT_OFF_M**2 / 2 * (vessels.in_view.sum() + counted.sum())
    for vessel, track in _near_pairs(vessels, tracks, np.full(len(vessels), CUT_OFF_M)):
        saving = CUT_OFF_M**2 - abs(errors(vessels, tracks, vessel, track)) ** 2
        total -= saving[_assign(vessel, track, saving * (vessels.in_view[vessel] & counted[track]))].sum()
    return max(float(total), 0.0)


def _near_pairs(vessels: Vessels, tracks: States, reach_m: Floats) -> Iterator[tuple[Integers, Integers]]:
    """For each scan in turn, the pairs of states that may be within the vessel's reach of each other."""
    speed_mps = np.nan_to_num(abs(vessels.velocity))
    tracks_of = _by_scan(tracks)
    for scan, vessel in _by_scan(vessels).items():
        if (track := tracks_of.get(scan)) is not None:
            lag_s = np.ptp(np.concatenate([vessels.time_s[vessel], tracks.time_s[track]]))
            one, other = (
                KDTree(place.view(float).reshape(-1, 2))
                for place in (vessels.place[vessel], tracks.place[track])
            )
            within_m = (reach_m[vessel] + speed_mps[vessel] * lag_s).max()
            pairs = one.sparse_distance_matrix(other, within_m, output_type="ndarray")
            yield vessel[pairs["i"]], track[pairs["j"]]


def _by_scan(states: States) -> dict[int, Integers]:
    order = states.scan.argsort(kind="stable")
    scans, starts = np.unique(states.scan[order], return_index=True)
    return dict(zip(scans.tolist(), np.split(order, starts[1:]), strict=False))


def _assign(vessel: Integers, track: Integers, gain: Floats) -> Integers:
    """The pairs that gain most in all, with no vessel or track in two."""
    pairs = np.flatnonzero(gain > 0)
    (vessels, row), (tracks, column) = (
        np.unique(side[pairs], return_inverse=True) for side in (vessel, track)
    )
    if len(vessels) == len(tracks) == len(pairs):
        return pairs
    alone = np.arange(len(vessels))  # a column each, for going without a track
    weights = 1 + np.append(gain[pairs], 0 * alone)  # a weight of 0 would be no edge
    graph = coo_array((weights, (np.append(row, alone), np.append(column, len(tracks) + alone))))
    _, best = min_weight_full_bipartite_matching(graph.tocsr(), maximize=True)
    return pairs.compress(best[row] == column)
