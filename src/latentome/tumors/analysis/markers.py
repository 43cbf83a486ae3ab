"""What each subtype expresses: marker genes and gene sets."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.genes import Genes
from latentome.data.rows import sample_of
from latentome.errors import InputError, some
from latentome.stats.markers import marker_effects, top_markers
from latentome.stats.testing import false_discovery_rate
from latentome.tumors.preparation.features import modalities_of, values_of
from latentome.tumors.preparation.scale import Scale, kind_of, varies

_MOST_PATIENTS = 2000
_N_MARKERS = 200
_LEAST_SET_SIZE = 5


def subtype_effects(cohort: AnnData, labels: pd.Series) -> pd.DataFrame:
    """`marker_effects` of all features that vary, on a log scale, whether the model uses them or not."""
    rows = sample_of(cohort.n_obs, _MOST_PATIENTS, np.random.default_rng(0))
    values = values_of(cohort)[rows]
    kinds = modalities_of(cohort)
    parts = []
    is_measured = varies(values)
    for kind in np.unique(kinds[is_measured]):
        columns = is_measured & (kinds == kind)
        own = values[:, columns]
        logged = Scale.fit(own, kind_of(own)).logged(own, np.nanmean(own, axis=0))
        parts.append(marker_effects(logged, labels.iloc[rows], cohort.var_names[columns]))
    return pd.concat(parts, ignore_index=True)


def places_of_sets(gene_sets: Mapping[str, Sequence[str]], var: pd.DataFrame) -> dict[str, pd.Index]:
    """The features of each set that has enough of them in the data."""
    named = pd.Index(sorted({gene for genes in gene_sets.values() for gene in genes}))
    places = dict(zip(named, Genes.of(pd.DataFrame(index=named)).locate_in(Genes.of(var)), strict=True))
    found = {
        name: var.index[[places[gene] for gene in genes if places[gene] >= 0]] for name, genes in gene_sets.items()
    }
    found = {name: genes for name, genes in found.items() if len(genes) >= _LEAST_SET_SIZE}
    if not found:
        raise InputError(
            f"No gene set has {_LEAST_SET_SIZE} genes that are in the data. The sets have {some(named, 3)}; the "
            f"data has {some(var.index, 3)}. Use the same kind of names, or --gene-map."
        )
    return found


def enrichment(effects: pd.DataFrame, sets: Mapping[str, pd.Index]) -> pd.DataFrame:
    """How many of each subtype's highest markers are in each set, against all the features that were measured."""
    by_feature = effects.pivot(index="feature", columns="group", values="effect").fillna(0)
    markers = top_markers(effects, min(_N_MARKERS, max(5, len(by_feature) // 10)))
    members = [by_feature.index.get_indexer(genes) for genes in sets.values()]
    members = [places[places >= 0] for places in members]
    tables = []
    sizes = np.array([len(places) for places in members])
    for subtype, own in markers.groupby("group", sort=False):
        is_marker = by_feature.index.isin(own["feature"])
        effect = by_feature[subtype].to_numpy()
        overlap = np.array([is_marker[places].sum() for places in members])
        columns = {
            "subtype": subtype,
            "gene_set": list(sets),
            "genes": sizes,
            "markers": overlap,
            "fold": overlap / (sizes.clip(1) * is_marker.mean()),
            "mean_effect": np.array([effect[places].sum() for places in members]) / sizes.clip(1),
            "p": scipy.stats.hypergeom.sf(overlap - 1, len(by_feature), sizes, len(own)),
        }
        tables.append(pd.DataFrame(columns).sort_values("p", kind="stable"))
    table = pd.concat(tables, ignore_index=True)
    return table.assign(fdr=false_discovery_rate(table["p"].to_numpy()))
