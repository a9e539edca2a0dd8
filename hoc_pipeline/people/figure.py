"""A person's parts in one frame: posed, dressed, and joined to the hands that hold containers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.geometry.mesh import Material, Part, joined
from hoc_pipeline.geometry.pose import invert_pose, pose_matrix, transform_points
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.skin import Complexion, draw_complexion, skin_material
from hoc_pipeline.people import accessories, bare_skin, clothes
from hoc_pipeline.people.builds import load_builds
from hoc_pipeline.people.face import eyes_part, face_material
from hoc_pipeline.people.hair import Hair, draw_hair, hair_parts, hat_part
from hoc_pipeline.people.hand_shapes import bone_from_hand, free_hand, free_hand_vertices
from hoc_pipeline.people.holding import grasp_from_wrist, grasp_side
from hoc_pipeline.people.meshing import placed, selected
from hoc_pipeline.people.outfits import Bottom, Top, draw_bottom, draw_top
from hoc_pipeline.people.person import Person
from hoc_pipeline.people.skeleton import BONES, MIRROR, SIDES, Side
from hoc_pipeline.people.skinning import surface_motion
from hoc_pipeline.people.surface import Form, load_form

Hold = tuple[Grasp, np.ndarray]  # with its (4, 4) camera_from_grasp
_VARNISHED_SHARES = (0.01, 0.2)  # of men's nails, and of women's


@dataclass(frozen=True, eq=False)
class Figure:
    """Opaque parts in the camera frame."""

    holding: tuple[Part, ...]  # each holding hand and its forearm, with the sleeve on it
    body: tuple[Part, ...]  # the rest of the person
    props: tuple[Part, ...]  # a stool, and what a free hand holds
    skin_tone: float  # from 0, the palest, to 1


@dataclass(frozen=True, eq=False)
class Looks:
    complexion: Complexion
    skin: Material
    face: Material
    hair: Hair
    top: Top
    bottom: Bottom
    folds: int


@lru_cache(maxsize=8)
def draw_looks(build_index: int, seed: int, long_sleeved: bool) -> Looks:
    build, rng = load_builds()[build_index], derive_rng(seed, "looks")
    complexion = draw_complexion(rng, _VARNISHED_SHARES[build.female])
    hair = draw_hair(build, complexion.tone, rng)
    face, bottom = face_material(build, complexion, hair, rng), draw_bottom(rng, build.female)
    folds = int(rng.integers(clothes.FOLD_PATTERNS))
    return Looks(
        complexion, skin_material(complexion), face, hair, draw_top(rng, build.female, long_sleeved), bottom, folds
    )


def _bones(person: Person, holds: dict[Side, Hold]) -> np.ndarray:
    """The person's, but that each holding forearm lies exactly on its grasp."""
    bones, build = person.bones.copy(), load_builds()[person.build]
    for side, (grasp, camera_from_grasp) in holds.items():
        if grasp.arm not in (None, build.arm):
            raise ValueError(
                f"The grasp {grasp.name} is by arm {grasp.arm}, but build {person.build} has arm {build.arm}."
            )
        forearm, hand = BONES[f"{side}_forearm"], BONES[f"{side}_hand"]
        bones[hand] = camera_from_grasp @ grasp_from_wrist(grasp)
        bones[forearm] = bones[hand] @ pose_matrix(np.eye(3), build.joints[forearm] - build.joints[hand])
    return bones


def _on_head(looks: Looks, form: Form, bones: np.ndarray, rng: np.random.Generator) -> list[Part]:
    head, chest = BONES["head"], BONES["chest"]
    unturned = bones[chest] @ invert_pose(form.bind[chest]) @ form.bind[head]
    parts = [eyes_part(form, looks.complexion.tone, rng)]
    parts += hair_parts(looks.hair, form, invert_pose(bones[head]) @ unturned, rng)
    if looks.hair.hat is not None:
        parts.append(hat_part(looks.hair.hat, form, rng))
    if rng.random() < accessories.GLASSES_SHARE:
        parts += accessories.glasses_parts(form, rng)
    return [placed(part, bones[head]) for part in joined(parts)]


