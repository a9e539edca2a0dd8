"""That frames taken apart and put together again keep exact labels, for every container in them."""

from dataclasses import replace

import numpy as np
import pytest

from hoc_pipeline.models.crop_net.examples.clutter import lit
from hoc_pipeline.models.crop_net.examples.crop_examples import crop_example
from hoc_pipeline.models.crop_net.examples.cutting import take_apart
from hoc_pipeline.models.crop_net.examples.finder_examples import finder_example
from hoc_pipeline.models.crop_net.examples.layers import SENSOR, backdrop_layer, canvas_of, patch_of
from hoc_pipeline.models.crop_net.examples.piece_cache import PieceCache
from hoc_pipeline.models.crop_net.examples.props import Props
from hoc_pipeline.models.crop_net.inference.crops import MAP_STRIDE, crop_camera
from hoc_pipeline.models.crop_net.inference.pose_code import decode
from hoc_pipeline.models.crop_net.inference.proposals import CELL_PX, UNIT_RADIUS_PX
from hoc_pipeline.models.crop_net.inference.views import View
from hoc_pipeline.rendering.foreground import THING
from tests.evaluation.analytic_frames import block_frame
from tests.models.block_frames import Blocks, blocks, crowded_frame, crowds


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    return Props(PieceCache.create(crowds(4), tmp_path_factory.mktemp("cache") / "pieces"), 0)


@pytest.fixture(scope="module")
def crops(props):
    rng = np.random.default_rng(0)
    return [crop_example(props, rng) for _ in range(150)]


@pytest.mark.parametrize("frame", [block_frame(0), block_frame(2), crowded_frame(0)], ids=["opaque", "glass", "crowd"])
def test_each_layer_on_its_own_backdrop_is_the_frame_again(frame):
    pieces = take_apart(frame).packed()
    whole = replace(frame.backdrop, rgb=frame.rgb, depth_m=frame.sensor_depth)
    for source in (pieces.scene, *pieces.closeups.values(), *(source for _, source in pieces.lookalikes)):
        view = View(source().camera, np.eye(3))
        expected = canvas_of(backdrop_layer(whole), view, SENSOR, None)
        canvas = canvas_of(backdrop_layer(frame.backdrop), view, SENSOR, None)
        canvas.paste(patch_of(source(), view))
        assert np.abs(canvas.rgb.astype(int) - expected.rgb).mean() < 2
        assert np.mean(np.abs(canvas.depth_m - expected.depth_m) < 0.001) > 0.98


def test_a_head_and_a_thing_are_negatives_and_a_hidden_container_is_no_positive():
    frame = crowded_frame(0)
    pieces = take_apart(frame)
    assert list(pieces.closeups) == [0, 1, 2]
    head, limb, thing = (np.rint(ball.seen_by(frame.camera)[0]).astype(int) for ball, _ in pieces.lookalikes)
    assert 135 < head[0] < 185 and 15 < head[1] < 85
    assert frame.person_mask[limb[1], limb[0]]
    assert frame.instances[thing[1], thing[0]] == THING


def test_stretched_and_mirrored_crops_keep_their_surface_on_every_labelled_pose(crops):
    positives = [example for example in crops if example["category"] < 3]
    assert {int(example["category"]) for example in positives} == {0, 1, 2}
    assert any(example["category"] == 3 and not example["surface_m"].any() for example in crops)
    assert any(not example["depth_m"].any() for example in positives)
    proportions = []
    for example in positives:
        tan_half, surface_m = float(example["tan_half"]), example["surface_m"]
        rays = crop_camera(tan_half).rays()[::MAP_STRIDE, ::MAP_STRIDE].reshape(-1, 3)
        translation = np.append(example["centre"] * tan_half, 1) * example["distance_m"]
        diagonal_m = 2 * np.exp(example["span"]) * tan_half * example["distance_m"]
        for code in example["codes"]:
            rotation, extents = decode(code, has_faces=True)
            points = ((rays * surface_m[:, None])[surface_m > 0] - translation) @ rotation
            from_surface_m = (np.abs(points) - extents * diagonal_m / 2).max(axis=1)
            assert np.abs(from_surface_m).mean() < 0.0012  # a source pixel is 3 mm wide
        assert len(np.unique(example["codes"], axis=0)) == (6, 1, 2)[example["category"]]
        proportions += [extents.min() / extents.max()] * int(example["category"] == 0)
    assert max(proportions) / min(proportions) > 1.5


def test_the_holding_hand_is_marked_and_the_chest_behind_is_not(crops):
    held = [example for example in crops if example["held"]]
    assert {int(example["category"]) for example in held} == {0}
    assert 0.02 < np.median([example["hand"].mean() for example in held]) < 0.1
    assert not any((example["hand"] & (example["surface_m"] > 0)).any() for example in held)


def test_some_pictures_are_grey(crops):
    assert 0.02 < np.mean([np.ptp(example["rgb"], axis=2).max() == 0 for example in crops]) < 0.2


def test_the_finders_peaks_lie_on_containers_of_every_category(props):
    rng, categories, on_something = np.random.default_rng(0), set(), []
    examples = [finder_example(props, rng) for _ in range(60)]
    assert {0, 1, 2} <= {int((example["heat"] == 1).sum()) for example in examples}
    for example in examples:
        for row, column in np.argwhere(example["heat"] == 1):
            categories.add(example["category"][row, column])
            *offset, log_radius = example["circle"][:, row, column]
            u, v = np.array([column, row]) * CELL_PX + np.array(offset) * UNIT_RADIUS_PX * np.exp(log_radius)
            if depth_m := example["depth_m"][int(v), int(u)]:
                on_something.append(depth_m < 0.97 * example["depth_m"].max())
    assert categories == {0, 1, 2}
    assert np.mean(on_something) > 0.95


def test_the_finder_is_not_judged_on_ignored_scenery(tmp_path):
    photos = [replace(frame, backdrop=replace(frame.backdrop, synthetic=False)) for frame in blocks(6).frames]
    props, rng = Props(PieceCache(Blocks(photos), tmp_path, 6), 0), np.random.default_rng(0)
    examples = [finder_example(props, rng) for _ in range(60)]
    assert any(not example["counts"].all() for example in examples if not example["heat"].any())
    assert all(example["counts"][example["heat"] == 1].all() for example in examples)


def test_the_cache_keeps_to_its_bound_and_changes_no_example(props, tmp_path):
    tight = Props(PieceCache(crowds(4), tmp_path, 2), 0)
    for seed in range(12):
        one, other = (crop_example(source, np.random.default_rng(seed)) for source in (props, tight))
        assert all(np.array_equal(one[name], other[name]) for name in one)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "1"]


def test_the_cache_never_reads_files_that_it_found(tmp_path):
    with pytest.raises(FileExistsError):
        PieceCache.create(crowds(4), tmp_path)


def test_no_example_is_promoted_to_float64(props, crops):
    """NumPy 2 promotes a float32 array by a float64 scalar, and OpenCV and the networks refuse the result."""
    rng = np.random.default_rng(0)
    examples = [*crops, *(finder_example(props, rng) for _ in range(10))]
    assert not {name for example in examples for name, values in example.items() if values.dtype == np.float64}
    assert lit(np.zeros((4, 4), np.float64), np.ones(3), rng).dtype == np.float32
