"""Two signs that a cell is unlike the training data: where it lands, and how badly its counts are explained."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans

from latentome.cells.network.posterior import Posterior
from latentome.discovery.centres import nearness
from latentome.stats.novelty import NoveltyScale
from latentome.training.runtime import one_thread

_FAMILIAR_SHARE = 0.995
_SPREADS = (2.5, 5)
# Familiar cells of another run lie a little farther out than the training cells do.
_MARGIN = 1.25
_LEAST_RESIDUAL = 0.012
_MOST_GAUSSIANS = 25
_ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class ResidualScore:
    """Sums a cell's log ratios of observed to expected counts, as far as they pass `least_log_ratio` (sevenfold)."""

    pseudocount: float = 0.1
    least_log_ratio: float = 2.0
    # The sum grows with about this power of the depth, and is divided by it.
    depth_power: float = 0.75

    def of(self, cells: Posterior) -> np.ndarray:
        entries = cells.entries
        expected = cells.expected().view(-1)[entries.flat]
        log_ratios = ((entries.values + self.pseudocount) / (expected + self.pseudocount)).log_()
        excess = log_ratios.sub_(self.least_log_ratio).clamp_(min=0)
        totals = np.bincount(entries.rows.cpu(), excess.cpu(), len(cells.is_empty))
        return totals / cells.seen_depth.clip(1) ** self.depth_power


@dataclass(frozen=True)
class Density:
    """A mixture of Gaussians with one covariance, which `whitening` removes. A rare group gets its own Gaussian."""

    whitening: np.ndarray
    centres: np.ndarray
    log_shares: np.ndarray

    @classmethod
    def fit(cls, rows: np.ndarray) -> "Density":
        n_groups = min(_MOST_GAUSSIANS, 1 + len(np.unique(rows[:2000], axis=0)) // 50)
        groups = KMeans(n_groups, n_init=1, max_iter=20, random_state=0).fit(rows.astype(float))
        within = rows - groups.cluster_centers_[groups.labels_]
        variances, axes = np.linalg.eigh(within.T @ within / len(rows))
        whitening = axes / np.sqrt(variances.clip(0) + 1e-3 * rows.var(axis=0).max() + 1e-12)
        shares = np.bincount(groups.labels_, minlength=n_groups).clip(1) / len(rows)
        return cls(whitening, groups.cluster_centers_ @ whitening, np.log(shares))

    def nearest(self, rows: np.ndarray) -> np.ndarray:
        """The number of each row's Gaussian."""
        return np.asarray(nearness(rows @ self.whitening, self.centres).argmax(axis=1))

    def distance(self, rows: np.ndarray) -> np.ndarray:
        """The square root of minus the log density, but for a constant."""
        white = rows @ self.whitening
        log_density = logsumexp(nearness(white, self.centres) + self.log_shares, axis=1)
        return np.sqrt((np.square(white).sum(axis=1) / 2 - log_density).clip(0))


@dataclass(frozen=True)
class Novelty:
    density: Density
    distance_scale: NoveltyScale
    residual_score: ResidualScore
    residual_scale: NoveltyScale

    @classmethod
    @one_thread()
    def fit(cls, embedding: np.ndarray, residual_score: ResidualScore, residuals: np.ndarray) -> "Novelty":
        density = Density.fit(embedding)
        distance_scale = _scale_of(density.distance(embedding))
        residual_scale = _scale_of(residuals)
        # With few genes nearly every training cell has no residual at all, and one stray count must not refuse a cell.
        limit = max(residual_scale.limit, residual_scale.typical + _LEAST_RESIDUAL)
        return cls(density, distance_scale, residual_score, replace(residual_scale, limit=limit))

    def of(self, embedding: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        parts = np.array_split(embedding, 1 + len(embedding) // _ROWS_AT_ONCE)
        distances = np.concatenate([self.density.distance(part) for part in parts])
        return np.maximum(self.distance_scale.novelty(distances), self.residual_scale.novelty(residuals))


def _scale_of(scores: np.ndarray) -> NoveltyScale:
    scale = NoveltyScale.fit(scores, quantile=_FAMILIAR_SHARE, spreads=_SPREADS)
    return replace(scale, limit=scale.typical + _MARGIN * (scale.limit - scale.typical))
