"""The first findings on a training cohort: how many subtypes there are, and what decided that."""

import pandas as pd

from latentome.discovery.divisions import ANCHORS, CONVENTION, GAP, REPRODUCED, UNCONFIRMED
from latentome.discovery.structure import LEVEL
from latentome.errors import some
from latentome.report.divisions import grounds_in_words
from latentome.tumors.analysis.result import CohortAnalysis

_ENOUGH_PATIENTS = 100


def sizes_in_words(sizes: pd.Series) -> str:
    return some((f"{name} {count:,}" for name, count in sizes.items() if count), 12)


def headline(found: CohortAnalysis, divisions: pd.DataFrame) -> list[str]:
    """`divisions` are those in the cut."""
    n_subtypes = len(found.subtypes)
    patients = f"{len(found.calls):,} patients"
    sizes = sizes_in_words(found.sizes)
    if found.evidence is None:
        return [f"The network kept {n_subtypes} classes among {patients} ({sizes}). It tests none of them."]
    if n_subtypes == 1:
        return _undivided(found, found.evidence.attrs["structure_p"])

    supports = set(divisions["support"])
    n_supported = 1 + int(divisions["support"].isin([GAP, REPRODUCED]).sum())
    if found.method.n_subtypes_asked or UNCONFIRMED in supports:
        first = f"{n_subtypes} subtypes were asked for among {patients} ({sizes})."
    elif CONVENTION not in supports:
        first = f"{n_subtypes} subtypes were found among {patients} ({sizes})."
    elif n_supported == 1 and ANCHORS not in supports:
        first = f"The {patients} are a continuum, which was cut into {n_subtypes} subtypes by convention ({sizes})."
    else:
        first = f"The {patients} were divided into {n_subtypes} subtypes, partly by convention ({sizes})."
    findings = [first, *grounds_in_words(divisions)]
    if found.evidence.attrs["structure_p"] > LEVEL and GAP not in supports:
        findings.append("The cohort gives no evidence of subtypes: it is no more clumped than one Gaussian.")
    if not found.method.n_subtypes_asked:
        findings += _preference(found.evidence, found.method.usual_subtypes)
    return findings


def _undivided(found: CohortAnalysis, p: float) -> list[str]:
    patients = f"{len(found.calls):,} patients"
    if p <= LEVEL:
        findings = [f"The {patients} differ from one Gaussian (p = {p:.2g}), but no division of them is supported."]
    elif len(found.calls) < _ENOUGH_PATIENTS:
        findings = [f"{patients} are too few to tell whether there are subtypes: the test for them gives p = {p:.2g}."]
    else:
        findings = [
            f"No subtypes were found among the {patients}: they are no more clumped than draws from one Gaussian "
            f"(p = {p:.2g}, at a level of {LEVEL:g})."
        ]
    if len(halves := found.tree.loc[found.tree["level"] == 1, "patients"]):
        findings.append(
            f"The best division is unconfirmed ({sizes_in_words(halves)}). levels.csv has it, and "
            "'latentome tree MODEL --cut 2' makes the model call it."
        )
    return findings


def _preference(evidence: pd.DataFrame, usual: int) -> list[str]:
    """What the preference for a usual number decided, in each branch that it sliced."""
    findings = []
    for branch, trials in evidence[evidence["slices"] > 1].groupby("branch", sort=False):
        if trials["chosen"].any():
            chosen = trials.loc[trials["chosen"], "slices"].iloc[0]
            stablest = trials["slices"].iloc[trials["stability"].argmax()]
            alone = (
                "which refits also agree on best" if stablest == chosen else f"though refits agree best on {stablest}"
            )
            findings.append(
                f"The preference for about {usual} subtypes (--usual-subtypes) cut {branch} into {chosen}, {alone}."
            )
    return findings
