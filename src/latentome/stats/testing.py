"""Tests of association, and corrections for making many."""

import numpy as np
import scipy

from latentome.stats.clusters import cross_table

LARGEST_FDR = 0.05


def holm(p: np.ndarray) -> np.ndarray:
    from statsmodels.stats.multitest import multipletests

    return multipletests(p, method="holm")[1]


def false_discovery_rate(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's. NaN is no test, and stays."""
    rates = np.full(len(p), np.nan)
    if (is_tested := ~np.isnan(p)).any():
        rates[is_tested] = scipy.stats.false_discovery_control(p[is_tested])
    return rates


def cramers_v(first: np.ndarray, second: np.ndarray) -> float:
    """With Bergsma's (2013) correction for bias."""
    table = _table_of(first, second)
    if table is None:
        return 0.0
    size = len(first)
    freedom = np.array(table.shape) - 1
    excess = max(0, _chi_squares(table) / size - freedom.prod() / (size - 1))
    largest = (freedom - freedom**2 / (size - 1)).min()
    return min(1.0, float(np.sqrt(excess / largest)))


def categorical_association(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Cramér's V, and a permutation p, which holds for sparse tables."""
    table = _table_of(first, second)
    if table is None:
        return 0.0, 1.0
    shuffled = scipy.stats.random_table(table.sum(axis=1), table.sum(axis=0))
    chi_squares = _chi_squares(np.vstack([table[None], shuffled.rvs(1999, random_state=np.random.default_rng(0))]))
    return cramers_v(first, second), float(np.mean(chi_squares >= chi_squares[0] - 1e-9))


def _table_of(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """None if either has one value, or a value of its own for every row."""
    table = cross_table(*(np.unique(values, return_inverse=True)[1] for values in (first, second)))
    return None if min(table.shape) < 2 or max(table.shape) == len(first) else table


def _chi_squares(tables: np.ndarray) -> np.ndarray:
    rows = tables.sum(axis=-1, keepdims=True)
    expected = rows * tables.sum(axis=-2, keepdims=True) / rows.sum(axis=-2, keepdims=True)
    return (np.square(tables - expected) / expected).sum(axis=(-2, -1))


def numeric_association(groups: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """The correlation ratio of the ranks, from 0 to 1, and the Kruskal-Wallis p."""
    if len(set(groups)) < 2 or np.ptp(values) == 0:
        return 0.0, 1.0
    test = scipy.stats.kruskal(*(values[groups == group] for group in np.unique(groups)))
    return float(np.sqrt(max(0, test.statistic) / (len(values) - 1))), float(test.pvalue)
