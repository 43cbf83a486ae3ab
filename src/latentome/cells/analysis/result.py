"""Everything that is found out about some cells, as one result."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.cells.analysis.design import Design, Samples, proportions_tested
from latentome.cells.analysis.proteins import ProteinAnalysis
from latentome.cells.analysis.quality import least_genes, quality
from latentome.cells.markers import gene_effects
from latentome.cells.model import SISUA
from latentome.data.calls import Annotations
from latentome.data.columns import first_column, require_column
from latentome.data.features import gene_counts, stored_antibodies
from latentome.data.keys import PREFIX, PROTEINS
from latentome.data.rows import take
from latentome.errors import InputError
from latentome.stats.maps import rows_to_show, tsne
from latentome.stats.markers import top_markers

_MARKERS_PER_STATE = 100


@dataclass(frozen=True)
class Method:
    """How the model was made. `losses` has each step's loss or NaN; `batch_key` is None if none was corrected for."""

    seed: int
    n_genes: int
    n_proteins: int
    n_labels: int
    n_states: int
    n_latent: int
    gene_likelihood: str
    batch_key: str | None
    is_adapted: bool
    losses: np.ndarray

    @classmethod
    def of(cls, model: SISUA) -> "Method":
        fitted = model.fitted
        return cls(
            seed=fitted.seed,
            n_genes=len(model.genes),
            n_proteins=len(model.proteins),
            n_labels=len(model.labels),
            n_states=len(model.states),
            n_latent=model.settings.n_latent,
            gene_likelihood=model.settings.gene_likelihood,
            batch_key=fitted.batch_key if fitted.autoencoder.batch_names else None,
            is_adapted=fitted.autoencoder.is_adapted,
            losses=fitted.losses,
        )


@dataclass(frozen=True)
class CellMap:
    """A sample of the cells: their `rows`, their `places` by t-SNE, the user's own columns, and any antibody counts."""

    rows: np.ndarray
    places: np.ndarray
    given: pd.DataFrame
    measured: pd.DataFrame


@dataclass(frozen=True)
class CellAnalysis:
    """What `analyse_cells` returns. A part is None where the model or the data does not allow it.

    Attributes
    ----------
    is_training_data
        As it was given.
    method
        The facts about the model that a methods section needs.
    cells
        For each cell, its calls, novelty and quality: the columns of `cells.csv`.
    embedding
        Cells x latent.
    least_genes
        A cell with fewer genes is flagged as of low quality.
    labels, states
        For each class: its number of `cells`, their `share` and their `mean_confidence`.
    label_confusion
        The held-out training cells, by given label (rows) and call (columns).
    tree
        `SISUA.tree`.
    state_effects
        `SISUA.state_markers`.
    state_markers
        The highest genes of each state.
    proteins
        The predicted `levels`, and their `reliability`.
    samples
        The `cell_counts` of each sample and type, their `pseudobulk`, and its `pseudobulk_groups`.
    proportions
        `compare_proportions`.
    cell_map
        The numbers behind the report's map.
    """

    is_training_data: bool
    method: Method
    cells: pd.DataFrame
    embedding: np.ndarray
    least_genes: int
    labels: pd.DataFrame | None
    label_confusion: pd.DataFrame | None
    states: pd.DataFrame | None
    tree: pd.DataFrame | None
    state_effects: pd.DataFrame | None
    state_markers: pd.DataFrame | None
    proteins: ProteinAnalysis | None
    samples: Samples | None
    proportions: pd.DataFrame | None
    cell_map: CellMap

    def annotate(self, cells: AnnData) -> None:
        """Write what `SISUA.annotate` does, and the columns on quality.

        Parameters
        ----------
        cells
            The cells that were analysed, in the same order.
        """
        if not cells.obs_names.equals(self.cells.index):
            raise InputError("These are not the cells that were analysed. Give the same ones, in the same order.")
        annotations = Annotations(
            columns=self.cells,
            embedding=self.embedding,
            proteins=None if self.proteins is None else self.proteins.levels,
            protein_reliability=None if self.proteins is None else self.proteins.reliability,
        )
        annotations.write_to(cells)


