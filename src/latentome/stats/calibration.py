"""Making stated probabilities and intervals come true."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax

_MOST_BINS = 10
_ROWS_PER_BIN = 60
_ROWS_FOR_OWN_FACTOR = 100


def fit_temperature(logits: np.ndarray, classes: np.ndarray, *, prior_weight: float = 0.0) -> float:
    """The divisor of `logits`, (rows, classes), under which `classes` are likeliest (Guo et al. 2017).

    `prior_weight` holds it near 1 when the rows are few.
    """

    def loss(log_temperature: float) -> float:
        log_p = log_softmax(logits / np.exp(log_temperature), axis=1)
        of_rows = -log_p[np.arange(len(classes)), classes].clip(-20).sum()
        # One more row, of any class alike, so that a sample with no mistake does not make every later call certain.
        of_imagined_row = -log_p.mean() if len(classes) else 0
        return float(prior_weight * log_temperature**2 + of_rows + of_imagined_row)

    return float(np.exp(minimize_scalar(loss, bounds=(-8, 4), method="bounded").x))


def calibration_error(confidence: np.ndarray, is_right: np.ndarray, *, n_bins: int = 10) -> float:
    """The expected calibration error: the mean gap between confidence and accuracy, in bins of equal width."""
    bins = np.minimum((confidence * n_bins).astype(int), n_bins - 1)
    return float(np.abs(np.bincount(bins, confidence - is_right)).sum() / len(confidence))


def fit_logistic_curves(levels: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    """Intercepts and slopes, (2, columns), of the chance of each column of `outcomes` (0 to 1, or NaN) on `levels`."""
    known = ~np.isnan(outcomes)
    design = np.stack([np.ones_like(levels), levels]).astype(float) * known
    outcomes = np.nan_to_num(outcomes)
    coefficients = np.zeros((2, levels.shape[1]))
    ridge = 0.01
    for _ in range(15):
        chance = expit(np.einsum("irc,ic->rc", design, coefficients))
        gradient = np.einsum("irc,rc->ci", design, outcomes - chance) - ridge * coefficients.T
        curvature = np.einsum("irc,jrc->cij", design * chance * (1 - chance), design) + ridge * np.eye(2)
        coefficients += np.linalg.solve(curvature, gradient[..., None])[..., 0].T
    return coefficients


@dataclass(frozen=True)
class Intervals:
    """How far the truth falls `below` and `above` a prediction at the `knots`; each is (columns, knots)."""

    knots: np.ndarray
    below: np.ndarray
    above: np.ndarray

    @classmethod
    def fit(cls, predicted: np.ndarray, truth: np.ndarray, held_out: np.ndarray, *, coverage: float) -> "Intervals":
        """The shape comes from the training rows, and a factor on its widths makes it cover the `held_out` ones.

        A column with too few of those takes the factor of all columns together.
        """
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        shapes = np.zeros((3, predicted.shape[1], _MOST_BINS))
        for column, (guess, actual) in enumerate(zip(predicted[~held_out].T, truth[~held_out].T, strict=True)):
            order = np.argsort(guess)
            order = order[~np.isnan(actual[order])]
            size = max(len(order) // _MOST_BINS, min(_ROWS_PER_BIN, len(order)))
            bins = order[np.linspace(0, len(order) - size, _MOST_BINS).astype(int)[:, None] + np.arange(size)]
            low, high = np.quantile(actual[bins] - guess[bins], tails, axis=1)
            shapes[:, column] = guess[bins].mean(axis=1), (-low).clip(0.02), high.clip(0.02)
        guess = predicted[held_out]
        errors = (truth - predicted)[held_out]
        low, high = cls(*shapes).widths(guess)
        needed = np.maximum(-errors / low, errors / high)

        def factor_for(ratios: np.ndarray) -> float:
            ratios = ratios[~np.isnan(ratios)]
            return float(np.quantile(ratios, min(1, coverage * (1 + 1 / len(ratios))))) if len(ratios) else 1.0

        has_enough = np.count_nonzero(~np.isnan(needed), axis=0) >= _ROWS_FOR_OWN_FACTOR
        factors = np.where(has_enough, [factor_for(own) for own in needed.T], factor_for(needed)).clip(0.1)[:, None]
        return cls(shapes[0], factors * shapes[1], factors * shapes[2])

    def widths(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        below, above = (
            np.stack([np.interp(*column) for column in zip(predicted.T, self.knots, side, strict=True)], axis=1)
            for side in (self.below, self.above)
        )
        return below, above
