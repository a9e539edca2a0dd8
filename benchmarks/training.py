"""The time of a training step, alone and beside a second training. See docs/training.md."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import click

from hoc_pipeline.machine.tuning import tune_process_for_training

FRAMES, WARM_UP_STEPS = 40, 8  # few frames, so that all have been cut into layers when the timing starts


def seconds_per_step(workspace: Path, steps: int, workers: int | None) -> float:
    tune_process_for_training()
    from hoc_pipeline.dataset.reader import open_dataset
    from hoc_pipeline.models.crop_net.model import CropNet
    from hoc_pipeline.models.params import TrainParams
    from hoc_pipeline.models.training import train

    frames, schedule, starts = open_dataset(workspace, "train"), CropNet.schedule, []

    def timed_schedule(*arguments: object) -> None:
        starts.append(time.perf_counter())
        schedule(*arguments)  # type: ignore[arg-type]

    params = TrainParams(steps=WARM_UP_STEPS + steps + 1, workers=workers)
    with tempfile.TemporaryDirectory() as folder, patch.object(CropNet, "schedule", timed_schedule):
        train(frames.subset(range(FRAMES)), frames.subset([]), params, 0, Path(folder), Path(folder))
    return (starts[-1] - starts[WARM_UP_STEPS]) / steps


@click.command(context_settings={"show_default": True})
@click.argument("workspace", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--steps", default=20, type=click.IntRange(min=1))
@click.option("--workers", type=click.IntRange(min=0), help="As train.workers.")
def main(workspace: Path, steps: int, workers: int | None) -> None:
    def slowest_of(runs: int) -> float:
        with ProcessPoolExecutor(runs, multiprocessing.get_context("spawn")) as pool:
            return max(pool.map(seconds_per_step, [workspace] * runs, [steps] * runs, [workers] * runs))

    alone, together = slowest_of(1), slowest_of(2)
    click.echo(f"{alone:.2f} s a step alone, {together:.2f} s beside another: {together / alone:.1f} times as long.")


if __name__ == "__main__":
    main()
