"""One kind of measurement, mRNA or miRNA: choosing its features, and standardising any patient's values."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentome.data.counts import is_whole
from latentome.data.genes import Genes
from latentome.errors import InputError
from latentome.progress import note, warn
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.scale import KINDS, Scale, kind_of, row_medians, varies

# Between standardising (0), which raises noisy features, and leaving the spreads as they are (1).
_SPREAD_POWER = 0.5
_MOST_ROWS_TO_CHOOSE_BY = 1000
_MOST_MISSING = 0.2
_LEAST_FEATURES = 10
# Of the level and of the spread, so that a cohort normalised to the last digit does not make every other row odd.
_LEAST_DEVIATIONS = (0.25, 0.04)


@dataclass(frozen=True)
class Standardised:
    """`is_off_scale` marks rows whose overall level or kind of numbers is not that of the training data."""

    values: np.ndarray
    is_off_scale: np.ndarray


@dataclass(frozen=True)
class Modality:
    """`profile` is the mean row as given. `means` and `deviations` are on the log scale, as are `batch_shifts`.

    A row's level is its median distance from `means`, and its spread the log of its standard deviation over the
    one expected. `level_and_spread` has their means and deviations in the training cohort: they tell a row's unit.
    """

    name: str
    genes: Genes
    scale: Scale
    profile: np.ndarray
    means: np.ndarray
    deviations: np.ndarray
    weights: np.ndarray
    batch_shifts: np.ndarray
    level_and_spread: np.ndarray
    # Standardised values are clipped here, so that no one feature decides a call.
    largest_z: float = 3.0
    # A row whose level and spread are more standard deviations out than this may be in another unit.
    outlier_limit: float = 5.0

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
        summaries = np.column_stack([levels, _spreads(logged, means, deviations)])
        level_and_spread = np.stack([summaries.mean(axis=0), np.maximum(summaries.std(axis=0), _LEAST_DEVIATIONS)])
        return cls(
            name=name,
            genes=genes,
            scale=scale,
            profile=profile,
            means=means,
            deviations=deviations,
            weights=weights,
            batch_shifts=shifts,
            level_and_spread=level_and_spread,
        )

    def adapted(self, values: np.ndarray) -> tuple["Modality", np.ndarray]:
        """Standardised by the cohort in `values` itself, and which features it can do that for."""
        kept = np.flatnonzero(varies(values))
        values = values[:, kept]
        scale = Scale.fit(values, kind_of(values))
        note(f"The new {self.name} values were taken to be {KINDS[scale.kind]}.")
        own = Modality.of(self.name, values, self.genes.take(kept), scale, np.full(len(values), -1))
        adapted = replace(own, weights=self.weights[kept], largest_z=self.largest_z, outlier_limit=self.outlier_limit)
        return adapted, kept

    def standardise(self, values: np.ndarray, batches: np.ndarray) -> Standardised:
        """`batches` is -1 where none is known. Each row is converted by itself, from whatever unit fits it best."""
        values = values.copy()
        shifts = np.vstack([self.batch_shifts, np.zeros_like(self.means)])[batches]
        distances, outlier_scores = self._distances(values, shifts)
        doubtful = np.flatnonzero(outlier_scores > self.outlier_limit)
        given = values[doubtful]
        used = np.full(len(doubtful), "", object)
        to_beat = np.minimum(outlier_scores[doubtful] / 2, 3 * self.outlier_limit)
        for name, convert in self.scale.conversions.items() if len(doubtful) else ():
            converted = convert(given).astype(np.float32)
            new_distances, new_outlier_scores = self._distances(converted, shifts[doubtful])
            better = new_outlier_scores < to_beat
            rows = doubtful[better]
            values[rows] = converted[better]
            distances[rows] = new_distances[better]
            outlier_scores[rows] = new_outlier_scores[better]
            # The conversions come in order of how common they are, so a later one must be clearly better.
            to_beat[better] = new_outlier_scores[better] - 1
            used[better] = name
        for name in sorted(set(used) - {""}):
            warn(
                f"The {self.name} values of {(used == name).sum():,} samples were converted to the model's "
                f"scale: {name}."
            )

        is_off_scale = outlier_scores > 2 * self.outlier_limit
        if self.scale.has_depth:
            negative = (values < 0).mean(axis=1)
            is_off_scale |= ((is_whole(values) & (negative == 0)) != (self.scale.kind == "counts")) | (negative > 0.3)
        is_off_scale &= ~np.isnan(values).all(axis=1)
        return Standardised(
            (distances / self.deviations).clip(-self.largest_z, self.largest_z) * self.weights, is_off_scale
        )

    def _distances(self, values: np.ndarray, shifts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the means, less each row's level; and how many standard deviations out its level and spread are."""
        logged = self.scale.logged(values, self.profile)
        distances = logged - self.means - shifts
        levels = row_medians(distances)
        summaries = np.column_stack([levels, _spreads(logged, self.means, self.deviations)])
        usual, deviations = self.level_and_spread
        return distances - levels[:, None], np.linalg.norm((summaries - usual) / deviations, axis=1)


def _spreads(logged: np.ndarray, means: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The log of each row's standard deviation over the one expected, among the features that it has."""
    is_measured = ~np.isnan(logged)
    shares = is_measured / is_measured.sum(axis=1, keepdims=True).clip(1)

    def variance(values: np.ndarray) -> np.ndarray:
        return ((shares * np.square(values, dtype=float)).sum(axis=1) - (shares * values).sum(axis=1) ** 2).clip(0)

    expected = variance(means) + shares @ deviations**2
    return np.log((variance(np.nan_to_num(logged)) + 1e-12) / (expected + 1e-12)) / 2


def _interest(logged: np.ndarray) -> np.ndarray:
    """The variance or, where standardising has made that the same for all, the part of it that features share."""
    variances = np.nanvar(logged, axis=0)
    low, high = np.quantile(variances, [0.25, 0.75])
    if high > 1.3 * low:
        return variances
    axes, singular = principal_axes(np.nan_to_num(logged - np.nanmean(logged, axis=0)), 20)
    return np.square(axes * singular).sum(axis=1)
