"""Samples that are one measurement under several names. Each such group would pass for a subtype."""

import numpy as np
import pandas as pd

from latentome.data.counts import LARGEST_LOG
from latentome.data.rows import chunks
from latentome.errors import some
from latentome.progress import warn

_FEATURES_COMPARED = 1000
_LEAST_FEATURES = 20
_MOST_COPIES = 10
_ROWS_AT_ONCE = 1000
# A share of the squared distance to a near neighbour. Replicates of one tumour fall below it.
_NEAR_IDENTICAL = 0.1
_ROUNDING = 1e-4


def report_copies(values: np.ndarray, names: pd.Index, genes: np.ndarray | None = None) -> np.ndarray:
    """Warn of the samples (rows) that are near-identical to one whose name sorts first, and say which they are.

    `genes` are the columns to compare; by default all.
    """
    genes = np.arange(values.shape[1]) if genes is None else genes
    examined = values[:, genes[:: max(1, len(genes) // (2 * _FEATURES_COMPARED))]]
    is_copy = np.zeros(len(names), bool)
    pairs = []
    # Missing values count as the mean, which would make copies of samples that have few.
    n_measured = np.count_nonzero(~np.isnan(examined), axis=1)
    compared = np.flatnonzero(n_measured >= n_measured.max(initial=0) / 2)
    for group in _groups_of_copies(examined[compared]):
        first, *copies = sorted(compared[group], key=lambda row: str(names[row]))
        is_copy[copies] = True
        pairs += [f"{names[copy]} = {names[first]}" for copy in copies]
    if pairs:
        warn(
            f"{len(pairs):,} samples are near-identical to others ({some(sorted(pairs), 3)}). A fit counts each such "
            "group once, but tests of the subtypes count every sample: remove any that are the same patient's."
        )
    return is_copy


def _groups_of_copies(values: np.ndarray) -> list[list[int]]:
    points = _comparable(values)
    if points.shape[1] < _LEAST_FEATURES or len(points) < 3:
        return []
    # The neighbour that sets the scale lies beyond a sample's copies, but within even a small subtype.
    far = int(np.clip(len(points) // 8, 1, _MOST_COPIES))
    lengths = np.square(points).sum(axis=1)

    def distances(rows: slice | np.ndarray) -> np.ndarray:
        return lengths[rows, None] + lengths - 2 * points[rows] @ points.T

    # Each sample is its own nearest neighbour, at place 0.
    nearest = np.vstack(
        [np.partition(distances(rows), [1, far], axis=1)[:, [1, far]] for rows in chunks(len(points), _ROWS_AT_ONCE)]
    )
    # A tight subtype is told from copies by its own spacing, and a lone pair of outliers by the cohort's.
    spacing = np.minimum(nearest[:, 1], np.median(nearest[:, 1]))
    limits = np.maximum(_NEAR_IDENTICAL * spacing, _ROUNDING * np.median(lengths))
    close = {
        int(row): frozenset(np.flatnonzero(distances(np.array([row]))[0] < limits[row]).tolist())
        for row in np.flatnonzero(nearest[:, 0] < limits)
    }
    # Copies are close to each other and to nothing else. A chain of close samples is a gradient.
    groups = {group for group in close.values() if all(close.get(row, group) <= group for row in group)}
    return sorted(sorted(group) for group in groups if 1 < len(group) < len(points))


def _comparable(values: np.ndarray) -> np.ndarray:
    """The most varied features, on a log scale, without each sample's depth and each feature's mean."""
    points = values[:, np.isnan(values).mean(axis=0) < 0.5]
    # Patients can share a few calls, such as those of copy number, by chance.
    if len(np.unique(points[:100])) < _LEAST_FEATURES:
        return points[:, :0]
    if np.mean(points > LARGEST_LOG) > 0.001:
        depth = np.nansum(np.abs(points), axis=1, keepdims=True).clip(1e-9)
        points = np.arcsinh(points * (np.median(depth) / depth))
    points = np.nan_to_num(points - np.nanmean(points, axis=0))
    spreads = points.std(axis=0)
    varied = np.argsort(-spreads)[: min(_FEATURES_COMPARED, np.count_nonzero(spreads > 1e-4))]
    points = points[:, varied]
    return points - points.mean(axis=1, keepdims=True) if len(varied) else points
