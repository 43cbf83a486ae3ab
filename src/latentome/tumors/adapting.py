"""Cohorts whose genes are centred on their own means, by `adapt` or beforehand.

Such a mean holds both the platform's offset and the cohort's mix of subtypes. The mix is estimated from how the
patients differ from each other, and a cohort in which that cannot be done is refused.
"""

from dataclasses import dataclass, replace

import numpy as np
from anndata import AnnData

from latentome.data.omics import columns_by_omic, values_of
from latentome.data.rows import is_measured, sample_of
from latentome.data.scales import varies
from latentome.discovery.placement import Placement
from latentome.errors import InputError
from latentome.tumors.fitted import Fitted
from latentome.tumors.preparation.features import Preparation
from latentome.tumors.preparation.scale import row_medians
from latentome.tumors.resemblance import LEAST_CORRELATION, LEAST_SPREAD, Resemblance
from latentome.tumors.settings import LEAST_PATIENTS

_MOST_ROWS = 500
_MOST_GENES = 500
_N_ROUNDS = 10
_N_GUESSES = 100
_CLEARLY_BETTER = 0.1
# Along a continuum any mix is nearly consistent with itself, and would drift without a pull to the training cohort's.
_PULL = 0.1
_MOST_MOVED = 0.15
_GIVE_UNCENTRED = "Give the values as they were before centring: each patient is then called by itself."


@dataclass(frozen=True)
class OwnScale:
    """A cohort's `values`, and the `preparation` that standardises each gene within it."""

    preparation: Preparation
    values: list[np.ndarray]

    @classmethod
    def of(cls, fitted: Fitted, cohort: AnnData) -> "OwnScale":
        preparation, values = fitted.preparation.standardised_within(cohort)
        rows = sample_of(cohort.n_obs, _MOST_ROWS, np.random.default_rng(0))
        return cls(preparation, [part[rows] for part in values])

    def z_scores(self) -> np.ndarray:
        """Of the first modality, with 0 for what was not measured."""
        standard = np.nan_to_num(self.preparation.centred(self.values)[:, self.preparation.first_columns])
        return (standard - standard.mean(axis=0)) / standard.std(axis=0).clip(1e-6)

    def resemblance(self, fitted: Fitted) -> Resemblance:
        return Resemblance.of(fitted, self.z_scores(), self.preparation.first_columns)

    def with_mix(self, fitted: Fitted, shares: np.ndarray, signal: float) -> "OwnScale":
        """Each gene gets the mean and spread that it would have in training patients of that mix."""
        shifts, spreads = _moments(fitted, shares, signal)
        modalities = []
        start = 0
        for modality in self.preparation.modalities:
            columns = self.preparation.columns[start : start + len(modality.genes)]
            deviations = (modality.deviations / spreads[columns]).astype(np.float32)
            own_means = (modality.means - shifts[columns] * deviations).astype(np.float32)
            modalities.append(replace(modality, means=own_means, deviations=deviations))
            start += len(columns)
        return replace(self, preparation=replace(self.preparation, modalities=modalities))

    def with_own_mix(self, fitted: Fitted, signal: float) -> "OwnScale":
        """By calling the patients and counting them, in turns."""
        usual = fitted.sizes / fitted.sizes.sum()
        mixed = self.with_mix(fitted, self._first_guess(fitted, usual, signal), signal)
        for _ in range(_N_ROUNDS):
            shares = np.bincount(mixed.labels(fitted), minlength=len(usual)) / len(self.values[0])
            mixed = self.with_mix(fitted, _PULL * usual + (1 - _PULL) * shares, signal)
        return mixed

    def _first_guess(self, fitted: Fitted, usual: np.ndarray, signal: float) -> np.ndarray:
        """From the usual mix, a subtype that is far more common here would never be called, and so never counted."""
        standard = self.z_scores()
        columns = self.preparation.first_columns
        mixes = np.vstack([usual, np.random.default_rng(0).dirichlet(np.ones(len(usual)), _N_GUESSES)])
        explained = []
        for shares in mixes:
            shifts, spreads = _moments(fitted, shares, signal)
            centres = ((signal * fitted.subtype_means - shifts) / spreads)[:, columns].astype(np.float32)
            explained.append((2 * standard @ centres.T - np.square(centres).sum(axis=1)).max(axis=1).mean())
        is_clearly_better = max(explained) > explained[0] + _CLEARLY_BETTER * abs(explained[0])
        return mixes[np.argmax(explained)] if is_clearly_better else usual

    def labels(self, fitted: Fitted) -> np.ndarray:
        rows = self.preparation.rows(self.preparation.centred(self.values))
        return Placement.of(fitted.tree.divisions, fitted.classifier.choices(rows), len(rows.scores)).labels(
            fitted.tree
        )


