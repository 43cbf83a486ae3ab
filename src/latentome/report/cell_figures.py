"""Figures of the results for single cells. `latentome.pl` describes each."""

import numpy as np
import pandas as pd
import scipy
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from latentome.cells.analysis.dots import Dots
from latentome.cells.analysis.proteins import MarkerAgreement
from latentome.cells.antibodies import short_name
from latentome.cells.gating import ProteinGates
from latentome.cells.readouts.proteins import VERDICTS
from latentome.data.columns import as_categories
from latentome.report import style
from latentome.report.map_tags import tagged
from latentome.report.style import BLUE, GREY, ORANGE, short, styled
from latentome.stats.markers import top_markers

_MOST_LABELS_AT_FULL_SIZE = 40
_MOST_MARKER_PANELS = 6
_MOST_MARKER_ROWS = 40
_LARGEST_DOT = 110


@styled
def cell_map(places: np.ndarray, values: pd.Series, title: str) -> Figure:
    figure, axes = style.single(8, 5.5)
    if pd.api.types.is_float_dtype(values):
        # The highest are drawn last, or the many cells without a gene would hide those with it.
        order = np.argsort(values.fillna(-np.inf).to_numpy(), kind="stable")
        dots = axes.scatter(
            places[order, 0],
            places[order, 1],
            c=values.iloc[order],
            s=style.dot_size(len(places)),
            linewidths=0,
            rasterized=True,
        )
        figure.colorbar(dots, shrink=0.6)
    else:
        classes = as_categories(values)
        style.scatter_classes(axes, places, classes, legend=False)
        rows, entries = tagged(places, classes)
        outline = [withStroke(linewidth=2.5, foreground="white")]
        for tag, row in rows.items():
            axes.text(places[row, 0], places[row, 1], tag, ha="center", va="center", fontsize=9, path_effects=outline)
        colour_of = style.colours(list(classes.cat.categories))
        colour_of = {entry: colour_of[name] for name, entry in entries.items()}
        style.class_legend(axes, colour_of, list(colour_of), ncols=1 + len(entries) // 33)
    axes.set(xticks=[], yticks=[], xlabel="t-SNE 1", ylabel="t-SNE 2", title=short(title, 60))
    return figure


@styled
def protein_gates(gates: ProteinGates, counts: pd.DataFrame) -> Figure:
    thresholds = gates.thresholds
    names = list(counts.columns)
    height = 1.25 * -(-len(names) // 6) + 0.3
    # A fixed layout: fitting one to so many axes takes longer than drawing them.
    spacing = {"left": 0.02, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.25 / height, "hspace": 0.75}
    figure, grid = style.panels(len(names), columns=6, size=(1.7, 1.25), gridspec_kw=spacing)
    figure.set_figheight(height)
    figure.set_layout_engine("none")
    for name, axes in zip(names, grid, strict=True):
        levels = np.log1p(counts[name].dropna().to_numpy())
        place = gates.names.index(name)
        # Small counts are whole numbers, far apart on this scale, so bins end halfway between them.
        edges = np.unique(np.log1p(np.expm1(np.linspace(0, levels.max(initial=1), 45)).round() + 0.5))
        edges = np.append(-edges[0], edges)
        axes.stairs(np.histogram(levels, edges)[0] / np.diff(edges) / max(1, len(levels)), edges, fill=True, color=GREY)
        if has_modes := np.isfinite(thresholds[name]):
            line = np.linspace(0, edges[-1], 120)
            for mode, colour in enumerate((BLUE, ORANGE)):
                density = scipy.stats.norm.pdf(line, gates.means[place, mode], gates.deviations[place, mode])
                axes.plot(line, gates.shares[place, mode] * density, color=colour, linewidth=1.2)
            axes.axvline(thresholds[name], color="black", linestyle="--", linewidth=0.8)
        axes.set_title(
            short(short_name(name), 22) if has_modes else f"{short(short_name(name), 12)} (one mode)", fontsize=8, pad=2
        )
        axes.set(yticks=[], xticks=np.arange(0, edges[-1], 3))
        axes.spines["left"].set_visible(False)
    figure.supxlabel("log(1 + count)", fontsize=9)
    return figure


@styled
def protein_reliability(reliability: pd.DataFrame) -> Figure:
    table = reliability.dropna(subset="correlation").sort_values("correlation", ascending=False)
    pages = np.array_split(np.arange(len(table)), min(4, 1 + len(table) // 35))
    figure, grid = style.panels(
        len(pages), columns=4, size=(5.5 if len(pages) == 1 else 2.7, 0.8 + 0.17 * len(pages[0]))
    )
    shade_of = dict(zip(VERDICTS, (BLUE, "#56B4E9", ORANGE, "#D55E00"), strict=True))
    for rows, axes in zip(pages, grid, strict=True):
        part = table.iloc[rows]
        axes.barh(
            range(len(part)),
            part["correlation"],
            color=[shade_of.get(word, GREY) for word in part["verdict"]],
        )
        axes.set_yticks(range(len(part)), [short(name, 20) for name in part.index], fontsize=7)
        axes.set(xlim=(-0.1, 1), ylim=(len(pages[0]) - 0.4, -0.6), xlabel="held-out correlation")
    style.class_legend(grid[-1], shade_of | {"control": GREY}, [*VERDICTS, "control"])
    return figure


@styled
def marker_agreement(agreement: MarkerAgreement) -> Figure:
    markers = agreement.genes
    before = agreement.correlations.loc["raw"]
    after = agreement.correlations.loc["denoised"]
    order = after.nlargest(_MOST_MARKER_ROWS).index
    shown = order[:_MOST_MARKER_PANELS]

    figure = style.Picture((10, 4.2 + 0.17 * len(order)))
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=[3.4, 0.8 + 0.17 * len(order)]).flat
    for protein, column in zip(shown, top.subplots(2, len(shown), squeeze=False, sharex="col").T, strict=True):
        kinds = ("raw", agreement.raw, GREY), ("denoised", agreement.denoised, BLUE)
        for axes, (kind, genes, colour) in zip(column, kinds, strict=True):
            axes.scatter(agreement.proteins[protein], genes[protein], s=2, color=colour, linewidths=0, rasterized=True)
            axes.set_ylabel(f"{short(markers[protein], 12)}, {kind}", fontsize=8)
        column[1].set_xlabel(f"{short(short_name(protein), 14)} protein")
    axes = bottom.subplots()
    axes.hlines(range(len(order)), before[order], after[order], color=GREY, linewidth=1)
    for values, colour in ((before, GREY), (after, BLUE)):
        axes.plot(values[order], range(len(order)), "o", color=colour)
    axes.set_yticks(range(len(order)), [short(f"{short_name(name)} / {markers[name]}") for name in order], fontsize=8)
    axes.set(xlabel="correlation of the gene with its protein", ylim=(len(order) - 0.5, -0.5))
    style.class_legend(axes, {"raw": GREY, "denoised": BLUE}, ["raw", "denoised"])
    return figure


@styled
def label_confusion(confusion: pd.DataFrame) -> Figure:
    counts = confusion.to_numpy()
    names = [short(name, 24) for name in confusion.index]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    # The memory for drawing grows with the figure's area, so with many labels the squares and their text shrink.
    shrink = min(1, _MOST_LABELS_AT_FULL_SIZE / len(names))
    side = 0.27 * len(names) * shrink
    figure, axes = style.single(3.5 + side, 2.6 + side)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="share of the label's cells", shrink=0.6)
    for row, column in np.argwhere(counts):
        axes.text(
            column,
            row,
            str(counts[row, column]),
            ha="center",
            va="center",
            fontsize=7 * shrink,
            color="white" if shares[row, column] > 0.6 else "black",
        )
    axes.set_xticks(range(len(names)), names, rotation=90)
    axes.set_yticks(range(len(names)), names)
    if shrink < 1:
        axes.tick_params(labelsize=9 * shrink)
    axes.set(xlabel="predicted", ylabel="given")
    return figure


@styled
def training_curve(losses: pd.Series) -> Figure:
    losses = losses.dropna()
    smooth = losses.rolling(1 + len(losses) // 8, min_periods=1, center=True).mean()
    figure, axes = style.single(6, 2.6)
    axes.plot(losses, color=GREY, linewidth=0.4, rasterized=True)
    axes.plot(smooth, color=BLUE)
    axes.set(xlabel="step", ylabel="loss per cell (nats)")
    return figure


@styled
def state_markers(effects: pd.DataFrame) -> Figure:
    states = effects["group"].unique()
    genes = top_markers(effects, max(2, min(6, 60 // len(states))))["feature"].unique()
    table = (
        effects[effects["feature"].isin(genes)]
        .pivot(index="group", columns="feature", values="effect")
        .loc[states, genes]
    )
    figure, axes = style.single(min(11, 4 + 0.14 * len(genes)), 1.5 + 0.22 * len(states))
    style.effect_map(axes, table, limit=3, label="Cohen's d")
    return figure


@styled
def dot_plot(dots: Dots) -> Figure:
    n_groups, n_genes = dots.shares.shape
    figure, axes = style.single(min(13, 4 + 0.19 * n_genes), max(2.8, 1.3 + 0.22 * n_groups))
    rows, columns = np.indices(dots.shares.shape).reshape(2, -1)
    shades = (dots.means / dots.means.max().clip(lower=1e-9)).to_numpy().ravel()
    sizes = _LARGEST_DOT * dots.shares.to_numpy().ravel()
    drawn = axes.scatter(columns, rows, sizes, shades, cmap="Reds", vmin=0, vmax=1, edgecolors=GREY, linewidths=0.4)
    axes.set_xticks(range(n_genes), [short(name, 20) for name in dots.shares.columns], rotation=90, fontsize=8)
    axes.set_yticks(range(n_groups), [short(name) for name in dots.shares.index], fontsize=8)
    axes.set(xlim=(-0.8, n_genes - 0.2), ylim=(n_groups - 0.3, -0.7))
    figure.colorbar(drawn, label="mean level, over the highest", shrink=0.8, pad=0.01)
    shares = (0.25, 0.5, 1)
    keys = [axes.scatter([], [], _LARGEST_DOT * share, color=GREY) for share in shares]
    figure.legend(keys, [f"{share:.0%}" for share in shares], title="cells", loc="outside right center", fontsize=8)
    return figure
