"""What each member of the ensemble reads, and what it must reconstruct.

It reads the principal components of some of the features. It reconstructs a row's place in a diffusion map:
distance along the neighbour graph follows groups of any shape, and plays down the broad gradients (such as the
share of stroma in a tumour) that rule the principal components.
"""

import numpy as np
from scipy import sparse

from latentome.stats.components import principal_axes, truncated_svd, unit_rows

_N_NEIGHBOURS = 25
_DIFFUSION_STEPS = 8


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


def diffusion_map(directions: np.ndarray, n_coordinates: int, seed: int) -> np.ndarray:
    """Coordinates at unit length for rows at unit length (Coifman and Lafon 2006)."""
    similarity = directions @ directions.T
    np.fill_diagonal(similarity, -1)
    step = _neighbour_weights(similarity)
    graph = (step + step.T) / 2
    degree = graph.sum(axis=1)
    scale = sparse.diags_array(degree**-0.5)
    n_kept = min(n_coordinates, len(directions) - 1)
    vectors, values, _ = truncated_svd(scale @ graph @ scale, n_kept, n_rounds=5, seed=seed)
    walk = scale @ vectors * values ** (_DIFFUSION_STEPS - 1)
    coordinates = np.zeros((len(directions), n_coordinates), np.float32)
    coordinates[:, :n_kept] = unit_rows(step @ (walk - np.average(walk, axis=0, weights=degree)))
    return coordinates


def _neighbour_weights(similarity: np.ndarray) -> sparse.csr_array:
    """Rows sum to one. Weights fall to zero at the last neighbour, so a group of fewer rows still holds together."""
    count = min(_N_NEIGHBOURS, max(2, len(similarity) // 4)) + 1
    nearest = np.argpartition(similarity, -count, axis=1)[:, -count:]
    closeness = np.take_along_axis(similarity, nearest, axis=1)
    weights = closeness - closeness.min(axis=1, keepdims=True) + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    return sparse.csr_array(
        (weights.ravel(), nearest.ravel(), np.arange(len(similarity) + 1) * count), similarity.shape
    )
