"""The one call through which inference runs a network, and what turns its logits into chances."""

from collections.abc import Callable, Sequence

import numpy as np

Arrays = dict[str, np.ndarray]  # by name, each with the batch first
Network = Callable[[Arrays], Arrays]


def batched(examples: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([example[name] for example in examples]) for name in examples[0]}


# SciPy has these three, but it would be a third of the exported predictor's size and of its time to start.
def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


def log_softmax(logits: np.ndarray) -> np.ndarray:
    return logits - np.logaddexp.reduce(logits)


def softmax(logits: np.ndarray) -> np.ndarray:
    return np.exp(log_softmax(logits))
