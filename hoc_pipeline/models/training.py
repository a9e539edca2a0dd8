"""The training loop that both models share."""

import csv
import io
import math
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, Dataset

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.machine.bars import long_bar
from hoc_pipeline.machine.threads import small_arrays_on_one_thread
from hoc_pipeline.models.calibrating import MOST_CONTAINERS, calibrate
from hoc_pipeline.models.checkpoints import CHECKPOINT_FILE, RunState
from hoc_pipeline.models.devices import (
    MAX_CPU_WORKERS,
    Cores,
    Team,
    best_device,
    divided_cores,
    fast_dtype,
    joined_team,
    mixed_precision,
    to_device,
    torch_threads,
)
from hoc_pipeline.models.fine_tuning import rate_share, starting_model, take_over
from hoc_pipeline.models.interface import Batch, Batches, Frames, PoseModel
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.real_frames import RealFrames
from hoc_pipeline.models.validation import MAX_CONTAINERS, ValidatedFrame, validate, validation_score
from hoc_pipeline.models.weights import WEIGHTS_FILE, model_class, placed, save_weights
from hoc_pipeline.storage.files import write_text

CURVES_FILE = "curves.csv"
CURVE_ROWS = 100
CHECKPOINT_EVERY_S = 30.0
MAX_GRADIENT_NORM = 5.0  # the paper's
# Validating costs as much as tens of steps, so short runs do it seldom.
STEPS_PER_VALIDATION, MAX_VALIDATIONS = 700, 6
STEPS_PER_CALIBRATED_CONTAINER = 8  # long runs can afford more frames than a validation takes


