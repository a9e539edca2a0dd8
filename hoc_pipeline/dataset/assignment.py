"""`splits.yaml`: which objects and backgrounds are kept from training. Drawn once, then the user's to edit."""

import io
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator
from ruamel.yaml import YAML

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.core.vocabulary import CATEGORIES, SPLITS, Split
from hoc_pipeline.dataset.params import SplitParams
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import Settings, parse_yaml, read_text, validated, write_text

HEADER = """\
# Which objects are kept from training. The first build draws them; after that, move names as you like.
# An object that is not listed is trained on. If the `split` params change, the lists grow or shrink to match.
"""
_Name = Annotated[str, AfterValidator(composed)]
_Names = Annotated[tuple[_Name, ...], BeforeValidator(lambda names: names or ())]


class Assignment(Settings):
    train: _Names = ()
    val: _Names = ()
    test: _Names = ()
    test_backgrounds: _Names = ()
    drawn_for: SplitParams | None = None

    @cached_property
    def _members(self) -> dict[Split, set[str]]:
        return {split: set(getattr(self, split)) for split in SPLITS}

    def splits_of(self, background: str, object_name: str) -> list[Split]:
        """One split; none for a pair that held-out backgrounds rule out; two if the file lists the object twice."""
        splits = [split for split, names in self._members.items() if object_name in names] or ["train"]
        if not self.test_backgrounds or len(splits) > 1:
            return splits
        return splits if (splits == ["test"]) == (background in self.test_backgrounds) else []


def read_assignment(path: Path) -> Assignment:
    text = read_text(path) if path.exists() else ""
    return validated(Assignment, parse_yaml(text, path, scalars_as_text=True), path)


def write_assignment(assignment: Assignment, path: Path) -> None:
    text, yaml = io.StringIO(), YAML()
    yaml.indent(sequence=4, offset=2)
    yaml.dump(assignment.model_dump(mode="json", exclude_none=True), text)
    write_text(path, HEADER + text.getvalue())


def settled(
    recorded: Assignment, categories: Mapping[str, str], backgrounds: Collection[str], params: SplitParams, seed: int
) -> Assignment:
    """`recorded` if it stands. Otherwise the nearest assignment with the counts that `params` asks for.

    A file with held-out names and no `drawn_for` was written by the user, and stands. One that we drew stands until
    the params change or all its test objects or backgrounds are gone.
    """
    by_user = recorded.drawn_for is None and (recorded.val or recorded.test or recorded.test_backgrounds)
    held_out = (recorded.test, categories), (recorded.test_backgrounds, backgrounds)
    nothing_left_to_test = any(names and set(names).isdisjoint(present) for names, present in held_out)
    if by_user or not categories or (recorded.drawn_for == params and not nothing_left_to_test):
        return recorded
    val: list[str] = []
    test: list[str] = []
    for category in CATEGORIES:
        names = [name for name, its in categories.items() if its == category]
        test += _choose(names, params.test_per_category, recorded.test, recorded.val, seed)
        val += _choose([name for name in names if name not in test], params.val_per_category, recorded.val, (), seed)
    return Assignment(
        train=tuple(sorted(set(categories) - {*val, *test})),
        val=tuple(sorted(val)),
        test=tuple(sorted(test)),
        test_backgrounds=tuple(
            sorted(_choose(backgrounds, params.test_backgrounds, recorded.test_backgrounds, (), seed))
        ),
        drawn_for=params,
    )


def _choose(names: Collection[str], count: int, first: Sequence[str], last: Sequence[str], seed: int) -> list[str]:
    """Up to `count` of the names, always leaving one to train on."""
    ranked = sorted(names, key=lambda name: (name not in first, name in last, derive_seed(seed, "split", name)))
    return ranked[: min(count, max(len(ranked) - 1, 0))]
