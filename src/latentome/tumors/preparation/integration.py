"""Several omics as one set of scores. Each omic's components weigh by what the other omics confirm of them.

A `block` is one omic's centred features, (patients, features), with NaN throughout for a patient who lacks it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.linalg import block_diag

from latentome.data.rows import is_measured, pattern_numbers, sample_of
from latentome.stats.components import principal_axes, unit_rows

N_AXES = 150
N_LEADING = 30
_PATIENTS_PER_AXIS = 8
_N_NEIGHBOURS = 15
_MOST_PATIENTS = 2000
# What only the lead omic shows still counts, as much as if the others confirmed it with this correlation.
_LEAD_WEIGHT = 0.3

_LEAST_IN_COMMON = 10
_MOST_TO_PERMUTE = 300
_N_PERMUTATIONS = 499
# Of the permutations. A cohort may have fifteen pairs of omics.
_MOST_AS_ALIKE = 1


@dataclass(frozen=True)
class Components:
    """One omic's principal components, each of variance 1, and 0 for a patient who lacks the omic.

    `axes` give them, and `spreads` are their own standard deviations over that of the first.
    """

    has_omic: np.ndarray
    axes: np.ndarray
    spreads: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, block: np.ndarray, count: int) -> "Components":
        has_omic = is_measured(block)
        features = np.nan_to_num(block)
        axes, singular = principal_axes(features[has_omic], count)
        axes = axes * np.sqrt(has_omic.sum()) / singular
        return cls(has_omic, axes, singular / singular[0], features.astype(float) @ axes)

    @property
    def leading(self) -> np.ndarray:
        """Between whitened and plain, at unit length for each patient."""
        return unit_rows((self.scores * np.sqrt(self.spreads))[:, :N_LEADING])


def share_with_another(blocks: Sequence[np.ndarray]) -> np.ndarray:
    """For each omic: whether patients who are alike in it are alike in some other, more than if they were shuffled."""
    omics = [Components.of(block, N_LEADING) for block in blocks]
    shares = np.zeros(len(omics), bool)
    for first, second in combinations(range(len(omics)), 2):
        if not shares[[first, second]].all() and _are_related(omics[first], omics[second]):
            shares[[first, second]] = True
    return shares


def _are_related(first: Components, second: Components) -> bool:
    """The permutation test of Escoufier's RV coefficient."""
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(first.has_omic & second.has_omic)
    if len(rows) < _LEAST_IN_COMMON:
        return False
    rows = rows[sample_of(len(rows), _MOST_TO_PERMUTE, rng)]
    ours, theirs = (own - own.mean(axis=0) for own in (first.leading[rows], second.leading[rows]))
    observed = np.square(ours.T @ theirs).sum()
    shuffled = [np.square(ours.T @ rng.permutation(theirs)).sum() for _ in range(_N_PERMUTATIONS)]
    return int(np.count_nonzero(shuffled >= observed)) <= _MOST_AS_ALIKE


