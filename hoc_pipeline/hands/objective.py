"""What a good grasp is, as least-squares residuals with analytic Jacobians.

A pose has 6 + hinges numbers: a turn about the approach's centre, a shift, then the hinge angles. Residuals are in
millimetres, or weighted to compare with them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from hoc_pipeline.geometry.pose import normalized, transform_points
from hoc_pipeline.hands.approaches import Approach
from hoc_pipeline.hands.preshapes import PAD_WEIGHTS
from hoc_pipeline.hands.rig import BALL_RADIUS_M, Arm, bone_poses, cross_matrices, skinned
from hoc_pipeline.hands.skeleton import BONES, DIGIT_BONES, FINGERS, FOREARM_BONE, HINGES, MOVED_BY, PALM
from hoc_pipeline.hands.sleeves import loosest_sleeve

Field = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
Rows = tuple[np.ndarray, np.ndarray]  # (N,) residuals and their (N, 6 + hinges) Jacobian

MM = 1000.0
SQUEEZE_MM = 0.3  # flesh gives a little, and a pad that only grazes looks as if it hovers
LET_GO_MM = 7.0  # the scale of the Cauchy loss, beyond which a bone stops straining for a surface it cannot reach
# The pull of the surface on the outer, middle and first bones of each digit, then on the palm.
_PULLS = {
    "side": [1.6, 1.2, 1.2, 0.8, 0.5, 0.25, 0.45, 0.45, 0.3, 0.15, 0, 0.15, 0.15, 0.1, 0, 0.3],
    "flat": [1.6, 1.2, 1.2, 0.9, 0.6, 0.1, 0.12, 0.12, 0.1, 0.05, 0, 0, 0, 0, 0, 0.08],
    "end": [1.6, 1.2, 1.2, 0.9, 0.4] + [0] * 11,
    "pinch": [1.6, 1.3, 1.3] + [0] * 13,
    "handle": [1.6, 0.6, 0.6, 0, 0, 0, 1.2, 1.2, 0.3, 0, 0, 0.2, 0.2, 0, 0, 0],
    "rim": [1.6, 1.2, 1.2, 0.7, 0.4, 0.1, 0.2, 0.2, 0.1] + [0] * 7,
    "cradle": [1.6, 1.0, 1.0, 0.8, 0.5, 0.3, 1.0, 1.0, 0.6, 0.3, 0, 0.6, 0.3, 0, 0, 0],
}
_FACING = np.array([2.0, 3, 3, 2.5, 1.5])  # a thumb meets things with the side of its pad
_CENTRING = 0.25
_TARGET = 0.3  # weak beside contact and overlap, since a target is only about right
_EDGE_HEIGHT = np.array([0.6, 0.5, 0.5, 0.35, 0.1])
_PINCH_SIDES = np.array([-1.0, 1, 1, 0, 0])
_PINCH_LINE = 1.2
_UPRIGHT = 22.0  # per radian that the knuckles leave the container's side
_SLOPE = 30.0
_DIGITS_APART = 2.0
_PRIOR = {"wrist": 9.0, "cup": 25.0, "spread": 16.0, "thumb": 6.0, "": 4.5}  # per radian, by a word in the name


def _coupling() -> np.ndarray:
    """Rows over the hinges' departures from the preshape: tendons tie a tip to its middle joint and its neighbours."""
    unit = dict(zip(BONES, np.eye(len(BONES), len(HINGES)), strict=True))
    rows = [unit[h.name] * next(weight for word, weight in _PRIOR.items() if word in h.name) for h in HINGES]
    rows += [14 * (unit[f"{finger}_tip"] - 0.55 * unit[f"{finger}_mid"]) for finger in FINGERS]
    for first, second, weight in zip(FINGERS, FINGERS[1:], (4, 6, 7), strict=False):
        rows += [weight * (unit[f"{first}_{hinge}"] - unit[f"{second}_{hinge}"]) for hinge in ("base", "mid")]
    return np.pad(rows, ((0, 0), (6, 0)))


