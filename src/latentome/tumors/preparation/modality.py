"""One kind of measurement, mRNA or miRNA: choosing its features, and standardising any patient's values."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentome.data.genes import Genes
from latentome.errors import InputError
from latentome.progress import note
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.scale import KINDS, Scale, kind_of, row_medians, varies

# Between standardising (0), which raises noisy features, and leaving the spreads as they are (1).
_SPREAD_POWER = 0.5
_MOST_ROWS_TO_CHOOSE_BY = 1000
_MOST_MISSING = 0.2
_LEAST_FEATURES = 10


@dataclass(frozen=True)
class Modality:
    """`profile` is the mean row as given. `means` and `deviations` are on the log scale, as are `batch_shifts`."""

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
        cls, name: str, values: np.ndarray, usable: np.ndarray, genes: Genes, batches: np.ndarray, n_features: int
    ) -> "Modality":
        """`usable` are the columns of `values`, named by `genes`, to choose from."""
        rows = slice(None, None, 1 + len(values) // _MOST_ROWS_TO_CHOOSE_BY)
        sample = values[rows, usable]
        is_measured = ~np.isnan(sample).all(axis=1)
        sample = sample[is_measured]
        is_good = varies(sample) & (np.isnan(sample).sum(axis=0) <= _MOST_MISSING * len(sample))
        if is_good.sum() < _LEAST_FEATURES:
            raise InputError(
                f"Only {is_good.sum()} {name} features vary and are measured in most patients; at least "
                f"{_LEAST_FEATURES} are needed. Check the table and its orientation."
            )
        usable = usable[is_good]
        sample = sample[:, is_good]
        scale = Scale.fit(sample, kind_of(sample))
        logged = scale.logged(sample, np.nanmean(sample, axis=0))
        if batches.max() > 0:
            # Genes that differ only by batch would otherwise take the places of those that tell subtypes apart.
            logged = logged - pd.DataFrame(logged).groupby(batches[rows][is_measured]).transform("mean").to_numpy()
        chosen = np.sort(np.argsort(-_interest(logged), kind="stable")[:n_features])
        note(
            f"The {name} values were taken to be {KINDS[scale.kind]}; {len(chosen):,} of {len(usable):,} "
            "features are used."
        )
        return cls.of(name, values[:, usable[chosen]], genes.take(usable[chosen]), scale.take(chosen), batches)

    @classmethod
    def of(cls, name: str, values: np.ndarray, genes: Genes, scale: Scale, batches: np.ndarray) -> "Modality":
        measured = ~np.isnan(values).all(axis=1)
        values = values[measured]
        n_batches = batches.max() + 1
        batches = batches[measured]
        profile = np.nanmean(values, axis=0)
        logged = scale.logged(values, profile)
        levels = row_medians(logged - np.nanmean(logged, axis=0))
        logged = logged - levels[:, None]
        means = np.nanmean(logged, axis=0)
        by_batch = pd.DataFrame(logged - means).groupby(batches)
        # One imagined patient at the overall mean in each batch, so that a batch of one keeps something of its own.
        shifts = (by_batch.sum() / (by_batch.count() + 1)).reindex(range(n_batches)).fillna(0).to_numpy(np.float32)
        left = logged - means - (shifts[batches] if n_batches else 0)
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

    def adapted(self, values: np.ndarray) -> tuple["Modality", np.ndarray]:
        """Standardised by the cohort in `values` itself, and which features it can do that for."""
        kept = np.flatnonzero(varies(values))
        if len(kept) < _LEAST_FEATURES:
            raise InputError(f"Only {len(kept)} of the model's {self.name} features vary among these patients.")
        values = values[:, kept]
        scale = Scale.fit(values, kind_of(values))
        own = Modality.of(self.name, values, self.genes.take(kept), scale, np.full(len(values), -1))
        return replace(own, weights=self.weights[kept], largest_z=self.largest_z), kept

    def standardise(self, values: np.ndarray, batches: np.ndarray) -> np.ndarray:
        """Each row by itself, less its level. `batches` is -1 where none is known."""
        shifts = np.vstack([self.batch_shifts, np.zeros_like(self.means)])[batches]
        distances = self.scale.logged(values, self.profile) - self.means - shifts
        distances -= row_medians(distances)[:, None]
        return (distances / self.deviations).clip(-self.largest_z, self.largest_z) * self.weights

    @property
    def units(self) -> np.ndarray:
        """A step of 1 in each standardised feature, on the log scale."""
        return self.deviations.astype(float) / self.weights

    def spreads(self, standard: np.ndarray) -> np.ndarray:
        """Each row's standard deviation on the log scale, over the one expected, among the features that it has."""
        is_measured = ~np.isnan(standard)
        profile = self.means - self.means.mean()
        squares = np.square(standard * self.units.astype(np.float32) + profile).sum(axis=1, where=is_measured)
        expected = is_measured @ (np.square(profile) + np.square(self.deviations))
        return np.sqrt(squares / expected.clip(1e-12))


def _interest(logged: np.ndarray) -> np.ndarray:
    """The variance or, where standardising has made that the same for all, the part of it that features share."""
    variances = np.nanvar(logged, axis=0)
    low, high = np.quantile(variances, [0.25, 0.75])
    if high > 1.3 * low:
        return variances
    axes, singular = principal_axes(np.nan_to_num(logged - np.nanmean(logged, axis=0)), 20)
    return np.square(axes * singular).sum(axis=1)
