"""The part of a report on cells that says what each state is."""

import pandas as pd

from latentome.cells.analysis.result import CellAnalysis
from latentome.data.calls import UNASSIGNED
from latentome.data.genes import Genes
from latentome.errors import counted
from latentome.report import cell_figures as figures
from latentome.report.divisions import divisions_in_cut, grounds_by_count, show_tree
from latentome.report.page import Page
from latentome.report.style import colours
from latentome.report.words import listed, percent, shares_in_words

_STATES_DESCRIBED = 6
_MARKERS_NAMED = 3
_MARKERS_LISTED = 6


def describe_states(page: Page, found: CellAnalysis, table: pd.DataFrame) -> None:
    if found.state_markers is None or found.state_effects is None or found.tree is None:
        page.finding(
            "No division of the training cells into states is supported. To cut a continuum all the same, set --states."
        )
        return
    highest = found.state_markers.groupby("state").head(_MARKERS_LISTED).groupby("state")["gene"]
    markers = {state: Genes.named(genes).readable for state, genes in highest}
    names = [name for name in table.index if name != UNASSIGNED]
    _findings(page, found, table.loc[names], markers, divisions_in_cut(found.tree))

    page.heading("What each state is")
    shown = table[table["cells"] > 0].drop(columns=["score", "runner_up"])
    shown["labels"] = pd.Series({state: shares_in_words(own) for state, own in found.state_labels.items() if own})
    shown["high in"] = pd.Series({state: ", ".join(genes) for state, genes in markers.items()})
    page.table(
        shown.dropna(axis=1, how="all"),
        "A state is named for the proteins that most of its training cells have, if any. A suggested name comes from "
        "--markers, or else from a built-in table that is model-labelled: check it against its evidence.",
        formats={"share": percent, "mean_confidence": percent},
    )
    if len(found.state_effects):
        page.figure(
            "state_markers",
            figures.state_markers(found.state_effects),
            "Each state against the rest, on raw counts. There are no p-values: the states were found in the "
            "same data.",
        )


def show_state_tree(page: Page, tree: pd.DataFrame, states: pd.Index) -> None:
    if tree["called"].nunique() > 1:
        page.heading("How the states divide")
        show_tree(page, tree, [name for name in states if name != UNASSIGNED])


def _findings(
    page: Page, found: CellAnalysis, table: pd.DataFrame, markers: dict[str, list[str]], divisions: pd.DataFrame
) -> None:
    by_name = table["share"].groupby(table["suggested_name"]).sum().sort_values(ascending=False)
    if len(by_name) and not found.state_labels:
        kinds = listed((f"{percent(share)} {name}" for name, share in by_name.items()), 6)
        page.finding(f"Marker genes suggest that the cells are {kinds}.")
    largest = table[table["cells"] > 0].nlargest(_STATES_DESCRIBED, "cells")
    which = " The largest states here:" if 0 < len(largest) < len(table) else ""
    page.finding(f"The model has {len(table)} cell states. Their divisions: {grounds_by_count(divisions)}.{which}")
    colour_of = colours(list(table.index))
    for state, row in largest.iterrows():
        facts = []
        # Labels say more than a few marker genes do.
        if labels := found.state_labels.get(str(state)):
            facts.append(shares_in_words(labels))
        elif pd.notna(row["suggested_name"]):
            facts.append(f"probably {row['suggested_name']}")
        if genes := markers.get(str(state)):
            facts.append(f"high in {listed(genes[:_MARKERS_NAMED])}")
        size = f"{counted(row['cells'], 'cell')} ({percent(row['share'])})"
        page.finding(f", {size}: {'; '.join(facts) or 'no marker'}.", name=str(state), colour=colour_of[str(state)])
    for doubt, states in table.index.to_series().groupby(table["doubt"]):
        page.finding(f"Probably {doubt}, and no cell type: {listed(states, 4)}.")
