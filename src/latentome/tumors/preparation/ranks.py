"""Reading one patient from the ranks of its genes, whatever the unit or the platform.

The ranks are given the training cohort's distribution of values. The row is then taken to be

    level + slope * means + size * (loadings @ latent + noise + offset),

where the offset is the platform's, for each gene. Level, slope, size and the variance of the offsets are estimated
from the row itself. The slope is near 1 for levels of expression, and near 0 for ratios and z-scores.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy
from scipy.special import logsumexp, ndtri, softmax

from latentome.data.counts import LARGEST_LOG
from latentome.data.rows import pattern_numbers
from latentome.data.scales import varies

LEAST_GENES = 20
_ROWS_AT_ONCE = 500


@dataclass(frozen=True)
class Patterns:
    """How the training patients vary, on a log scale: `loadings` is (genes, latent), and `noise` a variance.

    They are `is_relative` if they were ratios or z-scores, whose means say nothing of the tissue.
    """

    means: np.ndarray
    loadings: np.ndarray
    noise: np.ndarray
    is_relative: bool

    @property
    def variances(self) -> np.ndarray:
        return np.square(self.loadings).sum(axis=1) + self.noise

    def take(self, genes: np.ndarray) -> "Patterns":
        return Patterns(self.means[genes], self.loadings[genes], self.noise[genes], self.is_relative)


@dataclass(frozen=True)
class Posterior:
    """Of each row's `latent` variables, and of its own `noise` in each gene. `doubt` is a root of their covariance."""

    latent: np.ndarray
    doubt: np.ndarray
    noise: np.ndarray
    novelty: np.ndarray


@dataclass(frozen=True)
class RankReader:
    """A saved model keeps these, so that it reads a row alike in every release."""

    # In units of a typical gene's variance among the training patients.
    offset_variances: tuple[float, ...] = (0, *(2.0**power for power in range(-3, 8)))
    n_quantiles: int = 21
    n_draws: int = 32
    # Real offsets are not independent: a platform moves whole programmes, by about this variance of a latent variable.
    programme_variance: float = 0.5
    # The rest are the limits of a familiar row.
    largest_offset: float = 6.0
    # Ratios or z-scores, in a model of the same, have no other baseline to excuse a large offset.
    largest_relative_offset: float = 1.0
    # Between the quartiles of such a row.
    widest_relative: float = 4.0
    # For levels of expression against the training means. The squared distance is 1 for a training patient.
    least_slope: float = 0.72
    largest_distance: float = 3.2
    # In nats, for genes that vary independently against the tumours' patterns.
    largest_odds_of_noise: float = 2.0

    def read(self, values: np.ndarray, patterns: Patterns) -> Posterior:
        """`values` is (rows, genes), with NaN. A row with too few genes has the prior, and infinite novelty."""
        n_latent = patterns.loadings.shape[1]
        whole = Posterior(
            latent=np.zeros((len(values), n_latent)),
            doubt=np.tile(np.eye(n_latent), (len(values), 1, 1)),
            noise=np.zeros(values.shape, np.float32),
            novelty=np.full(len(values), np.inf),
        )
        blocks = np.arange(len(values)) // _ROWS_AT_ONCE
        numbers = pattern_numbers(np.isnan(values)) + len(values) * blocks
        for number in np.unique(numbers):
            rows = np.flatnonzero(numbers == number)
            genes = np.flatnonzero(~np.isnan(values[rows[0]]))
            if len(genes) >= min(LEAST_GENES, values.shape[1]):
                part = self._read_complete(values[np.ix_(rows, genes)], patterns.take(genes))
                whole.latent[rows] = part.latent
                whole.doubt[rows] = part.doubt
                whole.noise[np.ix_(rows, genes)] = part.noise
                whole.novelty[rows] = part.novelty
        return whole

    def _read_complete(self, values: np.ndarray, patterns: Patterns) -> Posterior:
        offsets = np.array(self.offset_variances)
        mapped = _like_training(values, patterns, self.n_quantiles)
        fits = [_Fit.of(mapped, patterns, offset) for offset in offsets]
        log_likelihoods = np.column_stack([fit.log_likelihood for fit in fits])
        chances = softmax(log_likelihoods, axis=1)

        latent = np.einsum("ro,orl->rl", chances, [fit.latent for fit in fits])
        covariance = np.einsum("ro,olm->rlm", chances, [fit.covariance for fit in fits])
        noise = np.zeros(values.shape)
        for chance, fit in zip(chances.T, fits, strict=True):
            noise += chance[:, None] * fit.noise

        # The smallest offset that the row does not reject. With few genes that is none, and the doubt is large.
        least_offset = offsets[(chances.cumsum(axis=1) > 0.01).argmax(axis=1)]
        noise_alone = replace(patterns, loadings=patterns.loadings[:, :0], noise=patterns.variances)
        odds_of_noise = _Fit.of(mapped, noise_alone, 0).log_likelihood - logsumexp(log_likelihoods, 1, 1 / len(fits))
        by_noise = odds_of_noise / self.largest_odds_of_noise
        novelty = np.maximum(self._novelty_of_tissue(values, mapped, patterns, least_offset), by_noise)

        moved = self.programme_variance * chances @ (offsets / (offsets + 1))
        covariance += moved[:, None, None] * np.eye(latent.shape[1])
        return Posterior(latent, np.linalg.cholesky(covariance), noise, np.where(varies(values.T), novelty, np.inf))

    def _novelty_of_tissue(
        self, values: np.ndarray, mapped: np.ndarray, patterns: Patterns, offset: np.ndarray
    ) -> np.ndarray:
        """Above 1 for another tissue. Only what a row has in common with the training data can show that."""
        is_relative = _are_relative(values, self.widest_relative)
        limits = np.where(is_relative & patterns.is_relative, self.largest_relative_offset, self.largest_offset)
        by_offset = np.sqrt(offset / limits)
        if patterns.is_relative:
            return by_offset
        narrowing = _narrowing(values, mapped)
        by_slope = (1 - _largest_slope(mapped, patterns)) / (1 - self.least_slope * narrowing)
        distances = (mapped - patterns.means).var(axis=1) / patterns.variances.mean()
        by_distance = narrowing * np.sqrt(distances / self.largest_distance)
        return np.where(is_relative, by_offset, np.max([by_offset, by_slope, by_distance], axis=0))


