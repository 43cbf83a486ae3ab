"""How far apart the two sides of a division lie, and whether there is a gap between them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, entr

from latentome.stats.components import principal_axes

LARGEST_GAP_P = 0.05
# Of the density at the sparser side's middle. A shallow dip, however sure, is no gap.
DENSEST_VALLEY = 0.25
_DIMENSIONS = (6, 12, 20)
_ROWS_PER_DIMENSION = 5
# A search among directions gains about two nats for each dimension from Gaussian rows.
_NATS_PER_DIMENSION = 2.3
_MOST_AXES = 30
_N_FOLDS = 5
# The stretches in which a valley is looked for, in sixths of the way from one side to the other.
_STRETCHES = np.array([(0, 6), (0, 4), (1, 5), (2, 6), (0, 3), (3, 6), (1, 3), (2, 4), (3, 5)]) / 6


@dataclass(frozen=True)
class Separation:
    """`gain` is in nats over one Gaussian, less what a search gains by chance. `distance` is in the sides' spreads.

    `valley` is the lowest density between the sides over that of the sparser side, and `p` is for its being 1 or more.
    """

    gain: float
    distance: float
    valley: float
    p: float

    @property
    def is_gap(self) -> bool:
        return self.gain > 0 and self.valley <= DENSEST_VALLEY and self.p <= LARGEST_GAP_P


def own_axes(centred: np.ndarray) -> np.ndarray:
    """As many of the rows' principal axes as they can afford."""
    return principal_axes(centred, min(_MOST_AXES, max(3, len(centred) // 4)))[0]


def whitened(components: np.ndarray) -> list[np.ndarray]:
    """Several numbers of the leading components, at unit variance."""
    white = ((components - components.mean(axis=0)) / components.std(axis=0).clip(1e-12)).astype(np.float32)
    most = min(max(2, len(white) // _ROWS_PER_DIMENSION), white.shape[1])
    return [white[:, :count] for count in sorted({min(wanted, most) for wanted in _DIMENSIONS})]


def gain_of_two(explained: np.ndarray, share: np.ndarray, white: np.ndarray) -> np.ndarray:
    """`Separation.gain`, where one side has a `share` of the rows and the sides `explained` that much of a variance."""
    n_rows, n_dimensions = white.shape
    nats_per_row = -np.log((1 - explained).clip(1e-9)) / 2 - entr(share) - entr(1 - share)
    return n_rows * nats_per_row - _NATS_PER_DIMENSION * (n_dimensions + 1)


def separation_of(components: np.ndarray, side: np.ndarray) -> Separation:
    """`side` is true for the rows of one side. Each row is placed on a discriminant that was fitted without it."""
    if min(side.sum(), (~side).sum()) < 3:
        return Separation(gain=0.0, distance=0.0, valley=1.0, p=1.0)
    places = held_out_places(components, side)
    low, high = places[~side], places[side]
    standard = (side - side.mean()) / side.std()
    gains = [
        gain_of_two(np.square(standard @ white / len(side)).sum(), side.mean(), white) for white in whitened(components)
    ]
    valley, p = _valley(low, high)
    return Separation(
        gain=float(max(gains)),
        # Ashman's D, from medians so that a long tail does not pass for a distant group.
        distance=float((np.median(high) - np.median(low)) / np.sqrt((low.var() + high.var()) / 2 + 1e-12)),
        valley=valley,
        p=p,
    )


def held_out_places(components: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Each row's place on a `discriminant` that was fitted without it."""
    folds = np.argsort(np.argsort(side, kind="stable")) % _N_FOLDS
    places = np.empty(len(side))
    for fold in range(_N_FOLDS):
        places[folds == fold] = discriminant(components, side, folds != fold)[folds == fold]
    return places


def discriminant(components: np.ndarray, side: np.ndarray, is_known: np.ndarray) -> np.ndarray:
    """Each row's place on Fisher's axis for the known rows, on which the sides' means are 0 and 1."""
    known = [components[is_known & ~side], components[is_known & side]]
    start, end = (rows.mean(axis=0) for rows in known)
    within = np.vstack([known[0] - start, known[1] - end])
    scatter = within.T @ within
    axis = np.linalg.solve(scatter + (np.median(scatter.diagonal()) + 1e-9) * np.eye(len(scatter)), end - start)
    return (components - start) @ axis / max((end - start) @ axis, 1e-30)


def _valley(low: np.ndarray, high: np.ndarray) -> tuple[float, float]:
    """With one mode, every stretch between the sides is at least as dense as the middle of the sparser one."""
    middles = np.array([np.median(low), np.median(high)])
    length = middles[1] - middles[0]
    if length <= 0:
        return 1.0, 1.0
    spreads = 1.48 * np.array([np.median(np.abs(low - middles[0])), np.median(np.abs(high - middles[1]))])
    reaches = spreads.clip(length / 40, length / 4)
    places = np.sort(np.concatenate([low, high]))
    at_peaks = (np.abs(places[:, None] - middles) <= reaches).sum(axis=0).clip(1)

    ends = middles[0] + reaches[0] + _STRETCHES * (length - reaches.sum())
    widths = np.diff(ends)
    in_valleys = np.diff(np.searchsorted(places, ends))
    densities = (in_valleys / widths) / (at_peaks / (2 * reaches))
    p_values = bdtr(in_valleys, in_valleys + at_peaks, widths / (widths + 2 * reaches))
    return float(densities.max(axis=1).min()), float(p_values.max(axis=1).min())


def touching(scores: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """(classes, classes): true where no gap is found between two classes."""
    touches = np.ones((n_classes, n_classes), bool)
    for first, second in zip(*np.triu_indices(n_classes, 1), strict=True):
        is_in_pair = (labels == first) | (labels == second)
        if (labels == first).any() and (labels == second).any():
            centred = scores[is_in_pair] - scores[is_in_pair].mean(axis=0)
            found = separation_of(centred @ own_axes(centred), labels[is_in_pair] == second)
            touches[first, second] = touches[second, first] = not found.is_gap
    return touches
