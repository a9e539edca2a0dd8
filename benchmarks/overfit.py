"""Shows that nocs_rcnn learns: a small one, trained on a few frames, is scored on those same frames.

python -m benchmarks.overfit WORKSPACE OUT
"""

import argparse
import time
from pathlib import Path

import numpy as np

from hoc_pipeline.dataset.reader import Dataset, open_dataset
from hoc_pipeline.evaluation.predictions import predict_split
from hoc_pipeline.evaluation.printing import format_table, table_title
from hoc_pipeline.evaluation.tables import write_tables
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.training import train
from hoc_pipeline.models.weights import WEIGHTS_FILE, load_detector
from hoc_pipeline.storage.files import read_json

MAX_OCCLUSION = 0.4
SMALL = {"rcnn_backbone": "resnet18", "rcnn_channels": 64, "rcnn_long_side": 320, "rcnn_learning_rate": 0.02}


def few_frames(dataset: Dataset, per_category: int) -> Dataset:
    """The hand-held containers that look largest, which the halved image still resolves."""
    rows = dataset.manifest.select(["category", "grasp", "occlusion", "visible_px"]).to_pylist()
    largest_first = np.argsort([-row["visible_px"] for row in rows], kind="stable")
    held = [index for index in largest_first if rows[index]["grasp"] and rows[index]["occlusion"] <= MAX_OCCLUSION]
    by_category = ([index for index in held if rows[index]["category"] == category] for category in dataset.categories)
    return dataset.subset([index for indices in by_category for index in indices[:per_category]])


def main(workspace: Path, out: Path, steps: int, per_category: int) -> None:
    frames = few_frames(open_dataset(workspace, "train"), per_category)
    params = TrainParams.model_validate({"model": "nocs_rcnn", "steps": steps, **SMALL})
    start = time.process_time()
    train(frames, frames.subset([]), params, 0, out, out / "scratch")
    print(f"{len(frames)} frames, {steps} steps, {time.process_time() - start:.0f} CPU s")
    predict_split(load_detector(out / WEIGHTS_FILE), frames, out / "predictions")
    metrics = write_tables(out / "predictions", frames, out)
    for depth, solver in (("exact", "umeyama"), ("none", "epnp_g")):
        print(f"\n{table_title(depth, 'exact', solver)}\n{format_table(metrics[depth]['exact'][solver])}")
    print("\nWith sensor depth:", *(error["caption"] for error in read_json(out / "frame_errors.json")), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("out", type=Path, help="a folder for the weights, tables and overlays")
    parser.add_argument("--steps", type=int, default=900)
    parser.add_argument("--per-category", type=int, default=1)
    main(**vars(parser.parse_args()))
