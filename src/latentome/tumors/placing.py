"""Prepared patients in a model's tree, allowing for what is in doubt about those that were read by ranks."""

import numpy as np

from latentome.discovery.classifier import Rows
from latentome.discovery.placement import Placement
from latentome.tumors.fitted import Fitted
from latentome.tumors.preparation.features import Prepared

_ROWS_AT_ONCE = 100


def placement_of(fitted: Fitted, prepared: Prepared) -> Placement:
    divisions = fitted.tree.divisions
    choices = fitted.classifier.choices(prepared)
    doubtful = np.flatnonzero(prepared.is_by_ranks)
    for start in range(0, len(doubtful), _ROWS_AT_ONCE):
        rows = doubtful[start : start + _ROWS_AT_ONCE]
        for choice, averaged in zip(choices, _averaged_choices(fitted, prepared.take(rows)), strict=True):
            choice[rows] = averaged
    return Placement.of(divisions, choices, len(prepared.scores))


def _averaged_choices(fitted: Fitted, prepared: Prepared) -> list[np.ndarray]:
    """Over draws from each row's posterior."""
    tree = fitted.tree
    n_draws = fitted.preparation.rank_reader.n_draws
    draws = _draws(prepared, fitted.preparation.axes, n_draws)
    placement = Placement.of(tree.divisions, fitted.classifier.choices(draws), len(draws.scores))
    chances = placement.chances.reshape(len(prepared.scores), n_draws, -1).mean(axis=1) + 1e-12

    # What is in doubt falls back on the training cohort's mix, which need not be that of this patient's cohort.
    in_doubt = (np.square(prepared.doubts).sum(axis=(1, 2)) / fitted.preparation.variances.sum()).clip(0, 1)
    chances *= np.array(tree.sizes, float).clip(1) ** -in_doubt[:, None]
    parts = (chances[:, tree.children(division.parent)] for division in tree.divisions)
    return [part / part.sum(axis=1, keepdims=True) for part in parts]


def _draws(prepared: Prepared, axes: np.ndarray, n_draws: int) -> Rows:
    """The same standard draws serve every row, so that a row's call depends on no other."""
    n_latent = prepared.doubts.shape[1]
    # In opposite pairs, which cancel each other's chance shift.
    half = np.random.default_rng(0).standard_normal((n_latent, n_draws // 2))
    steps = (prepared.doubts @ np.hstack([half, -half])).swapaxes(1, 2).reshape(-1, n_latent)
    scores = prepared.scores.repeat(n_draws, axis=0)
    scores[:, :n_latent] += steps
    features = prepared.features.repeat(n_draws, axis=0) + steps.astype(np.float32) @ axes[:, :n_latent].T
    return Rows(features, scores)
