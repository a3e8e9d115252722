"""Land, the main bang, fixed objects and the user's masks."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pipeline.errors import InputError
from sapri.simulator import Land, Own, Radar, Scene, Shower, Simulation, Vessel, Weather
from stages.acquisition.stage import Acquisition
from stages.segmentation.coastline import Coastline
from stages.settings import AcquisitionSettings, PlotSettings
from tests.stages.test_plots import at, near, point, run
from tests.stages.test_segmentation import SPOKES, STEP_DEG, frames

SMALL_RADAR = Radar(spokes=1024, cells=512, cell_m=5, beam_deg=1.5)


def blank(turns=1):
    return np.zeros((turns * SPOKES, 512), np.uint8)


def test_a_broken_shore_is_land_and_a_boat_before_it_is_not():
    video, rng = blank(), np.random.default_rng(0)
    video[100:400, 300:310] = video[240:248, 282:286] = 255
    for row, cell in rng.integers((100, 312), (392, 360), (300, 2)):
        video[row : row + 6, cell : cell + 3] = 255
    plots, _ = run(frames(np.tile(video, (3, 1))))
    assert plots.land.any()
    plots = plots[plots.time_s > 2 * 2.5]
    assert len(near(plots, *at(2835, 243.5 * STEP_DEG), 10)) == (~plots.ashore).sum() == 1


@pytest.mark.parametrize("style", ["linear", "logarithmic", "thresholded"])
def test_an_island_gives_no_swarm(style):
    boat = point(600, 90)
    plots, _ = run(
        Simulation(Scene((boat,), land=(Land(0, 1600, 900),)), replace(SMALL_RADAR, style=style), 8)
    )
    plots = plots[plots.time_s > Scene().start_s + 7 * SMALL_RADAR.turn_s]
    assert (~plots.ashore).sum() < 5
    assert near(plots, boat.north_m, boat.east_m, 20).land.tolist() == [False]


@pytest.mark.parametrize("style", ["linear", "logarithmic"])
def test_a_ship_in_a_shower_is_not_land(style):
    ship = Vessel("tug", 30, 0, 1500, rcs_m2=300, fading=False)
    scene = Scene((ship,), weather=Weather(showers=(Shower(0, 1500, 800, 10),)))
    plots, _ = run(Simulation(scene, replace(SMALL_RADAR, style=style), 2))
    assert len(near(plots[~plots.land], 0, 1500, 100)) >= 2


def test_a_big_ship_close_abeam_is_one_plot_and_not_land():
    north, east = at(np.arange(512.0), np.arange(SPOKES)[:, None] * STEP_DEG)
    video = np.uint8(255) * ((abs(north) < 150) & (abs(east - 115) < 15))
    plots, _ = run(frames(video, cell_m=1.0))
    assert plots.width_deg > 100
    assert plots.land.tolist() == [False]
    assert plots.length_m == pytest.approx([300], rel=0.15)


def test_the_main_bang_gives_no_plot_and_hides_no_boat_that_touches_it():
    video = blank(2)
    video[:, :8] = video[::7, 8] = video[300:340, 8:30] = 255
    plots, _ = run(frames(video, cell_m=1.0))
    assert plots.angle_deg == pytest.approx([319.5 * STEP_DEG], abs=1)


@pytest.fixture(scope="module")
def passage():
    things = point(1500, 0), Vessel("tug", 30, *at(1200, 100)), Vessel("tug", 30, *at(1200, 250), 0, 6)
    return Scene((*things, Vessel("yacht", 12, *at(900, 170), 90, 1)), Own(0, 6), (Land(1200, -1500, 600),))


def test_a_buoy_and_an_anchored_ship_stay_plots_and_are_fixed_over_the_ground(passage):
    plots, _ = run(Simulation(passage, SMALL_RADAR, 12))
    buoy, anchored, escort, slow = (
        plots[abs((plots.bearing_deg - bearing + 180) % 360 - 180) < 10] for bearing in (0, 103, 250, 170)
    )
    assert min(map(len, (buoy, anchored, escort, slow))) >= 11
    assert buoy.fixed[~buoy.clipped][-3:].all()
    assert anchored.fixed[-3:].all()
    assert not escort.fixed[-6:].any()


def test_plots_do_not_depend_on_how_fixes_and_sectors_interleave(passage):
    narrow, wide = (
        run(Acquisition(Simulation(passage, SMALL_RADAR, 7), AcquisitionSettings(sector_deg)))[0]
        for sector_deg in (7, 360)
    )
    assert narrow.fixed.any()
    np.testing.assert_array_equal(narrow, wide)


def test_buoys_and_an_anchored_ship_behind_a_mole_stay_plots():
    video = blank(8).reshape(8, SPOKES, -1)
    video[:, 100:250, 200:204] = video[:, 180:215, 226:234] = 255
    for cell in range(228, 420, 26):
        video[:, 150:158, cell : cell + 4] = 255
    plots, _ = run(frames(video.reshape(-1, 512), cell_m=4.0))
    assert plots[(plots.time_s > 7 * 2.5) & ~plots.land].fixed.tolist() == [True] * 9


def test_a_fleet_is_not_land():
    video = blank()
    for boat in range(20):
        video[200:208, 100 + 14 * boat : 106 + 14 * boat] = 255
    assert run(frames(video, cell_m=4.0))[0].land.tolist() == [False] * 20


@pytest.mark.parametrize("style", ["linear", "logarithmic"])
def test_ships_in_line_are_not_land(style):
    ships = tuple(Vessel("container", 300, 0, 1000 + 400 * place, 90, 5) for place in range(3))
    plots, _ = run(Simulation(Scene(ships), replace(SMALL_RADAR, style=style, cell_m=7.5), 1))
    assert not plots.land.any()
    assert all(len(near(plots, 0, ship.east_m, 200)) for ship in ships)


def test_a_ship_that_touches_the_clutter_of_a_blanked_sector_keeps_her_plot():
    video = blank()
    video[484:540, 20:300] = video[540:580, 200:206] = 255
    plots, _ = run(frames(video), blank_sectors_deg=((169, 190),))
    assert plots.angle_deg == pytest.approx([197], abs=0.5)


def ring_of_points():
    video = blank()
    for row in range(12, SPOKES, 128):
        video[row : row + 8, 200:204] = 255
    return frames(video)


@pytest.mark.parametrize("sector", [(300, 60), (-60, 60)])
def test_a_sector_is_blanked_across_the_bow(sector):
    plots, _ = run(ring_of_points(), blank_sectors_deg=(sector, (180, 190)))
    assert (plots.angle_deg // 45).tolist() == [2, 3, 5, 6]


def test_a_sector_of_nothing_or_everything_is_refused():
    with pytest.raises(ValueError, match="0 to 360"):
        PlotSettings(blank_sectors_deg=((0, 360),))


def box(west, east, half=1.0):
    return [[west, -half], [east, -half], [east, half], [west, half], [west, -half]]


@pytest.mark.parametrize(
    ("lon", "kind", "coordinates", "left"),
    [
        (7, "Polygon", [box(7, 8)], [4, 5, 6, 7]),
        (7, "Polygon", [box(6, 8), box(7, 7.5, 0.5)], [0, 1, 2, 3]),
        (179.999, "Polygon", [box(179.999, -179)], [4, 5, 6, 7]),
        (179.999, "MultiPolygon", [[box(179.999, 180)], [box(-180, -179)]], [4, 5, 6, 7]),
        (-179.999, "Polygon", [box(179, -179), box(-179.999, -179.5, 0.5)], [0, 1, 2, 3]),
    ],
)
def test_a_coastline_masks_the_plots_on_it(tmp_path, lon, kind, coordinates, left):
    features = [
        {"type": "Feature", "geometry": shape} for shape in (None, {"type": kind, "coordinates": coordinates})
    ]
    (tmp_path / "coast").write_text(
        json.dumps({"type": "FeatureCollection", "features": features}), "utf-8-sig"
    )
    plots, _ = run(ring_of_points(), site=(0.0, lon), coastline=tmp_path / "coast")
    assert (plots.angle_deg // 45).tolist() == left


def test_a_coastline_follows_own_ships_fixes(tmp_path):
    (tmp_path / "coast").write_text(json.dumps({"type": "Polygon", "coordinates": [box(7.005, 8)]}))
    scene = Scene((point(1500, 90), point(1500, 270)), Own(0, 6), lat=0.0)
    plots, _ = run(Simulation(scene, SMALL_RADAR, 3), coastline=tmp_path / "coast")
    assert plots.bearing_deg[plots.time_s > scene.start_s + 2.5] == pytest.approx([270, 270], abs=3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("a poem", "not a GeoJSON"),
        ("[" * 100_000, "not a GeoJSON"),
        ('{"type": "Polygon"}', "lacks 'coordinates'"),
        ('{"type": "LineString", "coordinates": [[0, 0], [1, 1]]}', "no Polygon"),
        ('{"type": "Polygon", "coordinates": [[[0, 0], [1, 1]]]}', "three positions"),
        ('{"type": "Polygon", "coordinates": [[[5e5, 4e6], [6e5, 4e6], [5e5, 5e6]]]}', "in degrees"),
    ],
    ids=range(7),
)
def test_a_bad_coastline_is_refused_by_name(tmp_path, text, cause):
    if text:
        (tmp_path / "coast").write_text(text)
    with pytest.raises(InputError, match=f"coast: .*{cause}"):
        Coastline(tmp_path / "coast")
