"""How the frames are spread, from the manifest alone."""

from collections import Counter

import numpy as np
import pyarrow as pa

from hoc_pipeline.core.vocabulary import CATEGORIES, ON_TABLE
from hoc_pipeline.geometry.pose import normalized
from hoc_pipeline.report.charts import Chart, histogram
from hoc_pipeline.storage.tables import vectors


def distribution_charts(manifest: pa.Table) -> list[Chart]:
    """Of the measures that the frames have: imported ones know no surface and no skin tone."""

    def column(name: str) -> np.ndarray:
        return manifest[name].to_numpy().astype(float)

    size = vectors(manifest, "size")
    rotations = vectors(manifest, "rotation").reshape(-1, 3, 3)
    to_camera = -np.einsum("nij,ni->nj", rotations, normalized(vectors(manifest, "translation")))
    measures = {
        "Distance from the camera": ("m", column("distance_m")),
        "Height above the surface": ("cm", 100 * column("height_m").round(4) + 0.0),
        "Tilt from upright": ("degrees", column("tilt_deg").round(2)),
        "Camera's elevation": (
            "degrees above the container's horizon",
            np.degrees(np.arcsin(to_camera[:, 2].clip(-1, 1))),
        ),
        "Camera's azimuth": (
            "degrees from the container's x axis",
            np.degrees(np.arctan2(to_camera[:, 1], to_camera[:, 0])),
        ),
        "Occlusion": ("% of the container hidden", 100 * column("occlusion")),
        "Visible area": ("thousand pixels", column("visible_px") / 1000),
        "Container's height": ("cm", 100 * size[:, 2]),
        "Container's width": ("cm", 100 * size[:, :2].max(axis=1)),
        "Skin tone": ("0 is the lightest, 1 the darkest", column("skin_tone")),
    }
    categories = manifest["category"].to_numpy().astype(str)
    return [
        histogram(title, unit, values, categories)
        for title, (unit, values) in measures.items()
        if np.isfinite(values).any()
    ]


def frame_counts(manifest: pa.Table, by: str) -> dict[str, list[int]]:
    """For each value of a column, its frames in each of `CATEGORIES`."""
    counts = Counter(zip(manifest[by].fill_null(ON_TABLE).to_pylist(), manifest["category"].to_pylist(), strict=True))
    return {name: [counts[name, category] for category in CATEGORIES] for name in sorted({name for name, _ in counts})}
