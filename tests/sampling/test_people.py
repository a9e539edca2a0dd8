"""Whole people and companions, held against the true solids of known rooms by their finished meshes."""

import itertools
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.geometry.mesh import merged_triangles
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.geometry.raycasting import Triangles
from hoc_pipeline.people import accessories
from hoc_pipeline.people.builds import load_builds
from hoc_pipeline.people.holding import grasp_from_wrist, grasp_side
from hoc_pipeline.people.skeleton import BONES, HIGHEST_RAD, LOWEST_RAD, SIDES, rotations_of
from hoc_pipeline.sampling import stations
from hoc_pipeline.sampling.bulk import ARMS
from hoc_pipeline.sampling.limbs import ELBOW, KNEE, bent_limb
from hoc_pipeline.sampling.params import PoseParams, SceneParams
from hoc_pipeline.sampling.poses import Recipe, sample_shard
from hoc_pipeline.sampling.postures import holding_postures, idle_postures
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.store import load_scenes, save_scenes
from hoc_pipeline.sampling.visibility import Visibility
from tests.sampling.furnished import CAMERA, cast_of, furnished, pierced_m, placed_meshes

RECIPE = Recipe(PoseParams(per_grasp=2, on_table=4), SceneParams(people="body", companions=3), 0)
VIEWS = {"across": "box", "on its side": "stem", "close-up": "stem", "floor": "box"}
CLOTH_M = 0.006  # how far a sleeve or a sole may press into what it rests on
every_view = pytest.mark.parametrize("view", VIEWS)
seeds = st.integers(0, 2**32)


def sample(view, recipe):
    cast = cast_of(VIEWS[view])
    return sample_shard(furnished(view).room, view, cast.main, cast.grasps, recipe)


@cache
def scenes_of(view):
    return sample(view, RECIPE).scenes


@cache
def figures_of(view):
    return [(scene, cast_of(VIEWS[view]).figures(scene)) for scene in scenes_of(view)]


def whole(figure):
    return merged_triangles(figure.holding + figure.body + figure.props)


@given(seeds, st.sampled_from([ELBOW, KNEE]))
def test_a_bent_limb_ends_at_its_target_with_its_hinge_towards_the_pole(seed, bend):
    rng = np.random.default_rng(seed)
    lengths_m, (along, pole) = rng.uniform(0.2, 0.4, 2), normalized(rng.normal(size=(2, 5, 3)))
    reach_m = along * rng.uniform(np.ptp(lengths_m) + 0.01, lengths_m.sum() - 0.01, (5, 1))
    uppers, angles = bent_limb(reach_m, pole, lengths_m, bend)
    hinges_m = -lengths_m[0] * uppers[..., 2]
    assert hinges_m - lengths_m[1] * (uppers @ rotations_of(angles))[..., 2] == pytest.approx(reach_m)
    assert (np.sum(np.cross(along, hinges_m) * np.cross(along, pole), axis=1) > 0).all()
    assert np.linalg.det(uppers) == pytest.approx(1)


@given(seeds, st.integers(0, len(load_builds()) - 1), st.booleans())
def test_both_soles_are_flat_on_the_floor_and_the_hips_on_the_seat(seed, build, seated):
    postures = idle_postures(build, seated, 12, np.random.default_rng(seed))
    assert len(postures)
    for side in SIDES:
        feet = postures.bones[:, BONES[f"{side}_foot"]]
        assert feet[:, 2, 3] == pytest.approx(postures.build.joints[BONES[f"{side}_foot"], 2], abs=1e-6)
        assert feet[:, 2, 2] == pytest.approx(1)
        if seated:
            assert postures.joints_m[:, BONES[f"{side}_thigh"], 2] == pytest.approx(
                postures.seat_m + postures.build.seat_m
            )


