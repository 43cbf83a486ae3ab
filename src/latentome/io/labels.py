"""Which of the columns beside the values names the rows."""

import pandas as pd

from latentome.data.columns import column_key, first_column, is_counter
from latentome.data.keys import ID_COLUMN, SYMBOL_COLUMN
from latentome.data.names import (
    ID_COLUMNS,
    SYMBOL_COLUMNS,
    share_of_ensembl_ids,
    share_of_genes,
    share_of_samples,
    share_of_symbols,
)
from latentome.data.nomenclature import are_entrez_ids
from latentome.data.strays import GENE_FACTS

_GENE_COLUMNS = (*SYMBOL_COLUMNS, "gene", "genes", "mirna", "mirna_id")
_PROBE_COLUMNS = ("id_ref", "probe", "probe_id", "probeset", "feature", "composite_element_ref")
_SAMPLE_COLUMNS = ("sample", "sample_id", "patient", "patient_id", "barcode", "cell", "cell_id", "cell_index")
_FEATURE_COLUMNS = (*_GENE_COLUMNS, *ID_COLUMNS, *_PROBE_COLUMNS)
_LABEL_KEYS = {
    column_key(name) for name in (*_FEATURE_COLUMNS, *_SAMPLE_COLUMNS, *GENE_FACTS, "description", "locus_id")
}


def is_name_of_labels(name: str) -> bool:
    return column_key(name) in _LABEL_KEYS


def stated_gene_axis(labels: pd.DataFrame) -> str | None:
    """Where the genes are, going by what the header calls the labels. Xena calls its genes "sample"."""
    if first_column(labels.columns, _FEATURE_COLUMNS) is not None:
        return "rows"
    return None if first_column(labels.columns, _SAMPLE_COLUMNS) is None else "columns"


def naming_columns(labels: pd.DataFrame) -> list[str]:
    """The columns that name the rows. A later one stands in where an earlier one is empty, as ids do for symbols."""
    numbered = [name for name in labels if labels[name].str.fullmatch(r"\d*").all()]
    real = [name for name in labels if not is_counter(labels[name].tolist())]
    distinct = [name for name in real if labels[name].is_unique]
    stated = [
        first_column([name for name in real if name not in numbered], _GENE_COLUMNS),
        first_column(real, (*ID_COLUMNS, "gene")),
        first_column(real, _PROBE_COLUMNS),
        first_column(distinct, _SAMPLE_COLUMNS),
    ]
    if any(stated):
        return list(dict.fromkeys(filter(None, stated)))

    def merit(name: str) -> tuple[bool, ...]:
        values = labels[name].tolist()
        is_recognised = max(share_of_genes(values), share_of_samples(values)) > 0.5 or are_entrez_ids(values)
        is_varied = labels[name].nunique() > len(labels) / 2
        is_called_a_name = first_column([name], (*_FEATURE_COLUMNS, *_SAMPLE_COLUMNS)) is not None
        return (
            is_recognised and is_varied,
            is_called_a_name and labels[name].is_unique,
            is_varied,
            name not in numbered,
            name in real,
        )

    return [max(labels, key=merit)]


def row_names(labels: pd.DataFrame, columns: list[str]) -> pd.Index:
    return pd.Index([next(filter(None, row), "") for row in labels[columns].to_numpy()], dtype=object)


def other_gene_names(labels: pd.DataFrame, names: pd.Index) -> pd.DataFrame:
    """A `var` for the genes called `names`, with the ids and symbols that `labels` has beside those."""
    columns = {name: labels[name].tolist() for name in labels if not is_counter(labels[name].tolist())}
    var = pd.DataFrame(index=names)
    ensembl = [name for name, values in columns.items() if share_of_ensembl_ids(values) > 0.5]
    entrez = [name for name, values in columns.items() if are_entrez_ids(list(filter(None, values)))]
    ids = next(iter(ensembl), None) or first_column(columns, ID_COLUMNS) or next(iter(entrez), None)
    if ids is not None:
        var[ID_COLUMN] = columns[ids]
    symbols = max(columns, key=lambda name: share_of_symbols(columns[name]), default=None)
    if symbols is not None and share_of_symbols(columns[symbols]) > max(0.3, share_of_symbols(list(names))):
        var[SYMBOL_COLUMN] = columns[symbols]
    return var
