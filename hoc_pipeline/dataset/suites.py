"""What we expect of the grasps, the manifest, the splits and the clips."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from hoc_pipeline.core.vocabulary import SPLITS
from hoc_pipeline.dataset.counts import ExpectedFrames, tally, with_ids

# `expectations` turns telemetry off, so Great Expectations is reached through it.
from hoc_pipeline.dataset.expectations import ColumnMapExpectation, Result, gx, run_suite
from hoc_pipeline.dataset.labels import LABEL_TOLERANCE_MM
from hoc_pipeline.dataset.manifest import container_table
from hoc_pipeline.hands import limits
from hoc_pipeline.sampling.pool import member_named
from hoc_pipeline.storage.tables import vectors

# The tolerance for places with no room: the least share of the implied frames that a dataset has.
LEAST_SHARE_OF_FRAMES = 0.5
_ROTATION_TOLERANCE = 1e-5
_SIDE_M = (0.002, 2.0)
_DISTANCE_M = (0.05, 20.0)
gxe = gx.expectations


def check_grasps(grasps: pa.Table) -> list[Result]:
    """A user's own grasp mesh is always used, so only fitted ones are held to the limits."""
    table = grasps.to_pandas()
    table = table.assign(id=table["object"] + "/" + table["name"])
    results = run_suite(table, {"there are grasps, each listed once": gxe.ExpectColumnValuesToBeUnique(column="id")})
    table = table[table["source"] == "fitted"]
    if table.empty:
        return results
    measures = [
        "penetration_mm",
        "thumb_gap_mm",
        "fingers_touching",
        "opposition_deg",
        "resists_forces",
        "fingers_cross",
    ]
    return results + run_suite(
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


def check_manifest(manifest: pa.Table, implied: ExpectedFrames) -> list[Result]:
    """`manifest` has its `containers` column."""
    frames = manifest.select(["id", "background", "object", "grasp", "companions", "people", "person_px", "hand_px"])
    table = frames.to_pandas()
    containers = _check_containers(manifest, implied.categories, main_shows=True)
    return _check_frames(table, implied) + containers + _check_counts(table, implied)


def check_clips(index: pa.Table, categories: Sequence[str]) -> list[Result]:
    """A clip's main container may be out of sight. The build notes each clip that found no room, and so has no rows."""
    return _check_containers(index, categories, main_shows=False) if len(index) else []


def check_splits(frames: pa.Table) -> list[Result]:
    """`frames` are the manifest's rows with their `split`; one that is in two splits comes twice."""
    columns = ["frame", "index", "object", "split"]
    containers = container_table(frames).select(columns).to_pandas()
    memberships = containers[["object", "split"]].drop_duplicates()
    results = run_suite(
        memberships.assign(id=memberships["object"] + " (" + memberships["split"] + ")"),
        {
            "no object is in two splits": gxe.ExpectColumnValuesToBeUnique(column="object"),
            "splits are train, val or test": gxe.ExpectColumnValuesToBeInSet(column="split", value_set=list(SPLITS)),
        },
    )
    companions = containers[containers["index"] > 0]
    if companions.empty:
        return results
    pools = {name: member.split for name in companions["object"].unique() if (member := member_named(name))}
    companions = companions.assign(
        id=companions["frame"] + ": " + companions["object"], own=companions["object"].map(pools) == companions["split"]
    )
    return results + run_suite(companions, {"every companion is from the pool of its frame's split": _is("own", True)})


def _check_frames(frames: pd.DataFrame, implied: ExpectedFrames) -> list[Result]:
    held = frames["grasp"].notna()
    suite = {
        "there are frames, and their ids are unique": gxe.ExpectColumnValuesToBeUnique(column="id"),
        f"no frame has more than {implied.most_companions} companions": _within(
            "companions", 0, implied.most_companions
        ),
        "hands are part of people": _within("body_px", 0, None),
    }
    if implied.whole_people:
        suite["someone holds each held container"] = _within("bystanders", 0, None)
    else:
        suite["the only people are the forearms that hold containers"] = _is("beyond_forearms", False)
    body_px, bystanders = frames["person_px"] - frames["hand_px"], frames["people"] - held
    table = frames.assign(body_px=body_px, bystanders=bystanders, beyond_forearms=(body_px > 0) | (bystanders > 0))
    return run_suite(table, suite)


def _check_containers(manifest: pa.Table, categories: Sequence[str], main_shows: bool) -> list[Result]:
    containers = container_table(manifest)
    required = ["category", "object", "symmetry_deg", "solid", "visible_px", "hand_px", "occlusion"]
    table = containers.select([*required, "frame", "index", "grasp", "error_mm", "misplaced_px"]).to_pandas()
    rotations, size = vectors(containers, "rotation").reshape(-1, 3, 3), vectors(containers, "size")
    skew = np.abs(rotations @ rotations.transpose(0, 2, 1) - np.eye(3)).max(axis=(1, 2))
    main = table["index"] == 0
    table = table.assign(
        id=table["frame"].where(main, table["frame"] + ": " + table["object"]),
        rotation_error=np.maximum(skew, np.abs(np.linalg.det(np.nan_to_num(rotations)) - 1)),
        shortest_m=size.min(axis=1),
        longest_m=size.max(axis=1),
        distance_m=np.linalg.norm(vectors(containers, "translation"), axis=1),
        stray_hand_px=table["hand_px"].where(table["grasp"].isna(), 0),
        main_px=table["visible_px"].where(main, 1),
    )
    suite = {
        "no label is null or NaN": _is("gaps", 0),
        "categories are known": gxe.ExpectColumnValuesToBeInSet(column="category", value_set=list(categories)),
        "rotations are orthonormal and right-handed": _within("rotation_error", 0, _ROTATION_TOLERANCE),
        f"no side is under {_SIDE_M[0]:g} m": _within("shortest_m", _SIDE_M[0], None),
        f"no side is over {_SIDE_M[1]:g} m": _within("longest_m", None, _SIDE_M[1]),
        f"containers are {_DISTANCE_M[0]:g} to {_DISTANCE_M[1]:g} m away": _within("distance_m", *_DISTANCE_M),
        "occlusion is from 0 to 1": _within("occlusion", 0, 1),
        **({"no main container's mask is empty": _within("main_px", 1, None)} if main_shows else {}),
        "containers on the table have no hand": _is("stray_hand_px", 0),
    }
    results = run_suite(_with_gaps(table, [*required, "rotation_error", "shortest_m", "distance_m"]), suite)
    # These two are claimed only of the frames that were measured, which imported ones and those of format 1 were not.
    measured = table[table["misplaced_px"].notna()].fillna({"error_mm": np.inf})
    exact = {
        f"depth and NOCS are within {LABEL_TOLERANCE_MM:g} mm of the mesh": _within("error_mm", 0, LABEL_TOLERANCE_MM),
        "masks never overlap, and a pixel is the nearest surface's": _is("misplaced_px", 0),
    }
    return results if measured.empty else results + run_suite(measured, exact)


def _check_counts(frames: pd.DataFrame, implied: ExpectedFrames) -> list[Result]:
    counts = tally(frames, implied.counts)
    if not implied.may_lack_room:
        exact = counts.assign(right=counts["found"] == counts["wanted"])
        return run_suite(
            exact, {"each background, object and grasp has the frames that were listed": _is("right", True)}
        )
    each = counts.assign(right=(counts["found"] == counts["wanted"]) | (counts["found"] == 0))
    whole = "each background, object and grasp has the frames that params.yaml implies, or no room"
    results = run_suite(each, {whole: _is("right", True)})
    if len({background for background, _, _ in implied.counts}) == 1:  # one photo may well be cramped
        return results
    ways = with_ids(counts.groupby("grasp")[["found", "wanted"]].sum())
    total = with_ids(ways.groupby(lambda _: "the dataset")[["found", "wanted"]].sum())
    enough = f"there is room for {LEAST_SHARE_OF_FRAMES:.0%} or more of the frames that params.yaml implies"
    return [
        *results,
        *run_suite(ways, {"there is room somewhere for the table and for each grasp": _within("found", 1, None)}),
        *run_suite(total, {enough: _within("share", LEAST_SHARE_OF_FRAMES, 1)}),
    ]


def _with_gaps(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """Nulls and NaNs pass any range expectation, so they are counted by row and expected to be none."""
    return table.assign(gaps=table[columns].isna().sum(axis=1))


def _within(column: str, least: float | None, most: float | None) -> ColumnMapExpectation:
    return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=least, max_value=most)


def _is(column: str, value: int | bool) -> ColumnMapExpectation:
    return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=[value])