@given(seeds, st.floats(0, np.pi), st.booleans())
def test_the_arm_gives_the_container_the_tilt_asked_for_within_the_joints_limits(seed, tilt_rad, seated):
    rng, grasps = np.random.default_rng(seed), list(cast_of("box").grasps.values())
    grasp = grasps[rng.integers(len(grasps))]
    side, wrist = grasp_side(grasp), grasp_from_wrist(grasp)
    postures = holding_postures(int(rng.integers(len(load_builds()))), seated, side, wrist, tilt_rad, 8, rng)
    assert len(postures)
    assert postures.bones[:, BONES[f"{side}_forearm"], 2, :3] @ wrist[2, :3] == pytest.approx(
        np.cos(tilt_rad), abs=1e-5
    )
    assert (postures.angles == postures.angles.clip(LOWEST_RAD, HIGHEST_RAD)).all()


@pytest.mark.parametrize(
    ("view", "floor_m"), [("across", -0.75), ("on its side", -0.75), ("close-up", None), ("floor", 0)]
)
def test_the_floor_is_found_where_the_photo_shows_it(view, floor_m):
    assert StandingRoom(furnished(view).room).floor_m == pytest.approx(floor_m, abs=0.005)


@every_view
def test_no_grasp_is_given_up(view):
    assert len(scenes_of(view)) == 4 + 2 * len(cast_of(VIEWS[view]).grasps)


@every_view
def test_every_joint_is_within_its_limits_and_the_holder_s_wrist_is_the_grasp_s(view):
    for scene in scenes_of(view):
        for person in scene.people:
            assert person.angles == pytest.approx(person.angles.clip(LOWEST_RAD, HIGHEST_RAD), abs=1e-8)
        if scene.main.hold:
            grasp, bones = cast_of(VIEWS[view]).grasps[scene.main.grasp], scene.people[scene.main.hold.person].bones
            wrist, side = scene.main.camera_from_grasp @ grasp_from_wrist(grasp), grasp_side(grasp)
            assert bones[BONES[f"{side}_hand"], :3, 3] == pytest.approx(wrist[:3, 3], abs=1e-5)
            assert bones[BONES[f"{side}_forearm"], :3, :3] == pytest.approx(wrist[:3, :3], abs=1e-5)


@every_view
def test_nobody_is_seen_to_go_through_the_room(view):
    known = furnished(view)
    for scene, figures in figures_of(view):
        for points_m, _ in map(whole, figures):
            pixels, in_view = known.room.pixels_of(points_m)
            at_a_face = in_view & (points_m[:, 2] < known.room.surface.scene_depth_m[pixels] + 0.05)
            assert known.sunk_m(points_m[at_a_face]).max(initial=0) < CLOTH_M, scene.id


@pytest.mark.parametrize("view", ["across", "on its side", "floor"])
def test_whoever_shows_more_than_arms_is_on_the_floor(view):
    known, trunks = furnished(view), 0
    for scene, figures in figures_of(view):
        for person, figure in zip(scene.people, figures, strict=True):
            joints_m = person.bones[[BONES[name] for name in ("pelvis", "chest", "left_shin", "right_foot")], :3, 3]
            if known.room.pixels_of(joints_m)[1].any():
                trunks += 1
                for parts in (figure.body, figure.props) if person.seat_m else (figure.body,):
                    assert known.world(merged_triangles(parts)[0])[:, 2].min() == pytest.approx(0, abs=CLOTH_M)
    assert trunks >= 2


@every_view
def test_a_wearer_s_missing_head_is_never_in_view(view):
    for person in (person for scene in scenes_of(view) for person in scene.people if person.wearer):
        assert not furnished(view).room.pixels_of(person.bones[[BONES["neck"], BONES["head"]], :3, 3])[1].any()


@every_view
def test_nobody_goes_through_a_container_a_thing_or_somebody_else(view):
    for scene, figures in figures_of(view):
        main, *others = placed_meshes(cast_of(VIEWS[view]), scene)
        for figure in figures:
            assert pierced_m(merged_triangles(figure.body + figure.props), main) < 0.003, scene.id  # a helping hand
            assert all(pierced_m(whole(figure), other) == 0 for other in others), scene.id
        assert all(pierced_m(whole(a), whole(b)) == 0 for a, b in itertools.combinations(figures, 2)), scene.id


