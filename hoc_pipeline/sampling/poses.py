"""The scenes of one shard: poses are proposed, and drawn again until they collide with nothing and are in view."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull

from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import pose_matrix, rotation_about, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.objects.container import Container
from hoc_pipeline.sampling import proposals
from hoc_pipeline.sampling.params import PoseParams
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.scene import Forearm, Hold, Placed, Scene
from hoc_pipeline.sampling.visibility import in_view

MAX_REJECTED_IN_A_ROW = 8192
ABOVE_SURFACE_M = 0.005  # the arm is tested at points, and can bulge this much between them
_SURFACE_POINTS = 300


@dataclass(frozen=True)
class Sampled:
    scenes: list[Scene]
    no_room: list[str]  # grasp names, or `ON_TABLE`, for which the photo has no room; they get no scenes


def sample_scenes(
    room: Room,
    background: str,
    container: Container,
    grasps: Mapping[str, Grasp],
    params: PoseParams,
    seed: int,
    generation: int = 0,
) -> Sampled:
    """Each way of holding has its own random stream, so asking for more frames keeps the earlier ones."""
    body = _Body(container)
    sampled = Sampled([], [])
    for way, grasp in {ON_TABLE: None, **dict(sorted(grasps.items()))}.items():
        count = params.on_table if grasp is None else params.per_grasp
        if count == 0:
            continue
        name = None if grasp is None else way
        prefix = f"{background}/{container.name}/{way}"
        placements = _placements(room, body, grasp, params, derive_rng(seed, generation, "poses", prefix))
        scenes = [
            _scene(f"{prefix}/{index}", container.name, name, pose, turn, derive_seed(seed, generation, prefix, index))
            for index, (pose, turn) in zip(range(count), placements, strict=False)
        ]
        if len(scenes) == count:
            sampled.scenes.extend(scenes)
        else:
            sampled.no_room.append(way)
    return sampled


def _scene(id: str, name: str, grasp: str | None, pose: np.ndarray, turn: float, seed: int) -> Scene:
    if grasp is None:
        return Scene(id, seed, (Placed(name, pose),))
    return Scene(id, seed, (Placed(name, pose, Hold(0, grasp, turn)),), (Forearm(seed),))


class _Body:
    """A container's shape in the forms that the tests need."""

    def __init__(self, container: Container) -> None:
        vertices, faces = merged_triangles(container.parts)
        self.size = container.size
        self.triangles = Triangles(vertices, faces)
        self.hull = vertices[ConvexHull(vertices).vertices].astype(float)
        corners = vertices[faces].astype(float)
        areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
        rng = derive_rng("surface points")
        chosen = corners[rng.choice(len(faces), _SURFACE_POINTS, p=areas / areas.sum())]
        self.points = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), _SURFACE_POINTS), chosen)
        self.footprint = self.points * (1, 1, 0) - (0, 0, self.size[2] / 2)


def _placements(
    room: Room, body: _Body, grasp: Grasp | None, params: PoseParams, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, float]]:
    """Accepted (camera_from_object, turn in the hand), until too many in a row are rejected."""
    arm = None if grasp is None else Triangles(grasp.vertices, grasp.faces)
    rejected = 0
    while room.has_spots and rejected < MAX_REJECTED_IN_A_ROW:
        rejected += proposals.BATCH
        poses, turns = (
            _clear_standing(room, body, rng) if grasp is None else _clear_held(room, body, grasp, params, rng)
        )
        for pose, turn in zip(poses, turns.tolist(), strict=True):
            if in_view(room, Placed("", pose, Hold(0, "", turn)), body.size, body.triangles, arm):
                rejected = 0
                yield pose, turn


def _clear_standing(room: Room, body: _Body, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    poses = proposals.standing(room, body.size[2], rng)
    poses = poses[room.supports(transform_points(poses, body.footprint))]
    poses = poses[room.clear_of_clutter(transform_points(poses, body.points))]
    return poses, np.zeros(len(poses))


def _clear_held(
    room: Room, body: _Body, grasp: Grasp, params: PoseParams, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    camera_from_grasp = proposals.held(room, body.size[2], grasp, params, rng)
    turns = proposals.turns_in_hand(grasp, rng)
    centre_in_view = room.pixels_of(camera_from_grasp[:, :3, 3])[1]
    camera_from_grasp, turns = camera_from_grasp[centre_in_view], turns[centre_in_view]
    poses = camera_from_grasp @ pose_matrix(rotation_about(2, turns), np.zeros(3))

    arm = transform_points(camera_from_grasp, grasp.envelope)
    hull_heights = room.surface.normal @ poses[:, :3, :3] @ body.hull.T + room.surface.height_of(poses[:, None, :3, 3])
    lowest_m = np.minimum(hull_heights.min(axis=1), room.surface.height_of(arm).min(axis=1))
    points = np.concatenate([arm, transform_points(poses, body.points)], axis=1)
    clear = (lowest_m > ABOVE_SURFACE_M) & room.clear_of_clutter(points)
    return poses[clear], turns[clear]
