"""Trains an ensemble, and runs one on a dataset."""

from sapri.training.answers import classify
from sapri.training.committee import Committee
from sapri.training.dataset import Dataset
from sapri.training.ensemble import train_ensemble, train_members
from sapri.training.presets import PRESETS, load_recipe
from sapri.training.recipe import (
    COMBINERS,
    DEFAULT,
    GateRecipe,
    MemberRecipe,
    Recipe,
    RejectRecipe,
    recipe_of,
)
from stages.combiner.fusion import Answers
from stages.combiner.rule import reject_rule

__all__ = [
    "COMBINERS",
    "DEFAULT",
    "PRESETS",
    "Answers",
    "Committee",
    "Dataset",
    "GateRecipe",
    "MemberRecipe",
    "Recipe",
    "RejectRecipe",
    "classify",
    "load_recipe",
    "recipe_of",
    "reject_rule",
    "train_ensemble",
    "train_members",
]
