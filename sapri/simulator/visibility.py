"""Whether a vessel is in clear view, from the physics of the scene alone."""

import numpy as np

from sapri.simulator.antenna import Antenna
from sapri.simulator.motion import bearing_of
from sapri.simulator.receiver import span_db
from sapri.simulator.sea import sea_level, upwind
from sapri.simulator.surroundings import rain_share
from sapri.simulator.truth import Truth
from stages.messages import Flags, Floats

CLEAR_DB = 10.0  # of her mean echo, over the background and over the video's threshold
HEADROOM_DB = 6.0  # of saturation over the background, without which no echo can stand out


def in_view(truth: Truth, antenna: Antenna, index: int, times_s: Floats) -> Flags:
    radar, weather, hull = antenna.radar, truth.scene.weather, truth.hulls[index]
    elapsed_s = times_s - truth.scene.start_s
    own, places = truth.own_path.at(elapsed_s).place, truth.paths[index].at(elapsed_s).place
    ranges_m = np.abs(places - own)

    sea = sea_level(weather, ranges_m)
    background = 1 + sea * upwind(weather, bearing_of(places - own))
    for shower, region in zip(weather.showers, truth.showers, strict=True):
        background += 10 ** (shower.level_db / 10) * rain_share(region, places - region.drift_mps * elapsed_s)
    control = 1 + radar.sea_control * sea * (radar.style == "thresholded")
    # A long ship's echo is spread over several pulse lengths.
    echo = hull.rcs_m2 * min(1, radar.pulse_m / hull.length_m) * antenna.gain(ranges_m)
    echo_db, background_db = 10 * np.log10(np.maximum([echo, background], 1e-30) / control)
    threshold_db, saturation_db = span_db(radar)

    clear = echo_db >= np.maximum(background_db, threshold_db) + CLEAR_DB
    clear &= background_db + HEADROOM_DB <= saturation_db
    clear &= (ranges_m > radar.bang_cells * radar.cell_m + radar.pulse_m) & (ranges_m < antenna.ranges_m[-1])
    return np.asarray(clear & truth.paths[index].present(elapsed_s) & ~truth.hides(own, places))
