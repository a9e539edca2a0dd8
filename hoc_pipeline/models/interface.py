"""What a model gives the shared training loop, and what it gets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Protocol

import numpy as np
import pyarrow as pa
import torch

from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.models.calibration import Calibration
from hoc_pipeline.models.detection import Detection, Detector
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.real_frames import RealFrames

Config = dict[str, Any]  # plain JSON data
Batch = Any  # CPU tensors, nested in dicts and lists
Batches = Callable[[np.random.Generator], Batch]


class Frames(Protocol):
    """The part of `dataset.reader.Dataset` that training uses."""

    @property
    def manifest(self) -> pa.Table: ...

    @property
    def containers(self) -> pa.Table: ...

    @property
    def categories(self) -> tuple[str, ...]: ...

    def __len__(self) -> int: ...

    def __getitem__(self, index: int) -> Frame: ...

    def backdrop(self, name: str) -> Backdrop: ...


class PoseModel(torch.nn.Module, ABC):
    """A trainable `Detector`. Building one from its config needs no network."""

    SHAPE_KEYS: ClassVar[tuple[str, ...]]  # those of the config that fine-tuning takes from the weights it starts from

    def __init__(self, config: Config, prior_diagonals_m: dict[str, float]) -> None:
        super().__init__()
        self.config = config
        self.prior_diagonals_m = prior_diagonals_m

    @property
    def categories(self) -> tuple[str, ...]:
        return tuple(self.prior_diagonals_m)

    @property
    def calibration(self) -> Calibration:
        return Calibration.from_json(self.config.get("calibration", {}))

    @property
    def trained_pictures(self) -> frozenset[str]:
        """The `picture_digest` of each real picture that it, or any weights that it started from, trained on."""
        return frozenset(self.config.get("trained_pictures", ()))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def batch_share(self) -> float:
        """About how much of a step's work on a CPU is making its batch."""
        return 0.2

    @classmethod
    @abstractmethod
    def configure(cls, params: TrainParams) -> Config:
        """All that the constructor needs. It is stored with the weights, so it holds no paths."""

    @abstractmethod
    def category_rows(self) -> dict[str, tuple[int, int]]:
        """For each layer with outputs for every category: the first such output, and how many each category has."""

    @abstractmethod
    def load_pretrained(self, params: TrainParams) -> None:
        """Called once before the first step, and not when training resumes."""

    @abstractmethod
    def batches(
        self,
        frames: Frames,
        params: TrainParams,
        seed: int,
        scratch: Path,
        real: RealFrames | None = None,
        start: Detector | None = None,
    ) -> Batches:
        """A picklable maker of batches. A batch depends on the generator alone, so a resumed run sees the same ones.

        `scratch` is an empty folder that lasts as long as the run, and `start` the weights that are fine-tuned.
        """

    @abstractmethod
    def forward(self, batch: Batch) -> dict[str, torch.Tensor]:
        """Named, weighted scalar losses, the same names every step. It runs under autocast, and the loop sums them."""

    @abstractmethod
    def optimizer(self) -> torch.optim.Optimizer:
        """Covers every parameter that is ever trained. Its state holds only tensors."""

    @abstractmethod
    def schedule(self, optimizer: torch.optim.Optimizer, step: int, steps: int) -> None:
        """Sets learning rates, and freezes or frees parameters, before step number `step` (from 0)."""

    @abstractmethod
    def detect(self, rgb: np.ndarray, depth_m: np.ndarray | None, camera: Camera) -> list[Detection]:
        """See `Detector`. The model is in eval mode; the method turns off gradients and picks its own precision."""
