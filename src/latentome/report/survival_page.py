"""The part of a cohort's report on survival."""

import numpy as np
import pandas as pd

from latentome.errors import counted
from latentome.report import survival_figures
from latentome.report.page import Page
from latentome.report.words import listed, p_in_words, p_text, percent, time_text
from latentome.stats.survival import LEAST_FOLLOWED
from latentome.tumors.analysis.survival import UNADJUSTED, SurvivalAnalysis
from latentome.tumors.outlook import Outlook

_LEVEL = 0.05
_TOO_FEW = "too few followed"


def describe_survival(page: Page, ours: SurvivalAnalysis, established: SurvivalAnalysis | None) -> None:
    page.finding(_who_does_better(ours))
    for over, gain in ours.gains.drop(UNADJUSTED, errors="ignore").tail(1).iterrows():
        verdict = "tell more" if gain["p"] < _LEVEL else "do not clearly tell more"
        page.finding(f"The subtypes {verdict} about survival than what is known ({over}): p {p_in_words(gain['p'])}.")
    page.heading("Survival by subtype")
    _show(page, ours, is_established=False)
    if established is not None:
        page.heading("Survival by established label")
        page.text(f"Between the established labels, {established.endpoint} {_verdict(established)}.")
        _show(page, established, is_established=True)


def rate_in_words(outlook: Outlook, group: str, *, with_interval: bool = False) -> str:
    survival, lower, upper = map(percent, outlook.rates.loc[group])
    interval = f" (95% interval {lower} to {upper})" if with_interval else ""
    return f"{survival} {_surviving(outlook)} at {time_text(outlook.time, outlook.unit)}{interval}"


def _surviving(outlook: Outlook) -> str:
    return "alive" if outlook.endpoint == "overall survival" else "free of an event"


def _who_does_better(analysis: SurvivalAnalysis) -> str:
    text = f"Between the subtypes, {analysis.endpoint} {_verdict(analysis)}."
    outlook = analysis.outlook
    rates = outlook.rates["survival"]
    if rates.nunique() < 2:
        return text
    best, worst = rates.idxmax(), rates.idxmin()
    when = time_text(outlook.time, outlook.unit)
    highest = f"{percent(rates[best])} {_surviving(outlook)}"
    if analysis.log_rank.p < _LEVEL:
        text += f" At {when}, {best} does best ({highest}) and {worst} worst ({percent(rates[worst])})."
    else:
        text += f" At {when}, {best} has {highest} and {worst} has {percent(rates[worst])}, which may be chance."
    if unknown := [name for name in analysis.curves if name not in rates]:
        text += f" That leaves out {listed(unknown)}, of which too few were followed for so long."
    return text


def _verdict(analysis: SurvivalAnalysis) -> str:
    test = analysis.log_rank
    verdict = "differs" if test.p < _LEVEL else "does not clearly differ"
    events = counted(analysis.groups["events"].sum(), "event")
    return f"{verdict} (p {p_in_words(test.p, is_bound=test.is_bound)}, from {events})"


def _show(page: Page, analysis: SurvivalAnalysis, *, is_established: bool) -> None:
    prefix = "established_" if is_established else ""
    page.figure(
        f"{prefix}kaplan_meier",
        survival_figures.kaplan_meier(analysis, established=is_established),
        "Kaplan-Meier curves with 95% intervals. Ticks mark censored patients. A curve is dotted where it rests on too "
        "few patients to be read.",
    )
    page.table(
        _rates(analysis),
        f"Survival with 95% intervals. A figure is left out once under {LEAST_FOLLOWED} of a group's patients, or "
        "under half of a small group, would still have been followed.",
        names_are_data=True,
    )
    if len(analysis.pairs) > 1:
        page.table(_pairs(analysis.pairs), "Whether each pair differs, by the log-rank test with permutations.")
    if len(analysis.hazards):
        drifting = analysis.hazards.index[analysis.hazards["proportional_hazards_p"] < _LEVEL]
        check = (
            f"The hazards of {listed(drifting, 5)} are not proportional (p < {_LEVEL}): read those ratios as averages "
            "over time."
            if len(drifting)
            else f"No term departs from proportional hazards (p ≥ {_LEVEL})."
        )
        stratified = f"It is stratified by {listed(analysis.strata)}. " if analysis.strata else ""
        page.figure(
            f"{prefix}hazard_ratios",
            survival_figures.hazard_ratios(analysis, established=is_established),
            "A hazard ratio of 2 means events at twice the rate. This is one Cox model with all these terms, and 95% "
            f"intervals. {stratified}{check}",
        )
    gains = analysis.gains.drop(columns=["chi_square", "degrees_of_freedom"])
    page.table(
        gains.rename(index={UNADJUSTED: "no other column"}).rename_axis("the groups added to"),
        "What the groups add to a Cox model, by the likelihood-ratio test. Concordance is the share of pairs of "
        "patients whose events the model has in the right order. It is measured on the same patients, and so "
        "flatters a model of many terms.",
        formats={"p": p_text},
    )


def _rates(analysis: SurvivalAnalysis) -> pd.DataFrame:
    table = analysis.groups[["patients", "events"]].copy()
    for time, rates in analysis.rates.set_index("group").groupby("time"):
        table[f"at {time_text(time, analysis.unit)}"] = [
            f"{rate.survival:.0%} ({rate.lower:.0%} to {rate.upper:.0%})" if rate.is_followed else _TOO_FEW
            for rate in rates.itertuples()
        ]
    table["median"] = [
        time_text(median, analysis.unit) if is_followed else _TOO_FEW if np.isfinite(median) else "not reached"
        for median, is_followed in analysis.groups[["median", "median_is_followed"]].to_numpy()
    ]
    return table


def _pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    texts = {
        title: [
            p_in_words(p, is_bound=is_bound).removeprefix("= ")
            for p, is_bound in zip(pairs[name], pairs["is_bound"], strict=True)
        ]
        for name, title in (("p", "p"), ("adjusted_p", "p after Holm's correction"))
    }
    return pd.DataFrame({"pair": pairs["first"] + " and " + pairs["second"], **texts})
