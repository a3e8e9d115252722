"""Finding ships in whole scenes, on small synthetic ones."""

import json
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image as Pillow
from scipy import ndimage

from pipeline.errors import InputError
from sapri.cli.recognition import evaluate, train
from sapri.datasets.scenes import read_boxes, read_scenes
from sapri.evaluation.scenes import find_ships, scores
from sapri.training.scene_rounds import COURSES
from sapri.training.scenes import best_threshold, matched, train_on_scenes
from stages.features.scenes.looks import Look, Scene
from stages.features.scenes.stage import SceneFeatures
from stages.messages import Image
from stages.model import Model, Part
from stages.scenes import PART, Detector, overlaps
from stages.segmentation.candidates import _regions
from stages.segmentation.scenes import SceneSegmenter
from tests.sapri.command import read_lines, refusal, sapri

HEIGHT, WIDTH = 64, 96
MARGIN = 3  # the labels are so much larger than the echoes, which only a correction can know


def write_scenes(folder, count, seed):
    """Two of three slots hold a long ship, and the third a round rock that is as bright."""
    random = np.random.default_rng(seed)
    (folder / "images").mkdir(parents=True)
    (folder / "labels").mkdir()
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    for number in range(count):
        pixels, lines = random.rayleigh(14, (HEIGHT, WIDTH)), []
        for slot, is_ship in enumerate(random.permutation([True, True, False])):
            cx, cy = 16 + 32 * slot, random.integers(16, 48)
            a, b = random.permutation([random.integers(7, 11), 2]) if is_ship else (5, 5)
            echo = (abs(x - cx) < a) & (abs(y - cy) < b) if is_ship else np.hypot(x - cx, y - cy) < a
            pixels[echo] = random.uniform(150, 255, echo.sum())
            size = 2 * (a + MARGIN) / WIDTH, 2 * (b + MARGIN) / HEIGHT
            lines += [f"0 {cx / WIDTH} {cy / HEIGHT} {size[0]} {size[1]}\n"] * int(is_ship)
        Pillow.fromarray(pixels.astype(np.uint8)).save(folder / "images" / f"{number:02}.png")
        (folder / "labels" / f"{number:02}.txt").write_text("".join(lines))
    return folder


@pytest.fixture(scope="module", autouse=True)
def short_courses():
    """Scenes this plain need few steps and small networks."""
    courses = [replace(course, hidden=(32,), copies=2) for course in COURSES]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sapri.training.scenes.COURSES", courses)
        patch.setattr("sapri.training.scenes.THREADS", 1)
        patch.setattr("sapri.training.scene_rounds.LEAST_STEPS", 120)
        yield


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("unseen"), 8, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = write_scenes(tmp_path_factory.mktemp("scenes"), 24, seed=0)
    train([folder], folder / "model", members="mlp,gaussian_bayes")
    return folder / "model"


def test_replay_claims_each_ship_once_and_no_rock(model, unseen, tmp_path):
    scenes = read_scenes(unseen)
    sapri("replay", *(s.path for s in scenes), "--model", model, "--plots", tmp_path / "plots")
    plots = [plot for plot in read_lines(tmp_path / "plots") if plot["class"] != "non_vessel"]
    claims = [np.array([p["box"] for p in plots if p["source"] == str(s.path)]) for s in scenes]
    assert scores(scenes, claims)["all"]["f1"] == 1
    assert min(overlaps(s.ships, own).max(axis=1).min() for s, own in zip(scenes, claims, strict=True)) > 0.7
    offline = find_ships(Model.load(model), scenes)
    np.testing.assert_allclose(np.vstack(offline), np.vstack(claims), atol=0.01)


def test_bit_depth_does_not_matter(model, unseen):
    scene = read_scenes(unseen)[0]
    plain, deep = find_ships(
        Model.load(model), [scene, replace(scene, pixels=scene.pixels * np.float32(256))]
    )
    np.testing.assert_allclose(plain, deep, atol=0.01)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (33, 3), (64, 64)])
@pytest.mark.parametrize("shade", [0, 200])
def test_a_blank_picture_has_no_ships(model, unseen, shape, shade):
    scene = replace(read_scenes(unseen)[0], pixels=np.full(shape, shade, np.uint8))
    assert len(find_ships(Model.load(model), [scene])[0]) == 0


def test_radar_video_is_refused(model):
    assert "takes only images" in refusal("demo", "--turns", 1, "--model", model)


