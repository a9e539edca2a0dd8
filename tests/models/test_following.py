"""`crop_net` following containers, on untrained networks that see one wherever they look."""

from dataclasses import replace

import numpy as np
import pytest

from hoc_pipeline.geometry.camera import Camera
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.geometry.symmetry import ANY_ANGLE, SYMMETRIES
from hoc_pipeline.models.crop_net.inference.looks import MIRROR
from hoc_pipeline.models.crop_net.inference.pose_code import decode, encode, symmetry_shown
from hoc_pipeline.models.crop_net.model import CropNet
from hoc_pipeline.models.detection import TrackPrior
from hoc_pipeline.models.inference import Predictor
from hoc_pipeline.models.prediction import prediction_of
from hoc_pipeline.models.solvers import SOLVERS, solve_each
from tests.models.made_weights import PRIORS_M, made_frame, made_state

RGB, DEPTH_M, _ = made_frame()
CAMERA = Camera(150.0, 150.0, 79.5, 59.5, 160, 120)
LEFT = TrackPrior(
    np.array([-0.25, 0.05, 0.9]), rotation_about(1, 0.3) @ rotation_about(0, 2.0), 0.15, "upright", 0.9, 0
)


@pytest.fixture(scope="module")
def model():
    model = CropNet({"backbone": False, "crop_backbone": False, "traits": True}, PRIORS_M)
    state = made_state(model)
    state["poser.trait_heads.whole.bias"][0] = 10  # upright, so that no other pose is the same solid
    model.load_state_dict(state)
    return model.eval()


def test_all_in_view_share_one_batch_and_the_finder_rests(model):
    batches = []
    poser = model._search.poser
    search = replace(model._search, finder=None, poser=lambda crops: batches.append(len(crops)) or poser(crops))
    centres = [LEFT.centre, (0.25, 0, 0.9), (2, 0, 0.9), (0, 0, -1)]
    found = search.follow(RGB, DEPTH_M, CAMERA, [replace(LEFT, centre=np.array(c)) for c in centres], search=False)
    assert sum(batches) == batches[0] == 2
    assert sorted(np.sign(prediction_of(each, CAMERA).pose[0, 3]) for each in found) == [-1, 1]


def test_a_container_in_a_hand_gets_the_mean_of_a_straight_and_a_mirrored_look(model):
    priors = LEFT, replace(LEFT, observations=1), replace(LEFT, held=True)
    found = [model.follow(RGB, DEPTH_M, CAMERA, [each], search=False)[0] for each in priors]
    straight, mirrored, both = (each.regressed.translation for each in found)
    assert np.linalg.norm(straight - mirrored) > 0.001
    np.testing.assert_allclose(both, (straight + mirrored) / 2, atol=1e-5)


def test_a_look_in_the_mirror_gives_a_proper_pose_in_the_frames_own_camera(model):
    mirrored = replace(LEFT, centre=MIRROR @ LEFT.centre, rotation=MIRROR @ LEFT.rotation * (1, -1, 1), observations=1)
    (straight,) = model.follow(RGB, DEPTH_M, CAMERA, [LEFT], search=False)
    (flipped,) = model.follow(RGB[:, ::-1].copy(), DEPTH_M[:, ::-1].copy(), CAMERA, [mirrored], search=False)
    expected = MIRROR @ prediction_of(straight, CAMERA).pose[:3] * (1, -1, 1, 1)
    np.testing.assert_allclose(prediction_of(flipped, CAMERA).pose[:3], expected, atol=0.01)


@pytest.mark.parametrize("depth_m", [DEPTH_M, None])
def test_each_solver_fits_the_regressed_pose_to_the_samples(model, depth_m):
    (found,) = model.follow(RGB, depth_m, CAMERA, [LEFT], search=False)
    given, fitted = (solve_each(each, CAMERA, SOLVERS, 0.2) for each in (found, replace(found, regressed=None)))
    assert given.keys() == fitted.keys() >= {"epnp_a", "epnp_g"}
    for solver in given:
        np.testing.assert_allclose(np.vstack(given[solver]), np.vstack(fitted[solver]), atol=1e-5)


def test_a_search_finds_others_and_the_heat_of_what_it_misses_fades(model):
    assert len(model.follow(RGB, DEPTH_M, CAMERA, [], search=True)) == len(model.detect(RGB, DEPTH_M, CAMERA)) > 1
    finder = model._search.finder
    blind = replace(model._search, finder=lambda tiles: [maps | {"heat": maps["heat"] - 20} for maps in finder(tiles)])
    (before,), (after,) = (blind.follow(RGB, DEPTH_M, CAMERA, [LEFT], search) for search in (False, True))
    assert before.heat == LEFT.heat > after.heat
    assert before.score > after.score > 0


def test_what_is_odd_in_size_or_cut_off_scores_lower(model):
    def score(priors_m, score_priors, centre):
        settings = replace(model._search.settings, score_priors=score_priors)
        search = replace(model._search, prior_diagonals_m=priors_m, settings=settings)
        (found,) = search.follow(RGB, DEPTH_M, CAMERA, [replace(LEFT, centre=centre)], search=False)
        return found.score, found.regressed.diagonal_m

    for centre, (least, most) in ((LEFT.centre, (1, 1)), (np.array([-0.48, 0, 0.9]), (0.5, 0.8))):
        plain, diagonal_m = score(PRIORS_M, False, centre)
        usual, odd = (score(dict.fromkeys(PRIORS_M, diagonal_m / times), True, centre)[0] for times in (1, 10))
        assert least - 1e-9 < usual / plain < most + 1e-9
        assert odd == pytest.approx(0.6 * usual)


def test_a_tracker_starts_from_what_a_single_frame_gives(model):
    predictor = Predictor(model, min_confidence=0, depth_is_registered=True)
    single, tracker = predictor(RGB, DEPTH_M, CAMERA.matrix), predictor.tracker()
    first, second = (tracker(RGB, DEPTH_M, CAMERA.matrix, time_s) for time_s in (0, 0.03))
    np.testing.assert_allclose([each.pose for each in first], [each.pose for each in single], atol=1e-9)
    assert {each.track for each in first} >= {each.track for each in second} != set()


@pytest.mark.parametrize("symmetry_deg", SYMMETRIES)
def test_a_pose_code_shows_its_symmetry(symmetry_deg):
    size, has_faces = np.array([0.08 if symmetry_deg < 180 else 0.12, 0.08, 0.15]), symmetry_deg != ANY_ANGLE
    code = encode(LEFT.rotation, size, symmetry_deg)
    assert symmetry_shown(code, decode(code, has_faces)[1], has_faces) == symmetry_deg
