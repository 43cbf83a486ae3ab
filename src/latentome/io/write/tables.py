"""Writing results so that a user's text stays text."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = "%.6g"


def write_csv(table: pd.DataFrame, path: Path, *, index_label: str | None = None) -> None:
    """The index becomes a first column if it is given a label."""
    if index_label is not None:
        table = table.rename_axis(index_label).reset_index(allow_duplicates=True)
    safe = table.rename(columns=_defused)
    for place, dtype in enumerate(safe.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(place, safe.iloc[:, place].astype(object).map(_defused))
    is_matrix = [dtype in (np.float32, np.float64) for dtype in safe.dtypes] == [False] + [True] * (safe.shape[1] - 1)
    if is_matrix and safe.shape[1] > 1:
        _write_matrix(safe, path)
    else:
        safe.to_csv(path, index=False, float_format=_NUMBER)


def _write_matrix(table: pd.DataFrame, path: Path) -> None:
    """A name, then floats. pandas formats each number by itself, which takes six times as long as a row at once."""
    numbers_format = f",{_NUMBER}" * (table.shape[1] - 1)
    names = table.iloc[:, 0].astype(object).where(table.iloc[:, 0].notna(), "")
    with path.open("w", encoding="utf-8", newline="") as file:
        table.head(0).to_csv(file, index=False)
        for name, numbers in zip(names, table.iloc[:, 1:].to_numpy(), strict=True):
            text = (numbers_format % tuple(numbers.tolist())).replace("nan", "")
            file.write(_quoted(str(name)) + text + os.linesep)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',"\r\n') else text


def _defused(value: object) -> object:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
