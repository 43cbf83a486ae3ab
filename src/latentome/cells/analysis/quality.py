"""Flagging cells of doubtful quality, and states that are no cell type. They stay in the results."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import kl_div

from latentome.cells.network.sparse import row_sums
from latentome.data.genes import Genes
from latentome.data.rows import row_blocks
from latentome.progress import note

MOST_MITOCHONDRIAL = 0.2
DAMAGED = "mostly damaged cells"
# Among fewer genes than this, which must be a selection, the mitochondrial ones take an inflated share.
_LEAST_GENES_FOR_A_LIMIT = 8000
# Both must hold: a sample of even quality makes any step many deviations.
_LEAST_DEVIATIONS = 3
_LEAST_RATIO = 2
# A doublet has the counts of two cells, less what the droplet's reagents could not take up.
_LEAST_DEPTH_OF_BOTH = 0.7
_MOST_LEFT_BY_BOTH = 0.25
_GENES_COMPARED = 2000


def least_genes(n_genes: int) -> int:
    """The usual 200, or fewer where the file has only a selection of genes."""
    return min(200, n_genes // 40)


def quality(matrix: Any, var: pd.DataFrame, cells: pd.Index, samples: pd.Series | None = None) -> pd.DataFrame:
    """A cell's mitochondrial share is judged against its sample's, and in a whole transcriptome by a limit too."""
    is_mitochondrial = Genes.of(var).are_mitochondrial
    weights = is_mitochondrial.astype(np.float32)
    parts = []
    for _, block in row_blocks(matrix):
        n_genes = np.diff(block.indptr) if block.data.all() else (block > 0).getnnz(axis=1)
        parts.append(np.column_stack([row_sums(block), block @ weights, n_genes]))
    depth, mitochondrial, n_genes = np.vstack(parts).T
    is_poor = n_genes < least_genes(len(var))
    share = np.full(len(depth), np.nan)
    if is_mitochondrial.any():
        share = mitochondrial / depth.clip(1)
        codes = np.zeros(len(depth)) if samples is None else pd.factorize(samples)[0]
        # Two errors below the count, so that a few reads in a shallow cell are not enough.
        is_poor |= np.square((np.sqrt(mitochondrial) - 1).clip(0)) / depth.clip(1) > _usual_limit(share, codes)
        is_poor |= (share > MOST_MITOCHONDRIAL) & (len(var) >= _LEAST_GENES_FOR_A_LIMIT)
    else:
        note("The mitochondrial share was not checked, as the data has no MT- genes.")
    columns = {
        "depth": depth,
        "n_genes": n_genes.astype(np.int32),
        "mitochondrial_share": share,
        "low_quality": is_poor,
    }
    return pd.DataFrame(columns, cells)


def _usual_limit(shares: np.ndarray, samples: np.ndarray) -> np.ndarray:
    medians = pd.Series(shares).groupby(samples).transform("median")
    deviations = 1.48 * (shares - medians).abs().groupby(samples).transform("median")
    # Nuclei have next to none, and twice that is no damage.
    return np.maximum(medians + _LEAST_DEVIATIONS * deviations, _LEAST_RATIO * medians).clip(lower=0.02).to_numpy()


def doubts_about(states: pd.Series, flags: pd.DataFrame, profiles: pd.DataFrame) -> pd.Series:
    """For each state that is mostly damaged cells or looks like doublets, that in words. `flags` is from `quality`."""
    by_state = flags.groupby(states.astype(object).to_numpy())
    is_damaged = by_state["low_quality"].mean().reindex(profiles.index) > 0.5
    depths = by_state["depth"].median()
    sizes = by_state.size()
    counts = profiles[profiles.sum().nlargest(_GENES_COMPARED).index] + 0.5
    shares = counts.div(counts.sum(axis=1), axis=0)

    def misfit(state: str, *parts: str) -> float:
        """The deviance for each count from the sum of one cell of each part, less what chance gives."""
        total = counts.loc[state].sum()
        expected = np.average(shares.loc[list(parts)], axis=0, weights=depths[list(parts)])
        return float(kl_div(shares.loc[state].to_numpy(), expected).sum() - counts.shape[1] / 2 / total)

    doubts = dict.fromkeys(profiles.index[is_damaged], DAMAGED)
    for state in profiles.index[~is_damaged]:
        larger = [name for name in profiles.index[~is_damaged] if sizes[name] > sizes[state]]
        pairs = [
            pair for pair in combinations(larger, 2) if depths[state] >= _LEAST_DEPTH_OF_BOTH * depths[list(pair)].sum()
        ]
        if pairs:
            left, first, second = min((misfit(state, *pair), *pair) for pair in pairs)
            if left < _MOST_LEFT_BY_BOTH * min(misfit(state, name) for name in larger):
                doubts[state] = f"doublets of {first} and {second}"
    return pd.Series(doubts, dtype=object)
