"""Turning a score of strangeness into a novelty that reads the same for every model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

UNASSIGNED = "unassigned"


@dataclass(frozen=True)
class NoveltyScale:
    """Novelty is 0 for the typical training row, and a row above 1 is unfamiliar."""

    typical: float
    limit: float

    @classmethod
    def fit(cls, scores: np.ndarray, *, quantile: float) -> "NoveltyScale":
        """The limit is where `quantile` falls, unless the bulk of the scores puts it lower.

        A few doublets or mislabelled samples among the training rows would otherwise let their like through.
        """
        typical, high, limit = np.quantile(scores, [0.5, 0.9, quantile])
        spread = max(high - typical, 1e-6)
        return cls(float(typical), float(np.clip(limit, typical + 2.5 * spread, typical + 5 * spread)))

    def novelty(self, scores: np.ndarray) -> np.ndarray:
        return (scores - self.typical) / (self.limit - self.typical)


def calls(probabilities: pd.DataFrame, novelty: np.ndarray) -> pd.DataFrame:
    """The table that every `predict_labels` returns."""
    values = probabilities.to_numpy()
    columns = {
        "label": pd.Categorical.from_codes(values.argmax(axis=1), probabilities.columns),
        "confidence": values.max(axis=1),
        "novelty": novelty,
        "familiar": novelty <= 1,
    }
    return pd.DataFrame(columns, index=probabilities.index)


def shown_labels(table: pd.DataFrame) -> pd.Series:
    """The labels of `calls`, with "unassigned" for the unfamiliar rows."""
    if table["familiar"].all():
        return table["label"]
    return table["label"].cat.add_categories(UNASSIGNED).where(table["familiar"], UNASSIGNED)
