"""When a track is reported, confirmed and lost."""

from typing import NamedTuple

from stages.common.rows import Table
from stages.compiled import compiled
from stages.messages import ACQUIRING, LOST, TRACKING, UNDER_WAY
from stages.navigation import Motion
from stages.tactical.tracking import echo, existence, ghosts
from stages.tactical.tracking.parameters import Parameters
from stages.tactical.tracking.track import Track

# Probabilities of existence, from which a track is kept, is tested for a ghost, and is reported.
KEPT, TESTED, REPORTED = 0.001, 0.3, 0.5
GHOST_TURNS = 8  # over which the test is averaged. A confirmed track with more plots is not tested
MERGED_COASTS = 3  # a track outlasts this many times more turns within another's echo than unseen


class Rules(NamedTuple):
    confirm_plots: int
    coast_turns: int


@compiled
def review(track: Track, others: Table, own: Motion, rules: Rules, p: Parameters) -> bool:
    """Confirm the track, or end it. Returns whether it is worth reporting."""
    probability = existence.of_target(track.existence)
    if probability > TESTED and (track.status != TRACKING or track.hits < GHOST_TURNS):
        track.tests += 1
        track.ghost += (ghosts.is_ghost(track, others, own) - track.ghost) / min(track.tests, GHOST_TURNS)
    moves = track.motion == UNDER_WAY and (
        track.id > 0 or echo.has_left(track.echo, track.origin, track.imm.place)
    )
    is_false = ((track.ashore > 0.5 and not moves) or track.ghost > 0.5) and not track.manual
    if track.misses > rules.coast_turns or track.merged > min(MERGED_COASTS * rules.coast_turns, track.hits):
        track.status = LOST
    elif track.manual:
        track.existence.visible += max(REPORTED - probability - track.existence.spike, 0.0)
    elif probability < (p.ending if track.id else KEPT) or (is_false and track.id):
        track.status = LOST
    is_sure = probability >= p.confirmation and track.hits >= rules.confirm_plots
    if track.status == ACQUIRING and is_sure and not is_false:
        track.status = TRACKING
    return track.status != LOST and probability >= REPORTED and not is_false
