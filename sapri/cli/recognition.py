"""The commands that train and judge a model."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pipeline.errors import InputError
from sapri.cli.options import AsJson, ClassColumn, GroupColumn, PixelSize, refuse_options
from sapri.cli.signals import exit_on_sigterm

if TYPE_CHECKING:
    from sapri.training import Recipe

HARVEST, SCENES = "harvested echoes", "a folder of scenes"
TRAINING_HELP = "A CSV table, a folder of chips, a harvest store, or scenes in images/ and labels/."
TrainingPath = Annotated[Path, Argument(metavar="DATA", help=TRAINING_HELP)]
RecipeName = Annotated[
    str, Option("--recipe", metavar="NAME", help="A preset, such as published, or a TOML file.")
]
Members = Annotated[str | None, Option(metavar="A,B", help="Methods, such as mlp,rbf,knn.")]
Combiner = Annotated[str | None, Option(metavar="NAME", help="Such as max_sum, vote or mlp_judge.")]
Features = Annotated[str | None, Option(metavar="A,B", help="For chips, such as measures,pixels,fields.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]


def train(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="DATA...", help=f"{TRAINING_HELP} A store and reviewed chips may be given together."
        ),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    recipe: RecipeName = "default",
    members: Members = None,
    combiner: Combiner = None,
    features: Features = None,
    class_column: ClassColumn = None,
    group_column: GroupColumn = None,
    pixel_m: PixelSize = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Train an ensemble of classifiers on labelled data."""
    from sapri.cli.reporting import check_model_path, progress, say

    check_model_path(output)

    from sapri.cli import learning
    from sapri.datasets import Data
    from sapri.datasets.review import is_review
    from sapri.datasets.scenes import holds_scenes
    from sapri.evaluation.protocol import describe
    from sapri.evaluation.tables import data_sentence
    from sapri.evaluation.tallies import tally
    from sapri.harvest.store import is_database
    from sapri.training import train_members

    data, chosen = paths[0], _recipe(recipe, members, combiner, features)
    if len(paths) > 1 or is_database(data) or (not holds_scenes(data) and is_review(data)):
        refuse_options(data, HARVEST, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        learning.train(paths, output, chosen, seed, as_json)
        return
    if holds_scenes(data):
        from sapri.cli import scenes

        refuse_options(data, SCENES, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        scenes.train(data, output, chosen, seed, as_json)
        return
    with progress("Training"):
        dataset = Data(data, class_column, group_column, pixel_m).labelled()
        committee = train_members(dataset, chosen, seed)
        model, answers = committee.model(), committee.out_of_fold()
    model.save(output.resolve())
    result = tally(committee.labels, answers.best, answers.label)
    report = {
        "model": str(output),
        "data": describe(dataset),
        "members": model.members,
        "combiner": model.combiner,
        "cross_validated": {key: round(value, 3) for key, value in result.items()},
    }
    if as_json:
        print(json.dumps(report))
        return
    name, spacing = shlex.quote(str(output)), f" --pixel-m {pixel_m:g}" if pixel_m else ""
    say(
        f"Trained {model.combiner} of {', '.join(model.members)} on {data_sentence(report)}.",
        "Cross-validated: {accuracy:.1f}% accuracy, {balanced_accuracy:.1f}% balanced.".format_map(result),
        "The same folds tuned it; sapri evaluate tests on unseen data.",
        f"Wrote {output}. To use it:",
        f"  sapri classify {name} DATA{spacing}",
        *[f"  sapri replay INPUT --model {name}{spacing}"] * (dataset.chips is not None),
    )


def evaluate(
    data: TrainingPath,
    repeats: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Splits: 10; 4 for a store, 1 for scenes.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="Also write an HTML page with charts.")
    ] = None,
    recipe: RecipeName = "default",
    members: Members = None,
    combiner: Combiner = None,
    features: Features = None,
    only_recipe: Annotated[
        bool, Option("--only-recipe", help="Train only the recipe's members, not every method.")
    ] = False,
    rank_features: Annotated[
        bool, Option("--rank-features", help="Rank a table's columns too; for chips it is always done.")
    ] = False,
    reject_high: Annotated[
        float | None, Option(metavar="X", help="An answer needs one score this high; by default 0.6.")
    ] = None,
    reject_low: Annotated[
        float | None, Option(metavar="X", help="And the other scores no higher than this; by default 0.4.")
    ] = None,
    class_column: ClassColumn = None,
    group_column: GroupColumn = None,
    pixel_m: PixelSize = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Compare classifiers and combiners on held-out labelled data."""
    from sapri.cli.reporting import check_page_path, print_report, progress, write_page

    if report:
        check_page_path(report)

    from sapri import evaluation
    from sapri.cli import learning
    from sapri.datasets import Data
    from sapri.datasets.scenes import holds_scenes
    from sapri.harvest.store import is_database

    chosen = _with_thresholds(_recipe(recipe, members, combiner, features), high=reject_high, low=reject_low)
    if is_database(data):
        refuse_options(data, HARVEST, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        refuse_options(data, HARVEST, report=report, rank_features=rank_features)
        learning.evaluate(data, chosen, repeats or 4, seed, as_json)
        return
    if holds_scenes(data):
        from sapri.cli import scenes

        refuse_options(data, SCENES, class_column=class_column, group_column=group_column, pixel_m=pixel_m)
        refuse_options(data, SCENES, report=report, rank_features=rank_features)
        refuse_options(data, SCENES, reject_high=reject_high, reject_low=reject_low)
        scenes.evaluate(data, chosen, repeats or 1, seed, as_json)
        return
    repeats = repeats or 10
    source = Data(data, class_column, group_column, pixel_m)
    with exit_on_sigterm(), progress("Evaluating", repeats) as advance:
        dataset = source.labelled()
        ranked = rank_features or dataset.chips is not None
        plan = evaluation.Plan(chosen, repeats, seed, not only_recipe, ranked)
        result = evaluation.evaluate(dataset, plan, source.shortcuts(), on_split=advance)
    if as_json:
        print(json.dumps(result), flush=True)
    else:
        print_report(result)
    if report:
        write_page(result, report)


def _recipe(name: str, members: str | None, combiner: str | None, features: str | None) -> "Recipe":
    """The named recipe, with the options laid over it."""
    from sapri.training import load_recipe, recipe_of

    recipe = load_recipe(name)
    asked = recipe_of(_names(members or "mlp"), combiner or recipe.combiner, features and _names(features))
    return replace(
        recipe,
        members=asked.members if members else recipe.members,
        combiner=asked.combiner,
        features=asked.features or recipe.features,
    )


def _names(text: str) -> list[str]:
    return text.replace(",", " ").split()


def _with_thresholds(recipe: "Recipe", **thresholds: float | None) -> "Recipe":
    given = {name: value for name, value in thresholds.items() if value is not None}
    try:
        return replace(recipe, reject=replace(recipe.reject, **given))
    except ValueError:
        raise InputError("--reject-high and --reject-low must be from 0 to 1") from None