def test_a_huge_scene_is_refused(model):
    with pytest.raises(InputError, match=r"big.*tiles"):
        list(SceneSegmenter(Model.load(model)).process(Image("big", np.zeros((5000, 5000), "u1"), math.nan)))


@pytest.mark.parametrize(
    ("stage", "part"), [(SceneSegmenter, PART), (SceneFeatures, "scene_round_1_0_judge")]
)
def test_a_damaged_model_is_refused(model, stage, part):
    loaded = Model.load(model)
    with pytest.raises(InputError, match="damaged"):
        stage(replace(loaded, parts=loaded.parts | {part: Part({"levels": 0})}))


def test_regions_are_those_of_plain_labelling():
    levels = ndimage.median_filter(np.random.default_rng(0).integers(0, 12, (40, 50), np.uint8), 3)
    expected = set()
    for level in range(2, 12):
        labels, _ = ndimage.label(levels >= level)
        for number, (y, x) in enumerate(ndimage.find_objects(labels), 1):
            own = levels[labels == number]
            if len(own) >= 4 and own.max() > level == own.min():
                expected.add((x.start, y.start, x.stop, y.stop))
    found = {tuple(row) for row in _regions(levels, 0, 0.0, Detector.longest_px)[:, :4].tolist()}
    assert found == expected


def test_a_correction_leads_to_its_box_in_every_pose():
    random = np.random.default_rng(0)
    scene, corner = Scene(random.random((99, 99), np.float32)), random.uniform(10, 50, (50, 2))
    boxes = np.hstack((corner, corner + random.uniform(15, 30, (50, 2))))
    wanted = boxes + random.uniform(-3, 3, boxes.shape)
    pose = Look(scene, boxes, random.random((50, 2)) < 0.5).pose
    np.testing.assert_allclose(pose.corrected(pose.offsets(wanted), scene.size), wanted)


def test_a_ship_is_found_only_once_and_needs_half_the_union():
    ships = np.array([[0.0, 0, 10, 10], [20, 0, 30, 10]])
    assert matched(np.array([[0.0, 0, 10, 5], [20, 0, 30, 4.9]]), ships).tolist() == [True, False]
    assert matched(ships[[0, 0]], ships).sum() == 1


def test_the_threshold_lies_between_ships_and_false_alarms():
    assert 0.7 < best_threshold(np.array([0.1, 0.7, 0.9, 0.95]), np.array([0, 0, 1, 1], bool), 2) < 0.9


def test_missing_and_empty_labels_are_scenes_without_ships(tmp_path):
    write_scenes(tmp_path, 3, seed=0)
    (tmp_path / "labels/00.txt").unlink()
    (tmp_path / "labels/01.txt").write_text("")
    (tmp_path / "with_land.txt").write_text("01\n")
    scenes = read_scenes(tmp_path)
    assert [(len(scene.ships), scene.land) for scene in scenes] == [(0, False), (0, True), (2, False)]
    result = scores(scenes, [np.empty((0, 4)), scenes[2].ships, scenes[2].ships])
    assert [result[kind]["precision"] for kind in ("all", "open_sea", "with_land")] == [0.5, 1, 0]
    with pytest.raises(InputError, match="needs 8 scenes with ships, and there are 1"):
        train_on_scenes(scenes)


def test_labels_as_windows_saves_them(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf0\t0.5 0.5  0.5 0.25 \r\n\r\n")
    assert read_boxes(tmp_path / "a.txt").tolist() == [[0.25, 0.375, 0.75, 0.625]]


@pytest.mark.parametrize(
    "line", ["0 .5 .5 .1", "0 0,5 .5 .1 .1", "0 50 50 9 9", "0 .5 .5 0 .1", "0 nan .5 .1 .1"]
)
def test_a_bad_label_is_named_by_file_and_line(tmp_path, line):
    (tmp_path / "a.txt").write_text(f"0 .5 .5 .1 .1\n\n{line}\n")
    with pytest.raises(InputError, match=r"a\.txt: line 3: "):
        read_boxes(tmp_path / "a.txt")


def test_evaluate_scores_a_fifth_that_it_held_out(tmp_path, capsys):
    evaluate(write_scenes(tmp_path, 20, seed=2), members="gaussian_bayes", as_json=True)
    result = json.loads(capsys.readouterr().out)["held_out"]["all"]
    assert (result["scenes"], result["ships"]) == (4, 8)
    assert result["f1"] > 0.8
