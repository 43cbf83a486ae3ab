"""What kind of numbers a table of expression holds, and how each kind comes to a log scale."""

from dataclasses import dataclass, replace

import numpy as np

from latentome.data.counts import LARGEST_LOG, is_whole

KINDS = {
    "counts": "raw counts",
    "linear": "unlogged values, such as TPM",
    "log": "log values",
    "centred": "z-scores or log ratios",
    "skewed": "z-scores of unlogged values",
}
_UNLOGGED = ("counts", "linear")


def kind_of(values: np.ndarray) -> str:
    """`values` is patients x genes with no constant gene, and may hold NaN."""
    means = np.nanmean(values, axis=0)
    deviations = np.nanstd(values, axis=0)
    if np.mean(np.nanmin(values, axis=0) < 0) > 0.5 and np.median(np.abs(means) / deviations) < 0.7:
        skewness = np.nanmean(((values - means) / deviations) ** 3, axis=0)
        return "skewed" if np.median(skewness) > 1 else "centred"
    if np.nanmean(values > LARGEST_LOG) < 0.001:
        return "log"
    return "counts" if is_whole(values).all() and not (values < 0).any() else "linear"


def varies(values: np.ndarray) -> np.ndarray:
    """For each column."""
    return np.fmax.reduce(values, axis=0, initial=-np.inf) > np.fmin.reduce(values, axis=0, initial=np.inf)


@dataclass(frozen=True)
class Scale:
    """Unlogged values become log2(max(x - `floor`, 0) + `shift`), with a floor and a shift for each gene.

    Log values that pile up at a limit of detection become log2(2^x + 2^`background`).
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

    def logged(self, values: np.ndarray, profile: np.ndarray) -> np.ndarray:
        """Each row is first brought to the depth of `profile`, the mean unlogged row, by the median of ratios."""
        if self.background is not None:
            return np.logaddexp2(values, np.float32(self.background), out=values.copy(), where=~np.isnan(values))
        if self.kind in ("log", "centred"):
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
