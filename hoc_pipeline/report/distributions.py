"""How the containers and people are spread, from the tables alone."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from hoc_pipeline.core.vocabulary import ON_TABLE
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.report.charts import Chart, histogram
from hoc_pipeline.storage.tables import vectors


def container_charts(containers: pa.Table) -> list[Chart]:
    size = vectors(containers, "size")
    rotations = vectors(containers, "rotation").reshape(-1, 3, 3)
    to_camera = -np.einsum("nij,ni->nj", rotations, normalized(vectors(containers, "translation")))
    elevation, azimuth = np.arcsin(to_camera[:, 2].clip(-1, 1)), np.arctan2(to_camera[:, 1], to_camera[:, 0])
    measures = {
        "Distance from the camera": ("m", _column(containers, "distance_m")),
        "Height above the surface": ("cm", 100 * _column(containers, "height_m").round(4) + 0.0),
        "Tilt from upright": ("degrees", _column(containers, "tilt_deg").round(2)),
        "Camera's elevation": ("degrees above the container's horizon", np.degrees(elevation)),
        "Camera's azimuth": ("degrees from the container's x axis", np.degrees(azimuth)),
        "Occlusion": ("% of the container hidden", 100 * _column(containers, "occlusion")),
        "Visible area": ("thousand pixels", _column(containers, "visible_px") / 1000),
        "Container's height": ("cm", 100 * size[:, 2]),
        "Container's width": ("cm", 100 * size[:, :2].max(axis=1)),
    }
    return _charts(measures, containers)


def frame_charts(manifest: pa.Table) -> list[Chart]:
    """Coloured by each frame's main container."""
    measures = {"Skin tone": ("0 is the lightest, 1 the darkest", _column(manifest, "skin_tone"))}
    if _column(manifest, "companions").any():
        measures["Containers in a frame"] = ("containers", 1 + _column(manifest, "companions"))
    if (_column(manifest, "people") > 1).any():
        measures["People in a frame"] = ("people", _column(manifest, "people"))
    return _charts(measures, manifest)


def container_counts(containers: pa.Table, by: str, categories: Sequence[str]) -> dict[str, list[int]]:
    """For each value of a column, its containers in each category."""
    values = containers[by].fill_null(ON_TABLE).to_pylist()
    counts = Counter(zip(values, containers["category"].to_pylist(), strict=True))
    return {value: [counts[value, category] for category in categories] for value in sorted(set(values))}


def _charts(measures: dict[str, tuple[str, np.ndarray]], table: pa.Table) -> list[Chart]:
    """Of the measures that the frames have: imported ones know no surface and no skin tone."""
    categories = table["category"].to_numpy().astype(str)
    return [
        histogram(title, unit, values, categories)
        for title, (unit, values) in measures.items()
        if np.isfinite(values).any()
    ]


def _column(table: pa.Table, name: str) -> np.ndarray:
    return table[name].to_numpy().astype(float)
