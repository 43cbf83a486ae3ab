"""A user's marker genes for each cell type."""

import re
from pathlib import Path

from latentome.data.columns import as_text, first_column
from latentome.data.names import SYMBOL_COLUMNS
from latentome.errors import InputError, some
from latentome.io.files import suffix_of
from latentome.io.text.gene_sets import read_gene_sets
from latentome.io.text.tables import read_table

_TYPE_COLUMNS = ("cell_type", "type", "name", "lineage", "label", "cluster")
_GENE_COLUMNS = ("gene", "genes", "marker", "markers", "marker_genes", *SYMBOL_COLUMNS)


def read_markers(path: Path) -> dict[str, list[str]]:
    """From a GMT file, or a table with a column of types and one of genes, which may hold several in a field."""
    if suffix_of(path) == ".gmt":
        return read_gene_sets(path)
    table = read_table(path).typed()
    types = first_column(table.columns, _TYPE_COLUMNS)
    genes = first_column(table.columns, _GENE_COLUMNS)
    if types is None or genes is None:
        raise InputError(f"{path} needs the columns 'cell_type' and 'gene'. It has {some(table.columns, 10)}.")
    # A sheet often names a type only beside its first gene.
    pairs = table.assign(**{types: as_text(table[types].astype("category").ffill()), genes: as_text(table[genes])})
    pairs = pairs.dropna(subset=[types, genes])
    if pairs.empty:
        raise InputError(f"{path} has no row with both a '{types}' and a '{genes}'.")
    return {name: re.findall(r"[^\s,;]+", " ".join(own)) for name, own in pairs.groupby(types, sort=False)[genes]}
