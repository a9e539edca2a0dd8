"""What is recorded of each container in a frame.

A label is declared here alone. Shards, the manifest, `dataset.containers`, `frame.containers` and batches all follow.
One that is added later needs a default, which is what frames stored before it are given.
"""

from dataclasses import MISSING, dataclass, fields
from typing import Annotated, Any, get_type_hints

import numpy as np
import pyarrow as pa

from hoc_pipeline.geometry.pose import pose_matrix
from hoc_pipeline.geometry.symmetry import Solid

LABEL_TOLERANCE_MM = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class ContainerLabels:
    """Each field is annotated with the type of its column, and an array with its shape too."""

    category: Annotated[str, pa.string()]
    object: Annotated[str, pa.string()]
    grasp: Annotated[str | None, pa.string()]  # None unless it is held
    transparent: Annotated[bool, pa.bool_()]
    symmetry_deg: Annotated[int, pa.int32()]
    solid: Annotated[Solid, pa.string()] = "upright"
    rotation: Annotated[np.ndarray, pa.list_(pa.float64(), 9), (3, 3)]  # object to camera
    translation: Annotated[np.ndarray, pa.list_(pa.float64(), 3), (3,)]  # metres
    size: Annotated[np.ndarray, pa.list_(pa.float64(), 3), (3,)]  # metres
    occlusion: Annotated[float, pa.float64()]  # 1 - visible / amodal
    person: Annotated[int | None, pa.int32()] = None  # who holds it, as an index into `frame.person_masks`
    spilled: Annotated[bool, pa.bool_()] = False  # tipped so far that it is drawn without its filling
    # The next three are unknown for frames that were made elsewhere.
    tilt_deg: Annotated[float | None, pa.float64()] = None  # of its z axis from the surface's normal
    height_m: Annotated[float | None, pa.float64()] = None  # of the middle of its base above the surface
    flipped: Annotated[bool | None, pa.bool_()] = None  # turned by a half in the hand
    # The next two are measured when a frame is rendered, so they are unknown for imported ones and those of format 1.
    error_mm: Annotated[float | None, pa.float64()] = None  # of its amodal depth, cast again at the mesh in this pose
    misplaced_px: Annotated[int | None, pa.int32()] = None  # where its mask overlaps another's place, or the reverse

    @property
    def camera_from_object(self) -> np.ndarray:
        return pose_matrix(self.rotation, self.translation)

    @property
    def distance_m(self) -> float:
        return float(np.linalg.norm(self.translation))


_DECLARED = {name: hint.__metadata__ for name, hint in get_type_hints(ContainerLabels, include_extras=True).items()}
# Properties of a `FrameContainer`, stored so that frames can be chosen without decoding them.
_MEASURED = {"visible_px": pa.int32(), "hand_px": pa.int32(), "distance_m": pa.float64()}
LABEL_NAMES = tuple(_DECLARED)
LABEL_DEFAULTS = {field.name: field.default for field in fields(ContainerLabels) if field.default is not MISSING}
CONTAINER_COLUMNS = pa.schema({name: declared[0] for name, declared in _DECLARED.items()} | _MEASURED)


def to_row(container: ContainerLabels) -> dict[str, Any]:
    """The values of `CONTAINER_COLUMNS`, from one of `frame.containers`."""
    values = {name: getattr(container, name) for name in CONTAINER_COLUMNS.names}
    return {name: value.ravel() if isinstance(value, np.ndarray) else value for name, value in values.items()}


def from_row(row: dict[str, Any]) -> dict[str, Any]:
    """The fields of `ContainerLabels`."""
    return {
        name: np.array(row[name]).reshape(*shape) if shape else row[name] for name, (_, *shape) in _DECLARED.items()
    }
