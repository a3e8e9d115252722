"""The recipes that have a name."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

from pipeline.errors import InputError
from sapri.training.recipe import DEFAULT, MemberRecipe, Recipe


def _published() -> Recipe:
    from sapri.training.tuning import PUBLISHED  # imports scikit-learn, which classifying does without

    return Recipe(
        tuple(MemberRecipe(name, settings=dict(PUBLISHED[name]), calibrate=False) for name in DEFAULT.names)
    )


_MLP, _RBF, _GROWN = DEFAULT.members
PRESETS: Final[dict[str, Callable[[], Recipe]]] = {
    "default": Recipe,
    "published": _published,
    "bagged": lambda: Recipe((MemberRecipe("mlp", bootstrap=True),) * 5),
    "folds": lambda: Recipe(tuple(MemberRecipe("mlp", fold=fold) for fold in (1, 2, 3, 4))),
    "cascade": lambda: Recipe((MemberRecipe("mlp", "cascade", after=(_RBF,)),)),
    "steered": lambda: Recipe((MemberRecipe("rbf", "steered", after=(_MLP,), sure=0.9),)),
    "hierarchy": lambda: Recipe((MemberRecipe("mlp", "hierarchy", after=(_RBF, _GROWN)), _RBF)),
}


def load_recipe(name_or_path: str | Path) -> Recipe:
    """A preset, or a TOML file."""
    if str(name_or_path) in PRESETS:
        return PRESETS[str(name_or_path)]()
    if not Path(name_or_path).exists():
        raise InputError(f"{name_or_path}: neither a file nor a preset ({', '.join(PRESETS)})")
    from sapri.config import read_toml

    return read_toml(Path(name_or_path), Recipe)
