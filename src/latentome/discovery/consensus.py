"""The members' outputs as one space, and the rows of one branch of the tree within it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from latentome.discovery.centres import k_means, nearness
from latentome.discovery.separation import discriminant, own_axes, separation_of
from latentome.discovery.structure import LEVEL, Structure, structure_of
from latentome.stats.clusters import adjusted_rand, cross_table
from latentome.stats.components import principal_axes, unit_rows

_N_STARTS = 12
_N_PANEL_STARTS = 3
# Rare classes that a sample misses come to light in the smaller branches below.
_MOST_BRANCH_ROWS = 3000
# The members may put a whole island on one point. Inside it, its own components must tell its rows apart.
_OWN_WEIGHT = 0.3
_OWN_POWER = 0.5


class Consensus:
    """`outputs` is (rows, members, features), and `is_in_panel` is (panels, rows). `anchors` is -1 for most rows."""

    def __init__(
        self, outputs: np.ndarray, is_in_panel: np.ndarray, scores: np.ndarray, anchors: np.ndarray, n_axes: int
    ) -> None:
        self.scores = scores
        self.anchors = anchors
        self.is_in_panel = is_in_panel
        flat = outputs.reshape(len(outputs), -1)
        self.centre = flat.mean(axis=0)
        centred = flat - self.centre
        self.axes = principal_axes(centred, n_axes)[0]
        self.embedding = centred @ self.axes
        self.radius = radius_of(self.embedding)
        parts = np.split(centred.astype(np.float32), len(is_in_panel), axis=1)
        self.panels = [part @ principal_axes(part, n_axes)[0] / radius_of(part) for part in parts]


def radius_of(centred: np.ndarray) -> float:
    return float(np.sqrt(np.square(centred).sum() / len(centred))) or 1.0


@dataclass(frozen=True)
class Partition:
    """`refits` is (panels, rows): for each row, the class that most of its group in a panel's own partition is in."""

    labels: np.ndarray
    refits: np.ndarray

    @property
    def stability(self) -> float:
        """The mean adjusted Rand index of the refits."""
        return float(np.mean([adjusted_rand(self.labels, refit + 1) for refit in self.refits]))

    @property
    def least_size(self) -> int:
        return int(np.bincount(self.labels).min())

    def take(self, rows: np.ndarray) -> "Partition":
        return Partition(self.labels[rows], self.refits[:, rows])

    def grouped(self, groups: np.ndarray) -> "Partition":
        """With each class replaced by its group. A refit may so put a row in -1, outside of all the groups."""
        return Partition(groups[self.labels], groups[self.refits])


class Branch:
    """Some `rows` of the consensus, looked at afresh. All but `rows` is of their `sample`."""

    def __init__(self, consensus: Consensus, rows: np.ndarray, seed: int) -> None:
        self.consensus = consensus
        self.rows = rows
        self.seed = [seed, len(rows)]
        shuffled = np.random.default_rng(self.seed).permutation(rows)
        anchored = shuffled[consensus.anchors[shuffled] >= 0]
        self.sample = np.union1d(shuffled[:_MOST_BRANCH_ROWS], anchored[:_MOST_BRANCH_ROWS])

        scores = consensus.scores[self.sample]
        centred = scores - scores.mean(axis=0)
        axes = own_axes(centred)
        self.components = centred @ axes
        scales = self.components.std(axis=0).clip(1e-12) ** (_OWN_POWER - 1)
        # From scores to the branch's own components, between whitened and plain, at a radius of one.
        self.projection = axes * scales / radius_of(self.components * scales)
        self._own = _OWN_WEIGHT * unit_rows(self.components * scales) * (len(rows) < len(consensus.scores))
        self.space = self._beside_own(consensus.embedding[self.sample] / consensus.radius)

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.consensus.scores[self.sample])

    def generator(self, purpose: int) -> np.random.Generator:
        """The same numbers whichever thread asks, and whenever."""
        return np.random.default_rng([*self.seed, purpose])

    def clusters(
        self, n_classes: int, *, anchored: bool = False, least_size: int = 0, n_starts: int = _N_STARTS
    ) -> np.ndarray:
        """By k-means. The rows of a cluster below `least_size` join others, so these may be fewer than `n_classes`."""
        anchors = self._anchors(anchored)
        centres = k_means(self.space, n_classes, anchors, n_starts=n_starts, rng=self.generator(n_classes))
        near = nearness(self.space, centres)
        is_too_small = np.bincount(near.argmax(axis=1), minlength=n_classes) < least_size
        labels = np.where(is_too_small, -np.inf, near).argmax(axis=1)
        # An anchored class keeps its number, even if all its anchors lie nearer to others.
        lost = np.isin(anchors, np.setdiff1d(anchors[anchors >= 0], labels))
        return np.unique(np.where(lost, anchors, labels), return_inverse=True)[1]

    def refitted(self, labels: np.ndarray, *, anchored: bool = False) -> Partition:
        """Each panel does its own k-means, on its own rows and its own members' outputs."""
        n_classes = labels.max() + 1
        rng = self.generator(n_classes)
        refits = []
        for panel, is_own in zip(self.consensus.panels, self._panel_rows(), strict=True):
            space = self._beside_own(panel[self.sample])
            anchors = self._anchors(anchored)[is_own]
            centres = k_means(space[is_own], n_classes, anchors, n_starts=_N_PANEL_STARTS, rng=rng)
            groups = nearness(space, centres).argmax(axis=1)
            refits.append(cross_table(groups, labels).argmax(axis=1)[groups])
        return Partition(labels, np.stack(refits))

    def refitted_gap(self, side: np.ndarray) -> Partition:
        """Each panel tests the gap on its own rows. One that does not find it leaves the branch whole."""
        refits = [
            discriminant(self.components, side, is_own) > 0.5
            if separation_of(self.components[is_own], side[is_own]).is_gap
            else np.full(len(side), side.mean() > 0.5)
            for is_own in self._panel_rows()
        ]
        return Partition(side.astype(int), np.stack(refits).astype(int))

    def retested(self, partition: Partition) -> Partition:
        """Each panel tests its own rows for structure. One that finds none leaves the branch whole."""
        scores = self.consensus.scores[self.sample]
        is_clumped = np.array([structure_of(scores[is_own]).p <= LEVEL for is_own in self._panel_rows()])
        largest = np.bincount(partition.labels).argmax()
        return Partition(partition.labels, np.where(is_clumped[:, None], partition.refits, largest))

    def _panel_rows(self) -> np.ndarray:
        is_own = self.consensus.is_in_panel[:, self.sample]
        return is_own | ~is_own.any(axis=1, keepdims=True)

    def _anchors(self, anchored: bool) -> np.ndarray:
        return self.consensus.anchors[self.sample] if anchored else np.full(len(self.sample), -1)

    def _beside_own(self, outputs: np.ndarray) -> np.ndarray:
        return np.hstack([outputs - outputs.mean(axis=0), self._own], dtype=np.float32)
