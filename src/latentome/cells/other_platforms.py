"""Data that differs from the training data in which genes it has, or in how well it catches each."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch
from scipy import sparse
from scipy.special import kl_div
from sklearn.cluster import KMeans

from latentome.cells.fitted import Fitted
from latentome.cells.network.autoencoder import Autoencoder
from latentome.cells.network.posterior import posteriors_of
from latentome.cells.readouts.summary import summarise
from latentome.data.rows import sample_of
from latentome.errors import InputError

_N_SIMULATED = 512
_ADAPTING_ROUNDS = 3
# Counts added to both sides of a ratio, so that a rare gene is left as it is.
_PRIOR_COUNTS = 10.0
_MOST_CELLS = 20_000
_N_GROUPS = 8
# Measured: under 0.5 for blood on another platform, up to 1 for cells of one type, and over 1.25 for another tissue.
_MOST_UNEXPLAINED = 0.5
_MOST_UNEXPLAINED_IF_FAMILIAR = 1.2
_LEAST_KNOWN_SHARE = 0.25


def cost_of_missing(fitted: Fitted, is_missing: np.ndarray, device: torch.device) -> str:
    """What the lack of these genes does to cells simulated from the model, in words."""
    autoencoder = fitted.autoencoder
    everything = np.arange(len(is_missing))
    counts = autoencoder.simulate(fitted.prior.draw(_N_SIMULATED, np.random.default_rng(0)), device)
    full = summarise(autoencoder, fitted.components, counts, everything, device)
    partial = summarise(autoencoder, fitted.components, counts, np.where(is_missing, -1, everything), device)
    error = np.square(partial.embedding - full.embedding).sum()
    kept = 1 - error / np.square(full.embedding - full.embedding.mean(axis=0)).sum()
    effects = [f"the embedding keeps {max(0, kept):.0%} of its variance"]
    if fitted.proteins is not None:
        first, second = (
            pd.DataFrame(fitted.proteins.levels(part.protein_signal, part.scores)) for part in (full, partial)
        )
        varies = (first.std() > 0) & (second.std() > 0)
        agreement = first.loc[:, varies].corrwith(second.loc[:, varies])
        worst = f"{agreement.min():.2f} for {fitted.proteins.names[agreement.argmin()]}" if varies.any() else "none"
        effects.append(f"proteins correlate with the full prediction at {agreement.mean():.2f} (lowest: {worst})")
    if fitted.labels is not None:
        calls = [fitted.labels.probabilities(part.label_logits, part.scores).argmax(axis=1) for part in (full, partial)]
        effects.append(f"{np.mean(calls[0] != calls[1]):.0%} of the labels change")
    return "; ".join(effects)


def adapted(fitted: Fitted, counts: sparse.csr_matrix, places: np.ndarray, device: torch.device) -> Autoencoder:
    """From the cells that the model knows. Those of another tissue would pass their own genes off as the platform's.

    It knows a group of cells if it explains how they differ from the rest. Familiar cells need less such evidence.
    """
    counts = counts[sample_of(counts.shape[0], _MOST_CELLS, np.random.default_rng(0))]
    summary = summarise(fitted.autoencoder, None, counts, places, device, fitted.novelty.residual_score)
    is_familiar = fitted.novelty.of(summary.embedding, summary.residuals) <= 1
    unexplained = _unexplained(_with_capture(fitted.autoencoder, counts, places, device), counts, places, device)
    is_known = (
        unexplained < np.where(is_familiar, _MOST_UNEXPLAINED_IF_FAMILIAR, _MOST_UNEXPLAINED)
    ) & ~summary.is_empty
    if is_known.mean() < _LEAST_KNOWN_SHARE:
        raise InputError(
            f"The model cannot be adapted to these cells: it knows only {is_known.mean():.0%} of them, and does not "
            "explain how the rest differ from each other. They are of another tissue, or of one type, whose genes "
            "cannot be told from a platform's."
        )
    return _with_capture(fitted.autoencoder, counts[is_known], places, device)


def _unexplained(
    autoencoder: Autoencoder, counts: sparse.csr_matrix, places: np.ndarray, device: torch.device
) -> np.ndarray:
    """For each cell: its group's deviance from the model's expectation, over that from the mean of all the cells."""
    embedding = summarise(autoencoder, None, counts, places, device).embedding
    groups = KMeans(_N_GROUPS, n_init=1, random_state=0).fit_predict(embedding)
    observed, expected = _totals(autoencoder, counts, places, groups, device)[..., places >= 0]
    average = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / max(1, observed.sum())
    by_model, by_average = (kl_div(observed, guess + 1e-6).sum(axis=1) for guess in (expected, average))
    return (by_model / by_average.clip(1e-9))[groups]


def _totals(
    autoencoder: Autoencoder, counts: sparse.csr_matrix, places: np.ndarray, groups: np.ndarray, device: torch.device
) -> np.ndarray:
    """(2, groups, genes): the counts that were observed, and those that the model expects."""
    totals = np.zeros((2, groups.max() + 1, len(places)))
    for rows, cells in posteriors_of(autoencoder, counts, places, device):
        is_in = (groups[rows] == np.arange(groups.max() + 1)[:, None]).astype(np.float32)
        totals[0] += is_in @ cells.counts
        totals[1] += is_in @ cells.expected().cpu().numpy()
    return totals


def _with_capture(
    autoencoder: Autoencoder, counts: sparse.csr_matrix, places: np.ndarray, device: torch.device
) -> Autoencoder:
    """With each gene's capture set so that the data has as much of it as the model expects of these same cells.

    The expectation follows each cell's type, so another mix of types is not mistaken for another platform.
    """
    for _ in range(_ADAPTING_ROUNDS):
        observed, expected = _totals(autoencoder, counts, places, np.zeros(counts.shape[0], int), device)[:, 0]
        ratios = np.where(places >= 0, (observed + _PRIOR_COUNTS) / (expected + _PRIOR_COUNTS), 1)
        autoencoder = replace(autoencoder, capture=(autoencoder.capture * ratios).clip(1 / 8, 8).astype(np.float32))
    return autoencoder
