"""The border between the classes of one division: how any row, new or old, is put on one side of it."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from latentome.discovery.consensus import Branch, Partition
from latentome.stats.logistic import slopes_and_biases

# Weak, since the border is to follow the classes that were found. How sure it is comes from the refits.
_PENALTY = 0.03
_OWN_WEIGHT = 0.5
_MOST_DOUBT = 0.95


@dataclass(frozen=True)
class Border:
    """`weights` is (features, classes), for a row's place in the consensus and then its scores.

    A class's `doubts` is the weight of even chances in the call of a row on its side, however far that lies from the
    border: refits may not draw the class at all.
    """

    weights: np.ndarray
    biases: np.ndarray
    doubts: np.ndarray

    @classmethod
    def fit(cls, branch: Branch, partition: Partition) -> "Border":
        """By logistic regression on the labels, scaled to predict the refits. A refit of -1 is left out."""
        from sklearn.linear_model import LogisticRegression

        consensus = branch.consensus
        place = consensus.embedding[branch.sample]
        scores = consensus.scores[branch.sample]
        projection = _OWN_WEIGHT * branch.projection
        inputs = np.hstack([place / consensus.radius, scores @ projection])
        regression = LogisticRegression(C=1 / _PENALTY, solver="newton-cholesky", tol=1e-3)
        regression.fit(inputs - inputs.mean(axis=0), partition.labels)
        slopes, biases = slopes_and_biases(regression)
        biases = biases - inputs.mean(axis=0) @ slopes

        logits = inputs @ slopes + biases
        votes = (partition.refits[..., None] == np.arange(len(biases))).sum(axis=0)
        doubts = _doubts(logits, votes)
        temperature = _temperature(logits, votes, doubts)
        by_place, by_component = np.split(slopes, [place.shape[1]])
        weights = np.vstack([by_place / consensus.radius, projection @ by_component])
        return cls(weights / temperature, biases / temperature, doubts)

    def logits(self, embedding: np.ndarray, scores: np.ndarray) -> np.ndarray:
        by_place, by_score = np.split(self.weights, [embedding.shape[1]])
        return embedding @ by_place + scores @ by_score + self.biases


def doubted(logits: np.ndarray, doubts: np.ndarray) -> np.ndarray:
    """The probabilities of a border's classes."""
    doubt = doubts[logits.argmax(axis=1), None]
    return (1 - doubt) * softmax(logits, axis=1) + doubt / len(doubts)


def _doubts(logits: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """From how often the refits overturn the surer half of each class."""
    n_classes = logits.shape[1]
    labels = logits.argmax(axis=1)
    margins = np.diff(np.sort(logits, axis=1)[:, -2:]).ravel()
    overturned = np.zeros(n_classes)
    for label in np.unique(labels):
        of_core = votes[(labels == label) & (margins >= np.median(margins[labels == label]))].sum(axis=0)
        # Half an imagined vote against, so that no call is certain.
        overturned[label] = 1 - (of_core[label] + 0.5) / (of_core.sum() + 1)
    return (overturned * n_classes / (n_classes - 1)).clip(0, _MOST_DOUBT)


def _temperature(logits: np.ndarray, votes: np.ndarray, doubts: np.ndarray) -> float:
    def loss(log_temperature: float) -> float:
        return -(votes * np.log(doubted(logits / np.exp(log_temperature), doubts) + 1e-12)).sum()

    return float(np.exp(minimize_scalar(loss, bounds=(-1, 3), method="bounded", options={"xatol": 0.05}).x))
