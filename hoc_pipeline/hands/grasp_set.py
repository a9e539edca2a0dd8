"""The six grasps of a container: fitted, tested, retried and mirrored."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.spatial import KDTree

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import GRASP_NAMES
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY
from hoc_pipeline.hands.approaches import Approach
from hoc_pipeline.hands.distance_field import DistanceField
from hoc_pipeline.hands.fitting import fit
from hoc_pipeline.hands.grasp import FreeTurn, Grasp, GraspSet, Measures
from hoc_pipeline.hands.outline import form_of
from hoc_pipeline.hands.planner import MAX_SPAN_M, Planner
from hoc_pipeline.hands.posed_arm import PosedArm
from hoc_pipeline.hands.preshapes import draw_nudge
from hoc_pipeline.hands.quality import faults, measure, sleeve_touches
from hoc_pipeline.hands.rig import load_arms
from hoc_pipeline.hands.solid import Solid
from hoc_pipeline.hands.user_grasp import user_grasp
from hoc_pipeline.objects.container import Container

ROUNDS = 4  # through all the approaches, before a grasp is given up
TRIES_PER_APPROACH = 3  # in each round
NUDGE_DEG = 2.5  # in the first round; later ones stray farther
MAX_SLOPE_DEG = 40.0  # of the forearm: someone who offers a container holds it roughly level
MAX_ELBOW_DROP_M = 0.16  # below the container's base
# Steps of the golden angle fill the circle evenly, and never fall in step with a mesh's facets.
TRIAL_TURNS_DEG = 137.508 * np.arange(1, 25)
# (how far from round a container is, how many of those turns a grasp must pass at to be free to take any).
TRIALS_BY_ROUNDNESS = ((0.0003, 2), (0.0015, 24))
NEAR_ARM_M = 0.02  # what no turn brings this near to the skin cannot meet it, or a sleeve
_MIRROR_X, _MIRROR_Y = np.diag([-1.0, 1, 1]), np.diag([1.0, -1, 1])


@dataclass(frozen=True, eq=False)
class _Hold:
    posed: PosedArm
    measures: Measures
    approach: Approach


def fit_grasps(
    container: Container, seed: int, user_meshes: Mapping[str, tuple[np.ndarray, np.ndarray]] | None = None
) -> GraspSet:
    """`user_meshes` are (vertices, faces) in the container's frame, by grasp name. They replace those fits."""
    user_meshes = user_meshes or {}
    search = _Search(container, seed)
    outcomes: dict[str, _Hold | str] = {}
    for kind in ("top", "natural", "bottom"):
        outcomes |= search.pair([name for name in (f"right_{kind}", f"left_{kind}") if name not in user_meshes])

    found = GraspSet({}, {}, {}, {})
    for name in GRASP_NAMES:
        outcome = outcomes.get(name)
        if isinstance(outcome, str):
            found.failed[name] = outcome
        elif outcome is None:
            grasp, measures = user_grasp(name, *user_meshes[name], search.solid("right", True), container.symmetry_deg)
            found.grasps[name], found.measures[name], found.styles[name] = grasp, measures, "mesh"
        else:
            grasp = search.as_grasp(name, outcome)
            found.grasps[name], found.measures[name] = grasp, outcome.measures
            found.styles[name] = outcome.approach.style
    return found


