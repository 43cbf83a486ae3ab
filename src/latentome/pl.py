"""Every figure of the reports, from a model and its data. Each function returns a matplotlib figure."""

from collections.abc import Sequence

import pandas as pd
from anndata import AnnData
from matplotlib.figure import Figure

from latentome.cells.analysis import result
from latentome.cells.analysis.dots import Dots, gene_levels, gene_places
from latentome.cells.analysis.method import losses_of
from latentome.cells.analysis.proportions import shares_of
from latentome.cells.analysis.proteins import MarkerAgreement, measured_proteins
from latentome.cells.analysis.study import labelled
from latentome.cells.analysis.units import Units, types_of
from latentome.cells.model import SISUA
from latentome.data.columns import first_column, require_column
from latentome.data.features import gene_counts
from latentome.data.keys import EMBEDDING, MAP, PREDICTED_PROTEINS, PREFIX
from latentome.errors import InputError
from latentome.papers.cells import CellComparison
from latentome.papers.tumors import TumorComparison
from latentome.report import cell_figures, comparison_figures, study_figures, survival_figures, tumor_figures
from latentome.report.divisions import tree_figure
from latentome.stats.maps import rows_to_show, tsne
from latentome.tumors.analysis.markers import shown_markers, strongest, subtype_effects
from latentome.tumors.analysis.result import CohortAnalysis
from latentome.tumors.analysis.survival import SurvivalAnalysis
from latentome.tumors.analysis.views import ConsensusMatrix, MarkerHeatmap, PatientMap
from latentome.tumors.model import VQRIM

_CELLS_FOR_DOTS = 20_000


def cell_map(cells: AnnData, color: str) -> Figure:
    """A sample of the cells on the model's map or, if it has none, by t-SNE.

    Parameters
    ----------
    cells
        Cells that a model has annotated.
    color
        A predicted protein, a column of `obs`, or a gene, which is shown as log1p raw counts per 10,000.

    Returns
    -------
    Figure
    """
    if EMBEDDING not in cells.obsm:
        raise InputError("The cells have no embedding. Call model.annotate(cells) first.")
    predicted = cells.obsm.get(PREDICTED_PROTEINS, pd.DataFrame())
    column = first_column(cells.obs.columns, [color])
    if color in predicted or column is not None:
        values = predicted[color] if color in predicted else cells.obs[column]
        rows = rows_to_show(cells.n_obs, None if pd.api.types.is_float_dtype(values) else values)
        values = values.iloc[rows]
    else:
        matrix, var = gene_counts(cells, None)
        rows = rows_to_show(cells.n_obs, None)
        values = gene_levels(matrix, rows, gene_places(var, [color]))[color]
    places = cells.obsm[MAP][rows] if MAP in cells.obsm else tsne(cells.obsm[EMBEDDING][rows])
    return cell_figures.cell_map(places, values, color.removeprefix(PREFIX))


def dot_plot(cells: AnnData, genes: Sequence[str], *, label_key: str = "latentome_state") -> Figure:
    """For each group and gene: the share of the cells that have it, and its mean level, in a sample of the cells.

    Parameters
    ----------
    cells
        Cells with raw counts.
    genes
        Any of the data's genes.
    label_key
        The column of groups.

    Returns
    -------
    Figure
    """
    groups = cells.obs[require_column(cells.obs, label_key, "the groups")]
    matrix, var = gene_counts(cells, None)
    rows = rows_to_show(cells.n_obs, groups, _CELLS_FOR_DOTS)
    levels = gene_levels(matrix, rows, gene_places(var, [genes] if isinstance(genes, str) else genes))
    return cell_figures.dot_plot(Dots.of(levels, groups.iloc[rows]))


def volcanoes(expression: pd.DataFrame) -> Figure:
    """For each type and contrast: every gene's and protein's fold change against its p-value.

    Parameters
    ----------
    expression
        From `compare_expression`, or some of its rows.

    Returns
    -------
    Figure
    """
    return study_figures.volcanoes(expression)


