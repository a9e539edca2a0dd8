"""A small CHOC release, drawn as the original renderer would: in Blender's world, with none of our conversions."""

import json
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from hoc_pipeline.dataset import imported
from hoc_pipeline.dataset.manifest import BackdropFiles, gather_manifest
from hoc_pipeline.dataset.reader import Dataset

SIZE = (0.16, 0.06, 0.22)
PHOTO = cv2.resize(np.random.default_rng(0).integers(40, 200, (6, 8, 3), np.uint8), (640, 480))
CROP = np.s_[110:370, 190:450]  # every shot stays inside it


@dataclass(frozen=True)
class Shot:
    size: tuple = SIZE
    euler_deg: tuple = (25, 10, 30)
    base: tuple = (0.02, 1.0, -0.1)
    mesh_turn_deg: float = 0  # baked into what the depth and mask show
    nocs_turn_deg: float = 0
    stored_shift: tuple = (0, 0, 0)
    grasp: int | None = 0
    object: int = 0

    def rotation(self, turn_deg=0):
        return Rotation.from_euler("xyz", self.euler_deg, degrees=True) * Rotation.from_euler(
            "z", turn_deg, degrees=True
        )

    def in_camera(self, turn_deg=0):
        """The true rotation and centre, in OpenCV's axes."""
        matrix = self.rotation(turn_deg).as_matrix()
        placed = np.column_stack([matrix, self.base + matrix[:, 2] * self.size[2] / 2])
        placed = np.stack([placed[0], -placed[2], placed[1]])
        return placed[:, :3], placed[:, 3]


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(data))


def write_png(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), image[..., ::-1] if image.ndim == 3 else image)


def write_objects(root, entries):
    defaults = {"category": 0, "width": SIZE[0], "depth": SIZE[1], "height": SIZE[2]}
    objects = [defaults | {"id": i, "shapenet_name": f"mesh{i}"} | entry for i, entry in enumerate(entries)]
    write_json(root / "object_models/object_datastructure.json", {"objects": objects})


def write_photo(root):
    write_png(root / "backgrounds/rgb/000016.png", PHOTO)
    write_png(root / "backgrounds/depth/000016.png", np.full((480, 640), 2000, np.uint16))


def frame_file(root, kind, number):
    return root / f"mixed-reality/{kind}/b_000001_001000/{number:06d}.{'json' if kind == 'annotations' else 'png'}"


def write_frames(root, shots):
    for number, shot in enumerate(shots, 1):
        depth_m, _ = _cast(shot, shot.mesh_turn_deg)
        nocs_depth_m, points = _cast(shot, shot.nocs_turn_deg)
        mask, depth, nocs = np.zeros((480, 640), np.uint8), np.zeros((480, 640)), np.full((480, 640, 3), 14, np.uint8)
        mask[CROP], depth[CROP] = 50 * (depth_m > 0), 1000 * depth_m
        nocs[CROP][nocs_depth_m > 0] = np.rint(255 * (points / np.linalg.norm(shot.size) + 0.5))[nocs_depth_m > 0]
        if shot.grasp is not None:
            mask[245:265, 240:340], depth[245:265, 240:340] = 200, 800.7
        rgb = PHOTO + np.random.default_rng(number).integers(0, 2, PHOTO.shape, np.uint8)  # Blender's dither
        rgb[mask == 50], rgb[mask == 200] = (250, 10, 10), (10, 250, 10)
        images = {"rgb": rgb, "mask": mask, "nocs": nocs, "depth": np.dstack([depth.astype(np.uint16)] * 3)}
        for kind, image in images.items():
            write_png(frame_file(root, kind, number), image)
        annotation = {
            "background_id": "000016.png",
            "object_id": shot.object,
            "grasp_id": shot.grasp,
            "flip_box": shot.mesh_turn_deg >= 180,
            "location_xyz": np.add(shot.base, shot.stored_shift).tolist(),
            "pose_quaternion_wxyz": np.roll(shot.rotation().as_quat(), 1).tolist(),
        }
        write_json(frame_file(root, "annotations", number), annotation)


def turned(mesh_deg, nocs_deg=0, **changes):
    return replace(Shot(), mesh_turn_deg=mesh_deg, nocs_turn_deg=nocs_deg, **changes)


def imported_frames(workspace):
    """By frame number, through the real reader but without a build."""
    shards = imported.read_index(workspace.imported)
    paths = [imported.shard_path(workspace.imported, shard.background, shard.object) for shard in shards]
    photos = {s.background: BackdropFiles(f"inputs/imported/backgrounds/{s.background}", None) for s in shards}
    manifest = gather_manifest(workspace.root, paths, photos)
    table = manifest.table.append_column("split", [["train"] * len(manifest.table)])
    return {int(frame.id[-6:]): frame for frame in Dataset(workspace, replace(manifest, table=table))}


def _cast(shot, turn_deg):
    """Depth and object points over `CROP`, face by face."""
    v, u = np.mgrid[CROP]
    matrix, half = shot.rotation(turn_deg).as_matrix(), np.array(shot.size) / 2
    rays = np.stack([(u - 319.5) / 605, np.ones(u.shape), (239.5 - v) / 605], axis=-1) @ matrix
    eye = -(shot.base + matrix[:, 2] * half[2]) @ matrix
    depth = np.zeros(u.shape)
    for axis in np.flatnonzero(np.abs(eye) > half):
        reach = (np.sign(eye[axis]) * half[axis] - eye[axis]) / rays[..., axis]
        on_face = (np.abs(eye + rays * reach[..., None]) <= half + 1e-9).all(axis=-1)
        depth[on_face] = reach[on_face]
    return depth, eye + rays * depth[..., None]
