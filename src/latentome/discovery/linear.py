"""Linear borders that mimic another classifier's, from fewer features."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from latentome.discovery.classifier import Rows
from latentome.discovery.placement import Placement
from latentome.discovery.tree import Tree
from latentome.stats.logistic import slopes_and_biases

# For scores whose variances sum to 1.
_PENALTY = 0.05


@dataclass(frozen=True)
class LinearBorders:
    """For each division of the tree: `weights`, (scores, children), and `biases`."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]

    @classmethod
    def fit(cls, scores: np.ndarray, tree: Tree, placement: Placement) -> "LinearBorders":
        """By logistic regression, in which a row counts for each child by its chance of being there."""
        from sklearn.linear_model import LogisticRegression

        radius = np.sqrt(scores.var(axis=0).sum())
        # One imagined row at the centre for each child, so that a class that no row is in still has a border.
        inputs = np.vstack([scores / radius, np.zeros(scores.shape[1])])
        weights = []
        biases = []
        for division in tree.divisions:
            chances = np.vstack([placement.chances[:, tree.children(division.parent)], np.ones(division.n_children)])
            rows, children = np.nonzero(chances > 1e-3)
            regression = LogisticRegression(C=1 / _PENALTY, solver="newton-cholesky", tol=1e-3)
            regression.fit(inputs[rows], children, sample_weight=chances[rows, children])
            slopes, own_biases = slopes_and_biases(regression)
            weights.append(slopes / radius)
            biases.append(own_biases)
        return cls(weights, biases)

    @property
    def n_networks(self) -> int:
        return 0

    @property
    def evidence(self) -> None:
        return None

    def embed(self, rows: Rows) -> np.ndarray:
        return rows.scores

    def choices(self, rows: Rows) -> list[np.ndarray]:
        borders = zip(self.weights, self.biases, strict=True)
        return [softmax(rows.scores @ weights + biases, axis=1) for weights, biases in borders]
