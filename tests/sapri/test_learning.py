"""Learning from a harvest store: train, evaluate, promote and review."""

import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from PIL import Image
from typer import Exit

from pipeline.errors import InputError
from pipeline.graph import Graph, Node
from pipeline.in_process import run_in_process
from pipeline.stage import Collector
from sapri.chain import radar_chain, up_to
from sapri.cli import learning, recognition
from sapri.cli.classify import classify
from sapri.config import Config, RecognitionSettings, load_config
from sapri.datasets import Data
from sapri.harvest.settings import HarvestSettings
from sapri.harvest.store import held_back, read_store, read_unknown
from sapri.learning import lengths, syllabus, trials
from sapri.learning.classes import sizes_of, types_of
from sapri.learning.promotion import compare
from sapri.learning.vessels import by_vessel, read_vessels, seen_by
from sapri.models import TYPES_MODEL
from sapri.simulator import SHIP_TYPES, Land, Radar, Shower, Simulation, Truth, Weather, traffic_scene
from sapri.training import recipe_of
from stages.messages import Classified
from stages.model import Model
from tests.sapri.command import refusal, sapri

RADAR = Radar(1024, 512, 3.0, 20, beam_deg=0.6, pulse_m=5, style="logarithmic", snr_db=18)
QUICK = "gaussian_bayes"


def scene_of(seed, **options):
    """Vessels of three types, and buoys."""
    scene = traffic_scene(seed, RADAR, 90, **options)
    kept = [vessel for vessel in scene.vessels if vessel.type in ("yacht", "tug", "ferry", "buoy")]
    return replace(scene, vessels=tuple(kept))


def classified(model, scene, turns):
    """The time, label, length and cause of each plot."""
    collector, config = Collector(), Config(recognition=RecognitionSettings(model))
    chain = up_to(radar_chain(partial(Simulation, scene, RADAR, turns), config), "combiner")
    run_in_process(Graph(*chain.nodes, Node("collector", lambda: collector, ("combiner",))))
    batches = [each for each in collector.messages if isinstance(each, Classified)]
    time_s, range_m, bearing_deg, length_m = (
        np.concatenate([getattr(each.plots, name) for each in batches])
        for name in ("time_s", "range_m", "bearing_deg", "length_m")
    )
    labels = np.concatenate([np.array([*each.classes, "unknown"])[each.label] for each in batches])
    return time_s - scene.start_s, labels, length_m, Truth(scene).under(RADAR, time_s, range_m, bearing_deg)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("learning") / "harvest.db"
    # The shipped types model does not fit this radar, so the store gets unknown echoes too.
    config = Config(recognition=RecognitionSettings(TYPES_MODEL), harvest=HarvestSettings(path))
    for seed in range(9):
        source = partial(Simulation, scene_of(seed, wrong_type=0.05), RADAR, 5)
        run_in_process(up_to(radar_chain(source, config), "harvester"))
    return path


@pytest.fixture(scope="module")
def model(store):
    recognition.train([store], store.with_name("learned.npz"), members=QUICK)
    return store.with_name("learned.npz")


def relabelled(echoes, labels):
    return replace(echoes, labels=np.asarray(labels)[by_vessel(echoes)[1]])


def test_codes_become_plain_classes():
    codes = np.array([0, 30, 36, 52, 69, 70, 89, 90, 255])
    assert types_of(codes).tolist() == [
        "",
        "fishing",
        "sailing",
        "tug",
        "passenger",
        "cargo",
        "tanker",
        "",
        "",
    ]
    assert sizes_of(np.array([np.nan, 9, 25, 300])).tolist() == ["", "small", "medium", "large"]


def test_the_chain_names_silent_vessels_but_not_buoys_or_land(model):
    weather = Weather(sea_db=12, sea_reach_m=300, showers=(Shower(-900, 0, 200),))
    scene = replace(scene_of(50, silent=1), land=(Land(1500, 900, 700),), weather=weather)
    time_s, labels, length_m, under = classified(model, scene, 6)
    typed = np.isin(labels, Model.load(model).classes)
    ships = (under.kind == "vessel") & typed
    vessels = [scene.vessels[at] for at in under.vessel[ships]]
    assert ships.sum() > 0.5 * np.sum(under.kind == "vessel")
    assert np.mean(labels[ships] == types_of(np.array([SHIP_TYPES[v.type].ais_code for v in vessels]))) > 0.8
    assert np.median(abs(length_m[ships] / [vessel.length_m for vessel in vessels] - 1)) < 0.15
    assert typed[(under.kind == "buoy") & (time_s > 13)].mean() < 0.25
    assert typed[np.isin(under.kind, ("land", "rain", "nothing"))].mean() < 0.15


def test_a_model_knows_its_vessels_and_spares_the_held_back(store, model):
    mmsi = np.unique(read_vessels(store).groups)
    assert held_back(mmsi).any()
    assert (seen_by(Model.load(model), mmsi) == ~held_back(mmsi)).all()


def test_rare_classes_are_named_and_a_wrong_type_is_left_out(store):
    echoes = read_vessels(store)
    first, _ = by_vessel(echoes)
    labels = echoes.labels[first]
    liar, *rare = np.flatnonzero((labels == "passenger") & (echoes.length_m[first] > 80))[:3]
    labels[liar], labels[rare] = "sailing", "pilot"
    plan = syllabus.plan(relabelled(echoes, labels), 0)
    assert (plan.kind, plan.too_few["pilot"]) == ("types", 2)
    assert echoes.groups[first[liar]] in plan.doubted
    assert "pilot" not in plan.echoes.labels


