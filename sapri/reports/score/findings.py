"""What went wrong, and when: misses, switches, false tracks, and late and false alarms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sapri.reports.score.scans import Scans, States, Vessels
from stages.messages import Flags, Integers
from stages.tactical.alarms.collision import UNDER_WAY_MPS
from stages.tactical.alarms.settings import AlarmSettings

FORGOTTEN_S = 60.0  # after so long out of view, or out of danger, a vessel starts afresh
TIMELY_S = 30.0  # for an alarm
MARGIN = 0.1  # this near to a limit, either answer is right


class Finding(NamedTuple):
    kind: str
    states: Integers  # of a track if the kind begins with "false"; else of a vessel


def misses(vessels: Vessels, matched: Integers, scans: Scans) -> Iterator[Finding]:
    for states in spells(vessels, vessels.in_view, FORGOTTEN_S / scans.turn_s):
        changes = np.flatnonzero(np.diff(matched[states] < 0, prepend=False, append=False))
        yield from (Finding("miss", states[first:end]) for first, end in changes.reshape(-1, 2))


def switches(vessels: Vessels, tracks: States, matched: Integers, scans: Scans) -> Iterator[Finding]:
    """Each has the last state on the old track and the first on the new."""
    for states in spells(vessels, vessels.in_view, FORGOTTEN_S / scans.turn_s):
        held = states[matched[states] >= 0]
        for before in np.flatnonzero(np.diff(tracks.number[matched[held]])):
            yield Finding("switch", held[before : before + 2])


def false_tracks(tracks: States, on_vessel: Flags) -> Iterator[Finding]:
    for states in spells(tracks, np.ones(len(tracks), bool), np.inf):
        if 2 * on_vessel[states].sum() < len(states):
            yield Finding("false_track", states)


def dangers(
    vessels: Vessels, tracks: States, matched: Integers, scans: Scans, limits: AlarmSettings
) -> Iterator[Finding]:
    """One for each danger that lasted long enough for an alarm to be late. It lasts until the alarm."""
    warned = np.append(tracks["dangerous"] == 1, False)[matched]
    dangerous = vessels.in_view & _within(vessels, limits, 1 - MARGIN)
    for states in spells(vessels, dangerous, FORGOTTEN_S / scans.turn_s):
        if len(states) * scans.turn_s > TIMELY_S:
            if not warned[states].any():
                yield Finding("missed_alarm", states)
            else:
                wait = int(warned[states].argmax())
                yield Finding("late_alarm" if wait * scans.turn_s > TIMELY_S else "alarm", states[: wait + 1])


def false_alarms(
    vessels: Vessels, tracks: States, matched: Integers, limits: AlarmSettings
) -> Iterator[Finding]:
    may_be = _within(vessels, limits, 1 + MARGIN) | np.isnan(vessels.relative_velocity)
    justified = np.zeros(len(tracks), bool)
    justified[matched[may_be & (matched >= 0)]] = True
    for states in spells(tracks, tracks["dangerous"] == 1, 1):
        if not justified[states].any():
            yield Finding("false_alarm", states)


def _within(vessels: Vessels, limits: AlarmSettings, scale: float) -> Flags:
    """Whether the true CPA and TCPA are within the scaled limits."""
    velocity = vessels.relative_velocity
    tcpa_s = -(vessels.offset * velocity.conj()).real / np.maximum(abs(velocity), 1e-9) ** 2
    cpa_m = abs(vessels.offset + velocity * tcpa_s)
    closing = (tcpa_s > 0) & (abs(velocity) * scale >= limits.least_speed_mps)
    near_m = np.minimum(limits.at_rest_cpa_m + np.nan_to_num(vessels["length_m"]) / 2, limits.cpa_m)
    limit_m = np.where(abs(vessels.velocity) * scale < UNDER_WAY_MPS, near_m, limits.cpa_m)
    return np.asarray(closing & (cpa_m < scale * limit_m) & (tcpa_s < scale * limits.tcpa_s))


def spells(states: States, chosen: Flags, longest_step: float) -> list[Integers]:
    """The chosen states, split between tracks or vessels, and where they are too many scans apart."""
    index = np.flatnonzero(chosen)
    ends = (np.diff(states.number[index]) != 0) | (np.diff(states.scan[index]) > longest_step)
    return np.split(index, np.flatnonzero(ends) + 1) if len(index) else []
