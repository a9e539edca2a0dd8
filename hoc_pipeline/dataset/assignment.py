"""`splits.yaml`: which objects and backgrounds are kept from training. Drawn once, then the user's to edit."""

import io
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator
from ruamel.yaml import YAML

from hoc_pipeline.core.seeds import derive_seed
from hoc_pipeline.core.vocabulary import SPLITS, Split
from hoc_pipeline.dataset.params import SplitParams
from hoc_pipeline.storage.file_names import composed
from hoc_pipeline.storage.files import Settings, parse_yaml, read_text, validated, write_text

HEADER = """\
# Which objects are kept from training. The first build draws them; after that, move names as you like.
# An object that is not listed is trained on. If the `split` params change, the lists grow or shrink to match.
"""
_Name = Annotated[str, AfterValidator(composed)]
_Names = Annotated[tuple[_Name, ...], BeforeValidator(lambda names: names or ())]


class HeldOut(Settings):
    val: _Names = ()
    test: _Names = ()
    test_backgrounds: _Names = ()


class Assignment(HeldOut):
    train: _Names = ()
    drawn_for: SplitParams | None = None
    drawn_before: HeldOut | None = None  # lists whose members all went missing. They return when those do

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
    lists = assignment.model_dump(mode="json", exclude_none=True)
    yaml.dump({"train": lists.pop("train"), **lists}, text)
    write_text(path, HEADER + text.getvalue())


def completed(
    recorded: Assignment, categories: Mapping[str, str], backgrounds: Collection[str], params: SplitParams, seed: int
) -> Assignment:
    """`recorded`, with what it leaves open drawn. A file with lists and no `drawn_for` is the user's, and stands."""
    if not categories or (recorded.drawn_for is None and recorded.model_fields_set):
        return recorded
    before, drawn_for = recorded.drawn_before or HeldOut(), recorded.drawn_for
    val, test, test_backgrounds = recorded.val, recorded.test, recorded.test_backgrounds
    if before.test and set(before.test) <= set(categories):
        val, test, before = before.val, before.test, HeldOut(test_backgrounds=before.test_backgrounds)
        drawn_for = drawn_for and drawn_for.model_copy(update={"test_per_category": params.test_per_category})
    if before.test_backgrounds and set(before.test_backgrounds) <= set(backgrounds):
        test_backgrounds, before = before.test_backgrounds, HeldOut(val=before.val, test=before.test)

    counts = params.val_per_category, params.test_per_category
    nothing_to_test = bool(test) and set(test).isdisjoint(categories)
    if nothing_to_test and not before.test:
        before = before.model_copy(update={"val": val, "test": test})
    if drawn_for is None or nothing_to_test or (drawn_for.val_per_category, drawn_for.test_per_category) != counts:
        val, test = _draw_objects(categories, params, HeldOut(val=val, test=test), seed)
        if not test:  # they are drawn once there are enough
            params = params.model_copy(update={"test_per_category": 0})
    else:
        listed = {categories.get(name) for name in (*recorded.train, *val, *test)}
        new = {name: category for name, category in categories.items() if category not in listed}
        new_val, new_test = _draw_objects(new, params, HeldOut(), seed)
        val, test = (*val, *new_val), (*test, *new_test)

    none_left = params.test_backgrounds > 0 and set(test_backgrounds).isdisjoint(backgrounds)
    if none_left and test_backgrounds and not before.test_backgrounds:
        before = before.model_copy(update={"test_backgrounds": test_backgrounds})
    if drawn_for is None or none_left or drawn_for.test_backgrounds != params.test_backgrounds:
        test_backgrounds = tuple(sorted(_choose(backgrounds, params.test_backgrounds, test_backgrounds, (), seed)))
        params = params.model_copy(update={"test_backgrounds": len(test_backgrounds)})  # more are drawn once there are

    lists = {"val": val, "test": test, "test_backgrounds": test_backgrounds, "drawn_for": params}
    if all(getattr(recorded, key) == value for key, value in lists.items()):
        return recorded
    train = tuple(sorted(set(categories) - {*val, *test}))
    return Assignment.model_validate(lists | {"train": train, "drawn_before": None if before == HeldOut() else before})


def _draw_objects(
    categories: Mapping[str, str], params: SplitParams, nearest: HeldOut, seed: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Validation and test objects of each category."""
    val: list[str] = []
    test: list[str] = []
    for category in set(categories.values()):
        names = [name for name, its in categories.items() if its == category]
        test += _choose(names, params.test_per_category, nearest.test, nearest.val, seed)
        val += _choose([name for name in names if name not in test], params.val_per_category, nearest.val, (), seed)
    return tuple(sorted(val)), tuple(sorted(test))


def _choose(names: Collection[str], count: int, first: Sequence[str], last: Sequence[str], seed: int) -> list[str]:
    """Up to `count` of the names, always leaving one to train on."""
    ranked = sorted(names, key=lambda name: (name not in first, name in last, derive_seed(seed, "split", name)))
    return ranked[: min(count, max(len(ranked) - 1, 0))]
