"""Photos of rooms whose every solid is known, and the meshes of a sampled scene to hold against them."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import trimesh

from hoc_pipeline.backgrounds.surface import Surface
from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import invert_pose, pose_matrix, rotation_about, transform_points
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.hands.grasp_set import fit_grasps
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.sampling.cast import Cast
from hoc_pipeline.sampling.room import Room

CAMERA = Camera(fx=230, fy=220, cx=163.5, cy=115.25, width=320, height=240)
# Boxes as their lowest and highest corners. z is up from the floor, and the camera looks along y.
FLOOR = (-9, -9, -1), (9, 9, 0)
TABLE = (-0.55, 0.9, 0.71), (0.55, 1.6, 0.75)
POST = (0.2, 1.25, 0.75), (0.28, 1.33, 1.05)
FAR_WALL, SIDE_WALL = ((-9, 2.7, 0), (9, 4, 3)), ((-3, -1, 0), (-0.9, 9, 3))
CLOSE_WALL = (-9, 1.3, 0), (9, 4, 3)


@dataclass(frozen=True)
class Furnished:
    room: Room
    world_from_camera: np.ndarray
    boxes: tuple

    def world(self, points_m):
        return transform_points(self.world_from_camera, points_m)

    def sunk_m(self, points_m):
        """How deep each camera-frame point is in the room's solids; negative outside them."""
        points_m = self.world(points_m)
        return np.max([np.minimum(points_m - low, high - points_m).min(axis=1) for low, high in self.boxes], axis=0)


def photographed(boxes, surface_m, position_m, pitch_deg, roll_deg=0):
    rotation = rotation_about(0, np.radians(-90 - pitch_deg)) @ rotation_about(2, np.radians(roll_deg))
    world_from_camera = pose_matrix(rotation, np.array(position_m))
    mesh = trimesh.util.concatenate([trimesh.creation.box(bounds=box) for box in boxes])
    solids = Triangles(transform_points(invert_pose(world_from_camera), mesh.vertices), mesh.faces)
    depth_m = solids.cast(np.zeros(3), CAMERA.rays())["t_hit"].clip(max=10)
    mask = np.abs(transform_points(world_from_camera, CAMERA.backproject(depth_m))[..., 2] - surface_m) < 1e-4
    surface = Surface(rotation[2], position_m[2] - surface_m, mask, mask, np.zeros_like(mask), depth_m)
    return Furnished(Room(CAMERA, surface, 2.2), world_from_camera, tuple(np.array(boxes, float)))


@cache
def furnished(view):
    dining = FLOOR, TABLE, POST, FAR_WALL, SIDE_WALL
    return {
        "across": lambda: photographed(dining, 0.75, (0, 0, 1.4), 18),
        "on its side": lambda: photographed(dining, 0.75, (0, -0.2, 1.4), 18, roll_deg=90),
        "close-up": lambda: photographed(dining, 0.75, (0, 1.05, 1.15), 70),
        "only table": lambda: photographed(dining[:2], 0.75, (0, 1.25, 1.2), 90),
        "corner": lambda: photographed((FLOOR, CLOSE_WALL), 0, (0, 0, 0.5), 15),
        "floor": lambda: photographed((FLOOR, FAR_WALL), 0, (0, 0, 0.9), 15),
    }[view]()


@cache
def cast_of(category):
    container = generate_container(f"gen_{category}_00", category, 0)
    return Cast(container, fit_grasps(container, 0, {}).grasps, 0)


def placed_meshes(cast, scene):
    """(vertices, faces) in the camera frame: the containers', then the things'."""
    solids = [*map(cast.container, scene.containers), *map(cast.thing, scene.things)]
    meshes = (merged_triangles(solid.parts) for solid in solids)
    return [
        (transform_points(placed.camera_from_object, vertices), faces)
        for placed, (vertices, faces) in zip((*scene.containers, *scene.things), meshes, strict=True)
    ]


def pierced_m(mesh, other):
    """How far the worst of one mesh's edges passes through the other's surface; 0 if they do not cross."""
    vertices, faces = mesh
    starts, edges = vertices[faces], vertices[np.roll(faces, 1, axis=1)] - vertices[faces]
    low, high = other[0].min(axis=0), other[0].max(axis=0)
    near = ((np.maximum(starts, starts + edges) > low) & (np.minimum(starts, starts + edges) < high)).all(axis=-1)
    if not near.any():
        return 0.0
    hits = Triangles(*other).cast(starts[near], edges[near])
    across_m = np.abs((edges[near] * hits["primitive_normals"]).sum(axis=1))
    shares = hits["t_hit"].clip(max=1)
    return float((np.minimum(shares, 1 - shares) * across_m).max())
