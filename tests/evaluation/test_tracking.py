from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.evaluation.records import PoseRecord
from hoc_pipeline.evaluation.tracking import Moment, tracking_scores, with_nearest_tracks
from hoc_pipeline.geometry.pose import rotation_about

SEEDS = st.integers(0, 2**32)
SIZE = np.array([0.1, 0.05, 0.2])


def moving(seed, frames=12, track=1, **fields):
    """A box's truths as it tumbles and drifts, half a metre from that of the next track."""
    rng = np.random.default_rng([seed, track])
    rotations = Rotation.from_rotvec(np.cumsum(rng.normal(0, 0.3, (frames, 3)), axis=0)).as_matrix()
    centres_m = np.array([0.5 * track, 0, 1]) + np.cumsum(rng.uniform(-0.01, 0.01, (frames, 3)), axis=0)
    fields = {"symmetry_deg": 180, "track": track} | fields
    return [PoseRecord(str(i), "box", rotations[i], centres_m[i], SIZE, **fields) for i in range(frames)]


def scored(truths, predictions):
    """Of one clip, from a list of frames for each container. None is a frame in which it was not found."""
    columns = (zip(*tracks, strict=True) for tracks in (truths, predictions))
    return tracking_scores([[Moment(true, [*filter(None, found)]) for true, found in zip(*columns, strict=True)]])


@given(SEEDS)
def test_true_motion_is_no_jitter_and_nor_is_a_steady_error(seed):
    truths = moving(seed)
    off = [
        replace(
            it,
            translation=np.add(it.translation, (0, 0.03, 0)),
            rotation=it.rotation @ rotation_about(0, np.radians(7)),
        )
        for it in truths
    ]
    scores = scored([truths], [off])
    assert (scores["translation_cm"], scores["rotation_deg"]) == pytest.approx((3, 7))
    assert (scores["jitter_mm"], scores["jitter_deg"]) == pytest.approx((0, 0), abs=1e-6)
    assert (scores["recall"], scores["10deg5cm"], scores["5deg5cm"]) == (100, 100, 0)
    assert (scores["steps"], scores["identity_switches"], scores["flips"], scores["false_per_frame"]) == (11, 0, 0, 0)


@given(SEEDS, st.floats(0.1, 20), st.floats(0.1, 20))
def test_jitter_is_the_size_of_the_errors_steps(seed, mm, degrees):
    truths = moving(seed)
    shaken = [
        replace(
            it,
            translation=np.add(it.translation, (i % 2 * mm / 1000, 0, 0)),
            rotation=it.rotation @ rotation_about(1, i % 2 * np.radians(degrees)),
        )
        for i, it in enumerate(truths)
    ]
    scores = scored([truths], [shaken])
    assert (scores["jitter_mm"], scores["jitter_deg"]) == pytest.approx((mm, degrees))


def test_a_prediction_that_stays_behind_jitters_by_the_true_motion():
    truths = [replace(it, translation=np.array([0.004 * i, 0, 1])) for i, it in enumerate(moving(0))]
    stuck = [replace(it, translation=truths[0].translation) for it in truths]
    assert scored([truths], [stuck])["jitter_mm"] == pytest.approx(4)


@given(SEEDS, st.lists(st.booleans(), min_size=12, max_size=12))
def test_a_jump_between_symmetric_poses_is_a_flip_and_no_error(seed, turned):
    for symmetry_deg, flips in ((180, np.count_nonzero(np.diff(turned))), (0, 0)):
        truths = moving(seed, symmetry_deg=symmetry_deg)
        found = [
            replace(it, rotation=it.rotation @ rotation_about(2, np.pi * t))
            for it, t in zip(truths, turned, strict=True)
        ]
        scores = scored([truths], [found])
        assert (scores["flips"], scores["5deg2cm"]) == (flips, 100)
        assert scores["jitter_deg"] == pytest.approx(0, abs=1e-5)


@given(SEEDS, st.lists(st.sampled_from([None, 7, 8, 9]), min_size=12, max_size=12))
def test_each_change_of_number_is_a_switch_even_across_misses(seed, numbers):
    truths, other = moving(seed), moving(seed, track=2)
    found = [number and replace(it, track=number) for it, number in zip(truths, numbers, strict=True)]
    scores, seen = scored([truths, other], [other, found]), [*filter(None, numbers)]
    assert scores["identity_switches"] == np.count_nonzero(np.diff(seen))
    assert scores["recall"] == pytest.approx(100 * (12 + len(seen)) / 24)
    assert scores["steps"] == 11 + sum(bool(a and b) for a, b in pairwise(numbers))


@pytest.mark.parametrize(("number", "switches"), [(1, 0), (5, 1)])
def test_a_hidden_container_need_not_be_found_but_must_come_back_as_itself(number, switches):
    truths = [replace(it, required=not 4 <= i < 8) for i, it in enumerate(moving(0))]
    found = [*truths[:5], None, None, None, *(replace(it, track=number) for it in truths[8:])]
    scores = scored([truths], [found])
    assert (scores["containers"], scores["recall"], scores["false_per_frame"]) == (8, 100, 0)
    assert scores["identity_switches"] == switches


def test_neighbours_keep_their_tracks_while_in_reach_and_two_that_trade_switch_twice():
    left = moving(0)
    for apart_m, switches in ((0.06, 0), (0.3, 2)):
        right = [replace(it, translation=np.add(it.translation, (apart_m, 0, 0)), track=2) for it in left]
        traded = [
            [*own[:6], *(replace(it, track=own[0].track) for it in other[6:])]
            for own, other in ((left, right), (right, left))
        ]
        scores = scored([left, right], traded)
        assert (scores["identity_switches"], scores["recall"]) == (switches, 100 if switches else 50)


def test_clips_are_apart_and_held_containers_have_their_own_scores():
    held, still = moving(0, held=True), moving(0, track=2, held=False)
    stray, misnamed = moving(0, track=3), [replace(it, category="bowl") for it in held]
    one = [Moment(frame[:2], frame[2:]) for frame in zip(held, still, misnamed, still, stray, strict=True)]
    other = [Moment([it], [replace(it, track=9)]) for it in still]
    scores = tracking_scores([one, other])
    assert (scores["identity_switches"], scores["steps"], scores["false_per_frame"]) == (0, 33, 0.5)
    assert (scores["containers"], scores["held"]["containers"], scores["held"]["recall"]) == (36, 12, 0)


def test_with_nothing_found_there_is_no_error_to_report():
    scores = scored([moving(0)], [[None] * 12])
    assert (scores["recall"], scores["translation_cm"], scores["jitter_mm"]) == (0, None, None)
    assert tracking_scores([])["recall"] is None


@given(SEEDS)
def test_single_frames_are_linked_by_nearness_until_one_is_missed(seed):
    one, other = (moving(seed, track=track) for track in (1, 2))
    rng = np.random.default_rng(seed)
    frames = [[replace(it, track=None) for it in rng.permutation(pair)] for pair in zip(one, other, strict=True)]
    frames[5] = [replace(other[5], track=None)]
    moments = list(map(Moment, zip(one, other, strict=True), with_nearest_tracks(frames)))
    assert tracking_scores([moments])["identity_switches"] == 1
