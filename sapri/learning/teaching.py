"""From harvested vessels and reviewed echoes to a model."""

from dataclasses import dataclass, replace
from typing import Any, Final

import numpy as np

from sapri.learning import lengths, syllabus, vessels
from sapri.learning.amendments import SCREEN, fit_screen
from sapri.learning.classes import spelled_alike
from sapri.training import Dataset, Recipe, train_ensemble
from sapri.training.committee import quietly
from stages.messages import MEASURES, NON_VESSEL
from stages.model import Model, Part

MOST_ECHOES: Final = 12_000  # more of the same vessels teach little


@dataclass(frozen=True, eq=False)
class Taught:
    model: Model
    report: dict[str, Any]


def teach(harvested: Dataset | None, reviewed: Dataset | None, recipe: Recipe, seed: int) -> Taught:
    """Every choice is made on the given echoes alone."""
    seed %= 2**32
    lessons = [replace(reviewed, labels=spelled_alike(np.asarray(reviewed.labels)))] if reviewed else []
    trained_on = {"reviewed": bool(reviewed)}
    parts = {vessels.PART: Part(trained_on, {})}
    report: dict[str, Any] = {}
    with quietly():
        if harvested is not None:
            harvested = vessels.thinned(harvested, MOST_ECHOES, seed)
            plan = syllabus.plan(harvested, seed)
            lessons.append(plan.echoes)
            parts[vessels.PART] = Part(trained_on, {"mmsi": np.unique(np.asarray(harvested.groups))})
            arrays, errors = lengths.learn_length(harvested, seed)
            if arrays:
                parts[lengths.PART] = Part({}, arrays)
            report = {
                "kind": plan.kind,
                "why_not_types": plan.why_not_types,
                "vessels": syllabus.vessel_counts(plan.echoes),
                "too_few": plan.too_few,
                "doubted": plan.doubted,
                "length_error": errors,
                "length_learned": bool(arrays),
            }
        echoes = _joined(lessons)
        parts[SCREEN] = fit_screen(echoes.rows[echoes.labels != NON_VESSEL])
    model = train_ensemble(echoes, replace(recipe, features=recipe.features or syllabus.FEATURES), seed)
    report |= {"echoes": len(echoes), "classes": list(model.classes)}
    return Taught(replace(model, parts=model.parts | parts), report)


def _joined(lessons: list[Dataset]) -> Dataset:
    columns: dict[str, Any] = {
        name: np.concatenate([getattr(lesson, name) for lesson in lessons])
        for name in ("rows", "labels", "chips", "groups", "cell_m")
    }
    return Dataset(MEASURES, **columns, name=" and ".join(lesson.name for lesson in lessons))
