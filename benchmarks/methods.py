"""Each detector beside OpenCV, and each classifier and `sapri.Ensemble` beside scikit-learn."""

import os
import time
import warnings
from collections import deque
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import sapri
from benchmarks.common import heading, row, tool
from benchmarks.detectors import CHOICES
from benchmarks.doors import ROWS, SEED, Cost, called, samples, table
from sapri.training.folds import make_folds
from sapri.training.tuning import train_member
from stages.classifiers.method import Samples
from stages.classifiers.scorer import METHODS, Scorer
from stages.messages import Frame
from stages.segmentation.stage import Segmenter
from stages.settings import SegmentationSettings

TURN_SIZES = ((512, 448, 20), (4096, 5120, 1300))  # spokes, cells and echoes; the usual turn is 2048 x 1024
SECTORS = 8
ASKED = (10, 20_000)
TRAINED = 800
NETWORKS = ("mlp", "rbf", "cascade_correlation")
PEERS = {
    "perceptron": LogisticRegression,
    "gaussian_bayes": partial(QuadraticDiscriminantAnalysis, reg_param=0.01),
    "knn": KNeighborsClassifier,
    "threshold_tree": DecisionTreeClassifier,
}


def detection(choice: tuple[str, str], video: np.ndarray) -> Cost:
    stage, turns = Segmenter(SegmentationSettings(*choice)), count()
    angle_deg = (np.arange(len(video)) + 0.5) * 360 / len(video)

    def segment() -> None:
        columns = video, 2.5 * (next(turns) + angle_deg / 360), angle_deg, angle_deg * np.nan
        for rows, *rest in zip(*(np.split(column, SECTORS) for column in columns), strict=True):
            deque(stage.process(Frame(rows, 255.0, 0.0, 5.0, *rest)), 0)

    if video.size < 10**6:
        segment()  # loads the compiled loops
    return called(video.size, segment, partial(tool("reference_detectors").with_opencv, video))


def peer_of(name: str, arrays: dict[str, np.ndarray]) -> BaseEstimator | None:
    if name in NETWORKS:  # it has no RBF network or cascade, so the peer is its MLP with as many hidden units
        return MLPClassifier(arrays["hidden"].size // arrays["hidden"].shape[-2], max_iter=1)
    return PEERS[name]() if name in PEERS else None


def answering(ours, peer: BaseEstimator | None) -> list[Cost]:
    rows, labels = samples(TRAINED)
    theirs = peer and make_pipeline(StandardScaler(), peer).fit(rows, labels).predict_proba
    batches = [np.resize(rows, (count, rows.shape[1])).astype(np.float32) for count in ASKED]
    return [called(each.nbytes, partial(ours, each), theirs and partial(theirs, each)) for each in batches]


def trained(name: str, size: int) -> tuple[dict[str, np.ndarray], float]:
    rows, labels = samples(size)
    data, start_s = Samples(rows, labels, 5), time.process_time()
    member = train_member(name, data, make_folds(data, list("abcde"), None, SEED), SEED)
    return member.arrays, time.process_time() - start_s


def main() -> None:
    print(f"Seed {SEED}.")
    show, write = table("Detector, denoising", "OpenCV"), tool("noisy_video").write
    videos = [write(Path(os.devnull), *size, 0, SEED)[0] for size in TURN_SIZES]
    for choice in CHOICES:
        show("`{}`, `{}`".format(*choice), *(detection(choice, video) for video in videos))

    show, networks, training_s = table("Classifier", "scikit-learn"), [], {}
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for name in METHODS:
            arrays, usual_s = trained(name, TRAINED)
            training_s[name] = trained(name, ROWS[0])[1], usual_s, trained(name, ROWS[1])[1]
            show(f"`{name}`", *answering(Scorer(name, arrays), peer_of(name, arrays)))
            if name in NETWORKS:
                networks.append((name, peer_of(name, arrays)))
        ensemble = sapri.Ensemble(random_state=SEED).fit(*samples(TRAINED))
        show(
            "`sapri.Ensemble`", *answering(ensemble.predict_proba, VotingClassifier(networks, voting="soft"))
        )
    print()
    heading("Training, s", *(f"{size:,} rows" for size in (ROWS[0], TRAINED, ROWS[1])))
    for name, times_s in training_s.items():
        row(f"`{name}`", *(f"{each_s:.2f}" for each_s in times_s))
