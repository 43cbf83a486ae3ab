"""An ensemble of VQ-RIMs, with the borders of a tree of classes in their outputs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from latentome.data.classes import Classes
from latentome.discovery.anchors import AnchoredClasses
from latentome.discovery.borders import Border, doubted
from latentome.discovery.centres import k_means, nearness
from latentome.discovery.classifier import Rows
from latentome.discovery.consensus import Consensus
from latentome.discovery.divisions import Evidence
from latentome.discovery.gaps import separate_groups, telling_apart
from latentome.discovery.growth import Growth, Rules
from latentome.discovery.members import Members, Recipe
from latentome.discovery.placement import Placement
from latentome.discovery.recording import divisions_of, evidence_of, in_cutting_order
from latentome.discovery.tree import Tree
from latentome.errors import InputError
from latentome.training.runtime import one_thread

_MOST_ROWS_FOR_EMPHASIS = 4000
_ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Ensemble:
    """`borders` follow the divisions of the tree. Anchored classes are the first children of the first."""

    members: Members
    centre: np.ndarray
    axes: np.ndarray
    borders: list[Border]
    anchored: AnchoredClasses | None
    evidence: Evidence

    @classmethod
    @one_thread()
    def fit(
        cls, scores: np.ndarray, axes: np.ndarray, recipe: Recipe, rules: Rules, *, anchors: Classes, seed: int
    ) -> tuple["Ensemble", Tree]:
        """`scores` are the rows on principal `axes`."""
        emphasis = _emphasis(scores, recipe, rules, seed)
        members, is_in_panel = Members.fit(scores, axes, anchors.codes, emphasis, recipe, seed)
        outputs = np.vstack([members.outputs(part) for part in _in_parts(scores)])
        consensus = Consensus(outputs, is_in_panel, scores, anchors.codes, n_axes=2 * recipe.n_coordinates)
        root = Growth(consensus, rules, seed).tree()
        ordered = in_cutting_order(root)
        borders = [node.border for node in ordered if node.border is not None]

        anchored = None
        if len(anchors.names) > 1 and borders:
            anchored = AnchoredClasses.fit(scores, borders[0].logits(consensus.embedding, scores), anchors.codes)
        ensemble = cls(members, consensus.centre, consensus.axes, borders, anchored, evidence_of(root, ordered))

        divisions = divisions_of(root, ordered)
        n_taken = sum(node.is_taken for node in ordered)
        n_classes = 1 + sum(division.n_children - 1 for division in divisions[:n_taken])
        if n_classes < (wanted := rules.n_classes or len(anchors.names)):
            raise InputError(f"The data divides into only {n_classes} different groups. Ask for fewer than {wanted}.")
        placement = Placement.of(divisions, ensemble._choices(consensus.embedding, scores), len(scores))
        return ensemble, Tree.of(divisions, n_taken, placement.leaves, anchors.names)

    @property
    def n_networks(self) -> int:
        return len(self.members.projections)

    @one_thread()
    def embed(self, rows: Rows) -> np.ndarray:
        outputs = (self.members.outputs(part).reshape(len(part), -1) for part in _in_parts(rows.scores))
        return np.vstack([(part - self.centre) @ self.axes for part in outputs])

    def choices(self, rows: Rows) -> list[np.ndarray]:
        return self._choices(self.embed(rows), rows.scores)

    @one_thread()
    def votes(self, rows: Rows, n_classes: int) -> np.ndarray:
        """(networks, rows): the classes that each network, by itself, would divide these rows into."""
        rng = np.random.default_rng(0)
        unanchored = np.full(len(rows.scores), -1)
        votes = []
        for outputs in self.members.outputs(rows.scores).transpose(1, 0, 2):
            centres = k_means(outputs, n_classes, unanchored, n_starts=3, rng=rng)
            votes.append(nearness(outputs, centres).argmax(axis=1))
        return np.stack(votes)

    def _choices(self, embedding: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
        logits = [border.logits(embedding, scores) for border in self.borders]
        if self.anchored is not None:
            logits[0] = self.anchored.refined(scores, logits[0])
        return [doubted(own, border.doubts) for own, border in zip(logits, self.borders, strict=True)]


def _emphasis(scores: np.ndarray, recipe: Recipe, rules: Rules, seed: int) -> np.ndarray:
    """The directions of the gaps, as further inputs for the members, which would miss one along a minor direction."""
    rng = np.random.default_rng(seed)
    sample = scores[rng.permutation(len(scores))[:_MOST_ROWS_FOR_EMPHASIS]]
    if recipe.gap_emphasis and (groups := separate_groups(sample, rules.least_size, rng)).any():
        return recipe.gap_emphasis * telling_apart(sample, groups)
    return np.zeros((scores.shape[1], 0))


def _in_parts(scores: np.ndarray) -> Sequence[np.ndarray]:
    return np.array_split(scores, 1 + len(scores) // _ROWS_AT_ONCE)
