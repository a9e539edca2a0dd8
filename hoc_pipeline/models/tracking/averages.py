"""Means and votes over a track's past, in which old evidence fades."""

import math
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

Choice = TypeVar("Choice")


@dataclass
class MovingAverage:
    memory_s: float
    value: np.ndarray = field(default_factory=lambda: np.zeros(()))
    weight: float = 0.0

    def add(self, value: np.ndarray | float, weight: float, step_s: float) -> None:
        self.weight = self.weight * math.exp(-step_s / self.memory_s) + weight
        self.value = self.value + (value - self.value) * weight / self.weight


@dataclass
class MovingVote(Generic[Choice]):
    memory_s: float
    hysteresis: float  # a rival takes over at this many times the winner's votes, so that a tie does not flicker
    winner: Choice
    _votes: dict[Choice, float] = field(default_factory=dict)

    def add(self, choice: Choice, weight: float, step_s: float) -> None:
        fading = math.exp(-step_s / self.memory_s)
        self._votes = {each: votes * fading for each, votes in self._votes.items()}
        self._votes[choice] = self._votes.get(choice, 0) + weight
        if self._votes[choice] > self.hysteresis * self._votes.get(self.winner, 0):
            self.winner = choice
