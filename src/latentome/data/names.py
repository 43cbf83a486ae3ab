"""Telling what a list of names holds: genes, samples or mere row numbers."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from latentome.data.columns import first_column, is_counter, texts_of
from latentome.data.keys import ID_COLUMN, SYMBOL_COLUMN
from latentome.data.nomenclature import approved_symbols, are_entrez_ids

ENSEMBL_ID = re.compile(r"(ENS[A-Z]*[GT]\d{6,})(?:\.\d+)?(_PAR_Y)?", re.IGNORECASE)
ID_COLUMNS = (
    ID_COLUMN, "gene_id", "ensembl_id", "ensembl_gene_id", "ensembl", "accession", "entrez_gene_id", "entrez_id",
    "entrez",
)  # fmt: skip
SYMBOL_COLUMNS = (SYMBOL_COLUMN, "hugo_symbol", "hgnc_symbol", "gene_symbol", "symbol", "gene_name", "feature_name")

_FEATURE_ID = re.compile(r"ENS[A-Z]*[GT]\d{6}|cg\d{8}|(hsa|mmu)[-.](mir|let)|ILMN_\d|.*_at$|A_\d\d_P\d", re.IGNORECASE)
_SAMPLE_ID = re.compile(
    r"(TCGA|TARGET)[-._]|GSM\d|[SE]RR\d|(sample|patient|cell|tumou?r)[-_. ]?\d|.*[ACGT]{10}", re.IGNORECASE
)
# P2, C3, F10 and T12 are or were genes, but are far more often samples.
_SHORT_CODE = re.compile(r"[A-Za-z]\d*")
_NAMES_EXAMINED = 2000


def is_gene_name(names: Sequence[str]) -> np.ndarray:
    """For each: whether it is a symbol that the HGNC knows, or has the form of a gene's, miRNA's or probe's id."""
    symbols = [name.partition("|")[0] for name in names]
    return np.array(
        [
            bool(_FEATURE_ID.match(symbol) or (approved and not _SHORT_CODE.fullmatch(symbol)))
            for symbol, approved in zip(symbols, approved_symbols(symbols), strict=True)
        ],
        dtype=bool,
    )


def is_sample_name(names: Sequence[str]) -> np.ndarray:
    """For each: whether it has the form of a cell's barcode or a sample's accession."""
    return np.array([bool(_SAMPLE_ID.match(name)) for name in names], dtype=bool)


def share_of_genes(names: Sequence[str]) -> float:
    return float(is_gene_name(_some_of(names)).mean())


def share_of_samples(names: Sequence[str]) -> float:
    return float(is_sample_name(_some_of(names)).mean())


def share_of_symbols(names: Sequence[str]) -> float:
    return float(np.mean([bool(symbol) for symbol in approved_symbols(_some_of(names))]))


def share_of_ensembl_ids(names: Sequence[str]) -> float:
    return float(np.mean([bool(ENSEMBL_ID.fullmatch(name)) for name in _some_of(names)]))


def without_version(name: str) -> str:
    """ENSG00000141510 for ENSG00000141510.18. Any other name stays."""
    found = ENSEMBL_ID.fullmatch(name)
    return (found[1] + (found[2] or "")).upper() if found else name


def are_row_numbers(names: Sequence[str]) -> bool:
    """A counter, or what is left of one after some rows were removed."""
    if not len(names) or not all(name.isdecimal() for name in names):
        return False
    numbers = np.array(names, dtype=float)
    is_filtered_counter = (np.diff(numbers) > 0).all() and numbers[-1] < 50 * len(numbers)
    return is_counter(names) or bool(is_filtered_counter and not are_entrez_ids(names))


def with_gene_names(var: pd.DataFrame) -> pd.DataFrame:
    """`var`, indexed by the column that names its genes if its own index only numbers them. Names may repeat."""
    numbers = [str(name) for name in var.index]
    if not are_row_numbers(numbers):
        return var
    worded = {name: texts_of(var[name]) for name in var.select_dtypes(exclude=["number", "bool"])}
    worded = {name: texts for name, texts in worded.items() if _could_name_rows(texts)}
    if not worded:
        return var
    stated = first_column(worded, ("_index", *SYMBOL_COLUMNS))
    column = stated or max(worded, key=lambda name: share_of_symbols(worded[name]) + share_of_genes(worded[name]))
    names = [name or f"unnamed {number}" for name, number in zip(worded[column], numbers, strict=True)]
    return var.drop(columns="_index", errors="ignore").set_axis(pd.Index(names, dtype=object))


def with_cell_names(obs: pd.DataFrame) -> pd.DataFrame:
    """`obs`, indexed by the column of barcodes if its own index only numbers the cells."""
    if not are_row_numbers([str(name) for name in obs.index]):
        return obs
    for column in obs.select_dtypes(exclude=["number", "bool"]):
        if obs[column].is_unique and (column == "_index" or share_of_samples(texts_of(obs[column])) == 1):
            return obs.drop(columns="_index", errors="ignore").set_axis(pd.Index(texts_of(obs[column]), dtype=object))
    return obs


def _could_name_rows(texts: list[str]) -> bool:
    return len(set(texts)) > len(texts) / 2 and not are_row_numbers(texts)


def _some_of(names: Sequence[str]) -> list[str]:
    return list(names[:: max(1, len(names) // _NAMES_EXAMINED)]) or [""]
