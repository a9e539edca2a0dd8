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
    def __init__(self, pairs: Pairs, twins: np.ndarray, measure: Measure, ceilings: np.ndarray | None) -> None:
        """`twins` is (N,): for each pair, the first of the same two boxes. With no (N,) ceilings, all are measured."""
        self._pairs, self._twins, self._measure = pairs, twins, measure
        self._values = np.ones(len(pairs)) if ceilings is None else ceilings
        self._exact = self._values <= 0
        if ceilings is None:
            self.of(np.arange(len(pairs)))

    def of(self, rows: np.ndarray) -> np.ndarray:
        wanted = np.unique(self._twins[rows[~self._exact[rows]]])
        if len(wanted):
            self._values[wanted], self._exact[wanted] = self._measure(wanted), True
            self._values, self._exact = self._values[self._twins], self._exact[self._twins]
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
            wanted = np.zeros(len(pairs), bool)
            for threshold in np.flatnonzero(doubted.any(axis=1)):
                open_to = self._open(chosen[threshold]) & allowed[threshold] & doubted[threshold, pairs.prediction_row]
                candidates = best_first[(open_to & ~self._exact)[best_first]]
                starts = np.flatnonzero(np.diff(pairs.prediction_row[candidates], prepend=NONE))
                place = np.arange(len(candidates)) - np.repeat(starts, np.diff(starts, append=len(candidates)))
                wanted[candidates[place < batch]] = True
            self.of(np.flatnonzero(wanted))
            batch *= _BATCH_GROWTH

    def _open(self, chosen: np.ndarray) -> np.ndarray:
        """(N,) whether the pair's truth was still free in its prediction's turn, given the (P,) choices."""
        pairs, takers = self._pairs, np.flatnonzero(chosen != NONE)
        taken_by = np.full(pairs.truths, pairs.predictions)
        taken_by[pairs.truth_row[chosen[takers]]] = takers
        return taken_by[pairs.truth_row] >= pairs.prediction_row
