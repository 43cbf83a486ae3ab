"""Whether groups of patients differ in survival."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from latentome.data.classes import class_names
from latentome.data.columns import as_text, require_column
from latentome.data.outcomes.find import Outcome, require_outcome
from latentome.errors import InputError, require_count, some
from latentome.progress import warn
from latentome.stats.cox import fit_cox, likelihood_ratio
from latentome.stats.survival import (
    LogRank,
    kaplan_meier,
    log_rank,
    median_survival,
    survival_at,
)
from latentome.stats.testing import holm
from latentome.tumors.analysis.adjustment import Adjustment
from latentome.tumors.outlook import Outlook, times_for

UNADJUSTED = "nothing"
_EVENTS_PER_TERM = 5


@dataclass(frozen=True)
class SurvivalAnalysis:
    """What `analyse_survival` returns.

    Attributes
    ----------
    endpoint, unit
        What was compared, and the unit of time.
    classes
        All the groups, with or without follow-up.
    curves
        Each group's Kaplan-Meier table.
    groups
        Each group's patients, events and median, which is inf if it was not reached. Unless `median_is_followed`, it
        rests on under ten patients, and should not be quoted.
    rates
        Each group's `survival` at fixed times, with its 95% interval, the number `at_risk`, and likewise `is_followed`.
    outlook
        The `rates` at one `time`: five years, if follow-up allows.
    log_rank
        The test of all groups: `statistic`, `p` by permutation, whether that `is_bound`, and `chi_square_p`.
    pairs
        The pairwise log-rank tests, with Holm's correction. Where `is_bound`, the true p may be far smaller.
    n_pair_permutations
        For each of those.
    concordance
        Harrell's C of the groups alone, where 0.5 is chance.
    reference, strata
        The group that the hazard ratios are against, and the columns that the Cox models are stratified by.
    hazards
        The Cox model's terms.
    gains
        The likelihood-ratio tests of what the groups add, and the concordance without them and with them.
    """

    endpoint: str
    unit: str
    classes: list[str]
    curves: dict[str, pd.DataFrame]
    groups: pd.DataFrame
    rates: pd.DataFrame
    outlook: Outlook
    log_rank: LogRank
    pairs: pd.DataFrame
    n_pair_permutations: int
    concordance: float
    reference: str
    strata: list[str]
    hazards: pd.DataFrame
    gains: pd.DataFrame


def analyse_survival(
    clinical: pd.DataFrame,
    groups: pd.Series,
    *,
    covariates: Sequence[str] = (),
    strata: Sequence[str] = (),
    reference: str | Sequence[str] = (),
    times: Sequence[float] = (),
    established: str | None = None,
    endpoint: str | None = None,
    time: str | None = None,
    event: str | None = None,
    max_follow_up: float | None = None,
    n_permutations: int = 9999,
    seed: int = 0,
) -> SurvivalAnalysis:
    """Compare the survival of groups of patients.

    Parameters
    ----------
    clinical
        A row for each patient.
    groups
        A label for each row. Patients with none, or "unassigned", are left out.
    covariates
        Columns to adjust the hazard ratios for. Stages and grades are put in order, and substages join their stage.
    strata
        Columns whose classes each get their own baseline hazard in the Cox models.
    reference
        The group to compare with, by default the largest; "COLUMN=LEVEL" for a covariate; or several of these.
    times
        At which to give the survival rates, in the table's unit. By default 1, 3, 5 and 10 years.
    established
        A column of labels to improve on.
    endpoint
        Such as "pfi" or "dfs". By default overall survival, under its usual names.
    time, event
        The columns of the outcome, in place of an endpoint.
    max_follow_up
        Censor at this time, in the table's unit.
    n_permutations, seed
        For the log-rank tests.

    Returns
    -------
    SurvivalAnalysis
    """
    require_count("n_permutations", n_permutations)
    outcome = require_outcome(clinical, endpoint=endpoint, time=time, event=event, max_follow_up=max_follow_up)
    labels = None if established is None else clinical[require_column(clinical, established, "the established labels")]
    adjustment = Adjustment.of(clinical, covariates, strata, reference)
    groups = groups.reindex(clinical.index)
    if adjustment.reference not in (None, *class_names(groups)):
        raise InputError(f"There is no group '{adjustment.reference}'. The groups are {some(class_names(groups), 20)}.")
    analysis = survival_of(outcome, groups, adjustment, times_for(outcome, times), labels, n_permutations, seed)
    if analysis is None:
        raise InputError("Survival cannot be compared: fewer than two groups have follow-up, or there is no event.")
    return analysis


def survival_of(
    outcome: Outcome,
    groups: pd.Series,
    adjustment: Adjustment,
    times: Sequence[float],
    established: pd.Series | None,
    n_permutations: int,
    seed: int,
) -> SurvivalAnalysis | None:
    """None if there is nothing to compare."""
    classes = class_names(groups)
    groups = as_text(groups).where(outcome.time.notna())
    names = [name for name in classes if (groups == name).any()]
    known = groups.isin(names).to_numpy()
    time = outcome.time.to_numpy()[known]
    event = outcome.event.to_numpy()[known]
    labels = groups[known].to_numpy(str)
    if len(names) < 2 or not event.any():
        return None
    curves = {name: kaplan_meier(time[labels == name], event[labels == name]) for name in names}
    rows = {
        name: {
            "patients": (labels == name).sum(),
            "events": int(event[labels == name].sum()),
            "median": median_survival(curve["survival"]),
            "median_lower": median_survival(curve["lower"]),
            "median_upper": median_survival(curve["upper"]),
            "median_is_followed": bool(curve["is_followed"].get(median_survival(curve["survival"]), False)),
        }
        for name, curve in curves.items()
    }
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("group")

    def test(members: Sequence[str], count: int) -> LogRank:
        rows = np.isin(labels, members)
        return log_rank(time[rows], event[rows], labels[rows], n_permutations=count, seed=seed)

    pairs = pd.DataFrame(combinations(names, 2), columns=["first", "second"])
    # Enough permutations that a p-value can still be small after the correction.
    n_pair_permutations = min(n_permutations, 999 + 200 * len(pairs))
    tests = [test(pair, n_pair_permutations) for pair in pairs.to_numpy()]
    pairs["p"] = [own.p for own in tests]
    pairs["adjusted_p"] = holm(pairs["p"].to_numpy())
    pairs["is_bound"] = [own.is_bound for own in tests]

    reference = (
        adjustment.reference if adjustment.reference in names else summary["patients"][summary["events"] > 0].idxmax()
    )
    indicators = {name: labels == name for name in names if name != reference}
    ours = pd.DataFrame(indicators, groups.index[known], dtype=float)
    covariates = adjustment.covariates[known]
    adjusted = adjustment.design(covariates, event)
    bases = {some(covariates.columns, 20) if covariates.shape[1] else UNADJUSTED: adjusted}
    if established is not None:
        older = adjustment.design(as_text(established)[known].astype("category").to_frame("established"), event)
        bases[some([*covariates.columns, "the established labels"], 20)] = pd.concat([adjusted, older], axis=1)
    hazards, gains = _cox_models(time, event, adjustment.strata[known], ours, bases)
    rates = pd.concat(
        {name: survival_at(curve, times) for name, curve in curves.items()}, names=["group"]
    ).reset_index()
    return SurvivalAnalysis(
        endpoint=outcome.endpoint,
        unit=outcome.unit,
        classes=classes,
        curves=curves,
        groups=summary,
        rates=rates,
        outlook=Outlook.of(outcome.endpoint, outcome.unit, rates),
        log_rank=test(names, n_permutations),
        pairs=pairs,
        n_pair_permutations=n_pair_permutations,
        concordance=fit_cox(time, event, ours, np.zeros(len(time), int)).concordance,
        reference=reference,
        strata=adjustment.strata_names,
        hazards=hazards,
        gains=gains,
    )


def _cox_models(
    time: np.ndarray, event: np.ndarray, strata: np.ndarray, ours: pd.DataFrame, bases: dict[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The terms of the model on the first of `bases`, and the gain over each, on the patients that both have."""
    hazards = pd.DataFrame()
    gains = {}
    for place, (name, base) in enumerate(bases.items()):
        rows = base.notna().all(axis=1).to_numpy() & (strata >= 0)
        n_events = int(event[rows].sum())
        n_terms = ours.shape[1] + base.shape[1]
        if n_events <= n_terms:
            warn(f"No Cox model adjusted for {name} was fitted: it would have {n_terms} terms for {n_events} events.")
            continue
        if n_events < _EVENTS_PER_TERM * n_terms:
            warn(
                f"The Cox model adjusted for {name} has {n_terms} terms for only {n_events} events, so it is "
                "unreliable."
            )
        simpler = fit_cox(time[rows], event[rows], base[rows], strata[rows])
        fuller = fit_cox(time[rows], event[rows], pd.concat([ours, base], axis=1)[rows], strata[rows])
        gains[name] = (
            int(rows.sum()),
            n_events,
            *likelihood_ratio(fuller, simpler),
            simpler.concordance,
            fuller.concordance,
        )
        hazards = fuller.terms.rename_axis("term") if place == 0 else hazards
    columns = ["patients", "events", "chi_square", "degrees_of_freedom", "p", "concordance_without", "concordance_with"]
    return hazards, pd.DataFrame(list(gains.values()), pd.Index(list(gains), name="over"), columns)
