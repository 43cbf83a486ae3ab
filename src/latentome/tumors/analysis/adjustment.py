"""What the Cox models are adjusted for, and against which levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.columns import as_text, first_column, require_column
from latentome.data.stages import as_levels
from latentome.errors import InputError, some

_MOST_LEVELS = 30


@dataclass(frozen=True)
class Adjustment:
    """`covariates` are numbers or categories. `strata` numbers each patient's stratum, with -1 for none.

    `reference` is the group to compare with, and `levels` has that of some covariates.
    """

    covariates: pd.DataFrame
    strata: np.ndarray
    strata_names: list[str]
    reference: str | None
    levels: dict[str, str]

    @classmethod
    def of(
        cls, clinical: pd.DataFrame, covariates: Sequence[str], strata: Sequence[str], reference: str | Sequence[str]
    ) -> "Adjustment":
        table = pd.DataFrame(
            {name: _covariate(clinical[name]) for name in _columns(clinical, covariates, "a covariate")}, clinical.index
        )
        strata_names = _columns(clinical, strata, "the strata")
        if both := [name for name in strata_names if name in table]:
            raise InputError(f"{some(both)} cannot be both a covariate and a stratum. Choose one.")
        groups = []
        levels = {}
        for text in [reference] if isinstance(reference, str) else reference:
            name, has_level, level = text.partition("=")
            if has_level and (column := first_column(table.columns, [name])) is not None:
                levels[column] = _level(table[column], level.strip())
            else:
                groups.append(text)
        if len(groups) > 1:
            raise InputError(f"Only one group can be the reference ({some(groups)}). A covariate's is COLUMN=LEVEL.")
        return cls(table, _strata(clinical[strata_names]), strata_names, next(iter(groups), None), levels)

    def design(self, table: pd.DataFrame, event: np.ndarray) -> pd.DataFrame:
        """Numbers as they are, and each category against its reference; NaN where a value is missing."""
        columns = {}
        for name, column in table.items():
            if pd.api.types.is_numeric_dtype(column):
                columns[f"{name} (per unit)"] = column.astype(float)
                continue
            levels = column.cat.remove_unused_categories().cat.categories
            # The lowest stage or the commonest category, unless it has no event to compare with.
            usual = next(iter([*levels[levels.isin(column[event > 0])], *levels, ""]))
            reference = self.levels.get(str(name), usual)
            columns |= {
                f"{name}: {level} (vs {reference})": (column == level).astype(float).where(column.notna())
                for level in (levels if column.cat.ordered else sorted(levels))
                if level != reference
            }
        return pd.DataFrame(columns, table.index)


def _columns(clinical: pd.DataFrame, names: str | Sequence[str], purpose: str) -> list[str]:
    names = [names] if isinstance(names, str) else names
    return list(dict.fromkeys(require_column(clinical, name, purpose) for name in names))


def _covariate(column: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column
    if column.nunique() > _MOST_LEVELS:
        words = column.dropna()[pd.to_numeric(column.dropna().astype(object), errors="coerce").isna()]
        raise InputError(
            f"The covariate '{column.name}' is text with {column.nunique()} different values "
            f"({some(words.unique(), 3)}). Make it a number throughout, or a few categories."
        )
    return as_levels(column)


def _level(column: pd.Series, wanted: str) -> str:
    if pd.api.types.is_numeric_dtype(column):
        raise InputError(f"The covariate '{column.name}' is a number, and so has no reference level.")
    level = next((level for level in column.cat.categories if level.casefold() == wanted.casefold()), None)
    if level is None:
        raise InputError(f"'{column.name}' has no level '{wanted}'. It has {some(column.cat.categories, 10)}.")
    return str(level)


def _strata(table: pd.DataFrame) -> np.ndarray:
    if not table.shape[1]:
        return np.zeros(len(table), int)
    levels = pd.DataFrame({name: as_text(as_levels(table[name])) for name in table})
    strata = levels.groupby(list(levels)).ngroup().fillna(-1).to_numpy(int)
    if strata.max() + 1 > max(2, len(table) / 5):
        raise InputError(f"{some(table.columns)} would make {strata.max() + 1:,} strata. Name columns of few classes.")
    return strata
