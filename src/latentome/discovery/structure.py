"""The test for structure: whether rows clump more than draws from one Gaussian do."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import stdtr

from latentome.stats.components import principal_axes, unit_rows

LEVEL = 0.01
_LEAST_ROWS = 16
_DIMENSIONS = (4, 8, 12)
_ROWS_PER_DIMENSION = 3
_N_NEIGHBOURS = 6
# Many rows are tested in blocks, since the work grows with the square of a block's size.
_LARGEST_BLOCK = 150
_MOST_BLOCKS = 6
_N_NULL_DRAWS = 40


@dataclass(frozen=True)
class Structure:
    """How many standard `deviations` closer neighbours are than under the null, and the p-value of that."""

    deviations: float
    p: float


def structure_of(scores: np.ndarray) -> Structure:
    """Test the rows against one Gaussian, of any covariance. With too few rows to tell, p is 1.

    The whitened principal components of every Gaussian have one distribution, so the null needs no covariance.
    Only directions from a robust centre count, which makes heavy tails and a few outliers no structure.
    """
    rows = scores[np.random.default_rng(0).permutation(len(scores))[: _MOST_BLOCKS * _LARGEST_BLOCK]].astype(float)
    rows -= rows.mean(axis=0)
    if len(rows) < _LEAST_ROWS or not rows.any():
        return Structure(0.0, 1.0)
    components = rows @ principal_axes(rows, max(_DIMENSIONS))[0]
    n_blocks = -(-len(rows) // _LARGEST_BLOCK)
    size = len(rows) // n_blocks
    most = min(components.shape[1], size // _ROWS_PER_DIMENSION)
    if most < 2:
        return Structure(0.0, 1.0)
    dimensions = tuple(sorted({min(wanted, most) for wanted in _DIMENSIONS}))
    found = _spacing(components[: n_blocks * size].reshape(n_blocks, size, -1), dimensions)
    mean, deviation = _null(size, dimensions)
    deviations = (mean - found.mean()) / (deviation * np.sqrt(1 / n_blocks + 1 / _N_NULL_DRAWS))
    return Structure(float(deviations), float(stdtr(_N_NULL_DRAWS - 1, -deviations)))


@cache
def _null(n_rows: int, dimensions: tuple[int, ...]) -> tuple[float, float]:
    draws = _spacing(np.random.default_rng(1).standard_normal((_N_NULL_DRAWS, n_rows, max(dimensions))), dimensions)
    return float(draws.mean()), float(draws.std(ddof=1))


def _spacing(blocks: np.ndarray, dimensions: tuple[int, ...]) -> np.ndarray:
    """For each block: the mean log distance from a row's direction to those of its nearest neighbours."""
    total = np.zeros(len(blocks))
    for count in dimensions:
        directions = _directions(blocks[..., :count].astype(np.float32))
        distances = np.sort(1 - directions @ directions.swapaxes(1, 2), axis=-1)[..., 1 : _N_NEIGHBOURS + 1]
        # Distances vary less in more dimensions, and so need more weight to count alike.
        total += count * np.log(distances.mean(axis=-1).clip(1e-6)).mean(axis=-1)
    return total


def _directions(blocks: np.ndarray) -> np.ndarray:
    """Rows at unit length, after the robust centring and whitening of Hettmansperger and Randles (2002)."""
    blocks = (blocks - np.median(blocks, axis=1, keepdims=True)) / blocks.std(axis=1, keepdims=True).clip(1e-12)
    for _ in range(8):
        weights = 1 / np.linalg.norm(blocks, axis=-1, keepdims=True).clip(1e-6)
        blocks = blocks - (weights * blocks).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        directions = unit_rows(blocks)
        values, vectors = np.linalg.eigh(directions.swapaxes(1, 2) @ directions)
        blocks = blocks @ vectors / np.sqrt((values / values[:, -1:].clip(1e-12)).clip(1e-6))[:, None]
    return unit_rows(blocks)
