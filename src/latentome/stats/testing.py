"""Tests of association, and corrections for making many."""

import numpy as np
from scipy import stats

from latentome.stats.clusters import cross_table


def holm(p: np.ndarray) -> np.ndarray:
    order = np.argsort(p)
    return np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)[np.argsort(order)]


def false_discovery_rate(p: np.ndarray) -> np.ndarray:
    """Benjamini and Hochberg's."""
    return stats.false_discovery_control(p) if len(p) else p


def categorical_association(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """Cramér's V with Bergsma's (2013) correction for bias, and a permutation p, which holds for sparse tables."""
    table = cross_table(*(np.unique(values, return_inverse=True)[1] for values in (first, second)))
    if min(table.shape) < 2 or max(table.shape) == len(first):
        return 0.0, 1.0
    margins, size, freedom = (table.sum(axis=1), table.sum(axis=0)), len(first), np.array(table.shape) - 1
    expected = np.outer(*margins) / size
    tables = np.vstack([table[None], stats.random_table(*margins).rvs(1999, random_state=np.random.default_rng(0))])
    chi_squares = (np.square(tables - expected) / expected).sum(axis=(1, 2))
    excess = max(0, chi_squares[0] / size - freedom.prod() / (size - 1))
    return min(1.0, float(np.sqrt(excess / (freedom - freedom**2 / (size - 1)).min()))), float(
        np.mean(chi_squares >= chi_squares[0] - 1e-9)
    )


def numeric_association(groups: np.ndarray, values: np.ndarray) -> tuple[float, float]:
    """The correlation ratio of the ranks, from 0 to 1, and the Kruskal-Wallis p."""
    if len(set(groups)) < 2 or np.ptp(values) == 0:
        return 0.0, 1.0
    test = stats.kruskal(*(values[groups == group] for group in np.unique(groups)))
    return float(np.sqrt(max(0, test.statistic) / (len(values) - 1))), float(test.pvalue)


def f_test(values: np.ndarray, tested: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """For each column of `values`, the p-value of the factor `tested` in a linear model that also has `blocks`."""
    fits = []
    for factors in ([blocks], [blocks, tested]):
        design = np.hstack([factor[:, None] == np.unique(factor) for factor in factors]).astype(float)
        coefficients, _, rank, _ = np.linalg.lstsq(design, values)
        fits.append((np.square(values - design @ coefficients).sum(axis=0), len(values) - rank))
    (simple, simple_freedom), (full, freedom) = fits
    if freedom < 1 or simple_freedom == freedom:
        return np.full(values.shape[1], np.nan)
    ratio = (simple - full).clip(0) / (simple_freedom - freedom) / (full / freedom).clip(1e-12)
    return stats.f.sf(ratio, simple_freedom - freedom, freedom)
