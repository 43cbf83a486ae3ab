"""The part of a cohort's report on single patients: who has which subtype, and why some have none."""

import numpy as np
import pandas as pd

from latentome.errors import counted
from latentome.report.page import Page
from latentome.report.words import confidence_text, listed, percent
from latentome.tumors.analysis.result import UNCERTAIN_BELOW, CohortAnalysis

# Up to so many patients each get a finding of their own.
FEW_PATIENTS = 5
_BY_RANKS = "called from the ranks of its genes"
_RELATED = "That takes the tumour to be of the model's cancer, which one sample cannot confirm"


def describe_each_call(page: Page, found: CohortAnalysis) -> None:
    for place, (name, call) in enumerate(found.calls.iterrows()):
        who = str(name) if page.has_names else "The patient" if len(found.calls) == 1 else f"Patient {place + 1}"
        if not call["familiar"]:
            page.finding(f"{who} gets no subtype, because {call['why_unassigned']}.")
            continue
        text = f"{who} is of subtype {call['label']}, with a confidence of {confidence_text(call['confidence'])}."
        if call["confidence"] < UNCERTAIN_BELOW:
            text += f" That is uncertain: {_next_best(found.probabilities).iloc[place]} is possible too."
        if call["by_ranks"]:
            text += f" Its values do not fit the model as they are, so it was {_BY_RANKS}. {_RELATED}."
        else:
            text += " Its values are like those of the training patients, so the model applies to it."
        page.finding(text)


def describe_doubts(page: Page, found: CohortAnalysis) -> None:
    """Of a whole cohort."""
    calls = found.calls
    for why, own in calls.groupby("why_unassigned"):
        names = f" ({listed(own.index, 3)})" if page.has_names else ""
        page.finding(f"Left unassigned, because {why}: {counted(len(own), 'patient')}{names}.")
    if n_by_ranks := (calls["by_ranks"] & calls["familiar"]).sum():
        page.finding(
            f"Called from the ranks of their genes, as their values do not fit the model as they are: "
            f"{counted(n_by_ranks, 'patient')}. That takes them to be of the model's cancer."
        )
    if found.n_uncertain:
        calls_in_doubt = counted(found.n_uncertain, "call")
        share = percent(found.n_uncertain / calls["familiar"].sum())
        page.finding(f"Uncertain, with a confidence below {percent(UNCERTAIN_BELOW)}: {calls_in_doubt} ({share}).")


def list_patients(page: Page, found: CohortAnalysis) -> None:
    if not page.has_names:
        return
    calls = found.calls
    table = pd.DataFrame({"subtype": calls["label"]}).rename_axis("patient")
    if len(found.subtypes) > 1:
        table["confidence"] = calls["confidence"].where(calls["familiar"])
        table["next best"] = _next_best(found.probabilities).where(table["confidence"] < 0.99)
    if found.agreement is not None:
        table["established label"] = found.agreement.established
    table["remark"] = calls["why_unassigned"].mask(calls["by_ranks"] & calls["familiar"], _BY_RANKS)
    page.directory(
        "All patients",
        table.dropna(axis=1, how="all"),
        "Each patient's call. subtypes.csv also has the probability of each subtype.",
        formats={"confidence": confidence_text},
    )


def _next_best(probabilities: pd.DataFrame) -> pd.Series:
    return pd.Series(probabilities.columns[np.argsort(probabilities.to_numpy(), axis=1)[:, -2]], probabilities.index)
