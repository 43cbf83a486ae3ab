"""The report on cells that a model was fitted on or applied to."""

import numpy as np
import pandas as pd

from latentome.cells.analysis.result import CellAnalysis
from latentome.errors import counted
from latentome.report import cell_figures as figures
from latentome.report.cell_methods import describe_methods, training_cells
from latentome.report.explorer import Layer, class_layer, explorer_data, level_layer
from latentome.report.page import Page
from latentome.report.protein_page import describe_proteins
from latentome.report.states_page import describe_states, show_state_tree
from latentome.report.study_page import describe_study
from latentome.report.words import listed, percent

_MOST_UNFAMILIAR = 0.25
_LEAST_ACCURACY = 0.5
_POPULATIONS_DESCRIBED = 3
_TITLES = {
    "state": "state",
    "label": "predicted label",
    "suggested_name": "suggested name",
    "population": "new population",
}


def describe_cells(page: Page, found: CellAnalysis) -> None:
    method = found.method
    page.describe_data(counted(len(found.cells), "cell"))
    adapted = ", and adapted to another platform" if method.is_adapted else ""
    page.describe_model(f"trained on {'these cells' if found.is_training_data else training_cells(method)}{adapted}")
    if not found.is_training_data:
        page.finding(_whether_it_holds(found))
    _map(page, found)
    if len(found.unassigned):
        _unassigned(page, found)
    describe_study(page, found.samples, found.study)
    if found.states is not None:
        describe_states(page, found, found.states)
    if found.dots is not None:
        page.figure(
            "dot_plot", figures.dot_plot(found.dots), "Marker genes, in the raw counts of the cells on the map."
        )
    if found.tree is not None and found.states is not None:
        show_state_tree(page, found.tree, found.states.index)
    if found.labels is not None and found.label_confusion is not None:
        _labels(page, found, found.labels, found.label_confusion)
    if found.proteins is not None:
        describe_proteins(page, found.proteins)
    if found.is_training_data:
        page.heading("Training")
        page.figure(
            "training_curve",
            figures.training_curve(pd.Series(method.losses)),
            "The loss should level off. Its early rise, if any, is the prior being phased in.",
        )
    _cautions(page, found)
    describe_methods(page, found)


def _whether_it_holds(found: CellAnalysis) -> str:
    """By all that these cells allow to be checked."""
    familiar = found.cells["familiar"].mean()
    facts = [f"{percent(familiar)} of them are like its training cells"]
    passed = []
    if found.proteins is not None and found.proteins.here is not None:
        here = found.proteins.here.dropna(subset="correlation")
        # A protein that was poor in training says nothing of these cells.
        verdicts = here["verdict"][found.proteins.reliability["verdict"] == "good"]
        if len(verdicts):
            n_holding = verdicts.isin(["good", "fair"]).sum()
            facts.append(f"the measurements confirm {n_holding} of its {counted(len(verdicts), 'best protein')}")
            passed.append(n_holding >= len(verdicts) / 2)
    if found.label_check is not None and found.label_check.accuracy is not None:
        facts.append(f"{percent(found.label_check.accuracy)} get the label that you gave them")
        passed.append(found.label_check.accuracy >= _LEAST_ACCURACY)

    if familiar < 1 - _MOST_UNFAMILIAR:
        cure = "Trust no prediction for the unfamiliar ones. For the same tissue on another platform, try --adapt."
        return f"The model does not hold for many of these cells: {'; '.join(facts)}. {cure}"
    if not passed:
        return f"The model seems to fit these cells: {'; '.join(facts)}. They have no measurement to check it against."
    return f"The model {'holds' if all(passed) else 'does not hold'} for these cells: {'; '.join(facts)}."


def _map(page: Page, found: CellAnalysis) -> None:
    shown = found.cell_map
    cells = found.cells.iloc[shown.rows]
    ours = {title: cells[kind] for kind, title in _TITLES.items() if kind in cells and cells[kind].count()}
    classes = ours | {f"{name}, as given": values for name, values in shown.given.items()}
    colourings = {name: [class_layer(name, own, shown.places, is_other_set=False)] for name, own in classes.items()}
    colourings["depth"] = [level_layer("log10 of the total count", np.log10(cells["depth"].clip(lower=1)))]
    colourings["novelty"] = [level_layer("novelty: above 1 is unlike the training data", cells["novelty"], (0, 2))]
    for gene, levels in shown.genes.items():
        colourings[f"gene {gene}"] = [level_layer(f"{gene}, log(1 + count per 10,000)", levels)]
    colourings |= _protein_layers(found)

    title, first = next(iter(classes.items()), ("novelty", cells["novelty"]))
    sampled = f" for {len(cells):,} of the cells" if len(cells) < len(found.cells) else ""
    page.heading("Map of the cells")
    page.figure(
        "cell_map",
        figures.cell_map(shown.places, first, title),
        f"t-SNE of the embedding{sampled}. Near cells are alike; the distances between islands mean little.",
        explorer=explorer_data([shown.places], colourings),
    )


