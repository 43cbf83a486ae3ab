"""What each subtype is in its training cohort, in the few facts that fit in a sentence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.classes import commonest
from latentome.data.genes import Genes
from latentome.data.nomenclature import protein_coding_symbols
from latentome.data.omics import MUTATIONS, OMICS
from latentome.tumors.analysis.alterations import leading
from latentome.tumors.analysis.markers import shown_markers, strongest
from latentome.tumors.fitted import Fitted

_N_FEATURES = 2
_N_CHANGES = 3


@dataclass(frozen=True)
class Portrait:
    """`labels` has the shares of the commonest established labels.

    `high` and `low` are features of one `omic`. `changes` has the genes of each kind that it is rich in.
    """

    labels: dict[str, float]
    omic: str
    high: list[str]
    low: list[str]
    changes: dict[str, list[str]]


def portraits_from(
    subtypes: list[str], markers: pd.DataFrame | None, labels: pd.DataFrame | None, alterations: pd.DataFrame | None
) -> dict[str, Portrait]:
    """`markers` are from `shown_markers`, and `labels` counts patients by subtype and established label."""
    portraits = {}
    for subtype in subtypes:
        omic, high, low = ("", [], []) if markers is None else _features(markers[markers["subtype"] == subtype])
        portraits[subtype] = Portrait(
            labels={} if labels is None or subtype not in labels.index else commonest(labels.loc[subtype]),
            omic=omic,
            high=high,
            low=low,
            changes={} if alterations is None else _changes(alterations[alterations["subtype"] == subtype]),
        )
    return portraits


def remembered_portraits(fitted: Fitted) -> dict[str, Portrait]:
    """From what the model holds, which is only its own features."""
    omics = [modality.name for modality in fitted.preparation.modalities]
    effects = pd.DataFrame(fitted.effects, pd.Index(fitted.names, name="subtype"), fitted.features)
    effects = effects.iloc[:, fitted.preparation.columns].melt(
        var_name="feature", value_name="effect", ignore_index=False
    )
    sizes = [len(modality.genes) * len(fitted.names) for modality in fitted.preparation.modalities]
    effects = effects.reset_index().assign(modality=np.repeat(omics, sizes), difference=np.nan, p=np.nan, fdr=np.nan)
    markers = shown_markers(strongest(effects[effects["modality"] != MUTATIONS.name]))
    labels = None if fitted.label_counts is None else fitted.label_counts.by_subtype(fitted.tree)
    return portraits_from(fitted.names, markers, labels, None)


def _features(markers: pd.DataFrame) -> tuple[str, list[str], list[str]]:
    """Of the first omic in which the subtype has markers."""
    if markers.empty:
        return "", [], []
    omic = next(name for name in OMICS if name in set(markers["modality"]))
    own = markers[markers["modality"] == omic]
    # A reader is likelier to know a gene that codes for a protein.
    is_coding = pd.Index(Genes.named(list(own["name"])).approved).isin(protein_coding_symbols())
    own = own.iloc[np.argsort(~is_coding, kind="stable")]
    high, low = (list(own["name"][own["direction"] == side][:_N_FEATURES]) for side in ("high", "low"))
    return omic, high, low


def _changes(alterations: pd.DataFrame) -> dict[str, list[str]]:
    """Mutations first, since a gain or a loss has many genes and any one names it."""
    rich = leading(alterations, 2).sort_values("modality", key=lambda omics: omics != MUTATIONS.name, kind="stable")
    changes: dict[str, list[str]] = {}
    for row in rich.head(_N_CHANGES).itertuples():
        changes.setdefault(row.change, []).append(row.feature.removeprefix(OMICS[row.modality].prefix))
    return changes
