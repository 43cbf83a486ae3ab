"""Cox's proportional hazards model, with Efron's rule for ties."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.optimize import minimize
from scipy.special import chdtrc, ndtr, ndtri

_Z_95 = ndtri(0.975)


@dataclass(frozen=True)
class CoxFit:
    """`terms` has, by column of the design: `hazard_ratio`, `lower`, `upper`, `p` and `proportional_hazards_p`.

    A term whose estimate runs off to infinity, as that of a group with no events does, has NaN there.
    """

    terms: pd.DataFrame
    log_likelihood: float
    n_parameters: int


def fit_cox(time: np.ndarray, event: np.ndarray, design: pd.DataFrame) -> CoxFit:
    """Columns that are constant, or that the ones before them determine, are left out."""
    from statsmodels.duration.hazard_regression import PHReg

    design = design.iloc[:, _independent_columns(design.to_numpy(float))]
    spread = design.std().to_numpy()
    standard = (design - design.mean()).to_numpy(float) / spread if design.shape[1] else np.zeros((len(time), 1))
    model = PHReg(time, standard, status=event, ties="efron")
    if not design.shape[1]:
        return CoxFit(pd.DataFrame(), float(model.loglike(np.zeros(1))), 0)
    with warnings.catch_warnings():
        # An estimate that does not converge is found below, by its standard error.
        warnings.simplefilter("ignore")
        estimate = _maximise(model, len(spread))
    covariance = np.linalg.pinv(-model.hessian(estimate), rcond=1e-15)
    error = np.sqrt(covariance.diagonal().clip(1e-30))
    finite = np.where(error < 10, 1, np.nan)
    columns = {
        name: np.exp((estimate + side * _Z_95 * error) * finite / spread)
        for name, side in (("hazard_ratio", 0), ("lower", -1), ("upper", 1))
    }
    columns["p"] = 2 * ndtr(-np.abs(estimate / error)) * finite
    columns["proportional_hazards_p"] = _proportionality_p(time, event, standard, estimate, covariance) * finite
    return CoxFit(pd.DataFrame(columns, design.columns), float(model.loglike(estimate)), len(spread))


def likelihood_ratio(fuller: CoxFit, simpler: CoxFit) -> tuple[float, int, float]:
    """The chi-square statistic, its degrees of freedom and its p-value."""
    gain = max(0.0, 2 * (fuller.log_likelihood - simpler.log_likelihood))
    freedom = fuller.n_parameters - simpler.n_parameters
    return gain, freedom, float(chdtrc(freedom, gain)) if freedom > 0 else 1.0


def _maximise(model: Any, n_terms: int) -> np.ndarray:
    """In a trust region: plain Newton steps overshoot to NaN when a group has no events."""
    return minimize(
        lambda estimate: -model.loglike(estimate),
        np.zeros(n_terms),
        jac=lambda estimate: -model.score(estimate),
        hess=lambda estimate: -model.hessian(estimate),
        method="trust-exact",
        options={"gtol": 1e-6, "maxiter": 60},
    ).x


def _independent_columns(design: np.ndarray) -> list[int]:
    centred = design - design.mean(axis=0)
    kept = list[int]()
    for column in np.flatnonzero(np.ptp(design, axis=0) > 0):
        trial = centred[:, [*kept, column]]
        if np.linalg.matrix_rank(trial / np.linalg.norm(trial, axis=0), tol=1e-7) > len(kept):
            kept.append(int(column))
    return kept


def _proportionality_p(
    time: np.ndarray, event: np.ndarray, design: np.ndarray, estimate: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Whether the scaled Schoenfeld residuals trend with the rank of time (Grambsch and Therneau 1994)."""
    order = np.argsort(-time, kind="stable")
    time = time[order]
    died = event[order] > 0
    design = design[order]
    risk = np.exp(design @ estimate)[:, None]
    last_at_risk = np.searchsorted(-time, -time[died], side="right") - 1
    residuals = design[died] - ((design * risk).cumsum(axis=0) / risk.cumsum(axis=0))[last_at_risk]
    ranks = scipy.stats.rankdata(time[died]) - (died.sum() + 1) / 2
    statistic = (
        died.sum() * (ranks @ residuals @ covariance) ** 2 / (covariance.diagonal() * (ranks @ ranks)).clip(1e-30)
    )
    return chdtrc(1, statistic)
