"""A track's class: the sum of its plots' classes, weighted by confidence."""

from stages.compiled import compiled
from stages.messages import Floats
from stages.tactical.tracking.plots import Plot
from stages.tactical.tracking.track import Track

FADE = 0.98
LEAD = 1.5  # how many times the evidence a class needs to displace another


@compiled
def vote(track: Track, evidence: Floats, plot: Plot) -> None:
    if not 0 <= plot.label < len(evidence):
        return
    for label in range(len(evidence)):
        evidence[label] *= FADE if track.voters else 0.0
    evidence[plot.label] += plot.confidence
    track.voters = FADE * track.voters + 1
    if track.label < 0 or evidence[plot.label] > LEAD * evidence[track.label]:
        track.label = plot.label
    track.confidence = evidence[track.label] / track.voters
