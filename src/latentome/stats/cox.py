"""Cox's proportional hazards model, with Efron's rule for ties."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy.optimize import minimize
from scipy.special import chdtrc, ndtr, ndtri

from latentome.stats.mixed import independent_columns
from latentome.stats.survival import concordance

_Z_95 = ndtri(0.975)


@dataclass(frozen=True)
class CoxFit:
    """`terms` has, by column of the design: `hazard_ratio`, `lower`, `upper`, `p` and `proportional_hazards_p`.

    A term whose estimate runs off to infinity, as that of a group with no events does, has NaN there.
    """

    terms: pd.DataFrame
    log_likelihood: float
    n_parameters: int
    concordance: float


def fit_cox(time: np.ndarray, event: np.ndarray, design: pd.DataFrame, strata: np.ndarray) -> CoxFit:
    """Each stratum has its own baseline hazard. Columns that the strata or earlier columns determine are left out."""
    from statsmodels.duration.hazard_regression import PHReg

    within = design - design.groupby(strata).transform("first") if design.shape[1] else design
    design = design.iloc[:, independent_columns(within.to_numpy(float))]
    spread = design.std().to_numpy()
    standard = (design - design.mean()).to_numpy(float) / spread if design.shape[1] else np.zeros((len(time), 1))
    model = PHReg(time, standard, status=event, strata=strata, ties="efron")
    if not design.shape[1]:
        return CoxFit(pd.DataFrame(), float(model.loglike(np.zeros(1))), 0, 0.5)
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
    residuals = np.zeros(standard.shape)
    for stratum in np.unique(strata):
        rows = strata == stratum
        residuals[rows] = _schoenfeld_residuals(time[rows], standard[rows], estimate)
    died = event > 0
    columns["proportional_hazards_p"] = _proportionality_p(time[died], residuals[died], covariance) * finite
    return CoxFit(
        terms=pd.DataFrame(columns, design.columns),
        log_likelihood=float(model.loglike(estimate)),
        n_parameters=len(spread),
        concordance=concordance(time, event, (standard * estimate).sum(axis=1), strata),
    )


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


def _schoenfeld_residuals(time: np.ndarray, design: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Each patient's terms, less their mean among those still at risk, as weighted by risk."""
    order = np.argsort(-time, kind="stable")
    risk = np.exp(design[order] @ estimate)[:, None]
    last_at_risk = np.searchsorted(-time[order], -time, side="right") - 1
    return design - ((design[order] * risk).cumsum(axis=0) / risk.cumsum(axis=0))[last_at_risk]


def _proportionality_p(time: np.ndarray, residuals: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Whether the events' scaled residuals trend with the rank of time (Grambsch and Therneau 1994)."""
    ranks = scipy.stats.rankdata(time) - (len(time) + 1) / 2
    variances = (covariance.diagonal() * (ranks @ ranks)).clip(1e-30)
    return chdtrc(1, len(time) * (ranks @ residuals @ covariance) ** 2 / variances)