@dataclass(frozen=True)
class Integration:
    """`axes` turn each omic's features into components, and `mixing` turns all of those into the scores.

    The `correlations` of the components give what is expected of an omic that a patient lacks, and how surely.
    """

    axes: list[np.ndarray]
    mixing: np.ndarray
    correlations: np.ndarray

    @classmethod
    def fit(cls, blocks: Sequence[np.ndarray]) -> "Integration":
        """The first block is that of the lead omic."""
        omics = [Components.of(block, N_LEADING if place else N_AXES) for place, block in enumerate(blocks)]
        weights = []
        for place, omic in enumerate(omics):
            confirmed = _confirmed(omic, omics[:place] + omics[place + 1 :])
            # The first component gets its share of the leading ones' variance, whatever the number of features.
            spreads = omic.spreads / np.square(omic.spreads[:N_LEADING]).sum()
            weights.append(spreads * (confirmed + (0 if place else _LEAD_WEIGHT)))
        weight = np.concatenate(weights)
        rotation = principal_axes(np.hstack([omic.scores for omic in omics]) * weight, N_AXES)[0]
        return cls([omic.axes for omic in omics], weight[:, None] * rotation, _correlations(omics))

    @property
    def weights(self) -> np.ndarray:
        """Each omic's share of the scores' variance."""
        variances = np.bincount(self._omic_of_component, np.square(self.mixing).sum(axis=1))
        return variances / variances.sum()

    @property
    def directions(self) -> np.ndarray:
        """(features, scores), orthonormal: the features that each score rests on."""
        return np.linalg.qr(block_diag(*(unit_rows(axes.T).T for axes in self.axes)) @ self.mixing)[0]

    def scores(self, blocks: Sequence[np.ndarray], has_omics: np.ndarray) -> np.ndarray:
        """`has_omics` is (patients, omics)."""
        return self._components(blocks, has_omics) @ self.mixing

    def completed(self, blocks: Sequence[np.ndarray], has_omics: np.ndarray) -> np.ndarray:
        """All features, with the expected ones for an omic that a patient lacks."""
        components = self._components(blocks, has_omics)
        parts = []
        for place, (block, axes) in enumerate(zip(blocks, self.axes, strict=True)):
            expected = components[:, self._omic_of_component == place] @ (axes / np.square(axes).sum(axis=0)).T
            parts.append(np.where(has_omics[:, [place]], block, expected.astype(np.float32)))
        return np.hstack(parts)

    def doubts(self, has_omics: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The patients who lack the same omics, and a matrix that turns standard draws into errors of their scores."""
        for rows, is_known, slopes in self._regressions(has_omics):
            lacking = self.correlations[~is_known]
            covariance = lacking[:, ~is_known] - lacking[:, is_known] @ slopes
            yield rows, np.linalg.cholesky(covariance).T @ self.mixing[~is_known]

    def shares_in_doubt(self, has_omics: np.ndarray) -> np.ndarray:
        """For each patient: the share of the scores' variance that its omics leave open."""
        shares = np.zeros(len(has_omics))
        for rows, root in self.doubts(has_omics):
            shares[rows] = np.square(root).sum() / (self.mixing * (self.correlations @ self.mixing)).sum()
        return shares

    @property
    def _omic_of_component(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.axes)), [axes.shape[1] for axes in self.axes])

    def _components(self, blocks: Sequence[np.ndarray], has_omics: np.ndarray) -> np.ndarray:
        """Those of an omic that a patient lacks are expected from the others."""
        parts = [np.nan_to_num(block).astype(float) @ axes for block, axes in zip(blocks, self.axes, strict=True)]
        components = np.hstack(parts)
        for rows, is_known, slopes in self._regressions(has_omics):
            components[np.ix_(rows, ~is_known)] = components[np.ix_(rows, is_known)] @ slopes
        return components

    def _regressions(self, has_omics: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each set of lacking omics: its rows, the components that they have, and the others' slopes on those."""
        patterns = pattern_numbers(has_omics)
        for pattern in np.unique(patterns[~has_omics.all(axis=1)]):
            rows = np.flatnonzero(patterns == pattern)
            is_known = has_omics[rows[0]][self._omic_of_component]
            known = self.correlations[is_known]
            yield rows, is_known, np.linalg.solve(known[:, is_known], known[:, ~is_known])


def _confirmed(omic: Components, others: Sequence[Components]) -> np.ndarray:
    """For each component: its correlation with its mean among a patient's neighbours in the other omics.

    Neighbours follow groups, and pass over what ties only a few features, as a gene's copy number to its expression.
    """
    rows = np.flatnonzero(omic.has_omic & np.any([other.has_omic for other in others], axis=0))
    if len(rows) < _LEAST_IN_COMMON:
        return np.zeros(len(omic.spreads))
    rows = rows[sample_of(len(rows), _MOST_PATIENTS, np.random.default_rng(0))]
    elsewhere = np.hstack([other.leading[rows] for other in others])
    likeness = elsewhere @ elsewhere.T
    np.fill_diagonal(likeness, -np.inf)
    count = int(np.clip(len(rows) // 10, 3, _N_NEIGHBOURS))
    neighbours = np.argpartition(-likeness, count, axis=1)[:, :count]
    own = omic.scores[rows]
    correlations = (_standard(own) * _standard(own[neighbours].mean(axis=1))).sum(axis=0)
    # Less two standard errors.
    return (correlations - 2 / np.sqrt(len(rows))).clip(0)


def _correlations(omics: Sequence[Components]) -> np.ndarray:
    """Between the leading components of different omics, each shrunk by as much as chance gives."""
    starts = np.cumsum([0, *(len(omic.spreads) for omic in omics)])
    correlations = np.eye(starts[-1]) / 2
    for first, second in combinations(range(len(omics)), 2):
        rows = omics[first].has_omic & omics[second].has_omic
        if rows.sum() < _LEAST_IN_COMMON:
            continue
        count = min(N_LEADING, rows.sum() // _PATIENTS_PER_AXIS)
        found = _standard(omics[first].scores[rows, :count]).T @ _standard(omics[second].scores[rows, :count])
        place = correlations[starts[first] :, starts[second] :]
        place[: len(found), : found.shape[1]] = found * (1 - 1 / (rows.sum() * found**2 + 1e-12)).clip(0)
    # Each pair has its own patients, and together they may claim more than certainty.
    values, vectors = np.linalg.eigh(correlations + correlations.T)
    return vectors * values.clip(0.05) @ vectors.T


def _standard(columns: np.ndarray) -> np.ndarray:
    return unit_rows((columns - columns.mean(axis=0)).T).T
