"""From cells to samples: the raw counts, summed by sample and type."""

from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.columns import as_text, require_column
from latentome.data.features import gene_counts
from latentome.data.keys import PREFIX
from latentome.data.rows import sums_by_group


def pseudobulk(
    cells: AnnData, *, sample_key: str = "sample", label_key: str = "latentome_label", layer: str | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sum the raw counts by sample and type, as DESeq2 takes them.

    Parameters
    ----------
    cells
        Cells with raw counts.
    sample_key, label_key
        The columns of samples and of types.
    layer
        The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

    Returns
    -------
    counts : DataFrame
        Genes x groups.
    groups : DataFrame
        For each group: the sample, the type, the number of cells, and each column that is constant in a sample.
    """
    return summed_counts(*gene_counts(cells, layer), cells.obs, sample_key=sample_key, label_key=label_key)


def summed_counts(
    matrix: Any, var: pd.DataFrame, obs: pd.DataFrame, *, sample_key: str, label_key: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    sample_key = require_column(obs, sample_key, "the samples")
    label_key = require_column(obs, label_key, "the types")
    samples = as_text(obs[sample_key])
    grouped = pd.DataFrame({"sample": samples, "type": as_text(obs[label_key])}).groupby(["sample", "type"])
    codes = grouped.ngroup().fillna(-1).to_numpy(int)
    groups = grouped.size().rename("cells").reset_index()

    sums = sums_by_group(matrix, codes, len(groups))

    by_sample = obs.drop(columns=[sample_key, label_key, *groups.columns], errors="ignore").groupby(samples.to_numpy())
    is_constant = (by_sample.nunique() <= 1).all()
    facts = [name for name in is_constant.index[is_constant] if not str(name).startswith(PREFIX)]
    groups = groups.join(by_sample.first()[facts], on="sample")
    groups.index = pd.Index(groups["sample"] + "|" + groups["type"], name="group")
    return pd.DataFrame(sums.T.round().astype(np.int64), var.index, groups.index), groups
