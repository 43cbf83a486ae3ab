"""The divisions between a model's classes: in words, as a tree and as a table, for both kinds of report."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentome.discovery.divisions import ANCHORS, CONVENTION, GAP, REPRODUCED, UNCONFIRMED, UNTESTED
from latentome.report import style
from latentome.report.page import Page
from latentome.report.style import GREY, short, styled
from latentome.report.words import listed, p_text


@dataclass(frozen=True)
class _Ground:
    """How a kind of support is told, named and drawn."""

    sentence: str
    name: str
    width: float
    dashes: str = "-"
    colour: str = "black"


_GROUNDS = {
    GAP: _Ground("Divided by a gap in the data: {}.", "supported by a gap", 3),
    REPRODUCED: _Ground(
        "Divided by the data, as well apart and alike in refits: {}.", "well apart and reproduced", 1.2
    ),
    ANCHORS: _Ground("Divided by your labels: {}.", "set by your labels", 1.2, "-."),
    CONVENTION: _Ground("Divided by convention only, as slices of one continuum: {}.", "by convention", 1.2, "--"),
    UNCONFIRMED: _Ground("Divided with no evidence for it: {}.", "without evidence", 1.2, ":"),
    UNTESTED: _Ground("Divided with no test: {}.", "not tested", 1.2, "-", GREY),
}


def divisions_in_cut(tree: pd.DataFrame) -> pd.DataFrame:
    """A row for each division that parts classes which are called, with its `sides` in words and its evidence."""
    below = _classes_below(tree)
    parted = tree[[len(below.get(parent, ())) > 1 for parent in tree["parent"]]]
    by_parent = parted.reset_index().groupby("parent", sort=False)
    table = by_parent[["support", "gap_p", "distance", "stability"]].first()
    table.insert(0, "sides", by_parent["class"].agg(lambda sides: _sides_in_words([below[side] for side in sides])))
    return table.reset_index(drop=True)


def grounds_in_words(divisions: pd.DataFrame) -> str:
    by_support = divisions.groupby("support")["sides"].agg("; ".join)
    return " ".join(ground.sentence.format(by_support[kind]) for kind, ground in _GROUNDS.items() if kind in by_support)


def grounds_by_count(divisions: pd.DataFrame) -> str:
    return "; ".join(f"{count} {_GROUNDS[kind].name}" for kind, count in divisions["support"].value_counts().items())


def show_tree(page: Page, tree: pd.DataFrame, names: list[str]) -> None:
    page.figure(
        "tree",
        tree_figure(tree, names),
        "How the classes divide, from the left. A fork's line shows what supports it. tree.csv has the "
        "evidence, and finer divisions, to which 'latentome tree' can cut.",
    )


def show_evidence(page: Page, divisions: pd.DataFrame) -> None:
    page.table(
        divisions.rename(columns={"sides": "division", "gap_p": "p of a gap"}).dropna(axis=1, how="all"),
        "Distance is between the sides, in units of their spread. Stability is the agreement of refits, from 0 to 1.",
        formats={"support": lambda kind: _GROUNDS[kind].name, "p of a gap": p_text},
    )


@styled
def tree_figure(tree: pd.DataFrame, names: list[str]) -> Figure:
    """`names` are the classes in the order of their colours."""
    tips = tree[tree["called"].notna()]
    depth = max(1, tips["level"].max())
    figure, axes = style.single(
        min(8, 3 + 0.3 * depth + 0.07 * tips["called"].map(short).str.len().max()), 0.8 + 0.22 * len(tips)
    )
    place_of = {node: (depth, float(row)) for row, node in enumerate(tips.index)}
    drawn = {}
    # Children come after their parents in the table, and are placed before them.
    for parent, children in reversed(list(tree.groupby("parent", sort=False))):
        ends = [place_of[child] for child in children.index if child in place_of]
        if ends:
            ground = _GROUNDS[children["support"].iloc[0]]
            line: dict[str, Any] = {"linewidth": ground.width, "linestyle": ground.dashes, "color": ground.colour}
            level = tree.loc[parent, "level"]
            rows = [row for _, row in ends]
            axes.vlines(level, min(rows), max(rows), capstyle="round", **line)
            axes.hlines(rows, level, [end for end, _ in ends], **line)
            place_of[parent] = level, float(np.mean(rows))
            drawn[ground.name] = Line2D([], [], **line)

    colour_of = style.colours(names)
    axes.scatter([depth] * len(tips), range(len(tips)), 70, [colour_of[name] for name in tips["called"]], zorder=3)
    axes.set_yticks(range(len(tips)), tips["called"].map(short))
    axes.tick_params(length=0, labelleft=False, labelright=True)
    axes.set(xticks=[], xlim=(-0.03 * depth, 1.04 * depth), ylim=(len(tips) - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    figure.legend(drawn.values(), drawn, loc="outside lower left", ncols=2, fontsize=8)
    return figure


def _classes_below(tree: pd.DataFrame) -> dict[str, set[str]]:
    below = {name: set(called.dropna()) for name, called in tree.groupby(level=0)["called"]}
    for name, parent in tree["parent"].iloc[:0:-1].items():
        below[parent] |= below[name]
    return below


def _sides_in_words(sides: list[set[str]]) -> str:
    if len(sides) > 2:
        return listed(sorted(set().union(*sides))) + " from each other"
    return " from ".join(listed(sorted(side), 6) for side in sorted(sides, key=len))
