"""The IoU of pairs, worked out only where it can decide a match.

A frame may have a million pairs, and an IoU at the best turn takes a tenth of a millisecond.
"""

from collections.abc import Callable

import numpy as np

from hoc_pipeline.evaluation.pairs import NONE, Pairs

Measure = Callable[[np.ndarray], np.ndarray]  # from rows of pairs to a value for each

_FIRST_BATCH = 2  # pairs of each prediction
_BATCH_GROWTH = 1.5


class Overlaps:
    def __init__(
        self, pairs: Pairs, first_equal: np.ndarray, measure: Measure, upper_bounds: np.ndarray | None
    ) -> None:
        """`first_equal` is (N,): each pair's first with the same two boxes. With no (N,) bounds, all are measured."""
        self._pairs, self._first_equal, self._measure = pairs, first_equal, measure
        self._values = np.ones(len(pairs)) if upper_bounds is None else upper_bounds
        self._exact = self._values <= 0
        if upper_bounds is None:
            self.of(np.arange(len(pairs)))

    def of(self, rows: np.ndarray) -> np.ndarray:
        wanted = np.unique(self._first_equal[rows[~self._exact[rows]]])
        if len(wanted):
            self._values[wanted], self._exact[wanted] = self._measure(wanted), True
            self._values, self._exact = self._values[self._first_equal], self._exact[self._first_equal]
        return self._values[rows]

    def greedy(self, thresholds: np.ndarray) -> np.ndarray:
        """`Pairs.greedy` for the highest IoU at or above each threshold.

        Bounds stand in for what is not measured. Once every choice rests on a measure, no bound hides a better one.
        """
        pairs, batch = self._pairs, float(_FIRST_BATCH)
        best_first = np.lexsort((-self._values, np.repeat(pairs.starts, np.diff(pairs.starts, append=len(pairs)))))
        while True:
            allowed = self._values >= thresholds[:, None]
            chosen = pairs.greedy(allowed, -self._values)
            unconfirmed = ~np.append(self._exact, True)[chosen]
            if not unconfirmed.any():
                return chosen
            wanted = [
                self._worth_measuring(chosen[row], unconfirmed[row], allowed[row] & ~self._exact, best_first, batch)
                for row in np.flatnonzero(unconfirmed.any(axis=1))
            ]
            self.of(np.concatenate(wanted))
            batch *= _BATCH_GROWTH

    def _worth_measuring(
        self, chosen: np.ndarray, unconfirmed: np.ndarray, unmeasured: np.ndarray, best_first: np.ndarray, batch: float
    ) -> np.ndarray:
        """At one threshold: each unconfirmed prediction's next choices, and who is next in line for its truth."""
        pairs, takers = self._pairs, np.flatnonzero(chosen != NONE)
        taken_by = np.full(pairs.truths, pairs.predictions)
        taken_by[pairs.truth_row[chosen[takers]]] = takers
        taker = taken_by[pairs.truth_row]
        choices = best_first[
            (unmeasured & unconfirmed[pairs.prediction_row] & (taker >= pairs.prediction_row))[best_first]
        ]
        waiting = np.flatnonzero(
            unmeasured & np.append(unconfirmed, False)[taker] & (chosen == NONE)[pairs.prediction_row]
        )
        waiting = waiting[np.argsort(pairs.truth_row[waiting], kind="stable")]
        return np.concatenate([_first(choices, pairs.prediction_row, batch), _first(waiting, pairs.truth_row, batch)])


def _first(rows: np.ndarray, keys: np.ndarray, count: float) -> np.ndarray:
    """The first `count` of each run of `rows` that have the same key."""
    starts = np.flatnonzero(np.diff(keys[rows], prepend=NONE))
    return rows[np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) < count]
