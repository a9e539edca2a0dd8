"""Scores and failures within groups of containers: by occlusion, grasp, distance, background and so on."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hoc_pipeline.dataset.reader import Dataset
from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.outcomes import Outcome
from hoc_pipeline.evaluation.pairs import NONE
from hoc_pipeline.evaluation.precision import Columns, metric_table
from hoc_pipeline.evaluation.printing import FAILURE_LABELS
from hoc_pipeline.evaluation.records import PoseRecord

Conditions = Mapping[PoseRecord, Mapping[str, str]]  # each truth's group under each factor that is known for it

# By the value at which each group starts.
_OCCLUSIONS = {0: "0-10%", 0.1: "10-25%", 0.25: "25-50%", 0.5: "50-75%", 0.75: "75-100%"}
_DISTANCES_M = {0: "0-0.5 m", 0.5: "0.5-1 m", 1: "1-1.5 m", 1.5: "1.5-2 m", 2: "2 m and more"}
_TILTS_DEG = {0: "upright", 15: "tilted", 65: "lying", 115: "upside down"}
_FACTORS_OF_A_FRAME = ("background", "clip", "people", "view", "scene")


def dataset_conditions(dataset: Dataset, truths: Sequence[PoseRecord]) -> Conditions:
    """`truths` are those of the dataset's frames, with each frame's in the order of its containers."""
    rows_of = defaultdict(list)
    names = ["frame", "background", "occlusion", "grasp", "transparent", "tilt_deg", "distance_m"]
    for row in dataset.containers.select(names).to_pylist():
        rows_of[row["frame"]].append(row)
    people = dict(zip(dataset.manifest["id"].to_pylist(), dataset.manifest["people"].to_pylist(), strict=True))
    conditions = {}
    for truth in truths:
        row = rows_of[truth.frame].pop(0)
        conditions[truth] = {
            "occlusion": _group(_OCCLUSIONS, row["occlusion"]),
            "grasp": row["grasp"].split("_")[-1] if row["grasp"] else "on the table",
            "transparency": "transparent" if row["transparent"] else "opaque",
            **({} if row["tilt_deg"] is None else {"tilt": _group(_TILTS_DEG, row["tilt_deg"])}),
            "distance": _group(_DISTANCES_M, row["distance_m"]),
            "people": str(people[truth.frame]),
            "background": row["background"],
        }
    return conditions


def record_conditions(truths: Sequence[PoseRecord], folders: str) -> Conditions:
    """What the records say themselves. `folders` names the factor that the first folder in a frame's name is."""

    def groups(truth: PoseRecord) -> dict[str, str]:
        known = {
            folders: truth.frame.split("/")[0] if "/" in truth.frame else None,
            "container": truth.object,
            "hold": None if truth.held is None else "held" if truth.held else "not held",
            "distance": _group(_DISTANCES_M, float(np.linalg.norm(truth.translation))),
        }
        return {factor: group for factor, group in known.items() if group is not None}

    return {truth: groups(truth) for truth in truths}


def breakdowns(comparison: Comparison, columns: Columns, conditions: Conditions) -> dict[str, list[dict[str, Any]]]:
    rows_of: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for row, truth in enumerate(comparison.truths):
        for factor, group in conditions[truth].items():
            rows_of[factor][group].append(row)
    return {
        factor: [
            {
                "group": group,
                "frames": len({comparison.truths[row].frame for row in rows}),
                "containers": len(rows),
                "table": metric_table(comparison, columns, np.isin(np.arange(len(comparison.truths)), rows)),
            }
            for group, rows in sorted(groups.items())
        ]
        for factor, groups in rows_of.items()
    }


def groups_of(outcome: Outcome, truths: Sequence[PoseRecord], conditions: Conditions) -> dict[str, str]:
    """A false detection has only the conditions of its frame."""
    groups = {} if outcome.truth_row == NONE else conditions[truths[outcome.truth_row]]
    kept = {factor: group for factor, group in groups.items() if outcome.truth or factor in _FACTORS_OF_A_FRAME}
    return {"category": outcome.record.category, **kept}


def failure_counts(groups: Mapping[Outcome, Mapping[str, str]]) -> dict[str, list[dict[str, Any]]]:
    """For each factor and group, its containers and each kind of failure."""
    kinds: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for outcome, own in groups.items():
        for factor, group in own.items():
            kinds[factor][group][outcome.kind] += 1
    return {
        factor: [
            {"group": group, "containers": count.total() - count["false"]}
            | {
                kind: count[kind]
                for kind in FAILURE_LABELS
                if kind != "false" or factor in ("category", *_FACTORS_OF_A_FRAME)
            }
            for group, count in sorted(counts.items())
        ]
        for factor, counts in kinds.items()
    }


def _group(names: Mapping[Any, str], value: float) -> str:
    return list(names.values())[max(bisect.bisect(list(names), value) - 1, 0)]
