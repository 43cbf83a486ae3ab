"""A fitted logistic regression as plain arrays, so that a saved model predicts without scikit-learn."""

from typing import Any

import numpy as np


def slopes_and_biases(regression: Any) -> tuple[np.ndarray, np.ndarray]:
    """(features, classes) and (classes,). Of two classes scikit-learn keeps only the difference: each gets half."""
    sides = np.array([-0.5, 0.5]) if len(regression.intercept_) == 1 else 1
    return regression.coef_.T * sides, regression.intercept_ * sides
