"""Principal components, and rows at unit length."""

from typing import Any

import numpy as np
import scipy.linalg

_LARGEST_EXACT = 1000


def principal_axes(centred: np.ndarray, n_axes: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `n_axes` axes as the columns of (features, axes), and their singular values, largest first."""
    side = min(centred.shape)
    n_axes = min(n_axes, side)
    if side > _LARGEST_EXACT:
        _, singular, rows = truncated_svd(centred, n_axes, n_rounds=4)
        axes = rows.T
    else:
        is_wide = side < centred.shape[1]
        gram = centred @ centred.T if is_wide else centred.T @ centred
        values, vectors = scipy.linalg.eigh(gram, driver="evd")
        singular = np.sqrt(values[::-1][:n_axes].clip(1e-30))
        vectors = vectors[:, ::-1][:, :n_axes]
        axes = centred.T @ vectors / singular if is_wide else vectors
    real = singular > 1e-3 * singular[0]
    # An axis has no sign of its own; fixing one keeps results the same for any order of the rows.
    signs = np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(n_axes)])
    return (axes * signs)[:, real], singular[real]


def truncated_svd(matrix: Any, n_axes: int, *, n_rounds: int, seed: int = 0) -> tuple[np.ndarray, ...]:
    """The leading left vectors, singular values and right vectors of a dense or sparse matrix, by random projection."""
    # Predicting does without scikit-learn, which is slow to import.
    from sklearn.utils.extmath import randomized_svd

    return randomized_svd(matrix, n_axes, n_iter=n_rounds, random_state=seed)


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1e-12)


def plane_of(rows: np.ndarray) -> np.ndarray:
    """The first two principal components, with zeros for any that the rows lack."""
    centred = rows - rows.mean(axis=0)
    scores = centred @ principal_axes(centred, 2)[0]
    return np.pad(scores, ((0, 0), (0, 2 - scores.shape[1])))
