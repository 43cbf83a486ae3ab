"""A sentence on each subtype."""

from latentome.data.omics import MRNA, OMICS
from latentome.errors import counted
from latentome.report.calls_page import FEW_PATIENTS
from latentome.report.page import Page
from latentome.report.style import colours
from latentome.report.survival_page import rate_in_words
from latentome.report.words import listed, shares_in_words
from latentome.tumors.analysis.portraits import Portrait
from latentome.tumors.analysis.result import CohortAnalysis


def describe_subtypes(page: Page, found: CohortAnalysis, subtypes: list[str]) -> None:
    """For new patients, what a subtype is and how it fares is told of the training cohort."""
    colour_of = colours(list(found.subtypes.index))
    outlook = found.training_outlook
    if found.is_training_data:
        outlook = None if found.survival is None else found.survival.outlook
    for subtype in subtypes:
        facts = _facts(found.portraits[subtype])
        if outlook is not None and subtype in outlook.rates.index:
            facts.append(rate_in_words(outlook, subtype, with_interval=len(found.calls) <= FEW_PATIENTS))
        size = counted(found.sizes[subtype], "patient")
        if not found.is_training_data:
            size += f" here. Among {found.subtypes.loc[subtype, 'patients']:,} in training"
        text = f", {size}: {'; '.join(facts) or 'no feature sets it clearly apart'}."
        page.finding(text, name=subtype, colour=colour_of[subtype])


def _facts(portrait: Portrait) -> list[str]:
    facts = [shares_in_words(portrait.labels)] if portrait.labels else []
    omic = "" if portrait.omic in ("", MRNA.name) else f" ({OMICS[portrait.omic].title})"
    for side, features in (("high", portrait.high), ("low", portrait.low)):
        if features:
            facts.append(f"{side} in {listed(features)}{omic}")
    changes = [
        f"{listed(genes)} {'losses' if kind == 'loss' else kind + 's'}" for kind, genes in portrait.changes.items()
    ]
    if changes:
        facts.append(f"rich in {', '.join(changes)}")
    return facts