_COUPLING = _coupling()


@dataclass(frozen=True, eq=False)
class Markers:
    """The points that a fit follows: the skin's balls and the sleeve's, then the pads, then the digits' cores."""

    points: np.ndarray  # (N, 3) at rest
    weights: np.ndarray  # (N, bones)
    moved: np.ndarray  # (N, 6 + hinges): how much each of the pose's numbers moves each point
    pads: np.ndarray  # (5,) indices; all before the first are balls
    digits: np.ndarray  # for each marker up to the last pad, its digit from the thumb (0), or -1 for the rest
    middles: np.ndarray  # (5,) indices of a core in each digit's middle bone
    regions: np.ndarray  # (16, K) indices: the gripping balls of each bone in the order of `_PULLS`, padded
    pairs: np.ndarray  # (2, P) indices of cores in different digits
    pair_gaps_m: np.ndarray  # (P,) at which they touch


@cache
def _markers(arm: Arm) -> Markers:
    one_bone = np.eye(len(BONES))
    sleeve = transform_points(arm.hand_from_forearm, loosest_sleeve(arm))
    chains = arm.joints[1:].reshape(5, 4, 3)
    ranks = np.array([0, 1, 1, 1, 2, 2, 2])
    shares = np.array([0.8, 0, 0.33, 0.67, 0, 0.37, 0.74])[:, None]
    cores = (chains[:, ranks] * (1 - shares) + chains[:, ranks + 1] * shares).reshape(-1, 3)
    points = np.vstack([arm.balls, sleeve, arm.pads, cores])
    core_weights = one_bone[DIGIT_BONES[:, ranks].ravel()]
    weights = np.vstack([arm.ball_weights, one_bone[[FOREARM_BONE] * len(sleeve)], PAD_WEIGHTS, core_weights])

    bone_of_ball = arm.ball_weights.argmax(axis=1)
    members = [np.flatnonzero(arm.ball_palmar & (bone_of_ball == bone)) for bone in DIGIT_BONES.T[::-1].ravel()]
    members.append(np.flatnonzero(arm.ball_palmar & (bone_of_ball == BONES[PALM]) & (arm.balls[:, 1] > 0.06)))
    regions = np.array([np.resize(member, max(map(len, members))) for member in members])
    digit, radii = np.repeat(np.arange(5), len(ranks)), arm.digit_radii[:, ranks].ravel()
    pairs = np.array(np.nonzero((digit[:, None] + 1 == digit) | ((digit[:, None] == 0) & (digit > 0))))
    first_core = len(points) - len(cores)
    moved = np.pad(weights @ MOVED_BY, ((0, 0), (6, 0)), constant_values=1)
    pads = np.arange(first_core - 5, first_core)
    middles = first_core + len(ranks) * np.arange(5) + 3
    digit_of_bone = np.full(len(BONES), -1)
    digit_of_bone[DIGIT_BONES] = np.arange(5)[:, None]
    digits = digit_of_bone[weights[:first_core].argmax(axis=1)]
    return Markers(points, weights, moved, pads, digits, middles, regions, pairs + first_core, radii[pairs].sum(axis=0))


