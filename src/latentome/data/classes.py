"""A column of classes, such as labels or batches, as codes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.data.columns import as_text, first_column, require_column
from latentome.errors import InputError, some


@dataclass(frozen=True)
class Classes:
    """A column of `obs` as codes into `names`, with -1 for none."""

    names: list[str]
    codes: np.ndarray

    @classmethod
    def of(cls, values: pd.Series) -> "Classes":
        codes, names = pd.factorize(values, sort=True)
        return cls(list(names), codes)

    @classmethod
    def none(cls, n_rows: int) -> "Classes":
        return cls([], np.full(n_rows, -1))

    def take(self, rows: np.ndarray) -> "Classes":
        return Classes(self.names, self.codes[rows])


def batches_of(obs: pd.DataFrame, key: str | None, *, least_mean_size: int) -> Classes:
    """The batches to fit with. Every row must have one."""
    if key is None:
        return Classes.none(len(obs))
    batches = Classes.of(as_text(obs[require_column(obs, key, "the batches")]))
    if (batches.codes < 0).any():
        raise InputError(f"The column '{key}' gives no batch for {some(obs.index[batches.codes < 0])}. Fill it in.")
    if len(batches.names) > max(2, len(obs) / least_mean_size):
        raise InputError(f"The column '{key}' has {len(batches.names):,} values, too many for batches. Name another.")
    return batches


def known_batches(obs: pd.DataFrame, key: str | None, names: list[str]) -> np.ndarray:
    """Each row's place among the batches `names` of a model, or -1."""
    column = None if key is None else first_column(obs.columns, [key])
    if column is None:
        return np.full(len(obs), -1)
    return pd.Index(names, dtype=object).get_indexer(as_text(obs[column]))


def class_names(groups: pd.Series) -> list[str]:
    """In the order of the categories, or else by falling size."""
    is_categorical = isinstance(groups.dtype, pd.CategoricalDtype)
    values = groups.cat.categories if is_categorical else groups.value_counts().index
    return [name for name in as_text(values.to_series()).dropna().unique() if name != UNASSIGNED]


def established_labels(obs: pd.DataFrame, key: str) -> pd.Series:
    """As categories, by falling size."""
    labels = as_text(obs[require_column(obs, key, "the established labels")])
    return labels.mask(labels == UNASSIGNED).astype(pd.CategoricalDtype(class_names(labels)))


def commonest(counts: pd.Series) -> dict[str, float]:
    """The shares of the one or two labels that describe a class, if it has enough labelled rows to tell."""
    if counts.sum() < 5:
        return {}
    shares = (counts / counts.sum()).nlargest(2)
    return {str(name): share for name, share in shares.items() if share >= 0.2}
