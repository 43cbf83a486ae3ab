"""The levels of a few genes: in each cell, and as the numbers behind a dot plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentome.cells.network.sparse import row_sums
from latentome.data.classes import class_names
from latentome.data.columns import as_text
from latentome.data.genes import Genes
from latentome.data.rows import take
from latentome.errors import InputError, some


def gene_places(var: pd.DataFrame, names: Sequence[str]) -> dict[str, int]:
    """By any name that a gene is known by."""
    wanted = list(dict.fromkeys(names))
    places = Genes.named(wanted).locate_in(Genes.of(var)) if wanted else np.zeros(0, int)
    if (places < 0).any():
        raise InputError(f"The data has no gene {some(np.array(wanted)[places < 0])}. It has {some(var.index, 3)}.")
    return dict(zip(wanted, places.tolist(), strict=True))


def gene_levels(matrix: Any, rows: np.ndarray, places: dict[str, int]) -> pd.DataFrame:
    """Those rows x genes, as log1p counts per 10,000."""
    counts = take(matrix, rows)
    chosen = counts[:, list(places.values())].toarray()
    return pd.DataFrame(np.log1p(1e4 * chosen / row_sums(counts).clip(1)[:, None]), columns=list(places))


@dataclass(frozen=True)
class Dots:
    """Groups x genes: the `shares` of the cells that have any count, and the `means` of their levels."""

    shares: pd.DataFrame
    means: pd.DataFrame

    @classmethod
    def of(cls, levels: pd.DataFrame, groups: pd.Series) -> "Dots":
        labels = as_text(groups).to_numpy()
        names = [name for name in class_names(groups) if name in labels]
        return cls((levels > 0).groupby(labels).mean().loc[names], levels.groupby(labels).mean().loc[names])
