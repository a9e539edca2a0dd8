import numpy as np
import pytest

from hoc_pipeline.backgrounds.light_rig import Light, as_vector
from hoc_pipeline.geometry.pose import frame_with_z, normalized
from hoc_pipeline.rendering.shadows import SHADOW_STRENGTH, ShadowCaster
from hoc_pipeline.rendering.subject import Poser
from hoc_pipeline.sampling.cast import Cast


def darkness(table, container, lift_m=0.0):
    """The subject, and the share of light that each cell of its shade loses."""
    subject = Poser(Cast(container, {}, 0), table.surface.normal).pose(table.scene(container, lift_m=lift_m))
    return subject, 1 - (ShadowCaster(table.camera, table.surface, table.rig).shade(subject) / 255) ** 2.2


def at(table, lost, point_m):
    u, v = np.rint(table.camera.resized(*lost.shape[::-1]).project(point_m)).astype(int)
    return lost[v, u]


def points_of(table, lost):
    rays = table.camera.resized(*lost.shape[::-1]).rays()
    return rays * (-table.surface.camera_height_m / (rays @ table.surface.normal))[..., None]


def disc(count):
    index = np.arange(count) + 0.5
    return np.sqrt(index / count)[:, None] * np.stack([np.cos(index * 2.39996), np.sin(index * 2.39996)], axis=1)


def blocked_share(subject, points_m, directions):
    """The slow, obvious way: (N, K, 3) or (K, 3) rays from each of (N, 3) points."""
    starts, ways = np.broadcast_arrays(points_m[:, None], directions)
    return subject.bodies[0].blocks(starts.reshape(-1, 3), ways.reshape(-1, 3)).reshape(len(points_m), -1).mean(axis=1)


@pytest.mark.parametrize("kind", ["sun", "point"])
def test_a_lights_shadow_matches_many_rays(table, block, kind):
    towards = normalized(table.axes @ (-0.5, 0.2, 1))
    lamp_m = table.point(up_m=0.17) + 0.7 * towards
    light = Light(kind, (1, 1, 1), 5, as_vector(-towards), as_vector(lamp_m), angle_deg=20, size_m=(0.2, 0.2))
    subject, lost = darkness(table.lit(lights=(light,), ambient=(0, 0, 0)), block(), lift_m=0.1)
    points_m, across = points_of(table, lost).reshape(-1, 3), disc(64) @ frame_with_z(towards)[:, :2].T
    ways = towards + np.tan(np.radians(10)) * across if kind == "sun" else lamp_m + 0.1 * across - points_m[:, None]
    truth = SHADOW_STRENGTH * blocked_share(subject, points_m, ways)
    assert truth.max() > 0.8
    assert np.abs(lost.ravel() - truth)[truth > 0].mean() < 0.1
    assert lost.sum() == pytest.approx(truth.sum(), rel=0.15)


@pytest.mark.parametrize("lift_m", [0.0, 0.08])
def test_the_skys_shadow_matches_many_rays(table, block, lift_m):
    subject, lost = darkness(table.lit(lights=()), block(), lift_m)
    points_m, across = points_of(table, lost).reshape(-1, 3), disc(200)
    ring = np.abs(np.linalg.norm(points_m - table.point(), axis=1) - 0.11) < 0.03
    ways = np.column_stack([across, np.sqrt(1 - (across**2).sum(axis=1))]) @ table.axes.T
    truth = SHADOW_STRENGTH * blocked_share(subject, points_m[ring], ways)
    assert lost.ravel()[ring].mean() == pytest.approx(truth.mean(), rel=0.4)


def test_a_standing_thing_has_a_dark_foot_and_a_shadow_away_from_the_sun(table, block):
    _, lost = darkness(table, block())
    foot_m = table.point(0.051 * np.sin(0.5), -0.051 * np.cos(0.5))
    assert at(table, lost, foot_m) > 0.4
    assert at(table, lost, table.point(0.13)) > 0.4 > 0.15 > at(table, lost, table.point(-0.13))
    assert lost[0, 0] == 0


def test_glass_casts_a_lighter_shadow(table, block):
    opaque, clear = (at(table, darkness(table, block(transmission=t))[1], table.point(0.13)) for t in (0.0, 1.0))
    assert 0.2 * opaque < clear < 0.5 * opaque


def test_no_light_casts_no_shadow(table, block):
    assert not darkness(table.lit(lights=(), ambient=(0, 0, 0)), block(), lift_m=0.1)[1].any()
