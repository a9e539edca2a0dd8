"""Checking a camera's depth when it starts or changes, and leaving it alone while it runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hoc_pipeline.backgrounds.agreement import require_depth_unit, require_registered
from hoc_pipeline.core.errors import HocError

_MAX_TYPICAL_DEPTH_M = 50.0  # a median beyond this is millimetres
_NEW_SOURCE_FACTOR = 3.0  # the median jumps so far between two frames when the unit changes, and not as a robot moves
# A container that is both this many times its category's mean size and this long puts the depth's unit in doubt.
_OUTSIZE_FACTOR, _OUTSIZE_M = 2.0, 0.4
_OVERRULING = " If it is registered, give load_predictor depth_is_registered=True."


@dataclass
class DepthChecker:
    """For one camera. A robot that turns to a far wall, or comes close to a cup, must not be stopped by an error."""

    registered: bool
    _typical_m: float = 0.0  # of the last frame that passed
    _sizes_fit: bool = False

    def check_frame(self, rgb: np.ndarray, depth_m: np.ndarray) -> None:
        """`depth_m` is (H, W) like `rgb`, with 0 for none."""
        sample = depth_m[::8, ::8]
        if not sample.any():
            return
        typical_m = float(np.median(sample[sample > 0]))
        if typical_m > _MAX_TYPICAL_DEPTH_M:
            raise HocError(f"depth: its median is {typical_m:g}, which is not metres. Multiply millimetres by 0.001.")
        if not 1 / _NEW_SOURCE_FACTOR < self._typical_m / typical_m < _NEW_SOURCE_FACTOR:
            require_depth_unit(depth_m)
            self._sizes_fit = False
        if not self.registered:
            require_registered(rgb, depth_m, otherwise=_OVERRULING)
        self.registered, self._typical_m = True, typical_m

    def check_sizes(self, depth_m: np.ndarray, measured: Sequence[tuple[str, np.ndarray, float]]) -> None:
        """Each container that the depth gave a size: its category, that size, and its category's mean diagonal."""
        if self._sizes_fit or not measured:
            return
        if all(size.max() > _OUTSIZE_M and np.linalg.norm(size) > _OUTSIZE_FACTOR * mean for _, size, mean in measured):
            category, size, _ = measured[0]
            require_depth_unit(depth_m, doubt=f"a {category} comes out {100 * size.max():.0f} cm long")
        self._sizes_fit = True
