"""The state of a training run, kept so that a killed run carries on where it was."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.models.tensor_files import read_tensors, write_tensors

CHECKPOINT_FILE = "checkpoint.safetensors"
CHECKPOINT_FORMAT = 2


@dataclass
class Progress:
    step: int = 0  # steps done
    best_step: int = 0
    best_score: float | None = None
    curves: list[dict[str, float]] = field(default_factory=list)
    loss_sums: dict[str, float] = field(default_factory=dict)  # since the last row of `curves`

    def count(self, losses: dict[str, float]) -> None:
        self.step += 1
        self.loss_sums = {name: self.loss_sums.get(name, 0.0) + loss for name, loss in losses.items()}

    def end_row(self) -> None:
        """Adds the mean losses since the last row to `curves`."""
        steps = self.step - (self.curves[-1]["step"] if self.curves else 0)
        sums = {"loss": sum(self.loss_sums.values())} | self.loss_sums
        self.curves.append({"step": self.step} | {name: round(total / steps, 5) for name, total in sums.items()})
        self.loss_sums = {}


@dataclass
class RunState:
    run_id: str  # equal for runs that would give the same weights
    model: torch.nn.Module
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    progress: Progress = field(default_factory=Progress)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        tensors |= {f"best/{name}": value for name, value in self.best_weights.items()}
        for index, slots in self.optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{slot}": value for slot, value in slots.items() if value is not None}
        header = {
            "format": CHECKPOINT_FORMAT,
            "run_id": self.run_id,
            "progress": asdict(self.progress),
            "scaler": self.scaler.state_dict(),
        }
        write_tensors(path, tensors, header)

    def restore(self, path: Path) -> None:
        """Takes up the checkpoint at `path`. One that is absent, damaged or from another run changes nothing."""
        try:
            tensors, header = read_tensors(path)
        except HocError:
            return
        if (header.get("format"), header.get("run_id")) != (CHECKPOINT_FORMAT, self.run_id):
            return
        self.model.load_state_dict(_under("model/", tensors))
        self.best_weights = _under("best/", tensors)
        self.progress = Progress(**header["progress"])
        self.scaler.load_state_dict(header["scaler"])
        parameters = [parameter for group in self.optimizer.param_groups for parameter in group["params"]]
        state: dict[int, dict[str, Any]] = {}
        for name, value in _under("optimizer/", tensors).items():
            index, slot = name.split("/")
            parameter = parameters[int(index)]
            # The file holds plain row-major tensors, and fused optimisers need their parameter's layout.
            laid_out = torch.empty_like(parameter).copy_(value) if value.shape == parameter.shape else value
            state.setdefault(int(index), {})[slot] = laid_out
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}
