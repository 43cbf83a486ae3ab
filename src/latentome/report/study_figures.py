"""Figures of a study's samples and conditions. `latentome.pl` describes each."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from latentome.report import style
from latentome.report.style import BLUE, GREY, ORANGE, short, styled
from latentome.stats.testing import LARGEST_FDR

_MOST_PANELS = 40
_NAMES_IN_A_PANEL = 5


@styled
def proportions(counts: pd.DataFrame) -> Figure:
    shares = counts.div(counts.sum(axis=1), axis=0)
    colour_of = style.colours(list(counts.columns))
    figure, axes = style.single(9, max(1.2 + 0.18 * len(shares), 0.6 + 0.17 * min(21, shares.shape[1])))
    borders = np.arange(len(shares) + 1) - 0.5
    for name, end in shares.cumsum(axis=1).items():
        # One shape for each type: a bar for each type and sample makes thousands.
        axes.stairs(
            end, borders, baseline=end - shares[name], orientation="horizontal", fill=True, color=colour_of[str(name)]
        )
    axes.hlines(borders, 0, 1, color="white", linewidth=2)
    axes.set_yticks(range(len(shares)), [short(name) for name in shares.index], fontsize=8)
    axes.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5), xlabel="share of the cells")
    style.class_legend(axes, colour_of, [str(name) for name in shares])
    return figure


@styled
def shares_by_condition(shares: pd.DataFrame) -> Figure:
    conditions = shares.index.get_level_values("condition").remove_unused_categories()
    colour_of = style.colours(list(conditions.categories), is_other_set=True)
    donors, names = pd.factorize(shares.index.get_level_values("donor"))
    across = conditions.codes + np.random.default_rng(0).uniform(-0.15, 0.15, len(names))[donors]
    pairs = [rows for rows in pd.Series(donors).groupby(donors).indices.values() if len(rows) > 1]
    shown = shares[shares.mean().nlargest(_MOST_PANELS).index]
    figure, panels = style.panels(
        shown.shape[1], columns=6 if len(colour_of) < 5 else 3, size=(0.6 + 0.4 * len(colour_of), 2)
    )
    for axes, (name, values) in zip(panels, shown.items(), strict=True):
        for rows in pairs:
            axes.plot(across[rows], values.iloc[rows], color=GREY, linewidth=0.6, zorder=1)
        axes.scatter(across, values, 12, [colour_of[condition] for condition in conditions], linewidths=0)
        axes.set_xticks(
            range(len(conditions.categories)), [short(level, 10) for level in conditions.categories], fontsize=8
        )
        axes.set_title(short(name, 20), fontsize=8)
        axes.set(xlim=(-0.5, len(conditions.categories) - 0.5), ylim=(0, None))
        axes.yaxis.set(major_locator=MaxNLocator(3), major_formatter=PercentFormatter(1))
    return figure


@styled
def volcanoes(expression: pd.DataFrame) -> Figure:
    tests = list(expression.dropna(subset="p").groupby(["type", "contrast"]))[:_MOST_PANELS]
    figure, panels = style.panels(len(tests), columns=4, size=(2.7, 2.5))
    for axes, ((name, contrast), own) in zip(panels, tests, strict=True):
        changes = own["log2_fold_change"]
        heights = -np.log10(own["p"].clip(lower=1e-300))
        has_changed = own["fdr"] < LARGEST_FDR
        shades = np.where(has_changed, np.where(changes > 0, ORANGE, BLUE), GREY)
        for rows, marker, size in ((own["modality"] == "rna", "o", 5), (own["modality"] != "rna", "^", 14)):
            axes.scatter(changes[rows], heights[rows], size, shades[rows], marker=marker, linewidths=0, rasterized=True)
        # The names stand in a column at the edge, since the surest dots lie too close together to label.
        named = heights[has_changed].nlargest(_NAMES_IN_A_PANEL).index
        for place, row in enumerate(named):
            axes.annotate(
                short(own.loc[row, "feature"], 12),
                (changes[row], heights[row]),
                (0.03, 0.95 - 0.08 * place),
                textcoords="axes fraction",
                fontsize=7,
                arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.4},
            )
        reach = 1.1 * max(1, changes.abs().max())
        axes.set(xlim=(-reach, reach), xlabel=f"log2, {short(contrast, 26)}", ylabel="-log10 p")
        axes.set_title(short(name, 28), fontsize=9)
    return figure
