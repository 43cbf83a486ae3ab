"""A model's calls of classes, and how they are written into an AnnData."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.keys import (
    EMBEDDING,
    MAP,
    PREDICTED_PROTEINS,
    PREFIX,
    PROTEIN_BOUNDS,
    PROTEIN_PROBABILITIES,
    SCANPY_MAP,
)

UNASSIGNED = "unassigned"
_RELIABILITY = "latentome_protein_reliability"
_POPULATIONS = "latentome_new_populations"
_COLUMNS_OF_CALLS = [
    *(PREFIX + name for kind in ("label", "state") for name in (kind, f"best_{kind}", f"{kind}_confidence")),
    *(PREFIX + name for name in ("population", "type", "suggested_name")),
]


def calls(probabilities: pd.DataFrame, novelty: np.ndarray) -> pd.DataFrame:
    """The table that every `predict_labels` returns."""
    values = probabilities.to_numpy()
    columns = {
        "label": pd.Categorical.from_codes(values.argmax(axis=1), probabilities.columns),
        "confidence": values.max(axis=1),
        "novelty": novelty,
        "familiar": novelty <= 1,
    }
    return pd.DataFrame(columns, index=probabilities.index)


def shown_labels(table: pd.DataFrame) -> pd.Series:
    """The labels of `calls`, with "unassigned" for the unfamiliar rows."""
    if table["familiar"].all():
        return table["label"]
    return table["label"].cat.add_categories(UNASSIGNED).where(table["familiar"], UNASSIGNED)


def call_columns(
    calls_by_kind: Mapping[str, pd.DataFrame], novelty: pd.Series, is_familiar: np.ndarray
) -> pd.DataFrame:
    """The columns that `annotate` writes, without their prefix. A kind is "label" or "state"."""
    columns = {}
    for kind, table in calls_by_kind.items():
        columns[kind] = shown_labels(table.assign(familiar=is_familiar)).array
        columns[f"best_{kind}"] = table["label"].array
        columns[f"{kind}_confidence"] = table["confidence"].to_numpy()
    columns["novelty"] = novelty.to_numpy()
    columns["familiar"] = is_familiar
    return pd.DataFrame(columns, novelty.index)


@dataclass(frozen=True)
class Annotations:
    """The small results of a model, with a row for each cell or patient."""

    columns: pd.DataFrame
    embedding: np.ndarray
    proteins: pd.DataFrame | None = None
    protein_reliability: pd.DataFrame | None = None
    populations: pd.DataFrame | None = None
    places: np.ndarray | None = None

    def write_to(self, data: AnnData) -> None:
        data.obsm[EMBEDDING] = self.embedding
        # What an earlier model wrote would otherwise pass for this one's.
        data.obs = data.obs.drop(columns=_COLUMNS_OF_CALLS, errors="ignore")
        for key in (PREDICTED_PROTEINS, *PROTEIN_BOUNDS, PROTEIN_PROBABILITIES):
            data.obsm.pop(key, None)
        data.uns.pop(_RELIABILITY, None)
        data.uns.pop(_POPULATIONS, None)
        earlier_map = data.obsm.pop(MAP, None)
        if earlier_map is not None and np.array_equal(data.obsm.get(SCANPY_MAP, ()), earlier_map):
            del data.obsm[SCANPY_MAP]

        for name, values in self.columns.items():
            data.obs[f"{PREFIX}{name}"] = values.set_axis(data.obs_names)
        if self.proteins is not None:
            data.obsm[PREDICTED_PROTEINS] = self.proteins
            data.uns[_RELIABILITY] = self.protein_reliability
        if self.populations is not None and len(self.populations):
            data.uns[_POPULATIONS] = self.populations
        if self.places is not None:
            data.obsm[MAP] = self.places
            # A t-SNE of the user's own stays.
            data.obsm.setdefault(SCANPY_MAP, self.places.copy())
