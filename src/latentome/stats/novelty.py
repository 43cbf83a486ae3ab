"""Turning any score of how unusual a row is into a novelty that reads the same for every model."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class NoveltyScale:
    """Novelty is 0 for the typical training row, and a row above 1 is unfamiliar."""

    typical: float
    limit: float

    @classmethod
    def fit(cls, scores: np.ndarray, *, quantile: float, spreads: tuple[float, float]) -> "NoveltyScale":
        """The limit is at `quantile`, but within `spreads` times the distance from the median to the 90th percentile.

        A few doublets or mislabelled samples among the training rows would otherwise let their like through.
        """
        typical, high, limit = np.quantile(scores, [0.5, 0.9, quantile])
        return cls(float(typical), float(np.clip(limit, *(typical + max(high - typical, 1e-6) * np.array(spreads)))))

    def novelty(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.typical) / (self.limit - self.typical)