def test_types_that_mean_nothing_give_way_to_sizes(store):
    echoes = read_vessels(store)
    shuffled = np.random.default_rng(0).permutation(echoes.labels[by_vessel(echoes)[0]])
    plan = syllabus.plan(relabelled(echoes, shuffled), 0)
    assert plan.kind == "sizes"
    assert "no better than chance" in plan.why_not_types


def test_a_length_that_is_no_better_than_the_measured_one_is_not_used(store):
    echoes = read_vessels(store)
    echoes = echoes.take(by_vessel(echoes)[0])
    noise = np.random.default_rng(0).lognormal(0, 0.1, len(echoes))
    assert lengths.learn_length(echoes, 0)[0]
    assert not lengths.learn_length(replace(echoes, length_m=lengths.measured_m(echoes.rows) * noise), 0)[0]


def test_evaluation_teaches_without_its_test_vessels(store, monkeypatch):
    taught, teach = [], trials.teach
    monkeypatch.setattr(trials, "teach", lambda e, *rest: taught.append(e.groups) or teach(e, *rest))
    report = trials.evaluate(read_vessels(store), recipe_of([QUICK]), 1, 0, lambda: None)
    assert not set(report["splits"][0]["test_mmsi"]) & set(taught[0])
    assert report["kinds"]["types"]["all"]["right"] > 70


def test_promotion_installs_only_a_better_model_and_goes_back(store, model, tmp_path):
    config = tmp_path / "sapri.toml"
    config.write_text("harvest.store = 'harvest.db'")
    with pytest.raises(InputError, match="no earlier model"):
        learning.promote(config, back=True)
    with pytest.raises(Exit):
        learning.promote(config, TYPES_MODEL, store)
    assert load_config(config).recognition.model is None
    learning.promote(config, model, store)
    assert load_config(config).recognition.model.read_bytes() == model.read_bytes()
    with pytest.raises(Exit):
        learning.promote(config, model, store)
    learning.promote(config, back=True)
    assert load_config(config).recognition.model is None
    learning.promote(config, back=True)
    assert load_config(config).recognition.model.read_bytes() == model.read_bytes()


def test_no_comparison_is_made_on_vessels_that_a_model_has_seen(store, model):
    echoes = read_vessels(store)
    seen = echoes.take(np.flatnonzero(~held_back(echoes.groups)))
    with pytest.raises(InputError, match="has 0 vessels that neither"):
        compare(Model.load(TYPES_MODEL), Model.load(model), seen)


def test_reviewed_chips_train_a_model_for_the_chain(store, tmp_path, capsys):
    folder, path = tmp_path / "review", tmp_path / "reviewed.npz"
    learning.review(store, folder)
    with pytest.raises(InputError, match="not empty"):
        learning.review(store, folder)
    with pytest.raises(InputError, match="no folder has been named"):
        recognition.train([folder], path)
    exported, unknown = Data(folder).to_classify(Model.load(TYPES_MODEL)), read_unknown(store)
    assert sorted(exported.rows.tolist()) == sorted(unknown.measures.tolist())
    assert sorted(map(bytes, exported.chips)) == sorted(map(bytes, unknown.chips))

    for group in sorted(folder.glob("group_*")):
        length_m = np.median([int(chip.name.split("m_")[0]) for chip in group.iterdir()])
        (named := folder / ("ship" if length_m > 60 else "boat")).mkdir(exist_ok=True)
        group.rename(named / group.name)
    recognition.train([folder], path, members=QUICK)
    mmsi = np.unique(read_store(store).mmsi)
    assert (seen_by(Model.load(path), mmsi) == ~held_back(mmsi)).all()
    scene = scene_of(51)
    _, labels, _, under = classified(path, scene, 2)
    kinds = np.array([vessel.type for vessel in scene.vessels] + [""])[under.vessel]
    assert np.mean(labels[kinds == "yacht"] == "boat") > 0.7
    assert np.mean(labels[kinds == "ferry"] == "ship") > 0.4

    capsys.readouterr()
    recognition.train([folder, store], path, members=QUICK, as_json=True)
    assert {"boat", "tug"} <= set(json.loads(capsys.readouterr().out)["classes"])
    classify(path, folder, as_json=True)
    assert json.loads(capsys.readouterr().out)["samples"][0]["length_m"] > 0

    edited = next(folder.glob("boat/*/*.png"))
    Image.new("L", (128, 128)).save(edited)
    with pytest.raises(InputError, match="do not edit"):
        recognition.train([folder], path)


def test_no_echo_of_a_held_back_vessel_is_offered_for_review(store):
    harvest, unknown = read_store(store), read_unknown(store)
    offered = np.isin(harvest.time_s + 1j * harvest.range_m, unknown.time_s + 1j * unknown.range_m)
    assert offered.sum() > 50
    assert not held_back(harvest.mmsi[offered]).any()


def test_a_folder_may_spell_a_known_class_its_own_way(store, tmp_path):
    folder = tmp_path / "review"
    learning.review(store, folder)
    for number, name in enumerate(("Non Vessel", "non-vessel", "High speed", "fish farm"), 1):
        (folder / f"group_{number:02}").rename(folder / name)
    recognition.train([folder], tmp_path / "a.npz", members=QUICK)
    assert set(Model.load(tmp_path / "a.npz").classes) == {"non_vessel", "high_speed", "fish farm"}


def test_six_seconds_are_too_little(data, tmp_path, runtime):

    store = tmp_path / "harvest.db"
    sapri("replay", next(data.rglob("halo_and_0183.pcap")), "--harvest", store)
    line = refusal("train", store, "-o", tmp_path / "model.npz")
    assert re.search(r": [1-6] seconds with \d+ vessels to train on are too little to learn from", line)
