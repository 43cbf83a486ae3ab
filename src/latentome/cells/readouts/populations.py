"""Populations of a query that the reference lacks.

One cell has too few counts to show that it is new, and the decoder explains much of it away. So the query is cut into
small groups, and each group's summed counts are set against the best mixture of the reference's own profiles.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.cluster import KMeans

from latentome.cells.network.preparation import informative_genes, log_normalised
from latentome.cells.network.sparse import row_sums
from latentome.data.genes import Genes
from latentome.data.rows import row_blocks, sample_of, sums_by_group, take, take_columns
from latentome.discovery.centres import nearness
from latentome.stats.components import truncated_svd, unit_rows
from latentome.training.runtime import one_thread

_CELLS_PER_PROFILE = 50
# A saved model holds no single cell's counts.
_LEAST_CELLS_KEPT = 5


@dataclass(frozen=True)
class Search:
    """A saved model keeps these, so that it finds the same populations in every release."""

    most_cells: int = 10_000
    cells_per_group: int = 40
    most_groups: int = 80
    least_cells: int = 10
    n_genes: int = 1000
    n_components: int = 30
    # A group's distance is the mean log ratio of its most raised genes, and half that of its most lowered ones.
    n_extremes: int = 5
    # As a share of a group's counts, added to both sides of a ratio.
    floor: float = 5e-5
    # A group is new past this distance, and this share of the query's median one, which another run raises.
    limit: float = 1.7
    share_of_median: float = 0.7
    largest_median: float = 2.5
    # A group that shares some of its telling genes with a population belongs to it.
    n_telling_genes: int = 10
    least_shared_genes: int = 2
    # A run may catch a gene this many times better or worse.
    largest_capture: float = 8.0


@dataclass(frozen=True)
class Populations:
    """`codes` has each cell's place in `genes`, or -1. Those are the genes that tell each population."""

    codes: np.ndarray
    genes: list[list[str]]

    @classmethod
    def none(cls, n_cells: int) -> "Populations":
        return cls(np.full(n_cells, -1), [])

    @property
    def labels(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self.codes, [f"new {place + 1}" for place in range(len(self.genes))])

    def table(self, best: pd.Series | None) -> pd.DataFrame:
        """`best` is each cell's best label or state, if the model has any."""
        labels = self.labels
        table = pd.DataFrame(
            {"cells": labels.value_counts().to_numpy()}, pd.Index(labels.categories, name="population")
        )
        table["share"] = table["cells"] / len(labels)
        table["nearest"] = ["" if best is None else str(best[labels == name].mode().iloc[0]) for name in table.index]
        table["genes"] = [", ".join(genes) for genes in self.genes]
        return table.astype({"nearest": object, "genes": object})


@dataclass(frozen=True)
class Profiles:
    """`counts` is (groups, genes), summed over groups of the training cells, for all genes of the training data."""

    genes: Genes
    counts: np.ndarray
    search: Search

    @classmethod
    def fit(cls, counts: sparse.csr_matrix, genes: Genes, regions: np.ndarray, labels: np.ndarray) -> "Profiles":
        """A group is a label's cells in one region of the embedding. Its strays are one more group."""
        cells = pd.DataFrame({"label": labels, "region": regions})
        is_stray = (cells.groupby(["label", "region"]).transform("size") < _CELLS_PER_PROFILE) & (labels >= 0)
        codes = cells.assign(region=np.where(is_stray, -1, regions)).groupby(["label", "region"]).ngroup().to_numpy()
        sizes = np.bincount(codes)
        sums = sums_by_group(counts, codes, len(sizes))[sizes >= min(_LEAST_CELLS_KEPT, sizes.max())]
        return cls(genes, sums.astype(np.float32), Search())

    @one_thread()
    def new_populations(self, matrix: Any, genes: Genes) -> Populations:
        search = self.search
        rows = sample_of(matrix.shape[0], search.most_cells, np.random.default_rng(0))
        places = self.genes.locate_in(genes)
        # Mitochondrial genes show damage, and no other type.
        shared = np.flatnonzero((places >= 0) & ~self.genes.are_mitochondrial)
        sample = take(matrix, rows, places[shared])
        if not (has_counts := np.diff(sample.indptr) > 0).all():
            sample = sample[has_counts]
        if sample.shape[0] < search.cells_per_group or np.count_nonzero(sample.sum(axis=0)) <= search.n_components:
            return Populations.none(matrix.shape[0])

        grouping = _Grouping.fit(sample, search)
        groups = grouping.of(sample)
        observed = sums_by_group(sample, groups, len(grouping.centres)).astype(np.float32)
        is_judged = np.bincount(groups, minlength=len(observed)) >= search.least_cells
        expected = _expected(observed, self.counts[:, shared], search)
        population_of, telling = _populations(observed, expected, is_judged, search)
        if not telling:
            return Populations.none(matrix.shape[0])

        blocks = (take_columns(block, places[shared]) for _, block in row_blocks(matrix))
        codes = np.concatenate([np.where(row_sums(part) > 0, population_of[grouping.of(part)], -1) for part in blocks])
        by_size = np.argsort(-np.bincount(codes[codes >= 0], minlength=len(telling)), kind="stable")
        names = np.array(genes.names, object)[places[shared]]
        return Populations(np.append(np.argsort(by_size), -1)[codes], [list(names[telling[own]]) for own in by_size])


