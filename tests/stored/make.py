"""Makes one of each stored file in today's format, from the simulator: `python -m tests.stored.make`.

Run it when a format gets a new version. The files of older versions stay, and are never replaced.
"""

import shutil
import tempfile
from functools import partial
from pathlib import Path

from pipeline.in_process import run_in_process
from pipeline.messages import Command, Tick
from sapri.chain import radar_chain
from sapri.cli import app
from sapri.config import Config, RecognitionSettings
from sapri.harvest import store as harvest_format
from sapri.harvest.settings import HarvestSettings
from sapri.recording import format as recording_format
from sapri.recording.settings import RecorderSettings
from sapri.simulator import Own, Radar, Scene, Simulation, Vessel, traffic_scene
from sapri.taps import file as tap_format
from stages import model as model_format
from stages.settings import AcquisitionSettings

HERE = Path(__file__).parent
TURNS = 8
RADAR = Radar(spokes=256, cells=128, cell_m=15, beam_deg=4, pulse_m=40, bits=4, style="thresholded")
SCENE = Scene(
    vessels=(Vessel("tug", 35, 900, -600, 100, 4.0), Vessel("fishing", 22, -800, 700, 300, 3.0)),
    own=Own(15, 5.0),
    seed=3,
)


class EveryKind(Simulation):
    def __iter__(self):
        yield Tick(SCENE.start_s)
        yield from super().__iter__()
        yield Command("acknowledge", {"key": "cpa.1"})


def make_model(path):
    from sapri.models.examples import gather, sized_echoes
    from sapri.training import GateRecipe, MemberRecipe, Recipe, train_ensemble

    members = (MemberRecipe("gaussian_bayes"), MemberRecipe("perceptron"))
    recipe = Recipe(members, features=("measures",), gate=GateRecipe(0))
    train_ensemble(gather(sized_echoes, range(6)), recipe).save(path)


def make_recording(path, model):
    with tempfile.TemporaryDirectory() as folder:
        config = Config(
            acquisition=AcquisitionSettings(sector_deg=90),
            recognition=RecognitionSettings(Path(shutil.copy(model, folder))),
            recorder=RecorderSettings(Path(folder)),
        )
        run_in_process(radar_chain(partial(EveryKind, SCENE, RADAR, TURNS), config))
        (made,) = Path(folder).glob("*.mcap")
        shutil.copy(made, path)


def make_tap(path, recording, model):
    with tempfile.TemporaryDirectory() as folder:
        options = ["--input", recording, "--model", shutil.copy(model, folder), "--save", path]
        app(["tap", "features", *map(str, options)], standalone_mode=False)


def make_harvest(path):
    radar = Radar(512, 256, cell_m=16, beam_deg=2, pulse_m=30, bearing_error_deg=2)
    config = Config(harvest=HarvestSettings(path, max_per_vessel=2, max_unknown=4))
    run_in_process(radar_chain(partial(Simulation, traffic_scene(1, radar, 10), radar, TURNS), config))


if __name__ == "__main__":
    model = HERE / f"model-{model_format.VERSION}.npz"
    recording = HERE / f"recording-{recording_format.VERSION}.mcap"
    if not model.exists():
        make_model(model)
    if not recording.exists():
        make_recording(recording, model)
    if not (tap := HERE / f"tap-{tap_format.VERSION}.mcap").exists():
        make_tap(tap, recording, model)
    if not (harvest := HERE / f"harvest-{harvest_format.VERSION}.db").exists():
        make_harvest(harvest)
