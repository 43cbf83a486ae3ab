"""The clinical features by subtype, as a paper's Table 1."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from latentome.data.stages import as_levels
from latentome.stats.testing import categorical_association, numeric_association
from latentome.tumors.analysis.associations import is_number

_MOST_LEVELS = 12


def clinical_table(labels: pd.Series, clinical: pd.DataFrame, untested: Collection[str]) -> pd.DataFrame:
    """A number has its median and quartiles, and a category its patients and their share of those with a value.

    The `untested` columns took part in the fit, and get no p.
    """
    clinical = clinical[labels.notna()]
    labels = labels.dropna().cat.remove_unused_categories()
    groups = [("all patients", labels.notna()), *((name, labels == name) for name in labels.cat.categories)]
    rows: list[list[Any]] = [["patients", "", *(f"{inside.sum():,}" for _, inside in groups), None]]
    for name, column in clinical.items():
        column = column if is_number(column) else as_levels(column)
        known = column.notna()
        parts = [column[inside & known] for _, inside in groups]
        subtypes = labels[known].to_numpy(str)
        if is_number(column):
            p = numeric_association(subtypes, column[known].to_numpy(float))[1]
            rows.append([name, "median (quartiles)", *map(_median_and_quartiles, parts), p])
        elif 2 <= column.nunique() <= min(_MOST_LEVELS, known.sum() / 2):
            p = categorical_association(subtypes, column[known].to_numpy(str))[1]
            levels = column.cat.categories if column.cat.ordered else sorted(column.cat.categories)
            for place, level in enumerate(levels):
                rows.append([name, level, *(_count_and_share(part == level) for part in parts), None if place else p])
        else:
            continue
        if not known.all():
            rows.append([name, "missing", *(f"{(inside & ~known).sum():,}" for _, inside in groups), None])
    p_values = [None if row[0] in untested else row[-1] for row in rows]
    table = pd.DataFrame([row[:-1] for row in rows], columns=["feature", "level", *(name for name, _ in groups)])
    table.insert(table.shape[1], "p", pd.Series(p_values, dtype=float), allow_duplicates=True)
    return table


def _median_and_quartiles(values: pd.Series) -> str:
    if values.empty:
        return ""
    median, low, high = (
        f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" for value in values.quantile([0.5, 0.25, 0.75])
    )
    return f"{median} ({low} to {high})"


def _count_and_share(marks: pd.Series) -> str:
    return f"{marks.sum():,} ({marks.mean():.0%})" if len(marks) else ""
