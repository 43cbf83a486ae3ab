"""The labels and the numbers of a table of expression values, before it is known which axis holds the genes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.columns import column_key, is_counter, numbered_repeats
from latentome.data.names import is_gene_name, is_sample_name, share_of_genes
from latentome.errors import InputError
from latentome.io.labels import is_name_of_labels
from latentome.io.text.body import Columns, read_body
from latentome.io.text.gct import as_gct
from latentome.io.text.layout import Layout
from latentome.io.text.numbers import is_missing, is_number


@dataclass(frozen=True)
class Grid:
    """`labels` are the columns that describe each row, as text. `values` are float32, and their names may repeat.

    `annotations` has a row for each column of `values`, if the format states that those are samples.
    """

    labels: pd.DataFrame
    values: pd.DataFrame
    annotations: pd.DataFrame | None = None


def read_grid(layout: Layout) -> Grid:
    gct = as_gct(layout)
    if gct is None:
        return grid_of(layout, _find_columns(layout))
    is_label = np.arange(gct.layout.n_fields) < gct.n_labels
    grid = grid_of(gct.layout, Columns(gct.layout.cells(), is_label, gct.first_row))
    gct.require_whole(len(grid.values))
    return Grid(grid.labels, grid.values, gct.annotations())


def grid_of(layout: Layout, columns: Columns) -> Grid:
    names = pd.Index(columns.names, dtype=object)
    texts, numbers = read_body(layout, columns)
    labels = pd.DataFrame(texts, columns=numbered_repeats(names[columns.is_label]), dtype=object)
    values = pd.DataFrame(numbers, columns=names[~columns.is_label], copy=False)

    is_nameless = values.columns == ""
    if values.loc[:, is_nameless].notna().any(axis=None):
        raise InputError(f"{layout.path} has a column of values with no name in the header. Name it or remove it.")
    return Grid(labels, values.loc[:, ~is_nameless] if is_nameless.any() else values)


def _find_columns(layout: Layout) -> Columns:
    in_step = [row for row in range(len(layout.head)) if row == 0 or layout.head[row].n_fields == layout.n_fields]
    cells = np.array([layout.cells(row) for row in in_step], dtype=object)
    codes, distinct = pd.factorize(cells.ravel())
    numeric = np.array([is_number(cell) for cell in distinct])[codes].reshape(cells.shape)
    worded = ~numeric & ~np.array([is_missing(cell) for cell in distinct])[codes].reshape(cells.shape)
    is_label = worded[1:].sum(axis=0) > np.maximum(numeric[1:].sum(axis=0), len(cells) // 4)
    if is_label.mean() > 0.5 and layout.n_fields > 3 and share_of_genes(list(cells[1:, is_label].ravel())) < 0.05:
        raise InputError(f"{layout.path} holds mostly text, not expression values. Check the order of the files.")

    # Above the values there may be group names, sample names and units. Only sample names never repeat.
    n_above = next((row for row in range(1, len(cells)) if numeric[row, ~is_label].any()), len(cells))
    candidates = [row for row in range(n_above) if row == 0 or worded[row, ~is_label].any()]
    header = max(candidates, key=lambda row: len(set(cells[row])))
    names = list(cells[header])
    if (~is_label).any() and numeric[header, ~is_label].all():
        _require_numbered_samples(layout, names, is_label)

    is_label |= np.array([is_name_of_labels(name) for name in names])
    if not is_label.any() and (is_sample_name(names[:1]) | is_gene_name(names[:1])).all():
        raise InputError(f"{layout.path} has no column of names: its first holds the values of {names[0]}. Add one.")
    is_label[0] |= not names[0] or not is_label.any() or (is_label[1] and is_counter(list(cells[n_above:, 0])))
    last_above = max(row for row in range(n_above) if row == 0 or worded[row, ~is_label].any())
    return Columns(names, is_label, in_step[last_above] + 1)


def _require_numbered_samples(layout: Layout, names: list[str], is_label: np.ndarray) -> None:
    """A first row of numbers is a header only if they could be the names of samples."""
    corner = names[int(is_label.argmax())]
    if not column_key(corner) or is_name_of_labels(corner):
        return
    numbers = [name for name, label in zip(names[1:], is_label[1:], strict=True) if not label]
    if len(set(numbers)) < len(numbers) or not all(map(str.isdigit, numbers)) or share_of_genes([corner]):
        raise InputError(f"{layout.path} has no header: its first row holds values. Add a row of sample names.")
