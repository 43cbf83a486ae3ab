"""The first findings on a training cohort: how many subtypes there are, and what decided that."""

import pandas as pd

from latentome.discovery.divisions import ANCHORS, CONVENTION, GAP, REPRODUCED, UNCONFIRMED
from latentome.discovery.structure import LEVEL
from latentome.errors import counted
from latentome.report.words import listed
from latentome.tumors.analysis.result import CohortAnalysis

_ENOUGH_PATIENTS = 100


def headline(found: CohortAnalysis, divisions: pd.DataFrame) -> str:
    """`divisions` are those in the cut."""
    n_subtypes = len(found.subtypes)
    patients = f"{len(found.calls):,} patients"
    if found.evidence is None:
        return f"The network kept {counted(n_subtypes, 'class', 'classes')} among {patients}. It tests none of them."
    p = found.evidence.attrs["structure_p"]
    if n_subtypes == 1:
        return _undivided(found, p)

    supports = set(divisions["support"])
    if found.method.n_subtypes_asked or UNCONFIRMED in supports:
        first = f"{n_subtypes} subtypes were asked for among {patients}."
    elif CONVENTION not in supports:
        first = f"{n_subtypes} subtypes were found among {patients}."
    elif supports.isdisjoint([GAP, REPRODUCED, ANCHORS]):
        first = f"The {patients} are a continuum, which was cut into {n_subtypes} subtypes by convention."
    else:
        first = f"The {patients} were divided into {n_subtypes} subtypes, partly by convention."
    if p > LEVEL and GAP not in supports:
        first += " The cohort gives no evidence of subtypes: it is no more clumped than one even cloud of patients."
    return first


def _undivided(found: CohortAnalysis, p: float) -> str:
    patients = f"{len(found.calls):,} patients"
    if p <= LEVEL:
        text = f"The {patients} are not one even cloud (p = {p:.2g}), but no division of them is supported."
    elif len(found.calls) < _ENOUGH_PATIENTS:
        text = f"{patients} are too few to tell whether there are subtypes: the test for them gives p = {p:.2g}."
    else:
        text = (
            f"No subtypes were found among the {patients}: they are no more clumped than one even cloud "
            f"(p = {p:.2g}, at a level of {LEVEL:g})."
        )
    if len(halves := found.tree.loc[found.tree["level"] == 1, "patients"]):
        text += (
            f" The best division is unconfirmed ({listed(f'{size:,}' for size in halves)} patients). levels.csv has "
            "it, and 'latentome tree MODEL --cut 2' makes the model call it."
        )
    return text


def preference(evidence: pd.DataFrame, usual: int) -> list[str]:
    """What the preference for a usual number decided, in each branch that it sliced."""
    sentences = []
    for branch, trials in evidence[evidence["slices"] > 1].groupby("branch", sort=False):
        if trials["chosen"].any():
            chosen = trials.loc[trials["chosen"], "slices"].iloc[0]
            stablest = trials["slices"].iloc[trials["stability"].argmax()]
            alone = (
                "which refits also agree on best" if stablest == chosen else f"though refits agree best on {stablest}"
            )
            sentences.append(
                f"The preference for about {usual} subtypes (--usual-subtypes) cut {branch} into {chosen}, {alone}."
            )
    return sentences
