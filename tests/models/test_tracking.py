"""The tracker's association, filtering and symmetry, on staged detections."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.geometry.pose import box_corners, rotation_about, transform_points
from hoc_pipeline.geometry.symmetry import SOLIDS, SYMMETRIES
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.models.tracking.orientation import ObservedOrientation, nearest_equivalent
from tests.models.staged_videos import CAMERA, FPS, Body, Staged, StagedFollower, handover, tracked

SEEDS = st.integers(0, 2**32 - 1)
few = settings(max_examples=4, derandomize=True, deadline=None)
MUG = Body(size=(0.12, 0.08, 0.1), symmetry_deg=360)
SYMMETRIC = {
    "cup": Body(),
    "can": Body(solid="reversible"),
    "square carton": Body(category="box", size=(0.07, 0.072, 0.2), symmetry_deg=90),
    "carton": Body(category="box", size=(0.12, 0.06, 0.2), symmetry_deg=180),
    "flat tin": Body(size=(0.11, 0.06, 0.03), symmetry_deg=180, solid="reversible"),
    "plain box": Body(category="box", size=(0.12, 0.06, 0.2), symmetry_deg=180, solid="cuboid"),
}
UPSIDE_DOWN = rotation_about(0, np.pi)


def alone(bodies, **options):
    """The one container's predictions, which must all have one number."""
    found = [each for (each,) in tracked([[body] for body in bodies], **options)]
    assert {each.track for each in found} == {1}
    return found


def turns_deg(rotations, others):
    return np.degrees(Rotation.from_matrix(np.array(rotations) @ np.swapaxes(others, -1, -2)).magnitude())


def rotations_of(found):
    return np.array([each.pose[:3, :3] for each in found])


def centres_of(found):
    return np.array([each.pose[:3, 3] for each in found])


def steps_deg(found):
    return turns_deg(rotations_of(found[1:]), rotations_of(found[:-1]))


def rms(vectors):
    return np.sqrt(np.mean(np.sum(vectors**2, axis=1)))


def numbers_of(frames, answers):
    """For each colour of body, the numbers of the tracks that were reported at its masks."""
    numbers = {}
    for bodies, found in zip(frames, answers, strict=True):
        assert len(found) == len(bodies)
        for body in bodies:
            numbers.setdefault(body.color, set()).update(each.track for each in found if each.window == body.window)
    return sorted(map(sorted, numbers.values()))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(SEEDS, st.sampled_from(SYMMETRIES), st.sampled_from(SOLIDS))
def test_every_pose_of_one_solid_is_brought_back_to_the_same(seed, symmetry_deg, solid):
    rng = np.random.default_rng(seed)
    size = rng.uniform(0.05, 0.2, 3)[[0, 0, 2] if symmetry_deg == 0 else [0, 1, 2]]
    body = Body(rotation=Rotation.random(None, rng).as_matrix(), size=size, symmetry_deg=symmetry_deg, solid=solid)
    other = body.in_any_equal_pose(rng)
    rotation, extents = nearest_equivalent(
        ObservedOrientation(other.rotation, other.size, symmetry_deg, solid), body.rotation
    )
    np.testing.assert_allclose(rotation, body.rotation, atol=1e-9)
    np.testing.assert_allclose(extents, size, atol=1e-9)


@pytest.mark.parametrize("body", SYMMETRIC.values(), ids=SYMMETRIC)
@settings(few, max_examples=2)
@given(seed=SEEDS)
def test_a_tumbling_container_never_jumps_between_its_equal_poses(body, seed):
    rng = np.random.default_rng(seed)
    start, axis = Rotation.random(None, rng), Rotation.random(None, rng).apply([1, 0, 0])
    truths = [replace(body, rotation=(Rotation.from_rotvec(axis * 0.05 * n) * start).as_matrix()) for n in range(50)]
    found = alone(truth.noisy(rng).in_any_equal_pose(rng) for truth in truths)
    assert steps_deg(found).max() < 12
    if body.symmetry_deg:
        true_corners = box_corners(np.array(body.size)) @ truths[-1].rotation.T + body.centre
        corners = transform_points(found[-1].pose, box_corners(found[-1].size))
        assert np.linalg.norm(corners[:, None] - true_corners, axis=2).min(axis=1).max() < 0.015
    else:
        assert abs(found[-1].pose[:3, 2] @ truths[-1].rotation[:, 2]) > np.cos(np.radians(6))


@few
@given(SEEDS)
def test_a_cup_does_not_spin_when_some_frames_give_it_faces_a_wider_side_or_a_handle(seed):
    rng = np.random.default_rng(seed)
    seen = [Body().noisy(rng, degrees=1).in_any_equal_pose(rng) for _ in range(60)]
    seen[5::4] = [replace(body, symmetry_deg=rng.choice([90, 180])) for body in seen[5::4]]
    seen[30] = replace(seen[30], symmetry_deg=360, rotation=seen[0].rotation @ rotation_about(2, 2.0))
    assert turns_deg(rotations_of(alone(seen)), seen[0].rotation).max() < 6


