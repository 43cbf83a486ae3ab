"""Kaplan-Meier curves and the log-rank test. `time` and `event` (1, or 0 if censored) have a value for each patient."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from scipy.special import chdtrc, ndtr

LEAST_FOLLOWED = 10
# Few enough for the processor's cache.
_LABELS_AT_ONCE = 100_000
_PAIRS_AT_ONCE = 1_000_000


def kaplan_meier(time: np.ndarray, event: np.ndarray) -> pd.DataFrame:
    """By time, from 0: `survival`, its 95% log-log interval `lower` and `upper`, `at_risk` and `censored`.

    It `is_followed` while enough of the patients, with or without an event, would still be under observation. Past
    that, one event can halve the estimate.
    """
    estimate = scipy.stats.ecdf(scipy.stats.CensoredData.right_censored(time, event == 0)).sf
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        # SciPy warns that it has no interval where the estimate is 0 or 1. There the interval is the estimate itself.
        interval = estimate.confidence_interval(0.95, method="log-log")
    times, place = np.unique(np.append(time, 0), return_inverse=True)
    curve = pd.DataFrame({"survival": estimate.evaluate(times)}, pd.Index(times, name="time"))
    is_inside = curve["survival"].between(0, 1, inclusive="neither")
    curve["lower"] = np.where(is_inside, interval.low.evaluate(times), curve["survival"])
    curve["upper"] = np.where(is_inside, interval.high.evaluate(times), curve["survival"])
    leaving = np.bincount(place[:-1], minlength=len(times))
    curve["at_risk"] = leaving[::-1].cumsum()[::-1]
    curve["censored"] = np.bincount(place[:-1], event == 0, len(times))
    # Peto's effective sample size.
    observed = curve["at_risk"] / curve["survival"].shift(fill_value=1)
    curve["is_followed"] = observed >= min(LEAST_FOLLOWED, len(time) / 2)
    return curve


def median_survival(curve: pd.Series) -> float:
    """The first time at which a column of `kaplan_meier` is at or below a half; infinite if it never is."""
    return float(curve.index[curve <= 0.5 + 1e-12].to_numpy(float).min(initial=np.inf))


def survival_at(curve: pd.DataFrame, times: Sequence[float]) -> pd.DataFrame:
    """The columns of `kaplan_meier` but `censored`. Past the last follow-up, survival is not known."""
    rates = curve[["survival", "lower", "upper"]].reindex(pd.Index(times, float, name="time"), method="ffill")
    following = curve.index.searchsorted(list(times))
    at_risk = np.append(curve["at_risk"], 0)[following]
    rates.loc[(at_risk == 0) & (rates["survival"] > 0)] = np.nan
    # With no event yet, the usual interval has no width. This is the exact one for those still at risk.
    rates["lower"] = rates["lower"].mask(rates["survival"] == 1, 0.025 ** (1 / at_risk.clip(1)))
    is_followed = curve["is_followed"].to_numpy()[following.clip(max=len(curve) - 1)]
    return rates.assign(at_risk=at_risk, is_followed=is_followed & rates["survival"].notna())


def concordance(time: np.ndarray, event: np.ndarray, risk: np.ndarray, strata: np.ndarray) -> float:
    """Harrell's C: of the pairs in a stratum whose order of events is known, the share that `risk` has right."""
    n_pairs = n_in_order = 0.0
    for first in np.array_split(np.flatnonzero(event), 1 + len(time) * int(event.sum()) // _PAIRS_AT_ONCE):
        is_later = (time > time[first, None]) | ((time == time[first, None]) & (event == 0))
        is_later &= strata == strata[first, None]
        n_pairs += is_later.sum()
        n_in_order += (np.sign(risk[first, None] - risk) + 1).sum(where=is_later) / 2
    return float(n_in_order / n_pairs) if n_pairs else np.nan


@dataclass(frozen=True)
class LogRank:
    """`p` is by permutation and never zero. `chi_square_p` is the usual one, which is too small for small groups."""

    statistic: float
    chi_square_p: float
    p: float
    n_permutations: int

    @property
    def is_bound(self) -> bool:
        """Whether no permutation did as well, so that the true p may be far smaller."""
        return self.p * (self.n_permutations + 1) < 1.5


def log_rank(
    time: np.ndarray, event: np.ndarray, groups: np.ndarray, *, n_permutations: int = 9999, seed: int = 0
) -> LogRank:
    order = np.argsort(-time, kind="stable")
    names, codes = np.unique(groups[order], return_inverse=True)
    if len(names) < 2 or not event.any():
        return LogRank(0.0, 1.0, 1.0, n_permutations)
    risk = _RiskSets(time[order], event[order], len(names))
    observed = risk.statistics(codes[None])[0]
    rng = np.random.default_rng(seed)
    n_as_large = 0
    at_once = max(1, _LABELS_AT_ONCE // len(codes))
    for done in range(0, n_permutations, at_once):
        shuffled = rng.permuted(np.broadcast_to(codes, (min(at_once, n_permutations - done), len(codes))), axis=1)
        n_as_large += int((risk.statistics(shuffled) >= observed * (1 - 1e-9)).sum())
    return LogRank(
        float(observed),
        float(chdtrc(len(names) - 1, observed)),
        (n_as_large + 1) / (n_permutations + 1),
        n_permutations,
    )


def martingale_residuals(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Each patient's event, less the Nelson-Aalen hazard up to its time. A group's sum is the log-rank's O - E."""
    order = np.argsort(-time, kind="stable")
    return _RiskSets(time[order], event[order], 1).residuals[np.argsort(order)]


def observed_and_expected(
    time: np.ndarray, event: np.ndarray, groups: np.ndarray, n_groups: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's events, and those expected if all patients had one hazard. `groups` are numbered from 0."""
    observed = np.bincount(groups, event, n_groups)
    return observed, observed - np.bincount(groups, martingale_residuals(time, event), n_groups)


def relative_risk(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """With half an event added to both, so that a group with none has a finite log."""
    return (observed + 0.5) / (expected + 0.5)


def trend_p(time: np.ndarray, event: np.ndarray, risk: np.ndarray) -> float:
    """The one-sided p of the log-rank test for trend: that patients of higher `risk` have their events sooner."""
    residuals = martingale_residuals(time, event)
    centred = risk - risk.mean()
    variance = (centred @ centred) * (residuals @ residuals) / max(1, len(risk) - 1)
    return float(ndtr(-(centred @ residuals) / np.sqrt(variance))) if variance > 1e-12 else 0.5


class _RiskSets:
    """Patients are in falling order of time, so that those at risk at any event are the first so many."""

    def __init__(self, time: np.ndarray, event: np.ndarray, n_groups: int) -> None:
        times, deaths = np.unique(-time[event > 0], return_counts=True)
        self.at_risk = np.searchsorted(-time, times, side="right")
        self.weights = deaths * (self.at_risk - deaths) / (self.at_risk - 1).clip(1)
        # The first event time, from the latest, at which each patient is at risk.
        self.entry = np.searchsorted(self.at_risk, np.arange(len(time)), side="right")
        self.residuals = event - np.append((deaths / self.at_risk)[::-1].cumsum()[::-1], 0)[self.entry]
        self.n_groups = n_groups

    def statistics(self, codes: np.ndarray) -> np.ndarray:
        """The chi-square statistic for each row of `codes`, (labellings, patients)."""
        n_rows = len(codes)
        n_times = len(self.at_risk) + 1
        cells = codes + self.n_groups * np.arange(n_rows)[:, None]
        excess = np.bincount(cells.ravel(), np.tile(self.residuals, n_rows)).reshape(n_rows, -1)[:, :-1]
        entering = np.bincount((cells * n_times + self.entry).ravel(), minlength=n_rows * self.n_groups * n_times)
        shares = entering.reshape(n_rows, self.n_groups, n_times)[:, :-1, :-1].cumsum(axis=-1) / self.at_risk
        variance = -(shares * self.weights) @ shares.swapaxes(1, 2)
        # The small addition stands in for a pseudo-inverse when a group is gone before the first event.
        variance += (shares @ self.weights + 1e-12)[..., None] * np.eye(self.n_groups - 1)
        return (excess * np.linalg.solve(variance, excess[..., None])[..., 0]).sum(axis=1)
