"""What each member of the ensemble reads, and what it must reconstruct.

It reads the principal components of some of the features. It reconstructs a row's place in a diffusion map:
distance along the neighbour graph follows groups of any shape, and plays down the broad gradients (such as the
share of stroma in a tumour) that rule the principal components.
"""

import numpy as np
from scipy import sparse

from latentome.stats.components import principal_axes, truncated_svd, unit_rows

_N_NEIGHBOURS = 25
_N_CLOSE_NEIGHBOURS = 8
_DIFFUSION_STEPS = 8
_ROWS_PER_DIMENSION = 5
# Keeps a direction in which neighbours hardly differ from ruling all others.
_LEAST_SCATTER = 0.2


def random_projection(
    scores: np.ndarray, axes: np.ndarray, *, n_axes: int, feature_share: float, power: float, rng: np.random.Generator
) -> np.ndarray:
    """From `scores` on the principal `axes`, (features, axes), to the components of a random share of the features.

    These are scaled by their singular values to `power`: between whitening (0), which lets noise in, and plain
    scores (1), which the first few rule.
    """
    kept = axes[rng.permutation(len(axes))[: int(np.ceil(feature_share * len(axes)))]]
    values, vectors = np.linalg.eigh(kept.T @ kept)
    on_kept_features = vectors * np.sqrt(values.clip(0))
    own_axes, singular = principal_axes(scores @ on_kept_features, n_axes)
    projection = np.zeros((scores.shape[1], n_axes), np.float32)
    projection[:, : len(singular)] = on_kept_features @ own_axes * singular ** (power - 1)
    return projection


def sharpened(scores: np.ndarray, projection: np.ndarray, n_leading: int) -> np.ndarray:
    """`projection`, stretched along those of its `n_leading` directions in which neighbours differ least.

    Neighbours seldom lie across a gap, but do lie along a gradient. So the inverse of the scatter between neighbours
    brings out groups (Art, Gnanadesikan and Kettenring 1982).
    """
    components = scores @ projection
    n_leading = min(n_leading, int(components.any(axis=0).sum()), len(scores) // _ROWS_PER_DIMENSION)
    if not n_leading:
        return projection
    spreads = components[:, :n_leading].std(axis=0).clip(1e-12)
    white = components[:, :n_leading] / spreads
    n_close = min(_N_CLOSE_NEIGHBOURS, 2 + len(scores) // 10)
    nearest, _ = _nearest(unit_rows(components).astype(np.float32), n_close)
    steps = (white[:, None] - white[nearest]).reshape(-1, n_leading)
    values, vectors = np.linalg.eigh(steps.T @ steps / (2 * len(steps)))
    stretch = vectors / (values + _LEAST_SCATTER) ** 2
    # The stretched components count as much, in all, as the plain ones.
    stretch *= np.linalg.norm(components) / np.linalg.norm(white @ stretch) / spreads[:, None]
    values, vectors = np.linalg.eigh(np.eye(n_leading) + stretch @ stretch.T)
    leading = projection[:, :n_leading] @ (vectors * np.sqrt(values)) @ vectors.T
    return np.hstack([leading, projection[:, n_leading:]], dtype=np.float32)


def diffusion_map(directions: np.ndarray, n_coordinates: int, seed: int) -> np.ndarray:
    """Coordinates at unit length for rows at unit length (Coifman and Lafon 2006)."""
    step = _neighbour_weights(directions)
    graph = (step + step.T) / 2
    degree = graph.sum(axis=1)
    scale = sparse.diags_array(degree**-0.5)
    n_kept = min(n_coordinates, len(directions) - 1)
    vectors, values, _ = truncated_svd(scale @ graph @ scale, n_kept, n_rounds=5, seed=seed)
    walk = scale @ vectors * values ** (_DIFFUSION_STEPS - 1)
    coordinates = np.zeros((len(directions), n_coordinates), np.float32)
    coordinates[:, :n_kept] = unit_rows(step @ (walk - np.average(walk, axis=0, weights=degree)))
    return coordinates


def _neighbour_weights(directions: np.ndarray) -> sparse.csr_array:
    """Rows sum to one. Weights fall to zero at the last neighbour, so a group of fewer rows still holds together."""
    n_rows = len(directions)
    count = min(_N_NEIGHBOURS, max(2, n_rows // 6)) + 1
    nearest, closeness = _nearest(directions, count)
    weights = closeness - closeness.min(axis=1, keepdims=True) + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    return sparse.csr_array((weights.ravel(), nearest.ravel(), np.arange(n_rows + 1) * count), (n_rows, n_rows))


def _nearest(directions: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For rows at unit length: each one's `count` nearest other rows, and their cosines with it."""
    similarity = directions @ directions.T
    np.fill_diagonal(similarity, -1)
    nearest = np.argpartition(similarity, -count, axis=1)[:, -count:]
    return nearest, np.take_along_axis(similarity, nearest, axis=1)
