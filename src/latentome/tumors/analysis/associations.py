"""Which clinical and technical facts the subtypes follow."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.calls import UNASSIGNED
from latentome.data.columns import as_text
from latentome.data.omics import MRNA, MUTATIONS, columns_by_omic, have_omic, values_of
from latentome.data.scales import expression_scale, varies
from latentome.stats.testing import categorical_association, cramers_v, false_discovery_rate, numeric_association

_TECHNICAL = re.compile(
    r"(.*[\W_])?(batch|site|plate|cent(er|re)|tss|run|lane|flowcell|platform|lab|library|rin|depth)([\W_].*|id)?",
    re.IGNORECASE,
)
_ANATOMICAL = re.compile(r"tumou?r|primary|anatom|metasta|biopsy|icd|disease|relapse|recurren", re.IGNORECASE)
# Follow-up has its own analysis; a plain test would ignore the censoring.
_FOLLOW_UP = re.compile(
    r"(os|pfi|pfs|dfs|dfi|dss|rfs)([\W_].*)?|.*(survival|days_to|vital|follow.?up|death).*|latentome_.*", re.IGNORECASE
)
BURDEN = "number of mutated genes"
_MOST_LEVELS = 100
_LARGEST_P = 0.005


@dataclass(frozen=True)
class _Strength:
    """How well a column must tell a subtype from the rest: Cramér's V for categories, and the AUC for numbers."""

    v: float
    auc: float


_LARGELY = _Strength(v=0.5, auc=0.85)
_NEARLY_WHOLLY = _Strength(v=0.8, auc=0.98)


def technical_facts(cohort: AnnData, batch_key: str | None) -> pd.DataFrame:
    """The columns that name a batch or a site, and what the values themselves show of depth and missing data."""
    obs = cohort.obs
    offered = columns_by_omic(cohort)
    values = values_of(cohort)
    named = [
        name
        for name in obs
        if name == batch_key or (_TECHNICAL.fullmatch(str(name)) and not _ANATOMICAL.search(str(name)))
    ]
    facts = {name: obs[name] if re.search("rin|depth", name.lower()) else as_text(obs[name]) for name in named}
    sites = obs.index.to_series().str.extract(r"^TCGA[-.](\w\w)[-.]", expand=False)
    if sites.notna().all() and not any("site" in name.lower() for name in facts):
        facts["tissue source site"] = sites
    genes = offered.get(MRNA, np.zeros(0, int))
    sample = values[:: 1 + len(values) // 100, genes]
    if (is_varied := varies(sample)).any() and expression_scale(sample[:, is_varied]) == "counts":
        depths = np.nansum(values, axis=1, where=np.isin(np.arange(cohort.n_vars), genes))
        facts["sequencing depth"] = pd.Series(depths, obs.index).where(depths > 0)
    for omic, columns in offered.items():
        if not (has_omic := have_omic(values, columns)).all():
            facts[f"lack of {omic.title}"] = pd.Series((~has_omic).astype(str), obs.index)
    return pd.DataFrame(facts, obs.index)


def mutation_burden(cohort: AnnData) -> pd.DataFrame:
    """A column with each patient's number of mutated genes, or no column. Where it is high, all genes are enriched."""
    if (columns := columns_by_omic(cohort).get(MUTATIONS)) is None:
        return pd.DataFrame(index=cohort.obs_names)
    marks = pd.DataFrame(values_of(cohort)[:, columns], cohort.obs_names)
    return marks.sum(axis=1, min_count=1).astype(float).to_frame(BURDEN)


def associations(labels: pd.Series, clinical: pd.DataFrame, technical: pd.DataFrame) -> pd.DataFrame:
    """`strength`, from 0 to 1, is Cramér's V for categories and the correlation ratio of ranks for numbers."""
    rows = {}
    for name, column in pd.concat([other_facts(clinical, technical), technical], axis=1).items():
        known = column.notna() & (labels != UNASSIGNED)
        groups = labels[known].to_numpy(str)
        values = column[known]
        if is_number(values):
            rows[name] = (known.sum(), *numeric_association(groups, values.to_numpy(float)))
        elif 2 <= values.nunique() <= min(_MOST_LEVELS, known.sum() / 2):
            rows[name] = (known.sum(), *categorical_association(groups, values.to_numpy(str)))
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="column"), ["patients", "strength", "p"])
    return table.assign(fdr=false_discovery_rate(table["p"].to_numpy(float))).sort_values("strength", ascending=False)


def artefacts(labels: pd.Series, technical: pd.DataFrame) -> dict[str, list[str]]:
    """For each subtype that a technical fact largely predicts, those facts."""
    return _predictors(labels, technical, _LARGELY)


def look_alikes(labels: pd.Series, clinical: pd.DataFrame, technical: pd.DataFrame) -> dict[str, list[str]]:
    """For each subtype that other columns nearly equal, those columns. A name cannot show that one is not technical."""
    columns = other_facts(clinical, technical)
    # Where only one value is ever written, such as "FFPE", a blank is the other.
    marks = {name: column.notna() for name, column in columns.items() if column.nunique() == 1}
    return _predictors(labels, pd.DataFrame(dict(columns.items()) | marks, columns.index), _NEARLY_WHOLLY)


def other_facts(clinical: pd.DataFrame, technical: pd.DataFrame) -> pd.DataFrame:
    """The clinical columns that are neither technical nor follow-up."""
    return clinical[[name for name in clinical if name not in technical and not _FOLLOW_UP.fullmatch(str(name))]]


def _predictors(labels: pd.Series, columns: pd.DataFrame, least: _Strength) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, column in columns.items():
        known = column.notna() & (labels != UNASSIGNED)
        groups = labels[known].to_numpy(str)
        is_numeric = is_number(column[known])
        values = column[known].to_numpy(float if is_numeric else str)
        for subtype in np.unique(groups) if len(set(groups)) > 1 else ():
            inside = groups == subtype
            if is_numeric:
                test = scipy.stats.mannwhitneyu(values[inside], values[~inside])
                auc = test.statistic / inside.sum() / (~inside).sum()
                predicts = max(auc, 1 - auc) >= least.auc and test.pvalue <= _LARGEST_P
            else:
                is_strong = cramers_v(inside, values) >= least.v
                predicts = is_strong and categorical_association(inside, values)[1] <= _LARGEST_P
            if predicts:
                found.setdefault(str(subtype), []).append(str(name))
    return found


def is_number(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > 5
