"""Everything that is found out about some cells, as one result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.cells.analysis.design import Design, Samples
from latentome.cells.analysis.dots import Dots, gene_levels, gene_places
from latentome.cells.analysis.given_labels import LabelCheck, given_labels, with_gaps_filled
from latentome.cells.analysis.method import Method
from latentome.cells.analysis.naming import names_for, profiles_of
from latentome.cells.analysis.proteins import ProteinAnalysis
from latentome.cells.analysis.quality import doubts_about, least_genes, quality
from latentome.cells.analysis.study import Study
from latentome.cells.markers import gene_effects
from latentome.cells.model import SISUA
from latentome.data.calls import UNASSIGNED, Annotations
from latentome.data.classes import commonest
from latentome.data.features import gene_counts, stored_antibodies
from latentome.data.genes import Genes
from latentome.data.keys import PREFIX, PROTEINS
from latentome.data.rows import take
from latentome.errors import InputError
from latentome.stats.maps import rows_to_show
from latentome.stats.markers import top_markers

_MARKERS_PER_STATE = 100
_MARKERS_SHOWN = 48


@dataclass(frozen=True)
class CellMap:
    """A sample of the cells: their `rows` and `places`, the user's own columns, antibody counts, and some `genes`."""

    rows: np.ndarray
    places: np.ndarray
    given: pd.DataFrame
    measured: pd.DataFrame
    genes: pd.DataFrame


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
        For each cell, its calls, its `type` in the study, novelty and quality: the columns of `cells.csv`.
    embedding, places
        Cells x latent, and cells x 2 on the model's map.
    populations
        Those that the training data lacks: their `cells`, `share`, `nearest` label and telling `genes`.
    unassigned
        How many cells are unassigned, by the reason.
    least_genes
        A cell with fewer genes is flagged as of low quality.
    labels, states
        For each class: its number of `cells`, their `share` and their `mean_confidence`. A state also has what
        `suggest_names` gives, and any `doubt` that it is a cell type.
    state_labels
        For each state: the shares of its commonest labels, given or else predicted.
    label_confusion
        The held-out training cells, by given label (rows) and call (columns).
    label_check
        The predictions against the given labels: their `confusion`, `accuracy` and `disagreements`.
    tree
        `SISUA.tree`.
    state_effects
        `SISUA.state_markers`.
    state_markers
        The highest genes of each state.
    proteins
        The predicted `levels`, their `reliability` in training, and how they hold `here`.
    samples
        The `cell_counts` of each sample and type, their `pseudobulk`, and its `pseudobulk_groups`.
    study
        Between the conditions: `proportions` and `expression`, as `compare_proportions` and `compare_expression` give.
    cell_map, dots
        The numbers behind the report's map and its dot plot.
    """

    is_training_data: bool
    method: Method
    cells: pd.DataFrame
    embedding: np.ndarray
    places: np.ndarray
    populations: pd.DataFrame | None
    unassigned: pd.Series
    least_genes: int
    labels: pd.DataFrame | None
    label_confusion: pd.DataFrame | None
    states: pd.DataFrame | None
    state_labels: dict[str, dict[str, float]]
    label_check: LabelCheck | None
    tree: pd.DataFrame | None
    state_effects: pd.DataFrame | None
    state_markers: pd.DataFrame | None
    proteins: ProteinAnalysis | None
    samples: Samples | None
    study: Study | None
    cell_map: CellMap
    dots: Dots | None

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
            protein_reliability=None if self.proteins is None else self.proteins.table,
            populations=self.populations,
            places=self.places,
        )
        annotations.write_to(cells)


def analyse_cells(
    model: SISUA,
    cells: AnnData,
    *,
    is_training_data: bool,
    labels_key: str | None = None,
    unlabeled: str | Sequence[str] = (),
    donor_key: str | None = None,
    condition_key: str | None = None,
    covariates: Sequence[str] = (),
    control: str | None = None,
    test_expression: bool = True,
    markers: Mapping[str, Sequence[str]] | None = None,
    show_genes: Sequence[str] = (),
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
    labels_key, unlabeled
        A column of the user's own labels, and its values that mean no label. They stand; predictions fill the gaps.
    donor_key, condition_key
        The columns of donors and conditions, if they have no usual name.
    covariates, control
        As for `compare_proportions`. The batch is always a covariate, unless the conditions are confounded with it.
    test_expression
        Whether to run `compare_expression`, which takes a few seconds.
    markers
        As for `suggest_names`.
    show_genes
        Genes for the map and the dot plot, besides the states' markers.
    layer
        The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

    Returns
    -------
    CellAnalysis
    """
    design = Design.of(
        cells.obs,
        batch_key=model.fitted.batch_key,
        donor_key=donor_key,
        condition_key=condition_key,
        covariates=covariates,
        control=control,
    )
    given = None if labels_key is None else given_labels(cells.obs, labels_key, unlabeled, model.labels)
    matrix, var = gene_counts(cells, layer)
    genes = Genes.of(var)
    asked_genes = gene_places(var, show_genes)
    annotations = model.annotations(cells, layer, is_training_data=is_training_data)
    own_samples = next((cells.obs[name] for name in (design.sample, design.batch) if name), None)
    table = pd.concat([annotations.columns, quality(matrix, var, cells.obs_names, own_samples)], axis=1)

    states = effects = None
    if model.states:
        profiles = profiles_of(matrix, table["state"])
        states = _class_table(table, "state").join(names_for(matrix, table["state"], profiles, genes, markers))
        states["doubt"] = doubts_about(table["state"], table, profiles)
        table["suggested_name"] = table["state"].astype(object).map(states["suggested_name"]).astype("category")
    if len(model.states) > 1:
        effects = gene_effects(matrix, var.index, table["best_state"], model.seed)

    types = table.get("label", table.get("state")) if given is None else with_gaps_filled(given, table.get("label"))
    antibodies = stored_antibodies(cells)
    samples = study = None
    if types is not None:
        table["type"] = types
        if design.sample is not None:
            obs = cells.obs.assign(**{PREFIX + "type": types.array})
            samples = Samples.of(matrix, var, obs, design.sample, PREFIX + "type")
        tested = _types_to_test(table, states, given)
        study = Study.of(design, tested, matrix, var.index, antibodies, with_expression=test_expression)

    groups = table.get("state", types)
    rows = rows_to_show(cells.n_obs, groups)
    shown = AnnData(take(matrix, rows), var=var)
    if antibodies is not None:
        shown.obsm[PROTEINS] = antibodies.iloc[rows].set_axis(shown.obs_names)
    proteins = None
    if annotations.proteins is not None:
        proteins = ProteinAnalysis.of(model, annotations.proteins, shown, rows, is_training_data=is_training_data)
    places = annotations.places
    if places is None:
        places = model.fitted.map_of(annotations.embedding).place(annotations.embedding)
    levels = gene_levels(shown.X, np.arange(len(rows)), asked_genes | _markers_to_show(effects, var.index))
    columns = [name for name in dict.fromkeys([design.batch, design.sample, design.condition]) if name]
    own_columns = cells.obs.iloc[rows][columns]
    if given is not None:
        own_columns = own_columns.assign(**{str(labels_key): given.iloc[rows].to_numpy()})

    return CellAnalysis(
        is_training_data=is_training_data,
        method=Method.of(model, genes),
        cells=table,
        embedding=annotations.embedding,
        places=places,
        populations=None if is_training_data or model.fitted.profiles is None else annotations.populations,
        unassigned=_why_unassigned(table).value_counts(),
        least_genes=least_genes(len(var)),
        labels=_class_table(table, "label") if model.labels else None,
        label_confusion=label_confusion(model) if model.labels else None,
        label_check=LabelCheck.of(given, table, model.labels) if model.labels and given is not None else None,
        states=states,
        state_labels=_state_labels(table, table.get("label") if given is None else given),
        tree=model.tree if model.states else None,
        state_effects=effects,
        state_markers=None if effects is None else _state_markers(effects),
        proteins=proteins,
        samples=samples,
        study=study,
        cell_map=CellMap(rows, places[rows], own_columns, shown.obsm.get(PROTEINS, pd.DataFrame()), levels),
        dots=Dots.of(levels, groups.iloc[rows]) if groups is not None and levels.size else None,
    )


