"""What is to be asked of the subtypes. It needs no model, so a mistake in it shows before any training."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd
from anndata import AnnData

from latentome.data.columns import first_column, require_column
from latentome.data.outcomes.find import Outcome, find_outcome
from latentome.errors import InputError, some
from latentome.progress import note
from latentome.tumors.analysis.adjustment import Adjustment
from latentome.tumors.analysis.gene_sets import GeneSets
from latentome.tumors.outlook import times_for

_USUAL_LABELS = ("subtype", "pam50", "molecular_subtype", "claudin_subtype", "expression_subtype", "PAM50Call_RNAseq")
_MOST_LABELS = 40


@dataclass(frozen=True)
class Questions:
    """`established` is the column of labels to compare with."""

    established: str | None
    outcome: Outcome | None
    adjustment: Adjustment
    times: list[float]
    gene_sets: GeneSets | None

    @classmethod
    def of(
        cls,
        cohort: AnnData,
        *,
        anchors_key: str | None,
        labels_key: str | None,
        covariates: Sequence[str],
        strata: Sequence[str],
        reference: str | Sequence[str],
        times: Sequence[float],
        endpoint: str | None,
        time: str | None,
        event: str | None,
        max_follow_up: float | None,
        gene_sets: Mapping[str, Sequence[str]] | None,
    ) -> "Questions":
        obs = cohort.obs
        established = _established(obs, labels_key, anchors_key)
        sets = None if gene_sets is None else GeneSets.of(gene_sets, cohort)
        # These are of no use without an outcome, so giving them asks for one.
        if any(map(len, (covariates, strata, reference, times))) and not (endpoint or time or event):
            endpoint = "os"
        outcome = None
        if endpoint != "none":
            outcome = find_outcome(obs, endpoint=endpoint, time=time, event=event, max_follow_up=max_follow_up)
        adjustment = Adjustment.of(obs, covariates, strata, reference)
        return cls(established, outcome, adjustment, [] if outcome is None else times_for(outcome, times), sets)


def _established(obs: pd.DataFrame, labels_key: str | None, anchors_key: str | None) -> str | None:
    if labels_key is not None:
        named = require_column(obs, labels_key, "the established labels")
        if obs[named].nunique() > _MOST_LABELS:
            raise InputError(
                f"'{named}' has over {_MOST_LABELS} values ({some(obs[named].unique(), 3)}). Name a column of classes."
            )
        return named
    column = first_column([name for name in obs if 1 < obs[name].nunique() <= _MOST_LABELS], _USUAL_LABELS)
    if column is None and anchors_key is not None:
        column = require_column(obs, anchors_key, "the anchors")
    if column is not None:
        note(f"The column '{column}' was taken for the established labels.")
    return column
