"""How well two sets of labels agree."""

import numpy as np
from scipy.optimize import linear_sum_assignment


def cross_table(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of labels numbered from 0."""
    shape = first.max() + 1, second.max() + 1
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def matched_to(reference: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`labels`, each renumbered as the class of `reference` that the best one-to-one matching gives it, or -1."""
    own, other = linear_sum_assignment(-cross_table(labels, reference))
    numbers = np.full(labels.max() + 1, -1)
    numbers[own] = other
    return numbers[labels]


def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """Of labels numbered from 0. scikit-learn's spends ten times as long on checking them."""
    table = cross_table(first, second)
    both, rows, columns, pairs = (
        np.sum(n * (n - 1.0)) for n in (table, table.sum(axis=1), table.sum(axis=0), table.sum())
    )
    chance = rows * columns / pairs
    return float((both - chance) / max((rows + columns) / 2 - chance, 1e-12))


def clustering_accuracy(truth: np.ndarray, labels: np.ndarray) -> float:
    truth = np.unique(truth, return_inverse=True)[1]
    labels = np.unique(labels, return_inverse=True)[1]
    return float(np.mean(matched_to(truth, labels) == truth))


def agreement(truth: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    from sklearn import metrics

    return {
        "ARI": metrics.adjusted_rand_score(truth, labels),
        "AMI": metrics.adjusted_mutual_info_score(truth, labels),
        "NMI": metrics.normalized_mutual_info_score(truth, labels),
    }


def silhouette(rows: np.ndarray, labels: np.ndarray) -> float:
    """NaN for a single cluster."""
    from sklearn import metrics

    rows, labels = (values[:: 1 + len(values) // 5000] for values in (rows, labels))
    return float(metrics.silhouette_score(rows, labels)) if 1 < len(set(labels)) < len(labels) else np.nan
