"""Bringing each of `data.scales` to one on which differences can be compared."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from latentome.data.counts import is_whole
from latentome.data.scales import EXPRESSION_SCALES

_UNLOGGED = ("counts", "linear")


@dataclass(frozen=True)
class Scale:
    """Unlogged values become log2(max(x - `floor`, 0) + `shift`), with a floor and a shift for each gene.

    Log values that pile up at a limit of detection become log2(2^x + 2^`background`). M-values become beta
    values. Mutations count for less in a patient who has many.
    """

    kind: str
    floor: np.ndarray
    shift: np.ndarray
    background: float | None = None

    @classmethod
    def fit(cls, values: np.ndarray, kind: str) -> "Scale":
        floor = np.zeros(values.shape[1], np.float32)
        if kind == "log":
            return cls(kind, floor, floor, _background(values))
        if kind not in EXPRESSION_SCALES:
            return cls(kind, floor, floor)
        if kind != "skewed":
            # Below one count in ten million, or the size of an array's negative values, most of what varies is noise.
            background = -np.median(values[values < 0]) if (values < 0).any() else 0
            return cls(kind, floor, floor + float(max(1, np.median(np.nansum(values, axis=1)) / 1e7, background)))
        # The lowest z-score of a gene stands for the zero that standardising has hidden.
        floor = np.nanmin(values, axis=0)
        typical = np.maximum(np.nanmedian(values, axis=0), floor + 0.1 * (np.nanmean(values, axis=0) - floor))
        return cls(kind, floor, 0.3 * (typical - floor) + 1e-12)

    @property
    def has_depth(self) -> bool:
        return self.kind in _UNLOGGED

    @property
    def is_relative(self) -> bool:
        return self.kind in ("centred", "skewed")

    def take(self, genes: np.ndarray) -> "Scale":
        return replace(self, floor=self.floor[genes], shift=self.shift[genes])

    def levels(self, distances: np.ndarray) -> np.ndarray:
        """What is technical in each row's distances from the means, as a column."""
        return row_medians(distances)[:, None] if self.kind in EXPRESSION_SCALES else np.zeros((1, 1), np.float32)

    def can_read(self, values: np.ndarray) -> np.ndarray:
        """For each row. Calls and log ratios of copy number cannot be turned into each other."""
        if self.kind not in ("calls", "ratios"):
            return np.ones(len(values), bool)
        return (is_whole(values) == (self.kind == "calls")) | ~np.nan_to_num(values).any(axis=1)

    def transformed(self, values: np.ndarray, profile: np.ndarray) -> np.ndarray:
        """`profile` is the mean row as given. Unlogged rows are first brought to its depth, by the median of ratios."""
        if self.kind in ("beta", "m"):
            are_m_values = ((values < 0) | (values > 1)).any(axis=1, keepdims=True)
            return np.where(are_m_values, expit(values * np.float32(np.log(2))), values)
        if self.kind == "mutated":
            # A few hypermutated tumours would otherwise hold nearly all the variance.
            return values / np.sqrt(np.nansum(values, axis=1, keepdims=True) + profile.sum())
        if self.background is not None:
            return np.logaddexp2(values, np.float32(self.background), out=values.copy(), where=~np.isnan(values))
        if self.kind in ("log", "centred", "calls", "ratios"):
            return values
        if self.has_depth:
            abundant = profile >= np.quantile(profile, 0.5)
            # The mean of ratios takes over in a row so shallow that most of them are zero.
            ratios = values[:, abundant].clip(0) / profile[abundant]
            depth = np.maximum(row_medians(ratios), 0.1 * np.nansum(ratios, axis=1) / abundant.sum())
            values = values / depth.clip(1e-12)[:, None]
        return np.log2((values - self.floor).clip(0) + self.shift)


def _background(logged: np.ndarray) -> float | None:
    """Where noise has pushed some values down to a floor, it has lifted many just above it, and logs stretch those."""
    sample = logged.ravel()[:: 1 + logged.size // 1_000_000]
    is_floor = sample == np.nanmin(logged)
    if is_floor.mean() < 0.01:
        return None
    return float(np.nanquantile(sample[~is_floor], min(0.9, 2 * is_floor.mean())))


def row_medians(values: np.ndarray) -> np.ndarray:
    """Of what is not NaN; 0 for a row that is all NaN."""
    counts = (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.take_along_axis(np.sort(values, axis=1), np.hstack([(counts - 1).clip(0) // 2, counts // 2]), axis=1)
    return np.nan_to_num(middle.mean(axis=1))
