"""What each subtype is: its markers, its alterations, its gene sets and its patients."""

from dataclasses import dataclass

import pandas as pd
from anndata import AnnData

from latentome.data.omics import columns_by_omic
from latentome.tumors.analysis.alterations import Oncoprint, alterations, changes_of
from latentome.tumors.analysis.gene_sets import GeneSets
from latentome.tumors.analysis.markers import strongest, subtype_effects
from latentome.tumors.analysis.omic_support import omic_support
from latentome.tumors.fitted import Calls, Fitted


@dataclass(frozen=True)
class Character:
    """The parts of `CohortAnalysis` of the same names."""

    markers: pd.DataFrame | None = None
    enrichment: pd.DataFrame | None = None
    alterations: pd.DataFrame | None = None
    oncoprint: Oncoprint | None = None
    omic_support: pd.DataFrame | None = None

    @classmethod
    def of(cls, fitted: Fitted, cohort: AnnData, called: Calls, gene_sets: GeneSets | None) -> "Character":
        labels = called.assigned
        fitted_omics = list(fitted.omics.index)
        effects = subtype_effects(cohort, labels, fitted_omics)
        changes = list(changes_of(cohort))
        altered = alterations(changes, labels, fitted_omics)
        return cls(
            markers=strongest(effects) if len(effects) else None,
            enrichment=None if gene_sets is None else gene_sets.enrichment(effects),
            alterations=altered,
            oncoprint=None if altered is None else Oncoprint.of(changes, altered, labels),
            omic_support=omic_support(fitted, cohort, called) if len(columns_by_omic(cohort)) > 1 else None,
        )
