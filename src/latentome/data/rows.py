"""Rows of a count matrix, whether it is in memory or on disk."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from latentome.data.counts import as_sparse_counts
from latentome.progress import track

# Zeros included. The memory of a larger block is not used again, and asking the system for more is slow.
_VALUES_AT_ONCE = 2**24
_LEAST_ROWS = 512
_MOST_ROWS = 8192
_ROWS_WORTH_A_BAR = 32_768


def chunks(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def row_blocks(matrix: Any, description: str | None = None) -> Iterator[tuple[slice, sparse.csr_matrix]]:
    """With a `description`, a long pass shows its progress."""
    if sparse.issparse(matrix):
        matrix = matrix.tocsr()
    n_rows, n_columns = matrix.shape
    spans = chunks(n_rows, min(max(_VALUES_AT_ONCE // max(1, n_columns), _LEAST_ROWS), _MOST_ROWS))
    for rows in track(spans, description) if description and n_rows > _ROWS_WORTH_A_BAR else spans:
        yield rows, as_sparse_counts(run_of_rows(matrix, rows) if sparse.issparse(matrix) else matrix[rows])


def run_of_rows(matrix: sparse.csr_matrix, rows: slice) -> sparse.csr_matrix:
    """`matrix[rows]` at the cost of a plain copy, or none; not for changing."""
    starts = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(starts[0], starts[-1])
    return sparse.csr_matrix(
        (matrix.data[entries], matrix.indices[entries], starts - starts[0]), (len(starts) - 1, matrix.shape[1])
    )


def sampled_blocks(matrix: Any, rows: np.ndarray) -> Iterator[tuple[np.ndarray, sparse.csr_matrix]]:
    """Some of `rows`, which are in rising order, at a time.

    A file is read from end to end, which is far quicker than seeking each row.
    """
    for span, block in row_blocks(matrix):
        wanted = rows[np.searchsorted(rows, span.start) : np.searchsorted(rows, span.stop)]
        yield wanted, tidied(block[wanted - span.start])


def take(matrix: Any, rows: np.ndarray, columns: np.ndarray | None = None) -> sparse.csr_matrix:
    """`rows` are in rising order."""
    parts = [part if columns is None else take_columns(part, columns) for _, part in sampled_blocks(matrix, rows)]
    return sparse.vstack(parts, format="csr")


def take_columns(block: sparse.csr_matrix, columns: np.ndarray) -> sparse.csr_matrix:
    """A column numbered -1 is left empty."""
    found = np.flatnonzero(columns >= 0)
    taken = block[:, columns[found]]
    renumbered = found.astype(taken.indices.dtype)[taken.indices]
    return tidied(sparse.csr_matrix((taken.data, renumbered, taken.indptr), (block.shape[0], len(columns))))


def tidied(block: sparse.csr_matrix) -> sparse.csr_matrix:
    """In place: one entry for each non-zero count, in the order of the columns."""
    block.sum_duplicates()
    block.eliminate_zeros()
    return block


def sums_by_group(matrix: Any, codes: np.ndarray, n_groups: int) -> np.ndarray:
    """(groups, columns). A row whose code is -1 is in no group."""
    n_columns = matrix.shape[1]
    # The first row takes what is in no group.
    sums = np.zeros((1 + n_groups) * n_columns)
    for rows, block in row_blocks(matrix):
        starts = (1 + codes[rows].astype(np.int64)) * n_columns
        np.add.at(sums, np.repeat(starts, np.diff(block.indptr)) + block.indices, block.data.astype(float))
    return sums.reshape(1 + n_groups, n_columns)[1:]


def sample_of(n_rows: int, most: int, rng: np.random.Generator) -> np.ndarray:
    """All rows, or `most` of them at random, in rising order."""
    return np.arange(n_rows) if n_rows <= most else np.sort(rng.choice(n_rows, most, replace=False))


def pattern_numbers(marks: np.ndarray) -> np.ndarray:
    """For each row of a table of booleans, a number from 0 up that equal rows share."""
    return pd.factorize(np.array([row.tobytes() for row in np.packbits(marks, axis=1)], object))[0]


def is_measured(values: np.ndarray) -> np.ndarray:
    """For each row: whether it has any value."""
    return np.asarray(~np.isnan(values).all(axis=1))
