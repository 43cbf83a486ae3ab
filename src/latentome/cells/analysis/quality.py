"""Flagging cells of doubtful quality. They stay in the results."""

from typing import Any

import numpy as np
import pandas as pd

from latentome.cells.network.sparse import row_sums
from latentome.data.genes import Genes
from latentome.data.rows import row_blocks
from latentome.progress import note

MOST_MITOCHONDRIAL = 0.2
# Among fewer genes than this, which must be a selection, the mitochondrial ones take an inflated share.
_LEAST_GENES_FOR_A_SHARE = 8000


def least_genes(n_genes: int) -> int:
    """The usual 200, or fewer where the file has only a selection of genes."""
    return min(200, n_genes // 40)


def quality(matrix: Any, var: pd.DataFrame, cells: pd.Index) -> pd.DataFrame:
    """Fixed limits, so that a cell's flag does not depend on the other cells."""
    is_mitochondrial = pd.Index(Genes.of(var).symbols).str.match(r"(?i)(\w+_)?MT[-.]")
    weights = is_mitochondrial.astype(np.float32)
    parts = []
    for _, block in row_blocks(matrix):
        n_genes = np.diff(block.indptr) if block.data.all() else (block > 0).getnnz(axis=1)
        parts.append(np.column_stack([row_sums(block), block @ weights, n_genes]))
    depth, mitochondrial, n_genes = np.vstack(parts).T
    has_share = is_mitochondrial.any() and len(var) >= _LEAST_GENES_FOR_A_SHARE
    if not has_share:
        note("The mitochondrial share was not checked, as the data has no MT- genes or only a selection of genes.")
    share = mitochondrial / depth.clip(1) if has_share else np.full(len(depth), np.nan)
    columns = {
        "depth": depth,
        "n_genes": n_genes.astype(np.int32),
        "mitochondrial_share": share,
        "low_quality": (n_genes < least_genes(len(var))) | (share > MOST_MITOCHONDRIAL),
    }
    return pd.DataFrame(columns, cells)