def _moments(fitted: Fitted, shares: np.ndarray, signal: float) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's mean and spread at a mix of subtypes, in units of those at the training cohort's."""
    # On a noisy platform the subtypes lie closer together. A shift at full size would feed on itself.
    means = signal * fitted.subtype_means
    within = (1 - fitted.sizes @ np.square(means) / fitted.sizes.sum()).clip(0.05)
    shifts = shares @ means
    return shifts, np.sqrt(within + shares @ np.square(means - shifts))


def adapted(fitted: Fitted, cohort: AnnData) -> Preparation:
    fitted = fitted.as_first_cut()
    own = OwnScale.of(fitted, cohort)
    resemblance = own.resemblance(fitted)
    advice = _GIVE_UNCENTRED if is_centred(fitted, cohort) else "Without --adapt, each patient is called by itself."
    if resemblance.correlation < LEAST_CORRELATION or resemblance.spread < LEAST_SPREAD:
        raise InputError(f"The model cannot be adapted to this cohort. {_mismatch(resemblance)} {advice}")
    own = own.with_own_mix(fitted, resemblance.signal)
    return own.preparation.with_limits_of(own.preparation.centred(own.values))


def is_centred(fitted: Fitted, cohort: AnnData) -> bool:
    """Whether the genes' means or medians are far closer to zero than those of patients drawn at random could be."""
    offered = columns_by_omic(cohort)
    omic = next((modality.omic for modality in fitted.preparation.modalities if modality.omic in offered), None)
    if omic is None or omic.is_alteration:
        return False
    genes = offered[omic]
    values = values_of(cohort)[:, genes[:: 1 + len(genes) // _MOST_GENES]]
    values = values[is_measured(values)]
    values = values[:, varies(values) & (values < 0).any(axis=0)]
    if values.shape[1] < min(len(genes), _MOST_GENES // 2) / 2:
        return False
    errors = np.nanstd(values, axis=0) / np.sqrt(len(values))
    # By chance, half of the genes lie over 0.67 standard errors from zero.
    return any(np.median(np.abs(centres) / errors) < 0.25 for centres in (np.nanmean(values, 0), row_medians(values.T)))


def require_usual_mix(fitted: Fitted, cohort: AnnData, *, is_other_platform: bool) -> None:
    """For a cohort that was centred within itself, whose calls are right only at the training cohort's mix."""
    centred = "Each gene was centred within these patients, which"
    if cohort.n_obs < LEAST_PATIENTS:
        raise InputError(
            f"{centred} hides what they share, and {cohort.n_obs} are too few to restore it. {_GIVE_UNCENTRED}"
        )
    fitted = fitted.as_first_cut()
    own = OwnScale.of(fitted, cohort)
    resemblance = own.resemblance(fitted)
    if resemblance.spread < LEAST_SPREAD or (is_other_platform and resemblance.correlation < LEAST_CORRELATION):
        raise InputError(f"{centred} hides what they share. {_mismatch(resemblance)} {_GIVE_UNCENTRED}")
    moved = np.mean(own.labels(fitted) != own.with_own_mix(fitted, resemblance.signal).labels(fitted))
    if moved > _MOST_MOVED and not fitted.is_adapted:
        raise InputError(
            f"{centred} have another mix of subtypes than the training cohort: {moved:.0%} would get a wrong call. "
            "Use --adapt (in Python, model.adapt), which estimates the mix."
        )


def _mismatch(resemblance: Resemblance) -> str:
    if resemblance.correlation < LEAST_CORRELATION:
        return (
            f"Their genes do not vary together as the training cohort's do (agreement {resemblance.correlation:.2f}, "
            f"where {LEAST_CORRELATION} is needed): they are of another cancer, of one subtype, or mostly noise."
        )
    return (
        f"They differ too little along the subtypes' axes ({resemblance.spread:.0%} of the training cohort's "
        "variance), as a cohort that was selected for some subtypes does."
    )
