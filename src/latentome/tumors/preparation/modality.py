"""One omic in a model: choosing its features, and standardising any patient's values."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.genes import Genes, match_to_model
from latentome.data.omics import MUTATIONS, OMICS, Omic, columns_by_omic, have_omic, values_of, var_of
from latentome.data.rows import chunks, is_measured
from latentome.data.scales import SCALES, varies
from latentome.progress import warn
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.ranks import LEAST_GENES
from latentome.tumors.preparation.scale import Scale

# Between standardising (0), which raises noisy features, and leaving the spreads as they are (1).
_SPREAD_POWER = 0.5
_MOST_ROWS_TO_CHOOSE_BY = 1000
_MOST_MISSING = 0.2
_LEAST_SHARE_OF_GENES = 0.3
# More than there are genes, so that only arrays of methylation are narrowed down first.
_MOST_CANDIDATES = 70_000
_COLUMNS_AT_ONCE = 10_000
# A gene that is expected in so many patients is missing from one list in twenty.
_PATIENTS_TO_BE_LISTED = 3
_FEW_GENES = 4


@dataclass(frozen=True)
class Modality:
    """`profile` is the mean row as given. `means` and `deviations` are transformed, as are `batch_shifts`."""

    name: str
    genes: Genes
    scale: Scale
    profile: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray
    batch_shifts: np.ndarray
    # Standardised values are clipped here, so that no one feature decides a call.
    largest_z: float = 3.0

    @classmethod
    def fit(
        cls, omic: Omic, values: np.ndarray, usable: np.ndarray, genes: Genes, batches: np.ndarray, n_features: int
    ) -> "Modality | None":
        """`usable` are the columns of `values` to choose from, named by `genes`. None if too few of them vary."""
        rows = np.flatnonzero(have_omic(values, usable))
        rows = rows[:: 1 + len(rows) // _MOST_ROWS_TO_CHOOSE_BY]
        candidates = _candidates(omic, values, rows, usable)
        if len(candidates) < omic.least_features:
            return None
        sample = values[np.ix_(rows, usable[candidates])]
        scale = Scale.fit(sample, omic.scale_of(sample))
        transformed = scale.transformed(sample, np.nanmean(sample, axis=0))
        if batches.max() > 0:
            # Genes that differ only by batch would otherwise take the places of those that tell subtypes apart.
            transformed = transformed - pd.DataFrame(transformed).groupby(batches[rows]).transform("mean").to_numpy()
        chosen = np.sort(np.argsort(-_interest(transformed), kind="stable")[:n_features])
        places = candidates[chosen]
        return cls.of(omic.name, values[:, usable[places]], genes.take(places), scale.take(chosen), batches)

    @classmethod
    def of(cls, name: str, values: np.ndarray, genes: Genes, scale: Scale, batches: np.ndarray) -> "Modality":
        measured = is_measured(values)
        values = values[measured]
        n_batches = batches.max() + 1
        batches = batches[measured]
        profile = np.nanmean(values, axis=0)
        transformed = scale.transformed(values, profile)
        transformed = transformed - scale.levels(transformed - np.nanmean(transformed, axis=0))
        means = np.nanmean(transformed, axis=0)
        by_batch = pd.DataFrame(transformed - means).groupby(batches)
        # One imagined patient at the overall mean in each batch, so that a batch of one keeps something of its own.
        shifts = (by_batch.sum() / (by_batch.count() + 1)).reindex(range(n_batches)).fillna(0).to_numpy(np.float32)
        left = transformed - means - (shifts[batches] if n_batches else 0)
        deviations = np.nanstd(left, axis=0).clip(1e-6)
        weights = (deviations / np.median(deviations)).clip(0.01, 10) ** _SPREAD_POWER
        return cls(
            name=name,
            genes=genes,
            scale=scale,
            profile=profile,
            means=means,
            deviations=deviations,
            weights=weights,
            batch_shifts=shifts,
        )

    @property
    def omic(self) -> Omic:
        return OMICS[self.name]

    def adapted(self, values: np.ndarray) -> "tuple[Modality, np.ndarray] | None":
        """Standardised by the cohort in `values` itself, and which features it can do that for, if enough vary."""
        kept = np.flatnonzero(varies(values))
        if len(kept) < self.omic.least_features:
            return None
        values = values[:, kept]
        scale = Scale.fit(values, self.omic.scale_of(values))
        own = Modality.of(self.name, values, self.genes.take(kept), scale, np.full(len(values), -1))
        return replace(own, weights=self.weights[kept], largest_z=self.largest_z), kept

    def standardise(self, values: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Each row by itself, less its level. `batches` is -1 where none is known."""
        shifts = np.vstack([self.batch_shifts, np.zeros_like(self.means)])[batches]
        distances = self.scale.transformed(values, self.profile) - self.means - shifts
        distances -= self.scale.levels(distances)
        return (distances / self.deviations).clip(-self.largest_z, self.largest_z) * self.weights

    @property
    def units(self) -> np.ndarray:
        """A step of 1 in each standardised feature, on the log scale."""
        return self.deviations.astype(float) / self.weights

    def spreads(self, standard: np.ndarray) -> np.ndarray:
        """Each row's standard deviation on the log scale, over the one expected, among the features that it has."""
        is_known = ~np.isnan(standard)
        profile = self.means - self.means.mean()
        squares = np.square(standard * self.units.astype(np.float32) + profile).sum(axis=1, where=is_known)
        expected = is_known @ (np.square(profile) + np.square(self.deviations))
        return np.sqrt(squares / expected.clip(1e-12))