def analyse_cells(
    model: SISUA,
    cells: AnnData,
    *,
    is_training_data: bool,
    labels_key: str | None = None,
    donor_key: str | None = None,
    condition_key: str | None = None,
    layer: str | None = None,
) -> CellAnalysis:
    """Apply a model to some cells, and find out all that the command line reports about them.

    Parameters
    ----------
    model
        A fitted model.
    cells
        Raw counts, with any "sample", donor and condition in `obs`. They are not changed.
    is_training_data
        Whether the model was fitted on these cells. If not, its proteins are checked against any that were measured.
    labels_key
        A column of the user's own labels, to show on the map.
    donor_key, condition_key
        The columns of donors and conditions, if they have no usual name.
    layer
        The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

    Returns
    -------
    CellAnalysis
    """
    design = Design.of(cells.obs, donor_key=donor_key, condition_key=condition_key)
    given_labels = None if labels_key is None else require_column(cells.obs, labels_key, "the labels")
    annotations = model.annotations(cells, layer)
    matrix, var = gene_counts(cells, layer)
    table = pd.concat([annotations.columns, quality(matrix, var, cells.obs_names)], axis=1)
    effects = gene_effects(matrix, var.index, table["best_state"], model.seed) if len(model.states) > 1 else None

    kind = "label" if model.labels else "state" if model.states else None
    samples = proportions = None
    if kind is not None:
        obs = cells.obs.assign(**{PREFIX + kind: table[kind].array})
        if design.sample is not None:
            samples = Samples.of(matrix, var, obs, design.sample, PREFIX + kind)
        proportions = proportions_tested(obs, design, PREFIX + kind)

    rows = rows_to_show(cells.n_obs, None if kind is None else table[kind])
    shown = AnnData(take(matrix, rows), var=var)
    if (antibodies := stored_antibodies(cells)) is not None:
        shown.obsm[PROTEINS] = antibodies.iloc[rows].set_axis(shown.obs_names)
    proteins = None
    if annotations.proteins is not None:
        proteins = ProteinAnalysis.of(model, annotations.proteins, shown, rows, is_training_data=is_training_data)
    batches = first_column(cells.obs.columns, [model.fitted.batch_key or "batch"])
    given = [name for name in dict.fromkeys([given_labels, batches, design.sample, design.condition]) if name]

    return CellAnalysis(
        is_training_data=is_training_data,
        method=Method.of(model),
        cells=table,
        embedding=annotations.embedding,
        least_genes=least_genes(len(var)),
        labels=_class_table(table, "label") if model.labels else None,
        label_confusion=label_confusion(model) if model.labels else None,
        states=_class_table(table, "state") if model.states else None,
        tree=model.tree if model.states else None,
        state_effects=effects,
        state_markers=None if effects is None else _state_markers(effects),
        proteins=proteins,
        samples=samples,
        proportions=proportions,
        cell_map=CellMap(
            rows=rows,
            places=tsne(annotations.embedding[rows]),
            given=cells.obs.iloc[rows][given],
            measured=shown.obsm.get(PROTEINS, pd.DataFrame()),
        ),
    )


def label_confusion(model: SISUA) -> pd.DataFrame:
    if model.fitted.labels is None:
        raise InputError("This model learnt no labels. Fit it with labels_key.")
    return pd.DataFrame(model.fitted.labels.confusion, model.labels, model.labels)


def _class_table(cells: pd.DataFrame, kind: str) -> pd.DataFrame:
    by_class = cells[f"{kind}_confidence"].groupby(cells[kind], observed=False)
    columns = {"cells": by_class.size(), "share": by_class.size() / len(cells), "mean_confidence": by_class.mean()}
    return pd.DataFrame(columns).rename_axis(kind)


def _state_markers(effects: pd.DataFrame) -> pd.DataFrame:
    return top_markers(effects, _MARKERS_PER_STATE).rename(columns={"group": "state", "feature": "gene"})
