"""The scenes of one clip: a handover, among companions that stay where they are."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.objects.container import Container
from hoc_pipeline.people.skeleton import SIDES
from hoc_pipeline.sampling import stations
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.companions import add_companions
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.grip import Grip
from hoc_pipeline.sampling.handovers import OPEN_HAND, Handover, Holder, plan_handover
from hoc_pipeline.sampling.holders import holder_in_manner
from hoc_pipeline.sampling.onlookers import Onlooker, onlooker
from hoc_pipeline.sampling.pool import draw_members
from hoc_pipeline.sampling.poses import shape_of
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.scene import Placed, Reach, Scene
from hoc_pipeline.sampling.shape import Shape
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.stations import Manner
from hoc_pipeline.sampling.visibility import visibility_of

# How the container is lost to view for about a second: behind a hand, or outside the image.
Gap = Literal["none", "hidden", "absent"]
GAPS: tuple[Gap, ...] = ("none", "hidden", "none", "absent")  # clips take these in turn

# A holder is looked for this often in each manner in turn, so that the whole person shows wherever they can.
_MANNERS: tuple[Manner, ...] = ("on_floor",) * 40 + ("arm_only", "arm_only", "wearer") * 20
_CARRIED_M, _CARRIED_TILT_DEG = 0.25, (0, 12)  # how high and how tilted it may be carried
_NEAR_M, _NEAR_TRIES = 1.3, 20  # the first tries are for a handover this near, as one to a robot would be
_EXPOSURES_S = (1 / 120, 1 / 40)
_TRIES_AT_A_GAP = 6  # handovers that had no room for it, before another kind is tried


@dataclass(frozen=True)
class ClipRecipe:
    seed: int
    fps: int
    gap: Gap = "none"
    companions: int = 0  # the most
    categories: tuple[str, ...] = ()  # that companions may be of


@dataclass(frozen=True)
class SampledClip:
    scenes: list[Scene]  # none if the photo has no room for a handover
    gap: Gap  # another than the recipe's, if there was no room for that
    from_table: bool  # if not, the container is in the hand throughout


def sample_clip(
    room: Room, name: str, container: Container, grasps: Mapping[str, Grasp], recipe: ClipRecipe
) -> SampledClip:
    """The movement does not depend on `recipe.fps`."""
    shape, rng = Shape(container), derive_rng(recipe.seed, "clip", name)
    grips = [Grip(shape, grasp) for _, grasp in sorted(grasps.items())]
    # Only a fitted hand can open, and one that reaches under the container cannot take it from a table.
    lifting = [it for it in grips if it.grasp.arm is not None and it.hand_points_m[:, 2].min() > shape.hull[:, 2].min()]
    for own, from_table in ((lifting, True), (grips, False)):
        if own and room.has_spots and (found := _search(StandingRoom(room), own, from_table, recipe.gap, rng)):
            handover, others, gap = found
            return SampledClip(_scenes(handover, others, name, recipe), gap, from_table)
    return SampledClip([], "none", False)


def _search(
    standing: StandingRoom, grips: Sequence[Grip], from_table: bool, gap: Gap, rng: np.random.Generator
) -> tuple[Handover, list[Onlooker], Gap] | None:
    failures, plain = 0, None
    for holder in _holders(standing, grips, rng):
        if gap == "absent" and (found := plan_handover(holder, from_table, True, rng)):
            return found, [], gap
        if (found := plan_handover(holder, from_table, False, rng)) is None:
            continue
        plain, failures = plain or found, failures + 1
        if gap == "hidden" and (other := onlooker(found, rng)) and other.swept.clear_of(_swept(found)):
            return found, [other], gap
        if gap == "none" or failures == 2 * _TRIES_AT_A_GAP:
            break
        if failures == _TRIES_AT_A_GAP:
            gap = "hidden" if gap == "absent" else "absent"
    return None if plain is None else (plain, [], "none")


def _holders(standing: StandingRoom, grips: Sequence[Grip], rng: np.random.Generator) -> Iterator[Holder]:
    for count, manner in enumerate(_MANNERS):
        grip, tilt_rad = grips[rng.integers(len(grips))], np.radians(rng.uniform(*_CARRIED_TILT_DEG))
        if (draft := holder_in_manner(standing, grip, tilt_rad, _CARRIED_M, manner, rng)) is not None:
            holder = Holder(standing, grip, draft, manner)
            near = count >= _NEAR_TRIES or np.linalg.norm(draft.main.camera_from_object[:3, 3]) < _NEAR_M
            if near and "cupped" not in holder.person.hands:  # a second hand on it would have to follow it
                yield holder


def _swept(handover: Handover) -> Balls:
    """All that the holder and the container pass through, in the camera frame."""
    holder, (postures, level_from_grasp, closed) = handover.holder, handover.collision_samples
    body = postures.balls + stations.stool_of(postures)
    body += Balls.around(holder.hand_points_m(postures, closed)[:, ::4], 2 * POINT_RADIUS_M)
    points_m = transform_points(holder.camera_from_object(level_from_grasp), holder.grip.container.points[::6])
    swept = body.moved(holder.standing.room.camera_from_level) + Balls.around(points_m, 2 * POINT_RADIUS_M)
    return swept.merged() + holder.draft.around_people


def _still_life(handover: Handover, others: Sequence[Balls], name: str, recipe: ClipRecipe) -> Scene:
    """The container before it is taken, and companions from the test split's pool, out of everyone's way."""
    holder, rng = handover.holder, derive_rng(recipe.seed, "clip", name, "companions")
    room, shape, pose = holder.standing.room, holder.grip.container, holder.camera_from_object(handover.ends[0])
    draft = Draft(room.surface.normal, visibility_of(room, shape, pose), around_people=sum(others, _swept(handover)))
    draft.put(shape, pose, holder.draft.main.hold)  # as if in the hand, so that nothing is put on it or against it
    members = draw_members("test", recipe.categories, recipe.companions, recipe.seed, "clip", name)
    add_companions(draft, room, (shape_of(member, recipe.seed) for member in members), rng)
    return draft.finished(name, 0)


def _scenes(handover: Handover, others: Sequence[Onlooker], name: str, recipe: ClipRecipe) -> list[Scene]:
    holder, still = handover.holder, _still_life(handover, [other.swept for other in others], name, recipe)
    hold, hands = holder.draft.main.hold, list(holder.person.hands)
    assert hold is not None
    hands[SIDES.index(holder.grip.side)] = OPEN_HAND
    people = [(replace(holder.person, hands=(hands[0], hands[1])), handover.movement)]
    people += [(other.person, other.movement) for other in others]
    times_s = np.arange(int(handover.movement.times_s[-1] * recipe.fps) + 1) / recipe.fps
    held = (times_s >= handover.held_s[0]) & (times_s <= handover.held_s[1])

    def scenes_at(at_s: np.ndarray) -> Iterator[Scene]:
        postures = [movement.at(at_s) for _, movement in people]
        poses = holder.camera_from_object(handover.level_from_grasp(postures[0], at_s))
        for index, closed in enumerate(handover.movement.interpolate(handover.closed, at_s).tolist()):
            yield Scene(
                f"{name}/{index}",
                derive_seed(recipe.seed, "clip", name, index),
                (Placed(still.main.object, poses[index], hold if held[index] else None), *still.containers[1:]),
                tuple(replace(it[0], angles=own.angles[index]) for it, own in zip(people, postures, strict=True)),
                still.things,
                name,
                float(at_s[index]),
                None if held[index] else Reach(hold.grasp, closed),
            )

    exposure_s = min(derive_rng(recipe.seed, "clip", name, "exposure").uniform(*_EXPOSURES_S), 1 / recipe.fps)
    pairs = zip(scenes_at(times_s), scenes_at(times_s - exposure_s / 2), strict=True)
    return [replace(scene, earlier=earlier) for scene, earlier in pairs]
