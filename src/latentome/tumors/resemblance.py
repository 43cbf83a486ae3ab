"""Whether a cohort varies as the training cohort did. Its genes' correlations tell, whatever its means and units."""

from dataclasses import dataclass

import numpy as np

from latentome.tumors.fitted import Fitted
from latentome.tumors.preparation.factors import Factors

# Measured: 0.84 to 1 for the same cancer on another platform, and under 0.7 for nine in ten other cancers.
LEAST_CORRELATION = 0.8
# Measured: 0.8 to 1.5 for an ordinary cohort, and about 0.6 for typical cohorts of one subtype.
LEAST_SPREAD = 0.75
# The axes up to this one are whitened, so that a strong gradient does not stand in for the subtypes that lie along it.
_N_STRONG_AXES = 5


@dataclass(frozen=True)
class Resemblance:
    """All are about 1 in the training cohort.

    `correlation` is for which genes go with the subtypes' axes. `spread` is the variance along those axes, against
    that along the other patterns of expression, which a platform's noise weakens as much. `signal` is what is left of
    the standard deviation along those.
    """

    correlation: float
    spread: float
    signal: float

    @classmethod
    def of(cls, fitted: Fitted, standard: np.ndarray, columns: np.ndarray) -> "Resemblance":
        """`standard` has the cohort's z-scores, with no NaN, of the model's features at `columns`."""
        place = fitted.preparation.omic_of(columns[0])
        factors = fitted.preparation.factors[place]
        own_columns = columns - fitted.preparation.spans[place].start
        loadings = (factors.loadings * np.sqrt(_lasting_shares(factors, fitted.sizes.sum())))[own_columns]
        variances = np.square(loadings).sum(axis=1) + factors.novelty.variances[own_columns]
        loadings = loadings / np.sqrt(variances)[:, None]
        observed = standard.T.astype(float) / np.sqrt(len(standard))
        if len(fitted.sizes) == 1:
            return cls(_correlation(loadings, observed, loadings), spread=1.0, signal=1.0)

        subtypes = fitted.subtype_means[:, columns].T * np.sqrt(fitted.sizes / fitted.sizes.sum())
        axes, singular, _ = np.linalg.svd(loadings, full_matrices=False)
        whitening = 1 / np.hypot(singular, singular[: _N_STRONG_AXES + 1].min())
        coordinates = axes.T @ subtypes
        telling = axes * whitening @ coordinates
        # The subtypes' means hold chance differences in the gradients too, which new patients will not repeat.
        by_chance = (len(fitted.sizes) - 1) / fitted.sizes.sum() * (whitening @ singular**2)
        lasting = max(0.5, 1 - by_chance / (whitening @ np.square(coordinates).sum(axis=1))) ** 2
        between = np.linalg.svd(subtypes, full_matrices=False)[0][:, : len(fitted.sizes) - 1]
        others = loadings - between @ (between.T @ loadings)

        def variance_kept(directions: np.ndarray) -> float:
            here, before = ((directions * _covariances(directions, root)).sum() for root in (observed, loadings))
            # Where the subtypes are all that the genes share, there is nothing else to compare with.
            return float(max(here, 1e-9) / before) if before > 0 else 1.0

        # A platform can only weaken them. More than 1 comes from the chance that the training cohort had.
        kept = min(1.0, variance_kept(others))
        return cls(_correlation(subtypes, observed, loadings), variance_kept(telling) / (kept * lasting), kept**0.5)


def _lasting_shares(factors: Factors, n_patients: int) -> np.ndarray:
    """Of each axis's variance in training, the share that new patients will have. The rest was the sample's noise.

    By the spiked covariance model (Paul 2007).
    """
    features_per_patient = len(factors.axes) / n_patients
    observed = factors.variances.astype(float) / factors.noise
    above_noise = (observed - 1 - features_per_patient).clip(2 * np.sqrt(features_per_patient))
    spikes = (above_noise + np.sqrt((above_noise**2 - 4 * features_per_patient).clip(0))) / 2
    squared_cosines = (1 - features_per_patient / spikes**2) / (1 + features_per_patient / spikes)
    return (spikes * squared_cosines / observed).clip(1e-3)


def _covariances(directions: np.ndarray, root: np.ndarray) -> np.ndarray:
    """Of each gene with each direction, less the gene's own part in it. `root @ root.T` are the correlations."""
    return root @ (root.T @ directions) - np.square(root).sum(axis=1)[:, None] * directions


def _correlation(directions: np.ndarray, observed: np.ndarray, loadings: np.ndarray) -> float:
    """Corrected for the sampling noise of a small cohort."""
    n_genes, n_patients = observed.shape
    here = _covariances(directions, observed)
    before = _covariances(directions, loadings)
    noise = np.square(observed.T @ directions).sum() * n_genes / n_patients
    signal = max(np.square(here).sum() - noise, noise / 5)
    return float((here * before).sum() / np.sqrt(signal * np.square(before).sum()))
