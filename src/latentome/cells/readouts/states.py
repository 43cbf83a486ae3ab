"""Cell states: VQ-RIM's discovery on SISUA's embedding."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.cells.antibodies import short_name
from latentome.data.classes import Classes
from latentome.data.columns import numbered_repeats
from latentome.discovery.classifier import Rows
from latentome.discovery.ensemble import Ensemble
from latentome.discovery.growth import Rules
from latentome.discovery.members import Recipe
from latentome.discovery.placement import Placement, levels_of
from latentome.discovery.tree import Tree
from latentome.errors import InputError, require_count
from latentome.stats.components import principal_axes

# Enough rows for each member that a population of 1% has more cells than a cell has neighbours.
_RECIPE = Recipe(
    n_classes=24,
    n_panels=4,
    members_per_panel=2,
    most_rows=3000,
    n_inputs=32,
    feature_share=1.0,
    singular_power=1.0,
    n_coordinates=32,
    noise=0.5,
    n_steps=300,
    n_sharpened=(16, 32),
    gap_emphasis=0.0,
)
_CELLS_AT_ONCE = 20_000
_LEAST_CELLS_PER_STATE = 10
_PROTEINS_IN_A_NAME = 4


@dataclass(frozen=True)
class States:
    tree: Tree
    centre: np.ndarray
    axes: np.ndarray
    ensemble: Ensemble

    @classmethod
    def fit(cls, embedding: np.ndarray, positive: pd.DataFrame | None, n_states: int | None, seed: int) -> "States":
        """`positive` is each cell's chance of being positive for each protein, as measured."""
        require_count("n_states", 2 if n_states is None else n_states, 2)
        most = len(embedding) // _LEAST_CELLS_PER_STATE
        if most < (n_states or 2):
            raise InputError(f"{len(embedding)} cells are too few for {n_states or 2} states. Give more cells.")
        centre = embedding.mean(axis=0, dtype=float)
        axes = principal_axes(embedding - centre, embedding.shape[1])[0]
        scores = (embedding - centre) @ axes
        rules = Rules(least_size=_LEAST_CELLS_PER_STATE, n_classes=n_states)
        ensemble, tree = Ensemble.fit(scores, axes, _RECIPE, rules, anchors=Classes.none(len(scores)), seed=seed)
        names = [f"state {letter}" for letter in tree.names]
        if positive is not None:
            placement = Placement.of(tree.divisions, ensemble.choices(Rows(embedding - centre, scores)), len(scores))
            shares = positive.groupby(placement.labels(tree)).mean()
            names = _protein_names(shares.reindex(range(len(names))), names)
        return cls(tree.renamed(dict(zip(tree.names, names, strict=True))), centre, axes, ensemble)

    def probabilities(self, embedding: np.ndarray, cells: pd.Index) -> pd.DataFrame:
        values = [part.probabilities(self.tree).astype(np.float32) for part in self._placements(embedding)]
        return pd.DataFrame(np.vstack(values), cells, self.tree.names)

    def levels(self, embedding: np.ndarray, cells: pd.Index) -> pd.DataFrame:
        return levels_of(self.tree, np.concatenate([part.leaves for part in self._placements(embedding)]), cells)

    def _placements(self, embedding: np.ndarray) -> Iterator[Placement]:
        for part in np.array_split(embedding, 1 + len(embedding) // _CELLS_AT_ONCE):
            centred = part - self.centre
            choices = self.ensemble.choices(Rows(centred, centred @ self.axes))
            yield Placement.of(self.tree.divisions, choices, len(part))


def _protein_names(shares: pd.DataFrame, plain: list[str]) -> list[str]:
    """A state is named for the proteins that most of its cells have and that tell it best from the other states."""
    shares = shares.loc[:, shares.max() - shares.min() > 0.4]
    names = []
    for (_, own), fallback in zip(shares.iterrows(), plain, strict=True):
        telling = (own - shares.mean())[own > 0.6].nlargest(_PROTEINS_IN_A_NAME).index
        positive = [f"{short_name(protein)}+" for protein in shares.columns if protein in telling]
        names.append(" ".join(positive) or fallback)
    return numbered_repeats(names, number_first=True)
