from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.geometry.boxes import rotation_error_deg
from hoc_pipeline.geometry.pose import rotation_about
from hoc_pipeline.models.nocs_rcnn.examples import classes_of, frame_example
from hoc_pipeline.models.nocs_rcnn.model import NocsRcnn
from hoc_pipeline.models.nocs_rcnn.network import Found, region_targets
from hoc_pipeline.models.nocs_rcnn.nocs_head import BINS, decoded_nocs, symmetry_losses
from hoc_pipeline.models.params import TrainParams
from hoc_pipeline.models.solvers import solve
from hoc_pipeline.models.training import train
from hoc_pipeline.models.weights import WEIGHTS_FILE, load_detector
from tests.evaluation.analytic_frames import block_frame
from tests.models.block_frames import Blocks, crowded_frame

SMALL = TrainParams(
    model="nocs_rcnn",
    pretrained="none",
    workers=0,
    rcnn_backbone="resnet18",
    rcnn_channels=32,
    rcnn_long_side=80,
    rcnn_learning_rate=0.02,
)
CLASSES = classes_of(PAPER_CATEGORIES)


def new_model(params=SMALL, categories=PAPER_CATEGORIES):
    torch.manual_seed(0)
    return NocsRcnn(NocsRcnn.configure(params), dict.fromkeys(categories, 0.2)).train()


@pytest.fixture(scope="module")
def model():
    return new_model()


def sure_logits(nocs):
    return 30 * functional.one_hot((nocs * BINS).long().clamp(0, BINS - 1), BINS).movedim(-1, 1).float()


@pytest.mark.parametrize(
    ("symmetry_deg", "solid", "axis", "turn_deg", "forgiven"),
    [
        (0, "upright", 2, 120, True),
        (0, "upright", 2, 30, False),
        (180, "upright", 2, 180, True),
        (180, "upright", 2, 60, False),
        (90, "upright", 2, 270, True),
        (360, "upright", 2, 180, False),
        (0, "upright", 0, 180, False),
        (0, "reversible", 0, 180, True),
        (0, "reversible", 0, 90, False),
        (180, "cuboid", 1, 90, True),
        (180, "cuboid", 1, 45, False),
    ],
)
def test_the_symmetry_loss_forgives_the_objects_turns_and_no_others(symmetry_deg, solid, axis, turn_deg, forgiven):
    nocs = torch.rand((1, 3, 28, 28), generator=torch.Generator().manual_seed(0)) * 0.5 + 0.25
    turn = torch.tensor(rotation_about(axis, np.radians(turn_deg)), dtype=torch.float32)
    answer = torch.einsum("ij,rjhw->rihw", turn, nocs - 0.5) + 0.5
    answer[..., 14:] = 0  # wrong, but where the container is hidden
    visible = (torch.arange(28) < 14).float().expand(1, 28, 28)
    with torch.autocast("cpu", torch.bfloat16):
        loss = symmetry_losses(sure_logits(answer), nocs, visible, symmetry_deg, solid).item()
    assert loss < 0.01 if forgiven else loss > 20


def test_heads_that_gave_their_targets_would_give_the_pose(model):
    """From labels to cells and bins at half the resolution, and back to the caller's pixels."""
    frame = block_frame(0)
    example = frame_example(frame, SMALL.rcnn_long_side, CLASSES)
    assert [CLASSES[label] for label in example["labels"]] == ["box", "person"]
    boxes = example["boxes"][:1] + torch.tensor([-1.3, -0.4, 2.2, 0.9])
    nocs, visible = region_targets(example, 1, boxes)
    found = Found(boxes, example["labels"][:1], torch.ones(1), visible, *decoded_nocs(sure_logits(nocs)))
    (detection,) = model.detections(found, example["image"].shape[1:], frame.depth, frame.camera)

    truly = frame.object_mask[detection.window.slices]
    assert (detection.mask & truly).sum() / (detection.mask | truly).sum() > 0.85
    columns, rows = np.rint(detection.pixels).astype(int).T
    assert np.abs(detection.nocs - frame.nocs[rows, columns]).max() <= 0.5 / BINS
    bin_m = np.linalg.norm(frame.size) / BINS
    rotation, translation, size = solve(detection, frame.camera, "umeyama")
    assert rotation_error_deg(rotation[None], frame.rotation[None], np.array([360]))[0] < 1
    np.testing.assert_allclose(translation, frame.translation, atol=bin_m / 2)
    np.testing.assert_allclose(size, frame.size, atol=bin_m)


def test_every_container_that_shows_is_an_instance_with_its_own_nocs():
    frame, categories = crowded_frame(0), ("box", "jar", "tin")
    example = frame_example(frame, 160, classes_of(categories))
    assert example["labels"].tolist() == [1, 2, 3, 4]  # less the hidden box, and with the person
    assert [container["held"] for container in example["containers"]] == [True, False, False]
    for box, container, fields in zip(example["boxes"], frame.containers, example["containers"], strict=False):
        nocs, visible = region_targets(example, fields["number"], box[None])
        on_box = (
            (nocs[0][:, visible[0] > 0].T - 0.5).abs() * np.linalg.norm(container.size) - container.size / 2
        ).amax(1)
        assert len(on_box) > 200
        assert on_box.abs().max() < 1e-4

    model = new_model(categories=categories)
    losses = model([example])
    losses["grip"].backward(retain_graph=True)
    trained = {name.split(".")[1] for name, value in model.named_parameters() if value.grad is not None}
    assert trained == {"grip_head"}, "the head beside the paper's must not train the paper's network"
    assert all(0 < loss < 50 for loss in losses.values())


