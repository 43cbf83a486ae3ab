"""Tables of facts about samples or cells: clinical data, labels, sample sheets."""

import re
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from latentome.data.columns import numbered_repeats
from latentome.errors import some
from latentome.io.text.layout import find_layout
from latentome.io.text.numbers import decimal_mark, is_missing, is_number, to_numbers
from latentome.io.text.rows import split, tidy
from latentome.progress import note

_MOST_CLASSES = 200


@dataclass(frozen=True)
class Table:
    """`text` keeps every value as written, or NaN, because a sample named 007 is not the number 7.

    `unnamed` lists the columns that the header gave no name.
    """

    path: Path
    separator: str
    text: pd.DataFrame
    unnamed: list[str]

    def typed(self, text: pd.DataFrame | None = None) -> pd.DataFrame:
        """The table, or `text`, a part of it, with its columns of numbers as floats."""
        text = self.text if text is None else text
        typed = {}
        is_numeric = np.array([all(map(is_number, text[name].dropna().unique())) for name in text], dtype=bool)
        texts = text.loc[:, is_numeric].to_numpy(object)
        numbers = to_numbers(texts, decimal_mark([texts], source=self.path, separator=self.separator))
        for name, values in zip(text.columns[is_numeric], numbers.T, strict=True):
            written = text[name].dropna()
            is_code = any(re.fullmatch(r"0\d+", value) for value in written.unique())
            if not is_code and np.isfinite(values).sum() == len(written):
                typed[name] = values
        return pd.DataFrame(
            {name: typed[name] if name in typed else _one_spelling(text[name], self.path) for name in text}, text.index
        )


def read_table(path: Path) -> Table:
    layout = find_layout(path)
    text = pd.DataFrame([split(row.text, row.separator) for row in layout.rows()], columns=layout.cells(), dtype=object)
    table = table_of(path, text, layout.separator)
    unused = [name for name in table.unnamed if table.text[name].isna().all()]
    return replace(table, text=table.text.drop(columns=unused).dropna(how="all").reset_index(drop=True))


def table_of(path: Path, text: pd.DataFrame, separator: str = "\t") -> Table:
    """From fields as they are written, under names that may be empty or repeat."""
    names = numbered_repeats(name or f"column {place + 1}" for place, name in enumerate(text.columns))
    codes, distinct = pd.factorize(text.to_numpy(object).ravel())
    # The code of a value that is already missing is -1.
    values = np.array([*map(_value_or_nan, distinct), np.nan], dtype=object)[codes].reshape(text.shape)
    unnamed = [name for name, written in zip(names, text.columns, strict=True) if not written]
    return Table(path, separator, pd.DataFrame(values, text.index, names, dtype=object), unnamed)


def _one_spelling(values: pd.Series, source: Path) -> pd.Series:
    """'Basal', 'basal' and 'Basal.' are one class, under the commonest spelling. A column of ids is left alone."""
    spellings = values.value_counts().index.to_series()
    keys = spellings.map(
        lambda text: " ".join(unicodedata.normalize("NFKC", text).casefold().removesuffix(".").split())
    )
    if keys.is_unique or keys.nunique() > _MOST_CLASSES:
        return values
    usual = spellings.groupby(keys).transform("first")
    note(
        f"{source.name}, column '{values.name}': "
        + some(f"'{rare}' was read as '{usual[rare]}'" for rare in spellings[spellings != usual])
        + "."
    )
    return values.map(usual)


def _value_or_nan(field: str) -> str | float:
    field = tidy(field)
    return np.nan if is_missing(field) else field
