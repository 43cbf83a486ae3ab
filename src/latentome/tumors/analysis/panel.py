"""Reducing a model to a panel of a few genes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.genes import Genes
from latentome.data.omics import columns_by_omic, have_omic, values_of, var_of
from latentome.discovery.linear import LinearBorders
from latentome.discovery.placement import Placement
from latentome.errors import InputError, require_count
from latentome.training.runtime import one_thread
from latentome.tumors.fitted import Fitted
from latentome.tumors.model import VQRIM
from latentome.tumors.placing import placement_of
from latentome.tumors.preparation.features import Preparation, Prepared
from latentome.tumors.preparation.ranks import LEAST_GENES
from latentome.tumors.settings import LEAST_PATIENTS, FitOptions

CONFIDENT = 0.9
_N_FOLDS = 5
# Each gene is taken to be measured with this much further variance, so that a programme gets several genes.
_ASSAY_VARIANCE = 1.0


@dataclass(frozen=True)
class Panel:
    """What `reduce_to_panel` returns.

    Attributes
    ----------
    model
        A model that reads only the panel's genes, and has the same subtypes.
    genes
        In the order in which they were chosen, with the subtype that each is `highest_in` and `lowest_in`.
    calls
        For each patient: the `label` and `confidence` of the full model, and the `panel_label` of a panel that was
        chosen and fitted without that patient.
    agreement
        For "all" patients and for each subtype: the number of `patients` and the share of them that the panel calls
        alike, and the same among the calls with a confidence of 0.9 or more.
    """

    model: VQRIM
    genes: pd.DataFrame
    calls: pd.DataFrame
    agreement: pd.DataFrame


@one_thread()
def reduce_to_panel(model: VQRIM, cohort: AnnData, *, n_genes: int = 50) -> Panel:
    """Choose a few genes that give a model's calls, and measure on held-out patients how well they do.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        The patients to learn the panel on, usually those of the fit. A model does not keep them.
    n_genes
        The size of the panel, at least 20.

    Returns
    -------
    Panel
    """
    require_count("n_genes", n_genes, LEAST_GENES)
    if not isinstance(model, VQRIM) or len(model.subtypes) < 2:
        raise InputError("A panel needs a model of tumours with at least two subtypes.")
    lead = model.fitted.preparation.modalities[0].omic
    if not lead.is_expression:
        raise InputError(f"A panel is one of expression, and this model is led by {lead.title}.")
    called = model.call(cohort)
    has_lead = have_omic(values_of(cohort), columns_by_omic(cohort).get(lead, np.zeros(0, int)))
    familiar = np.flatnonzero(called.table["familiar"] & has_lead)
    if len(familiar) < 2 * LEAST_PATIENTS:
        raise InputError(
            f"A panel needs {2 * LEAST_PATIENTS} patients with a call and {lead.title}, and there are {len(familiar)}."
        )
    called = called.take(familiar)
    teacher = _Teacher.of(model.fitted, cohort[familiar], called.prepared)
    if n_genes > teacher.cohort.n_vars:
        raise InputError(f"The model has only {teacher.cohort.n_vars:,} genes in this cohort. Ask for no more.")

    labels = called.table["label"].cat.codes.to_numpy()
    folds = np.argsort(np.argsort(labels, kind="stable")) % _N_FOLDS
    held_out = np.empty(len(labels), int)
    for fold in range(_N_FOLDS):
        pupil, _ = teacher.taught(np.flatnonzero(folds != fold), n_genes)
        prepared = pupil.preparation.apply(teacher.cohort[folds == fold])
        held_out[folds == fold] = placement_of(pupil, prepared).labels(pupil.tree)
    calls = called.table[["label", "confidence"]].assign(
        panel_label=pd.Categorical.from_codes(held_out, model.fitted.names)
    )

    pupil, chosen = teacher.taught(np.arange(len(labels)), n_genes)
    means = pd.DataFrame(model.fitted.subtype_means[:, teacher.columns[chosen]], model.fitted.names)
    genes = pd.DataFrame({"highest_in": means.idxmax(), "lowest_in": means.idxmin()})
    genes.index = teacher.cohort.var_names[chosen].rename("gene")
    return Panel(model.with_fit(pupil), genes, calls, _agreement(calls))


@dataclass(frozen=True)
class _Teacher:
    """The full model's `placement` of a `cohort`, which has only the genes at the model's `columns`."""

    fitted: Fitted
    cohort: AnnData
    columns: np.ndarray
    features: np.ndarray
    placement: Placement

    @classmethod
    def of(cls, fitted: Fitted, cohort: AnnData, prepared: Prepared) -> "_Teacher":
        first = fitted.preparation.modalities[0]
        offered = columns_by_omic(cohort)[first.omic]
        places = first.genes.locate_in(Genes.of(var_of(cohort, first.omic, offered)))
        is_usable = (places >= 0) & prepared.is_measured[fitted.preparation.first_columns]
        columns = fitted.preparation.first_columns[is_usable]
        own = cohort[:, offered[places[is_usable]]].copy()
        return cls(fitted, own, columns, prepared.features[:, columns], placement_of(fitted, prepared))

    def taught(self, rows: np.ndarray, n_genes: int) -> tuple[Fitted, np.ndarray]:
        """The panel's model from these rows alone, and its genes' places in the cohort."""
        placement = Placement(self.placement.leaves[rows], self.placement.chances[rows])
        chosen = _most_telling(self.features[rows], placement.probabilities(self.fitted.tree), n_genes)
        panel = self.cohort[rows][:, chosen].copy()
        batch_key = self.fitted.preparation.batch_key
        options = FitOptions(
            batch_key if batch_key in panel.obs else None, None, n_genes, keep_sex_genes=True, omics=None
        )
        preparation = Preparation.fit(panel, options)
        modality = preparation.modalities[0]
        names = [modality.omic.prefix + name for name in modality.genes.names]
        pupil = replace(
            self.fitted,
            preparation=preparation,
            classifier=LinearBorders.fit(preparation.apply(panel).scores, self.fitted.tree, placement),
            features=names,
            means=self.fitted.means[:, self.columns[self.cohort.var_names.get_indexer(names)]],
        )
        return pupil, chosen[panel.var_names.isin(names)]


def _most_telling(features: np.ndarray, probabilities: np.ndarray, count: int) -> np.ndarray:
    """Forward selection for a ridge regression of the probabilities on the features."""
    features = (features - features.mean(axis=0)) / np.sqrt(len(features), dtype=float)
    targets = (probabilities - probabilities.mean(axis=0)) / probabilities.std(axis=0).clip(1e-3)
    # Of the features with the targets and with themselves, given the features that have been chosen.
    covariances = features.T @ targets
    variances = np.square(features).sum(axis=0) + _ASSAY_VARIANCE
    explained = np.zeros((features.shape[1], count))
    chosen = np.zeros(count, int)
    for step in range(count):
        gains = np.square(covariances).sum(axis=1) / variances
        gains[chosen[:step]] = -np.inf
        best = chosen[step] = gains.argmax()
        explained[:, step] = (features.T @ features[:, best] - explained @ explained[best]) / np.sqrt(variances[best])
        covariances -= np.outer(explained[:, step], covariances[best] / np.sqrt(variances[best]))
        variances -= explained[:, step] ** 2
    return chosen


def _agreement(calls: pd.DataFrame) -> pd.DataFrame:
    groups = {"all": calls, **dict(list(calls.groupby("label", observed=True)))}
    rows = []
    for own in groups.values():
        is_alike = own["label"] == own["panel_label"]
        confident = is_alike[own["confidence"] >= CONFIDENT]
        rows.append((len(own), is_alike.mean(), len(confident), confident.mean()))
    columns = ["patients", "agreement", "confident_patients", "confident_agreement"]
    return pd.DataFrame(rows, pd.Index(list(groups), name="subtype"), columns)
