"""The features that are high, and those that are low, in each subtype."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.genes import Genes
from latentome.data.omics import MUTATIONS, OMICS, Omic, columns_by_omic, have_omic, values_of
from latentome.data.rows import chunks, sample_of
from latentome.data.scales import varies
from latentome.stats.markers import effects_from, group_sums
from latentome.stats.testing import LARGEST_FDR, false_discovery_rate
from latentome.tumors.preparation.scale import Scale

_MOST_PATIENTS = 2000
# Cohen's convention for a medium effect.
LEAST_EFFECT = 0.5
_MOST_SHOWN = 60
_N_MARKERS = 200
# More than there are genes, whose depth is judged from all of them.
_COLUMNS_AT_ONCE = 70_000
_COLUMNS = ["subtype", "feature", "effect", "difference", "modality", "direction", "p", "fdr"]


def subtype_effects(cohort: AnnData, labels: pd.Series, fitted: Collection[str]) -> pd.DataFrame:
    """Each subtype against the rest, in all features that vary, whether the model uses them or not.

    `level` is a feature's mean. Only the omics that are not `fitted` have a `p` and an `fdr`.
    """
    values = values_of(cohort)
    tables = []
    for omic, columns in columns_by_omic(cohort).items():
        rows = np.flatnonzero(have_omic(values, columns) & labels.notna().to_numpy())
        rows = rows[sample_of(len(rows), _MOST_PATIENTS, np.random.default_rng(0))]
        if omic is MUTATIONS or labels.iloc[rows].nunique() < 2:
            continue
        parts = [
            _effects(omic, values[:, own][rows], labels.iloc[rows], cohort.var_names[own], omic.name not in fitted)
            for own in (columns[part] for part in chunks(len(columns), _COLUMNS_AT_ONCE))
        ]
        table = pd.concat(parts, ignore_index=True)
        tables.append(table.assign(modality=omic.name, fdr=false_discovery_rate(table["p"].to_numpy())))
    effects = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=["group", *_COLUMNS[1:]])
    return effects.rename(columns={"group": "subtype"})


def strongest(effects: pd.DataFrame, n_each: int = _N_MARKERS) -> pd.DataFrame:
    """For each subtype and omic: the highest features, and then the lowest."""
    effects = effects[effects["effect"] != 0]
    effects = effects.assign(direction=np.where(effects["effect"] > 0, "high", "low"))
    keys = [
        -effects["effect"].abs(),
        effects["effect"] < 0,
        *(pd.factorize(effects[name])[0] for name in ("modality", "subtype")),
    ]
    ordered = effects.iloc[np.lexsort(keys)]
    return ordered.groupby(["subtype", "modality", "direction"]).head(n_each)[_COLUMNS].reset_index(drop=True)


def shown_markers(markers: pd.DataFrame) -> pd.DataFrame:
    """The few of `strongest` that a report names, with the `name` that a reader knows each by."""
    is_clear = (markers["effect"].abs() >= LEAST_EFFECT) & ~(markers["fdr"] > LARGEST_FDR)
    groups = markers[is_clear].groupby(["subtype", "modality", "direction"])
    shown = groups.head(int(np.clip(_MOST_SHOWN // max(1, groups.ngroups), 2, 6)))
    bare = [feature.removeprefix(OMICS[omic].prefix) for feature, omic in shown[["feature", "modality"]].to_numpy()]
    return shown.assign(name=Genes.named(bare).readable)


def comparable(omic: Omic, values: np.ndarray) -> np.ndarray:
    """Features that all vary, on a scale on which differences can be compared."""
    return Scale.fit(values, omic.scale_of(values)).transformed(values, np.nanmean(values, axis=0))


def _effects(omic: Omic, values: np.ndarray, labels: pd.Series, features: pd.Index, is_tested: bool) -> pd.DataFrame:
    is_varied = varies(values)
    values = values[:, is_varied]
    if is_varied.any():
        values = comparable(omic, values)
    sums = group_sums(values, labels)
    table = effects_from(sums, labels.cat.categories, features[is_varied])
    table["level"] = np.tile(sums[1].sum(axis=0) / sums[0].sum(axis=0), len(labels.cat.categories))[table.index]
    table["p"] = _rank_sum_p(values, labels).ravel()[table.index] if is_tested and len(table) else np.nan
    return table


def _rank_sum_p(values: np.ndarray, labels: pd.Series) -> np.ndarray:
    """(subtypes, features): Wilcoxon's test against the rest, two-sided, by the normal approximation."""
    ranks = pd.DataFrame(values).rank().to_numpy(np.float32)
    sizes, totals, squares = group_sums(ranks, labels)
    n_all = sizes.sum(axis=0)
    mean = (n_all + 1) / 2
    variance = (squares.sum(axis=0) - n_all * mean**2) / (n_all - 1)
    spread = np.sqrt(variance * sizes * (n_all - sizes) / n_all).clip(1e-12)
    p = 2 * scipy.stats.norm.sf(np.abs(totals - sizes * mean) / spread)
    # Where nearly all values are tied, a few patients decide, and the approximation fails.
    return np.where(variance > 0.5 * n_all * (n_all + 1) / 12, p, np.nan)