def test_the_stages_free_the_backbone_from_the_top_as_the_rate_falls(model):
    optimizer, body = model.optimizer(), model.network.backbone.body
    for step, rate, free in ((129, 0.02, 0), (130, 0.002, 2), (169, 0.002, 2), (170, 0.0002, 6)):
        model.schedule(optimizer, step, 300)
        layers = [body.layer4, body.layer3, body.layer2, body.layer1, body.bn1, body.conv1]
        assert [{p.requires_grad for p in layer.parameters()} for layer in layers] == [{n < free} for n in range(6)]
        assert optimizer.param_groups[0]["lr"] == pytest.approx(rate)
    assert model.training
    assert not body.bn1.training


def test_a_photo_without_nocs_trains_everything_but_the_nocs_heads(model):
    example = frame_example(block_frame(1), 80, CLASSES)
    model.zero_grad()
    losses = model([{key: example[key] for key in ("image", "masks", "boxes", "labels", "ignore")}])
    sum(losses.values()).backward()
    assert losses["nocs"] == 0
    assert {p.grad for p in model.network.nocs_heads.parameters()} == {None}
    assert model.network.roi_heads.mask_predictor.mask_fcn_logits.weight.grad.abs().sum() > 0


def test_nothing_in_an_ignore_region_is_taught_as_background(model):
    example = frame_example(block_frame(3), 80, CLASSES)
    on_it, elsewhere = [1.0, 1, 13, 13], [1.0, 40, 13, 52]
    anchors = torch.tensor([on_it, elsewhere, *example["boxes"].tolist()])
    assert model.network.rpn.assign_targets_to_anchors([anchors], [example])[0][0].tolist() == [-1, 0, 1]
    example["ignore"][:] = True
    assert model.network.rpn.assign_targets_to_anchors([anchors], [example])[0][0].tolist() == [-1, -1, 1]


@pytest.mark.parametrize("all_ignored", [False, True])
def test_an_image_with_no_instance_has_finite_losses(model, all_ignored):
    frame = block_frame(3)
    hidden = replace(frame, foreground=replace(frame.foreground, instances=np.zeros_like(frame.instances)))
    example = frame_example(hidden, 80, CLASSES)
    example["ignore"] |= all_ignored
    total = sum(model([example]).values())
    total.backward()
    assert total.isfinite()


def test_a_torchvision_mask_rcnn_file_fills_all_but_the_new_layers(tmp_path):
    stock = MaskRCNN(resnet_fpn_backbone(backbone_name="resnet18", weights=None), 91).state_dict()
    kept = {name: value for name, value in stock.items() if "box_head" not in name}  # half of the file's bytes
    save_file(kept, tmp_path / "coco.safetensors")
    params = SMALL.model_copy(update={"pretrained": str(tmp_path / "coco.safetensors"), "rcnn_channels": 256})
    model = new_model(params)
    model.load_pretrained(params)
    own = model.network.state_dict()
    differing = {name.rsplit(".", 2)[1] for name, value in kept.items() if not torch.equal(own[name], value)}
    assert differing == {"cls_score", "bbox_pred", "mask_fcn_logits"}

    save_file({"backbone.body.conv1.weight": torch.zeros(1)}, tmp_path / "coco.safetensors")
    with pytest.raises(HocError, match="backbone is not resnet18"):
        model.load_pretrained(params)


def test_training_lowers_the_losses_and_the_saved_weights_detect(tmp_path):
    """benchmarks/overfit.py goes on to right poses, which takes minutes."""
    frame = block_frame(0)
    train(Blocks([frame]), Blocks([]), SMALL.model_copy(update={"steps": 24}), 0, tmp_path, tmp_path / "scratch")
    curves = np.genfromtxt(tmp_path / "curves.csv", delimiter=",", names=True)
    for name in ("class", "mask", "nocs"):
        assert curves[name][-3:].mean() < 0.9 * curves[name][:3].mean()

    detector = load_detector(tmp_path / WEIGHTS_FILE, "cpu")
    heads = detector.network.roi_heads
    heads.mask_predictor.mask_fcn_logits.bias.data += 50
    heads.box_predictor.cls_score.bias.data[-1] += 50
    assert detector.detect(frame.rgb, None, frame.camera) == []
    heads.box_predictor.cls_score.bias.data[1] += 100
    detections = detector.detect(frame.rgb, None, frame.camera)
    assert {detection.category for detection in detections} == {"box"}
    assert all(found.held in (True, False) and found.hand[1].shape == found.hand[0].shape for found in detections)
    assert all(found.mask.shape == found.window.shape and not found.depth_m.any() for found in detections)
