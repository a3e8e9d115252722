"""How long each classifier takes to train and to answer, and the default three against scikit-learn."""

import time
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks.common import SHARED, heading, race, row
from sapri.training.folds import make_folds
from sapri.training.tuning import train_member
from stages.classifiers.method import Samples
from stages.classifiers.scorer import METHODS, Scorer
from stages.messages import Singles

DEFAULT = ("mlp", "rbf", "cascade_correlation")
CALLS, MANY = 200, 20_000


def repeated(score: Callable[[Singles], object], rows: Singles, calls: int = 1) -> Callable[[], object]:
    return lambda: [score(rows) for _ in range(calls)]


def main() -> None:
    table = np.loadtxt(SHARED / "data/tables/vehicle.csv", str, delimiter=",", skiprows=1)
    rows = table[:, :-1].astype(np.float32)
    classes, labels = np.unique(table[:, -1], return_inverse=True)
    samples = Samples(rows.astype(float), labels, len(classes))
    folds = make_folds(samples, classes.tolist(), None, 0)
    ten, many = rows[:10], np.resize(rows, (MANY, rows.shape[1]))

    heading("Member", "Training, s", "Rows a second", "Ten rows, µs", "scikit-learn, µs", "Ratio")
    total = np.zeros(4)
    with threadpool_limits(1):
        for name in METHODS:
            start = time.process_time()
            arrays = train_member(name, samples, folds, 0).arrays
            training_s, score = time.process_time() - start, Scorer(name, arrays)
            (many_s,) = race(repeated(score, many), rounds=3)
            contestants: list[Callable[[Singles], object]] = [score]
            if name in DEFAULT:
                # It has no RBF network or cascade, so the peer is its MLP with as many hidden units.
                units = arrays["hidden"].size // arrays["hidden"].shape[-2]
                peer = make_pipeline(StandardScaler(), MLPClassifier(units, max_iter=1))
                with warnings.catch_warnings(action="ignore"):
                    contestants.append(peer.fit(rows, labels).predict_proba)
            ten_s = np.array(race(*(repeated(each, ten, CALLS) for each in contestants))) / CALLS
            report(name, training_s, many_s, *ten_s)
            if name in DEFAULT:
                total += (training_s, many_s, *ten_s)
    report("the default three", *total)


def report(name: str, training_s: float, many_s: float, ten_s: float, peer_s: float | None = None) -> None:
    against = (f"{peer_s * 1e6:.0f}", f"{peer_s / ten_s:.1f}x") if peer_s else ("", "")
    row(name, f"{training_s:.1f}", f"{MANY / many_s:,.0f}", f"{ten_s * 1e6:.0f}", *against)
