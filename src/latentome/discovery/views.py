"""What each member of the ensemble sees: a diffusion map of some of the rows, on some of the features.

Distance along the neighbour graph follows groups of any shape, and plays down the broad gradients (such as
the share of stroma in a tumour) that dominate the principal components.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from latentome.stats.components import principal_axes, unit_rows

N_COORDINATES = 16
_N_AXES = 50
_N_NEIGHBOURS = 25
_FEATURE_SHARE = 0.7
# Between whitening (0), which lets noise in, and plain scores (1), which the first axes rule.
_SINGULAR_POWER = 0.4
_DIFFUSION_STEPS = 4


@dataclass(frozen=True)
class View:
    """`reference` numbers the rows that the map was made of, and `coordinates` places each of them."""

    reference: np.ndarray
    projection: np.ndarray
    coordinates: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, axes: np.ndarray, reference: np.ndarray, rng: np.random.Generator) -> "View":
        """`scores` are all rows on the principal `axes`, (features, axes), of the whole data."""
        kept = axes[rng.permutation(len(axes))[: int(np.ceil(_FEATURE_SHARE * len(axes)))]]
        values, vectors = np.linalg.eigh(kept.T @ kept)
        on_kept_features = vectors * np.sqrt(values.clip(0))
        own_axes, singular = principal_axes(scores[reference] @ on_kept_features, _N_AXES)
        projection = np.zeros((scores.shape[1], _N_AXES), np.float32)
        projection[:, : len(singular)] = on_kept_features @ own_axes * singular ** (_SINGULAR_POWER - 1)

        directions = unit_rows(scores[reference] @ projection)
        similarity = directions @ directions.T
        np.fill_diagonal(similarity, -1)
        graph = _neighbour_weights(similarity)
        graph = (graph + graph.T) / 2
        degree = graph.sum(axis=1)
        scale = sparse.diags_array(degree**-0.5)
        n_kept = min(N_COORDINATES, len(reference) - 1)
        vectors, values, _ = randomized_svd(scale @ graph @ scale, n_kept, n_iter=5, random_state=rng.integers(2**31))
        walk = scale @ vectors * values ** (_DIFFUSION_STEPS - 1)
        coordinates = np.zeros((len(reference), N_COORDINATES), np.float32)
        coordinates[:, :n_kept] = walk - np.average(walk, axis=0, weights=degree)
        return cls(reference, projection, coordinates)

    def place(self, scores: np.ndarray, training_scores: np.ndarray) -> np.ndarray:
        """Any rows' coordinates: the last step of the diffusion, to their neighbours among the reference rows."""
        query, reference = (unit_rows(rows @ self.projection) for rows in (scores, training_scores[self.reference]))
        return unit_rows(_neighbour_weights(query @ reference.T) @ self.coordinates)


def _neighbour_weights(similarity: np.ndarray) -> sparse.csr_array:
    """Rows sum to one. A weight falls to zero as the neighbour drops out, so rounding cannot cause a jump."""
    n_rows, n_reference = similarity.shape
    count = min(_N_NEIGHBOURS, max(2, n_reference // 4)) + 1
    nearest = np.argpartition(similarity, -count, axis=1)[:, -count:]
    closeness = np.take_along_axis(similarity, nearest, axis=1)
    ranked = np.sort(closeness, axis=1)
    # The nearest counts as the second does: a reference row is its own nearest, and is to be placed as a new one is.
    weights = np.minimum(closeness, ranked[:, -2:-1]) - ranked[:, :1] + 1e-9
    weights /= weights.sum(axis=1, keepdims=True)
    return sparse.csr_array((weights.ravel(), nearest.ravel(), np.arange(n_rows + 1) * count), similarity.shape)
