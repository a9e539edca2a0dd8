"""The validation score that a training reaches for its CPU time, beside an earlier release's. See docs/training.md."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import click

from hoc_pipeline.dataset.reader import open_dataset
from hoc_pipeline.models.validation import validate, validation_score
from hoc_pipeline.models.weights import WEIGHTS_FILE, load_detector

# It runs in either checkout, with no validation frames, so that only the steps are timed.
PROGRAM = """
import sys, time
from pathlib import Path
from hoc_pipeline import open_dataset
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.training import train

frames, out, started = open_dataset(sys.argv[1], "train"), Path(sys.argv[3]), time.process_time()
train(frames, frames.subset([]), TrainParams(steps=int(sys.argv[2]), workers=0), 0, out, out)
print(time.process_time() - started)
"""
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("workspace", type=FOLDER)
@click.option("--run", "runs", type=(FOLDER, int), multiple=True, required=True, help="A checkout, and its steps.")
def main(workspace: Path, runs: list[tuple[Path, int]]) -> None:
    """WORKSPACE was built by the earliest of the checkouts. Each trains on one thread, and this one scores them all."""
    click.echo("| Checkout | Steps | CPU seconds | val_score |\n|---|---|---|---|")
    for code, steps in runs:
        with tempfile.TemporaryDirectory() as out:
            command = [sys.executable, "-c", PROGRAM, str(workspace), str(steps), out]
            environment = os.environ | {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(code)}
            seconds = float(subprocess.check_output(command, cwd=code, env=environment))
            score = validation_score(validate(load_detector(Path(out, WEIGHTS_FILE)), open_dataset(workspace, "val")))
        click.echo(f"| {code.name} | {steps} | {seconds:.0f} | {score:.1f} |")


if __name__ == "__main__":
    main()
