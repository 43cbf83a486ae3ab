"""A Matrix Market file with its lists of features and barcodes: Cell Ranger, STARsolo, Parse, kallisto|bustools."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io
from anndata import AnnData
from scipy import sparse

from latentome.data.columns import first_column, is_counter
from latentome.data.features import ANTIBODY, is_kind_of_feature
from latentome.data.keys import FEATURE_TYPE, ID_COLUMN
from latentome.data.names import (
    SYMBOL_COLUMNS,
    is_gene_name,
    is_sample_name,
    share_of_ensembl_ids,
    share_of_samples,
    share_of_symbols,
)
from latentome.errors import InputError
from latentome.io.expression import annotated
from latentome.io.files import (
    MAX_STORED_COUNTS,
    read_bytes,
    reading,
    require_within,
    suffix_of,
    unpacked_name,
)
from latentome.io.text.layout import is_like_the_rows_below
from latentome.io.text.rows import Text, rows_of
from latentome.io.text.tables import table_of

_HEADER = re.compile(
    rb"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real)\s+\w+[^\n]*\n"
    rb"(?:%[^\n]*\n|\s)*(\d+)[ \t]+(\d+)[ \t]+(\d+)\s",
    re.IGNORECASE,
)


def read_matrix_market(path: Path) -> AnnData:
    feature_file = _list_beside(path, "features", "genes", "all_genes")
    cell_file = _list_beside(path, "barcodes", "cell_metadata", "cells")
    features = _read_list(feature_file)
    barcodes = _read_list(cell_file)
    counts = _read_counts(path)

    # Cell Ranger and STARsolo have features in rows; Parse and bustools, whose lists are no .tsv, have cells there.
    by_convention = [counts.T, counts] if suffix_of(cell_file) == ".tsv" else [counts, counts.T]
    for oriented in by_convention:
        obs = _with_length(barcodes, oriented.shape[0])
        var = _with_length(features, oriented.shape[1])
        if obs is not None and var is not None:
            return annotated(sparse.csr_matrix(oriented, dtype=np.float32), _cells(obs, path), _features(var, path))
    raise InputError(
        f"{path} is {counts.shape[0]:,} x {counts.shape[1]:,}, but the lists beside it have {len(features):,} "
        f"features and {len(barcodes):,} barcodes. The three files must be whole, and from the same run."
    )


def _read_counts(path: Path) -> sparse.coo_array:
    """SciPy allocates what the header claims before it reads a line, so the claim is checked first."""
    content = read_bytes(path)
    header = _HEADER.match(content)
    if header is None:
        raise InputError(f"{path} does not begin as a sparse Matrix Market file does. Export or download it again.")
    n_stated = int(header[4])
    n_lines = content.count(b"\n", header.end()) + (not content.endswith(b"\n"))
    require_within(path, n_stated, MAX_STORED_COUNTS, "non-zero counts")
    if n_lines < n_stated:
        raise InputError(
            f"{path} says that it has {n_stated:,} counts, and has {n_lines:,} lines of them. It is cut short; "
            "export or download it again."
        )
    # From memory: on an error, SciPy's reader aborts the process if its file has been closed.
    with reading(path, "a Matrix Market file", damage=(ValueError, OverflowError)):
        return scipy.io.mmread(io.BytesIO(content), spmatrix=False)


def _list_beside(matrix: Path, *kinds: str) -> Path:
    """GEO gives the three files of a sample one prefix, and puts many samples in one folder."""
    stem = Path(unpacked_name(matrix)).stem
    prefixes = [re.sub(r"(?i)(count_)?matrix$|DGE$|counts$", "", stem), stem.partition(".")[0]]
    beside = sorted(matrix.parent.iterdir()) if matrix.exists() else []
    for prefix in prefixes:
        for kind in kinds:
            pattern = re.compile(rf"{re.escape(prefix.rstrip('-_.'))}[-_.]?{kind}\.(tsv|txt|csv)", re.IGNORECASE)
            if found := [path for path in beside if pattern.fullmatch(unpacked_name(path))]:
                return found[0]
    if not matrix.exists():
        raise InputError(f"{matrix} does not exist. Check the path.")
    raise InputError(
        f"{matrix} has no {prefixes[0]}{kinds[0]}.tsv.gz beside it. Keep the matrix and its two lists together."
    )


def _read_list(path: Path) -> list[list[str]]:
    """Multiome's genes and peaks may have different numbers of fields, so short rows are filled."""
    separator = "," if suffix_of(path) == ".csv" else "\t"
    rows = [row.fields for row in rows_of(Text.of(path), separator)]
    width = max(map(len, rows), default=0)
    return [[""] * (place == 0 and len(row) == width - 1) + row for place, row in enumerate(rows)]


