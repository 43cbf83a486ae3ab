"""The report on cells that a model was fitted on or applied to."""

from importlib.metadata import version

import pandas as pd

from latentome.cells.analysis.proteins import ProteinAnalysis
from latentome.cells.analysis.result import CellAnalysis
from latentome.errors import some
from latentome.report import cell_figures as figures
from latentome.report.divisions import divisions_in_cut, show_divisions
from latentome.report.explorer import explorer_data
from latentome.report.page import Page
from latentome.report.references import SISUA_PAPER, VQ_RIM_PAPER
from latentome.report.study_page import describe_study, study_methods

_MOST_GATES = 48
_MARKERS_LISTED = 6
# Of 90% intervals.
_LEAST_COVERAGE = 0.8
_TITLES = {
    "label": "predicted label",
    "state": "state",
    "suggested_name": "suggested name",
    "population": "new population",
}


def describe_cells(page: Page, found: CellAnalysis) -> None:
    _overview(page, found)
    _map(page, found)
    if found.populations is not None:
        _populations(page, found.populations)
    if found.labels is not None and found.label_confusion is not None:
        _labels(page, found, found.labels, found.label_confusion)
    if found.states is not None:
        _states(page, found, found.states)
    if found.dots is not None:
        page.figure(
            "dot_plot", figures.dot_plot(found.dots), "Marker genes, in the raw counts of the cells on the map."
        )
    if found.proteins is not None:
        _proteins(page, found.proteins, is_training_data=found.is_training_data)
    describe_study(page, found.samples, found.study)
    if found.is_training_data:
        page.heading("Training")
        page.figure(
            "training_curve",
            figures.training_curve(pd.Series(found.method.losses)),
            "The loss should level off. Its early rise, if any, is the prior being phased in.",
        )
    page.findings.append(
        "Denoised and predicted values are functions of the RNA counts, so they are no independent evidence for a "
        "test. Test on raw counts, with donors as the unit."
    )
    _methods(page, found)


def _overview(page: Page, found: CellAnalysis) -> None:
    cells = found.cells
    n_unfamiliar = (~cells["familiar"]).sum()
    flaws = f"under {found.least_genes} genes"
    if cells["mitochondrial_share"].count():
        flaws += " or unusually many mitochondrial counts"
    unfamiliar = (
        f"{n_unfamiliar:,} ({n_unfamiliar / len(cells):.1%}) are unlike the training data and are left unassigned; "
    )
    page.findings.append(
        f"Of {len(cells):,} cells, {'' if found.is_training_data else unfamiliar}{cells['low_quality'].sum():,} have "
        f"{flaws} and are flagged."
    )
    if n_unfamiliar > len(cells) / 4:
        page.findings.append(
            "So many unfamiliar cells mean another tissue or platform. Trust no prediction for them; for "
            "another platform, try --adapt."
        )


def _map(page: Page, found: CellAnalysis) -> None:
    shown = found.cell_map
    cells = found.cells.iloc[shown.rows]
    ours = {title: cells[kind] for kind, title in _TITLES.items() if kind in cells}
    classes = ours | {f"{name}, as given": values for name, values in shown.given.items()}
    sampled = f" for {len(cells):,} of the cells" if len(cells) < len(found.cells) else ""
    page.heading("The cells")
    page.explorer(
        explorer_data(found, classes),
        f"t-SNE of the embedding{sampled}. Near cells are alike; the distances between islands mean little.",
    )
    first = next(iter(classes.values()), cells["novelty"])
    page.figure("cell_map", figures.cell_map(shown.places, first, str(first.name)), "", in_page=False)


def _largest(table: pd.DataFrame) -> str:
    return ", ".join(f"{name} ({share:.0%})" for name, share in table["share"].nlargest(3).items() if share)


