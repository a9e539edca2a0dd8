"""The crop network's losses. They are distances rather than squares, so that an ambiguous crop pulls no harder."""

import torch
from torch import Tensor
from torch.nn import functional

from hoc_pipeline.models.crop_net.blocks import Tensors, weighted_mean
from hoc_pipeline.models.crop_net.examples.crop_examples import UNKNOWN
from hoc_pipeline.models.crop_net.front import front_error, tip_error
from hoc_pipeline.models.crop_net.inference.crops import MAP_PX
from hoc_pipeline.models.crop_net.inference.pose_code import AXIS, FOUR_TIMES, ONCE, SLENDERNESS, TWICE, TYPICAL_AXIS
from hoc_pipeline.models.crop_net.poser import Poser

# Rotation weighs most: 5 degrees is a far tighter bound than 5 cm.
_WEIGHTS = {
    "category": 1.2,
    "mask": 1.5,
    "relief": 1.5,
    "height": 2.0,
    "normal": 1.0,
    "axis": 2.0,
    "turn": 1.0,
    "tip": 0.7,
    "proportions": 1.5,
    "size": 3.0,  # without depth, an error in the span is the same share of the distance
    "centre": 1.5,
    "distance": 0.7,
    "quality": 0.5,
    "traits": 0.3,
    "held": 0.3,
    "hand": 0.7,
}
# The terms that count only where a crop's labels are known. Those of a real frame may have no more than a centre.
_NEEDS = {
    "knows_pose": ("axis", "turn", "proportions", "size", "quality"),
    "knows_held": ("held",),
    "knows_maps": ("mask", "relief", "height", "normal", "tip", "hand", "traits"),
}
# Of a solid's tops, the target is the one nearest the typical axis. This much of the network's own answer is added to
# that axis, so that within some 20 degrees of a tie either top has the least loss, and no blend of the two is taught.
_OWN_SAY = 0.5
# To miss a finger costs a gripper more than to keep clear of nothing, so a one-in-six chance of a hand is marked.
_MISSED_HAND_COST = 5.0
_LEAST_TYPICAL = -0.5  # a cosine. Further from the typical axis, the frame that turns are measured in twists too fast
_FAIR_TURN_RAD, _FAIR_SHIFT = 0.25, 1.0  # errors at which the quality has fallen to 1 / e; the second in half-widths


def poser_losses(poser: Poser, out: Tensors, truth: Tensors) -> Tensors:
    category, tan_half = truth["category"], truth["tan_half"]
    present = (category != UNKNOWN) & (category != out["category"].shape[1] - 1)
    has_depth = truth["reference_m"] > 0
    truth = truth | {"code": nearest_codes(truth["codes"], out["fitted_axis"].detach())}
    true_axis = truth["code"][:, AXIS]
    has_turn = (true_axis * true_axis.new_tensor(TYPICAL_AXIS)).sum(dim=1) > _LEAST_TYPICAL

    def code_error(part: slice) -> Tensor:
        return (out["code"][:, part] - truth["code"][:, part]).norm(dim=1)

    def error(name: str) -> Tensor:
        return (out[name] - truth[name]).abs()

    def surprise_at(name: str) -> Tensor:
        return functional.binary_cross_entropy_with_logits(out[name], truth[name].float(), reduction="none")

    axis_error = (out["fitted_axis"] - true_axis).norm(dim=1)
    faces_error = code_error(FOUR_TIMES) * truth["has_faces"] * has_turn
    solid_error = functional.cross_entropy(out["solid"], truth["solid"], reduction="none")
    depth_error = (out["distance_m"] / truth["distance_m"]).log().abs() / tan_half * has_depth
    shift = torch.where(has_depth, depth_error, error("span") / tan_half)
    quality = torch.exp(-(axis_error + faces_error / 4) / _FAIR_TURN_RAD - shift / _FAIR_SHIFT).detach()
    per_crop = {
        "axis": code_error(AXIS) + axis_error,
        "turn": faces_error + (front_error(out, truth["code"]) if poser.front else code_error(ONCE)) * has_turn,
        "proportions": code_error(TWICE) * has_turn + code_error(SLENDERNESS),
        "size": error("span") + 0.15 * error("log_diagonal"),
        "centre": error("centre").sum(dim=1),
        "distance": depth_error.log1p(),
        "quality": functional.binary_cross_entropy_with_logits(out["quality"], quality, reduction="none"),
        "traits": solid_error + surprise_at("has_faces"),
        "held": surprise_at("held"),
        "hand": (surprise_at("hand") * torch.where(truth["hand"], _MISSED_HAND_COST, 1)).mean(dim=1),
    } | _dense_errors(poser, out, truth)
    per_crop["tip"] = per_crop["tip"] * has_turn
    known = {name: truth[flag] for flag, names in _NEEDS.items() for name in names}
    losses = {name: weighted_mean(errors, known.get(name, present)) for name, errors in per_crop.items()}
    surprise = functional.cross_entropy(out["category"], category.clamp(min=0), reduction="none", label_smoothing=0.02)
    losses["category"] = weighted_mean(surprise, category != UNKNOWN)
    return {name: weight * losses[name] for name, weight in _WEIGHTS.items()}


