"""A BOP reader and rasteriser, from the format's specification. It must import nothing of hoc's."""

import json
from dataclasses import dataclass

import numpy as np
from PIL import Image


@dataclass(frozen=True)
class Instance:
    split: str
    scene_id: int
    im_id: int
    obj_id: int
    intrinsics: np.ndarray
    rotation: np.ndarray
    translation_mm: np.ndarray
    depth_mm: np.ndarray
    mask: np.ndarray
    mask_visib: np.ndarray
    info: dict


def read_json(path):
    return json.loads(path.read_text())


def read_ply(path):
    """The vertex properties by name, and the faces."""
    header, body = path.read_text().split("end_header\n")
    words = [line.split() for line in header.splitlines()]
    assert words[:2] == [["ply"], ["format", "ascii", "1.0"]]
    counts = {line[1]: int(line[2]) for line in words if line[0] == "element"}
    names = [line[2] for line in words if line[0] == "property" and line[1] != "list"]
    numbers = np.array(body.split(), float)
    vertices = numbers[: counts["vertex"] * len(names)].reshape(-1, len(names))
    faces = numbers[vertices.size :].reshape(counts["face"], 4).astype(int)
    assert (faces[:, 0] == 3).all()
    return dict(zip(names, vertices.T, strict=True)), faces[:, 1:]


def read_model(root, obj_id, folder="models"):
    properties, faces = read_ply(root / folder / f"obj_{obj_id:06d}.ply")
    return np.column_stack([properties[axis] for axis in "xyz"]), faces


def read_instances(root):
    for scene in sorted(path.parent for path in root.glob("*/*/scene_gt.json")):
        cameras, infos = read_json(scene / "scene_camera.json"), read_json(scene / "scene_gt_info.json")
        for key, annotations in read_json(scene / "scene_gt.json").items():
            im_id = int(key)
            assert (scene / f"rgb/{im_id:06d}.png").is_file()
            for gt_id, gt in enumerate(annotations):
                masks = (
                    np.array(Image.open(scene / kind / f"{im_id:06d}_{gt_id:06d}.png")) == 255
                    for kind in ("mask", "mask_visib")
                )
                yield Instance(
                    scene.parent.name,
                    int(scene.name),
                    im_id,
                    gt["obj_id"],
                    np.reshape(cameras[key]["cam_K"], (3, 3)),
                    np.reshape(gt["cam_R_m2c"], (3, 3)),
                    np.array(gt["cam_t_m2c"]),
                    np.array(Image.open(scene / f"depth/{im_id:06d}.png")) * float(cameras[key]["depth_scale"]),
                    *masks,
                    infos[key][gt_id],
                )


def render_depth(instance, vertices, faces):
    """Millimetres, on a canvas of three images by three with the instance's image in the middle."""
    height, width = instance.mask.shape
    projected = (vertices @ instance.rotation.T + instance.translation_mm) @ instance.intrinsics.T
    corners, z = (projected[:, :2] / projected[:, 2:] + (width, height))[faces], projected[faces, 2]
    first = np.ceil(corners.min(axis=1)).astype(int)
    spans = np.floor(corners.max(axis=1)).astype(int) - first + 1
    counts = spans.prod(axis=1)
    face = np.repeat(np.arange(len(faces)), counts)
    rank = np.arange(len(face)) - np.repeat(counts.cumsum() - counts, counts)
    pixels = first[face] + np.column_stack([rank % spans[face, 0], rank // spans[face, 0]])
    a, b = (np.roll(corners[face] - pixels[:, None], shift, axis=1) for shift in (-1, -2))
    areas = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    inside = ((areas >= 0).all(axis=1) | (areas <= 0).all(axis=1)) & areas.any(axis=1)
    depths = areas[inside].sum(axis=1) / (areas[inside] / z[face[inside]]).sum(axis=1)
    canvas = np.full((3 * height, 3 * width), np.inf)
    np.minimum.at(canvas, (pixels[inside, 1], pixels[inside, 0]), depths)
    return np.where(np.isfinite(canvas), canvas, 0)


def middle(canvas):
    height, width = np.array(canvas.shape) // 3
    return canvas[height : 2 * height, width : 2 * width]
