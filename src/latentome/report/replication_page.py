"""The part of a report that says whether the subtypes hold in a new cohort."""

import pandas as pd

from latentome.report.page import Page
from latentome.report.words import listed, p_in_words, p_text, percent
from latentome.tumors.analysis.replication import (
    DOES_NOT,
    HIGH,
    LARGEST_P,
    LEAST_EFFECT_CORRELATION,
    LEAST_FOUND_AFRESH,
    REPLICATES,
    TOO_FEW,
    SurvivalOrder,
    none_replicates,
)
from latentome.tumors.resemblance import LEAST_CORRELATION

_LEVEL = 0.05
_NEARLY_ALL = 0.9


def describe_replication(page: Page, table: pd.DataFrame) -> None:
    holding, failing, untested = (table.index[table["verdict"] == kind] for kind in (REPLICATES, DOES_NOT, TOO_FEW))
    if none_replicates(table):
        page.finding(
            "No subtype replicates in this cohort, so it may be of another cancer. Only patients whose values fit the "
            "model as they are have a call."
        )
    elif len(holding) == len(table):
        page.finding(f"All {len(table)} subtypes replicate in this cohort: they are here as they were in training.")
    else:
        parts = {"Replicates in this cohort": holding, "Does not replicate": failing, "Too few to tell": untested}
        page.finding(" ".join(f"{words}: {listed(subtypes)}." for words, subtypes in parts.items() if len(subtypes)))
        if table["patients"].max() > _NEARLY_ALL * table["patients"].sum():
            page.finding("Nearly all have one subtype: the cohort was selected, or is of another cancer.")


def show_replication(page: Page, table: pd.DataFrame) -> None:
    page.heading("Whether the subtypes replicate")
    caption = (
        f"A subtype replicates if its genes' effects correlate with those in training at {LEAST_EFFECT_CORRELATION} "
        f"(p ≤ {LARGEST_P}, against shuffled effects), and it correlates with a class that was found afresh here at "
        f"{LEAST_FOUND_AFRESH}. One of these must reach {HIGH}, unless the whole cohort's genes vary together as in "
        f"training, with an agreement of {LEAST_CORRELATION}."
    )
    if table["share"].isna().all():
        table = table.drop(columns=["share", "share_in_training"])
        caption += " Prevalence is no evidence in a cohort that was adapted to or centred, and is left out."
    shares = dict.fromkeys(["share", "share_in_training", "markers_in_same_direction"], percent)
    page.table(table, caption, formats=shares | {"p": p_text})


def describe_survival_order(page: Page, order: SurvivalOrder | None, endpoint: str) -> None:
    if order is None:
        page.text("The model holds no survival of its training cohort, so the subtypes' order cannot be compared.")
        return
    risks = order.risks.dropna()
    before, here = (", ".join(risks[column].sort_values(ascending=False).index) for column in risks)
    if order.p <= _LEVEL:
        verdict = "ranks the subtypes as in training"
    elif order.p >= 1 - _LEVEL:
        verdict = "ranks the subtypes against their order in training"
    else:
        verdict = "does not confirm the subtypes' order in training"
    page.finding(
        f"Survival {verdict} (one-sided p {p_in_words(order.p)}). Over all of the follow-up, from the worst to "
        f"the best, they were {before}, and here they are {here}."
    )
    page.table(order.risks, f"Observed over expected events: of {order.endpoint} in training, and of {endpoint} here.")
