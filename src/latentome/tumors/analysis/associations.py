"""Which clinical and technical facts the subtypes follow."""

import re

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.calls import UNASSIGNED
from latentome.data.columns import as_text
from latentome.data.keys import MRNA
from latentome.stats.testing import categorical_association, false_discovery_rate, numeric_association
from latentome.tumors.preparation.features import modalities_of, values_of
from latentome.tumors.preparation.scale import kind_of, varies

_TECHNICAL = re.compile(
    r"(.*[\W_])?(batch|site|plate|cent(er|re)|tss|run|lane|flowcell|platform|lab|library|rin|depth)([\W_].*|id)?",
    re.IGNORECASE,
)
_ANATOMICAL = re.compile(r"tumou?r|primary|anatom|metasta|biopsy|icd|disease|relapse|recurren", re.IGNORECASE)
# Follow-up has its own analysis; a plain test would ignore the censoring.
_FOLLOW_UP = re.compile(
    r"(os|pfi|pfs|dfs|dfi|dss|rfs)([\W_].*)?|.*(survival|days_to|vital|follow.?up|death).*|latentome_.*", re.IGNORECASE
)
_MOST_LEVELS = 100
_LEAST_V = 0.5
_LEAST_AUC = 0.85
_LARGEST_P = 0.005


def technical_facts(cohort: AnnData, batch_key: str | None) -> pd.DataFrame:
    """The columns that name a batch or a site, and what the values themselves show of depth and missing data."""
    obs = cohort.obs
    kinds = modalities_of(cohort)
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
    is_gene = kinds == MRNA
    sample = values[:: 1 + len(values) // 100]
    if (measured := is_gene & varies(sample)).any() and kind_of(sample[:, measured]) == "counts":
        facts["sequencing depth"] = pd.Series(np.nansum(values, axis=1, where=is_gene), obs.index)
    if not is_gene.all():
        facts["lack of miRNA"] = pd.Series(np.isnan(values[:, ~is_gene]).all(axis=1).astype(str), obs.index)
    return pd.DataFrame(facts, obs.index)


def associations(labels: pd.Series, clinical: pd.DataFrame, technical: pd.DataFrame) -> pd.DataFrame:
    """`strength`, from 0 to 1, is Cramér's V for categories and the correlation ratio of ranks for numbers."""
    own = [name for name in clinical if name not in technical and not _FOLLOW_UP.fullmatch(str(name))]
    rows = {}
    for name, column in pd.concat([clinical[own], technical], axis=1).items():
        known = column.notna() & (labels != UNASSIGNED)
        groups = labels[known].to_numpy(str)
        values = column[known]
        if _is_number(values):
            rows[name] = (known.sum(), *numeric_association(groups, values.to_numpy(float)))
        elif 2 <= values.nunique() <= min(_MOST_LEVELS, known.sum() / 2):
            rows[name] = (known.sum(), *categorical_association(groups, values.to_numpy(str)))
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="column"), ["patients", "strength", "p"])
    return table.assign(fdr=false_discovery_rate(table["p"].to_numpy(float))).sort_values("strength", ascending=False)


def artefacts(labels: pd.Series, technical: pd.DataFrame) -> dict[str, list[str]]:
    """For each subtype that a technical fact largely predicts, those facts."""
    found: dict[str, list[str]] = {}
    for name, column in technical.items():
        known = column.notna() & (labels != UNASSIGNED)
        groups = labels[known].to_numpy(str)
        values = column[known]
        for subtype in np.unique(groups) if len(set(groups)) > 1 else ():
            inside = groups == subtype
            if _is_number(values):
                test = scipy.stats.mannwhitneyu(values[inside], values[~inside])
                is_strong = abs(test.statistic / inside.sum() / (~inside).sum() - 0.5) >= _LEAST_AUC - 0.5
                p = test.pvalue
            else:
                strength, p = categorical_association(inside, values.to_numpy(str))
                is_strong = strength >= _LEAST_V
            if is_strong and p <= _LARGEST_P:
                found.setdefault(str(subtype), []).append(str(name))
    return found


def _is_number(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and values.nunique() > 5
