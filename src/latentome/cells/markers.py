"""The genes that set groups of cells apart."""

from typing import Any

import numpy as np
import pandas as pd

from latentome.cells.network.preparation import log_normalised
from latentome.cells.network.sparse import row_sums
from latentome.data.rows import sample_of, sampled_blocks
from latentome.stats.markers import effects_from, group_sums

_MOST_CELLS = 20_000


def gene_effects(matrix: Any, genes: pd.Index, groups: pd.Series, seed: int) -> pd.DataFrame:
    """Effects in the counts as log1p per 10,000, on a sample of the cells that is never held whole."""
    sample = sample_of(len(groups), _MOST_CELLS, np.random.default_rng(seed))
    sums = np.zeros((3, len(groups.cat.categories), len(genes)))
    for rows, counts in sampled_blocks(matrix, sample):
        sums += group_sums(log_normalised(counts, row_sums(counts).clip(1), 1e4), groups.iloc[rows])
    return effects_from(sums, groups.cat.categories, genes)