@dataclass(frozen=True)
class _Fit:
    """Of rows under one variance of the offsets, each at its likeliest size."""

    log_likelihood: np.ndarray
    latent: np.ndarray
    covariance: np.ndarray
    noise: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, patterns: Patterns, offset: float) -> "_Fit":
        n_genes, n_latent = patterns.loadings.shape
        spreads = np.sqrt(patterns.noise + offset * np.median(patterns.variances))
        # The level and the slope are two more loadings, so large that their prior is flat.
        free = 100 * np.column_stack([np.ones(n_genes), patterns.means - patterns.means.mean()])
        loadings = np.hstack([patterns.loadings, free]) / spreads[:, None]
        precision = np.eye(n_latent + 2) + loadings.T @ loadings
        covariance = np.linalg.inv(precision)

        white = rows / spreads
        latent = white @ loadings @ covariance
        left = white - latent @ loadings.T
        sizes = np.sqrt((np.square(left).sum(axis=1) + np.square(latent).sum(axis=1)) / (n_genes - 2) + 1e-12)
        log_volume = np.log(spreads).sum() + np.linalg.slogdet(precision)[1] / 2
        return cls(
            log_likelihood=-(n_genes - 2) * np.log(sizes) - log_volume,
            latent=latent[:, :n_latent] / sizes[:, None],
            covariance=covariance[:n_latent, :n_latent],
            noise=(left / sizes[:, None] * (patterns.noise / spreads)).astype(np.float32),
        )


def _like_training(values: np.ndarray, patterns: Patterns, n_quantiles: int) -> np.ndarray:
    """Each value becomes that of the same rank among the training cohort's values of these genes, less their mean."""
    normal = ndtri((np.arange(n_quantiles) + 0.5) / n_quantiles)
    pooled = np.sort(patterns.means[:, None] + np.sqrt(patterns.variances)[:, None] * normal, axis=None)
    places = (scipy.stats.rankdata(values, axis=1) - 0.5) * n_quantiles
    return np.interp(places, np.arange(len(pooled)), pooled) - patterns.means.mean()


def _are_relative(values: np.ndarray, widest: float) -> np.ndarray:
    """Ratios and z-scores lie close around zero. The logs of levels lie mostly above it, and over a wide range."""
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75], axis=1)
    return (low < 0) & (middle < (high - low) / 2) & (high - low < widest)


def _largest_slope(mapped: np.ndarray, patterns: Patterns) -> np.ndarray:
    """An upper bound for each row's slope on the means. It is wide, as genes that vary together count as fewer."""
    means = patterns.means - patterns.means.mean()
    scatter = means @ means + 1e-12
    error = np.sqrt(np.square(means) @ patterns.variances) / scatter
    return mapped @ means / scatter + 6 * error


def _narrowing(values: np.ndarray, mapped: np.ndarray) -> np.ndarray:
    """Each row's spread over the training data's, up to 1. An array's is narrow, and it keeps less of the profile."""
    is_unlogged = values.max(axis=1, keepdims=True) > LARGEST_LOG
    logged = np.where(is_unlogged, np.log2(values.clip(0) + 1), values)
    return (logged.std(axis=1) / (mapped.std(axis=1) + 1e-9)).clip(max=1)
