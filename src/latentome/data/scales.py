"""What kind of numbers a table holds. `values` is patients x features, and may hold NaN."""

import numpy as np

from latentome.data.counts import LARGEST_LOG, is_whole

EXPRESSION_SCALES = {
    "counts": "raw counts",
    "linear": "unlogged values, such as TPM",
    "log": "log values",
    "centred": "z-scores or log ratios",
    "skewed": "z-scores of unlogged values",
}
SCALES = EXPRESSION_SCALES | {
    "beta": "beta values",
    "m": "M-values",
    "calls": "calls from -2 to 2",
    "ratios": "log ratios",
    "mutated": "0 or 1 for each gene",
}
# A beta value of 0.9998.
_LARGEST_M = 12


def varies(values: np.ndarray) -> np.ndarray:
    """For each column."""
    return np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)


def expression_scale(values: np.ndarray) -> str:
    """No feature may be constant."""
    means = np.nanmean(values, axis=0)
    deviations = np.nanstd(values, axis=0)
    if np.mean(np.nanmin(values, axis=0) < 0) > 0.5 and np.median(np.abs(means) / deviations) < 0.7:
        skewness = np.nanmean(((values - means) / deviations) ** 3, axis=0)
        return "skewed" if np.median(skewness) > 1 else "centred"
    if np.nanmean(values > LARGEST_LOG) < 0.001:
        return "log"
    return "counts" if is_whole(values).all() and not (values < 0).any() else "linear"


def methylation_scale(values: np.ndarray) -> str:
    return "m" if ((values < 0) | (values > 1)).any() else "beta"


def copy_number_scale(values: np.ndarray) -> str:
    return "calls" if is_whole(values).all() else "ratios"


def are_marks(values: np.ndarray) -> bool:
    return bool(np.isin(_known(values), (0, 1)).all())


def are_calls(values: np.ndarray) -> bool:
    return bool(np.isin(_known(values), (-2, -1, 0, 1, 2)).all())


def are_log_ratios(values: np.ndarray) -> bool:
    """Of copy number: most of a genome is near its usual number, on either side. Half of all z-scores are past 0.67."""
    known = _known(values)
    return bool(np.median(np.abs(known)) < 0.5 and np.mean(known < 0) > 0.05 and not is_whole(known[None])[0])


def are_beta_values(values: np.ndarray) -> bool:
    """Other fractions differ: shares of a total are tiny, and rescaled values reach 1 in every row or column."""
    known = _known(values)
    is_rescaled = max((values == 1).any(axis=axis).mean() for axis in (0, 1)) == 1 and np.mean(known == 1) < 0.1
    return bool(known.min() >= 0 and known.max() <= 1 and known.mean() > 0.02 and not is_rescaled)


def are_m_values(values: np.ndarray) -> bool:
    """Many sites are less than half methylated, and so below zero."""
    known = _known(values)
    return bool(np.mean(known < 0) > 0.1 and np.mean(np.abs(known) > _LARGEST_M) < 0.001)


def _known(values: np.ndarray) -> np.ndarray:
    return values[~np.isnan(values)]
