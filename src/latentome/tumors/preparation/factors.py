"""The patterns in which one omic's features vary together, by probabilistic PCA (Tipping and Bishop 1999).

`standard` is centred patients x features, with NaN for what was not measured.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentome.data.rows import is_measured, pattern_numbers
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.novelty import Novelty, explained_as_if_new

_AXES_THAT_EXPLAIN = 25


@dataclass(frozen=True)
class Factors:
    """`axes` is (features, axes). The leading ones have `variances`, and `noise` is that of a feature beyond them."""

    axes: np.ndarray
    variances: np.ndarray
    noise: float
    novelty: Novelty

    @classmethod
    def fit(cls, standard: np.ndarray, n_axes: int) -> "Factors":
        standard = standard[is_measured(standard)]
        features = np.nan_to_num(standard)
        # Zeros would set the patients with missing values apart, so the axes are found again once those are filled.
        for _ in range(2 if np.isnan(standard).mean() > 0.01 else 1):
            axes, singular = principal_axes(features, n_axes)
            n_explaining = max(1, min(_AXES_THAT_EXPLAIN, len(features) // 4, features.shape[1] // 4, len(singular)))
            variances = singular[:n_explaining] ** 2 / len(features)
            noise = max(1e-6, float(features.var(axis=0).sum() - variances.sum()) / features.shape[1])
            features = _filled(standard, axes[:, :n_explaining], variances, noise)
        return cls(axes, variances, noise, Novelty.fit(standard, explained_as_if_new(features, axes, n_explaining)))

    @property
    def leading_axes(self) -> np.ndarray:
        return self.axes[:, : len(self.variances)]

    @property
    def loadings(self) -> np.ndarray:
        """(features, leading axes), for latent variables of variance 1."""
        return self.leading_axes * np.sqrt(self.variances, dtype=float)

    def filled(self, standard: np.ndarray) -> np.ndarray:
        return _filled(standard, self.leading_axes, self.variances, self.noise)

    def novelty_of(self, standard: np.ndarray, filled: np.ndarray) -> np.ndarray:
        """Infinite for a row that has no value."""
        return np.where(is_measured(standard), self.novelty.of(standard, self._explained(filled)), np.inf)

    def with_limit_of(self, standard: np.ndarray) -> "Factors":
        """With the limit of a familiar patient moved to where these rows have it."""
        standard = standard[is_measured(standard)]
        if not len(standard):
            return self
        return replace(self, novelty=self.novelty.recentred(standard, self._explained(self.filled(standard))))

    def _explained(self, filled: np.ndarray) -> np.ndarray:
        return filled @ self.leading_axes @ self.leading_axes.T


def _filled(standard: np.ndarray, axes: np.ndarray, variances: np.ndarray, noise: float) -> np.ndarray:
    """What is NaN gets its expectation, given the rest of its row."""
    is_missing = np.isnan(standard)
    filled = np.nan_to_num(standard)
    incomplete = np.flatnonzero(is_missing.any(axis=1) & ~is_missing.all(axis=1))
    patterns = pattern_numbers(is_missing[incomplete])
    for rows in pd.Series(incomplete).groupby(patterns).indices.values():
        rows, missing = incomplete[rows], is_missing[incomplete[rows[0]]]
        precision = np.diag(1 + noise / variances) - axes[missing].T.astype(float) @ axes[missing]
        filled[np.ix_(rows, missing)] = np.linalg.solve(precision, (filled[rows] @ axes).T).T @ axes[missing].T
    return filled
