"""Bodies as overlapping balls, for which every distance is quick."""

from dataclasses import dataclass

import numpy as np

from hoc_pipeline.geometry.pose import invert_pose, transform_points


@dataclass(frozen=True, eq=False)
class Balls:
    centres_m: np.ndarray  # (..., S, 3): one body, or a batch of poses of it
    radii_m: np.ndarray  # (S,)

    @classmethod
    def around(cls, points_m: np.ndarray, radius_m: float) -> "Balls":
        return cls(points_m, np.full(points_m.shape[-2], radius_m))

    def __getitem__(self, poses: int | np.ndarray) -> "Balls":
        return Balls(self.centres_m[poses], self.radii_m)

    def __add__(self, other: "Balls") -> "Balls":
        return Balls(np.concatenate([self.centres_m, other.centres_m], -2), np.append(self.radii_m, other.radii_m))

    def only(self, chosen: np.ndarray) -> "Balls":
        return Balls(self.centres_m[..., chosen, :], self.radii_m[chosen])

    def merged(self) -> "Balls":
        """A batch of K poses as one body."""
        return Balls(self.centres_m.reshape(-1, 3), np.tile(self.radii_m, len(self.centres_m)))

    def moved(self, pose: np.ndarray) -> "Balls":
        return Balls(transform_points(pose, self.centres_m), self.radii_m)

    def gaps_m(self, other: "Balls") -> np.ndarray:
        """(..., S, T) between each of these and each of the other's. Negative where they overlap."""
        ours, theirs = self.centres_m, np.swapaxes(other.centres_m, -1, -2)
        squared = (ours**2).sum(-1, keepdims=True) + (theirs**2).sum(-2, keepdims=True) - 2 * ours @ theirs
        return np.sqrt(np.maximum(squared, 0)) - self.radii_m[:, None] - other.radii_m

    def clear_of(self, other: "Balls") -> np.ndarray:
        """(...,) bool."""
        return np.asarray((self.gaps_m(other) > 0).all(axis=(-1, -2)))

    def clear_of_box(self, pose: np.ndarray, size: np.ndarray) -> np.ndarray:
        """(...,) bool, for a box of (3,) extents whose centre has the (..., 4, 4) pose."""
        outside_m = np.maximum(np.abs(transform_points(invert_pose(pose), self.centres_m)) - size / 2, 0)
        return np.asarray(((outside_m**2).sum(-1) > self.radii_m**2).all(axis=-1))

    def depth_along(self, rays: np.ndarray) -> np.ndarray:
        """(N,) z at which each (N, 3) ray from the camera, with z = 1, enters one body; inf for a miss."""
        lengths = (rays**2).sum(axis=1, keepdims=True)
        nearest = rays @ self.centres_m.T / lengths
        inside = nearest**2 - ((self.centres_m**2).sum(axis=1) - self.radii_m**2) / lengths
        entry = nearest - np.sqrt(np.maximum(inside, 0))
        return np.asarray(np.where((inside > 0) & (nearest > 0), entry, np.inf).min(axis=1, initial=np.inf))


NO_BALLS = Balls(np.zeros((0, 3)), np.zeros(0))
