"""How far a score would move with other test objects: a seeded bootstrap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hoc_pipeline.core.seeds import derive_rng
from hoc_pipeline.evaluation.matching import Comparison
from hoc_pipeline.evaluation.precision import DECIMALS, Columns, weighted_cells
from hoc_pipeline.evaluation.printing import Interval, Intervals
from hoc_pipeline.evaluation.records import PoseRecord

RESAMPLES = 500
_ENDS_PERCENT = (2.5, 97.5)


@dataclass(frozen=True, eq=False)
class Bootstrap:
    over: Literal["objects", "frames"]
    units: int
    weights: np.ndarray  # (RESAMPLES, G + 1), as `ap_percent` takes them
    too_few: frozenset[str]  # categories of one unit, whose spread cannot be known

    def interval(self, values: np.ndarray | None, category: str | None = None) -> Interval | None:
        """The middle 95% of (RESAMPLES,) values of one category or, with None, of all together."""
        unknown = category in self.too_few if category else self.too_few and self.over == "objects"
        if values is None or unknown or np.isnan(values).all():
            return None
        low, high = np.nanpercentile(values, _ENDS_PERCENT).round(DECIMALS).tolist()
        return (low, high) if low < high else None  # units that all score alike do not show that others would


def bootstrap(truths: Sequence[PoseRecord], frames_are_independent: bool = False) -> Bootstrap | None:
    """Draws objects within each category. If the truths name none, it draws frames, provided they are independent."""
    by_object = all(truth.object is not None for truth in truths)
    if not truths or not (by_object or frames_are_independent):
        return None
    keys = [(t.category, str(t.object)) if by_object else ("", t.frame) for t in truths]
    strata, units_of = defaultdict(set), defaultdict(set)
    for truth, (stratum, unit) in zip(truths, keys, strict=True):
        strata[stratum].add(unit)
        units_of[truth.category].add(unit)

    drawn: dict[tuple[str, str], np.ndarray] = {}
    for stratum, units in strata.items():
        # Drawing as many as there are would understate the spread of a few objects, by a third for two.
        draws = max(len(units) - 1, 1)
        counts = derive_rng("bootstrap", stratum).multinomial(draws, np.full(len(units), 1 / len(units)), RESAMPLES)
        drawn |= {(stratum, unit): counts[:, column] * len(units) / draws for column, unit in enumerate(sorted(units))}
    weights = np.column_stack([*(drawn[key] for key in keys), np.ones(RESAMPLES)])
    too_few = frozenset(category for category, units in units_of.items() if len(units) < 2)
    return Bootstrap("objects" if by_object else "frames", len(drawn), weights, too_few)


def table_intervals(comparison: Comparison, columns: Columns, resamples: Bootstrap) -> Intervals:
    return {
        row: {name: resamples.interval(values, None if row == "mean" else row) for name, values in cells.items()}
        for row, cells in weighted_cells(comparison, columns, resamples.weights).items()
    }
