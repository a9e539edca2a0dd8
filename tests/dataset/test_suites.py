"""Each expectation must be able to fail, and must name who failed it."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.dataset import suites
from hoc_pipeline.dataset.manifest import read_manifest

NAN = float("nan")


def failures(results):
    return {result["expectation"]: result["offenders"] for result in results if not result["passed"]}


def changed(table, row, column, value):
    rows = table.to_pylist()
    rows[row][column] = value
    return pa.Table.from_pylist(rows, table.schema)


@pytest.fixture(scope="module")
def frames(built):
    table = read_manifest(built.path("manifest")).table
    return table, Counter((row["background"], row["object"], row["grasp"] or ON_TABLE) for row in table.to_pylist())


@pytest.mark.parametrize(
    ("column", "value", "claim"),
    [
        ("rotation", [1, 0, 0, 0, 1, 0, 0, 0, -1], "right-handed"),
        ("rotation", [1, 0.01, 0, 0, 1, 0, 0, 0, 1], "orthonormal"),
        ("rotation", [NAN] * 9, "NaN"),
        ("translation", [0, 0, 900], "away"),
        ("size", [0.1, 0, 0.1], "under"),
        ("size", [100, 50, 160], "over"),
        ("occlusion", None, "null"),
        ("occlusion", 45, "occlusion"),
        ("visible_px", 0, "empty"),
        ("hand_px", 5, "no hand"),
        ("category", "mug", "categories"),
    ],
)
def test_a_wrong_label_is_named(frames, column, value, claim):
    table, expected = frames
    ((failed, offenders),) = failures(suites.check_manifest(changed(table, 0, column, value), expected)).items()
    assert claim in failed
    assert offenders == [table["id"][0].as_py()]


def test_a_missing_frame_fails_every_count(frames):
    table, expected = frames
    failed = failures(suites.check_manifest(table.slice(1), expected))
    assert len(failed) == 4
    assert failed["each grasp has the frames that params.yaml implies"] == ["table has 7, not 8"]


def test_an_empty_manifest_fails(frames):
    assert "there are frames" in failures(suites.check_manifest(frames[0].slice(0, 0), {}))


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("penetration_mm", 2.1),
        ("penetration_mm", NAN),
        ("thumb_gap_mm", 2.1),
        ("fingers_touching", 1),
        ("opposition_deg", 119),
        ("resists_forces", False),
        ("fingers_cross", True),
    ],
)
def test_a_bad_grasp_is_named_unless_it_is_the_users(built, column, value):
    table = changed(pq.read_table(built.path("grasp_quality")), 3, column, value)
    assert list(failures(suites.check_grasps(table)).values()) == [[f"{table['object'][3]}/{table['name'][3]}"]]
    assert not failures(suites.check_grasps(changed(table, 3, "source", "user")))
