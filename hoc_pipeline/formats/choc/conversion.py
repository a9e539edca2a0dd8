"""The release's frames of one background and one object, as one of our shards."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

import cv2
import numpy as np

from hoc_pipeline.backgrounds.background import load_background
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.dataset import imported
from hoc_pipeline.dataset.frame import Backdrop, Frame
from hoc_pipeline.dataset.shards import write_shard
from hoc_pipeline.formats.choc.frame_images import LabelImages, any_channel_above, read_colour, read_label_images
from hoc_pipeline.formats.choc.label_check import CheckedLabels, Verdict, check_labels
from hoc_pipeline.formats.choc.release import ListedFrame, ObjectEntry
from hoc_pipeline.geometry.camera import Window
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import default_symmetry_deg
from hoc_pipeline.rendering.foreground import LABEL_DEPTH_UNIT_M, Foreground
from hoc_pipeline.rendering.sensor import SENSOR_MARGIN_PX, sense
from hoc_pipeline.storage.files import replacing
from hoc_pipeline.storage.stamps import Stamp, checksum, damaged_files, describe_files, digest, read_stamp, write_stamp

VERSION = 1  # raise it when the shards change, so that no import resumes across the change
# Blender dithers the whole image. Keeping that noise would make every frame as large as the photo.
_DITHER_LEVELS = 2
_NO_SHADOW = np.full((1, 1), 255, np.uint8)
_NO_JOINTS = np.full((21, 3), np.nan)


class Check(TypedDict):
    """One frame's outcome: a row of checks.csv, also kept in its shard's stamp."""

    frame: int
    verdict: Verdict
    median_mm: float | None
    turn_deg: float | None
    cause: str


@dataclass(frozen=True, eq=False)
class ShardTask:
    folder: Path  # `Workspace.imported`
    background: str
    photo_checksum: str
    entry: ObjectEntry
    extents: np.ndarray  # (3,) along the release's axes
    frames: Sequence[tuple[ListedFrame, str | None]]  # each with its grasp's name


def convert_shard(task: ShardTask) -> tuple[imported.ImportedShard, list[Check]]:
    """Does nothing if an earlier run made the shard from the same files."""
    path = imported.shard_path(task.folder, task.background, task.entry.local_name)
    fingerprint, stamp = _fingerprint(task), read_stamp(path)
    if stamp is None or stamp.fingerprint != fingerprint or damaged_files(path, stamp.files, by_content=True):
        checks: list[Check] = []
        counts: Counter[str] = Counter()
        with replacing(path) as partial:
            write_shard(partial, _frames(task, checks, counts), fingerprint, lossless_rgb=True)
        stamp = Stamp(fingerprint, {}, describe_files(path), {"frames": dict(sorted(counts.items())), "checks": checks})
        write_stamp(path, stamp)
    names = task.background, task.entry.local_name, task.entry.category
    return imported.ImportedShard(*names, stamp.summary["frames"], stamp.files["."][1]), stamp.summary["checks"]


def left_out(number: int, cause: str, median_mm: float | None = None) -> Check:
    return {"frame": number, "verdict": "left out", "median_mm": median_mm, "turn_deg": None, "cause": cause}


def _fingerprint(task: ShardTask) -> str:
    def state(kind: str, path: Path) -> int | str | None:
        """The two large images are 250 GB in all, so only their sizes are looked at."""
        if not path.is_file():
            return None
        return path.stat().st_size if kind in ("rgb", "nocs") else checksum(path)

    frames = [
        [frame.number, grasp, frame.annotation.model_dump(), [state(*image) for image in frame.images.items()]]
        for frame, grasp in task.frames
    ]
    return digest([VERSION, task.photo_checksum, task.entry.model_dump(), task.extents.tolist(), frames])


def _frames(task: ShardTask, checks: list[Check], counts: Counter[str]) -> Iterator[Frame]:
    """The frames that pass. Every frame's outcome is added to `checks`, and each one yielded to `counts`."""
    photo = load_background(imported.background_path(task.folder, task.background))
    backdrop = Backdrop(photo.rgb, photo.depth_m, np.zeros(photo.camera.shape, bool), photo.camera, photo.synthetic)
    entry, size, to_wider_side = task.entry, task.extents, 0.0
    if entry.category == "box" and size[1] > size[0]:
        size, to_wider_side = size[[1, 0, 2]], np.pi / 2
    symmetry_deg = default_symmetry_deg(entry.category, size) if entry.symmetry_deg is None else entry.symmetry_deg

    for listed, grasp in task.frames:
        try:
            images, rgb = read_label_images(listed, entry, photo.camera), read_colour(listed, photo.camera)
        except HocError as error:
            checks.append(left_out(listed.number, str(error).removeprefix(f"{listed.images['rgb'].parents[2]}/")))
            continue
        if grasp is None and images.hand_mask.any():
            checks.append(left_out(listed.number, "it has no grasp, but its mask has a hand"))
            continue
        rotation, base = listed.annotation.rotation_and_base
        centre = base + rotation[:, 2] * size[2] / 2
        labels = check_labels(images, entry.category, rotation, centre, task.extents)
        checks.append(_check_of(listed.number, labels))
        if labels.verdict == "left out":
            continue
        counts[grasp or ON_TABLE] += 1
        frame_id = f"{task.background}/{entry.local_name}/{grasp or ON_TABLE}/{listed.number:06d}"
        yield Frame(
            id=frame_id,
            split="train",  # not stored
            category=entry.category,
            background=task.background,
            object=entry.local_name,
            grasp=grasp,
            rotation=rotation @ rotation_about(2, labels.turn_rad + to_wider_side),
            translation=centre,
            size=size,
            symmetry_deg=symmetry_deg,
            solid=entry.solid or "upright",
            flipped=listed.annotation.flip_box,
            transparent=entry.transparent,
            hand_joints=_NO_JOINTS,
            occlusion=1 - np.count_nonzero(labels.object_mask) / np.count_nonzero(labels.object_depth_m),
            backdrop=backdrop,
            foreground=_foreground(rgb, images, labels, backdrop, entry.transparent, frame_id),
        )


