"""All the release's frames into a workspace's `inputs/imported/`."""

import csv
import io
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from hoc_pipeline.backgrounds.background import save_background
from hoc_pipeline.core.errors import HocError, Problems
from hoc_pipeline.dataset import imported
from hoc_pipeline.formats.choc.backdrops import photo_of
from hoc_pipeline.formats.choc.conversion import Check, ShardTask, convert_shard, left_out
from hoc_pipeline.formats.choc.extents import extents_of
from hoc_pipeline.formats.choc.frame_images import read_label_images
from hoc_pipeline.formats.choc.release import ListedFrame, ObjectEntry, Release, local_background_name
from hoc_pipeline.machine.tasks import running, worker_count
from hoc_pipeline.storage.files import replacing, write_text
from hoc_pipeline.storage.stamps import describe_files, digest

CHECKS_FILE = "checks.csv"
_SAMPLE_FRAMES = 7  # that settle an object's axes, or are pieced into a missing photo


@dataclass(frozen=True)
class ImportedFrames:
    shards: list[imported.ImportedShard]
    checks: list[Check]  # one for each annotation, in order

    @property
    def verdicts(self) -> Counter[str]:
        return Counter(check["verdict"] for check in self.checks)


def import_frames(release: Release, folder: Path, workers: int | None) -> ImportedFrames:
    """A frame that is damaged or inconsistent is left out and listed in `CHECKS_FILE`; the others carry on."""
    frames, checks = _listed_frames(release)
    workers = worker_count(workers, len(frames))
    tasks, shards = _tasks(release, frames, folder) if frames else [], []
    with (
        tqdm(desc="importing frames", total=len(frames), unit="frame", disable=None) as bar,
        running(convert_shard, tasks, workers) as converted,
    ):
        for shard, its_checks in converted:
            shards += [shard] if shard.frames else []
            checks += its_checks
            bar.update(len(its_checks))

    checks.sort(key=lambda check: check["frame"])
    text = io.StringIO()
    writer = csv.DictWriter(text, list(checks[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(checks)
    write_text(folder / CHECKS_FILE, text.getvalue())
    if not shards:
        raise HocError(
            f"{release.frames_folder}: none of its frames can be used. Frame {checks[0]['frame']}: "
            f"{checks[0]['cause'].rstrip('.')}. {folder / CHECKS_FILE} has every frame's cause."
        )
    shards.sort(key=lambda shard: (shard.background, shard.object))
    imported.write_index(folder, shards)
    return ImportedFrames(shards, checks)


def _listed_frames(release: Release) -> tuple[list[ListedFrame], list[Check]]:
    paths = release.annotation_files()
    if not paths:
        raise HocError(f"{release.frames_folder}: has images but no annotations/ folder. Unpack that beside rgb/.")
    for number, count in Counter(int(path.stem) for path in paths).most_common(1):
        if count > 1:
            raise HocError(f"{release.frames_folder}: frame {number} is in {count} batch folders. Remove the copies.")
    frames, checks = [], []
    for path in tqdm(paths, "reading annotations", unit="frame", disable=None, delay=1):
        try:
            frame = release.listed_frame(path)
            if unlabelled := frame.annotation.unlabelled:
                raise HocError(f"it shows {' and '.join(unlabelled)} that this layout does not label")
            frames.append(frame)
        except HocError as error:
            cause = str(error).replace(f"{release.frames_folder}/", "").replace("\n", "; ")
            checks.append(left_out(int(path.stem), cause))
    return frames, checks


def _tasks(release: Release, frames: list[ListedFrame], folder: Path) -> list[ShardTask]:
    """Also stores the photos, which the tasks need."""
    by_background, by_object, by_pair = defaultdict(list), defaultdict(list), defaultdict(list)
    for frame in frames:
        background, object_id = frame.annotation.background, frame.annotation.object_id
        by_background[background].append(frame)
        by_object[object_id].append(frame)
        by_pair[background, object_id].append((frame, release.grasp_name(frame.annotation)))

    problems, photos = Problems(), {}
    for background, its_frames in tqdm(by_background.items(), "reading photos", disable=None, delay=1):
        with problems.collect():
            photos[background] = photo_of(release, background, _sample(its_frames))
    problems.raise_if_any()
    extents = {
        object_id: _extents(release, release.objects[object_id], its_frames)
        for object_id, its_frames in tqdm(by_object.items(), "measuring objects", disable=None, delay=1)
    }

    imported.index_path(folder).unlink(missing_ok=True)  # so that no build takes a half-done import for a whole one
    checksums = {}
    for background, photo in photos.items():
        with replacing(imported.background_path(folder, photo.name)) as partial:
            partial.mkdir()
            save_background(photo, partial)
            checksums[background] = digest(describe_files(partial))
    return [
        ShardTask(folder, local_background_name(name), checksums[name], release.objects[number], extents[number], pairs)
        for (name, number), pairs in sorted(by_pair.items())
    ]


def _extents(release: Release, entry: ObjectEntry, frames: list[ListedFrame]) -> np.ndarray:
    """From frames on the table if there are any, since only a hand's turn is baked into the mesh."""
    readable = []
    for frame in _sample([frame for frame in frames if frame.annotation.grasp_id is None]) or _sample(frames):
        camera, _ = release.view(frame.annotation.background)
        with suppress(HocError):  # the frame's own conversion reports it
            readable.append((frame.annotation, read_label_images(frame, entry, camera)))
    return extents_of(entry, readable)


def _sample(frames: list[ListedFrame]) -> list[ListedFrame]:
    """Spread over those whose images are there, as the release comes in several archives."""
    step = max(1, -(-len(frames) // _SAMPLE_FRAMES))
    stretches = (frames[start : start + step] for start in range(0, len(frames), step))
    picks = (next((f for f in stretch if all(map(Path.is_file, f.images.values()))), None) for stretch in stretches)
    return [frame for frame in picks if frame]