def _with_length(rows: list[list[str]], length: int) -> pd.DataFrame | None:
    """The list as a table of `length` rows, if it has that many with or without a header."""
    if len(rows) == length:
        return pd.DataFrame(rows, dtype=object).fillna("").rename(columns=lambda place: f"column {place + 1}")
    if len(rows) != length + 1 or is_like_the_rows_below(rows[0], rows[1:50]):
        return None
    if is_gene_name(rows[0]).any() or is_sample_name(rows[0]).any():
        return None
    text = pd.DataFrame(rows[1:], dtype=object).fillna("")
    return text.rename(columns=lambda place: "".join(rows[0][place : place + 1]) or f"column {place + 1}")


def _cells(listed: pd.DataFrame, path: Path) -> pd.DataFrame:
    listed = _without_counters(listed)
    barcodes = max(listed, key=lambda name: listed[name].is_unique and share_of_samples(listed[name].tolist()) > 0.5)
    return table_of(path, listed.drop(columns=barcodes)).typed().set_axis(listed[barcodes].tolist())


def _features(listed: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Cell Ranger lists id, name and type. Others leave some out, add more or reorder them, so the values decide."""
    listed = _without_counters(listed)
    columns = {name: listed[name].tolist() for name in listed}
    kinds = [name for name in listed if listed[name].drop_duplicates().map(is_kind_of_feature).mean() >= 0.5]
    naming = [name for name in listed if name not in kinds and listed[name].nunique() > len(listed) / 2]
    naming = [name for name in naming if not listed[name].str.isdecimal().all()] or naming or list(listed)[:1]
    ids = next((name for name in naming if share_of_ensembl_ids(columns[name]) > 0.1), None)
    if ids is None and len(naming) > 1 and share_of_symbols(columns[naming[0]]) <= share_of_symbols(columns[naming[1]]):
        ids = naming[0]
    others = [name for name in naming if name != ids] or naming
    symbols = first_column(others, SYMBOL_COLUMNS) or max(others, key=lambda name: share_of_symbols(columns[name]))

    var = pd.DataFrame(index=pd.Index(_symbols_of_bustools(path, len(listed)) or columns[symbols], dtype=object))
    if ids is not None:
        var[ID_COLUMN] = columns[ids]
        var.index = var.index.where(var.index != "", columns[ids])
    if kinds:
        var[FEATURE_TYPE] = columns[kinds[0]]
    elif len(naming) == 1 and "unmapped" in var.index:
        # CITE-seq-Count names each tag with its sequence, and ends the list with "unmapped".
        var.index = var.index.str.replace(r"-[ACGT]{6,}$", "", regex=True)
        var[FEATURE_TYPE] = ANTIBODY
    return var


def _symbols_of_bustools(matrix: Path, n_features: int) -> list[str]:
    path = next(matrix.parent.glob("cells_x_genes.genes.names.txt*"), None)
    symbols = [] if path is None else [row[0] for row in _read_list(path)]
    return symbols if len(symbols) == n_features else []


def _without_counters(listed: pd.DataFrame) -> pd.DataFrame:
    real = [name for name in listed if not is_counter(listed[name].tolist())]
    return listed[real] if real else listed
