"""The report on cells that a model was fitted on or applied to."""

from importlib.metadata import version

import pandas as pd

from latentome.cells.analysis.proteins import ProteinAnalysis
from latentome.cells.analysis.quality import MOST_MITOCHONDRIAL
from latentome.cells.analysis.result import CellAnalysis
from latentome.errors import some
from latentome.report import cell_figures as figures
from latentome.report.divisions import divisions_in_cut, show_divisions
from latentome.report.explorer import explorer_data
from latentome.report.page import Page
from latentome.report.references import SISUA_PAPER, VQ_RIM_PAPER
from latentome.report.style import p_text

_MOST_GATES = 48
_MARKERS_LISTED = 6
_MOST_SAMPLES_DRAWN = 100
_TITLES = {"label": "predicted label", "state": "state"}


def describe_cells(page: Page, found: CellAnalysis) -> None:
    _overview(page, found)
    _map(page, found)
    if found.labels is not None and found.label_confusion is not None:
        _labels(page, found.labels, found.label_confusion)
    if found.states is not None:
        _states(page, found, found.states)
    if found.proteins is not None:
        _proteins(page, found.proteins, is_training_data=found.is_training_data)
    if found.samples is not None or found.proportions is not None:
        _study(page, found)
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
        flaws += f" or over {MOST_MITOCHONDRIAL:.0%} mitochondrial counts"
    page.findings.append(
        f"Of {len(cells):,} cells, {n_unfamiliar:,} ({n_unfamiliar / len(cells):.1%}) are unlike the training data and "
        f"are left unassigned; {cells['low_quality'].sum():,} have {flaws} and are flagged."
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


def _labels(page: Page, table: pd.DataFrame, confusion: pd.DataFrame) -> None:
    counts = confusion.to_numpy()
    check = "Too few cells were labelled to hold any out, so the labels are unchecked."
    if counts.any():
        check = (
            f"Of {counts.sum():,} labelled cells held out of training, {counts.trace() / counts.sum():.0%} "
            "were called correctly."
        )
    page.findings.append(f"The most common labels are {_largest(table)}. {check}")
    page.heading("Labels")
    page.table(table, "Predicted labels.")
    page.figure("label_confusion", figures.label_confusion(confusion), "The training cells whose labels were held out.")


def _states(page: Page, found: CellAnalysis, table: pd.DataFrame) -> None:
    if found.state_markers is None or found.state_effects is None:
        page.findings.append(
            "No division of the training cells into states is supported. To cut a continuum all the same, set --states."
        )
        return
    page.findings.append(f"The model has {found.method.n_states} cell states. The largest here are {_largest(table)}.")
    page.heading("States")
    highest = found.state_markers.groupby("state").head(_MARKERS_LISTED)
    page.table(
        table.assign(markers=highest.groupby("state")["gene"].agg(", ".join)),
        "A state is named for the proteins that most of its training cells have, if any.",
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


def _proteins(page: Page, proteins: ProteinAnalysis, *, is_training_data: bool) -> None:
    table = proteins.reliability
    if proteins.correlations is not None:
        table = table.assign(correlation_here=proteins.correlations)
    table = table.sort_values("correlation", ascending=False)
    good = table.index[table["verdict"] == "good"]
    useless = proteins.reliability.index[proteins.reliability["verdict"] == "useless"]
    page.findings.append(
        f"{len(good)} of {(table['verdict'] != 'control').sum()} proteins are predicted well from RNA (correlation of "
        "0.7 or more on held-out cells)"
        + (f": {some(good, 8)}." if len(good) else ".")
        + (f" Do not use the predictions of {some(useless, 8)}." if len(useless) else "")
    )
    page.heading("Proteins")
    page.text(
        "Levels and 90% intervals are log(1 + count) on the scale of the training run. Staining differs between "
        "runs, so another run's counts may be higher or lower throughout."
    )
    page.table(
        table,
        "How well each protein is predicted, on training cells whose proteins were held out. The threshold for "
        "positive is blank for a protein with one mode.",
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


def _study(page: Page, found: CellAnalysis) -> None:
    page.heading("Samples")
    if found.samples is not None:
        page.figure(
            "proportions",
            figures.proportions(found.samples.cell_counts.head(_MOST_SAMPLES_DRAWN)),
            "The make-up of each sample. cell_counts.csv has the numbers, and pseudobulk.csv the summed raw counts.",
        )
    if (tests := found.proportions) is not None:
        donors = ", ".join(f"{count} {condition}" for condition, count in tests.attrs["donors"].items())
        differing = [f"{name} (FDR {p_text(fdr)})" for name, fdr in tests["fdr"].items() if fdr < 0.05]
        verdict = f"the share of {some(differing)} differs" if differing else "no type's share differs"
        page.findings.append(f"Between the conditions (donors: {donors}), {verdict} at a false discovery rate of 5%.")
        page.table(
            tests,
            "Mean shares, and a test with donors as the unit. Shares sum to one, so a rise in one type lowers "
            "the others.",
            names_are_data=True,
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
    page.methods.append(
        "Cells that lay far from the training cells in the embedding, or whose counts the model explained "
        "poorly, were left unassigned."
    )
    page.references.append(SISUA_PAPER)
    if method.n_states:
        page.methods.append("Cell states were found in the embedding by an ensemble of VQ-RIM networks (Chen et al.).")
        page.references.append(VQ_RIM_PAPER)
    if found.proportions is not None:
        page.methods.append(
            "Proportions were compared by an F test on each donor's arcsine square-root shares, with "
            "Benjamini-Hochberg correction."
        )
