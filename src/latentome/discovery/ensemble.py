"""An ensemble of VQ-RIMs as one classifier."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from latentome.discovery.anchors import AnchoredClasses
from latentome.discovery.centres import k_means, nearness
from latentome.discovery.classifier import Evidence, Rows
from latentome.discovery.consensus import Candidate, Consensus
from latentome.discovery.gaps import separate_groups, telling_apart
from latentome.discovery.members import Members, Recipe
from latentome.discovery.structure import LEAST_STRUCTURE, structure_score
from latentome.errors import InputError
from latentome.stats.calibration import fit_temperature
from latentome.stats.clusters import cross_table
from latentome.threads import in_parallel
from latentome.training.runtime import one_thread

_MOST_CONSENSUS_ROWS = 4000
_ROWS_AT_ONCE = 1024
_GAP_EMPHASIS = 1.5


@dataclass(frozen=True)
class Ensemble:
    """Anchored classes come first, and the others follow by falling size."""

    members: Members
    centre: np.ndarray
    axes: np.ndarray
    centres: np.ndarray
    temperature: float
    anchored: AnchoredClasses | None
    evidence: Evidence

    @classmethod
    @one_thread()
    def fit(
        cls,
        scores: np.ndarray,
        axes: np.ndarray,
        recipe: Recipe,
        *,
        n_classes: int | None,
        preferences: Mapping[int, float],
        only_at_gaps: bool = False,
        anchors: np.ndarray | None = None,
        seed: int,
    ) -> "Ensemble":
        """`scores` are the rows on principal `axes`. K is `n_classes`, or 1, or one of those in `preferences`.

        With `only_at_gaps`, the rows are cut into the most classes in `preferences`, and a cut stays only at a gap.
        """
        anchors = np.full(len(scores), -1) if anchors is None else anchors
        shuffled = np.random.default_rng(seed).permutation(len(scores))
        rows = np.union1d(shuffled[:_MOST_CONSENSUS_ROWS], shuffled[anchors[shuffled] >= 0][:_MOST_CONSENSUS_ROWS])
        groups = separate_groups(scores[rows], np.random.default_rng(seed))
        emphasis = np.zeros((scores.shape[1], 0))
        if groups.any():
            emphasis = _GAP_EMPHASIS * telling_apart(scores[rows], groups)
        members, panels = Members.fit(scores, axes, anchors, emphasis, recipe, seed)

        is_in_panel = np.ones((len(panels), len(rows)), bool)
        if len(rows) == len(scores):
            is_in_panel = np.stack([np.isin(rows, panel) for panel in panels])
        consensus = Consensus(
            outputs=members.outputs(scores[rows]),
            panels=is_in_panel,
            scores=scores[rows],
            anchors=anchors[rows],
            n_axes=2 * recipe.n_coordinates,
            seed=seed,
        )
        candidates = list(in_parallel(consensus.candidate, [n_classes] if n_classes else preferences))
        evidence = Evidence(
            structure=structure_score(scores[rows]),
            n_separate=int(groups.max()) + 1,
            n_classes=[len(candidate.centres) for candidate in candidates],
            stability=[candidate.stability for candidate in candidates],
            n_islands=[int(candidate.islands.max()) + 1 for candidate in candidates],
        )

        centres, basis = _chosen(
            consensus, candidates, groups, n_classes=n_classes, preferences=preferences, only_at_gaps=only_at_gaps
        )
        centres = _by_size(centres, consensus.rows, int(anchors.max()) + 1)
        logits = nearness(consensus.rows, centres)
        if n_classes and logits.shape[1] < n_classes:
            raise InputError(
                f"The data divides into only {logits.shape[1]} different groups. Ask for fewer than {n_classes}."
            )

        temperature = _temperature(logits, basis)
        anchored = AnchoredClasses.fit(scores[rows], logits / temperature, anchors[rows]) if anchors.max() > 0 else None
        return cls(
            members=members,
            centre=consensus.centre,
            axes=consensus.axes,
            centres=centres,
            temperature=temperature,
            anchored=anchored,
            evidence=evidence,
        )

    @property
    def n_classes(self) -> int:
        return len(self.centres)

    @property
    def n_networks(self) -> int:
        return len(self.members.projections)

    @one_thread()
    def embed(self, rows: Rows) -> np.ndarray:
        parts = np.array_split(rows.scores, 1 + len(rows.scores) // _ROWS_AT_ONCE)
        outputs = (self.members.outputs(part).reshape(len(part), -1) for part in parts)
        return np.vstack([(part - self.centre) @ self.axes for part in outputs])

    def probabilities(self, rows: Rows) -> np.ndarray:
        logits = nearness(self.embed(rows), self.centres) / self.temperature
        if self.anchored is not None:
            logits = self.anchored.refined(rows.scores, log_softmax(logits, axis=1))
        return softmax(logits, axis=1)

    @one_thread()
    def votes(self, rows: Rows) -> np.ndarray:
        rng = np.random.default_rng(0)
        unanchored = np.full(len(rows.scores), -1)
        votes = []
        for outputs in self.members.outputs(rows.scores).transpose(1, 0, 2):
            centres = k_means(outputs, self.n_classes, unanchored, n_starts=3, rng=rng)
            votes.append(nearness(outputs, centres).argmax(axis=1))
        return np.stack(votes)


def _chosen(
    consensus: Consensus,
    candidates: list[Candidate],
    groups: np.ndarray,
    *,
    n_classes: int | None,
    preferences: Mapping[int, float],
    only_at_gaps: bool,
) -> tuple[np.ndarray, Candidate]:
    """The centres of the classes, and the candidate that is nearest to them. `groups` have gaps between them."""
    anchors = consensus.anchors
    n_anchored = anchors.max() + 1
    if n_classes:
        groups_are_the_classes = groups.max() + 1 == n_classes and not n_anchored
        return consensus.of_groups(groups) if groups_are_the_classes else candidates[0].centres, candidates[0]

    is_plain = all(structure_score(consensus.scores[groups == group]) < LEAST_STRUCTURE for group in np.unique(groups))
    if n_anchored:
        # Groups with nothing more in them are one class each, unless they are anchored.
        wanted = n_anchored + len(np.setdiff1d(groups, groups[anchors >= 0]))
        settled = [candidate for candidate in candidates if is_plain and len(candidate.centres) == wanted]
        return consensus.around_anchors(settled or candidates, preferences)
    if is_plain:
        centres = consensus.of_groups(groups)
        return centres, min(candidates, key=lambda candidate: abs(len(candidate.centres) - len(centres)))
    if only_at_gaps:
        return consensus.between_gaps(candidates[-1], groups), candidates[-1]
    return consensus.most_stable(candidates, preferences, groups)


def _temperature(logits: np.ndarray, basis: Candidate) -> float:
    """Confidence is made to predict the calls of the panels, each a refit on its own share of the rows."""
    labels = logits.argmax(axis=1)
    refits = cross_table(basis.labels, labels).argmax(axis=1)[basis.refits]
    splits_a_class = ~np.isin(labels, refits)
    refits = np.where(splits_a_class, labels, refits)
    return fit_temperature(np.tile(logits, (len(refits), 1)), refits.ravel())


def _by_size(centres: np.ndarray, rows: np.ndarray, n_anchored: int) -> np.ndarray:
    """Without the classes that have no rows."""
    sizes = np.bincount(nearness(rows, centres).argmax(axis=1), minlength=len(centres)).astype(float)
    sizes[:n_anchored] = np.inf
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
