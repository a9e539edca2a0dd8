"""The meshes of whatever a shard's scenes name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from hoc_pipeline.hands.grasp import Grasp
from hoc_pipeline.hands.wardrobe import dress
from hoc_pipeline.objects.container import Container
from hoc_pipeline.objects.generate import generate_container
from hoc_pipeline.objects.things import Thing, generate_thing
from hoc_pipeline.people.figure import Figure, dress_person
from hoc_pipeline.people.meshing import placed as placed_part
from hoc_pipeline.sampling.pool import Member, member_named
from hoc_pipeline.sampling.scene import Forearm, Placed, Scene

KEPT = 48  # members of the pool that a process keeps: those of a shard of the paper's size, or of several small ones


@dataclass(frozen=True, eq=False)
class Cast:
    main: Container
    grasps: Mapping[str, Grasp]
    seed: int

    def container(self, placed: Placed) -> Container:
        """For one of a scene's `containers`. Its parts are the same objects from frame to frame."""
        container = self.main if placed.object == self.main.name else self._member(placed)
        assert isinstance(container, Container)
        return replace(container, filling="none", dry_filling=(), water=None) if placed.spilled else container

    def thing(self, placed: Placed) -> Thing:
        """For one of a scene's `things`."""
        thing = self._member(placed)
        assert isinstance(thing, Thing)
        return thing

    def figures(self, scene: Scene) -> tuple[Figure, ...]:
        """One for each of the scene's people, in the camera frame."""
        main, figures = scene.main, []
        for index, person in enumerate(scene.people):
            holds = []
            if main.hold is not None and main.hold.person == index:
                holds.append((self.grasps[main.hold.grasp], main.camera_from_grasp))
            if isinstance(person, Forearm):
                arm = dress(holds[0][0], person.seed)
                figures.append(
                    Figure(tuple(placed_part(part, holds[0][1]) for part in arm.parts), (), (), arm.skin_tone)
                )
            else:
                closing = (self.grasps[scene.reach.grasp], scene.reach.closed) if scene.reach and index == 0 else None
                figures.append(dress_person(person, holds, closing))
        return tuple(figures)

    def _member(self, placed: Placed) -> Container | Thing:
        member = member_named(placed.object)
        assert member is not None, placed.object
        return generated(member, self.seed)


@lru_cache(maxsize=KEPT)
def generated(member: Member, seed: int) -> Container | Thing:
    return (generate_container if member.is_container else generate_thing)(member.name, member.kind, seed)
