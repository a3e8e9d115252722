"""`train` and `evaluate` for a folder of scenes."""

import json
import shlex
from pathlib import Path
from typing import Any

from sapri.cli.reporting import progress, say
from sapri.datasets.scenes import read_scenes
from sapri.evaluation.scenes import evaluate_scenes, scores
from sapri.training import Recipe
from sapri.training.scenes import train_on_scenes


def train(folder: Path, output: Path, recipe: Recipe, seed: int, as_json: bool) -> None:
    with progress("Training"):
        scenes = read_scenes(folder)
        trained = train_on_scenes(scenes, recipe, seed)
    model, result = trained.model, scores(scenes, trained.claims)
    model.save(output.resolve())
    if as_json:
        ensemble = {"members": model.members, "combiner": model.combiner}
        print(json.dumps({"model": str(output), **ensemble, "cross_validated": result}))
        return
    say(f"Trained {model.combiner} of {', '.join(model.members)} to find ships. Cross-validated:")
    _print_scores(result)
    say(
        "The same folds tuned it; sapri evaluate tests on unseen scenes.",
        f"Wrote {output}. To use it:",
        f"  sapri replay IMAGE... --model {shlex.quote(str(output))} --plots FILE",
    )


def evaluate(folder: Path, recipe: Recipe, repeats: int, seed: int, as_json: bool) -> None:
    with progress("Evaluating", repeats) as advance:
        result = evaluate_scenes(read_scenes(folder), recipe, repeats, seed, advance)
    if as_json:
        print(json.dumps({"repeats": repeats, "held_out": result}))
        return
    say(f"On a fifth of the scenes, held out of training{f', {repeats} times' * (repeats > 1)}:")
    _print_scores(result)


def _print_scores(result: dict[str, Any]) -> None:
    print(f"{'':12}{'scenes':>8}{'ships':>8}{'precision':>11}{'recall':>8}{'F1':>8}")
    for kind, score in result.items():
        figures = "{scenes:8,}{ships:8,}{precision:11.3f}{recall:8.3f}{f1:8.3f}".format_map(score)
        print(f"{kind.replace('_', ' '):12}{figures}")
