"""The metric table within groups of frames: by occlusion, grasp type, transparency and background."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa

from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.scoring import metric_table

Groups = Mapping[str, Mapping[str, set[str]]]  # factor, then group, to the ids of its frames

_OCCLUSION_EDGES_PERCENT = (0, 10, 25, 50, 75, 100)
_OCCLUSION_GROUPS = [f"{low}-{high}%" for low, high in itertools.pairwise(_OCCLUSION_EDGES_PERCENT)]


def dataset_groups(manifest: pa.Table) -> Groups:
    rows = manifest.select(["id", "occlusion", "grasp", "transparent", "background"]).to_pylist()
    ids = [row["id"] for row in rows]
    inner_edges = _OCCLUSION_EDGES_PERCENT[1:-1]
    labels = {
        "occlusion": [_OCCLUSION_GROUPS[bisect.bisect(inner_edges, row["occlusion"] * 100)] for row in rows],
        "grasp": [row["grasp"].split("_")[-1] if row["grasp"] else "on the table" for row in rows],
        "transparency": ["transparent" if row["transparent"] else "opaque" for row in rows],
        "background": [row["background"] for row in rows],
    }
    return {factor: grouped(ids, names) for factor, names in labels.items()}


def grouped(ids: Sequence[str], labels: Sequence[str]) -> dict[str, set[str]]:
    """The ids under each label, with the labels sorted."""
    groups = defaultdict(set)
    for frame, label in zip(ids, labels, strict=True):
        groups[label].add(frame)
    return dict(sorted(groups.items()))


def breakdowns(comparison: Comparison, groups: Groups) -> dict[str, list[dict[str, Any]]]:
    return {
        factor: [
            {"group": name, "frames": len(frames), "table": metric_table(comparison, frames)}
            for name, frames in frames_of.items()
        ]
        for factor, frames_of in groups.items()
    }
