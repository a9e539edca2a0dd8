"""Each expectation must be able to fail, and must name who failed it."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.dataset import suites
from hoc_pipeline.dataset.counts import ExpectedFrames
from hoc_pipeline.dataset.labels import LABEL_DEFAULTS
from hoc_pipeline.dataset.manifest import with_main_container
from hoc_pipeline.dataset.shards import LABEL_COLUMNS

NAN = float("nan")
COMPANION = "companion_train_bowl_7"
WAYS = (None, "left_top", "right_top")


def container(name, category, grasp=None):
    pose = {"rotation": np.eye(3).ravel(), "translation": [0, 0, 1], "size": [0.1, 0.1, 0.2], "distance_m": 1}
    pixels = {"visible_px": 90, "hand_px": 20 * bool(grasp), "occlusion": 0.1, "error_mm": 0.01, "misplaced_px": 0}
    names = {"object": name, "category": category, "grasp": grasp, "symmetry_deg": 0, "transparent": False}
    return LABEL_DEFAULTS | names | pose | pixels


@pytest.fixture
def rows():
    """Two frames of each way of holding a jar, on each of two backgrounds."""
    return [
        {
            "id": f"{background}/jar/{grasp or ON_TABLE}/{number}",
            "background": background,
            "people": 1,
            "person_px": 500,
            "shard": "",
            "row": 0,
            "split": "train",
            "containers": [container("jar", "jar", grasp), container(COMPANION, "bowl")],
        }
        for background in ("desk", "sink")
        for grasp in WAYS
        for number in range(2)
    ]


IMPLIED = ExpectedFrames(
    Counter({(background, "jar", grasp or ON_TABLE): 2 for background in ("desk", "sink") for grasp in WAYS}),
    ("jar", "bowl"),
    most_companions=1,
    whole_people=True,
    may_lack_room=True,
)
GRASP = {
    "object": "jar",
    "name": "left_top",
    "source": "fitted",
    "penetration_mm": 0.5,
    "thumb_gap_mm": 0.5,
    "fingers_touching": 3,
    "opposition_deg": 170.0,
    "resists_forces": True,
    "fingers_cross": False,
}


def failures(results):
    return {result["expectation"]: result["offenders"] for result in results if not result["passed"]}


def manifest_of(rows):
    schema = pa.schema([*LABEL_COLUMNS, ("shard", pa.string()), ("row", pa.int32())])
    table = with_main_container(pa.Table.from_pylist(rows, schema))
    return table.append_column("split", pa.array([row["split"] for row in rows], pa.string()))


def manifest_failures(rows, **implied):
    return failures(suites.check_manifest(manifest_of(rows), replace(IMPLIED, **implied)))


def test_right_frames_pass(rows):
    assert not manifest_failures(rows) and not failures(suites.check_splits(manifest_of(rows)))


def test_each_wrong_label_is_named_on_a_main_container_and_on_a_companion(rows):
    cases = [
        ("rotation", [1, 0, 0, 0, 1, 0, 0, 0, -1], "right-handed"),
        ("rotation", [1, 0.01, 0, 0, 1, 0, 0, 0, 1], "orthonormal"),
        ("rotation", [NAN] * 9, "NaN"),
        ("translation", [0, 0, 900], "away"),
        ("size", [0.1, 0, 0.1], "under"),
        ("size", [100, 50, 160], "side is over"),
        ("occlusion", None, "null"),
        ("occlusion", 45, "occlusion"),
        ("category", "mug", "categories"),
        ("error_mm", 0.6, "0.5 mm"),
        ("error_mm", NAN, "0.5 mm"),
        ("misplaced_px", 1, "overlap"),
    ]
    for row, (column, value, _) in zip(rows, cases, strict=True):
        for labels in row["containers"]:
            labels[column] = value
    failed = manifest_failures(rows)
    for row, (_, _, claim) in zip(rows, cases, strict=True):
        (offenders,) = (names for text, names in failed.items() if claim in text)
        assert {row["id"], f"{row['id']}: {COMPANION}"} <= set(offenders)
    assert sum(map(len, failed.values())) == 2 * len(cases)


def test_wrong_masks_and_people_are_named(rows):
    rows[0]["containers"][0]["hand_px"] = 5
    rows[1]["containers"][0]["visible_px"] = 0
    rows[2]["people"] = 0
    rows[3]["person_px"] = 10
    rows[4]["containers"].append(container(COMPANION, "bowl"))
    rows[5]["containers"][1]["visible_px"] = 0  # a companion may be hidden
    assert sorted(manifest_failures(rows).values()) == sorted([row["id"]] for row in rows[:5])


def test_a_body_fails_where_params_ask_for_forearms(rows):
    assert list(manifest_failures(rows, whole_people=False)) == [
        "the only people are the forearms that hold containers"
    ]


def test_a_place_has_all_its_frames_or_none(rows):
    assert list(manifest_failures(rows[1:]).values()) == [["desk/jar/table has 1, not 2"]]
    assert not manifest_failures(rows[2:])
    assert list(manifest_failures(rows[2:], may_lack_room=False).values()) == [["desk/jar/table has 0, not 2"]]


def test_too_little_room_fails(rows):
    failed = manifest_failures(rows[:4])
    assert list(failed.values()) == [["right_top has 0, not 4"], ["the dataset has 4, not 12"]]


def test_a_companion_of_another_split_is_named(rows):
    rows[0]["containers"][1]["object"] = "companion_test_bowl_7"
    rows[1]["containers"][1]["object"] = "vase"
    rows[2] |= {"split": "test", "containers": [container("vase", "jar")]}
    twice, strangers = failures(suites.check_splits(manifest_of(rows))).values()
    assert twice == ["vase (train)", "vase (test)"]
    assert strangers == [f"{rows[0]['id']}: companion_test_bowl_7", f"{rows[1]['id']}: vase"]


def test_a_suite_with_nothing_to_check_fails():
    empty = manifest_of([])
    no_grasps = pa.Table.from_pylist([GRASP]).slice(0, 0)
    nothing = ExpectedFrames({}, ("jar",), may_lack_room=True)
    for results in (suites.check_manifest(empty, nothing), suites.check_splits(empty), suites.check_grasps(no_grasps)):
        assert results and not any(result["passed"] for result in results)


def test_a_bad_grasp_is_named_unless_it_is_the_users():
    faults = [("penetration_mm", 2.1), ("penetration_mm", NAN), ("thumb_gap_mm", 2.1), ("fingers_touching", 1)]
    faults += [("opposition_deg", 119), ("resists_forces", False), ("fingers_cross", True)]
    rows = [GRASP | {"object": f"jar{n}", column: value} for n, (column, value) in enumerate(faults)]
    failed = failures(suites.check_grasps(pa.Table.from_pylist([GRASP, *rows])))
    assert sorted(failed.values()) == [[f"jar{n}/left_top"] for n in range(len(faults))]
    assert not failures(suites.check_grasps(pa.Table.from_pylist([row | {"source": "user"} for row in rows])))
