"""Cuts right arms of several sizes from the Anny body and writes them to hoc_pipeline/hands/assets.

Needs the `bake` extra. Run as `python -m tools.bake_arms`.
"""

from dataclasses import dataclass, fields
from pathlib import Path

import anny
import cv2
import numpy as np
import trimesh
from scipy import ndimage

from hoc_pipeline.geometry.pose import frame_with_z, normalized, pose_matrix
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.geometry.triangles import vertex_normals
from hoc_pipeline.hands.points import farthest_points, scatter
from hoc_pipeline.hands.rig import ASSETS, BALL_RADIUS_M, FORMAT_VERSION, Arm
from hoc_pipeline.hands.skeleton import BONES, DIGIT_BONES, FINGERS, FOREARM_BONE, HINGES, PALM
from hoc_pipeline.pictures.images import write_image
from tools.paint_skin import HAND_SHARE, paint_skin, smoothstep

# Three women and three men, by hand length. Gender 1 is female, and ages from 0.67 are adult.
PHENOTYPES = {
    "gender": [1, 1, 1, 0, 0, 0],
    "age": [0.7, 0.85, 0.72, 0.7, 0.85, 0.75],
    "height": [0.25, 0.32, 0.43, 0.23, 0.39, 0.42],
    "weight": [0.55, 0.9, 0.6, 0.55, 0.9, 0.65],
    "muscle": [0.5, 0.45, 0.6, 0.5, 0.55, 0.75],
}
REFERENCE = 3  # the middling arm on which whatever the arms share is chosen
CUT = 0.76  # of the way to the elbow: between two edge loops, before the upper arm bends the mesh
END_RINGS = 6
BALLS = 1300  # about 5 mm apart on the hand
OUTLINE_POINTS = 170
FOREARM_STATIONS, FOREARM_TURNS = 12, 32

BONE_OF_ANNY = (
    dict.fromkeys(("upperarm02", "lowerarm01", "lowerarm02"), FOREARM_BONE)
    | dict.fromkeys(("wrist", "metacarpal1", "metacarpal2"), BONES[PALM])
    | {"metacarpal3": BONES["ring_cup"], "metacarpal4": BONES["little_cup"]}
    | {f"finger{digit + 1}-{rank + 1}": int(bone) for (digit, rank), bone in np.ndenumerate(DIGIT_BONES)}
)


@dataclass(frozen=True)
class Body:
    """One body in its right hand's frame."""

    vertices: np.ndarray
    heads: dict[str, np.ndarray]
    rotations: dict[str, np.ndarray]  # columns: the axis that flexes the bone, its length, its gripping side


def in_hand_frame(vertices: np.ndarray, poses: np.ndarray, labels: list[str]) -> Body:
    pose = {name: poses[labels.index(f"{name}.R")] for name in BONE_OF_ANNY}
    wrist = pose["wrist"][:3, 3]
    y = normalized(pose["finger3-1"][:3, 3] - wrist)
    z = normalized(np.cross(pose["finger5-1"][:3, 3] - pose["finger2-1"][:3, 3], y))
    frame = np.stack([np.cross(y, z), y, z], axis=1)
    heads = {name: (matrix[:3, 3] - wrist) @ frame for name, matrix in pose.items()}
    return Body((vertices - wrist) @ frame, heads, {name: frame.T @ matrix[:3, :3] for name, matrix in pose.items()})


def open_loop(faces: np.ndarray) -> np.ndarray:
    """The vertices around a mesh's one hole, in the faces' winding."""
    edges = {(a, b) for face in faces.tolist() for a, b in zip(face, face[1:] + face[:1], strict=True)}
    following = {a: b for a, b in edges if (b, a) not in edges}
    loop = [min(following)]
    while following[loop[-1]] != loop[0]:
        loop.append(following[loop[-1]])
    assert len(loop) == len(following), "the cut left more than one hole"
    return np.array(loop)


def end_faces(loop: np.ndarray, first_new: int) -> np.ndarray:
    """Triangles from `loop` over `END_RINGS` new rings to a pole."""
    rings = np.vstack([loop, first_new + np.arange(END_RINGS * len(loop)).reshape(END_RINGS, -1)])
    ahead = np.roll(rings, -1, axis=1)
    pole = np.full(len(loop), rings.max() + 1)
    strips = [(ahead[:-1], rings[:-1], rings[1:]), (ahead[:-1], rings[1:], ahead[1:]), (ahead[-1], rings[-1], pole)]
    return np.concatenate([np.stack(strip, axis=-1).reshape(-1, 3) for strip in strips])


