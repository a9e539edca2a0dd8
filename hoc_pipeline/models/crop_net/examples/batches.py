"""One step's examples for both networks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.models.crop_net.blocks import Tensors, as_tensors
from hoc_pipeline.models.crop_net.examples.crop_examples import crop_example
from hoc_pipeline.models.crop_net.examples.finder_examples import finder_example
from hoc_pipeline.models.crop_net.examples.piece_cache import PieceCache
from hoc_pipeline.models.crop_net.examples.props import Props
from hoc_pipeline.models.crop_net.examples.real_examples import RealExamples
from hoc_pipeline.models.crop_net.inference.networks import Arrays, batched

DEFAULT_CROPS = 48
CROPS_PER_PATCH = 6  # the finder starts from ImageNet features and needs fewer examples


@dataclass(frozen=True)
class RemixedBatches:
    cached: PieceCache
    crops: int
    seed: int
    real: RealExamples | None = None
    real_share: float = 0

    @cached_property
    def _props(self) -> Props:
        """Made on first use, so inside each worker."""
        return Props(self.cached, self.seed)

    def __call__(self, rng: np.random.Generator) -> dict[str, Tensors]:
        patches = max(1, self.crops // CROPS_PER_PATCH)
        return {
            "crops": as_tensors(batched([self._crop(rng) for _ in range(self.crops)])),
            "patches": as_tensors(batched([self._patch(rng) for _ in range(patches)])),
        }

    def _crop(self, rng: np.random.Generator) -> Arrays:
        return (self.real.crop if self.real and rng.random() < self.real_share else crop_example)(self._props, rng)

    def _patch(self, rng: np.random.Generator) -> Arrays:
        return (self.real.patch if self.real and rng.random() < self.real_share else finder_example)(self._props, rng)
