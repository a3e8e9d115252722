"""What segmentation saw and found, put back in range and bearing so that it can be drawn."""

from dataclasses import replace

import numpy as np

from stages.messages import Echoes, Floats, Frame, Plots
from stages.settings import SegmentationSettings


def denoised(frame: Frame, settings: SegmentationSettings) -> Frame:
    """The detector's own filters, run again: it keeps no picture. A sector's edges are mirrored."""
    from stages.segmentation.denoising import for_detection
    from stages.segmentation.detectors.bands import spokes_around

    video = frame.video.astype(np.uint8 if frame.video.dtype == np.uint8 else np.float32)
    clean = spokes_around(video, 0, len(video), 0, settings.reject_interference)
    return replace(frame, video=for_detection(clean, settings.denoising), doppler=(0, 0))


def detected_runs(echoes: Echoes) -> Floats:
    """Each run of an echo's cells along a spoke: its bearing and width in degrees, and its ends in metres."""
    plots, patches = echoes.plots, echoes.patches
    if not isinstance(plots, Plots) or not patches.mask.any():
        return np.empty((0, 4))
    sizes, cells = patches.shape.prod(axis=1), np.flatnonzero(patches.mask)
    echo = np.cumsum(sizes).searchsorted(cells, "right")
    place = np.array(np.divmod(cells - (np.cumsum(sizes) - sizes)[echo], patches.shape[echo, 1]))
    # A plot lies at its echo's centre of brightness, which thus ties the patch to the sea.
    weight = np.maximum(patches.values[cells] - patches.background[echo], 1e-6)
    centre = np.array([np.bincount(echo, weight * axis)[echo] for axis in place])
    across, along = place - centre / np.bincount(echo, weight)[echo]
    step_deg, cell_m = np.degrees(patches.spacing[echo, 0] / plots.range_m[echo]), patches.spacing[echo, 1]
    range_m = plots.range_m[echo] + along * cell_m
    first = (np.diff(cells, prepend=-2) > 1) | (place[1] == 0)
    bearing_deg = (plots.bearing_deg[echo] + across * step_deg) % 360
    near_m, far_m = (range_m - cell_m / 2)[first], (range_m + cell_m / 2)[np.roll(first, -1)]
    return np.column_stack((bearing_deg[first], step_deg[first], near_m, far_m))
