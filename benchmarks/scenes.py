"""Trains on four fifths of the real SAR scenes, and scores `sapri replay` on every fifth."""

import tempfile
import time
from pathlib import Path

from benchmarks.common import SHARED, heading, row, sapri, tool

SCENES = SHARED / "data" / "ship_scenes"


def main() -> None:
    score, images = tool("score_boxes").score, sorted((SCENES / "images").iterdir())
    unseen, land = images[::5], set((SCENES / "with_land.txt").read_text().split())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, plots = folder / "model", folder / "plots.jsonl"
        (folder / "labels").symlink_to(SCENES / "labels")
        (folder / "images").mkdir()
        for image in set(images) - set(unseen):
            (folder / "images" / image.name).symlink_to(image)
        start = time.monotonic()
        sapri("train", folder, "-o", model)
        training_s = time.monotonic() - start
        report = sapri("replay", *unseen, "--model", model, "--plots", plots)
        heading("Scenes", "Number", "Precision", "Recall", "F1")
        for kind, own in (
            ("All", unseen),
            ("Open sea", [image for image in unseen if image.stem not in land]),
            ("With land", [image for image in unseen if image.stem in land]),
        ):
            row(kind, len(own), *score(plots, SCENES / "labels", own).values())
    print(
        f"\nTraining: {training_s:.0f} s. The chain: {1000 * report['wall_s'] / len(unseen):.0f} ms a scene."
    )
