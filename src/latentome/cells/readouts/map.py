"""A map of the training cells on a plane, on which any cell has a place by itself."""

from dataclasses import dataclass

import numpy as np
from sklearn.cluster import KMeans

from latentome.data.rows import chunks
from latentome.discovery.centres import class_means
from latentome.stats.maps import tsne
from latentome.training.runtime import one_thread

_CELLS_PER_LANDMARK = 5
_CELLS_AT_ONCE = 4096


@dataclass(frozen=True)
class Map:
    """A landmark is the mean of a few cells that lie together in a t-SNE: in the embedding, and at their `places`.

    Landmarks farther than `reach` on the map from a cell's nearest one hardly count, or it would fall between islands.
    """

    landmarks: np.ndarray
    places: np.ndarray
    reach: float
    n_neighbours: int = 12
    # Weights fall with this power of the squared distance.
    sharpness: float = 2.0

    @classmethod
    def fit(cls, embedding: np.ndarray) -> "Map":
        places = tsne(embedding)
        count = max(1, len(np.unique(places, axis=0)) // _CELLS_PER_LANDMARK)
        with one_thread():
            groups = KMeans(count, init="random", n_init=1, max_iter=10, random_state=0).fit_predict(places)
        # A saved model holds no single cell's embedding.
        sizes = np.bincount(groups)
        is_kept = sizes >= min(2, sizes.max())
        landmarks, centres = (class_means(rows, groups, len(sizes))[is_kept] for rows in (embedding, places))
        return cls(landmarks.astype(np.float32), centres.astype(np.float32), max(float(places.std()) / 3, 1e-6))

    def place(self, embedding: np.ndarray) -> np.ndarray:
        """(cells, 2)"""
        return np.vstack([self._place(embedding[rows]) for rows in chunks(len(embedding), _CELLS_AT_ONCE)])

    def _place(self, embedding: np.ndarray) -> np.ndarray:
        squares = np.square(embedding).sum(axis=1, keepdims=True) + np.square(self.landmarks).sum(axis=1)
        squares -= 2 * embedding @ self.landmarks.T
        count = min(self.n_neighbours, len(self.landmarks))
        nearest = np.argpartition(squares, count - 1, axis=1)[:, :count]
        places = self.places[nearest]
        squares = np.take_along_axis(squares, nearest, axis=1).clip(1e-6)
        home = np.take_along_axis(places, squares.argmin(axis=1)[:, None, None], axis=1)
        weights = (squares.min(axis=1, keepdims=True) / squares) ** self.sharpness
        weights *= np.exp(-np.square((places - home) / self.reach).sum(axis=2))
        return np.asarray((weights[..., None] * places).sum(axis=1) / weights.sum(axis=1, keepdims=True), np.float32)