def end_vertices(ring: np.ndarray, forearm_length_m: float) -> np.ndarray:
    """Carries the cut on to the elbow and closes it with a dome, whose pole comes last."""
    centre = ring.mean(axis=0)
    axis = normalized(centre)
    spokes = ring - centre - np.outer((ring - centre) @ axis, axis)
    radius = np.linalg.norm(spokes, axis=1).mean()
    spokes = ndimage.gaussian_filter1d(spokes, 1.3, axis=0, mode="wrap")  # the cut has a corner on its inner side
    spokes *= radius / np.linalg.norm(spokes, axis=1).mean()
    start = axis * (forearm_length_m - radius / 2)
    turns = np.linspace(0, np.pi / 2, END_RINGS + 1)[:-1, None, None]
    rings = start + 1.04 * spokes * np.cos(turns) + axis * radius * np.sin(turns)  # still widening at the cut
    return np.vstack([rings.reshape(-1, 3), start + axis * radius])


def hinges_of(body: Body) -> tuple[np.ndarray, np.ndarray]:
    """Axes and pivots, in the order of `HINGES`."""
    x, y, z = np.eye(3)
    thumb = body.rotations["finger1-1"][:, 1]
    found = {
        "wrist_extend": (-x, "wrist"),
        "wrist_deviate": (z, "wrist"),
        "thumb_oppose": (-y, "finger1-1"),
        "thumb_open": (normalized(np.cross(y, thumb)), "finger1-1"),
        "thumb_twist": (-thumb, "finger1-1"),
        "thumb_mid": (body.rotations["finger1-2"][:, 0], "finger1-2"),
        "thumb_spread": (body.rotations["finger1-2"][:, 2], "finger1-2"),
        "thumb_tip": (body.rotations["finger1-3"][:, 0], "finger1-3"),
        "ring_cup": (normalized(-x + 0.5 * y), "metacarpal3"),
        "little_cup": (normalized(-x + 0.8 * y), "metacarpal4"),
    }
    for number, finger in enumerate(FINGERS, start=2):
        for rank, hinge in enumerate(("base", "mid", "tip"), start=1):
            found[f"{finger}_{hinge}"] = (body.rotations[f"finger{number}-{rank}"][:, 0], f"finger{number}-{rank}")
        found[f"{finger}_spread"] = (-body.rotations[f"finger{number}-1"][:, 2], f"finger{number}-1")
    axes, bones = zip(*(found[hinge.name] for hinge in HINGES), strict=True)
    return np.array(axes), np.array([body.heads[bone] for bone in bones])


def shaped(body: Body, vertices: np.ndarray, faces: np.ndarray, ring_size: int) -> dict[str, np.ndarray]:
    """The fields of `Arm` that differ from arm to arm, but for the balls."""
    assert trimesh.Trimesh(vertices, faces, process=False).is_volume
    skin = Triangles(vertices, faces)

    def reach(origins: np.ndarray, directions: np.ndarray) -> np.ndarray:
        return skin.cast(origins, directions)["t_hit"]

    names = [[f"finger{digit}-{rank}" for rank in (1, 2, 3)] for digit in range(1, 6)]
    heads = np.array([[body.heads[name] for name in digit] for digit in names])
    across, along, gripping = np.moveaxis([[body.rotations[name] for name in digit] for digit in names], -1, 0)
    tips = heads[:, 2] + along[:, 2] * reach(heads[:, 2], along[:, 2])[:, None]
    chains = np.concatenate([heads, tips[:, None]], axis=1)
    middles = 0.3 * chains[:, :3] + 0.7 * chains[:, 1:]
    middles[:, 2] = chains[:, 2:].mean(axis=1)
    radii = (reach(middles, across) + reach(middles, -across)) / 2
    pads = middles[:, 2] + gripping[:, 2] * (reach(middles[:, 2], gripping[:, 2]) - BALL_RADIUS_M)[:, None]

    frame = frame_with_z(vertices[-1])
    dome_start_m = vertices[-1 - END_RINGS * ring_size] @ frame[:, 2]
    stations = np.linspace(0.01, dome_start_m, FOREARM_STATIONS)
    turns = np.arange(FOREARM_TURNS) * 2 * np.pi / FOREARM_TURNS
    spokes = np.stack([np.cos(turns), np.sin(turns)], axis=1) @ frame[:, :2].T
    axes, pivots = hinges_of(body)
    return {
        "vertices": vertices,
        "axes": axes,
        "pivots": pivots,
        "joints": np.vstack([np.zeros(3), chains.reshape(-1, 3)]),
        "pads": pads,
        "pad_normals": gripping[:, 2],
        "digit_radii": np.minimum(radii, 1.15 * radii[:, 1:2]),  # a ray from a first bone may run into the palm
        "hand_from_forearm": pose_matrix(frame, np.zeros(3)),
        "forearm_stations": stations,
        "forearm_radii": reach(stations[:, None, None] * frame[:, 2], spokes),
    }


