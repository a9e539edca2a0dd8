"""Reading the real sets that have `use: train`."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import OTHER
from hoc_pipeline.evaluation.matching import symmetry_deg_of
from hoc_pipeline.evaluation.real.labelled import LabelledShots
from hoc_pipeline.evaluation.real.opening import has_truth, open_set
from hoc_pipeline.evaluation.real.settings import read_settings
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.models.real_frames import RealContainer, RealFrame, RealFrames, picture_digest

MAX_FRAMES = 400  # of one set, evenly spread. Each takes up to 7 MB of disk during the run
_LONG_SIDE_PX = 960


def open_for_training(
    folders: Sequence[Path], categories: Collection[str], fingerprint: str
) -> tuple[RealFrames, list[str]]:
    """The sets' frames for a model of these categories, and notes for the user on what is taken from each."""
    sets = [_TrainingSet.open(folder, categories) for folder in folders]
    digests = frozenset(digest for one in sets for digest in one.digests)
    frames = RealFrames(lambda: (frame for one in sets for frame in one.frames()), digests, fingerprint)
    return frames, [one.note() for one in sets]


@dataclass(frozen=True)
class _TrainingSet:
    folder: Path
    labelled: LabelledShots
    complete: bool
    categories: Collection[str]
    chosen: frozenset[str]  # the names of the frames that are trained on
    digests: frozenset[str]

    @classmethod
    def open(cls, folder: Path, categories: Collection[str]) -> "_TrainingSet":
        if not has_truth(folder):
            raise HocError(f"{folder}: has `use: train` but no truth.jsonl. An empty one means no containers.")
        settings = read_settings(folder)
        labelled = open_set(folder, settings)
        digests = {shot.name: picture_digest(shot.load().rgb) for shot in labelled.shots()}
        with_container = {truth.frame for truth in labelled.truths if _is_taught(truth, categories)}
        useful = [name for name in digests if settings.complete or name in with_container]
        if not useful:
            raise HocError(
                f"{folder}: nothing to train on, as no picture has a truth of {', '.join(categories)}. Add truths, or "
                "add their categories to objects.categories."
            )
        chosen = frozenset(useful[int(index)] for index in np.linspace(0, len(useful), MAX_FRAMES, endpoint=False))
        return cls(folder, labelled, settings.complete, categories, chosen, frozenset(filter(None, digests.values())))

    def frames(self) -> Iterator[RealFrame]:
        for shot in (shot for shot in self.labelled.shots() if shot.name in self.chosen):
            images, truths = shot.read(_LONG_SIDE_PX), self.labelled.truths_in(shot.name)
            unlabelled = np.full(images.camera.shape, not self.complete)
            for regions in (truth.ignore for truth in truths if truth.ignore):
                unlabelled |= regions.mask(images.camera)
            yield RealFrame(images, tuple(self._container(truth) for truth in truths), unlabelled)

    def note(self) -> str:
        truths = [truth for name in self.chosen for truth in self.labelled.truths_in(name)]
        taught = [truth for truth in truths if _is_taught(truth, self.categories)]
        unknown = sorted({truth.category for truth in truths} - {*self.categories, OTHER})
        return (
            f"Trained on the real set {self.folder.name}: {len(self.chosen):,} frames with {len(taught):,} containers, "
            f"{sum(truth.has_pose for truth in taught):,} of them with a pose."
            + (f" Left out, as the dataset has no such category: {', '.join(unknown)}." if unknown else "")
        )

    def _container(self, truth: PoseRecord) -> RealContainer:
        return RealContainer(
            category=truth.category if _is_taught(truth, self.categories) else None,
            translation=truth.translation,
            rotation=truth.rotation if truth.has_pose else None,
            size=truth.size if truth.has_pose else None,
            symmetry_deg=symmetry_deg_of(truth, "exact"),
            solid=truth.solid,
            held=truth.held,
        )


def _is_taught(truth: PoseRecord, categories: Collection[str]) -> bool:
    return truth.counts and truth.category in categories
