"""How unlike the training cohort a patient is: what the cohort's patterns of expression leave unexplained."""

from dataclasses import dataclass, replace

import numpy as np

from latentome.stats.components import principal_axes
from latentome.stats.novelty import NoveltyScale

_N_FOLDS = 10
_MOST_ROWS_TO_FOLD = 1500
_FAMILIAR_SHARE = 0.98
# An extreme tumour of the right kind leaves more unexplained too, so what is explained counts in its favour.
_EXPLAINED_WEIGHT = 0.25


@dataclass(frozen=True)
class Novelty:
    """`variances` are those of each feature's residuals. `standard` has NaN where nothing was measured."""

    variances: np.ndarray
    explained_weight: float
    scale: NoveltyScale

    @classmethod
    def fit(cls, standard: np.ndarray, explained: np.ndarray) -> "Novelty":
        squares = np.square(standard - explained)
        variances = np.nansum(squares, axis=0) / (~np.isnan(squares)).sum(axis=0).clip(1) + 0.05
        scores = _residual_scores(standard, explained, variances, _EXPLAINED_WEIGHT)
        return cls(variances, _EXPLAINED_WEIGHT, NoveltyScale.fit(scores, quantile=_FAMILIAR_SHARE, spreads=(1.6, 2.2)))

    def recentred(self, standard: np.ndarray, explained: np.ndarray) -> "Novelty":
        """For another platform's noise. The limit keeps its distance, or many foreign rows would set it themselves."""
        own = Novelty.fit(standard, explained)
        limit = min(own.scale.limit, own.scale.typical + self.scale.limit - self.scale.typical)
        return replace(own, scale=NoveltyScale(own.scale.typical, limit))

    def of(self, standard: np.ndarray, explained: np.ndarray) -> np.ndarray:
        return self.scale.novelty(_residual_scores(standard, explained, self.variances, self.explained_weight))


def explained_as_if_new(features: np.ndarray, axes: np.ndarray, n_explaining: int) -> np.ndarray:
    """By axes fitted on other patients: a patient is better explained by its own cohort's than a new one will be."""
    if len(features) > _MOST_ROWS_TO_FOLD:
        return features @ axes[:, :n_explaining] @ axes[:, :n_explaining].T
    gram = features @ features.T
    scores = features @ axes[:, : 2 * n_explaining]
    explained = np.empty_like(features)
    for fold in range(_N_FOLDS):
        is_new = np.arange(len(features)) % _N_FOLDS == fold
        # One step of subspace iteration on the other patients, from the components of all.
        known = features[~is_new]
        basis = np.linalg.qr(known.T @ (gram[np.ix_(~is_new, ~is_new)] @ scores[~is_new]))[0]
        own_axes = basis @ principal_axes(known @ basis, n_explaining)[0]
        explained[is_new] = features[is_new] @ own_axes @ own_axes.T
    return explained


def _residual_scores(
    standard: np.ndarray, explained: np.ndarray, variances: np.ndarray, explained_weight: float
) -> np.ndarray:
    is_measured = ~np.isnan(standard)

    def log_mean(squares: np.ndarray) -> np.ndarray:
        return np.log(np.sum(squares, axis=1, where=is_measured) / is_measured.sum(axis=1).clip(1) + 1e-9)

    return log_mean(np.square(standard - explained) / variances) - explained_weight * log_mean(np.square(explained))
