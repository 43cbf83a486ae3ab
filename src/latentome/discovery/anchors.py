"""Telling anchored classes from each other.

The ensemble finds which rows belong to them at all. Where trusted classes meet, the border often follows no gap in
the data, so it is drawn by a linear discriminant that learns from the unlabelled rows as well.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, log_softmax, logsumexp, softmax

from latentome.discovery.consensus import Branch, Partition
from latentome.discovery.structure import LEVEL
from latentome.stats.calibration import fit_temperature

_N_AXES = 40
_UNLABELLED_WEIGHT = 0.3
_N_FOLDS = 5
_MOST_FURTHER_CLASSES = 8
_STABILITY_TO_SPARE = 0.05


def around_anchors(branch: Branch, n_classes: int | None, least_size: int) -> Partition:
    """The anchored classes, then `n_classes` in all or else, if any rows belong to none of them, one for the rest.

    k-means is tried with more and more further classes. The rest is the largest that refits agree on about best.
    """
    anchors = branch.consensus.anchors[branch.sample]
    n_anchored = int(anchors.max()) + 1

    def partition_into(count: int) -> Partition:
        return branch.refitted(branch.clusters(count, anchored=True), anchored=True)

    if n_classes:
        return partition_into(n_classes)
    most = min(n_anchored + _MOST_FURTHER_CLASSES, len(anchors) // least_size)
    with_rest = [
        partition.grouped(np.minimum(np.arange(most), n_anchored))
        for partition in map(partition_into, range(n_anchored + 1, most + 1))
        if _adds_only_new_classes(partition.labels, anchors, least_size)
    ]
    if not with_rest:
        return partition_into(max(2, n_anchored))
    best = max(partition.stability for partition in with_rest)
    stable = [partition for partition in with_rest if partition.stability >= best - _STABILITY_TO_SPARE]
    return max(stable, key=lambda partition: (partition.labels == n_anchored).sum())


def _adds_only_new_classes(labels: np.ndarray, anchors: np.ndarray, least_size: int) -> bool:
    """A class that holds anchored rows about as densely as the anchored classes do is a piece of those."""
    is_anchor = anchors >= 0
    is_rest = labels > anchors.max()
    if is_rest.sum() < least_size:
        return False
    usual = is_anchor.sum() / (is_anchor | ~is_rest).sum()
    densities = np.bincount(labels, is_anchor) / np.bincount(labels).clip(1)
    is_beyond_chance = bdtr(is_anchor[is_rest].sum(), is_rest.sum(), usual) <= LEVEL
    return bool(is_beyond_chance and (densities[anchors.max() + 1 :] < usual / 4).all())


@dataclass(frozen=True)
class AnchoredClasses:
    weights: np.ndarray
    biases: np.ndarray

    @classmethod
    def fit(cls, scores: np.ndarray, logits: np.ndarray, anchors: np.ndarray) -> "AnchoredClasses":
        """`logits` are the ensemble's, with the anchored classes first."""
        n_anchored = anchors.max() + 1
        scores = scores[:, :_N_AXES].astype(float)
        inside = softmax(logits, axis=1)[:, :n_anchored].sum(axis=1)
        labelled = np.flatnonzero(anchors >= 0)
        labelled = labelled[np.argsort(anchors[labelled], kind="stable")]
        unseen = np.zeros((len(scores), n_anchored))
        for fold in range(_N_FOLDS):
            hidden = labelled[fold::_N_FOLDS]
            known = anchors.copy()
            known[hidden] = -1
            weights, biases = _discriminant(scores, known, inside, n_anchored)
            unseen[hidden] = scores[hidden] @ weights + biases
        temperature = fit_temperature(unseen[labelled], anchors[labelled], prior_weight=1)
        weights, biases = _discriminant(scores, anchors, inside, n_anchored)
        return cls(weights / temperature, biases / temperature)

    def refined(self, scores: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """The ensemble's `logits`, with what they give the anchored classes together shared out anew."""
        n_anchored = len(self.biases)
        among = log_softmax(scores[:, : len(self.weights)] @ self.weights + self.biases, axis=1)
        return np.hstack([logsumexp(logits[:, :n_anchored], axis=1, keepdims=True) + among, logits[:, n_anchored:]])


def _discriminant(
    scores: np.ndarray, anchors: np.ndarray, inside: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """By EM. `inside` is each row's chance of being in any of the classes."""
    known = (anchors[:, None] == np.arange(n_classes)).astype(float)
    shares = (known.sum(axis=0) + 1) / (known.sum() + n_classes)
    membership = known
    for _ in range(4):
        means = membership.T @ scores / membership.sum(axis=0).clip(1e-9)[:, None]
        scatter = (scores.T * membership.sum(axis=1)) @ scores - (means.T * membership.sum(axis=0)) @ means
        covariance = scatter / membership.sum()
        weights = np.linalg.solve(covariance + np.median(scores.var(axis=0)) * np.eye(len(covariance)), means.T)
        biases = 0.5 * np.log(shares) - (means.T * weights).sum(axis=0) / 2
        guessed = _UNLABELLED_WEIGHT * inside[:, None] * softmax(scores @ weights + biases, axis=1)
        membership = np.where(anchors[:, None] >= 0, known, guessed)
    return weights, biases
