"""How well predictions follow containers through clips: pose accuracy, identity switches, jitter and flips."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from hoc_pipeline.evaluation.ignored_predictions import MATCH_RADIUS_CM, are_ignored
from hoc_pipeline.evaluation.matching import symmetry_deg_of
from hoc_pipeline.evaluation.printing import FOUND_CM, POSE_COLUMNS
from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.geometry.boxes import Boxes, rotation_error_deg, solid_rotation_error_deg
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY

FLIP_DEG = 45  # half the smallest turn between two poses of one solid


@dataclass(frozen=True, eq=False)
class Moment:
    """One frame of a clip. A truth's `track` says which container it is, and a prediction's what it is taken for."""

    truths: Sequence[PoseRecord]
    predictions: Sequence[PoseRecord]


@dataclass(frozen=True, eq=False)
class _Match:
    """A truth that has to be found."""

    truth: PoseRecord
    found: PoseRecord | None
    before: tuple[PoseRecord, PoseRecord] | None  # the same two in the last frame, if it was found there
    switched: bool


def tracking_scores(clips: Sequence[Sequence[Moment]]) -> dict[str, Any]:
    """Over every container, and under `held` over those in a hand, which are the ones that move."""
    matches, false = [], 0
    for clip in clips:
        for moment, own, unmatched in _matches_in(clip):
            matches += own
            false += int(np.count_nonzero(~are_ignored(moment.truths, unmatched, True))) if unmatched else 0
    frames, held = sum(map(len, clips)), [each for each in matches if each.truth.held]
    return _scores(matches) | {"false_per_frame": false / frames if frames else None, "held": _scores(held)}


def with_nearest_tracks(frames: Sequence[Sequence[PoseRecord]]) -> list[list[PoseRecord]]:
    """Single frames' predictions with the plainest identities: each takes that of the last frame's nearest."""
    numbers, tracked = itertools.count(1), [list[PoseRecord]()]
    for predictions in frames:
        tracks = {new: tracked[-1][old].track for old, new in _matched(tracked[-1], predictions, {}).items()}
        tracked.append([replace(it, track=tracks.get(row) or next(numbers)) for row, it in enumerate(predictions)])
    return tracked[1:]


def _matched(
    truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], tracks: Mapping[int | None, int | None]
) -> dict[int, int]:
    """Predictions' rows by truths', as in CLEAR MOT: a truth keeps its track while that is within reach."""
    true_m, found_m = (np.reshape([it.translation for it in records], (-1, 3)) for records in (truths, predictions))
    apart_cm = 100 * np.linalg.norm(true_m[:, None] - found_m, axis=-1)
    kept = [[truth.track in tracks and it.track == tracks[truth.track] for it in predictions] for truth in truths]
    bonus = MATCH_RADIUS_CM * (1 + len(truths))  # for a match, more than any sum of distances; for a kept one, far more
    gains = np.where(apart_cm < MATCH_RADIUS_CM, bonus * (1 + bonus * np.reshape(kept, apart_cm.shape)) - apart_cm, 0)
    pairs = zip(*linear_sum_assignment(gains, maximize=True), strict=True)
    return {int(row): int(column) for row, column in pairs if gains[row, column] > 0}


def _matches_in(clip: Sequence[Moment]) -> Iterator[tuple[Moment, list[_Match], list[PoseRecord]]]:
    """With the predictions that are of no truth. A container's track is remembered however long it is out of sight."""
    tracks: dict[int | None, int | None] = {}
    last: dict[int | None, tuple[PoseRecord, PoseRecord]] = {}
    for moment in clip:
        truths, matches = [truth for truth in moment.truths if truth.counts], []
        rows = _matched(truths, moment.predictions, tracks)
        for row, truth in enumerate(truths):
            found, switched = moment.predictions[rows[row]] if row in rows else None, False
            if found is not None:
                switched = tracks.get(truth.track, found.track) != found.track
                tracks[truth.track] = found.track
            matches.append(_Match(truth, found, last.get(truth.track), switched))
        last = {each.truth.track: (each.truth, each.found) for each in matches if each.found is not None}
        yield moment, matches, [it for row, it in enumerate(moment.predictions) if row not in rows.values()]


def _scores(matches: Sequence[_Match]) -> dict[str, Any]:
    pairs = [(each.truth, each.found) for each in matches if each.found is not None]
    steps = [(*each.before, each.truth, each.found) for each in matches if each.before and each.found is not None]
    truths, found = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    error_cm = 100 * np.linalg.norm(_boxes(found).translation - _boxes(truths).translation, axis=1)
    error_deg = solid_rotation_error_deg(_boxes(found), _boxes(truths), *_symmetries(truths))
    named = np.array([truth.category == it.category for truth, it in pairs], bool)
    right = {"recall": named & (error_cm < FOUND_CM)}
    right |= {column: named & (error_deg < deg) & (error_cm < cm) for column, (deg, cm) in POSE_COLUMNS.items()}
    return {
        "containers": len(matches),
        **{key: 100 * int(hits.sum()) / len(matches) if matches else None for key, hits in right.items()},
        "translation_cm": float(np.median(error_cm)) if pairs else None,
        "rotation_deg": float(np.median(error_deg)) if pairs else None,
        "identity_switches": sum(each.switched for each in matches),
        **_jitter_and_flips(steps),
    }


def _jitter_and_flips(steps: Sequence[tuple[PoseRecord, ...]]) -> dict[str, Any]:
    """Each step is a truth and its prediction in one frame, and then in the next."""
    was_true, was, true, now = (_boxes([step[column] for step in steps]) for column in range(4))
    shift_mm = 1000 * np.linalg.norm(
        now.translation - true.translation - was.translation + was_true.translation, axis=1
    )
    carried = replace(was, rotation=true.rotation @ np.swapaxes(was_true.rotation, 1, 2) @ was.rotation)
    symmetry_deg, solid = _symmetries([step[2] for step in steps])
    turn_deg = solid_rotation_error_deg(now, carried, symmetry_deg, solid)
    as_drawn = np.where(symmetry_deg == ANY_ANGLE, ANY_ANGLE, NO_SYMMETRY)
    return {
        "steps": len(steps),
        "jitter_mm": float(np.sqrt(np.mean(shift_mm**2))) if steps else None,
        "jitter_deg": float(np.sqrt(np.mean(turn_deg**2))) if steps else None,
        "flips": int(np.count_nonzero(rotation_error_deg(now.rotation, carried.rotation, as_drawn) > FLIP_DEG)),
    }


def _boxes(records: Sequence[PoseRecord]) -> Boxes:
    shapes = {"rotation": (-1, 3, 3), "translation": (-1, 3), "size": (-1, 3)}
    return Boxes(*(np.reshape([getattr(it, name) for it in records], shape) for name, shape in shapes.items()))


def _symmetries(truths: Sequence[PoseRecord]) -> tuple[np.ndarray, np.ndarray]:
    symmetry_deg = np.array([symmetry_deg_of(truth, "exact") for truth in truths], int)
    return symmetry_deg, np.array([truth.solid for truth in truths], str)
