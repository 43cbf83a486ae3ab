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
from latentome.stats.survival import LogRank, kaplan_meier, log_rank, median_survival
from latentome.stats.testing import holm

_EVENTS_PER_TERM = 5
_MOST_LEVELS = 30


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
        Each group's patients, events and median, which is inf if it was not reached.
    log_rank
        The test of all groups: `statistic`, `p` by permutation, and `chi_square_p`.
    pairs
        The pairwise log-rank tests, with Holm's correction.
    reference
        The group that the hazard ratios are against.
    hazards
        The Cox model's terms.
    gains
        The likelihood-ratio tests of what the groups add.
    """

    endpoint: str
    unit: str
    classes: list[str]
    curves: dict[str, pd.DataFrame]
    groups: pd.DataFrame
    log_rank: LogRank
    pairs: pd.DataFrame
    reference: str
    hazards: pd.DataFrame
    gains: pd.DataFrame


def analyse_survival(
    clinical: pd.DataFrame,
    groups: pd.Series,
    *,
    covariates: Sequence[str] = (),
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
        Columns to adjust the hazard ratios for.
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
    analysis = survival_of(
        outcome, groups.reindex(clinical.index), covariate_table(clinical, covariates), labels, n_permutations, seed
    )
    if analysis is None:
        raise InputError("Survival cannot be compared: fewer than two groups have follow-up, or there is no event.")
    return analysis


def covariate_table(clinical: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    table = clinical[list(dict.fromkeys(require_column(clinical, name, "a covariate") for name in names))]
    for name, column in table.items():
        if not pd.api.types.is_numeric_dtype(column) and column.nunique() > _MOST_LEVELS:
            words = column.dropna()[pd.to_numeric(column.dropna().astype(object), errors="coerce").isna()]
            raise InputError(
                f"The covariate '{name}' is text with {column.nunique()} different values ({some(words.unique(), 3)}). "
                "Make it a number throughout, or a few categories."
            )
    return table


def survival_of(
    outcome: Outcome,
    groups: pd.Series,
    covariates: pd.DataFrame,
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
        }
        for name, curve in curves.items()
    }
    summary = pd.DataFrame.from_dict(rows, orient="index").rename_axis("group")

    def test(members: Sequence[str], count: int) -> LogRank:
        rows = np.isin(labels, members)
        return log_rank(time[rows], event[rows], labels[rows], n_permutations=count, seed=seed)

    pairs = pd.DataFrame(combinations(names, 2), columns=["first", "second"])
    # Enough permutations that a p-value can still be small after the correction.
    pairs["p"] = [test(pair, min(n_permutations, 999 + 200 * len(pairs))).p for pair in pairs.to_numpy()]
    pairs["adjusted_p"] = holm(pairs["p"].to_numpy())

    reference = summary["patients"][summary["events"] > 0].idxmax()
    ours = pd.DataFrame({name: labels == name for name in names if name != reference}, groups.index[known], dtype=float)
    adjusted = _design(covariates[known])
    bases = {some(covariates.columns, 20) if covariates.shape[1] else "nothing": adjusted}
    if established is not None:
        bases[some([*covariates.columns, "the established labels"], 20)] = pd.concat(
            [adjusted, _design(as_text(established)[known].to_frame())], axis=1
        )
    hazards, gains = _cox_models(time, event, ours, bases)
    return SurvivalAnalysis(
        endpoint=outcome.endpoint,
        unit=outcome.unit,
        classes=classes,
        curves=curves,
        groups=summary,
        log_rank=test(names, n_permutations),
        pairs=pairs,
        reference=reference,
        hazards=hazards,
        gains=gains,
    )


def _design(table: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are, and each category against the most common one; NaN where a value is missing."""
    columns = {}
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            columns[f"{name} (per unit)"] = column.astype(float)
            continue
        levels = as_text(column)
        reference, *others = levels.value_counts().index if levels.count() else [""]
        columns |= {
            f"{name}: {level} (vs {reference})": (levels == level).astype(float).where(levels.notna())
            for level in sorted(others)
        }
    return pd.DataFrame(columns, table.index)


def _cox_models(
    time: np.ndarray, event: np.ndarray, ours: pd.DataFrame, bases: dict[str, pd.DataFrame]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The terms of the model on the first of `bases`, and the gain over each, on the patients that both have."""
    hazards = pd.DataFrame()
    gains = {}
    for place, (name, base) in enumerate(bases.items()):
        rows = base.notna().all(axis=1).to_numpy()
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
        simpler = fit_cox(time[rows], event[rows], base[rows])
        fuller = fit_cox(time[rows], event[rows], pd.concat([ours, base], axis=1)[rows])
        gains[name] = (int(rows.sum()), n_events, *likelihood_ratio(fuller, simpler))
        hazards = fuller.terms.rename_axis("term") if place == 0 else hazards
    columns = ["patients", "events", "chi_square", "degrees_of_freedom", "p"]
    return hazards, pd.DataFrame(list(gains.values()), pd.Index(list(gains), name="over"), columns)
