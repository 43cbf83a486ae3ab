"""From the protein head's output to levels, intervals and probabilities, with a held-out check of each protein."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from latentome.cells.antibodies import is_control
from latentome.cells.gating import ProteinGates
from latentome.cells.readouts.regression import KernelRidge
from latentome.stats.calibration import Intervals, fit_logistic_curves
from latentome.training.runtime import one_thread

COVERAGE = 0.9
# By the number of cells with proteins.
_KERNEL_RIDGE_WEIGHTS = {1000: 0.7, 4000: 0.35}
# The least held-out correlation for each verdict. Depth alone gives a dead antibody about 0.2.
VERDICTS = {"good": 0.7, "fair": 0.5, "poor": 0.3, "useless": -np.inf}


@dataclass(frozen=True)
class ProteinPredictor:
    """`line` takes the head's signal to log1p counts, and `curves` those to the log odds of being positive."""

    gates: ProteinGates
    line: np.ndarray
    kernel_ridge: KernelRidge | None
    kernel_ridge_weight: float
    intervals: Intervals
    curves: np.ndarray
    correlations: np.ndarray
    n_held_out: np.ndarray

    @classmethod
    @one_thread()
    def fit(
        cls,
        signal: np.ndarray,
        scores: np.ndarray,
        counts: pd.DataFrame,
        *,
        gates: ProteinGates,
        batches: np.ndarray,
        held_out: np.ndarray,
    ) -> "ProteinPredictor":
        truth = np.log1p(counts.to_numpy(float))
        # What is left once each batch's staining is set to the average batch's.
        unstained = _within(truth, batches) + np.nanmean(truth, axis=0)
        taught = np.where(held_out[:, None], np.nan, unstained)
        line = _least_squares_lines(signal, taught)
        trial = final = None
        sizes, weights = zip(*_KERNEL_RIDGE_WEIGHTS.items(), strict=True)
        weight = float(np.interp(counts.count().median(), sizes, weights))
        if scores.size:
            landmarks = KernelRidge.landmarks_of(scores)
            trial = KernelRidge.fit(landmarks, scores, taught)
            final = KernelRidge.fit(landmarks, scores, unstained)
        levels = _levels(signal, scores, line, trial, weight)

        checked = np.where(np.isnan(truth), np.nan, levels)[held_out]
        guess = _within(checked, batches[held_out])
        actual = _within(truth[held_out], batches[held_out])
        spreads = np.sqrt(np.nansum(guess**2, axis=0) * np.nansum(actual**2, axis=0))
        n_held_out = (~np.isnan(actual)).sum(axis=0)
        correlations = np.where(n_held_out >= 10, np.nansum(guess * actual, axis=0) / spreads.clip(1e-12), np.nan)
        rows = held_out if n_held_out.min() >= 200 else slice(None)
        curves = fit_logistic_curves(levels[rows], gates.probabilities(counts).to_numpy()[rows])
        intervals = Intervals.fit(levels, truth, held_out, coverage=COVERAGE)
        return cls(
            gates=gates,
            line=line,
            kernel_ridge=final,
            kernel_ridge_weight=weight,
            intervals=intervals,
            curves=curves,
            correlations=correlations,
            n_held_out=n_held_out,
        )

    @property
    def names(self) -> list[str]:
        return self.gates.names

    def levels(self, signal: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return _levels(signal, scores, self.line, self.kernel_ridge, self.kernel_ridge_weight)

    def bounds(self, levels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        below, above = self.intervals.widths(levels.to_numpy())
        return (levels - below).clip(lower=0), levels + above

    def probabilities(self, levels: pd.DataFrame) -> pd.DataFrame:
        return expit(self.curves[0] + self.curves[1] * levels) * self.gates.has_two_modes

    def reliability(self) -> pd.DataFrame:
        columns = {
            "correlation": self.correlations,
            "verdict": list(map(verdict, self.names, self.correlations)),
            "held_out_cells": self.n_held_out,
            "threshold": self.gates.thresholds,
        }
        return pd.DataFrame(columns, index=pd.Index(self.names, name="protein"))


def verdict(name: str, correlation: float) -> str:
    passed = (word for word, least in VERDICTS.items() if correlation >= least)
    return "control" if is_control(name) else next(passed, "unchecked")


def _levels(
    signal: np.ndarray, scores: np.ndarray, line: np.ndarray, ridge: KernelRidge | None, weight: float
) -> np.ndarray:
    levels = line[0].astype(np.float32) + line[1].astype(np.float32) * signal
    if ridge is not None:
        levels += weight * (ridge.predict(scores) - levels)
    return levels.clip(0).astype(np.float32)


def _within(values: np.ndarray, batches: np.ndarray) -> np.ndarray:
    """Less the mean of each batch."""
    return values - pd.DataFrame(values).groupby(batches).transform("mean").to_numpy()


def _least_squares_lines(signal: np.ndarray, values: np.ndarray) -> np.ndarray:
    signal = np.where(np.isnan(values), np.nan, signal)
    centre = np.nanmean(signal, axis=0)
    slopes = np.nanmean((signal - centre) * values, axis=0) / np.nanvar(signal, axis=0).clip(1e-12)
    # A head that shrinks a faint protein towards its mean is right to, and is not to be stretched back.
    slopes = np.minimum(slopes, np.nanstd(values, axis=0) / np.minimum(1, np.nanstd(signal, axis=0).clip(1e-6)))
    return np.stack([np.nanmean(values, axis=0) - slopes * centre, slopes])