class _State:
    """The markers in one pose, and how they would move."""

    def __init__(self, arm: Arm, centre: np.ndarray, object_from_hand: np.ndarray, angles_rad: np.ndarray) -> None:
        self.markers = _markers(arm)
        self.poses = bone_poses(arm, object_from_hand, angles_rad)
        self.points = skinned(self.poses, self.markers.points, self.markers.weights)
        turns = self.poses[:-1, :3, :3]
        self.axes = np.vstack([np.eye(3), np.zeros((3, 3)), (turns @ arm.axes[..., None])[..., 0]])
        pivots = np.vstack([np.tile(centre, (6, 1)), (turns @ arm.pivots[..., None])[..., 0] + self.poses[:-1, :3, 3]])
        self.sweeps = (cross_matrices(pivots) @ self.axes[..., None])[..., 0]
        self.sweeps[3:6] = np.eye(3)

    def motion(self, markers: np.ndarray) -> np.ndarray:
        """(N, 3, 6 + hinges) in millimetres."""
        turning = (cross_matrices(self.points[markers]).reshape(-1, 3) @ self.axes.T).reshape(-1, 3, len(self.axes))
        return (self.sweeps.T - turning) * (MM * self.markers.moved[markers, None])

    def motion_along(self, markers: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(N, 6 + hinges) in millimetres."""
        moments = (cross_matrices(self.points[markers]) @ directions[..., None])[..., 0]
        return (moments @ self.axes.T + directions @ self.sweeps.T) * (MM * self.markers.moved[markers])

    def directions(self, bones: np.ndarray, at_rest: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) directions fixed to bones, and their (N, 3, 6 + hinges) Jacobian."""
        posed = (self.poses[bones, :3, :3] @ at_rest[..., None])[..., 0]
        jacobian = -cross_matrices(posed) @ self.axes.T
        jacobian[..., 6:] *= MOVED_BY[bones, None]
        return posed, jacobian


@dataclass(frozen=True, eq=False)
class Objective:
    arm: Arm
    approach: Approach
    field: Field
    preshape_rad: np.ndarray
    # What the digits that reach into the hollow meet. It has no inside to push a digit back out of, so the rest of
    # the hand, which could slip through a thin wall, keeps to `field`.
    hollow_field: Field | None = None

    def __call__(self, object_from_hand: np.ndarray, angles_rad: np.ndarray, hardness: float) -> Rows:
        """`hardness` weighs overlap: at first the hand may sink in, so that it can slide to a better place."""
        state = _State(self.arm, self.approach.centre, object_from_hand, angles_rad)
        distances_m, gradients = self.field(state.points[: state.markers.pads[-1] + 1])
        if self.hollow_field is not None:
            inside = np.flatnonzero(np.isin(state.markers.digits, self.approach.in_hollow))
            distances_m[inside], gradients[inside] = self.hollow_field(state.points[inside])
        gaps_mm = MM * (distances_m - BALL_RADIUS_M) + SQUEEZE_MM
        rows = [
            self._overlap(state, gaps_mm, gradients, hardness),
            self._touch(state, gaps_mm, gradients),
            self._facing(state, gradients),
            self._place(state),
            self._carriage(state),
            self._digits_apart(state),
            (_COUPLING[:, 6:] @ (angles_rad - self.preshape_rad), _COUPLING),
        ]
        return np.concatenate([row[0] for row in rows]), np.concatenate([row[1] for row in rows])

    @staticmethod
    def _overlap(state: _State, gaps_mm: np.ndarray, gradients: np.ndarray, hardness: float) -> Rows:
        sunk = np.flatnonzero(gaps_mm[: state.markers.pads[0]] < 0)
        return hardness * gaps_mm[sunk], hardness * state.motion_along(sunk, gradients[sunk])

    def _touch(self, state: _State, gaps_mm: np.ndarray, gradients: np.ndarray) -> Rows:
        regions = state.markers.regions
        nearest = regions[np.arange(len(regions)), gaps_mm[regions].argmin(axis=1)]
        pulls = np.array(_PULLS["flat" if self.approach.flat else self.approach.style])
        ratios = gaps_mm[nearest] / LET_GO_MM
        ratios[ratios == 0] = 1e-9
        losses = np.copysign(np.sqrt(np.log1p(ratios**2)), ratios)
        slopes = ratios / (1 + ratios**2) / losses
        return pulls * LET_GO_MM * losses, (pulls * slopes)[:, None] * state.motion_along(nearest, gradients[nearest])

    def _facing(self, state: _State, gradients: np.ndarray) -> Rows:
        normals, jacobian = state.directions(DIGIT_BONES[:, 2], self.arm.pad_normals)
        outwards = gradients[state.markers.pads]
        if self.approach.on_edge:
            outwards = outwards * (1, 1, 0)
        weights = _FACING
        if self.approach.style == "pinch":  # about a thin stem the gradient swings too fast to follow
            outwards, weights = np.outer(_PINCH_SIDES, self.approach.closing), _FACING * np.abs(_PINCH_SIDES)
        elif self.approach.style == "handle":  # hooked fingers hold with their middle bones
            weights = _FACING * np.eye(5)[0]
        residuals = weights[:, None] * (normals + normalized(outwards))
        return residuals.ravel(), (weights[:, None, None] * jacobian).reshape(15, -1)

    def _place(self, state: _State) -> Rows:
        """Holds the thumb and the fingers opposite each other about the approach's centre."""
        approach, pads = self.approach, state.markers.pads
        if approach.targets is not None:
            return self._on_targets(state, approach.targets)
        if approach.style == "pinch":  # the ball that leads as each digit closes, which is the one to meet the stem
            tips = state.markers.regions[:5]
            leads = -_PINCH_SIDES[:, None] * (state.points[tips] @ approach.closing)
            astray = np.linalg.norm(state.points[tips] - state.points[pads, None], axis=-1)
            pads = tips[np.arange(5), (leads - 0.3 * astray).argmax(axis=1)]
        offsets_mm, motion = MM * (state.points[pads] - approach.centre), state.motion(pads)
        across = np.cross(approach.closing, approach.reach)
        jaws = np.array([0.5, 0.2, 0.3, 0, 0])
        thumb_past_fingers = np.array([1, -0.4, -0.6, 0, 0])
        wraps = approach.style == "side" and not approach.flat
        terms = [
            (_CENTRING * jaws, approach.closing),
            (_CENTRING * jaws * (0.8 if wraps else 1), approach.reach),
            (_CENTRING * jaws * 1.5, across),
            (thumb_past_fingers * (0.03 if wraps else 0.12), approach.reach),
            (thumb_past_fingers * (0.3 if approach.style == "pinch" else 0.06), across),
        ]
        if approach.on_edge:
            terms += [(weights, approach.reach) for weights in np.diag(_EDGE_HEIGHT)]
        if approach.style == "pinch":  # a stem rolls out from between pads that are not in line with it
            terms += [(weights, approach.reach) for weights in _PINCH_LINE * np.eye(3, 5)]
        mixes = np.array([np.outer(weights, direction).ravel() for weights, direction in terms])
        return mixes @ offsets_mm.ravel(), mixes @ motion.reshape(15, -1)

    def _on_targets(self, state: _State, targets: np.ndarray) -> Rows:
        markers = state.markers.pads[: len(targets)].copy()
        if self.approach.hooked:
            markers[1:] = state.markers.middles[1 : len(targets)]
        return _TARGET * MM * (state.points[markers] - targets).ravel(), _TARGET * state.motion(markers).reshape(
            targets.size, -1
        )

    def _carriage(self, state: _State) -> Rows:
        """Keeps the knuckles along the container's side, and the forearm at its slope."""
        at_rest = np.stack([(1, 0, 0), -self.arm.hand_from_forearm[:3, 2]])
        (knuckles, forearm), jacobian = state.directions(np.array([BONES[PALM], FOREARM_BONE]), at_rest)
        square = _UPRIGHT * np.stack([self.approach.closing, self.approach.reach])
        slope = _SLOPE * (forearm[2] - np.sin(np.radians(self.approach.slope_deg)))
        return np.append(square @ knuckles, slope), np.vstack([square @ jacobian[0], _SLOPE * jacobian[1, 2]])

    @staticmethod
    def _digits_apart(state: _State) -> Rows:
        first, second = state.markers.pairs
        offsets = state.points[first] - state.points[second]
        gaps_mm = MM * (np.linalg.norm(offsets, axis=1) - state.markers.pair_gaps_m)
        sunk = gaps_mm < 0
        apart = normalized(offsets[sunk])
        jacobian = state.motion_along(first[sunk], apart) - state.motion_along(second[sunk], apart)
        return _DIGITS_APART * gaps_mm[sunk], _DIGITS_APART * jacobian