def nearest_codes(codes: Tensor, answered_axis: Tensor) -> Tensor:
    """(B, K, CODE_SIZE) codes of the same solids to the (B, CODE_SIZE) that are taught."""
    leaning = answered_axis * _OWN_SAY + answered_axis.new_tensor(TYPICAL_AXIS)
    nearest = (codes[:, :, AXIS] * leaning[:, None]).sum(dim=2).argmax(dim=1)
    return codes[torch.arange(len(codes), device=codes.device), nearest]


def _dense_errors(poser: Poser, out: Tensors, truth: Tensors) -> Tensors:
    """(B,) for each of the mask, the relief, the height, the normals and the front's tip."""
    visible = truth["surface_m"] > 0
    ratio = torch.where(visible, truth["surface_m"] / truth["distance_m"][:, None], 1)
    relief = ratio.log() / truth["tan_half"][:, None]
    from_centre = poser.surface_points(relief, truth["tan_half"]) - functional.pad(truth["centre"], (0, 1))[:, None]
    height = (from_centre * truth["code"][:, None, AXIS]).sum(dim=2)
    share = visible / visible.sum(dim=1, keepdim=True).clamp(min=1)
    normals, has_normal = map_normals(from_centre, visible)
    normal_errors = (out["normal"] - normals).norm(dim=2) * has_normal
    return {
        "tip": tip_error(out, truth["code"], from_centre, visible) if poser.front else torch.zeros_like(out["span"]),
        "normal": normal_errors.sum(dim=1) / has_normal.sum(dim=1).clamp(min=1),
        "mask": functional.binary_cross_entropy_with_logits(out["mask"], visible.float(), reduction="none").mean(dim=1),
        "relief": ((out["relief"] - relief).abs() * share).sum(dim=1),
        "height": ((out["height"] - height).abs() * share).sum(dim=1),
    }


def map_normals(points: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
    """(B, N, 3) normals towards the camera of a map of points, and (B, N) where four visible neighbours give one."""
    points, visible = points.unflatten(1, (MAP_PX, MAP_PX)), visible.unflatten(1, (MAP_PX, MAP_PX))
    down, across = torch.gradient(points, dim=(1, 2))
    inside = visible[:, 2:, 1:-1] & visible[:, :-2, 1:-1] & visible[:, 1:-1, 2:] & visible[:, 1:-1, :-2]
    normals = functional.normalize(torch.linalg.cross(down, across), dim=3)
    return normals.flatten(1, 2), functional.pad(inside, (1, 1, 1, 1)).flatten(1)