def _populations(page: Page, table: pd.DataFrame) -> None:
    for name, row in table.head(5).iterrows():
        nearest = f", nearest to {row['nearest']}," if row["nearest"] else ""
        page.findings.append(
            f"The training data lacks a population of {row['cells']:,} cells ({name}){nearest} that is high in "
            f"{', '.join(row['genes'].split(', ')[:5])}. It is left unassigned."
        )
    if len(table):
        page.heading("New populations")
        page.table(
            table,
            "Groups of cells that no mixture of the training cells explains: another type, or another state of one.",
        )


def _labels(page: Page, found: CellAnalysis, table: pd.DataFrame, confusion: pd.DataFrame) -> None:
    check = found.label_check
    counts = confusion.to_numpy()
    if found.is_training_data and counts.any():
        share = counts.trace() / counts.sum()
        verdict = f"Of {counts.sum():,} labelled cells held out of training, {share:.0%} were called correctly."
    elif found.is_training_data:
        verdict = "Too few cells were labelled to hold any out, so the labels are unchecked."
    elif check is None:
        verdict = "They could not be checked on these cells, which have no labels of their own (--labels-key)."
    elif check.accuracy is None:
        verdict = "They could not be scored, as the given labels have other names; a table sets them side by side."
    else:
        verdict = (
            f"Of {check.n_checked:,} cells here that were given one of the model's labels, {check.accuracy:.0%} get it."
        )
    page.findings.append(f"The most common predicted labels are {_largest(table)}. {verdict}")
    if check is not None and len(check.disagreements):
        page.findings.append(
            f"The given labels stand. The model differs on {len(check.disagreements):,} cells, which "
            "label_disagreements.csv lists."
        )
    page.heading("Labels")
    page.table(table, "Predicted labels.")
    if found.is_training_data:
        page.figure("label_confusion", figures.label_confusion(confusion), "The cells whose labels were held out.")
    elif check is not None:
        page.table(check.confusion, "These cells, by given label (rows) and prediction (columns).", names_are_data=True)


def _states(page: Page, found: CellAnalysis, table: pd.DataFrame) -> None:
    if found.state_markers is None or found.state_effects is None:
        page.findings.append(
            "No division of the training cells into states is supported. To cut a continuum all the same, set --states."
        )
        return
    page.findings.append(f"The model has {found.method.n_states} cell states. The largest here are {_largest(table)}.")
    names = table["suggested_name"].dropna()
    by_name = table["share"].groupby(names).sum().sort_values(ascending=False)
    if len(by_name):
        listed = some((f"{name} ({share:.0%})" for name, share in by_name.items()), 6)
        page.findings.append(f"Marker genes suggest a name for {len(names)} of them: {listed}.")
    for doubt, states in table.index.to_series().groupby(table["doubt"]):
        page.findings.append(f"These states seem to be {doubt}, and no cell type: {some(map(repr, states), 4)}.")
    page.heading("States")
    highest = found.state_markers.groupby("state").head(_MARKERS_LISTED)
    shown = table.drop(columns=["score", "runner_up"]).dropna(axis=1, how="all")
    page.table(
        shown.assign(markers=highest.groupby("state")["gene"].agg(", ".join)),
        "A state is named for the proteins that most of its training cells have, if any. A suggested name comes from "
        "--markers, or else from a built-in table that is model-labelled: check it against its evidence.",
    )
    if found.tree is not None:
        show_divisions(page, divisions_in_cut(found.tree))
    if len(found.state_effects):
        page.figure(
            "state_markers",
            figures.state_markers(found.state_effects),
            "Each state against the rest, on raw counts. There are no p-values: the states were found in the "
            "same data.",
        )


def _protein_verdicts(verdicts: pd.Series, where: str) -> str:
    good = verdicts.index[verdicts == "good"]
    useless = verdicts.index[verdicts == "useless"]
    return (
        f"{len(good)} of {(verdicts != 'control').sum()} proteins are predicted well from RNA (correlation of 0.7 or "
        f"more {where})"
        + (f": {some(good, 8)}." if len(good) else ".")
        + (f" Do not use the predictions of {some(useless, 8)}." if len(useless) else "")
    )


