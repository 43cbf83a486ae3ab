"""The subtypes against labels that the cohort already has."""

import copy
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.calls import UNASSIGNED
from latentome.data.classes import established_labels
from latentome.data.columns import as_text, require_column
from latentome.stats.clusters import agreement
from latentome.tumors.model import VQRIM
from latentome.tumors.settings import FitOptions

_LEAST_TO_SCORE = 10
_ANCHOR_FOLDS = 3
_NO_ANCHORED_CLASS = "no anchored class"


@dataclass(frozen=True)
class HeldOutAnchors:
    """The `calls` of anchored patients by refits that lacked their labels, and the share of those that are right."""

    calls: pd.Series
    accuracy: float


@dataclass(frozen=True)
class Agreement:
    """An anchored patient counts among the `subtypes` with its held-out call. `ami` is None if too few have a label."""

    column: str
    subtypes: pd.Series
    established: pd.Series
    cross_table: pd.DataFrame
    ami: float | None


def agreement_with(cohort: AnnData, column: str, subtypes: pd.Series, held_out: HeldOutAnchors | None) -> Agreement:
    if held_out is not None:
        new_names = [name for name in held_out.calls.unique() if name not in subtypes.cat.categories]
        subtypes = subtypes.cat.add_categories(new_names)
        subtypes[held_out.calls.index] = held_out.calls
    established = established_labels(cohort.obs, column)
    known = established.notna() & (subtypes != UNASSIGNED)
    ami = None
    if known.sum() >= _LEAST_TO_SCORE:
        ami = agreement(established[known].to_numpy(str), subtypes[known].to_numpy(str))["AMI"]
    cross_table = pd.crosstab(subtypes, established).rename_axis(index="subtype", columns=None)
    return Agreement(column=column, subtypes=subtypes, established=established, cross_table=cross_table, ami=ami)


def held_out_anchors(model: VQRIM, cohort: AnnData, options: FitOptions, key: str) -> HeldOutAnchors | None:
    """A class of two keeps both of its labels, and is not checked. None if no class is larger."""
    # A refit knows the classes by their names in the column, and the model may have been renamed since.
    shown_name = model.fitted.anchored
    labels = as_text(cohort.obs[require_column(cohort.obs, key, "the anchors")])
    labels = labels.where(labels.isin(list(shown_name)))
    checked = labels[labels.map(labels.value_counts()) > 2].sample(frac=1, random_state=model.seed)
    if checked.empty:
        return None
    folds = checked.groupby(checked).cumcount() % _ANCHOR_FOLDS

    calls = pd.Series(_NO_ANCHORED_CLASS, checked.index, object)
    for fold in np.unique(folds):
        hidden = checked.index[folds == fold]
        obs = cohort.obs.assign(**{key: labels.mask(labels.index.isin(hidden))})
        partly_anchored = AnnData(cohort.X, obs, cohort.var)
        refit = copy.copy(model).fit(partly_anchored, **asdict(options))
        called = refit.predict_labels(partly_anchored)["label"].astype(str)[hidden]
        calls[hidden] = [shown_name.get(name, _NO_ANCHORED_CLASS) for name in called]
    return HeldOutAnchors(calls, float((calls == checked.map(shown_name)).mean()))
