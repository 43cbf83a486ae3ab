"""Choosing the genes, and turning counts into what the encoder reads."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from latentome.cells.network.sparse import by_entry, row_sums, with_values
from latentome.data.genes import Genes
from latentome.data.rows import row_blocks
from latentome.errors import InputError


@dataclass(frozen=True)
class Preparation:
    """`shares` is the average cell's profile over `genes`, and the log depths are those of the training cells."""

    genes: Genes
    shares: np.ndarray
    median_depth: float
    log_depth_spread: float
    # About the log of the median. A much deeper run would otherwise take the network where it has never been.
    log_depth_limits: tuple[float, float]

    @classmethod
    def fit(cls, counts: sparse.csr_matrix, genes: Genes) -> "Preparation":
        depth = row_sums(counts)
        totals = np.bincount(counts.indices, counts.data, counts.shape[1]) + 0.5
        spread = max(0.1, float(np.log(depth[depth > 0]).std()))
        return cls(
            genes=genes,
            shares=(totals / totals.sum()).astype(np.float32),
            median_depth=float(np.median(depth[depth > 0])),
            log_depth_spread=spread,
            log_depth_limits=(-4 * spread - 1, 3 * spread),
        )

    def inputs(self, counts: sparse.csr_matrix, depth: np.ndarray) -> sparse.csr_matrix:
        """log1p of the counts at the median depth."""
        return log_normalised(counts, depth, self.median_depth)


def log_normalised(counts: sparse.csr_matrix, depth: np.ndarray, target: float) -> sparse.csr_matrix:
    return with_values(counts, np.log1p(counts.data * by_entry(counts, target / depth)))


def informative_genes(counts: sparse.csr_matrix, n_genes: int, always: Iterable[int]) -> np.ndarray:
    """The `n_genes` that depart most from a constant share, by Poisson deviance (Townes et al. 2019), and `always`."""
    totals = np.zeros(counts.shape[1])
    log_likelihoods = np.zeros(counts.shape[1])
    for _, block in row_blocks(counts):
        own_shares = np.log(block.data / by_entry(block, row_sums(block)))
        totals += np.bincount(block.indices, block.data, len(totals))
        log_likelihoods += np.bincount(block.indices, block.data * own_shares, len(totals))
    if np.count_nonzero(totals) < 2:
        raise InputError("Fewer than two genes have any counts. Check the data and its layer.")
    if n_genes >= counts.shape[1]:
        return np.arange(counts.shape[1])
    deviance = log_likelihoods - xlogy(totals, totals / totals.sum())
    best = np.argsort(-deviance, kind="stable")[:n_genes]
    return np.union1d(best[totals[best] > 0], np.fromiter(always, int))
