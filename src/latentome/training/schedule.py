"""How long a network trains, and at what rate."""

import math
from collections.abc import Callable
from dataclasses import dataclass


def one_cycle(done: float) -> float:
    """Up for the first 15% of the steps and then down to zero, along cosines."""
    height = min(done / 0.15, (1 - done) / (1 - 0.15))
    return (1 - math.cos(math.pi * height)) / 2


def trapezium(done: float) -> float:
    """Up for the first 5% of the steps, level, and down to zero over the last 60%."""
    return min(done / 0.05, 1, (1 - done) / 0.6)


def level(done: float) -> float:
    return 1.0


@dataclass(frozen=True)
class Schedule:
    """`shape` gives the share of `learning_rate` in use when a share of the steps is done. `betas` are Adam's."""

    n_steps: int
    learning_rate: float
    weight_decay: float = 0.0
    shape: Callable[[float], float] = one_cycle
    betas: tuple[float, float] = (0.9, 0.99)

    def rate_at(self, step: int) -> float:
        return self.learning_rate * self.shape((step + 0.5) / self.n_steps)
