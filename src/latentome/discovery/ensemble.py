"""An ensemble of VQ-RIMs as one classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from latentome.discovery.anchors import AnchoredClasses
from latentome.discovery.centres import k_means, nearness
from latentome.discovery.consensus import Consensus, Partition
from latentome.discovery.members import Members, Recipe
from latentome.discovery.structure import LEAST_STRUCTURE, structure_score
from latentome.errors import InputError
from latentome.stats.calibration import fit_temperature
from latentome.stats.clusters import cross_table

_MOST_CONSENSUS_ROWS = 4000
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Evidence:
    """`structure` is the score against one Gaussian. The rest has a value for each K that was tried."""

    structure: float
    n_classes: list[int]
    stability: list[float]
    n_islands: list[int]


@dataclass(frozen=True)
class Ensemble:
    """Anchored classes come first, and the others follow by falling size."""

    members: Members
    centre: np.ndarray
    axes: np.ndarray
    partition: Partition
    temperature: float
    anchored: AnchoredClasses | None
    evidence: Evidence

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        axes: np.ndarray,
        recipe: Recipe,
        *,
        n_classes: int | None,
        preferences: Mapping[int, float],
        anchors: np.ndarray | None = None,
        seed: int,
    ) -> "Ensemble":
        """`scores` are the rows on principal `axes`. K is `n_classes`, or 1, or one of those in `preferences`."""
        anchors = np.full(len(scores), -1) if anchors is None else anchors
        members, panels = Members.fit(scores, axes, anchors, recipe, seed)
        shuffled = np.random.default_rng(seed).permutation(len(scores))
        rows = np.union1d(shuffled[:_MOST_CONSENSUS_ROWS], shuffled[anchors[shuffled] >= 0][:_MOST_CONSENSUS_ROWS])
        own = (
            np.stack([np.isin(rows, panel) for panel in panels])
            if len(rows) == len(scores)
            else np.ones((len(panels), len(rows)), bool)
        )
        consensus = Consensus(
            members.opinions(scores[rows]), own, scores[rows], anchors[rows], 2 * recipe.n_coordinates, seed
        )
        candidates = [consensus.candidate(count) for count in ([n_classes] if n_classes else preferences)]
        evidence = Evidence(
            structure_score(scores),
            [len(candidate.centres) for candidate in candidates],
            [candidate.stability for candidate in candidates],
            [int(candidate.islands.max()) + 1 for candidate in candidates],
        )
        if n_classes:
            partition, basis = Partition(candidates[0].centres, np.arange(n_classes)), candidates[0]
        elif evidence.structure < LEAST_STRUCTURE and max(evidence.n_islands) == 1 and anchors.max() < 0:
            partition, basis = Partition(np.zeros((1, consensus.axes.shape[1])), np.zeros(1, int)), candidates[0]
        else:
            partition, basis = consensus.choose(candidates, preferences)
        partition = _by_size(partition, partition.labels(consensus.rows), int(anchors.max()) + 1)
        labels, logits = partition.labels(consensus.rows), partition.logits(consensus.rows)
        if n_classes and logits.shape[1] < n_classes:
            raise InputError(
                f"The data divides into only {logits.shape[1]} different groups. Ask for fewer than {n_classes}."
            )

        # Confidence is made to predict the calls of the panels, each a refit on its own share of the rows.
        refits = cross_table(basis.labels, labels).argmax(axis=1)[basis.refits]
        splits_a_class = ~np.isin(labels, refits)
        refits = np.where(splits_a_class, labels, refits)
        temperature = fit_temperature(np.tile(logits, (len(refits), 1)), refits.ravel())
        anchored = AnchoredClasses.fit(scores[rows], logits / temperature, anchors[rows]) if anchors.max() > 0 else None
        return cls(members, consensus.centre, consensus.axes, partition, temperature, anchored, evidence)

    @property
    def n_classes(self) -> int:
        return int(self.partition.owners.max()) + 1

    def embed(self, scores: np.ndarray) -> np.ndarray:
        parts = (self.members.opinions(part) for part in np.array_split(scores, 1 + len(scores) // _ROWS_AT_ONCE))
        return np.vstack([(part.reshape(len(part), -1) - self.centre) @ self.axes for part in parts])

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        logits = self.partition.logits(self.embed(scores)) / self.temperature
        return softmax(
            logits if self.anchored is None else self.anchored.refined(scores, log_softmax(logits, axis=1)), axis=1
        )

    def votes(self, scores: np.ndarray) -> np.ndarray:
        """(members, rows): the classes that each member, by itself, would divide these rows into."""
        rng, unanchored = np.random.default_rng(0), np.full(len(scores), -1)
        return np.stack([
            nearness(rows, k_means(rows, self.n_classes, unanchored, n_starts=3, rng=rng)).argmax(axis=1)
            for rows in self.members.opinions(scores).transpose(1, 0, 2)
        ])  # fmt: skip


def _by_size(partition: Partition, labels: np.ndarray, n_anchored: int) -> Partition:
    """Renumbered, and without the classes that have no rows."""
    sizes = np.bincount(labels, minlength=partition.owners.max() + 1).astype(float)
    sizes[:n_anchored] = np.inf
    ranks, kept = np.argsort(np.argsort(-sizes, kind="stable")), sizes[partition.owners] > 0
    return replace(partition, centres=partition.centres[kept], owners=ranks[partition.owners[kept]])
