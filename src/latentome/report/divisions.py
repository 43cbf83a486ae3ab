"""A tree's divisions in words and as a table, for both kinds of report."""

import pandas as pd

from latentome.discovery.divisions import ANCHORS, CONVENTION, GAP, REPRODUCED, UNCONFIRMED
from latentome.errors import some
from latentome.report.page import Page

_GROUNDS = {
    GAP: "Divided by a gap",
    REPRODUCED: "Divided with no gap, but well apart and alike in refits",
    ANCHORS: "Divided by the anchors",
    CONVENTION: "Divided by convention only",
    UNCONFIRMED: "Divided with no evidence for it",
}


def divisions_in_cut(tree: pd.DataFrame) -> pd.DataFrame:
    """A row for each division that parts classes which are called, with its `sides` and its evidence."""
    below = {name: set(called.dropna()) for name, called in tree.groupby(level=0)["called"]}
    for name, parent in tree["parent"].iloc[:0:-1].items():
        below[parent] |= below[name]
    parted = tree[[len(below.get(parent, ())) > 1 for parent in tree["parent"]]]
    by_parent = parted.reset_index().groupby("parent", sort=False)
    table = by_parent[["support", "gap_p", "distance", "stability"]].first()
    table.insert(0, "sides", by_parent["class"].agg(" from ".join))
    return table.reset_index(drop=True)


def grounds_in_words(divisions: pd.DataFrame) -> list[str]:
    by_support = divisions.groupby("support")["sides"]
    return [
        f"{words}: {some(by_support.get_group(kind), 8)}."
        for kind, words in _GROUNDS.items()
        if kind in by_support.groups
    ]


def show_divisions(page: Page, divisions: pd.DataFrame) -> None:
    page.table(
        divisions,
        "What supports each division. Distance is between its sides, in units of their spread; stability is the "
        "agreement of refits, from 0 to 1. tree.csv also has finer divisions, to which 'latentome tree' can cut.",
    )
