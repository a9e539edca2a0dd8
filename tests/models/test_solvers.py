from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from benchmarks.scoring import TYPICAL_DIAGONAL_M, true_detection
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.solvers import DEPTH_FREE_SOLVERS, SOLVERS, solve, solve_each, umeyama
from tests.evaluation.analytic_frames import CAMERA, block_frame


def errors(solution, frame):
    """Degrees, millimetres of translation, and millimetres of size."""
    angle = Rotation.from_matrix(solution.rotation.T @ frame.rotation).magnitude()
    shift, size = solution.translation - frame.translation, solution.size - frame.size
    return np.array([np.degrees(angle), np.linalg.norm(shift) * 1000, np.abs(size).max() * 1000])


def solved(detection, frame, seed=0):
    return solve_each(detection, CAMERA, SOLVERS, np.linalg.norm(frame.size), seed)


def only(detection, rows):
    return replace(detection, **{n: getattr(detection, n)[rows] for n in ("pixels", "nocs", "depth_m", "weights")})


@given(st.integers(0, 10**6))
def test_true_nocs_gives_the_true_pose(index):
    frame = block_frame(index)
    solutions = solved(true_detection(frame), frame)
    for solver in ("umeyama", "epnp_g", "epnp_u"):
        assert errors(solutions[solver], frame).max() < 0.01
    ratio = TYPICAL_DIAGONAL_M / np.linalg.norm(frame.size)
    np.testing.assert_allclose(solutions["epnp_a"].translation, frame.translation * ratio, atol=1e-5)
    np.testing.assert_allclose(solutions["epnp_a"].size, frame.size * ratio)


@given(st.floats(-0.9, 0.9), st.floats(-0.9, 0.9))
def test_one_flat_face_is_enough(pitch, yaw):
    frame = block_frame(0, rotation_about(0, np.pi / 2 + pitch) @ rotation_about(2, yaw))
    detection = true_detection(frame)
    solutions = solved(only(detection, detection.nocs[:, 1] < detection.nocs[:, 1].min() + 1e-6), frame)
    assert errors(solutions["umeyama"], frame).max() < 0.01
    assert errors(solutions["epnp_g"], frame).max() < 0.1


@pytest.mark.parametrize("index", range(12))
def test_noise_and_two_samples_in_five_wrong_do_little_harm(index):
    frame, rng = block_frame(index), np.random.default_rng(index)
    detection = true_detection(frame)
    luck = rng.random(len(detection.nocs))
    nocs = np.where(luck[:, None] < 0.25, rng.random(detection.nocs.shape), rng.normal(detection.nocs, 0.005))
    depth_m = np.where(luck > 0.85, 1.5, rng.normal(detection.depth_m, 0.001))  # the wall behind
    solutions = solved(replace(detection, nocs=nocs, depth_m=depth_m), frame)
    assert (errors(solutions["umeyama"], frame) < (1, 1, 1)).all()
    assert (errors(solutions["epnp_g"], frame) < (2, 8, 0.01)).all()


def test_weights_outvote_a_wrong_majority():
    frame = block_frame(0)
    detection = true_detection(frame)
    wrong = np.random.default_rng(0).random(len(detection.nocs)) < 0.7
    nocs = np.where(wrong[:, None], (detection.nocs - 0.5) @ rotation_about(0, 1.5) + 0.5, detection.nocs)
    unweighted = solved(replace(detection, nocs=nocs), frame)
    weighted = solved(replace(detection, nocs=nocs, weights=np.where(wrong, 0.05, 1)), frame)
    for solver in ("umeyama", "epnp_g"):
        assert errors(unweighted[solver], frame)[0] > 45
        assert errors(weighted[solver], frame)[0] < 0.5


def test_a_seed_fixes_the_result_whichever_solvers_run_beside_it():
    frame = block_frame(1)
    detection = true_detection(frame)
    detection = replace(detection, nocs=np.random.default_rng(0).normal(detection.nocs, 0.02))
    for solver, together in solved(detection, frame, seed=5).items():
        alone = solve(detection, CAMERA, solver, np.linalg.norm(frame.size), seed=5)
        assert all(np.array_equal(a, b) for a, b in zip(alone, together, strict=True))


@pytest.mark.parametrize("hole", [0, np.nan])
def test_without_depth_only_the_solvers_that_need_none_answer(hole):
    frame = block_frame(2)
    detection = true_detection(frame)
    assert tuple(solved(replace(detection, depth_m=np.full_like(detection.depth_m, hole)), frame)) == DEPTH_FREE_SOLVERS


def test_samples_that_fix_no_pose_give_none():
    frame = block_frame(0)
    detection = true_detection(frame)
    on_a_line = 0.5 + (detection.nocs - 0.5) * (1, 0, 0)
    for useless in (
        only(detection, slice(0)),
        only(detection, slice(5)),
        only(detection, np.zeros(50, int)),
        replace(detection, nocs=np.full_like(detection.nocs, 0.5)),
        replace(detection, nocs=np.full_like(detection.nocs, np.nan)),
        replace(detection, nocs=on_a_line),
    ):
        assert solved(useless, frame) == {}


def test_the_oracle_insists_on_the_true_scale():
    with pytest.raises(ValueError, match="oracle"):
        solve(true_detection(block_frame(0)), CAMERA, "epnp_g")


def test_umeyama_never_gives_a_mirror():
    points = np.random.default_rng(0).normal(size=(30, 3))
    assert np.linalg.det(umeyama(points, points * (1, 1, -1), np.ones(30))[1]) == pytest.approx(1)
