"""The numbers behind the pictures of patients. A large cohort is shown by a sample."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform

from latentome.data.classes import established_labels
from latentome.data.columns import require_column
from latentome.data.omics import OMICS, columns_by_omic, have_omic, values_of
from latentome.data.scales import varies
from latentome.discovery.ensemble import Ensemble
from latentome.errors import InputError
from latentome.stats.components import plane_of, unit_rows
from latentome.stats.maps import rows_to_show, tsne
from latentome.tumors.analysis.markers import comparable
from latentome.tumors.fitted import Calls
from latentome.tumors.model import VQRIM

_MOST_DOTS = 2000
_MOST_COLUMNS = 800
_AXES_FOR_TSNE = 30


@dataclass(frozen=True)
class PatientMap:
    """`planes` has the patients' places by each method, and `colourings` their classes under each title."""

    planes: dict[str, np.ndarray]
    colourings: dict[str, pd.Series]
    patients: list[str]

    @classmethod
    def of(cls, cohort: AnnData, called: Calls, established: str | None) -> "PatientMap":
        rows = rows_to_show(cohort.n_obs, None, _MOST_DOTS)
        sample = called.take(rows)
        scores = sample.prepared.scores
        colourings = {"subtypes found": sample.labels}
        if established is not None:
            colourings["established labels"] = established_labels(cohort.obs, established).iloc[rows]
        planes = {"PC": plane_of(scores), "t-SNE": tsne(unit_rows(scores[:, :_AXES_FOR_TSNE]))}
        return cls(planes, colourings, list(sample.labels.index))


@dataclass(frozen=True)
class MarkerHeatmap:
    """`values` is markers x patients. `order` sorts these and the `tracks` by subtype and falling confidence."""

    values: pd.DataFrame
    tracks: dict[str, pd.Series]
    order: np.ndarray

    @classmethod
    def of(cls, cohort: AnnData, called: Calls, markers: pd.DataFrame, tracks: Sequence[str]) -> "MarkerHeatmap":
        """`markers` are from `shown_markers`."""
        rows = rows_to_show(cohort.n_obs, None, _MOST_COLUMNS)
        sample = called.take(rows)
        order = np.lexsort([-sample.table["confidence"], sample.labels.cat.codes])
        columns = {"subtype found": sample.labels}
        for name in tracks:
            columns[name] = cohort.obs[require_column(cohort.obs, name, "a track")].iloc[rows]
        # A gene that is high in one subtype and low in another stands with the first.
        markers = markers.sort_values("direction", kind="stable").drop_duplicates("feature").sort_index()
        values = _standardised(cohort, rows, markers["feature"])
        several_omics = markers["modality"].nunique() > 1
        prefixes = [OMICS[omic].prefix if several_omics else "" for omic in markers["modality"]]
        return cls(values.set_axis(list(prefixes + markers["name"])), columns, order)


def _standardised(cohort: AnnData, rows: np.ndarray, features: pd.Series) -> pd.DataFrame:
    """Features x patients."""
    all_values = values_of(cohort)
    parts = []
    for omic, columns in columns_by_omic(cohort).items():
        wanted = columns[cohort.var_names[columns].isin(features)]
        if len(wanted):
            # A patient's depth is judged from all of its genes.
            used = columns if omic.is_expression else wanted
            own_rows = rows[have_omic(all_values, wanted)[rows]]
            values = all_values[np.ix_(own_rows, used)]
            is_varied = varies(values)
            names = cohort.var_names[used[is_varied]]
            parts.append(pd.DataFrame(comparable(omic, values[:, is_varied]), own_rows, names).filter(features))
    table = pd.concat(parts, axis=1).reindex(index=rows, columns=features)
    return ((table - table.mean()) / table.std()).T


@dataclass(frozen=True)
class ConsensusMatrix:
    """`together` is the share of networks that put two patients in one class. They come by subtype, in `sizes`."""

    together: np.ndarray
    sizes: pd.Series

    @classmethod
    def of(cls, model: VQRIM, called: Calls) -> "ConsensusMatrix":
        classifier = model.fitted.classifier
        if not isinstance(classifier, Ensemble):
            raise InputError("The preset 'paper' is one network, and a panel has none, so they have no consensus.")
        sample = called.take(rows_to_show(len(called.table), None, _MOST_COLUMNS))
        labels = sample.table["label"]
        votes = classifier.votes(sample.prepared, len(model.subtypes))
        together = np.mean([vote[:, None] == vote for vote in votes], axis=0)
        order = leaves_list(linkage(squareform(1 - together, checks=False), "average"))
        order = order[np.argsort(labels.cat.codes.to_numpy()[order], kind="stable")]
        return cls(together[np.ix_(order, order)], labels.value_counts(sort=False))
