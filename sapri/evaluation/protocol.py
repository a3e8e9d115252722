"""Runs a trial on each of several splits, and averages them."""

import os
from collections.abc import Callable, Mapping

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from sapri.evaluation.baselines import ranking
from sapri.evaluation.splits import make_splits, numbered
from sapri.evaluation.tallies import REJECTED_PERCENT, Figures, averaged
from sapri.evaluation.trial import Plan, run_trial
from sapri.training import Dataset
from stages.messages import Floats


def evaluate(
    dataset: Dataset,
    plan: Plan,
    shortcuts: Mapping[str, Floats] | None = None,
    *,
    cores: int | None = None,
    on_split: Callable[[], object] = lambda: None,
) -> Figures:
    """The report, as JSON holds it. But for the times, it is the same on any number of cores."""
    splits = make_splits(dataset, plan.repeats, plan.seed)
    workers = min(cores or len(os.sched_getaffinity(0)), len(splits))
    jobs = (delayed(run_trial)(dataset, split, plan, shortcuts or {}) for split in splits)
    trials = []
    for trial in Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)(jobs):
        trials.append(trial)
        on_split()
    means = averaged(trials)
    return {
        "data": describe(dataset),
        "repeats": plan.repeats,
        "seed": plan.seed,
        "members": list(plan.recipe.names),
        "combiner": plan.recipe.combiner,
        "reject": {"high": plan.recipe.reject.high, "low": plan.recipe.reject.low},
        "rejected_percent": list(REJECTED_PERCENT),
        **means,
        "feature_ranking": ranking(means["feature_ranking"]),
    }


def describe(dataset: Dataset) -> Figures:
    classes, samples = numbered(dataset)
    return {
        "name": dataset.name,
        "samples": len(dataset),
        "measures": len(dataset.measures),
        "classes": dict(zip(classes, np.bincount(samples.labels).tolist(), strict=True)),
        "groups": None if dataset.groups is None else len(np.unique(dataset.groups)),
    }
