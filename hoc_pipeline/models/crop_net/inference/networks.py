"""The one call through which inference runs a network, and what turns its logits into chances."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np

Arrays = dict[str, np.ndarray]  # by name: of one example, or of a batch with that axis first
Network = Callable[[Sequence[Arrays]], list[Arrays]]  # examples, each with an `rgb`, to the outputs for each


def batched(examples: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


def in_batches(run: Callable[[Arrays], Arrays], examples: Sequence[Arrays]) -> list[Arrays]:
    """A `Network` from a function of batches. Neighbours of one size share a batch."""
    batches = (run(batched(list(alike))) for _, alike in groupby(examples, key=lambda example: example["rgb"].shape))
    return [dict(zip(batch, row, strict=True)) for batch in batches for row in zip(*batch.values(), strict=True)]


def on_threads(network: Network, threads: int, examples: Sequence[Arrays]) -> list[Arrays]:
    """Gives each thread a run of the examples, the first runs being the longer.

    These networks' layers are so small that two threads inside each gain a fifth, and two that share nothing gain 80%.
    The threads end with the call, so the process can be forked.
    """
    size = max(1, math.ceil(len(examples) / threads))
    with ThreadPoolExecutor(threads) as pool:
        others = [pool.submit(network, examples[start : start + size]) for start in range(size, len(examples), size)]
        return network(examples[:size]) + [outputs for other in others for outputs in other.result()]


# SciPy has these three, but it would be a third of the exported predictor's size and of its time to start.
def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))
