"""What a workspace's params and inputs say there should be: its backgrounds, objects, splits and shards."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from heapq import nsmallest

from hoc_pipeline.backgrounds.discovery import PhotoFiles, find_photos
from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.core.vocabulary import GRASP_NAMES, Split
from hoc_pipeline.dataset.assignment import Assignment, completed, read_assignment
from hoc_pipeline.dataset.imported import ImportedShard, read_index
from hoc_pipeline.objects.discovery import ObjectFiles, find_objects, generated_names
from hoc_pipeline.settings.params import Params
from hoc_pipeline.storage.checksums import Checksums
from hoc_pipeline.storage.stamps import Stamp
from hoc_pipeline.storage.workspace import Workspace

MAX_PAIRS = 200_000  # of a background and an object


@dataclass(frozen=True, eq=False)
class Inventory:
    workspace: Workspace
    params: Params
    stored_splits: Stamp | None = None  # where the dataset is taken as it is, and its inputs need not be there

    @cached_property
    def checksums(self) -> Checksums:
        return Checksums(self.workspace.state / "checksums.json")

    @property
    def rendered(self) -> bool:
        return self.params.source == "rendered"

    @cached_property
    def photos(self) -> dict[str, PhotoFiles]:
        return find_photos(self.workspace.inputs / "backgrounds") if self.rendered else {}

    @cached_property
    def meshes(self) -> dict[str, ObjectFiles]:
        return find_objects(self.workspace.inputs / "objects") if self.rendered else {}

    @cached_property
    def imported(self) -> list[ImportedShard]:
        return [] if self.rendered else read_index(self.workspace.imported)

    @cached_property
    def backgrounds(self) -> list[str]:
        if not self.rendered:
            return sorted({shard.background for shard in self.imported})
        return sorted({*self.photos, *(f"starter_{index:02d}" for index in range(self.params.backgrounds.starter))})

    @cached_property
    def categories(self) -> dict[str, str]:
        """Of each object, by its name."""
        if not self.rendered:
            return {shard.object: shard.category for shard in self.imported}
        wanted, own = self.params.objects, {name: mesh.category for name, mesh in self.meshes.items()}
        return dict(
            sorted((generated_names(wanted.generated_per_category, wanted.categories, own.values()) | own).items())
        )

    @property
    def has_bad_mesh(self) -> bool:
        return any(mesh.problems for mesh in self.meshes.values())

    @cached_property
    def assignment(self) -> Assignment:
        """What splits.yaml should hold."""
        assignment = read_assignment(self.workspace.splits_file)
        if not self.has_bad_mesh:  # a passing typo must not move objects between splits
            assignment = completed(assignment, self.categories, self.backgrounds, self.params.split, self.params.seed)
        if assignment.test_backgrounds and set(assignment.test_backgrounds).isdisjoint(self.backgrounds):
            names = ", ".join(assignment.test_backgrounds)
            raise HocError(f"{self.workspace.splits_file}: test_backgrounds: there is no background called {names}.")
        return assignment

    @cached_property
    def frames(self) -> dict[tuple[str, str], int]:
        """How many each background and object would make, whether or not the splits rule the pair out."""
        if not self.rendered:
            return {(shard.background, shard.object): sum(shard.frames.values()) for shard in self.imported}
        if len(self.backgrounds) * len(self.categories) > MAX_PAIRS:
            raise HocError(
                f"{self.workspace.root}: {len(self.backgrounds):,} backgrounds x {len(self.categories):,} objects is "
                f"over the limit of {MAX_PAIRS:,} pairs. Use fewer, with more poses each."
            )
        count = self.params.poses.on_table + len(GRASP_NAMES) * self.params.poses.per_grasp
        return {(background, name): count for background in self.backgrounds for name in self.categories}

    @cached_property
    def shards(self) -> dict[str, list[Split]]:
        """The splits of each "<background>/<object>" that is in one."""
        return {"/".join(pair): self.pair_splits[pair] for pair in self.pairs(self.params.backgrounds.per_object)}

    @cached_property
    def pair_splits(self) -> dict[tuple[str, str], list[Split]]:
        """The splits of every background and object: none, where `test_backgrounds` rules the pair out."""
        return {pair: self.assignment.splits_of(*pair) for pair in self.frames}

    def pairs(self, per_object: int | None) -> list[tuple[str, str]]:
        """(background, object) that are in a split, with at most so many starters and so many photos for each object.

        Pairs are ranked by name. So a higher limit only adds pairs, and a new photo displaces at most one per object.
        """
        allowed = [pair for pair, splits in self.pair_splits.items() if splits]
        if per_object is None or not self.rendered:
            return allowed
        groups = defaultdict(list)
        for background, name in allowed:
            groups[name, background in self.photos].append(
                (derive_seed(self.params.seed, "pair", background, name), background)
            )
        return sorted(
            (background, name)
            for (name, _), ranked in groups.items()
            for _, background in nsmallest(per_object, ranked)
        )

    def frames_in(self, shard: str) -> int:
        background, name = shard.split("/")
        return self.frames[background, name]

    @cached_property
    def test_frames(self) -> int:
        if self.stored_splits is not None:
            return self.stored_splits.summary["test"]
        return sum(self.frames_in(shard) for shard, splits in self.shards.items() if "test" in splits)

    @property
    def notes(self) -> list[str]:
        """What the user should know of the splits."""
        if self.stored_splits is not None:
            return []
        assignment, path = self.assignment, self.workspace.splits_file
        held_out = {*assignment.val, *assignment.test, *assignment.test_backgrounds}
        absent = sorted(held_out - {*self.backgrounds, *self.categories})
        notes = [f"{path} holds out {name!r}, but there is nothing of that name." for name in absent]
        if self.params.split.test_backgrounds and assignment.drawn_for and not assignment.test_backgrounds:
            notes.append("split.test_backgrounds takes two backgrounds or more. Until then, all splits share one.")
        if self.params.backgrounds.per_object and self.shards:
            unused = sorted(self.photos.keys() - {shard.split("/")[0] for shard in self.shards})
            notes += [f"{name}: no object drew this photo. Raise backgrounds.per_object to use it." for name in unused]
        return notes