def _protein_layers(found: CellAnalysis) -> dict[str, list[Layer]]:
    if found.proteins is None:
        return {}
    shown = found.cell_map
    here = found.proteins.here
    colourings = {}
    for protein, row in (found.proteins.reliability if here is None else here).iterrows():
        layers = [level_layer(f"{protein}, predicted from RNA", found.proteins.levels[protein].iloc[shown.rows])]
        if protein in shown.measured and shown.measured[protein].count():
            layers.insert(0, level_layer(f"{protein}, measured, log(1 + count)", np.log1p(shown.measured[protein])))
        where = "held-out r" if here is None else "r here"
        score = "not checked" if pd.isna(row["correlation"]) else f"{where} {row['correlation']:.2f}, {row['verdict']}"
        colourings[f"{protein} ({score})"] = layers
    return colourings


def _unassigned(page: Page, found: CellAnalysis) -> None:
    reasons = "; ".join(f"{count:,} {why}" for why, count in found.unassigned.items())
    page.finding(f"Left unassigned: {counted(found.unassigned.sum(), 'cell')} ({reasons}).")
    if found.populations is None or found.populations.empty:
        return
    for name, row in found.populations.head(_POPULATIONS_DESCRIBED).iterrows():
        nearest = f", nearest to {row['nearest']}," if row["nearest"] else ""
        page.finding(
            f"The training data lacks a population of {row['cells']:,} cells ({name}){nearest} that is high in "
            f"{listed(row['genes'].split(', ')[:5])}."
        )
    page.heading("New populations")
    page.table(
        found.populations,
        "Groups of cells that no mixture of the training cells explains: another type, or another state of one.",
        formats={"share": percent},
    )


def _labels(page: Page, found: CellAnalysis, table: pd.DataFrame, confusion: pd.DataFrame) -> None:
    check = found.label_check
    counts = confusion.to_numpy()
    if found.is_training_data and counts.any():
        share = counts.trace() / counts.sum()
        verdict = f"Of {counts.sum():,} labelled cells held out of training, {percent(share)} were called correctly."
    elif found.is_training_data:
        verdict = "Too few cells were labelled to hold any out, so the labels are unchecked."
    elif check is None:
        verdict = "They could not be checked on these cells, which have no labels of their own (--labels-key)."
    elif check.accuracy is None:
        verdict = "They could not be scored, as the given labels have other names; a table sets them side by side."
    else:
        verdict = (
            f"Of {check.n_checked:,} cells here that were given one of its labels, {percent(check.accuracy)} get it."
        )
    if check is not None and len(check.disagreements):
        verdict += f" Your labels stand; label_disagreements.csv lists the {len(check.disagreements):,} that differ."
    largest = listed(f"{name} ({percent(share)})" for name, share in table["share"].nlargest(3).items() if share)
    page.finding(f"The most common predicted labels are {largest}. {verdict}")
    page.heading("Labels")
    page.table(table, "Predicted labels.", formats={"share": percent, "mean_confidence": percent})
    if found.is_training_data:
        page.figure("label_confusion", figures.label_confusion(confusion), "The cells whose labels were held out.")
    elif check is not None:
        page.table(check.confusion, "These cells, by given label (rows) and prediction (columns).", names_are_data=True)


def _cautions(page: Page, found: CellAnalysis) -> None:
    cells = found.cells
    if n_poor := cells["low_quality"].sum():
        flaws = f"under {found.least_genes} genes"
        if cells["mitochondrial_share"].count():
            flaws += " or unusually many mitochondrial counts"
        page.finding(f"Flagged as of low quality, for {flaws}: {counted(n_poor, 'cell')}.")
    page.finding(
        "Denoised and predicted values are functions of the RNA counts, so they are no independent evidence for a "
        "test. Test on raw counts, with donors as the unit."
    )
