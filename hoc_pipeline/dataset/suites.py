"""What we expect of the grasps, the manifest and the splits."""

import numpy as np
import pandas as pd
import pyarrow as pa

from hoc_pipeline.core.vocabulary import CATEGORIES, ON_TABLE, SPLITS

# `expectations` turns telemetry off, so Great Expectations is reached through it.
from hoc_pipeline.dataset.expectations import Expectation, Result, gx, run_suite
from hoc_pipeline.hands import limits
from hoc_pipeline.storage.tables import vectors

Counts = dict[tuple[str, str, str], int]  # frames by background, object, and grasp or `ON_TABLE`
_COUNTED_BY = ["background", "object", "grasp"]
_ROTATION_TOLERANCE = 1e-5
_SIDE_M = (0.002, 2.0)
_DISTANCE_M = (0.05, 20.0)
gxe = gx.expectations


def check_grasps(grasps: pa.Table) -> list[Result]:
    """A user's own grasp mesh is always used, so only fitted ones are held to the limits."""
    table = grasps.to_pandas()
    table = table[table["source"] == "fitted"].assign(id=lambda rows: rows["object"] + "/" + rows["name"])
    measures = [
        "penetration_mm",
        "thumb_gap_mm",
        "fingers_touching",
        "opposition_deg",
        "resists_forces",
        "fingers_cross",
    ]
    return run_suite(
        _with_gaps(table, measures),
        {
            "every fitted grasp has all its measures": _is("gaps", 0),
            f"penetration is at most {limits.MAX_PENETRATION_MM:g} mm": _within(
                "penetration_mm", None, limits.MAX_PENETRATION_MM
            ),
            f"the thumb is within {limits.CONTACT_MM:g} mm": _within("thumb_gap_mm", None, limits.CONTACT_MM),
            f"{limits.MIN_FINGERS} or more fingers touch": _within("fingers_touching", limits.MIN_FINGERS, 4),
            f"the thumb opposes by {limits.MIN_OPPOSITION_DEG:g} degrees or more": _within(
                "opposition_deg", limits.MIN_OPPOSITION_DEG, 180
            ),
            "friction resists a force along each axis": _is("resists_forces", True),
            "no fingers cross": _is("fingers_cross", False),
        },
    )


def check_manifest(manifest: pa.Table, expected: Counts) -> list[Result]:
    required = ["id", "category", "background", "object", "symmetry_deg", "visible_px", "hand_px", "occlusion"]
    table = manifest.select([*required, "grasp"]).to_pandas()
    rotations, size = vectors(manifest, "rotation").reshape(-1, 3, 3), vectors(manifest, "size")
    skew = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    table = table.assign(
        rotation_error=np.maximum(skew, np.abs(np.linalg.det(np.nan_to_num(rotations)) - 1)),
        shortest_m=size.min(axis=1),
        longest_m=size.max(axis=1),
        distance_m=np.linalg.norm(vectors(manifest, "translation"), axis=1),
        stray_hand_px=table["hand_px"].where(table["grasp"].isna(), 0),
    )
    suite = {
        "there are frames": gxe.ExpectTableRowCountToBeBetween(min_value=1),
        "the total is what params.yaml implies": gxe.ExpectTableRowCountToEqual(value=sum(expected.values())),
        "no label is null or NaN": _is("gaps", 0),
        "frame ids are unique": gxe.ExpectColumnValuesToBeUnique(column="id"),
        "categories are known": gxe.ExpectColumnValuesToBeInSet(column="category", value_set=list(CATEGORIES)),
        "rotations are orthonormal and right-handed": _within("rotation_error", 0, _ROTATION_TOLERANCE),
        f"no side is under {_SIDE_M[0]:g} m": _within("shortest_m", _SIDE_M[0], None),
        f"no side is over {_SIDE_M[1]:g} m": _within("longest_m", None, _SIDE_M[1]),
        f"containers are {_DISTANCE_M[0]:g} to {_DISTANCE_M[1]:g} m away": _within("distance_m", *_DISTANCE_M),
        "occlusion is from 0 to 1": _within("occlusion", 0, 1),
        "no container mask is empty": _within("visible_px", 1, None),
        "frames on the table have no hand": _is("stray_hand_px", 0),
    }
    gaps = _with_gaps(table, [*required, "rotation_error", "shortest_m", "distance_m"])
    return run_suite(gaps, suite) + _check_counts(table, expected)


def check_splits(splits: pa.Table) -> list[Result]:
    memberships = splits.select(["object", "split"]).to_pandas().drop_duplicates()
    return run_suite(
        memberships.assign(id=memberships["object"] + " (" + memberships["split"] + ")"),
        {
            "no object is in two splits": gxe.ExpectColumnValuesToBeUnique(column="object"),
            "splits are train, val or test": gxe.ExpectColumnValuesToBeInSet(column="split", value_set=list(SPLITS)),
        },
    )


def _check_counts(frames: pd.DataFrame, expected: Counts) -> list[Result]:
    wanted = pd.DataFrame([(*key, count) for key, count in expected.items()], columns=[*_COUNTED_BY, "frames"])
    frames = frames.fillna({"grasp": ON_TABLE})
    results = []
    for by in _COUNTED_BY:
        counts = pd.DataFrame({"found": frames.groupby(by).size(), "wanted": wanted.groupby(by)["frames"].sum()})
        counts = counts.fillna(0).astype(int)
        counts["id"] = [f"{name} has {found}, not {want}" for name, found, want in counts.itertuples()]
        equal = gxe.ExpectColumnPairValuesToBeEqual(column_A="found", column_B="wanted")
        results += run_suite(counts, {f"each {by} has the frames that params.yaml implies": equal})
    return results


def _with_gaps(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Nulls and NaNs pass any range expectation, so they are counted by row and expected to be none."""
    return table.assign(gaps=table[columns].isna().sum(axis=1))


def _within(column: str, least: float | None, most: float | None) -> Expectation:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=least, max_value=most)


def _is(column: str, value: int | bool) -> Expectation:
    return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=[value])
