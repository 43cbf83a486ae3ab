"""One column for each gene, where a table has several rows of one gene or names its rows by probe."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.columns import first_column
from latentome.data.counts import is_whole, one_row_per_name
from latentome.data.keys import ID_COLUMN
from latentome.data.names import SYMBOL_COLUMNS, share_of_symbols, without_version
from latentome.data.omics import Omic
from latentome.errors import InputError, some
from latentome.io.expression import annotated
from latentome.io.text.tables import read_table
from latentome.progress import note


def with_symbols(matrix: AnnData, gene_map: Path) -> AnnData:
    symbols = _mapped_symbols(matrix.var_names, gene_map)
    mapped = symbols.notna().to_numpy()
    note(f"{gene_map.name} gives one symbol to {mapped.sum():,} of {len(mapped):,} rows; the others were left out.")
    var = pd.DataFrame(index=symbols[mapped].to_numpy())
    if matrix.var_names.str.match(r"ENS[A-Z]*G").all():
        var[ID_COLUMN] = matrix.var_names[mapped]
    return annotated(matrix.X[:, mapped], matrix.obs, var)


def one_column_per_gene(matrix: AnnData, path: Path, omic: Omic, *, are_probes: bool = False) -> AnnData:
    """Counts are summed, so that they stay counts, the strongest of several calls stands, and the rest get their mean.

    Picking the brightest probe instead would make a patient's value depend on the other patients.
    """
    names = matrix.var_names
    if names.is_unique:
        return matrix
    is_repeated = names.duplicated(keep=False)
    by_gene = pd.DataFrame(matrix.X[:, is_repeated].T, names[is_repeated]).groupby(level=0, sort=False)
    if omic.is_alteration and is_whole(matrix.X).all():
        highest = by_gene.max()
        lowest = by_gene.min()
        merged = np.where(highest >= -lowest, highest, lowest).T
        how = "strongest call"
    else:
        are_counts = is_whole(matrix.X) & ~(matrix.X < 0).any(axis=1) & (omic.is_expression and not are_probes)
        merged = np.where(are_counts, by_gene.sum(min_count=1), by_gene.mean()).T
        how = "sum" if are_counts.all() else "mean"
    note(f"{path.name}: genes that have several rows got their {how} ({some(names[is_repeated].unique(), 3)}).")

    is_first = ~names.duplicated()
    values = matrix.X[:, is_first]
    values[:, is_repeated[is_first]] = merged
    return annotated(values, matrix.obs, one_row_per_name(matrix.var))


def _mapped_symbols(names: pd.Index, path: Path) -> pd.Series:
    """The symbol of each of `names`; NaN for a probe that has none, or several."""
    text = read_table(path).text
    # A two-column table may have no header, in which case its first row is a mapping too.
    text = pd.concat([text, pd.DataFrame([text.columns], columns=text.columns)], ignore_index=True)
    wanted = _unversioned(names.to_series())
    source = max(text, key=lambda column: _unversioned(text[column].dropna()).isin(wanted).sum())
    others = [column for column in text if column != source and text[column].count() > 1]
    if not others or not _unversioned(text[source].dropna()).isin(wanted).any():
        raise InputError(
            f"{path} maps none of the data's names ({some(names, 3)}); it has {some(text[source], 3)}. "
            "Give the table of the data's own platform."
        )
    target = first_column(others, (*SYMBOL_COLUMNS, "ilmn_gene", "gene_assignment")) or max(
        others, key=lambda name: share_of_symbols(list(text[name].dropna()))
    )
    pairs = text[[source, target]].dropna()
    symbols = pairs[target].map(_symbols_in).set_axis(_unversioned(pairs[source])).explode().dropna()
    by_probe = symbols.groupby(level=0)
    return by_probe.first().where(by_probe.nunique() == 1, np.nan).reindex(wanted).set_axis(names)


def _unversioned(names: pd.Series) -> pd.Series:
    return names.map(without_version)


def _symbols_in(entry: str) -> list[str]:
    """Genes are separated by ///; Affymetrix gives each as "transcript // symbol // title // ..."."""
    fields = [re.split(r"\s*//\s*", gene.strip()) for gene in entry.split("///")]
    return [symbol for parts in fields if (symbol := parts[min(1, len(parts) - 1)]).strip("-")]
