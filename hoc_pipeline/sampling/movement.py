"""One person's joints through time: key postures, and smooth curves between them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import PchipInterpolator

from hoc_pipeline.people.skeleton import BONES, Side
from hoc_pipeline.sampling.postures import Postures
from hoc_pipeline.sampling.reaching import LEVER_M, arm_joints, solve_ik


@dataclass(frozen=True, eq=False)
class Movement:
    times_s: np.ndarray  # (K,) rising
    keys: Postures  # K of them in the level frame, with the same feet and pelvis
    leaning: tuple[Side, np.ndarray] | None = None  # a hand on the table, and the (4, 4) pose in which it stays

    def interpolate(self, values: np.ndarray, times_s: np.ndarray) -> np.ndarray:
        """Between (K, ...) values at the keys. The curve is at rest at both ends, and never overshoots a key."""
        padded_s = np.r_[self.times_s[0] - 1, self.times_s, self.times_s[-1] + 1]
        curve = PchipInterpolator(padded_s, np.concatenate([values[:1], values, values[-1:]]))
        return np.asarray(curve(np.clip(times_s, self.times_s[0], self.times_s[-1])))

    def at(self, times_s: np.ndarray) -> Postures:
        """Within the joints' limits, as the keys are."""
        postures = replace(self.keys[[0] * len(times_s)], angles=self.interpolate(self.keys.angles, times_s))
        if self.leaning is None:
            return postures
        side, place = self.leaning[0], self.leaning[1][:3]
        hand = BONES[f"{side}_hand"]

        def residuals(bones: np.ndarray) -> np.ndarray:
            return ((bones[..., hand, :3, 1:] - place[:, 1:]) * (LEVER_M, LEVER_M, 1)).reshape(*bones.shape[:-3], 9)

        return solve_ik(postures, arm_joints(side, "hand", "collar"), residuals)[0]
