"""A BOP model's tight box and symmetry, in the frame that our labels use."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import frame_with_z, rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY, default_symmetry_deg

_PLY_TYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "float": "f4",
    "double": "f8",
}
_ROUND_SHARE = 0.88  # of the circle around it, that a round outline fills. An octagon fills 0.9
_HANDLE_OFFSET = 0.08  # of that circle's radius: how far a handle moves its centre from the outline's centroid


@dataclass(frozen=True, eq=False)
class ModelBox:
    model_from_object: np.ndarray  # (3, 3)
    centre_m: np.ndarray  # (3,) in the model's frame
    size_m: np.ndarray  # (3,)
    symmetry_deg: int


def model_box(vertices_m: np.ndarray, up: np.ndarray, is_box: bool) -> ModelBox:
    """For (V, 3) vertices and the (3,) direction of their top. x goes to a handle, or else along the wider side."""
    axes = frame_with_z(up)
    outline = cv2.convexHull((vertices_m @ axes[:, :2] * 1000).astype(np.float32))
    circle_centre, radius = cv2.minEnclosingCircle(outline)
    moments = cv2.moments(outline)
    to_handle = np.subtract(circle_centre, np.array([moments["m10"], moments["m01"]]) / max(moments["m00"], 1e-9))
    _, (width, depth), angle_deg = cv2.minAreaRect(outline)

    if not is_box and np.linalg.norm(to_handle) > _HANDLE_OFFSET * radius:
        turn_rad, symmetry_deg = np.arctan2(to_handle[1], to_handle[0]), NO_SYMMETRY
    elif not is_box and moments["m00"] > _ROUND_SHARE * np.pi * radius**2:
        turn_rad, symmetry_deg = 0.0, ANY_ANGLE
    else:
        turn_rad = np.radians(angle_deg + (90 if depth > width else 0))
        symmetry_deg = default_symmetry_deg("box", np.array([width, depth]))
    axes = axes @ rotation_about(2, turn_rad)
    points = vertices_m @ axes
    return ModelBox(axes, axes @ (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0), symmetry_deg)


def read_ply_vertices(path: Path) -> np.ndarray:
    """(V, 3). Scoring runs where no mesh library is installed, and BOP's models begin with a plain table of them."""
    try:
        header, body = path.read_bytes().split(b"end_header", 1)
        lines = [line.split() for line in header.decode("latin1").splitlines() if not line.startswith("comment")]
        (encoding,) = (line[1] for line in lines if line[:1] == ["format"])
        start, stop, *_ = (*(n for n, line in enumerate(lines) if line[:1] == ["element"]), len(lines))
        count, columns = int(lines[start][2]), {name: kind for _, kind, name in filter(None, lines[start + 1 : stop])}
        body = body.split(b"\n", 1)[1]
        if encoding == "ascii":
            rows = np.loadtxt(body.splitlines()[:count], ndmin=2)
            vertices = rows[:, [list(columns).index(axis) for axis in "xyz"]]
        else:
            table = np.dtype([(name, _PLY_TYPES.get(kind, kind)) for name, kind in columns.items()])
            rows = np.frombuffer(body, table.newbyteorder(">" if "big" in encoding else "<"), count)
            vertices = np.column_stack([rows[axis] for axis in "xyz"]).astype(float)
        if len(vertices) == count and np.isfinite(vertices).all() and np.ptp(vertices, axis=0).all():
            return vertices
    except OSError as error:
        raise HocError(f"{path}: {error.strerror}.") from None
    except (ValueError, TypeError, IndexError):
        pass
    raise HocError(f"{path}: not a whole PLY model of a solid, with its vertices first.")