def shares_by_condition(
    obs: pd.DataFrame, *, label_key: str = "latentome_label", donor_key: str = "donor", condition_key: str = "condition"
) -> Figure:
    """Each type's share in each condition, with a dot for each donor.

    Parameters
    ----------
    obs, label_key, donor_key, condition_key
        As for `compare_proportions`.

    Returns
    -------
    Figure
    """
    units = Units.of(obs, donor_key=donor_key, condition_key=condition_key, covariates=(), control=None)
    return study_figures.shares_by_condition(labelled(shares_of(units, types_of(obs, label_key)), units))


def protein_gates(model: SISUA, cells: AnnData, proteins: list[str] | None = None) -> Figure:
    """Each protein's measured log counts, with the model's two Gaussians and its threshold.

    Parameters
    ----------
    model
        A fitted model.
    cells
        Cells with antibody counts.
    proteins
        Which to show; all by default.

    Returns
    -------
    Figure
    """
    gates = model.protein_gates
    return cell_figures.protein_gates(gates, measured_proteins(model, cells)[proteins or model.proteins])


def protein_reliability(model: SISUA) -> Figure:
    """Each protein's correlation with its prediction on held-out cells.

    Parameters
    ----------
    model
        A fitted model.

    Returns
    -------
    Figure
    """
    return cell_figures.protein_reliability(model.protein_reliability)


def marker_agreement(model: SISUA, cells: AnnData) -> Figure:
    """Marker genes against their proteins, before and after denoising.

    Parameters
    ----------
    model
        A fitted model.
    cells
        Cells with antibody counts.

    Returns
    -------
    Figure
    """
    return cell_figures.marker_agreement(MarkerAgreement.of(model, cells))


def label_confusion(model: SISUA) -> Figure:
    """How the labelled cells that were held out of training were called.

    Parameters
    ----------
    model
        A fitted model.

    Returns
    -------
    Figure
    """
    return cell_figures.label_confusion(result.label_confusion(model))


def training_curve(model: SISUA) -> Figure:
    """The loss of each step, and its running mean.

    Parameters
    ----------
    model
        A fitted model.

    Returns
    -------
    Figure
    """
    return cell_figures.training_curve(losses_of(model))


def state_markers(effects: pd.DataFrame) -> Figure:
    """The strongest markers of each state.

    Parameters
    ----------
    effects
        From `SISUA.state_markers`.

    Returns
    -------
    Figure
    """
    return cell_figures.state_markers(effects)


def proportions(counts: pd.DataFrame) -> Figure:
    """The make-up of each sample.

    Parameters
    ----------
    counts
        Cells by sample (rows) and type (columns).

    Returns
    -------
    Figure
    """
    return study_figures.proportions(counts)


def tree(model: SISUA | VQRIM) -> Figure:
    """How a model's subtypes or states divide, and what supports each division.

    Parameters
    ----------
    model
        A model of tumours, or one of cells that has states.

    Returns
    -------
    Figure
    """
    return tree_figure(model.tree, model.states if isinstance(model, SISUA) else list(model.subtypes.index))


def patient_map(model: VQRIM, cohort: AnnData, established: str | None = None) -> Figure:
    """PCA and t-SNE of the standardised expression, by subtype and by the established labels.

    Neither is the space that the subtypes were found in, where any subtypes would look well apart.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        The patients to call and show.
    established
        The column of established labels.

    Returns
    -------
    Figure
    """
    return tumor_figures.patient_map(PatientMap.of(cohort, model.call(cohort), established))


def flow(subtypes: pd.Series, established: pd.Series) -> Figure:
    """Where the patients of each subtype stand among the established labels.

    Parameters
    ----------
    subtypes, established
        A label for each patient.

    Returns
    -------
    Figure
    """
    return tumor_figures.flow(subtypes, established)


