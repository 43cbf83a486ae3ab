"""A linear model with a random intercept for each donor, which weighs paired and unpaired donors as the data bears."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import fdtrc, stdtrit

_LARGEST_CORRELATION = 1 - 1e-6


@dataclass(frozen=True)
class Effects:
    """Of the tested terms: their `estimates` with 95% intervals, and the p-value of all together."""

    estimates: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p: float


def mixed_effects(values: np.ndarray, design: np.ndarray, n_tested: int, donors: np.ndarray) -> Effects:
    """The last `n_tested` columns of `design`, which has full rank, by REML with Satterthwaite's degrees of freedom.

    With one row for each donor that is the usual t or F test, and with two for each it is the paired t test.
    """
    if np.ptp(values) == 0:
        return Effects(np.zeros(n_tested), np.zeros(n_tested), np.zeros(n_tested), 1.0)
    # After this rotation the rows are independent, with variances of 1 + correlation * excess.
    sizes, rotation = np.linalg.eigh((donors[:, None] == donors).astype(float))
    excess = sizes.round() - 1
    values = rotation.T @ values
    design = rotation.T @ design

    weights = 1 / (1 + _correlation(values, design, excess) * excess)
    covariance, residual_maker = _weighted(design, weights)
    n_spare = len(values) - design.shape[1]
    variance = max(values @ residual_maker @ values / n_spare, 1e-30)
    estimator = (covariance @ design.T * weights)[-n_tested:]
    estimates = estimator @ values
    own = covariance[-n_tested:, -n_tested:]

    # The variances change with their size and with the correlation, and how well those are known sets the freedom.
    derivatives = np.stack([1 / weights, excess])
    doubt = np.linalg.pinv(derivatives @ np.square(residual_maker) @ derivatives.T / 2, rcond=1e-12)
    slopes = np.square(estimator) @ derivatives.T
    freedom = 2 * own.diagonal() ** 2 / (slopes @ doubt * slopes).sum(axis=1)
    # Weights that were estimated add to the variance (Kenward and Roger 1997). In a balanced design this is 0.
    changes = estimator * derivatives[:, None]
    own = own + 2 * np.einsum("ij,iar,jbr->ab", doubt, changes @ residual_maker, changes)
    margins = stdtrit(freedom, 0.975) * np.sqrt(variance * own.diagonal())
    statistic = estimates @ np.linalg.solve(own, estimates) / n_tested / variance
    p = float(fdtrc(n_tested, freedom.min(), statistic))
    return Effects(estimates, estimates - margins, estimates + margins, p)


def _weighted(design: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The estimates' covariance, and the matrix that gives the weighted residuals."""
    weighted = design * weights[:, None]
    covariance = np.linalg.inv(design.T @ weighted)
    return covariance, np.diag(weights) - weighted @ covariance @ weighted.T


def _correlation(values: np.ndarray, design: np.ndarray, excess: np.ndarray) -> float:
    """Between a donor's rows. It may be negative only if all donors have several, as in the paired t test."""
    if not excess.any():
        return 0.0

    def slope_of_likelihood(correlation: float) -> float:
        residual_maker = _weighted(design, 1 / (1 + correlation * excess))[1]
        residuals = residual_maker @ values
        n_spare = len(values) - design.shape[1]
        explained = n_spare * (np.square(residuals) @ excess) / max(values @ residuals, 1e-30)
        return float(explained - residual_maker.diagonal() @ excess)

    lowest = -_LARGEST_CORRELATION / excess.max() if excess.all() else 0.0
    if slope_of_likelihood(lowest) <= 0:
        return lowest
    if slope_of_likelihood(_LARGEST_CORRELATION) >= 0:
        return _LARGEST_CORRELATION
    return float(brentq(slope_of_likelihood, lowest, _LARGEST_CORRELATION))


def independent_columns(design: np.ndarray) -> list[int]:
    """Those that the columns before them do not determine."""
    kept = list[int]()
    for column in np.flatnonzero(design.any(axis=0)):
        trial = design[:, [*kept, int(column)]]
        if np.linalg.matrix_rank(trial / np.linalg.norm(trial, axis=0), tol=1e-7) > len(kept):
            kept.append(int(column))
    return kept
