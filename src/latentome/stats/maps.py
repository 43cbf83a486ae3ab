"""Laying rows out on a plane, for pictures only."""

import numpy as np
import pandas as pd

from latentome.stats.components import plane_of
from latentome.threads import allowed_threads

MOST_POINTS = 3000
_LEAST_OF_A_CLASS = 25
# With equal weights, these give about the map that a perplexity of 30 does (Böhm et al. 2022), in fewer steps.
_N_NEIGHBOURS = 15


def rows_to_show(n_rows: int, classes: pd.Series | None, most: int = MOST_POINTS) -> np.ndarray:
    """A random sample, in rising order, that no rare class is missing from."""
    order = np.random.default_rng(0).permutation(n_rows)
    if classes is None or n_rows <= most:
        return np.sort(order[:most])
    ranks = pd.Series(order).groupby(pd.factorize(classes)[0][order]).cumcount()
    return np.union1d(order[:most], order[ranks < _LEAST_OF_A_CLASS])


def tsne(rows: np.ndarray) -> np.ndarray:
    """A handful of rows is shown on its principal components."""
    start = plane_of(rows)
    if len(rows) < 10 or not start.any():
        return start
    from openTSNE import TSNE, affinity, nearest_neighbors

    start = 1e-4 * (start / start[:, 0].std() + np.random.default_rng(0).normal(0, 0.01, start.shape))
    # Left to choose the search for neighbours, openTSNE imports numba wherever that is installed.
    neighbours = nearest_neighbors.Sklearn(rows, k=min(_N_NEIGHBOURS, len(rows) // 3))
    layout = TSNE(
        early_exaggeration_iter=30,
        n_iter=100,
        theta=1.0,
        initialization=start,
        negative_gradient_method="bh",
        n_jobs=allowed_threads(),
        random_state=0,
    )
    return np.asarray(layout.fit(affinities=affinity.Uniform(knn_index=neighbours, symmetrize="mean")))
