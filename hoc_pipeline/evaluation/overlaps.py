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
    def __init__(self, pairs: Pairs, first_equal: np.ndarray, measure: Measure, ceilings: np.ndarray | None) -> None:
        """`first_equal` is (N,): each pair's first with the same two boxes. With no (N,) ceilings, all are measured."""
        self._pairs, self._first_equal, self._measure = pairs, first_equal, measure
        self._values = np.ones(len(pairs)) if ceilings is None else ceilings
        self._exact = self._values <= 0
        if ceilings is None:
            self.of(np.arange(len(pairs)))

    def of(self, rows: np.ndarray) -> np.ndarray:
        wanted = np.unique(self._first_equal[rows[~self._exact[rows]]])
        if len(wanted):
            self._values[wanted], self._exact[wanted] = self._measure(wanted), True
            self._values, self._exact = self._values[self._first_equal], self._exact[self._first_equal]
        return self._values[rows]

    def greedy(self, thresholds: np.ndarray) -> np.ndarray:
        """`Pairs.greedy` for the highest IoU at or above each threshold.

        Ceilings stand in for what is not measured. Once every choice rests on a measure, no ceiling hides a better one.
        """
        pairs, batch = self._pairs, float(_FIRST_BATCH)
        best_first = np.lexsort((-self._values, np.repeat(pairs.starts, np.diff(pairs.starts, append=len(pairs)))))
        while True:
            allowed = self._values >= thresholds[:, None]
            chosen = pairs.greedy(allowed, -self._values)
            doubted = ~np.append(self._exact, True)[chosen]
            if not doubted.any():
                return chosen
            wanted = [
                self._worth_measuring(chosen[row], doubted[row], allowed[row] & ~self._exact, best_first, batch)
                for row in np.flatnonzero(doubted.any(axis=1))
            ]
            self.of(np.concatenate(wanted))
            batch *= _BATCH_GROWTH

    def _worth_measuring(
        self, chosen: np.ndarray, doubted: np.ndarray, unmeasured: np.ndarray, best_first: np.ndarray, batch: float
    ) -> np.ndarray:
        """At one threshold: each doubted prediction's next choices, and who is next in line for the truth it took."""
        pairs, takers = self._pairs, np.flatnonzero(chosen != NONE)
        taken_by = np.full(pairs.truths, pairs.predictions)
        taken_by[pairs.truth_row[chosen[takers]]] = takers
        taker = taken_by[pairs.truth_row]
        choices = best_first[(unmeasured & doubted[pairs.prediction_row] & (taker >= pairs.prediction_row))[best_first]]
        waiting = np.flatnonzero(unmeasured & np.append(doubted, False)[taker] & (chosen == NONE)[pairs.prediction_row])
        waiting = waiting[np.argsort(pairs.truth_row[waiting], kind="stable")]
        return np.concatenate([_first(choices, pairs.prediction_row, batch), _first(waiting, pairs.truth_row, batch)])


def _first(rows: np.ndarray, keys: np.ndarray, count: float) -> np.ndarray:
    """The first `count` of each run of `rows` that have the same key."""
    starts = np.flatnonzero(np.diff(keys[rows], prepend=NONE))
    return rows[np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) < count]