@pytest.mark.parametrize("mistake", [UPSIDE_DOWN, rotation_about(2, np.pi), rotation_about(1, np.pi / 2)])
def test_a_passing_mistake_does_not_flip_a_mug_and_a_first_mistake_does_not_last(mistake):
    wrong = replace(MUG, rotation=MUG.rotation @ mistake)
    found = alone([MUG] * 30 + [wrong] * 6 + [MUG, MUG, wrong] * 10)
    assert turns_deg(rotations_of(found), MUG.rotation).max() < 1
    found = alone([wrong] * 30 + [MUG] * 15)
    assert turns_deg(rotations_of(found[-2:]), MUG.rotation).max() < 1
    np.testing.assert_allclose(found[-1].size, MUG.size, atol=1e-4)


def test_a_mug_keeps_its_turn_while_the_handle_is_hidden():
    rng, cup = np.random.default_rng(0), replace(MUG, symmetry_deg=0)
    found = alone([MUG] * 5 + [cup.in_any_equal_pose(rng) for _ in range(30)])
    assert turns_deg(rotations_of(found), MUG.rotation).max() < 1


@few
@given(SEEDS, st.sampled_from([0.002, 0.004, 0.012]))
def test_a_handover_is_steadier_than_its_frames_and_no_less_accurate_whatever_their_noise(seed, noise_m):
    rng, times_s = np.random.default_rng(seed), np.arange(120) / FPS
    truths = np.array([handover(time_s) for time_s in times_s])
    seen = [replace(MUG, centre=centre).noisy(rng, noise_m) for centre in truths]
    found = alone(seen)
    errors, raw_errors = centres_of(found) - truths, np.array([body.centre for body in seen]) - truths
    assert rms(errors) < 0.8 * rms(raw_errors)
    assert rms(np.diff(errors, axis=0)) < 0.5 * rms(np.diff(raw_errors, axis=0))
    assert rms(np.diff(errors[-30:], axis=0)) < rms(np.diff(raw_errors[-30:], axis=0)) / 3
    raw_rotations = np.array([body.rotation for body in seen])
    assert steps_deg(found).mean() < turns_deg(raw_rotations[1:], raw_rotations[:-1]).mean() / 3
    np.testing.assert_allclose(found[-1].size, MUG.size, rtol=0.02)


