import pytest
from hypothesis import given
from hypothesis import strategies as st

from hoc_pipeline.core.errors import HocError
from hoc_pipeline.core.vocabulary import PAPER_CATEGORIES
from hoc_pipeline.dataset.assignment import Assignment, completed, read_assignment, write_assignment
from hoc_pipeline.dataset.params import SplitParams

OBJECTS = {f"{category}{index}": category for category in PAPER_CATEGORIES for index in range(16)}
PAPER = SplitParams(val_per_category=2, test_per_category=2)


@given(st.integers(), st.permutations(list(OBJECTS)))
def test_the_draw_has_the_papers_counts_whatever_the_order(seed, names):
    drawn = completed(Assignment(), {name: OBJECTS[name] for name in names}, [], PAPER, seed)
    assert drawn == completed(Assignment(), OBJECTS, [], PAPER, seed)
    assert (len(drawn.train), len(drawn.val), len(drawn.test)) == (36, 6, 6)
    assert sorted(OBJECTS[name] for name in drawn.test) == sorted(PAPER_CATEGORIES * 2)
    assert {*drawn.train, *drawn.val, *drawn.test} == set(OBJECTS)


def test_later_objects_are_trained_on():
    drawn = completed(Assignment(), OBJECTS, [], PAPER, 0)
    assert completed(drawn, OBJECTS | {"new": "box"}, [], PAPER, 0) == drawn
    assert drawn.splits_of("desk", "new") == ["train"]


def test_a_larger_test_split_keeps_what_was_held_out():
    drawn = completed(Assignment(), OBJECTS, [], PAPER, 0)
    grown = completed(drawn, OBJECTS, [], SplitParams(val_per_category=2, test_per_category=3), 0)
    assert grown.val == drawn.val
    assert set(grown.test) > set(drawn.test)
    assert len(grown.test) == 9


def test_it_is_drawn_again_when_every_test_object_is_gone():
    drawn = completed(Assignment(), OBJECTS, [], PAPER, 0)
    assert completed(drawn, {"a": "box", "b": "box"}, [], PAPER, 0).test in (("a",), ("b",))


def test_one_of_each_category_is_left_to_train_on():
    drawn = completed(Assignment(), {"a": "box", "b": "stem", "c": "stem"}, [], PAPER, 0)
    assert (len(drawn.train), len(drawn.val), len(drawn.test)) == (2, 0, 1)


def test_held_out_backgrounds_meet_only_test_objects():
    drawn = completed(Assignment(), OBJECTS, ["a", "b", "c"], SplitParams(test_backgrounds=1), 0)
    for background in "abc":
        found = {split for name in OBJECTS for split in drawn.splits_of(background, name)}
        assert found == ({"test"} if background in drawn.test_backgrounds else {"train", "val"})


@given(st.lists(st.sampled_from(["007", "1e3", "null", "no", "a: b", "[x], #y", "é", "~", "'"]), unique=True))
def test_any_name_survives_the_file(tmp_path_factory, names):
    path = tmp_path_factory.mktemp("splits") / "splits.yaml"
    write_assignment(written := Assignment(test=names, drawn_for=PAPER), path)
    assert read_assignment(path) == written


def test_a_file_as_a_person_types_it(tmp_path):
    path = tmp_path / "splits.yaml"
    path.write_bytes(b"\xef\xbb\xbfval:\r\n\r\ntest: [007, my cup]\r\n")
    typed = read_assignment(path)
    assert completed(typed, OBJECTS, [], PAPER, 0) == Assignment(test=("007", "my cup"))
    path.write_text("tset: [a]")
    with pytest.raises(HocError, match=r"splits\.yaml: tset: unknown key"):
        read_assignment(path)


@pytest.mark.parametrize("text", ["val: []\ntest: []\n", "train: [box0]\n", "test:\n"])
def test_a_typed_file_that_holds_nothing_out_stands(tmp_path, text):
    (tmp_path / "splits.yaml").write_text(text)
    typed = read_assignment(tmp_path / "splits.yaml")
    assert completed(typed, OBJECTS, ["a", "b"], PAPER, 0) is typed


@given(st.integers(), st.lists(st.integers(1, 16), max_size=4))
def test_the_lists_come_back_after_any_slips_in_the_number_of_objects(seed, counts):
    drawn = current = completed(Assignment(), OBJECTS, [], PAPER, seed)
    for count in (*counts, 16):
        fewer = {f"{category}{index}": category for category in PAPER_CATEGORIES for index in range(count)}
        current = completed(current, fewer, [], PAPER, seed)
        assert count == 1 or not set(current.test).isdisjoint(fewer)
        assert completed(current, fewer, [], PAPER, seed) == current
    assert (current.val, current.test, current.drawn_before) == (drawn.val, drawn.test, None)


def test_test_backgrounds_are_drawn_once_there_are_enough():
    params, drawn = SplitParams(test_backgrounds=2), Assignment()
    for backgrounds, count in (("a", 0), ("ab", 1), ("abcd", 2), ("abcdef", 2)):
        before, drawn = drawn, completed(drawn, OBJECTS, backgrounds, params, 0)
        assert len(drawn.test_backgrounds) == count
        assert set(before.test_backgrounds) <= set(drawn.test_backgrounds)
        assert before.test in ((), drawn.test)


def test_a_new_category_gets_test_objects_and_moves_no_other():
    drawn = completed(Assignment(), OBJECTS, [], PAPER, 0)
    grown = completed(drawn, OBJECTS | dict.fromkeys("vwxyz", "jar"), [], PAPER, 0)
    assert (len(set(grown.test) - set(drawn.test)), len(set(grown.val) - set(drawn.val))) == (2, 2)
    assert set(drawn.train) < set(grown.train)


def test_lists_that_the_user_emptied_stay_empty_but_those_that_could_not_be_filled_do_not():
    emptied = Assignment(train=list(OBJECTS), val=[], test=[], drawn_for=PAPER)
    assert completed(emptied, OBJECTS, [], PAPER, 0) is emptied
    too_few = completed(Assignment(), {"box0": "box"}, [], PAPER, 0)
    assert completed(too_few, {"box0": "box", "box1": "box"}, [], PAPER, 0).test
