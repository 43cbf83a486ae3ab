"""The patients as a fit sees them. Neither who lacks an omic nor who has one mutation must become a subtype."""

from dataclasses import replace

import numpy as np

from latentome.data.omics import CNV, Omic
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.features import Preparation, Prepared
from latentome.tumors.preparation.integration import N_AXES

# Of the variance of a patient's scores.
_MOST_IN_DOUBT = 0.25
# In standard deviations. It fills the gap between carriers and others, unless few are carriers.
_BLUR = 0.8


def fit_to_learn_from(preparation: Preparation, prepared: Prepared, *, is_paper: bool) -> np.ndarray:
    """Marks the patients whose omics leave little open; at least the better half. The others only get a call.

    The paper's network reads features, which are not drawn, and so takes complete patients if it can.
    """
    has_any = prepared.has_omics.sum(axis=1) > 0
    if preparation.integration is None:
        return has_any
    in_doubt = preparation.integration.shares_in_doubt(prepared.has_omics)
    return has_any & (in_doubt <= max(0 if is_paper else _MOST_IN_DOUBT, float(np.median(in_doubt[has_any]))))


def with_noise(preparation: Preparation, prepared: Prepared, seed: int) -> Prepared:
    """Omics that a patient lacks are drawn, and alterations are blurred.

    At their expected values, those who lack an omic would lie closer together than the rest. An alteration is there or
    not, so each would leave a gap between its carriers and the rest.
    """
    rng = np.random.default_rng(seed)
    features = prepared.features.copy()
    for modality, span in zip(preparation.modalities, preparation.spans, strict=True):
        if modality.omic.is_alteration:
            features[:, span] += _BLUR * _noise_like(features[:, span], modality.omic, rng)
    scores = preparation.scores(features, prepared.has_omics)
    if preparation.integration is not None:
        for rows, root in preparation.integration.doubts(prepared.has_omics):
            scores[rows] += rng.standard_normal((len(rows), len(root))) @ root
    return replace(prepared, scores=scores)


def _noise_like(block: np.ndarray, omic: Omic, rng: np.random.Generator) -> np.ndarray:
    """Gaussian. A mutation is one gene's, so its noise averages out of what many genes show, such as their number.

    One gain or loss moves many genes, and so must its noise.
    """
    if omic is not CNV:
        return rng.standard_normal(block.shape, np.float32) * block.std(axis=0)
    axes, singular = principal_axes(block - block.mean(axis=0), N_AXES)
    return rng.standard_normal((len(block), len(singular))) * singular @ axes.T / np.sqrt(len(block))