def train(
    train_set: Frames,
    val_set: Frames,
    params: TrainParams,
    seed: int,
    out: Path,
    scratch: Path,
    real: RealFrames | None = None,
) -> dict[str, Any]:
    """Writes the weights that score best on `val_set`, and the loss curves, to `out`.

    A checkpoint in `scratch` from the same data, params and seed is resumed. Under torchrun every process calls this
    with the same `scratch` and gets the same summary; only the first one writes.
    """
    if not len(train_set):
        raise HocError("The training split has no frames. Put an object under `train` in splits.yaml.")
    device = best_device()
    with joined_team(device) as team, torch.random.fork_rng([device] if device.type == "cuda" else []):
        start = starting_model(params)
        torch.manual_seed(derive_seed(seed, "initial weights"))
        kind = model_class(params.model)
        config = kind.configure(params)
        if start:
            config |= {key: start.config[key] for key in kind.SHAPE_KEYS} | {"rate_share": rate_share(start, train_set)}
        if pictures := {*(start.trained_pictures if start else ()), *(real.digests if real else ())}:
            config["trained_pictures"] = sorted(pictures)
        model = placed(kind(config, prior_diagonals_m(train_set)), device)
        scaler = torch.amp.GradScaler(device.type, enabled=fast_dtype(device) == torch.float16)
        run_id = _run_id(train_set, val_set, params, seed, team) + (real.fingerprint if real else "")
        state = RunState(run_id, model, model.optimizer(), scaler)
        state.restore(scratch / CHECKPOINT_FILE)
        if len(set(team.gathered(state.progress.step))) > 1:
            raise HocError(f"{scratch}: the processes found different checkpoints. Give them one shared workspace.")
        if state.progress.step == 0 and start:
            take_over(model, start)
        elif state.progress.step == 0:
            model.load_pretrained(params)
        cores = divided_cores(model.batch_share, device)
        run = _Run(model, state, team, cores, val_set, params, seed, scratch / CHECKPOINT_FILE)
        with small_arrays_on_one_thread(), _temporary_folder(scratch / f"batches-{team.rank}") as folder:
            run.finish(model.batches(train_set, params, seed, folder, real, start))
        if team.leads:
            model.load_state_dict(state.best_weights)
            containers = int(np.clip(params.steps // STEPS_PER_CALIBRATED_CONTAINER, MAX_CONTAINERS, MOST_CONTAINERS))
            model.config["calibration"] = asdict(calibrate(model.eval(), val_set, containers, run.best_validation))
            save_weights(out / WEIGHTS_FILE, params.model, model)
            _write_curves(out / CURVES_FILE, state.progress.curves)
        summary = {
            "model": params.model,
            "steps": params.steps,
            "train_frames": len(train_set),
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "device": device.type,
            "processes": team.size,
            "best_step": state.progress.best_step,
            "val_score": state.progress.best_score,
            "loss": state.progress.curves[-1]["loss"],
        }
        return team.gathered(summary)[0]


def prior_diagonals_m(frames: Frames) -> dict[str, float]:
    """Each category's mean box diagonal. A category with no containers gets the mean of all."""
    diagonals = np.linalg.norm(frames.containers["size"].to_pylist(), axis=1)
    categories = np.array(frames.containers["category"].to_pylist())
    return {
        name: float(diagonals[categories == name].mean() if name in categories else diagonals.mean())
        for name in frames.categories
    }


@dataclass(frozen=True)
class _Run:
    model: PoseModel
    state: RunState
    team: Team
    cores: Cores
    val_set: Frames
    params: TrainParams
    seed: int
    checkpoint: Path
    best_validation: list[ValidatedFrame] = field(default_factory=list)  # of the best weights, unless it was resumed

    def finish(self, batches: Batches) -> None:
        """Takes the steps that are left."""
        progress, steps = self.state.progress, self.params.steps
        # Wrapped before the schedule freezes anything, so that stages freed later are averaged too.
        network = DistributedDataParallel(self.model, find_unused_parameters=True) if self.team.size > 1 else self.model
        validations = _spread(min(MAX_VALIDATIONS, max(1, steps // STEPS_PER_VALIDATION)), steps)
        rows = _spread(CURVE_ROWS, steps) | validations
        saved_at = time.monotonic()
        self.model.train()
        with long_bar("Training", "step", progress.step, steps, shown=self.team.leads) as bar:
            for batch in self._loader(batches):
                with torch_threads(self.cores.threads):
                    progress.count(self._step(network, batch))
                bar.update()
                if progress.step in rows:
                    progress.end_row()
                    bar.set_postfix(loss=progress.curves[-1]["loss"], val=progress.best_score, refresh=False)
                if self.team.leads and progress.step in validations:
                    self._validate()
                if self.team.leads and time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                    self.state.save(self.checkpoint)
                    saved_at = time.monotonic()

    def _loader(self, batches: Batches) -> DataLoader:
        workers = self.cores.workers if self.params.workers is None else self.params.workers
        on_gpu = self.model.device.type == "cuda"
        return DataLoader(
            _BatchOfStep(batches, self.seed, self.team.rank),
            batch_size=None,
            sampler=range(self.state.progress.step, self.params.steps),
            num_workers=workers,
            prefetch_factor=max(1, MAX_CPU_WORKERS // workers) if workers and not on_gpu else None,
            worker_init_fn=_start_worker,
            pin_memory=on_gpu,
        )

    def _step(self, network: torch.nn.Module, batch: Batch) -> dict[str, float]:
        optimizer, scaler, step = self.state.optimizer, self.state.scaler, self.state.progress.step
        torch.manual_seed(derive_seed(self.seed, "step", step, self.team.rank))
        self.model.schedule(optimizer, step, self.params.steps)
        with mixed_precision(self.model.device):
            losses = network(to_device(batch, self.model.device))
        terms = torch.stack([loss.float() for loss in losses.values()])
        optimizer.zero_grad()
        scaler.scale(terms.sum()).backward()
        scaler.unscale_(optimizer)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), MAX_GRADIENT_NORM)
        values = dict(zip(losses, terms.tolist(), strict=True))  # only now, as it waits for the GPU
        if not math.isfinite(sum(values.values())):
            raise HocError(f"Training diverged at step {step}. Run `hoc verify`; if it passes, try another seed.")
        scaler.step(optimizer)
        scaler.update()
        return values

    def _validate(self) -> None:
        """Keeps the weights unless earlier ones scored better. With no validation frames, the last are kept."""
        progress, score = self.state.progress, None
        if validated := validate(self.model.eval(), self.val_set):
            score = progress.curves[-1]["val_score"] = round(validation_score(validated), 3)
        self.model.train()
        if score is None or progress.best_score is None or score >= progress.best_score:
            progress.best_step, progress.best_score = progress.step, score
            self.best_validation[:] = validated
            self.state.best_weights = {name: value.cpu().clone() for name, value in self.model.state_dict().items()}


@dataclass(frozen=True)
class _BatchOfStep(Dataset):
    batches: Batches
    seed: int
    rank: int

    def __getitem__(self, step: int) -> Batch:
        with torch_threads(1):  # as in a worker, so that the bytes are the same without one
            return self.batches(derive_rng(self.seed, "batch", step, self.rank))


@contextmanager
def _temporary_folder(path: Path) -> Iterator[Path]:
    """It has a fixed name, so that what a killed run left is cleared by the next."""
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    try:
        yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


def _start_worker(_: int) -> None:
    cv2.setNumThreads(1)


def _run_id(train_set: Frames, val_set: Frames, params: TrainParams, seed: int, team: Team) -> str:
    frames = [
        str(split.manifest.select(["id", "translation", "size"]).to_pydict()) if len(split) else ""
        for split in (train_set, val_set)
    ]
    return str(derive_seed(seed, team.size, params.model_dump_json(include=set(params.keys_read())), *frames))


def _spread(count: int, steps: int) -> set[int]:
    """Up to `count` evenly spaced step counts, ending with the last."""
    return {math.ceil(steps * (index + 1) / count) for index in range(count)}


def _write_curves(path: Path, curves: list[dict[str, float]]) -> None:
    """Each row carries the latest validation score, 0 before the first, since plots cannot skip empty cells.

    So is a loss 0 in the rows of a resumed run from before it was taught.
    """
    text, score = io.StringIO(), 0.0
    writer = csv.DictWriter(text, list(curves[-1] | {"val_score": score}), restval=0, lineterminator="\n")
    writer.writeheader()
    for row in curves:
        score = row.get("val_score", score)
        writer.writerow(row | {"val_score": score})
    write_text(path, text.getvalue())
