"""Regressions of proteins and labels on the principal components of all cells, to average with the heads.

A network learns its targets partly by heart; these smooth predictors do not, and their mistakes are other ones.
"""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
import torch
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel

from latentome.cells.network.posterior import Posterior
from latentome.cells.network.sparse import sparse_product
from latentome.data.rows import pattern_numbers
from latentome.stats.components import truncated_svd
from latentome.stats.logistic import slopes_and_biases
from latentome.training.runtime import one_thread

_ROWS_AT_ONCE = 10_000
_N_COMPONENTS = 30
_POSTERIORS_TO_SCALE_BY = 6
_N_LANDMARKS = 300
_KERNEL_SHARPNESS = 0.7
_RIDGE = 0.5


@dataclass(frozen=True)
class Components:
    """A cell's scores are its principal components, its log depth, and the denoised levels of the marker genes."""

    axes: np.ndarray
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    @one_thread()
    def fit(cls, posteriors: list[Posterior]) -> "Components":
        inputs = sparse.vstack([cells.inputs for cells in posteriors], format="csr")
        # One axis more, since the first of an uncentred matrix is its mean.
        n_axes = min(_N_COMPONENTS + 1, *inputs.shape)
        _, _, rows = truncated_svd(inputs, n_axes, n_rounds=3)
        axes = np.ascontiguousarray(rows.T)
        raw = np.vstack([_raw_scores(cells, axes) for cells in posteriors[:_POSTERIORS_TO_SCALE_BY]])
        components, depth, markers = np.split(raw.std(axis=0).clip(0.1), [axes.shape[1], axes.shape[1] + 1])
        # The three parts get the total spreads 1, 0.2 and 0.6.
        scale = [np.full_like(components, np.linalg.norm(components)), depth / 0.2, markers * len(markers) ** 0.5 / 0.6]
        return cls(axes, raw.mean(axis=0), np.concatenate(scale))

    def scores(self, cells: Posterior) -> np.ndarray:
        return ((_raw_scores(cells, self.axes) - self.centre) / self.scale).astype(np.float32)


def _raw_scores(cells: Posterior, axes: np.ndarray) -> np.ndarray:
    on_device = torch.tensor(axes, device=cells.device)
    components = sparse_product(cells.inputs, on_device) + cells.filled @ on_device[cells.missing]
    parts = [components.cpu().numpy(), cells.log_depth.cpu().numpy()]
    if cells.model.sizes.markers:
        parts.append(cells.marker_levels())
    return np.column_stack(parts)


@dataclass(frozen=True)
class KernelRidge:
    """On cluster centres (the Nyström method), so that the model holds no cell."""

    landmarks: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    sharpness: float

    @staticmethod
    def landmarks_of(scores: np.ndarray) -> np.ndarray:
        scores = scores[:: 1 + len(scores) // _ROWS_AT_ONCE]
        n_landmarks = max(2, min(_N_LANDMARKS, len(np.unique(scores, axis=0)) // 5))
        return KMeans(n_landmarks, init="random", n_init=1, max_iter=5, random_state=0).fit(scores).cluster_centers_

    @classmethod
    def fit(cls, landmarks: np.ndarray, scores: np.ndarray, values: np.ndarray) -> "KernelRidge":
        """`values` is cells x proteins, NaN where not measured."""
        features = rbf_kernel(scores.astype(float), landmarks, gamma=_KERNEL_SHARPNESS)
        penalty = rbf_kernel(landmarks.astype(float), landmarks, gamma=_KERNEL_SHARPNESS)
        penalty = _RIDGE * penalty + 1e-6 * np.eye(len(landmarks))
        means = np.nanmean(values, axis=0)
        weights = np.zeros((len(landmarks), values.shape[1]))
        is_measured = ~np.isnan(values.T)
        panel_of = pattern_numbers(is_measured)
        for panel in range(panel_of.max() + 1):
            columns = panel_of == panel
            measured = is_measured[columns.argmax()]
            rows = features[measured]
            factor = scipy.linalg.cho_factor(rows.T @ rows + penalty)
            weights[:, columns] = scipy.linalg.cho_solve(factor, rows.T @ (values[measured] - means)[:, columns])
        return cls(landmarks, weights, means, _KERNEL_SHARPNESS)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        parts = np.array_split(scores, 1 + len(scores) // _ROWS_AT_ONCE)
        kernels = (rbf_kernel(part.astype(float), self.landmarks, gamma=self.sharpness) for part in parts)
        return np.vstack([(kernel @ self.weights + self.means).astype(np.float32) for kernel in kernels])


@dataclass(frozen=True)
class LinearClassifier:
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, classes: np.ndarray, *, inverse_penalty: float = 100.0) -> "LinearClassifier":
        """Every class from 0 up has a row."""
        # Weighing every row by C is the same as setting C, which scikit-learn 1.10 has renamed.
        row_weights = np.full(len(classes), inverse_penalty)
        fitted = LogisticRegression(class_weight="balanced", max_iter=5000, tol=1e-3).fit(scores, classes, row_weights)
        return cls(*slopes_and_biases(fitted))

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.weights + self.biases
