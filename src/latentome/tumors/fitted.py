"""What a fit of `VQRIM` learns, and its calls of a cohort."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from latentome.data.calls import calls, shown_labels
from latentome.discovery.centres import class_means
from latentome.discovery.ensemble import Ensemble
from latentome.discovery.single import SingleNetwork
from latentome.discovery.tree import Tree
from latentome.stats.markers import marker_effects
from latentome.tumors.preparation.features import Preparation, Prepared
from latentome.tumors.settings import FitOptions, Settings


@dataclass(frozen=True)
class Fitted:
    """`touches` and `means` are of the training patients in the leaves of the `tree`; `means` are standardised.

    The first nodes below the root are the anchored subtypes, and `anchor_names` are their names in their column.
    """

    seed: int
    settings: Settings
    fit_options: FitOptions | None
    preparation: Preparation
    classifier: Ensemble | SingleNetwork
    tree: Tree
    anchor_names: list[str]
    touches: np.ndarray
    features: list[str]
    means: np.ndarray
    is_adapted: bool = False

    @property
    def names(self) -> list[str]:
        return self.tree.names

    @property
    def anchored(self) -> dict[str, str]:
        """From each anchor's name in its column to its name now."""
        return dict(zip(self.anchor_names, self.tree.node_names[1:], strict=False))

    @cached_property
    def sizes(self) -> np.ndarray:
        return self._patients.sum(axis=1)

    @cached_property
    def effects(self) -> np.ndarray:
        """`effects_of` the training cohort, for the subtypes of the cut."""
        n_patients = self.sizes.sum()
        shares = self.sizes[:, None] / n_patients
        means = self._patients @ self.means / self.sizes[:, None].clip(1)
        differences = means / (1 - shares).clip(1e-9) * (shares < 1)
        scatter = n_patients * (1 - shares * (1 - shares) * differences**2)
        return differences / np.sqrt(scatter.clip(1e-9) / (n_patients - 2))

    @property
    def _patients(self) -> np.ndarray:
        """(subtypes, leaves)"""
        return (self.tree.membership * np.array(self.tree.sizes))[:, self.tree.leaves]


@dataclass(frozen=True)
class Calls:
    """A cohort, prepared once and called. Every result follows from this."""

    prepared: Prepared
    probabilities: pd.DataFrame
    leaves: np.ndarray

    @cached_property
    def table(self) -> pd.DataFrame:
        """What `predict_labels` returns."""
        return calls(self.probabilities, self.prepared.novelty)

    @cached_property
    def labels(self) -> pd.Series:
        """With "unassigned" for the unfamiliar patients."""
        return shown_labels(self.table)

    def take(self, rows: np.ndarray) -> "Calls":
        return Calls(self.prepared.take(rows), self.probabilities.iloc[rows], self.leaves[rows])


def leaf_means(prepared: Prepared, tree: Tree, leaves: np.ndarray) -> np.ndarray:
    """`Fitted.means`, from each training patient's leaf."""
    features = prepared.features
    standard = (features - features.mean(axis=0)) / features.std(axis=0).clip(1e-6)
    return class_means(standard, np.searchsorted(tree.leaves, leaves), len(tree.leaves))


def effects_of(prepared: Prepared, labels: np.ndarray, n_subtypes: int) -> np.ndarray:
    """(subtypes, features): Cohen's d of each subtype against the rest; 0 for one with no patients."""
    groups = pd.Series(pd.Categorical.from_codes(labels, range(n_subtypes)))
    features = pd.RangeIndex(prepared.features.shape[1])
    table = marker_effects(prepared.features, groups, features).pivot(index="group", columns="feature", values="effect")
    return table.reindex(index=range(n_subtypes), columns=features).fillna(0).to_numpy(np.float32)
