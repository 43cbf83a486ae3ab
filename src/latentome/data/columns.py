"""Finding a table's columns by name, and reading their values as text."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from latentome.errors import InputError, some


def column_key(name: object) -> str:
    """What is left of a column's name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


def words_of(name: object) -> list[str]:
    """In lower case: ["days", "to", "death"] for days_to_death, "Days to death" and DaysToDeath."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def first_column(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """The column that goes by the earliest of `names`, however it is spelled."""
    columns = list(columns)
    by_key = {column_key(column): column for column in reversed(columns)}
    found = (name if name in columns else by_key.get(column_key(name)) for name in names)
    return next((column for column in found if column is not None), None)


def require_column(table: pd.DataFrame, name: str, purpose: str) -> str:
    column = first_column(table.columns, [name])
    if column is None:
        raise InputError(f"There is no column '{name}' for {purpose}. The columns are: {some(table.columns, 20)}.")
    return column


def as_text(values: pd.Series) -> pd.Series:
    """Class names as text, NaN where there is none. 1 and 1.0 are the same class."""
    codes, distinct = pd.factorize(values)
    whole = (
        int(value) if isinstance(value, float | np.floating) and value.is_integer() else value for value in distinct
    )
    names = [str(value).strip() or np.nan for value in whole]
    return pd.Series(np.array([*names, np.nan], dtype=object)[codes], values.index, dtype=object, name=values.name)


def texts_of(values: pd.Series) -> list[str]:
    """`as_text`, with "" where there is none."""
    return as_text(values).fillna("").tolist()


def is_counter(values: Sequence[str]) -> bool:
    """0, 1, 2 and so on, or the same from 1: the row numbers that pandas and R write."""
    return any(all(value == str(number) for number, value in enumerate(values, start)) for start in (0, 1))


def numbered_repeats(names: Iterable[str], *, number_first: bool = False) -> list[str]:
    """The second "age" becomes "age (2)" and, with `number_first`, the first becomes "age (1)"."""
    names = list(names)
    totals = Counter(names)
    if len(totals) == len(names):
        return names
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        is_numbered = (totals if number_first else seen)[name] > 1
        distinct.append(f"{name} ({seen[name]})" if is_numbered else name)
    return distinct


def is_unknown(text: str) -> bool:
    """Whether a clinical value says that it is not known."""
    return bool(re.fullmatch(r"unknown|not (reported|available)|[-?.]", text.casefold()))


def as_categories(column: pd.Series) -> pd.Series:
    return column if isinstance(column.dtype, pd.CategoricalDtype) else as_text(column).astype("category")