def _why_unassigned(cells: pd.DataFrame) -> pd.Series:
    """For each unassigned cell, the first reason that holds."""
    cells = cells[~cells["familiar"]]
    reasons = {
        "with no counts": cells["depth"] == 0,
        "in a population that the training data lacks": cells.get("population", pd.Series(index=cells.index)).notna(),
        "of low quality, and unlike any training cell": cells["low_quality"],
    }
    return pd.Series(np.select(list(reasons.values()), list(reasons), "unlike any training cell"))


def _state_labels(cells: pd.DataFrame, labels: pd.Series | None) -> dict[str, dict[str, float]]:
    if labels is None or "state" not in cells:
        return {}
    counts = labels.groupby(cells["state"].array, observed=True).value_counts().unstack(fill_value=0)
    return {str(state): commonest(own) for state, own in counts.iterrows()}


def _types_to_test(cells: pd.DataFrame, states: pd.DataFrame | None, given: pd.Series | None) -> pd.Series:
    """NaN for a cell that is unassigned or doubtful. One that the user has labelled is trusted."""
    is_doubtful = cells["low_quality"].to_numpy()
    if states is not None:
        is_doubtful = is_doubtful | cells["state"].isin(states["doubt"].dropna().index).to_numpy()
    if given is not None:
        is_doubtful = is_doubtful & given.isna().to_numpy()
    return cells["type"].astype(object).mask(is_doubtful | (cells["type"] == UNASSIGNED).to_numpy())


def _markers_to_show(effects: pd.DataFrame | None, genes: pd.Index) -> dict[str, int]:
    if effects is None or effects.empty:
        return {}
    n_each = int(np.clip(_MARKERS_SHOWN // effects["group"].nunique(), 1, 5))
    return {gene: genes.get_loc(gene) for gene in top_markers(effects, n_each)["feature"]}


def label_confusion(model: SISUA) -> pd.DataFrame:
    if model.fitted.labels is None:
        raise InputError("This model learnt no labels. Fit it with labels_key.")
    return pd.DataFrame(model.fitted.labels.confusion, model.labels, model.labels)


def _class_table(cells: pd.DataFrame, kind: str) -> pd.DataFrame:
    by_class = cells[f"{kind}_confidence"].groupby(cells[kind], observed=False)
    columns = {"cells": by_class.size(), "share": by_class.size() / len(cells), "mean_confidence": by_class.mean()}
    table = pd.DataFrame(columns).rename_axis(kind)
    # A confidence is that of the best class, which an unassigned cell is not given.
    return table.assign(mean_confidence=table["mean_confidence"].mask(table.index == UNASSIGNED))


def _state_markers(effects: pd.DataFrame) -> pd.DataFrame:
    return top_markers(effects, _MARKERS_PER_STATE).rename(columns={"group": "state", "feature": "gene"})
