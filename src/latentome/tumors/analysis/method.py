"""The facts that a methods section needs: how the model was made, and what it had to infer of a cohort."""

from dataclasses import dataclass

import pandas as pd

from latentome.tumors.fitted import Fitted
from latentome.tumors.preparation.features import Prepared
from latentome.tumors.settings import Settings


@dataclass(frozen=True)
class Method:
    """`omics` is `VQRIM.omics`. `settings` is None for a model of format 1, which did not keep them."""

    seed: int
    n_training_patients: int
    omics: pd.DataFrame
    is_integrated: bool
    batch_key: str | None
    n_networks: int
    settings: Settings | None
    n_anchored: int
    is_recut: bool
    is_adapted: bool
    n_features_inferred: int
    n_patients_lacking_omics: int

    @property
    def n_subtypes_asked(self) -> int | None:
        return None if self.settings is None else self.settings.n_subtypes

    @classmethod
    def of(cls, fitted: Fitted, prepared: Prepared) -> "Method":
        tree = fitted.tree
        return cls(
            seed=fitted.seed,
            n_training_patients=int(fitted.sizes.sum()),
            omics=fitted.omics,
            is_integrated=fitted.is_integrated,
            batch_key=fitted.preparation.batch_key,
            n_networks=fitted.classifier.n_networks,
            settings=None if fitted.fit_options is None else fitted.settings,
            n_anchored=len(fitted.anchor_names),
            is_recut=sorted(tree.classes) != sorted([node] for node in tree.default),
            is_adapted=fitted.is_adapted,
            n_features_inferred=int((~prepared.is_measured).sum()),
            n_patients_lacking_omics=int((~prepared.has_omics.all(axis=1)).sum()),
        )