@few
@given(SEEDS, st.sampled_from([10, 30, 60]))
def test_velocity_is_in_metres_a_second_at_any_frame_rate(seed, fps):
    rng = np.random.default_rng(seed)
    velocity = rng.uniform(-0.25, 0.25, 3)
    found = alone([Body((0, 0, 0.9) + velocity * n / fps).noisy(rng, 0.002) for n in range(fps + 1)], fps=fps)
    assert not found[0].velocity.any()
    np.testing.assert_allclose(np.mean([each.velocity for each in found[fps // 2 :]], axis=0), velocity, atol=0.02)


def test_a_frame_of_wrong_depth_neither_moves_a_glass_nor_makes_another():
    rng = np.random.default_rng(0)
    seen = [Body().noisy(rng) for _ in range(40)]
    seen[30] = Body(centre=(0, 0, 1.1), size=np.array(Body().size) * 1.1 / 0.8)
    assert np.abs(centres_of(alone(seen)) - Body().centre).max() < 0.012


def test_category_settles_and_held_follows_a_grasp_but_not_a_flicker():
    seen = [Body(category="stem" if n % 3 == 0 else "nonstem", held=n >= 30 or n in (15, 22)) for n in range(45)]
    found = alone(seen)
    assert {each.category for each in found[4:]} == {"nonstem"}
    assert not any(each.held for each in found[:30])
    assert all(each.held for each in found[31:])
    assert {each.held for each in alone([Body(held=None)] * 3)} == {None}


def test_frames_without_depth_keep_the_measured_size_and_depth_corrects_a_guessed_one():
    large = Body(size=(0.13, 0.13, 0.2))
    found = alone([large] * 12, without_depth={*range(4), *range(8, 12)})
    assert [each.solver for each in found[::4]] == ["epnp_a", "umeyama", "epnp_u"]
    assert found[0].pose[2, 3] < 0.5
    np.testing.assert_allclose(centres_of(found[4:]), [large.centre] * 8, atol=0.002)
    assert np.abs([each.velocity for each in found]).max() < 0.01


@pytest.mark.parametrize("detector", [Staged, StagedFollower])
@few
@given(seed=SEEDS)
def test_like_containers_keep_their_numbers_while_one_is_carried_past_the_others_unseen_for_a_second(detector, seed):
    rng = np.random.default_rng(seed)
    standing = [Body((x, 0.05, 0.75), color=(200, 60, n)) for n, x in enumerate([-0.1, 0.0, 0.1])]
    start, velocity = np.array([-0.3, -0.1, 0.9]), np.array([rng.uniform(0.1, 0.4), 0, 0])
    frames = [[*standing, *[Body(start + velocity * n / FPS)] * (not 15 <= n < 45)] for n in range(55)]
    frames = [[bodies[i].noisy(rng, 0.002) for i in rng.permutation(len(bodies))] for bodies in frames]
    answers = tracked(frames, detector())
    kept = [n for n in range(55) if not 45 <= n < 49]  # a search may take a tenth of a second to come
    assert numbers_of([frames[n] for n in kept], [answers[n] for n in kept]) == [[1], [2], [3], [4]]


def test_two_that_change_places_unseen_are_told_apart_by_their_looks():
    red, blue = Body((-0.1, 0, 0.8)), Body((0.1, 0, 0.8), color=(40, 60, 220))
    frames = [[red, blue]] * 5 + [[]] * 30 + [[replace(red, centre=blue.centre), replace(blue, centre=red.centre)]] * 2
    assert numbers_of(frames, tracked(frames)) == [[1], [2]]


@pytest.mark.parametrize(
    ("hidden", "next_seen"), [(60, Body()), (20, Body((0.3, 0, 0.7), size=(0.2, 0.1, 0.3), category="box"))]
)
def test_a_number_is_not_given_to_another_container_or_kept_for_ever(hidden, next_seen):
    next_seen = replace(next_seen, color=(0, 200, 200)) if next_seen.category == "box" else next_seen
    assert tracked([[Body()]] * 5 + [[]] * hidden + [[next_seen]])[-1][0].track == 2


def test_an_unsure_sighting_continues_a_track_for_a_while_and_starts_none():
    unsure = Body(score=0.1)
    answers = tracked([[unsure]] + [[Body()]] * 5 + [[unsure]] * 50 + [[Body()]] * 4 + [[Body(score=0.01)]], fps=10)
    numbers = [[each.track for each in found] for found in answers]
    assert numbers[:30] == [[]] + [[1]] * 29
    assert numbers[-10:-5] == [[]] * 5
    assert numbers[-2:] == [[1], []]


def test_one_lucky_frame_does_not_make_a_lasting_track():
    assert [len(found) for found in tracked([[Body(score=0.6)]] + [[Body(score=0.1)]] * 6)] == [1, 1] + [0] * 5


@pytest.mark.parametrize(("hidden", "other"), [(25, Body((0.2, 0, 0.8), score=0.2)), (6, Body((0.15, 0.1, 0.4)))])
def test_a_hidden_containers_number_does_not_go_to_something_unsure_or_out_of_reach(hidden, other):
    answers = tracked([[Body()]] * 5 + [[]] * hidden + [[other]] * 3 + [[Body()]])
    assert 1 not in [each.track for found in answers[5:-1] for each in found]
    assert answers[-1][0].track == 1


@pytest.mark.parametrize("hidden", [0, 8])
def test_a_hand_before_the_lens_does_not_take_the_number_of_the_container_behind_it(hidden):
    hand = Body((0, 0, 0.3), color=(190, 80, 70), score=0.5)
    answers = tracked([[Body()]] * 5 + [[]] * hidden + [[hand]] * 20 + [[Body()]])
    assert {each.track for found in answers[5:-1] for each in found} == {2}
    assert [each.track for each in answers[-1]] == [1]


def test_what_showed_in_one_frame_is_soon_forgotten_unless_frames_are_that_far_apart():
    detector = StagedFollower()
    tracked([[Body(), Body((0.3, 0, 0.8))]] + [[Body()]] * 44, detector)
    assert detector.searches <= 8
    alone([Body()] * 3, fps=1)


def test_the_whole_frame_is_searched_only_now_and_then_and_at_once_for_one_that_is_lost():
    detector, far = StagedFollower(), Body((0.3, 0, 0.8), color=(0, 0, 255))
    counts = [len(found) for found in tracked([[Body()]] * 20 + [[Body(), far]] * 40, detector)]
    assert detector.searches == 8
    assert counts[28:] == [2] * 32
    alone([Body()] * 8 + [Body((0.1, 0, 0.8))], detector=StagedFollower())


def test_a_clock_may_stall_or_start_again_and_must_be_in_seconds():
    detector = Staged()
    detector.bodies = [Body()]
    tracker, frame = Predictor(detector).tracker(), (np.zeros((*CAMERA.shape, 3), np.uint8), None, CAMERA.matrix)
    found = [tracker(*frame, time_s)[0] for time_s in (1.7e9, 1.7e9, 1.7e9, 1.7e9 + 0.03, np.float32(2), 2)]
    assert [each.track for each in found] == [1, 1, 1, 1, 2, 2]
    np.testing.assert_allclose([each.velocity for each in found], 0, atol=1e-6)
    for time_s in (None, np.nan, "3", 1.7e12):
        with pytest.raises(HocError, match="in seconds"):
            tracker(*frame, time_s)
