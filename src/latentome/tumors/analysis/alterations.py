"""The mutations and changes of copy number that each subtype is rich in."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.omics import CNV, MUTATIONS, Omic, columns_by_omic, values_of
from latentome.data.scales import copy_number_scale
from latentome.stats.components import unit_rows
from latentome.stats.maps import rows_to_show
from latentome.stats.testing import LARGEST_FDR, false_discovery_rate

# One copy more or fewer in under half of the cells.
LEAST_LOG_RATIO = 0.3
# On each scale, the value that each change reaches.
_LIMITS: dict[str, dict[str, float]] = {
    "mutated": {"mutation": 1},
    "calls": {"gain": 1, "amplification": 2, "loss": -1, "deep deletion": -2},
    "ratios": {"gain": LEAST_LOG_RATIO, "loss": -LEAST_LOG_RATIO},
}
_LEAST_PATIENTS = 3
# Neighbours on a chromosome are gained and lost together.
_ALIKE = 0.7
_MOST_DISTINCT = 50
_MOST_ROWS = 36
_MOST_COLUMNS = 800


@dataclass(frozen=True)
class Change:
    """One kind of change. `marks` is patients x features: 1, 0, or NaN where it was not measured."""

    omic: Omic
    name: str
    marks: pd.DataFrame


def changes_of(cohort: AnnData) -> Iterator[Change]:
    for omic, columns in reversed(columns_by_omic(cohort).items()):
        if not omic.is_alteration:
            continue
        values = values_of(cohort)[:, columns]
        limits = _LIMITS["mutated" if omic is MUTATIONS else copy_number_scale(values)]
        for name, limit in limits.items():
            marks = np.where(np.isnan(values), values, values / np.float32(limit) >= 1)
            yield Change(omic, name, pd.DataFrame(marks, cohort.obs_names, cohort.var_names[columns]))


def alterations(changes: list[Change], labels: pd.Series, fitted: Collection[str]) -> pd.DataFrame | None:
    """For each subtype and change: its share `inside` and `outside`, and Fisher's one-sided test.

    In a `fitted` omic the test only picks what the subtype `is_rich` in, and its p is left out. A change that goes with
    a stronger one names that as its `leader`.
    """
    tables = [table for change in changes if len(table := _tested(change, labels))]
    if not tables:
        return None
    table = pd.concat(tables, ignore_index=True)
    table["fdr"] = table.groupby("modality")["p"].transform(lambda p: false_discovery_rate(p.to_numpy()))
    table["is_rich"] = table["fdr"] <= LARGEST_FDR
    order = np.lexsort([-table["odds_ratio"], table["p"], labels.cat.categories.get_indexer(table["subtype"])])
    table = table.iloc[order].reset_index(drop=True)

    table["leader"] = table["feature"].where(table["is_rich"] & (table["modality"] == MUTATIONS.name)).astype(object)
    for change in (change for change in changes if change.omic is CNV):
        for _, own in table[table["is_rich"] & (table["change"] == change.name)].groupby("subtype"):
            table.loc[own.index, "leader"] = _leaders(change.marks[own["feature"]])
    table.loc[table["modality"].isin(fitted), ["p", "fdr"]] = np.nan
    return table


def _tested(change: Change, labels: pd.Series) -> pd.DataFrame:
    members = (labels.cat.codes.to_numpy() == np.arange(len(labels.cat.categories))[:, None]).astype(np.float32)
    measured = (members @ change.marks.notna().to_numpy(np.float32)).astype(int)
    changed = (members @ np.nan_to_num(change.marks.to_numpy())).astype(int)
    is_tested = (changed.sum(axis=0) >= _LEAST_PATIENTS) & (measured > 0) & (measured < measured.sum(axis=0))
    subtypes, features = np.nonzero(is_tested)
    n_inside = measured[is_tested]
    n_outside = measured.sum(axis=0)[features] - n_inside
    inside = changed[is_tested]
    outside = changed.sum(axis=0)[features] - inside
    # Few tables differ, and each takes long.
    counts, places = np.unique(np.stack([inside, outside, n_inside, n_outside]), axis=1, return_inverse=True)
    p = scipy.stats.hypergeom.sf(counts[0] - 1, counts[2] + counts[3], counts[0] + counts[1], counts[2])
    columns = {
        "subtype": labels.cat.categories[subtypes],
        "feature": change.marks.columns[features],
        "modality": change.omic.name,
        "change": change.name,
        "patients": inside,
        "inside": inside / n_inside,
        "outside": outside / n_outside,
        # Half a patient in each cell keeps it finite.
        "odds_ratio": (inside + 0.5) * (n_outside - outside + 0.5) / ((n_inside - inside + 0.5) * (outside + 0.5)),
        # NumPy 2.0.0 gives the places two dimensions.
        "p": p[places.ravel()],
    }
    return pd.DataFrame(columns)


def _leaders(marks: pd.DataFrame) -> np.ndarray:
    """For columns from the strongest down: the first that each is alike to, which may be itself."""
    patterns = unit_rows((marks - marks.mean()).fillna(0).to_numpy().T)
    leaders = np.full(len(patterns), None, object)
    for _ in range(_MOST_DISTINCT):
        waiting = np.flatnonzero(pd.isna(leaders))
        if len(waiting):
            leaders[waiting[patterns[waiting] @ patterns[waiting[0]] >= _ALIKE]] = marks.columns[waiting[0]]
    return leaders


def leading(table: pd.DataFrame, n_each: int) -> pd.DataFrame:
    """The strongest distinct changes that each subtype is rich in, of each omic."""
    leaders = table[table["leader"] == table["feature"]].drop_duplicates(["subtype", "feature"])
    return leaders.groupby(["subtype", "modality"]).head(n_each)


@dataclass(frozen=True)
class Oncoprint:
    """`marks` is changes x patients, which come by subtype, in `labels`. Its index has each `gene` and `change`."""

    marks: pd.DataFrame
    labels: pd.Series

    @classmethod
    def of(cls, changes: list[Change], table: pd.DataFrame, labels: pd.Series) -> "Oncoprint":
        """Of what the subtypes are rich in or, if there is nothing, of the commonest changes."""
        n_groups = len(table.groupby(["subtype", "modality"]))
        shown = leading(table, max(1, _MOST_ROWS // n_groups))
        if shown.empty:
            shown = table.sort_values("patients", ascending=False, kind="stable")
        shown = shown.drop_duplicates(["feature", "change"]).head(_MOST_ROWS)
        by_name = {change.name: change for change in changes}
        rows = {
            (feature.removeprefix(by_name[name].omic.prefix), name): by_name[name].marks[feature]
            for feature, name in zip(shown["feature"], shown["change"], strict=True)
        }
        marks = pd.DataFrame(rows).rename_axis(columns=["gene", "change"])
        patients = np.flatnonzero(marks.notna().any(axis=1) & labels.notna())
        patients = patients[rows_to_show(len(patients), None, _MOST_COLUMNS)]
        order = np.lexsort([*-marks.iloc[patients].fillna(-1).to_numpy().T[::-1], labels.cat.codes.iloc[patients]])
        return cls(marks.iloc[patients[order]].T, labels.iloc[patients[order]])