def _proteins_here(here: pd.DataFrame) -> list[str]:
    here = here[here["verdict"] != "control"]
    checked = here.dropna(subset="correlation").sort_values("correlation", ascending=False)
    findings = [_protein_verdicts(checked["verdict"], "with what was measured in these cells")] if len(checked) else []
    if len(too_narrow := checked.index[checked["coverage"] < _LEAST_COVERAGE]):
        findings.append(
            f"The 90% intervals of {some(too_narrow, 8)} hold under {_LEAST_COVERAGE:.0%} of the measurements here. "
            "Another staining can do that alone."
        )
    if len(checked) < len(here):
        findings.append(
            f"The predictions of {len(here) - len(checked)} proteins could not be checked, as these cells did not "
            "measure them. Their scores in training need not hold here."
        )
    return findings


def _proteins(page: Page, proteins: ProteinAnalysis, *, is_training_data: bool) -> None:
    table = proteins.table.dropna(axis=1, how="all")
    table = table.loc[proteins.reliability.sort_values("correlation", ascending=False).index]
    if proteins.here is None:
        page.findings.append(_protein_verdicts(proteins.reliability["verdict"], "on held-out cells"))
    else:
        page.findings.extend(_proteins_here(proteins.here))
    page.heading("Proteins")
    page.text(
        "Levels and 90% intervals are log(1 + count) on the scale of the training run. Staining differs between "
        "runs, so another run's counts may be higher or lower throughout."
    )
    page.table(
        table,
        "How well each protein is predicted, on training cells whose proteins were held out. The threshold for "
        "positive is blank for a protein with one mode. Columns that end in 'here' are of these cells.",
    )
    page.figure("protein_reliability", figures.protein_reliability(proteins.reliability), "", in_page=False)
    measured = [name for name in table.index if name in proteins.measured]
    if is_training_data and measured:
        which = f" These are the {_MOST_GATES} best predicted." if len(measured) > _MOST_GATES else ""
        page.figure(
            "protein_gates",
            figures.protein_gates(proteins.gates, proteins.measured[measured[:_MOST_GATES]]),
            f"Measured counts, with the background (blue) and positive (orange) Gaussians and the threshold.{which}",
        )
    if proteins.markers is not None:
        page.figure(
            "marker_agreement",
            figures.marker_agreement(proteins.markers),
            "Marker genes against their proteins, before and after denoising.",
        )


def _methods(page: Page, found: CellAnalysis) -> None:
    method = found.method
    likelihood = "zero-inflated negative binomial" if method.gene_likelihood == "zinb" else "negative binomial"
    targets = {"proteins": method.n_proteins, "cell labels": method.n_labels}
    guides = " and ".join(f"{count} {kind}" for kind, count in targets.items() if count)
    guidance = "."
    if guides:
        guidance = (
            f" and guided by {guides}. The targets of up to a tenth of the cells were held out to measure and "
            "calibrate the predictions."
        )
    page.methods.append(
        f"Counts of {method.n_genes:,} genes were modelled with Latentome {version('latentome')}, an implementation of "
        f"SISUA (Ngo Trong et al.): an autoencoder with {method.n_latent} latent dimensions and a {likelihood} "
        f"likelihood, trained for {len(method.losses):,} steps (seed {method.seed}){guidance}"
    )
    if method.batch_key is not None:
        page.methods.append(f"The decoder was conditioned on '{method.batch_key}'.")
    if method.is_adapted:
        page.methods.append("Each gene's capture rate was adapted to the new data.")
    if not found.is_training_data:
        page.methods.append(
            "That model was applied to these cells without retraining. Cells that lay far from the training cells in "
            "the embedding, whose counts it explained poorly, or that formed a new population, were left unassigned."
        )
    page.references.append(SISUA_PAPER)
    if method.n_states:
        page.methods.append("Cell states were found in the embedding by an ensemble of VQ-RIM networks (Chen et al.).")
        page.references.append(VQ_RIM_PAPER)
    if found.study is not None:
        page.methods.extend(study_methods(found.study))