class _Search:
    def __init__(self, container: Container, seed: int) -> None:
        self.container, self.seed = container, seed
        self.solid, self.field, self.planner = cache(self._solid), cache(self._field), cache(self._planner)
        self.roundness = cache(self._roundness)

    def _solid(self, side: str, in_hollow: bool) -> Solid:
        """A left hand on the container is the mirror image of a right hand on the container's mirror image."""
        vertices, faces = merged_triangles(self.container.parts + self.container.dry_filling * in_hollow)
        if side == "left":
            vertices, faces = vertices @ _MIRROR_Y.astype(np.float32), faces[:, ::-1]
        return Solid(vertices, faces, filled=not in_hollow)

    def _field(self, side: str, in_hollow: bool) -> DistanceField:
        return DistanceField(self.solid(side, in_hollow))

    def _planner(self, side: str) -> Planner:
        return Planner(self.solid(side, False), form_of(self.container, self.solid("right", False)))

    def pair(self, names: list[str]) -> dict[str, _Hold | str]:
        """Up to two hands' grasps of one kind. Once one is found, the other is its mirror image if that passes."""
        outcomes: dict[str, _Hold | str] = {}
        for name in names:
            hold = outcomes[name] = self.fitted(name)
            others = [other for other in names if not isinstance(outcomes.get(other), _Hold)]
            if isinstance(hold, _Hold) and others and (image := self.mirrored(hold)):
                return outcomes | {others[0]: image}
        return outcomes

    def fitted(self, name: str) -> _Hold | str:
        """The first fit that passes, or why there is none."""
        side, kind = name.split("_")
        rng = derive_rng(self.seed, "grasp", self.container.name, name)
        fewest: list[str] = []
        tries = 0
        for arm_index, approach, nudge_rad in _attempts(self.planner(side), kind, rng):
            hollow_field = self.field(side, True) if approach.in_hollow else None
            posed = fit(arm_index, approach, self.field(side, False), nudge_rad, hollow_field)
            posed = posed if side == "right" else posed.moved(_MIRROR_Y)
            measures, found = self.check_grasp(posed, approach)
            found += _misplaced(posed, approach, kind, -float(self.container.size[2]) / 2)
            if not found:
                return _Hold(posed, measures, approach)
            fewest, tries = min(fewest or found, found, key=len), tries + 1
        if not tries:
            return f"the container is over {100 * MAX_SPAN_M:.1f} cm across every way, which no hand can span"
        return f"none of {tries} fits passed; in the best, {' and '.join(fewest)}"

    def mirrored(self, hold: _Hold) -> _Hold | None:
        for mirror in (_MIRROR_Y, _MIRROR_X):
            posed = hold.posed.moved(mirror)
            measures, found = self.check_grasp(posed, hold.approach)
            if not found:
                return _Hold(posed, measures, hold.approach)
        return None

    def check_grasp(self, posed: PosedArm, approach: Approach) -> tuple[Measures, list[str]]:
        solid = self.solid("right", bool(approach.in_hollow))
        measures = measure(posed, solid)
        return measures, faults(measures) + ["a sleeve would touch the container"] * sleeve_touches(posed, solid)

    def _roundness(self, in_hollow: bool) -> tuple[np.ndarray, np.ndarray]:
        """(N, 3) points on the container, and (N,) how far from its surface a turn about z takes each."""
        solid = self.solid("right", in_hollow)
        samples = solid.samples[:: len(solid.samples) // 1500 + 1]
        turned = samples @ rotation_about(2, np.radians(TRIAL_TURNS_DEG[:3]))
        return samples, solid.distances(turned.reshape(-1, 3)).reshape(3, -1).max(axis=0)

    def trial_turns_deg(self, hold: _Hold) -> list[float]:
        """Empty unless the mesh is round where the arm is, whatever its stated symmetry.

        A straw could slip between the trials.
        """
        if self.container.symmetry_deg != ANY_ANGLE:
            return []
        samples, errors_m = self.roundness(bool(hold.approach.in_hollow))
        arm, places = (np.column_stack([np.hypot(*p[:, :2].T), p[:, 2]]) for p in (hold.posed.vertices, samples))
        error_m = errors_m[KDTree(arm).query(places)[0] < NEAR_ARM_M].max(initial=0)
        return TRIAL_TURNS_DEG[: next((n for most_m, n in TRIALS_BY_ROUNDNESS if error_m <= most_m), 0)].tolist()

    def as_grasp(self, name: str, hold: _Hold) -> Grasp:
        posed = hold.posed

        def holds(turn_deg: float) -> bool:
            return not self.check_grasp(posed.moved(rotation_about(2, np.radians(turn_deg))), hold.approach)[1]

        free_turn: FreeTurn = "none"
        turns_deg = self.trial_turns_deg(hold)
        if turns_deg and all(map(holds, turns_deg)):
            free_turn = "any"
        elif self.container.symmetry_deg != NO_SYMMETRY and holds(180):
            free_turn = "half"
        return posed.as_grasp(name, free_turn)


def _attempts(planner: Planner, kind: str, rng: np.random.Generator) -> Iterator[tuple[int, Approach, np.ndarray]]:
    """An arm, an approach and a nudge. Each round draws new places, and a retry draws a new hand."""
    for round_index in range(ROUNDS):
        for approach, _ in itertools.product(planner.approaches(kind, rng), range(TRIES_PER_APPROACH)):
            nudge_rad = draw_nudge(approach, rng, NUDGE_DEG * (1 + round_index))
            yield _arm_for(approach.width_m, rng), approach, nudge_rad


def _arm_for(width_m: float, rng: np.random.Generator) -> int:
    """Any hand that spans the width in comfort, or else the largest."""
    lengths_m = np.array([np.linalg.norm(arm.joints[12]) for arm in load_arms()])
    return int(rng.choice(np.flatnonzero(lengths_m >= min(1.9 * width_m, lengths_m.max()))))


def _misplaced(posed: PosedArm, approach: Approach, kind: str, base_m: float) -> list[str]:
    """What is wrong with a grasp that the pass test does not see."""
    rise = -posed.object_from_forearm[2, 2]
    between_tips = posed.joints[[4, 8, 12], 2] @ (0.5, 0.25, 0.25)
    checks = {
        "the forearm is too steep": abs(rise) > np.sin(np.radians(MAX_SLOPE_DEG)),
        "the elbow hangs too low": posed.vertices[-1, 2] < base_m - MAX_ELBOW_DROP_M,
        f"the hand slid from the {kind} place": abs(between_tips - approach.centre[2]) > 0.025,
    }
    return [fault for fault, found in checks.items() if found]
