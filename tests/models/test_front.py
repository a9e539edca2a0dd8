import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hoc_pipeline.geometry.symmetry import ANY_ANGLE, NO_SYMMETRY
from hoc_pipeline.models.crop_net.front import Front, front_error, tip_error
from hoc_pipeline.models.crop_net.inference.crops import MAP_PX
from hoc_pipeline.models.crop_net.inference.pose_code import ONCE, TYPICAL_AXIS, decode, encode

SIZE = np.array([0.08, 0.08, 0.1])


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_x_points_from_the_axis_to_the_place_that_is_attended_to(seed):
    rotation = Rotation.random(random_state=seed).as_matrix()
    assume(rotation[:, 2] @ TYPICAL_AXIS > -0.9)
    head = Front(4, 4)
    with torch.no_grad():
        head.head.weight.zero_()
        head.head.bias.copy_(torch.tensor([9.0, 0, 0, 0]))  # sure of a front, and correcting nothing
    centre = np.array([0.1, -0.2, 0])
    handle = torch.tensor(centre + rotation @ (0.4, 0, 0.3)).float().expand(1, MAP_PX**2, 3)
    without_front = torch.tensor(encode(rotation, SIZE, ANY_ANGLE))[None]
    out = {"code": without_front, "fitted_axis": without_front[:, :3], "centre": torch.tensor(centre[None, :2]).float()}
    code = head(torch.ones(1, 4), torch.ones(1, 4, MAP_PX // 2, MAP_PX // 2), handle, out)["code"]
    assert decode(code[0].detach().numpy(), has_faces=False)[0] == pytest.approx(rotation, abs=1e-3)


def test_the_direction_is_judged_only_where_there_is_a_front():
    mug, cup = (torch.tensor(encode(np.eye(3), SIZE, symmetry))[None] for symmetry in (NO_SYMMETRY, ANY_ANGLE))
    right, wrong = ({"has_front": torch.zeros(1), "front": sign * mug[:, ONCE]} for sign in (1, -1))
    assert front_error(right, cup) == front_error(wrong, cup)
    assert front_error(right, mug) + 1 < front_error(wrong, mug)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 2**32 - 1))
def test_attention_is_taught_the_visible_point_furthest_along_x(seed):
    rotation = Rotation.random(random_state=seed).as_matrix()
    assume(rotation[:, 2] @ TYPICAL_AXIS > -0.9)
    hidden_tip, handle, far_side, rim = (0.9, 0, 0), (0.6, 0, -0.2), (-0.6, 0, 0), (0, 0.3, 0.9)
    points = torch.tensor(np.array([hidden_tip, handle, far_side, rim]) @ rotation.T).float().expand(4, 4, 3)
    visible, each_in_turn = torch.tensor([False, True, True, True]).expand(4, 4), {"front_map": 10 * torch.eye(4)}
    mug, cup = (torch.tensor(encode(rotation, SIZE, symmetry)).expand(4, -1) for symmetry in (NO_SYMMETRY, ANY_ANGLE))
    assert tip_error(each_in_turn, mug, points, visible).tolist() == pytest.approx([10, 0, 10, 10], abs=0.01)
    assert not tip_error(each_in_turn, cup, points, visible).any()
