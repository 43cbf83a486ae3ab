"""What a fit of `VQRIM` learns, and its calls of a cohort."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from latentome.data.calls import calls, shown_labels
from latentome.data.scales import SCALES
from latentome.discovery.centres import class_means
from latentome.discovery.ensemble import Ensemble
from latentome.discovery.linear import LinearBorders
from latentome.discovery.single import SingleNetwork
from latentome.discovery.tree import Tree
from latentome.tumors.memory import LabelCounts, Risks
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
    classifier: Ensemble | SingleNetwork | LinearBorders
    tree: Tree
    anchor_names: list[str]
    touches: np.ndarray
    features: list[str]
    means: np.ndarray
    is_adapted: bool = False
    risks: Risks | None = None
    label_counts: LabelCounts | None = None

    def was_fitted_on(self, leaves: np.ndarray) -> bool:
        """Whether a cohort has the training cohort's number of patients in every leaf, but for a few outliers."""
        counts = np.bincount(leaves, minlength=len(self.tree.parents))[self.tree.leaves]
        return bool(np.abs(counts - self._patients.sum(axis=0)).sum() <= 0.05 * len(leaves))

    def as_first_cut(self) -> "Fitted":
        """With the subtypes of the fit, whatever has been split or merged since."""
        return replace(self, tree=self.tree.cut(None))

    @property
    def names(self) -> list[str]:
        return self.tree.names

    @property
    def anchored(self) -> dict[str, str]:
        """From each anchor's name in its column to its name now."""
        return dict(zip(self.anchor_names, self.tree.node_names[1:], strict=False))

    @property
    def is_integrated(self) -> bool:
        """Whether several omics weigh by what they share. The paper's network reads them side by side."""
        return self.preparation.integration is not None and isinstance(self.classifier, Ensemble)

    @property
    def omics(self) -> pd.DataFrame:
        """`VQRIM.omics`"""
        preparation = self.preparation
        sizes = np.array([len(modality.genes) for modality in preparation.modalities])
        weights = sizes / sizes.sum()
        if preparation.integration is not None and self.is_integrated:
            weights = preparation.integration.weights[preparation.places]
        columns = {
            "features": sizes,
            "scale": [SCALES[modality.scale.kind] for modality in preparation.modalities],
            "weight": weights,
        }
        return pd.DataFrame(columns, pd.Index([modality.name for modality in preparation.modalities], name="omic"))

    @cached_property
    def sizes(self) -> np.ndarray:
        return self._patients.sum(axis=1)

    @cached_property
    def subtype_means(self) -> np.ndarray:
        """(subtypes, features), standardised."""
        return self._patients @ self.means / self.sizes[:, None].clip(1)

    @cached_property
    def effects(self) -> np.ndarray:
        """(subtypes, features): Cohen's d of each subtype against the rest, in the training cohort."""
        n_patients = self.sizes.sum()
        shares = self.sizes[:, None] / n_patients
        differences = self.subtype_means / (1 - shares).clip(1e-9) * (shares < 1)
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

    @property
    def assigned(self) -> pd.Series:
        """With NaN for the unfamiliar patients."""
        return self.table["label"].where(self.table["familiar"])

    @property
    def assigned_leaves(self) -> np.ndarray:
        """With -1 for the unfamiliar patients."""
        return np.where(self.table["familiar"], self.leaves, -1)

    def without_calls_by_ranks(self) -> "Calls":
        novelty = np.where(self.prepared.is_by_ranks, np.inf, self.prepared.novelty)
        return replace(self, prepared=replace(self.prepared, novelty=novelty))

    def take(self, rows: np.ndarray) -> "Calls":
        return Calls(self.prepared.take(rows), self.probabilities.iloc[rows], self.leaves[rows])


def leaf_means(preparation: Preparation, prepared: Prepared, tree: Tree, leaves: np.ndarray) -> np.ndarray:
    """`Fitted.means`, from each training patient's leaf."""
    means = []
    for span, has_omic in zip(preparation.spans, prepared.has_omics.T, strict=True):
        # If only patients who took no part have an omic, its means are 0.
        has_omic = has_omic | ~has_omic.any()
        features = prepared.features[has_omic, span]
        standard = (features - features.mean(axis=0)) / features.std(axis=0).clip(1e-6)
        means.append(class_means(standard, np.searchsorted(tree.leaves, leaves[has_omic]), len(tree.leaves)))
    return np.hstack(means)
