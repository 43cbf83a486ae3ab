"""The part of a cohort's report on survival."""

import pandas as pd

from latentome.errors import some
from latentome.report import survival_figures
from latentome.report.page import Page
from latentome.report.style import p_in_words, p_text
from latentome.tumors.analysis.survival import PER_YEAR, SurvivalAnalysis


def describe_survival(page: Page, ours: SurvivalAnalysis, established: SurvivalAnalysis | None) -> None:
    page.findings.append(f"Between the subtypes, {ours.endpoint} {_verdict(ours)}.")
    if established is not None:
        page.findings[-1] += f" Between the established labels it {_verdict(established)}."
    for over, gain in ours.gains.drop("nothing", errors="ignore").tail(1).iterrows():
        page.findings.append(
            f"The subtypes {'add' if gain['p'] < 0.05 else 'add nothing clear'} to a Cox model on {over} "
            f"(likelihood-ratio p = {p_text(gain['p'])})."
        )
    for analysis, is_ours in ((ours, True), (established, False)):
        if analysis is None:
            continue
        prefix = "" if is_ours else "established_"
        page.heading("Survival by subtype" if is_ours else "Survival by established label")
        page.figure(
            f"{prefix}kaplan_meier",
            survival_figures.kaplan_meier(analysis, established=not is_ours),
            "Kaplan-Meier curves with 95% intervals. Ticks mark censored patients.",
        )
        page.table(
            _rates(analysis),
            "Survival at fixed times, with 95% intervals. A cell is empty where nobody was followed for so long.",
            names_are_data=True,
        )
        page.table(analysis.groups, f"Median survival with its 95% interval ({analysis.unit}).")
        if len(analysis.pairs) > 1:
            page.table(_pairs(analysis.pairs), "Pairwise log-rank tests by permutation, with Holm's correction.")
        if len(analysis.hazards):
            drifting = analysis.hazards.index[analysis.hazards["proportional_hazards_p"] < 0.05]
            check = (
                f"The hazards of {some(drifting)} are not proportional (p < 0.05): read those ratios as averages "
                "over time."
                if len(drifting)
                else "No term departs from proportional hazards (p ≥ 0.05)."
            )
            stratified = f"It is stratified by {some(analysis.strata)}. " if analysis.strata else ""
            page.figure(
                f"{prefix}hazard_ratios",
                survival_figures.hazard_ratios(analysis, established=not is_ours),
                f"One Cox model with all these terms, and 95% intervals. {stratified}{check}",
            )
        page.table(
            analysis.gains,
            "What the groups add to a Cox model, by the likelihood-ratio test. Concordance is the share of pairs of "
            "patients whose events the model has in the right order; it is measured on the same patients, and so "
            "flatters a model of many terms.",
        )


def _verdict(analysis: SurvivalAnalysis) -> str:
    test = analysis.log_rank
    verdict = "differs" if test.p < 0.05 else "does not clearly differ"
    p = p_in_words(test.p, is_bound=test.is_bound)
    events = analysis.groups["events"].sum()
    return f"{verdict} (permutation p {p}; {events:,} events; concordance {analysis.concordance:.2f})"


def _rates(analysis: SurvivalAnalysis) -> pd.DataFrame:
    columns = {}
    for time, rates in analysis.rates.set_index("group").groupby("time"):
        years = time / PER_YEAR.get(analysis.unit, float("nan"))
        when = f"{time:g} {analysis.unit}"
        if years >= 0.99 and abs(years - round(years)) < 0.01:
            when = "1 year" if round(years) == 1 else f"{round(years)} years"
        columns[when] = [
            ""
            if pd.isna(rate.survival)
            else f"{rate.survival:.0%} ({rate.lower:.0%} to {rate.upper:.0%}), {rate.at_risk} at risk"
            for rate in rates.itertuples()
        ]
    return pd.DataFrame(columns, analysis.groups.index)


def _pairs(pairs: pd.DataFrame) -> pd.DataFrame:
    texts = {
        name: [
            p_in_words(p, is_bound=is_bound).removeprefix("= ")
            for p, is_bound in zip(pairs[name], pairs["is_bound"], strict=True)
        ]
        for name in ("p", "adjusted_p")
    }
    return pairs.assign(**texts).drop(columns="is_bound")
