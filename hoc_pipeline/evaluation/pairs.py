"""Which predictions could be of which truths, and greedy matching among them at many thresholds at once."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hoc_pipeline.evaluation.records import PoseRecord

NONE = -1  # in place of a row


@dataclass(frozen=True, eq=False)
class Pairs:
    """N pairs of one of P predictions, which are surest first, and one of G truths. A prediction's lie together."""

    prediction_row: np.ndarray  # (N,)
    truth_row: np.ndarray  # (N,)
    rank: np.ndarray  # (N,) rising: the prediction's place among those that compete for the same truths
    predictions: int
    truths: int

    @classmethod
    def within(
        cls, truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord], group: Callable[[PoseRecord], Hashable]
    ) -> "Pairs":
        """Every prediction with every truth of its group."""
        rows_of = defaultdict(list)
        for row, truth in enumerate(truths):
            rows_of[group(truth)].append(row)
        arrays = defaultdict(lambda: np.zeros(0, int), {key: np.array(rows) for key, rows in rows_of.items()})
        ranks: dict[Hashable, itertools.count[int]] = defaultdict(itertools.count)
        keys = [group(prediction) for prediction in predictions]
        rank = np.array([next(ranks[key]) for key in keys], int)
        order = np.argsort(rank, kind="stable")
        partners = [arrays[keys[row]] for row in order]
        prediction_row = np.repeat(order, [len(rows) for rows in partners])
        truth_row = np.concatenate([np.zeros(0, int), *partners])
        return cls(prediction_row, truth_row, rank[prediction_row], len(predictions), len(truths))

    def __len__(self) -> int:
        return len(self.rank)

    def distances_cm(self, truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord]) -> np.ndarray:
        """(N,) between the centres."""
        true, predicted = (np.reshape([r.translation for r in records], (-1, 3)).T for records in (truths, predictions))
        squares = [(a[self.prediction_row] - b[self.truth_row]) ** 2 for a, b in zip(predicted, true, strict=True)]
        return np.sqrt(sum(squares)) * 100

    def same_category(self, truths: Sequence[PoseRecord], predictions: Sequence[PoseRecord]) -> np.ndarray:
        """(N,) bool."""
        _, codes = np.unique([record.category for record in (*truths, *predictions)], return_inverse=True)
        return codes[self.truth_row] == codes[len(truths) + self.prediction_row]

    def truths_of(self, chosen: np.ndarray) -> np.ndarray:
        """The truths' rows for pairs' rows, either of which may be `NONE`."""
        return np.append(self.truth_row, NONE)[chosen]

    def cheapest(self, cost: np.ndarray) -> np.ndarray:
        """(P,) each prediction's pair of least (N,) cost, whoever else wants that truth; `NONE` if none is finite."""
        chosen = np.full(self.predictions, NONE)
        chosen[self.prediction_row[self.starts]] = _first_least(cost[None], self.starts)[0]
        return chosen

    def greedy(self, allowed: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """(T, P) pairs or `NONE`: in its turn, each prediction takes its cheapest free truth among the (T, N) allowed.

        Groups do not compete, so all of them take each turn together.
        """
        chosen = np.full((len(allowed), self.predictions), NONE)
        free = np.ones((len(allowed), self.truths), bool)
        for span, starts in self._rounds:
            truths = self.truth_row[span]
            best = _first_least(np.where(allowed[:, span] & free[:, truths], cost[span], np.inf), starts)
            threshold, taker = np.nonzero(best != NONE)
            pairs = span.start + best[threshold, taker]
            chosen[threshold, self.prediction_row[pairs]] = pairs
            free[threshold, self.truth_row[pairs]] = False
        return chosen

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each prediction's pairs begin."""
        return np.flatnonzero(np.diff(self.prediction_row, prepend=NONE))

    @cached_property
    def _rounds(self) -> list[tuple[slice, np.ndarray]]:
        """The pairs of each rank, and the `starts` within them."""
        if not len(self):
            return []
        by_rank = np.split(self.starts, np.flatnonzero(np.diff(self.rank[self.starts])) + 1)
        stops = [*(starts[0] for starts in by_rank[1:]), len(self)]
        return [(slice(starts[0], stop), starts - starts[0]) for starts, stop in zip(by_rank, stops, strict=True)]


def _first_least(costs: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(T, S) the first column of least (T, N) cost in each run of columns, or `NONE` where none is finite."""
    count = costs.shape[1]
    least = np.minimum.reduceat(costs, starts, axis=1)
    is_least = costs == np.repeat(least, np.append(starts[1:], count)[: len(starts)] - starts, axis=1)
    return np.where(
        least < np.inf, np.minimum.reduceat(np.where(is_least, np.arange(count), count), starts, axis=1), NONE
    )
