"""What to train: the members, their combiner and the gate."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from pipeline.errors import InputError
from sapri.training.folds import FOLDS
from stages.classifiers.scorer import METHODS
from stages.combiner.rule import HIGH, LOW
from stages.combiner.rules import RULES
from stages.feature_sets import FEATURE_SETS
from stages.model import MAX_MEMBERS, MAX_NESTING

COMBINERS: Final = tuple(RULES)
MAX_CLASSIFIERS: Final = 64  # nested ones included


def check_names(what: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"there is no {what} {name!r}; choose from {', '.join(known)}")


def _check_features(features: tuple[str, ...] | None) -> None:
    if features is not None:
        check_names("feature set", features, FEATURE_SETS)
        if not features or len(set(features)) < len(features):
            raise ValueError("features must name at least one set, and each only once")


@dataclass(frozen=True)
class MemberRecipe:
    method: str  # the kind of classifier, such as `mlp`
    name: str = ""  # by default the method's, numbered where it repeats
    # The method's settings that are fixed; the others are tuned.
    settings: dict[str, Any] = field(default_factory=dict)
    features: tuple[str, ...] | None = None  # its feature sets; by default the recipe's
    calibrate: bool = True  # fit a temperature to its scores
    bootstrap: bool = False  # train on a resample of the groups
    fold: int | None = None  # train without this fold, counted from 1
    after: tuple["MemberRecipe", ...] = ()  # members whose mean score is a further input of this one
    sure: float | None = None  # makes `after` steer instead: they answer where they reach this score, up to 1

    def __post_init__(self) -> None:
        check_names("method", [self.method], METHODS)
        _check_features(self.features)
        if self.settings:
            from sapri.training.tuning import settings_to_try

            try:
                settings_to_try(self.method, self.settings)
            except InputError as error:
                raise ValueError(str(error)) from None
        if self.name and not (self.name.isascii() and self.name.isidentifier() and len(self.name) <= 32):
            raise ValueError(f"the name {self.name!r} must be a word of up to 32 letters, digits and _")
        if self.fold is not None and not 1 <= self.fold <= FOLDS:
            raise ValueError(f"fold must be from 1 to {FOLDS}")
        if self.sure is not None and not (self.after and 0 < self.sure <= 1):
            raise ValueError("sure must be above 0 and at most 1, on a member that comes after others")
        if self.depth > MAX_NESTING:
            raise ValueError(f"members are nested over {MAX_NESTING} deep")

    @property
    def depth(self) -> int:
        return 1 + max((earlier.depth for earlier in self.after), default=0)

    @property
    def classifiers(self) -> int:
        return 1 + sum(earlier.classifiers for earlier in self.after)


@dataclass(frozen=True)
class RejectRecipe:
    high: float = HIGH  # an answer needs one score this high, from 0 to 1
    low: float = LOW  # and all others no higher than this

    def __post_init__(self) -> None:
        if not (0 <= self.low <= 1 and 0 <= self.high <= 1):
            raise ValueError("high and low must be from 0 to 1")


@dataclass(frozen=True)
class GateRecipe:
    refuse: float = 0.05  # the share of known samples to call unknown, up to 0.5; 0 for no gate

    def __post_init__(self) -> None:
        if not 0 <= self.refuse <= 0.5:
            raise ValueError("refuse must be from 0 to 0.5")


@dataclass(frozen=True)
class Recipe:
    # 1 to 32; by default `mlp`, `rbf` and `cascade_correlation`.
    members: tuple[MemberRecipe, ...] = tuple(map(MemberRecipe, ("mlp", "rbf", "cascade_correlation")))
    combiner: str = "max_sum"  # the rule that joins the members' scores
    # The feature sets of members that name none; by default those that suit the data.
    features: tuple[str, ...] | None = None
    reject: RejectRecipe = RejectRecipe()  # the reject rule, for the combiners that use it
    gate: GateRecipe = GateRecipe()  # what answers `unknown` for a stranger

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012

    def __post_init__(self) -> None:
        check_names("combiner", [self.combiner], RULES)
        _check_features(self.features)
        if not 1 <= len(self.members) <= MAX_MEMBERS:
            raise ValueError(f"an ensemble has 1 to {MAX_MEMBERS} members")
        if sum(member.classifiers for member in self.members) > MAX_CLASSIFIERS:
            raise ValueError(f"an ensemble has at most {MAX_CLASSIFIERS} classifiers, nested ones included")
        if len(set(self.names)) < len(self.names):
            raise ValueError(f"two members have one name, among {', '.join(self.names)}")

    @property
    def names(self) -> tuple[str, ...]:
        """Of the members: mlp, rbf, mlp_2."""
        plain = [member.name or member.method for member in self.members]
        counts = [plain[: index + 1].count(name) for index, name in enumerate(plain)]
        return tuple(
            name if member.name or count == 1 else f"{name}_{count}"
            for member, name, count in zip(self.members, plain, counts, strict=True)
        )


DEFAULT: Final = Recipe()


def recipe_of(
    methods: Iterable[str], combiner: str = "max_sum", features: Sequence[str] | None = None
) -> Recipe:
    """A parallel ensemble, from a user's options."""
    try:
        return Recipe(tuple(map(MemberRecipe, methods)), combiner, tuple(features) if features else None)
    except ValueError as error:
        raise InputError(str(error)) from None
