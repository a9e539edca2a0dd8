"""The scenes of one shard. Each begins with its main container, and people and companions take what room is left."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hoc_pipeline.core.seeds import derive_rng, derive_seed
from hoc_pipeline.core.vocabulary import ON_TABLE, PAPER_CATEGORIES, Split
from hoc_pipeline.geometry.pose import transform_points
from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.objects.container import Container
from hoc_pipeline.sampling import proposals
from hoc_pipeline.sampling.balls import Balls
from hoc_pipeline.sampling.bystanders import add_bystanders
from hoc_pipeline.sampling.cast import KEPT, Cast, generated
from hoc_pipeline.sampling.companions import add_companions
from hoc_pipeline.sampling.draft import POINT_RADIUS_M, Draft
from hoc_pipeline.sampling.grip import Grip
from hoc_pipeline.sampling.holders import held_by_a_person
from hoc_pipeline.sampling.params import PoseParams, SceneParams
from hoc_pipeline.sampling.pool import Member, draw_members
from hoc_pipeline.sampling.room import Room
from hoc_pipeline.sampling.scene import Forearm, Scene
from hoc_pipeline.sampling.shape import Shape
from hoc_pipeline.sampling.standing_room import StandingRoom
from hoc_pipeline.sampling.visibility import visibility_of

MAX_REJECTED_IN_A_ROW = 8192
_MAX_HIDDEN_IN_A_ROW = 32
FRAMES_PER_DRAW = 4  # of each way of holding, before other members of the pool are drawn
_BATCHES_PER_REST = 4  # then another way of resting is drawn, which may need less room


@dataclass(frozen=True)
class Recipe:
    """All that decides a shard's scenes, apart from its photo and its object."""

    poses: PoseParams
    scene: SceneParams
    seed: int
    generation: int = 0
    split: Split = "train"  # the main object's, whose pool the companions come from
    categories: tuple[str, ...] = PAPER_CATEGORIES  # that companions may be of


@dataclass(frozen=True)
class Sampled:
    scenes: list[Scene]
    no_room: list[str]  # grasp names, or `ON_TABLE`, for which the photo has no room; they get no scenes


def sample_shard(
    room: Room, background: str, container: Container, grasps: Mapping[str, Grasp], recipe: Recipe
) -> Sampled:
    """Each way of holding has its own random stream, so asking for more frames keeps the earlier ones."""
    shard = _Shard(
        room, f"{background}/{container.name}", Shape(container), Cast(container, grasps, recipe.seed), recipe
    )
    sampled = Sampled([], [])
    for way, grasp in {ON_TABLE: None, **dict(sorted(grasps.items()))}.items():
        count = recipe.poses.on_table if grasp is None else recipe.poses.per_grasp
        scenes = list(itertools.islice(shard.scenes(way, grasp), count))
        if len(scenes) == count:
            sampled.scenes.extend(scenes)
        else:
            sampled.no_room.append(way)
    return sampled


@dataclass
class _Shard:
    room: Room
    name: str
    container: Shape
    cast: Cast
    recipe: Recipe

    @cached_property
    def standing(self) -> StandingRoom:
        return StandingRoom(self.room)

    def scenes(self, way: str, grasp: Grasp | None) -> Iterator[Scene]:
        """Until the photo has no room for the main container."""
        if not self.room.has_spots:
            return
        key, prefix = (self.recipe.seed, self.recipe.generation), f"{self.name}/{way}"
        rng = derive_rng(*key, "poses", prefix)
        drafts = self._on_table(rng) if grasp is None else self._held(Grip(self.container, grasp), rng)
        index = hidden = 0
        for attempt, draft in enumerate(drafts):
            seed = derive_seed(*key, prefix, attempt)
            if grasp is not None and not draft.people:
                draft.people.append(Forearm(seed))
            if self.recipe.scene.people == "body":
                add_bystanders(self.standing, draft, derive_rng(seed, "bystanders"))
            if self._shows_past_people(draft, seed):
                self._add_companions(draft, index, derive_rng(seed, "companions"))
                yield draft.finished(f"{prefix}/{index}", seed)
                index, hidden = index + 1, 0
            elif (hidden := hidden + 1) == _MAX_HIDDEN_IN_A_ROW:
                return

    def _shows_past_people(self, draft: Draft, seed: int) -> bool:
        """As they will be drawn. They were placed as balls, which miss a phone, a cuff or a shirt against the lens."""
        figures = self.cast.figures(draft.finished(self.name, seed))
        if parts := [part for figure in figures for part in (*figure.holding, *figure.body, *figure.props)]:
            draft.visibility = draft.visibility.occluded_by_parts(parts)
        return draft.visibility.enough

    def _on_table(self, rng: np.random.Generator) -> Iterator[Draft]:
        """Alone, a container stands upright, as in the paper. Among companions it rests in any way that they do."""
        room, shape, rejected = self.room, self.container, 0
        rest, in_company = np.eye(3), self.recipe.scene.companions > 0
        while rejected < MAX_REJECTED_IN_A_ROW:
            if in_company and rejected % (_BATCHES_PER_REST * proposals.BATCH) == 0:
                rest = shape.rests.draw(rng)
            rejected += proposals.BATCH
            poses = proposals.resting(room, shape.hull, rest, in_company, rng)
            points = transform_points(poses, shape.points)
            for pose in poses[room.supports(points) & room.clear_of_clutter(points)]:
                draft = Draft(room.surface.normal, visibility_of(room, shape, pose))
                if draft.visibility.enough:
                    draft.put(shape, pose)
                    rejected = 0
                    yield draft
                    if in_company:
                        break

    def _held(self, grip: Grip, rng: np.random.Generator) -> Iterator[Draft]:
        if self.recipe.scene.people == "forearm":
            return self._offered(grip, rng)
        return iter(lambda: held_by_a_person(self.standing, grip, self.recipe.poses.max_height_m, rng), None)

    def _offered(self, grip: Grip, rng: np.random.Generator) -> Iterator[Draft]:
        room, rejected = self.room, 0
        while rejected < MAX_REJECTED_IN_A_ROW:
            rejected += proposals.BATCH
            poses = proposals.offered(room, self.container.size[2], grip.grasp, self.recipe.poses, rng)
            turns = proposals.turns_in_hand(grip.grasp, rng)
            clear = room.pixels_of(poses[:, :3, 3])[1]
            clear[clear] = grip.clear_of_photo(room, poses[clear], turns[clear], grip.grasp.envelope)
            for pose, turn in zip(poses[clear], turns[clear].tolist(), strict=True):
                if (draft := grip.new_draft(room, pose, turn)).visibility.enough:
                    draft.around_people += Balls.around(grip.grasp.envelope, POINT_RADIUS_M).moved(pose)
                    rejected = 0
                    yield draft

    def _add_companions(self, draft: Draft, index: int, rng: np.random.Generator) -> None:
        recipe = self.recipe
        if recipe.scene.companions == 0:
            return
        key = recipe.seed, recipe.generation, self.name, index // FRAMES_PER_DRAW
        members = draw_members(recipe.split, recipe.categories, recipe.scene.companions, *key)
        chosen: list[Member] = []
        for are_containers in (True, False):
            group = [member for member in members if member.is_container == are_containers]
            chosen += [group[i] for i in rng.permutation(len(group))[: rng.integers(len(group) + 1)]]
        add_companions(draft, self.room, (shape_of(chosen[i], recipe.seed) for i in rng.permutation(len(chosen))), rng)


@lru_cache(maxsize=KEPT)
def shape_of(member: Member, seed: int) -> Shape:
    return Shape(generated(member, seed))
