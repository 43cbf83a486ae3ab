"""Searching for groups with empty space between them, however small they are next to the data's gradients.

Neighbours and principal components both follow the largest variation, and a clean gap along a minor direction is
lost in it. Whitening makes all directions equal, so that only the shape along each counts.
"""

import numpy as np

from latentome.discovery.separation import gain_of_two, own_axes, separation_of, whitened
from latentome.stats.components import unit_rows

_MOST_GROUPS = 16
_N_STARTS = 16
_N_CUTS_TESTED = 10
_AXES_TO_TELL_APART = 40


def best_gap(
    components: np.ndarray,
    least_size: int,
    rng: np.random.Generator,
    *,
    leads: np.ndarray | None = None,
) -> np.ndarray | None:
    """One side of the gap that gains most, if there is any. `leads`, (groups, rows), are further places to start."""
    if len(components) < 2 * least_size or not components.any():
        return None
    gains = []
    sides = []
    for white in whitened(components):
        directions = _least_gaussian(white, rng)
        if leads is not None:
            directions = np.vstack([directions, unit_rows(leads.astype(np.float32) @ white)])
        for _ in range(4):
            gain, side = _best_thresholds(directions, white, least_size)
            directions = unit_rows(side.astype(np.float32) @ white)
        gains.append(gain)
        sides.append(side)
    for side in _best_distinct(np.concatenate(gains), np.vstack(sides)):
        if separation_of(components, side).is_gap:
            return side
    return None


def separate_groups(scores: np.ndarray, least_size: int, rng: np.random.Generator) -> np.ndarray:
    """A group for each row, from 0 up, by cutting along gaps for as long as there are any."""
    groups = np.zeros(len(scores), int)
    waiting = [np.arange(len(scores))]
    while waiting and groups.max() + 1 < _MOST_GROUPS:
        rows = waiting.pop(0)
        centred = scores[rows] - scores[rows].mean(axis=0)
        if (side := best_gap(centred @ own_axes(centred), least_size, rng)) is not None:
            groups[rows[side]] = groups.max() + 1
            waiting += [rows[side], rows[~side]]
    return groups


def telling_apart(scores: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(scores, groups): a linear map that takes each group close to a corner of its own, at unit distances."""
    corners = np.eye(groups.max() + 1)[groups]
    n_axes = min(scores.shape[1], _AXES_TO_TELL_APART, len(scores) // 3)
    weights = np.zeros((scores.shape[1], corners.shape[1]))
    weights[:n_axes] = np.linalg.lstsq(scores[:, :n_axes] - scores[:, :n_axes].mean(axis=0), corners)[0]
    # Regression falls short of the corners, the more so for a small group.
    reached = corners.T @ scores @ weights / corners.sum(axis=0)[:, None]
    return weights @ np.linalg.pinv(reached - reached.mean(axis=0), rcond=1e-6) / np.sqrt(2)


def _least_gaussian(white: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """FastICA's fixed points (Hyvärinen 1999): flat-topped directions for even groups, skewed ones for small groups."""
    flat, skewed = unit_rows(white[rng.integers(len(white), size=(2, _N_STARTS))])
    for _ in range(12):
        bent = np.tanh(flat @ white.T)
        flat = unit_rows(bent @ white - (1 - bent**2).sum(axis=1, keepdims=True) * flat)
        # Clipped, so that a lone outlier does not draw every start to itself.
        skewed = unit_rows((skewed @ white.T).clip(-4, 4) ** 2 @ white)
    return np.vstack([flat, skewed, np.eye(white.shape[1], dtype=white.dtype)])


def _best_thresholds(directions: np.ndarray, white: np.ndarray, least_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Along each direction: the most that two Gaussians gain over one, and which rows are in the first."""
    places = directions @ white.T
    ordered = np.sort(places, axis=1)
    n_rows = len(white)
    below = np.arange(least_size, n_rows - least_size + 1)
    explained = ordered.cumsum(axis=1)[:, below - 1] ** 2 / (below * (n_rows - below)).astype(np.float32)
    gains = gain_of_two(explained, (below / n_rows).astype(np.float32), white)
    return gains.max(axis=1), places <= np.take_along_axis(ordered, below[gains.argmax(axis=1), None] - 1, axis=1)


def _best_distinct(gains: np.ndarray, sides: np.ndarray) -> list[np.ndarray]:
    """The smaller sides of the cuts that gain most. Many starts end at nearly the same cut, which counts once."""
    gaining = sides[np.argsort(-gains, kind="stable")[: (gains > 0).sum()]]
    smaller = gaining ^ (gaining.mean(axis=1, keepdims=True) > 0.5)
    best = list[np.ndarray]()
    while len(smaller) and len(best) < _N_CUTS_TESTED:
        best.append(smaller[0])
        smaller = smaller[(smaller & smaller[0]).sum(axis=1) < 0.8 * (smaller | smaller[0]).sum(axis=1)]
    return best
