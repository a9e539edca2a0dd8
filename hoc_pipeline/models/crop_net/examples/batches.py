"""One step's examples for both networks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from torch.utils.data import get_worker_info

from hoc_pipeline.models.crop_net.blocks import Tensors, as_tensors
from hoc_pipeline.models.crop_net.examples.crop_examples import crop_example
from hoc_pipeline.models.crop_net.examples.finder_examples import finder_example
from hoc_pipeline.models.crop_net.examples.props import Props
from hoc_pipeline.models.crop_net.inference.networks import batched
from hoc_pipeline.models.interface import Frames

DEFAULT_CROPS = 48
CROPS_PER_PATCH = 8  # the finder starts from ImageNet features and needs fewer examples
CACHE_BYTES = 3 * 2**30  # for one training process and its workers together


@dataclass(frozen=True)
class RemixedBatches:
    frames: Frames
    crops: int
    seed: int

    @cached_property
    def _props(self) -> Props:
        """Made on first use, so inside each worker."""
        worker = get_worker_info()
        return Props(self.frames, self.seed, CACHE_BYTES // (worker.num_workers if worker else 1))

    def __call__(self, rng: np.random.Generator) -> dict[str, Tensors]:
        patches = max(1, self.crops // CROPS_PER_PATCH)
        return {
            "crops": as_tensors(batched([crop_example(self._props, rng) for _ in range(self.crops)])),
            "patches": as_tensors(batched([finder_example(self._props, rng) for _ in range(patches)])),
        }