@every_view
def test_no_hand_is_inside_its_own_trunk(view):
    for person in (person for scene in scenes_of(view) for person in scene.people):
        joints_m = person.bones[:, :3, 3]
        spine_m = np.linspace(joints_m[BONES["pelvis"]], joints_m[BONES["chest"]], 5)
        for side in SIDES:
            forearm_m = np.linspace(joints_m[BONES[f"{side}_forearm"]], joints_m[BONES[f"{side}_hand"]], 5)
            assert np.linalg.norm(forearm_m[:, None] - spine_m, axis=-1).min() > 0.12


def visible_share(view, scene, figures):
    rays, (main, *others) = CAMERA.rays(), placed_meshes(cast_of(VIEWS[view]), scene)
    depth_m = Triangles(*main).cast(np.zeros(3), rays)["t_hit"]
    on = np.isfinite(depth_m)
    in_front_m = [Triangles(*mesh).cast(np.zeros(3), rays[on])["t_hit"] for mesh in (*others, *map(whole, figures))]
    return np.mean(depth_m[on] <= np.min([furnished(view).room.surface.scene_depth_m[on], *in_front_m], axis=0))


@every_view
def test_the_main_container_is_a_tenth_visible_past_everything(view):
    for scene, figures in figures_of(view):
        assert visible_share(view, scene, figures) >= 0.1, scene.id


def test_it_is_so_also_past_a_phone_far_larger_than_the_balls_around_its_hand(monkeypatch):
    usual = accessories.handheld_parts
    monkeypatch.setattr(
        accessories, "handheld_parts", lambda *args: [replace(p, vertices=10 * p.vertices) for p in usual(*args)]
    )
    scenes = sample("across", replace(RECIPE, poses=PoseParams(per_grasp=6, on_table=30))).scenes
    assert [scene.id.rpartition("/")[2] for scene in scenes] == [*map(str, [*range(30), *[*range(6)] * 6])]
    for scene in scenes:
        assert visible_share("across", scene, cast_of("box").figures(scene)) >= 0.1, scene.id


def test_a_container_that_is_always_hidden_has_no_room(monkeypatch):
    monkeypatch.setattr(Visibility, "occluded_by_parts", lambda visibility, parts: replace(visibility, fewest=np.inf))
    sampled = sample("across", Recipe(PoseParams(on_table=0), SceneParams(), 0))
    assert (sampled.scenes, sampled.no_room) == ([], sorted(cast_of("box").grasps))


@given(seeds)
def test_leaving_out_the_faces_beside_the_rays_hides_the_same_rays(seed):
    rng = np.random.default_rng(seed)
    rays = np.column_stack([rng.uniform(-0.1, 0.1, (200, 2)) + rng.normal(0, 0.3, 2), np.ones(200)])
    visibility = Visibility(rays, rng.uniform(0.5, 1, 200), 1)
    corners = (rng.normal(0, 0.5, (60, 1, 3)) + rng.normal(0, 0.2, (60, 3, 3))).reshape(-1, 3)  # also behind the lens
    part = replace(cast_of("box").main.parts[0], vertices=corners, faces=np.arange(180).reshape(-1, 3))
    expected = visibility.occluded_by_mesh(Triangles(part.vertices, part.faces), np.eye(4))
    np.testing.assert_array_equal(visibility.occluded_by_parts([part]).rays, expected.rays)


def test_only_arms_show_over_a_patch_of_floor_that_could_be_a_table():
    room, cast = furnished("corner").room, cast_of("stem")
    assert StandingRoom(room).floor_m is None
    scenes = sample_shard(
        room, "corner", cast.main, cast.grasps, replace(RECIPE, scene=SceneParams(people="body"))
    ).scenes
    trunks_m = [person.bones[: BONES["head"] + 1, :3, 3] for scene in scenes for person in scene.people]
    assert len(trunks_m) >= 12
    assert not room.pixels_of(np.array(trunks_m))[1].any()


