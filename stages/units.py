"""The mariner's units, in SI."""

NAUTICAL_MILE_M = 1852
KNOT_MPS = NAUTICAL_MILE_M / 3600