def _props(person: Person, free_sides: list[Side], rng: np.random.Generator) -> tuple[Part, ...]:
    arm, parts = load_builds()[person.build].arm, []
    for side in free_sides:
        shape = person.hands[SIDES.index(side)]
        if (hand_from_thing := free_hand(arm, shape).hand_from_thing) is not None:
            pose = person.bones[BONES[f"{side}_hand"]] @ bone_from_hand(arm, side) @ hand_from_thing
            parts += [placed(part, pose) for part in accessories.handheld_parts(shape, rng)]
    if person.seat_m is not None:
        hips = person.bones[[BONES["left_thigh"], BONES["right_thigh"]], :3, 3].mean(axis=0)
        axes = person.bones[BONES["right_foot"], :3, :3]  # the trunk may lean, but the feet are flat on the floor
        floor = hips - axes[:, 2] * (load_builds()[person.build].seat_m + person.seat_m)
        parts += [placed(part, pose_matrix(axes, floor)) for part in accessories.stool_parts(person.seat_m, rng)]
    return joined(parts)


def dress_person(person: Person, holds: Sequence[Hold] = (), closing: tuple[Grasp, float] | None = None) -> Figure:
    """A holding hand is its grasp's own skin, unmoved. The person's arm must have been posed to meet it.

    `closing` is a fitted grasp, and the share of the way to its shape that the free hand on its side has gone.
    """
    held = {grasp_side(grasp): (grasp, pose) for grasp, pose in holds}
    own_meshes = {side: grasp for side, (grasp, _) in held.items() if grasp.arm is None}
    looks, form = draw_looks(person.build, person.seed, bool(own_meshes)), load_form(person.build)
    arm, bones, rng = load_builds()[person.build].arm, _bones(person, held), derive_rng(person.seed, "details")
    motion = surface_motion(form, bones)
    bare = clothes.bare_faces(looks.top, looks.bottom)
    skin = bare_skin.PosedSkin(motion.moved(form.skin), motion.normals(form.skin_normals), bare)

    layer, under = clothes.top_layer(looks.top, looks.bottom, form, motion, looks.folds), skin.points.copy()
    for side, grasp in own_meshes.items():
        bare_skin.close_cuff(grasp, bones[BONES[f"{side}_hand"]], layer.points, under)
    holding, body = [], []
    held_sides = np.array([*(side in held for side in SIDES), False])
    for part, sides in [
        *clothes.top_parts(looks.top, layer, under),
        bare_skin.limbs_part(skin, looks.complexion, looks.skin),
    ]:
        on_holding = held_sides[sides]
        if on_holding.any():
            holding.append(selected(part, on_holding))
        body.append(selected(part, ~on_holding) if on_holding.any() else part)

    for side, shape in zip(SIDES, person.hands, strict=True):
        if side in own_meshes:
            holding.append(bare_skin.own_hand_part(*held[side], looks.complexion))
            continue
        if side in held:
            vertices = transform_points(held[side][1], held[side][0].vertices)
        else:
            vertices = free_hand_vertices(arm, side, shape, bones)
            if closing is not None and grasp_side(closing[0]) == side:
                wrist = pose_matrix(bones[BONES[f"{side}_forearm"], :3, :3], bones[BONES[f"{side}_hand"], :3, 3])
                closed = transform_points(wrist @ invert_pose(grasp_from_wrist(closing[0])), closing[0].vertices)
                vertices = vertices + closing[1] * (closed - vertices)
        hand, nails = bare_skin.hand_parts(arm, side, vertices, skin, looks.complexion)
        (holding if side in held else body).extend([replace(hand, material=looks.skin), nails])

    body.append(clothes.bottom_part(looks.bottom, looks.top.hem_m, form, motion, skin.points, looks.folds))
    body.append(bare_skin.head_part(skin, looks.face, person.wearer))
    shoe = accessories.shoe_part(form, rng)
    body += [placed(shoe, bones[BONES["left_foot"]] * np.r_[MIRROR, 1]), placed(shoe, bones[BONES["right_foot"]])]
    if not person.wearer:
        body += _on_head(looks, form, bones, rng)
    props = _props(person, [side for side in SIDES if side not in held], rng)
    return Figure(joined(holding), joined(body), props, looks.complexion.tone)