@dataclass(frozen=True)
class _Grouping:
    """k-means on the query's own principal components. The model's embedding may hide what it never saw."""

    genes: np.ndarray
    depth: float
    axes: np.ndarray
    centre: np.ndarray
    centres: np.ndarray

    @classmethod
    def fit(cls, counts: sparse.csr_matrix, search: Search) -> "_Grouping":
        genes = informative_genes(counts, search.n_genes, always=())
        depth = row_sums(counts)
        levels = log_normalised(counts[:, genes], depth, float(np.median(depth))).toarray()
        means = levels.mean(axis=0)
        _, singular, axes = truncated_svd(levels - means, search.n_components, n_rounds=2)
        axes = axes.T / np.sqrt(singular.clip(1e-6))
        directions = unit_rows((levels - means) @ axes)
        n_groups = min(search.most_groups, 1 + len(np.unique(directions, axis=0)) // search.cells_per_group)
        centres = KMeans(n_groups, n_init=1, max_iter=20, random_state=0).fit(directions).cluster_centers_
        return cls(genes, float(np.median(depth)), axes, means @ axes, centres)

    def of(self, counts: sparse.csr_matrix) -> np.ndarray:
        levels = log_normalised(counts[:, self.genes], row_sums(counts).clip(1), self.depth)
        directions = unit_rows(levels @ self.axes - self.centre)
        return np.asarray(nearness(directions, self.centres).argmax(axis=1))


def _expected(observed: np.ndarray, reference: np.ndarray, search: Search) -> np.ndarray:
    """Each group's counts as a mixture of the profiles, after allowing for how well this run catches each gene."""
    # A thousand counts of the average cell keep a small profile from lacking a gene by chance.
    profiles = reference + 1000 * (reference.sum(axis=0) + 1) / (reference.sum() + reference.shape[1])
    weights, expected = _mixtures(observed, profiles)
    # The capture is the median over kinds of cells, so that a large new population does not set it.
    kinds, members = np.unique(weights.argmax(axis=1), return_inverse=True)
    if len(kinds) < 3:
        return expected
    seen, due = (sums_by_group(counts, members, len(kinds)) for counts in (observed, expected))
    sureness = np.sqrt(np.minimum(seen, due) + 0.3)
    capture = np.quantile((seen + 1) / (due + 1), 0.5, axis=0, weights=sureness, method="inverted_cdf")
    return _mixtures(observed, profiles * capture.clip(1 / search.largest_capture, search.largest_capture))[1]


def _mixtures(observed: np.ndarray, profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the likeliest mixture for each group, by EM, and its counts."""
    shares = (profiles / profiles.sum(axis=1, keepdims=True)).astype(np.float32)
    weights = np.ones((len(observed), len(shares)), np.float32)
    for _ in range(30):
        weights = weights * ((observed / (weights @ shares)) @ shares.T) + 1e-12
    return weights, weights @ shares


def _populations(
    observed: np.ndarray, expected: np.ndarray, is_judged: np.ndarray, search: Search
) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each group's population or -1, and each population's telling genes."""
    floor = search.floor * observed.sum(axis=1, keepdims=True).clip(1)
    # The root of a count has an error of a half, so these are three errors from what was seen.
    fewest = np.square((np.sqrt(observed) - 1.5).clip(0))
    most = np.square(np.sqrt(observed) + 1.5)
    raised = np.log((fewest + floor) / (expected + floor))
    lowered = np.log((expected + 2 * floor) / (most + 2 * floor))
    highs, lows = (np.sort(ratios, axis=1)[:, -search.n_extremes :].mean(axis=1) for ratios in (raised, lowered))
    distances = highs + lows / 2
    limit = search.limit + search.share_of_median * np.clip(np.median(distances), 0, search.largest_median)

    population_of = np.full(len(observed), -1)
    telling = list[np.ndarray]()
    for group in np.argsort(-distances):
        if is_judged[group] and distances[group] > limit and population_of[group] < 0:
            genes = np.argsort(-raised[group], kind="stable")[: search.n_telling_genes]
            # Groups that go half of the way in the same genes are the population's edge.
            along = raised[:, genes[: search.n_extremes]].mean(axis=1)
            is_alike = (along >= max(along[group] / 2, np.log(2))) | (np.arange(len(observed)) == group)
            shared = [len(np.intersect1d(genes, earlier)) for earlier in telling]
            if max(shared, default=0) < search.least_shared_genes:
                shared.append(search.n_telling_genes)
                telling.append(genes)
            population_of[is_alike & (population_of < 0)] = np.argmax(shared)
    # Its farthest group may be a few cells of another kind, so a population is told by what most of its groups share.
    usual = (np.median(raised[population_of == place], axis=0) for place in range(len(telling)))
    return population_of, [np.argsort(-ratios, kind="stable")[: search.n_telling_genes] for ratios in usual]