def smoothed(values: np.ndarray, faces: np.ndarray, rounds: int) -> np.ndarray:
    """Per-vertex values, averaged with their neighbours."""
    counts = np.bincount(faces.ravel()).reshape(-1, *[1] * (values.ndim - 1))
    for _ in range(rounds):
        sums = np.zeros_like(values)
        np.add.at(sums, faces, values[faces].mean(axis=1, keepdims=True))
        values = sums / counts
    return values


def skin_maps(body: Body, shape: dict[str, np.ndarray], faces: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """Per vertex: how squarely it faces the gripping side (-1..1), and `Arm.palmar` and `Arm.flush`."""
    vertices = shape["vertices"]
    sides = np.tile([0.0, 0, -1], (len(BONES), 1))
    for name, bone in BONE_OF_ANNY.items():
        if name.startswith("finger"):
            sides[bone] = body.rotations[name][:, 2]
    normals = normalized(smoothed(vertex_normals(vertices, faces), faces, 2))
    facing = (normals * normalized(weights @ sides)).sum(axis=1)
    palmar = smoothstep(-0.3, 0.5, facing) * (0.3 + 0.7 * smoothstep(-0.02, 0.02, vertices[:, 1]))
    chains = shape["joints"][1:].reshape(5, 4, 3)
    nearness = np.exp(-np.square(np.linalg.norm(vertices[:, None, None] - chains, axis=-1) / 0.015))
    knuckles = nearness[:, :, :3].reshape(-1, 15)[:, 1:].max(axis=1) * smoothstep(0.2, -0.6, facing)
    flush = np.clip(1.6 * knuckles + 1.1 * nearness[:, :, 3].max(axis=1), 0, 1)
    return [facing, palmar, flush]


def laid_out(corner_uv: np.ndarray, on_hand: np.ndarray) -> np.ndarray:
    """(F, 3, 2) in the whole body's atlas, moved so that the hand's island and the forearm's fill skin.png."""
    packed = np.zeros_like(corner_uv)
    for island, left, right in ((on_hand, 0, HAND_SHARE), (~on_hand, HAND_SHARE, 1)):
        low, high = corner_uv[island].min(axis=(0, 1)), corner_uv[island].max(axis=(0, 1))
        unit = (corner_uv[island] - low) / (high - low)
        packed[island] = (left + 0.01, 0.01) + unit * (right - left - 0.02, 0.98)
    return packed


def bake() -> list[Arm]:
    model = anny.Anny(skinning_method="lbs")
    output = model(phenotype_kwargs=PHENOTYPES)
    rest = zip(output["rest_vertices"].numpy(), output["rest_bone_poses"].numpy(), strict=True)
    bodies = [in_hand_frame(vertices, poses, model.bone_labels) for vertices, poses in rest]
    reference = bodies[REFERENCE]
    weights = np.zeros((len(reference.vertices), len(BONES)))
    for name, bone in BONE_OF_ANNY.items():
        weights[:, bone] += model.dense_vertex_bone_weights[:, model.bone_labels.index(f"{name}.R")].numpy()

    elbow = reference.heads["lowerarm01"]
    inside = (weights.sum(axis=1) > 0.5) & (reference.vertices @ elbow < CUT * elbow @ elbow)
    kept_faces = inside[model.faces.numpy()].all(axis=1)
    kept, faces = np.unique(model.faces.numpy()[kept_faces], return_inverse=True)
    faces = faces.reshape(-1, 3)
    corner_uv = model.texture_coordinates.numpy()[model.face_texture_coordinate_indices.numpy()[kept_faces]]
    loop = open_loop(faces)
    end = end_faces(loop, len(kept))
    faces = np.vstack([faces, end])
    weights = np.vstack([weights[kept], np.eye(len(BONES))[[FOREARM_BONE] * (end.max() + 1 - len(kept))]])
    weights /= weights.sum(axis=1, keepdims=True)

    shapes = []
    for body in bodies:
        cut = body.vertices[kept]
        closed = np.vstack([cut, end_vertices(cut[loop], float(np.linalg.norm(body.heads["lowerarm01"])))])
        shapes.append(shaped(body, closed, faces, len(loop)))
    vertices = shapes[REFERENCE]["vertices"]
    facing, palmar, flush = skin_maps(reference, shapes[REFERENCE], faces, weights)

    mask = cv2.imread(str(Path(anny.__file__).parent / "data/mpfb2/textures/mpfb_fingernails.jpg"))[::-1, :, 0]
    columns, rows = np.moveaxis(corner_uv * mask.shape[::-1] - 0.5, -1, 0)
    # The mask's soft edge runs along the nails' outlines, so a corner counts once it is at all pale.
    on_nail = ndimage.map_coordinates(mask, [rows, columns], order=1) > 30
    nail_faces = np.concatenate([on_nail.all(axis=1), np.zeros(len(end), bool)])
    by_nail = np.isin(np.arange(len(vertices)), faces[nail_faces]).astype(float)
    palmar = np.maximum(palmar, np.minimum(1.6 * smoothed(by_nail, faces, 1), 0.85))  # the nail's folds are pale too
    corner_uv = laid_out(corner_uv, corner_uv[:, 0, 1] < 0.5)
    # The end takes one texel at the cut, where skin.png is plain.
    end_uv = corner_uv[faces[: len(corner_uv)] == loop[len(loop) // 2]][0]
    corner_uv = np.vstack([corner_uv, np.broadcast_to(end_uv, (len(end), 3, 2))])
    corners, uv_faces = np.unique(np.c_[faces.ravel(), corner_uv.reshape(-1, 2)], axis=0, return_inverse=True)

    # Behind the wrist, the sleeve keeps the container away.
    hand_faces = faces[(vertices[faces, 1] > -0.035).all(axis=1)]
    triples, shares = scatter(vertices, hand_faces, 30 * BALLS)
    chosen = farthest_points((vertices[triples] * shares).sum(axis=1), BALLS)
    triples, shares = triples[chosen], shares[chosen]
    for shape in shapes:
        normals = smoothed(vertex_normals(shape["vertices"], faces), faces, 1)
        inwards = -normalized((normals[triples] * shares).sum(axis=1))
        shape["balls"] = (shape["vertices"][triples] * shares).sum(axis=1) + BALL_RADIUS_M * inwards
    hand = np.unique(hand_faces)
    shared = {
        "faces": faces,
        "weights": weights,
        "ball_weights": (weights[triples] * shares).sum(axis=1),
        "ball_palmar": (facing[triples] * shares[..., 0]).sum(axis=1) > 0.3,
        "outline": hand[farthest_points(vertices[hand], OUTLINE_POINTS)],
        "palmar": palmar,
        "flush": flush,
        "nail_faces": nail_faces,
        "uv": corners[:, 1:],
        "uv_vertices": corners[:, 0].astype(int),
        "uv_faces": uv_faces.reshape(-1, 3),
    }
    return [Arm(**shared, **shape) for shape in shapes]


def main() -> None:
    arms = bake()
    stored = {"format": np.array(FORMAT_VERSION)}
    for field in fields(Arm):
        values = [getattr(arm, field.name) for arm in arms]
        name, value = (field.name, values[0]) if values[0] is values[1] else (f"each_{field.name}", np.stack(values))
        stored[name] = value.astype({"f": np.float32, "i": np.int32, "b": bool}[value.dtype.kind])
    np.savez_compressed(ASSETS / "arms.npz", **stored)
    write_image(ASSETS / "skin.png", paint_skin(arms[REFERENCE]))
    print("Hand lengths, mm:", [round(1000 * float(np.linalg.norm(arm.joints[12]))) for arm in arms])


if __name__ == "__main__":
    main()
