"""Slicing a continuum. Several numbers of slices hold up about equally there, so a preference decides among them."""

from dataclasses import dataclass

import numpy as np

from latentome.discovery.consensus import Branch, Partition
from latentome.discovery.structure import LEVEL
from latentome.threads import in_parallel

_PULL = 1.5
_ROWS_PER_SLICE = 8
# Noise passes the test for structure now and then. Its slices have a stability near 0.2, and a real cohort's near 0.8.
LEAST_STABILITY = 0.4


@dataclass(frozen=True)
class Slicing:
    """For each number of slices that was tried, its stability and its penalty. `chosen` may be the whole branch."""

    stabilities: dict[int, float]
    penalties: dict[int, float]
    chosen: Partition

    @classmethod
    def given(cls, branch: Branch, n_slices: int) -> "Slicing":
        partition = branch.refitted(branch.clusters(n_slices))
        return cls({n_slices: partition.stability}, {n_slices: 0.0}, partition)


def is_due_several(due: float) -> bool:
    """`due` is a branch's share of the usual number of classes."""
    return round(due) >= 2


def slicing_of(branch: Branch, due: float, least_size: int) -> Slicing:
    """The highest stability less penalty wins. A branch with no structure, or no stable slices, stays whole."""
    most = min(int(2 * due) + 1, max(2, len(branch.sample) // _ROWS_PER_SLICE))
    whole = np.zeros(len(branch.sample), int)
    partitions = {1: Partition(whole, whole[None])}

    def sliced(n_slices: int) -> Partition:
        return branch.refitted(branch.clusters(n_slices, least_size=least_size))

    for partition in in_parallel(sliced, range(2, most + 1)):
        partitions.setdefault(int(partition.labels.max()) + 1, partition)

    stabilities = {k: partition.stability for k, partition in partitions.items()} | {1: 1.0}
    penalties = {k: float(_PULL * np.log(k / due) ** 2) for k in partitions}
    best = max(partitions, key=lambda k: stabilities[k] - penalties[k])
    is_sliced = branch.structure.p <= LEVEL and stabilities[best] >= LEAST_STABILITY
    return Slicing(stabilities, penalties, branch.retested(partitions[best if is_sliced else 1]))
