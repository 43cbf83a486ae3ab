"""How much each omic supports each division between the subtypes."""

import numpy as np
import pandas as pd
import scipy
from anndata import AnnData

from latentome.data.genes import Genes
from latentome.data.omics import columns_by_omic, values_of, var_of
from latentome.data.rows import is_measured
from latentome.discovery.separation import held_out_places, own_axes
from latentome.discovery.tree import Tree
from latentome.tumors.fitted import Calls, Fitted
from latentome.tumors.preparation.modality import Modality, values_for
from latentome.tumors.settings import LEAST_SUBTYPE

_N_FEATURES = 2000


def omic_support(fitted: Fitted, cohort: AnnData, called: Calls) -> pd.DataFrame:
    """Divisions x omics: how well that omic alone tells the sides of held-out patients, as an AUC. Chance is 0.5."""
    no_batches = np.full(cohort.n_obs, -1)
    is_assigned = called.table["familiar"].to_numpy()
    sides = _sides(fitted.tree, called.leaves)
    known = {modality.omic: modality for modality in fitted.preparation.modalities}
    table = pd.DataFrame(index=pd.Index(list(sides), name="division"))
    for omic, columns in columns_by_omic(cohort).items():
        modality = known.get(omic) or Modality.fit(
            omic, values_of(cohort), columns, Genes.of(var_of(cohort, omic, columns)), no_batches, _N_FEATURES
        )
        if modality is not None:
            block = modality.standardise(values_for(modality, cohort), no_batches)
            is_used = is_assigned & is_measured(block)
            table[omic.name] = [_auc(block, first & is_used, second & is_used) for first, second in sides.values()]
    return table


def _sides(tree: Tree, leaves: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The patients on either side of each division that parts subtypes. Of many classes, each stands against all."""
    sides = {}
    for division in tree.divisions:
        if tree.membership[:, tree.holds[division.parent]].any(axis=1).sum() < 2:
            continue
        children = tree.children(division.parent)
        for child in children if len(children) > 2 else children[:1]:
            rest = tree.node_names[children[1]] if len(children) == 2 else "the rest"
            inside = tree.holds[child, leaves]
            sides[f"{tree.node_names[child]} from {rest}"] = inside, tree.holds[division.parent, leaves] & ~inside
    return sides


def _auc(block: np.ndarray, first: np.ndarray, second: np.ndarray) -> float:
    if min(first.sum(), second.sum()) < LEAST_SUBTYPE:
        return np.nan
    features = pd.DataFrame(block[first | second])
    centred = np.nan_to_num(features - features.mean())
    if not centred.any():
        return 0.5
    side = second[first | second]
    places = held_out_places(centred @ own_axes(centred), side)
    return float(scipy.stats.mannwhitneyu(places[side], places[~side]).statistic / side.sum() / (~side).sum())