def _check_of(number: int, labels: CheckedLabels) -> Check:
    median_mm = None if labels.median_m is None else round(1000 * labels.median_m, 2)
    if labels.verdict == "left out":
        return left_out(number, "its pose, NOCS and depth disagree", median_mm)
    turn_deg = round(float(np.degrees(labels.turn_rad)), 1)
    return {"frame": number, "verdict": labels.verdict, "median_mm": median_mm, "turn_deg": turn_deg, "cause": ""}


def _foreground(
    rgb: np.ndarray, images: LabelImages, labels: CheckedLabels, backdrop: Backdrop, glass: bool, frame_id: str
) -> Foreground:
    camera, inner = backdrop.camera, images.window
    painted = any_channel_above(cv2.absdiff(rgb, backdrop.rgb), _DITHER_LEVELS)
    painted[inner.slices] |= images.object_mask | images.hand_mask
    x, y, width, height = cv2.boundingRect(painted.view(np.uint8))
    window = Window(
        max(min(x, inner.left - SENSOR_MARGIN_PX), 0),
        max(min(y, inner.top - SENSOR_MARGIN_PX), 0),
        min(max(x + width, inner.right + SENSOR_MARGIN_PX), camera.width),
        min(max(y + height, inner.bottom + SENSOR_MARGIN_PX), camera.height),
    )
    margins = (
        (inner.top - window.top, window.bottom - inner.bottom),
        (inner.left - window.left, window.right - inner.right),
    )

    def stored_depth(depth_m: np.ndarray) -> np.ndarray:
        return np.pad((np.rint(depth_m / LABEL_DEPTH_UNIT_M) * LABEL_DEPTH_UNIT_M).astype(np.float32), margins)

    object_mask = np.pad(labels.object_mask, margins)
    behind_m, rng = backdrop.depth_m[window.slices], derive_rng("imported sensor", frame_id)
    return Foreground.of_one(
        window=window,
        rgb=rgb[window.slices],
        painted=painted[window.slices],
        shade=_NO_SHADOW,
        object_mask=object_mask,
        hand_mask=np.pad(images.hand_mask, margins),
        object_depth_m=stored_depth(labels.object_depth_m),
        hand_depth_m=stored_depth(images.depth_m * images.hand_mask),
        sensor_depth_m=sense(stored_depth(images.depth_m), behind_m, object_mask & glass, camera.cropped(window), rng),
        skin_tone=None,
    )
