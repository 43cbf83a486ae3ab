"""Finding a division of a branch that the data supports: one at a gap, or one that refits reproduce."""

from dataclasses import dataclass

import numpy as np

from latentome.discovery.consensus import Branch, Partition
from latentome.discovery.divisions import CONVENTION, GAP, REPRODUCED, UNCONFIRMED, Grounds
from latentome.discovery.gaps import best_gap
from latentome.discovery.separation import Separation, separation_of
from latentome.discovery.structure import LEVEL

# The halves of an even gradient are 3.5 of their spreads apart, and those of a Gaussian 2.2.
_LEAST_DISTANCE = 3.85
_LEAST_STABILITY = 0.75
# Of fewer rows, neither the distance nor the stability is measured well enough.
_LEAST_TO_REPRODUCE = 20
_PROPOSING_KS = (2, 3, 4, 6)


@dataclass(frozen=True)
class Proposal:
    """One of the `clusters` of a k-means on the members' outputs, against the rest of the branch."""

    clusters: np.ndarray
    cluster: int

    @property
    def side(self) -> np.ndarray:
        return self.clusters == self.cluster


def proposals_of(branch: Branch, least_size: int) -> list[Proposal]:
    proposals = []
    for k in _PROPOSING_KS:
        if k * least_size > len(branch.sample):
            break
        clusters = branch.clusters(k, n_starts=4)
        # Of two clusters, each is the rest of the other.
        for cluster, size in enumerate(np.bincount(clusters)[: k if k > 2 else 1]):
            if least_size <= size <= len(clusters) - least_size:
                proposals.append(Proposal(clusters, cluster))
    return proposals


def at_a_gap(branch: Branch, proposals: list[Proposal], least_size: int) -> Partition | None:
    leads = np.array([proposal.side for proposal in proposals]).reshape(-1, len(branch.sample))
    side = best_gap(branch.components, least_size, branch.generator(0), leads=leads)
    return None if side is None else branch.refitted_gap(side)


def reproduced(branch: Branch, proposals: list[Proposal]) -> Partition | None:
    """Of the proposals that lie well apart and that refits reproduce, the farthest."""
    measured = [(proposal, separation_of(branch.components, proposal.side)) for proposal in proposals]
    for proposal, separation in sorted(measured, key=lambda pair: -pair[1].distance):
        if _is_well_apart(separation, proposal.side) and branch.structure.p <= LEVEL:
            is_chosen = np.arange(proposal.clusters.max() + 1) == proposal.cluster
            halves = branch.refitted(proposal.clusters).grouped(is_chosen.astype(int))
            if halves.stability >= _LEAST_STABILITY:
                return halves
    return None


def support_of_slices(branch: Branch, halves: Partition, whole: Branch) -> str:
    """A division that was made by convention, or because K was given, may be supported all the same."""
    side = halves.labels == 1
    separation = separation_of(branch.components, side)
    if separation.is_gap:
        return GAP
    if whole.structure.p > LEVEL:
        return UNCONFIRMED
    return REPRODUCED if _is_well_apart(separation, side) and halves.stability >= _LEAST_STABILITY else CONVENTION


def grounds_of(support: str, branch: Branch, partition: Partition) -> Grounds:
    if partition.labels.max() > 1:
        return Grounds(support, stability=partition.stability)
    separation = separation_of(branch.components, partition.labels == 1)
    return Grounds(support, gap_p=separation.p, distance=separation.distance, stability=partition.stability)


def _is_well_apart(separation: Separation, side: np.ndarray) -> bool:
    return separation.distance >= _LEAST_DISTANCE and min(side.sum(), (~side).sum()) >= _LEAST_TO_REPRODUCE