def values_for(modality: Modality, cohort: AnnData) -> np.ndarray:
    """The cohort's values of the modality's features, NaN for those that it lacks."""
    omic = modality.omic
    offered = columns_by_omic(cohort).get(omic)
    if offered is None:
        return np.full((cohort.n_obs, len(modality.genes)), np.nan, np.float32)
    values = values_of(cohort)
    genes = Genes.of(var_of(cohort, omic, offered))
    if omic is MUTATIONS:
        return _mutations_for(modality, values, offered, modality.genes.locate_in(genes))
    least_share = min(_LEAST_SHARE_OF_GENES, LEAST_GENES / len(modality.genes))
    places = match_to_model(modality.genes, genes, least_share=least_share, what=omic.features)
    if (places < 0).any():
        warn(
            f"The data lacks {(places < 0).sum():,} of the model's {len(places):,} {omic.features}; they were inferred "
            "from the others."
        )
    own = np.where(places >= 0, values[:, offered[places]], np.nan)
    if (is_foreign := ~modality.scale.can_read(own)).any():
        warn(
            f"The model knows {omic.title} as {SCALES[modality.scale.kind]}. That of {is_foreign.sum():,} samples is "
            "on another scale, and was not used."
        )
        own[is_foreign] = np.nan
    return own


def _mutations_for(modality: Modality, values: np.ndarray, offered: np.ndarray, places: np.ndarray) -> np.ndarray:
    """A list of mutations names neither a gene that no patient has mutated, nor one that was not sequenced."""
    is_sequenced = have_omic(values, offered)
    is_due = modality.profile * is_sequenced.sum() >= _PATIENTS_TO_BE_LISTED
    n_lacking = np.count_nonzero(is_due & (places < 0))
    if is_panel := n_lacking > max(is_due.sum() / 2, _FEW_GENES):
        warn(
            f"The mutations lack {n_lacking:,} of the {is_due.sum():,} genes that so many patients should show, as a "
            "targeted panel would. The genes that they do not list were inferred, and not taken as unmutated."
        )
    unlisted = np.where(is_sequenced & (not is_panel), 0, np.nan).astype(np.float32)
    return np.where(places >= 0, values[:, offered[places]], unlisted[:, None])


def _candidates(omic: Omic, values: np.ndarray, rows: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """The places in `usable` of the features that vary and are measured in most of `rows`."""
    variances = np.zeros(len(usable))
    for part in chunks(len(usable), _COLUMNS_AT_ONCE):
        block = values[:, usable[part]][rows]
        is_good = varies(block) & (np.isnan(block).sum(axis=0) <= _MOST_MISSING * len(rows))
        is_good &= (np.abs(block) > 0).sum(axis=0) >= omic.least_patients
        variances[part][is_good] = np.nanvar(block[:, is_good], axis=0) if len(usable) > _MOST_CANDIDATES else 1
    return np.sort(np.argsort(-variances, kind="stable")[: min(np.count_nonzero(variances), _MOST_CANDIDATES)])


def _interest(values: np.ndarray) -> np.ndarray:
    """The variance or, where standardising has made that the same for all, the part of it that features share."""
    variances = np.nanvar(values, axis=0)
    low, high = np.quantile(variances, [0.25, 0.75])
    if high > 1.3 * low:
        return variances
    axes, singular = principal_axes(np.nan_to_num(values - np.nanmean(values, axis=0)), 20)
    return np.square(axes * singular).sum(axis=1)