def test_a_user_s_own_hand_mesh_gets_a_body_in_a_photo_of_nothing_but_table():
    room, cast = furnished("only table").room, cast_of("stem")
    assert room.surface.mask.all()
    fitted = cast.grasps["left_natural"]
    grasps = {fitted.name: replace(fitted, arm=None, grasp_from_forearm=None, joints=np.full((21, 3), np.nan))}
    scenes = sample_shard(room, "table", cast.main, grasps, replace(RECIPE, poses=PoseParams(on_table=0))).scenes
    (scene,) = scenes
    wrist_m = scene.main.camera_from_grasp @ (*fitted.joints[0], 1)
    assert scene.people[0].bones[BONES["left_hand"], :, 3] == pytest.approx(wrist_m, abs=0.05)
    assert replace(cast, grasps=grasps).figures(scene)[0].holding


def test_people_and_tilts_are_varied():
    known = furnished("across")
    scenes = sample("across", Recipe(PoseParams(per_grasp=16, on_table=12), SceneParams(people="body"), 1)).scenes
    people = [person for scene in scenes for person in scene.people]
    assert {(person.wearer, person.seat_m is None) for person in people} >= {
        (False, False),
        (False, True),
        (True, True),
    }
    hands = {hand for person in people for hand in person.hands}
    assert hands >= {"relaxed", "flat", "pointing", "reaching", "cupped", "phone", "pen", "fruit"}
    assert {len(scene.people) for scene in scenes} == {0, 1, 2}
    ups = [scene.main.camera_from_object[:3, 2] for scene in scenes if scene.main.hold]
    tilts_deg = np.degrees(np.arccos(ups @ known.room.surface.normal))
    assert 0.35 < np.mean(tilts_deg <= 15) < 0.65
    assert np.histogram(tilts_deg, [15, 55, 95, 135, 180])[0].min() >= 4


def test_asking_for_fewer_keeps_the_earlier_frames_and_companions_move_nobody():
    scenes = {scene.id: scene for scene in scenes_of("across")}
    for scene in sample("across", replace(RECIPE, poses=PoseParams())).scenes:
        np.testing.assert_equal(asdict(scene), asdict(scenes[scene.id]))
    for scene in sample("across", Recipe(PoseParams(on_table=0), SceneParams(people="body"), 0)).scenes:
        np.testing.assert_equal([*map(asdict, scene.people)], [*map(asdict, scenes[scene.id].people)])


def test_scenes_are_stored_exactly(tmp_path):
    forearms = sample("across", Recipe(PoseParams(), SceneParams(), 0)).scenes
    scenes = [*scenes_of("across"), *forearms, replace(forearms[0], clip="a clip", time_s=0.5)]
    save_scenes(scenes, tmp_path / "scenes.parquet")
    np.testing.assert_equal([*map(asdict, load_scenes(tmp_path / "scenes.parquet"))], [*map(asdict, scenes)])


def test_nobody_stands_with_the_lens_in_their_collar():
    standing = StandingRoom(furnished("close-up").room)
    rng = np.random.default_rng(0)
    postures = idle_postures(0, False, 40, rng)
    picks = rng.integers(len(postures), size=400)
    poses = stations.behind_camera(standing, postures, picks, rng)
    lens_m = standing.room.level_from_camera[:3, 3]
    tries = postures[picks].moved(poses)
    poses[:, :3, 3] += lens_m - tries.joints_m[:, BONES["neck"]] + rng.normal(0, 0.03, (len(picks), 3))
    for manner in ("arm_only", "wearer"):
        fits = stations.has_room_for(standing, postures[picks].moved(poses), ~ARMS, manner)
        necks_m = postures[picks].moved(poses).joints_m[fits, BONES["neck"]]
        assert (np.linalg.norm(necks_m - lens_m, axis=1) > 0.1).all()
