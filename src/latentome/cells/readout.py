"""A second opinion for when few cells are labelled, from the principal components of all cells.

A network learns a few hundred labels by heart; these smooth predictors do not, and their mistakes are other ones.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, svds
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from latentome.cells.autoencoder import Reading

# With more labelled cells than this the network alone does as well.
MOST_LABELLED = 2000
_N_COMPONENTS = 30
_N_LANDMARKS = 300
_KERNEL_SHARPNESS = 0.7
_RIDGE = 0.5


@dataclass(frozen=True)
class Components:
    """Scores have a mean squared length of 1; the last of them is the cell's log depth."""

    axes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(cls, inputs: sparse.csr_matrix, log_depth: np.ndarray) -> "Components":
        mean = np.asarray(inputs.mean(axis=0)).ravel()
        centred = LinearOperator(
            inputs.shape,
            matvec=lambda vector: inputs @ vector.ravel() - mean @ vector.ravel(),
            rmatvec=lambda vector: inputs.T @ vector.ravel() - mean * vector.sum(),
            dtype=np.float32,
        )
        _, singular, axes = svds(centred, min(_N_COMPONENTS, min(inputs.shape) - 1), tol=1e-2, rng=0)
        spread = np.sqrt(np.sum(singular**2) / inputs.shape[0])
        scale = np.append(np.full(len(axes), spread), 5 * max(0.1, log_depth.std()))
        return cls(np.ascontiguousarray(axes.T), np.append(axes @ mean, log_depth.mean()), scale)

    def scores(self, cells: Reading) -> np.ndarray:
        projected = cells.inputs @ self.axes + cells.filled.cpu().numpy() @ self.axes[cells.missing]
        return (np.column_stack([projected, cells.log_depth.cpu().numpy()]) - self.centre) / self.scale


@dataclass(frozen=True)
class KernelRidge:
    """On cluster centres (the Nyström method), so that the model holds no cell."""

    landmarks: np.ndarray
    weights: np.ndarray
    means: np.ndarray

    @staticmethod
    def landmarks_of(scores: np.ndarray) -> np.ndarray:
        n_landmarks = max(2, min(_N_LANDMARKS, len(np.unique(scores, axis=0)) // 5))
        return KMeans(n_landmarks, init="random", n_init=1, max_iter=5, random_state=0).fit(scores).cluster_centers_

    @classmethod
    def fit(cls, landmarks: np.ndarray, scores: np.ndarray, values: np.ndarray) -> "KernelRidge":
        """`values` is cells x proteins, NaN where not measured."""
        features, penalty = (
            rbf_kernel(rows.astype(float), landmarks, gamma=_KERNEL_SHARPNESS) for rows in (scores, landmarks)
        )
        penalty = _RIDGE * penalty + 1e-6 * np.eye(len(landmarks))
        means, weights = np.nanmean(values, axis=0), np.zeros((len(landmarks), values.shape[1]))
        panels, panel_of = np.unique(~np.isnan(values.T), axis=0, return_inverse=True)
        for panel, measured in enumerate(panels):
            columns, rows = panel_of.ravel() == panel, features[measured]
            factor = scipy.linalg.cho_factor(rows.T @ rows + penalty)
            weights[:, columns] = scipy.linalg.cho_solve(factor, rows.T @ (values[measured] - means)[:, columns])
        return cls(landmarks, weights, means)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return rbf_kernel(scores, self.landmarks, gamma=_KERNEL_SHARPNESS) @ self.weights + self.means


@dataclass(frozen=True)
class LinearClassifier:
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, classes: np.ndarray, *, inverse_penalty: float = 100.0) -> "LinearClassifier":
        """Every class from 0 up has a row."""
        fitted = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=5000, tol=1e-3).fit(
            scores, classes
        )
        weights, biases = fitted.coef_.T, fitted.intercept_
        if len(biases) == 1:
            weights, biases = weights * [-0.5, 0.5], biases * np.array([-0.5, 0.5])
        return cls(weights, biases)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.weights + self.biases
