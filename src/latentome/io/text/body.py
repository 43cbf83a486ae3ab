"""Reading the rows of a table of numbers, a block at a time, so that its text is never held whole."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from latentome.errors import InputError
from latentome.io.text.layout import Layout
from latentome.io.text.numbers import MISSING, decimal_mark, is_missing, is_number, to_numbers, usual_mark
from latentome.io.text.rows import Row, split, tidy
from latentome.threads import in_parallel

_CHARACTERS_AT_ONCE = 2**21
# Judging each value by itself is slow, and a few thousand show the decimal mark.
_CHARACTERS_TO_JUDGE_BY = 2**16
# With fewer, that all have the same number of decimals may be chance.
_ROWS_TO_COMPARE = 50
# pandas wants a separator even for one column.
_NO_SEPARATOR = "\x1f"
_MISSING_AS_WRITTEN = {spelling for word in MISSING for spelling in (word, word.upper(), word.title())} | {"NaN"}


@dataclass(frozen=True)
class Columns:
    """Each column's name and whether it is a label, and the row of the layout's head at which the values begin.

    `places` says which of the table's columns these are, in rising order, if they are not all of them.
    """

    names: list[str]
    is_label: np.ndarray
    first_row: int
    places: list[int] | None = None


@dataclass(frozen=True)
class _Block:
    """Some rows: the `labels` of each, and all their `values` as text, one to a line.

    As one column they parse equally fast whatever the table's shape; pandas is slow to make thousands of columns.
    """

    labels: list[list[str]]
    values: str

    @property
    def texts(self) -> np.ndarray:
        return np.array(self.values.split("\n"), dtype=object).reshape(len(self.labels), -1)

    def plain_numbers(self, mark: str) -> np.ndarray | None:
        """None unless every value is a number as programs write them, or missing."""
        if _NO_SEPARATOR in self.values:
            return None
        column = pd.read_csv(
            io.BytesIO(f"{self.values}\n".encode()),
            sep=_NO_SEPARATOR,
            names=["value"],
            decimal=mark,
            quoting=csv.QUOTE_NONE,
            na_values=_MISSING_AS_WRITTEN,
            keep_default_na=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )["value"]
        return column.to_numpy(float) if column.dtype.kind in "iuf" else None


def read_body(layout: Layout, columns: Columns, mark: str | None = None) -> tuple[list[list[str]], np.ndarray]:
    """Each row's labels, and the values as float32. The decimal `mark` is looked into only if a value raises doubt."""
    assumed = mark or usual_mark(layout.separator)
    # Once glibc has freed an array of a block's working memory, it keeps that much and does not map it anew for each.
    np.empty(14 * _CHARACTERS_AT_ONCE, np.uint8)
    labels = []
    # It grows in place, where joining the blocks' arrays would need twice the memory.
    values = bytearray()
    blocks = _blocks(layout, columns, _CHARACTERS_AT_ONCE)
    for block, numbers in in_parallel(lambda block: (block, block.plain_numbers(assumed)), blocks):
        if numbers is None and mark is None:
            parts = (part.texts for part in _blocks(layout, columns, _CHARACTERS_TO_JUDGE_BY))
            mark = decimal_mark(parts, source=layout.path, separator=layout.separator)
            if mark != assumed:
                return read_body(layout, columns, mark)
        if numbers is None:
            numbers = _checked_numbers(block, assumed, layout, columns)
        if (np.abs(numbers) > np.finfo(np.float32).max).any():
            raise InputError(f"{layout.path} holds infinite values, as the log of zero gives. Use log(x + 1), or NA.")
        labels += block.labels
        values += numbers.astype(np.float32).data
    n_columns = np.count_nonzero(~columns.is_label)
    return labels, np.frombuffer(values, np.float32, len(labels) * n_columns).reshape(len(labels), n_columns)


def _blocks(layout: Layout, columns: Columns, size: int) -> Iterator[_Block]:
    """Of about `size` characters each."""
    places = np.array(range(layout.n_fields) if columns.places is None else columns.places)
    label_places = places[columns.is_label].tolist()
    value_places = places[~columns.is_label].tolist()
    labels_lead = layout.separator != " " and label_places + value_places == list(range(layout.n_fields))
    # Each wholly in quotes or free of them, and each with its separator.
    leading_labels = re.compile(f'(?:(?:"[^"]*"|[^"{layout.separator}]*){layout.separator})' * len(label_places))
    labels: list[list[str]] = []
    values: list[str] = []
    n_characters = 0
    for row in layout.rows(columns.first_row):
        if n_characters > size:
            yield _Block(labels, "\n".join(values))
            labels = []
            values = []
            n_characters = 0
        # Cutting off the labels is far quicker than splitting every field.
        leading = leading_labels.match(row.text) if labels_lead else None
        if leading is not None and row.text.find('"', leading.end()) < 0:
            fields = split(leading[0], row.separator)
            values.append(row.text[leading.end() :].replace(row.separator, "\n"))
        else:
            fields = split(row.text, row.separator)
            values.append("\n".join([fields[place].replace("\n", " ") for place in value_places]))
        labels.append([_label(fields[place]) for place in label_places])
        n_characters += len(values[-1]) + 1
    if not labels:
        raise InputError(f"{layout.path} has a header but no rows below it. Export it again.")
    if not row.is_ended and layout.n_fields - 1 in value_places:
        _require_last_value_whole(row, layout.head[columns.first_row :], layout)
    yield _Block(labels, "\n".join(values))


def _label(field: str) -> str:
    return "" if field.lstrip(" ") in _MISSING_AS_WRITTEN else tidy(field)


def _checked_numbers(block: _Block, mark: str, layout: Layout, columns: Columns) -> np.ndarray:
    texts = block.texts
    numbers = to_numbers(texts, mark)
    names = list(compress(columns.names, ~columns.is_label))
    for row, column in np.argwhere(np.isnan(numbers)):
        if not is_missing(text := tidy(texts[row, column])):
            raise InputError(
                f"In {layout.path}, '{text}' (row {block.labels[row][0]}, column {names[column]}) is "
                "not a number. Correct it, or write NA if it is missing."
            )
    return numbers


def _require_last_value_whole(last_row: Row, first_rows: list[Row], layout: Layout) -> None:
    """A file that is cut inside its last field has all its fields, but that one is written unlike the others."""
    last = last_row.fields[-1]
    above = [row.fields[-1] for row in first_rows if row.line < last_row.line]
    decimals = {_n_decimals(value) for value in above}
    is_lost = not last and all(above)
    is_shortened = len(decimals) == 1 and is_number(last.rstrip(".")) and _n_decimals(last) < min(decimals)
    if len(above) >= _ROWS_TO_COMPARE and (is_lost or is_shortened):
        raise InputError(
            f"{layout.path} seems to be cut short in the last value of line {last_row.line}. "
            "Download it again or, if that line is whole, end it with a line break."
        )


def _n_decimals(value: str) -> int:
    found = re.search(r"[.,](\d*)$", value)
    return len(found[1]) if found else 0
