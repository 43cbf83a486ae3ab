"""Prepared patients in a model's tree, allowing for the doubt about those who lack an omic or were read by ranks."""

import numpy as np

from latentome.discovery.classifier import Rows
from latentome.discovery.placement import Placement
from latentome.tumors.fitted import Fitted
from latentome.tumors.preparation.features import Preparation, Prepared

_ROWS_AT_ONCE = 100


def placement_of(fitted: Fitted, prepared: Prepared) -> Placement:
    divisions = fitted.tree.divisions
    choices = fitted.classifier.choices(prepared)
    doubtful = np.flatnonzero(prepared.is_by_ranks | ~prepared.has_omics.all(axis=1))
    for start in range(0, len(doubtful), _ROWS_AT_ONCE):
        rows = doubtful[start : start + _ROWS_AT_ONCE]
        for choice, averaged in zip(choices, _averaged_choices(fitted, prepared.take(rows)), strict=True):
            choice[rows] = averaged
    return Placement.of(divisions, choices, len(prepared.scores))


def _averaged_choices(fitted: Fitted, prepared: Prepared) -> list[np.ndarray]:
    """Over draws from each row's posterior."""
    tree = fitted.tree
    n_draws = fitted.preparation.rank_reader.n_draws
    draws = _draws(prepared, fitted.preparation, n_draws)
    placement = Placement.of(tree.divisions, fitted.classifier.choices(draws), len(draws.scores))
    chances = placement.chances.reshape(len(prepared.scores), n_draws, -1).mean(axis=1) + 1e-12

    # What is in doubt falls back on the training cohort's mix, which need not be that of this patient's cohort.
    in_doubt = (np.square(prepared.doubts).sum(axis=(1, 2)) / fitted.preparation.factors[0].variances.sum()).clip(0, 1)
    chances *= np.array(tree.sizes, float).clip(1) ** -in_doubt[:, None]
    parts = (chances[:, tree.children(division.parent)] for division in tree.divisions)
    return [part / part.sum(axis=1, keepdims=True) for part in parts]


def _draws(prepared: Prepared, preparation: Preparation, n_draws: int) -> Rows:
    """The same standard draws serve every row, so that a row's call depends on no other."""
    features = prepared.features.repeat(n_draws, axis=0)
    scores = prepared.scores.repeat(n_draws, axis=0)
    if prepared.is_by_ranks.any():
        n_latent = prepared.doubts.shape[1]
        steps = (prepared.doubts @ _standard_draws(n_latent, n_draws)).swapaxes(1, 2).reshape(-1, n_latent)
        features[:, preparation.spans[0]] += steps.astype(np.float32) @ preparation.factors[0].leading_axes.T
        scores = preparation.scores(features, prepared.has_omics.repeat(n_draws, axis=0))
    if preparation.integration is not None:
        by_row = scores.reshape(len(prepared.scores), n_draws, -1)
        for rows, root in preparation.integration.doubts(prepared.has_omics):
            by_row[rows] += _standard_draws(len(root), n_draws, seed=1).T @ root
    return Rows(features, scores)


def _standard_draws(n_dimensions: int, n_draws: int, seed: int = 0) -> np.ndarray:
    """In opposite pairs, which cancel each other's chance shift."""
    half = np.random.default_rng(seed).standard_normal((n_dimensions, n_draws // 2))
    return np.hstack([half, -half])