def marker_heatmap(model: VQRIM, cohort: AnnData, tracks: Sequence[str] = ()) -> Figure:
    """The strongest markers of each subtype in a cohort, high and low.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        The patients to call and show.
    tracks
        Clinical columns to show above the patients.

    Returns
    -------
    Figure
    """
    called = model.call(cohort)
    markers = shown_markers(strongest(subtype_effects(cohort, called.assigned, list(model.omics.index))))
    if markers.empty:
        raise InputError("There is no marker to draw. It takes patients of two subtypes that differ clearly.")
    return tumor_figures.marker_heatmap(MarkerHeatmap.of(cohort, called, markers, tracks))


def oncoprint(analysis: CohortAnalysis) -> Figure:
    """Each patient's mutations, gains and losses, for those that the subtypes are rich in.

    Parameters
    ----------
    analysis
        From `analyse_cohort`, of a cohort with mutations or copy number.

    Returns
    -------
    Figure
    """
    if analysis.oncoprint is None:
        raise InputError("An oncoprint needs mutations or copy number, and patients of at least two subtypes.")
    return tumor_figures.oncoprint(analysis.oncoprint)


def consensus_matrix(model: VQRIM, cohort: AnnData) -> Figure:
    """The share of the ensemble's members that, each by itself, put two patients in one subtype.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        The patients to call and show.

    Returns
    -------
    Figure
    """
    return tumor_figures.consensus_matrix(ConsensusMatrix.of(model, model.call(cohort)))


def k_evidence(model: VQRIM) -> Figure:
    """For each number of subtypes that was tried for a continuum: how well it survives a refit, and its penalty.

    Parameters
    ----------
    model
        A fitted model.

    Returns
    -------
    Figure
    """
    return tumor_figures.k_evidence(model.evidence)


def uncertain_calls(model: VQRIM, cohort: AnnData) -> Figure:
    """The confidence of all calls, and the probabilities of the least certain ones.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        The patients to call and show.

    Returns
    -------
    Figure
    """
    return tumor_figures.uncertain_calls(model.predict_label_probabilities(cohort))


def kaplan_meier(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    """Survival curves in years, with 95% bands, censor marks, five-year rates and numbers at risk.

    Parameters
    ----------
    analysis
        From `analyse_survival`.
    established
        Whether to use the colours of established labels, and not those of subtypes.

    Returns
    -------
    Figure
    """
    return survival_figures.kaplan_meier(analysis, established=established)


def hazard_ratios(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    """The Cox model's terms, with 95% intervals.

    Parameters
    ----------
    analysis
        From `analyse_survival`.
    established
        Whether to use the colours of established labels, and not those of subtypes.

    Returns
    -------
    Figure
    """
    return survival_figures.hazard_ratios(analysis, established=established)


def model_scores(comparison: CellComparison) -> Figure:
    """Each measure for each model: a dot for each seed, and a bar at their mean.

    Parameters
    ----------
    comparison
        From `compare_cells`.

    Returns
    -------
    Figure
    """
    return comparison_figures.model_scores(comparison)


def sweeps(comparison: CellComparison) -> Figure:
    """The preset "sisua" as the labelled share and gamma vary.

    Parameters
    ----------
    comparison
        From `compare_cells`.

    Returns
    -------
    Figure
    """
    return comparison_figures.sweeps(comparison)


def denoised_space(comparison: CellComparison) -> Figure:
    """Held-out cells in the PCA of their counts, as each model denoises them: by label, and by depth.

    Parameters
    ----------
    comparison
        From `compare_cells`.

    Returns
    -------
    Figure
    """
    return comparison_figures.denoised_space(comparison)


def method_panels(comparison: TumorComparison, *, k: str = "given") -> Figure:
    """The patients in the PCA of each method's own space, coloured by its subtypes.

    Parameters
    ----------
    comparison
        From `compare_tumors`.
    k
        "given" or "automatic".

    Returns
    -------
    Figure
    """
    return comparison_figures.method_panels(comparison, k=k)
