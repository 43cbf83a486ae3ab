"""Figures of the results for a cohort. `latentome.pl` describes each."""

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from latentome.data.calls import UNASSIGNED
from latentome.data.classes import class_names
from latentome.data.columns import as_text
from latentome.data.stages import as_levels
from latentome.report import style
from latentome.report.style import BLUE, GREY, ORANGE, short, styled
from latentome.tumors.analysis.alterations import Oncoprint
from latentome.tumors.analysis.result import UNCERTAIN_BELOW
from latentome.tumors.analysis.views import ConsensusMatrix, MarkerHeatmap, PatientMap

_NO_LABEL = "no label"
_MOST_TRACK_LEVELS = 10
_TRACK_RAMPS = ("Greys", "Purples", "YlOrBr", "BuGn")
_CHANGE_COLOURS = {
    "mutation": "#222222",
    "gain": "#E07B6A",
    "amplification": "#B2182B",
    "loss": "#6BA5D1",
    "deep deletion": "#174A80",
}
_UNCHANGED = "#E4E4E4"


@styled
def patient_map(view: PatientMap) -> Figure:
    figure, grid = style.panels(2 * len(view.colourings), columns=2, size=(4.7, 3.5))
    for row, (title, labels) in enumerate(view.colourings.items()):
        for axes, (kind, places) in zip(grid[2 * row :], view.planes.items(), strict=False):
            style.scatter_classes(axes, places, labels, is_other_set=row > 0, legend=kind == "t-SNE")
            axes.set(xlabel=f"{kind} 1", ylabel=f"{kind} 2", title=short(title, 50))
    return figure


@styled
def flow(subtypes: pd.Series, established: pd.Series) -> Figure:
    names = class_names(subtypes), class_names(established)
    table = pd.crosstab(as_text(subtypes), as_text(established).fillna(_NO_LABEL))
    columns = list(dict.fromkeys([*names[1], UNASSIGNED, _NO_LABEL]))
    table = table.reindex(index=[*names[0], UNASSIGNED], columns=columns).fillna(0)
    table = table.loc[table.any(axis=1), table.any()]
    # Each label stands level with the subtypes that it comes from, which untangles the bands.
    table = table.iloc[:, np.argsort(np.arange(len(table)) @ table.to_numpy() / table.sum().to_numpy(), kind="stable")]
    counts = table.to_numpy()
    colour_of = [style.colours(names[0]), {_NO_LABEL: GREY} | style.colours(names[1], is_other_set=True)]
    figure, axes = style.single(5.5, max(3.2, 0.3 * max(table.shape)))
    tops = []
    for side, totals in enumerate((table.sum(axis=1), table.sum())):
        gap = counts.sum() * max(0.15, 0.03 * max(table.shape)) / max(1, len(totals) - 1)
        tops.append((totals.cumsum() - totals + gap * np.arange(len(totals))).to_numpy())
        axes.bar(side, totals, 0.04, tops[side], color=[colour_of[side][name] for name in totals.index], zorder=2)
        for (name, total), top in zip(totals.items(), tops[side], strict=True):
            axes.text(
                side + (0.03 if side else -0.03),
                top + total / 2,
                f"{short(name)} ({total:.0f})",
                ha="left" if side else "right",
                va="center",
            )
    across = np.linspace(0, 1, 30)
    for row, column in np.argwhere(counts):
        start = tops[0][row] + counts[row, :column].sum()
        end = tops[1][column] + counts[:row, column].sum()
        edge = start + (end - start) * across**2 * (3 - 2 * across)
        axes.fill_between(
            across, edge, edge + counts[row, column], color=colour_of[0][table.index[row]], alpha=0.45, linewidth=0
        )
    axes.invert_yaxis()
    axes.set_axis_off()
    return figure


@styled
def marker_heatmap(view: MarkerHeatmap) -> Figure:
    genes = view.values.index
    columns = view.tracks
    figure = style.Picture((9.5, max(1.2 + 0.13 * len(genes), 3) + 0.2 * len(columns)))
    grid = figure.add_gridspec(
        2, 2, height_ratios=[0.2 * len(columns), max(1.8, 0.13 * len(genes))], width_ratios=[5, 1.1]
    )
    above = figure.add_subplot(grid[0, 0])
    axes = figure.add_subplot(grid[1, 0])
    key = figure.add_subplot(grid[:, 1])
    strips = []
    entries = []
    for place, (name, values) in enumerate(columns.items()):
        shades, meanings = _track(values, place)
        strips.append(shades[view.order])
        entries += [(short(name, 20), ""), *meanings]
    above.imshow(np.stack(strips), aspect="auto", interpolation="nearest")
    above.hlines(np.arange(len(strips) - 1) + 0.5, -0.5, view.values.shape[1] - 0.5, color="white", linewidth=2)
    above.set_yticks(range(len(columns)), [short(name, 20) for name in columns], fontsize=8)
    above.set_xticks([])
    above.spines[:].set_visible(False)
    image = axes.imshow(
        view.values.iloc[:, view.order], cmap="RdBu_r", vmin=-3, vmax=3, aspect="auto", interpolation="nearest"
    )
    axes.set_yticks(range(len(genes)), [short(gene, 28) for gene in genes], fontsize=7)
    axes.set(xticks=[], xlabel="patients, by subtype and falling confidence")
    figure.colorbar(image, ax=axes, label="standardised value", location="bottom", shrink=0.3, pad=0.01, aspect=25)
    for line, (text, colour) in enumerate(entries):
        key.plot(0, line, "s", color=colour or "none")
        key.text(0.08 if colour else -0.04, line, text, va="center", fontsize=7 if colour else 8)
    key.set(xlim=(-0.06, 1), ylim=(max(len(entries), 7 * figure.get_figheight() - 5), -1))
    key.set_axis_off()
    return figure


def _track(values: pd.Series, place: int) -> tuple[np.ndarray, list[tuple[str, str]]]:
    """A colour for each patient, white where the value is missing, and what the colours mean.

    The subtypes come first. A second track of classes gets the colours of established labels, and any other the shades
    of one colour.
    """
    ramp = colormaps[_TRACK_RAMPS[(place - 1) % len(_TRACK_RAMPS)]]
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > _MOST_TRACK_LEVELS:
        scaled = ((values - values.min()) / (values.max() - values.min())).to_numpy(float)
        shades = np.where(np.isnan(scaled)[:, None], 1, ramp(0.2 + 0.8 * np.nan_to_num(scaled))[:, :3])
        return shades, [(f"{values.min():g}", to_hex(ramp(0.2))), (f"{values.max():g}", to_hex(ramp(1.0)))]
    levels = as_levels(values)
    if place == 0 or (place == 1 and not levels.cat.ordered):
        colour_of = style.colours(class_names(values), is_other_set=place > 0)
        levels = as_text(values)
    else:
        steps = ramp(np.linspace(0.3, 1, len(levels.cat.categories)))
        colour_of = dict(zip(levels.cat.categories, map(to_hex, steps), strict=True))
    present = [name for name in colour_of if (levels == name).any()]
    shades = np.array([to_rgb(colour_of.get(name, "white")) for name in levels])
    return shades, [(short(name, 20), colour_of[name]) for name in present[:_MOST_TRACK_LEVELS]]


@styled
def oncoprint(view: Oncoprint) -> Figure:
    changes = view.marks.index.get_level_values("change")
    marks = view.marks.to_numpy()[..., None]
    colours = np.array([to_rgb(_CHANGE_COLOURS[change]) for change in changes])[:, None]
    shades = np.select([marks == 1, marks == 0], [colours, np.array(to_rgb(_UNCHANGED))], 1.0)
    figure, axes = style.single(9.5, 1.4 + 0.17 * len(marks))
    axes.imshow(shades, aspect="auto", interpolation="nearest")
    axes.hlines(np.arange(len(marks) - 1) + 0.5, -0.5, marks.shape[1] - 0.5, color="white", linewidth=1.5)
    axes.set_yticks(range(len(marks)), [f"{short(gene, 20)} {change}" for gene, change in view.marks.index], fontsize=8)

    sizes = view.labels.value_counts(sort=False)
    colour_of = style.colours(list(sizes.index))
    sizes = sizes[sizes > 0]
    starts = sizes.cumsum() - sizes - 0.5
    axes.barh(-1.2, sizes, 0.8, starts, color=[colour_of[name] for name in sizes.index])
    axes.vlines(starts[1:], -1.6, len(marks) - 0.5, color="black", linewidth=0.8)
    axes.set_xticks(starts + sizes / 2, [short(name, 16) for name in sizes.index])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set(xlim=(-0.5, marks.shape[1] - 0.5), ylim=(len(marks) - 0.5, -1.6))
    axes.spines[:].set_visible(False)

    key = {change: _CHANGE_COLOURS[change] for change in changes} | {"no change": _UNCHANGED}
    key |= {"not measured": "white"} if np.isnan(marks).any() else {}
    patches = [Patch(facecolor=colour, edgecolor=GREY) for colour in key.values()]
    figure.legend(patches, list(key), loc="outside lower center", ncols=len(key), fontsize=8)
    return figure


@styled
def consensus_matrix(view: ConsensusMatrix) -> Figure:
    sizes = view.sizes
    n_patients = len(view.together)
    colour_of = style.colours(list(sizes.index))
    figure, axes = style.single(6.2, 5.2)
    figure.colorbar(axes.imshow(view.together, cmap="Blues", vmin=0, vmax=1), label="share of members", shrink=0.7)
    starts = sizes.cumsum() - sizes - 0.5
    width = n_patients / 30
    axes.bar(-width, sizes, width, starts, color=[colour_of[name] for name in sizes.index])
    axes.set_yticks((starts + sizes / 2)[sizes > 0], [short(name, 20) for name in sizes.index[sizes > 0]])
    axes.set(xticks=[], xlim=(-1.5 * width, n_patients - 0.5), ylim=(n_patients - 0.5, -0.5))
    axes.spines[:].set_visible(False)
    return figure


@styled
def k_evidence(evidence: pd.DataFrame) -> Figure:
    branches = evidence.groupby("branch", sort=False)
    figure, panels = style.panels(len(branches), columns=2, size=(4.3, 3))
    for axes, (branch, trials) in zip(panels, branches, strict=True):
        axes.plot(trials["stability"], "o-", color=BLUE, label="stability (adjusted Rand)")
        axes.plot(trials["stability"] - trials["penalty"], "s--", color=GREY, label="less the penalty")
        for k in trials.index[trials["chosen"]]:
            axes.axvline(k, color=ORANGE, linestyle=":", label="chosen")
        axes.set(title=f"slicing {short(str(branch), 30)}", xlabel="number of subtypes in all, K")
        axes.set(ylim=(0, 1.03), xticks=trials.index)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, fontsize=8)
    return figure


@styled
def uncertain_calls(probabilities: pd.DataFrame, *, has_names: bool = True) -> Figure:
    names = list(probabilities.columns)
    colour_of = style.colours(names)
    confidence = probabilities.max(axis=1)
    doubtful = probabilities.iloc[np.argsort(confidence.to_numpy(), kind="stable")[:25]]
    figure, (left, right) = style.panels(2, columns=2, size=(4, 1 + 0.14 * max(12, len(doubtful))))
    left.hist(confidence, 20, range=(0, 1), color=GREY)
    left.axvline(UNCERTAIN_BELOW, color="black", linestyle="--", linewidth=0.8)
    left.set(xlabel="confidence", ylabel="patients")
    for name, end in doubtful.cumsum(axis=1).items():
        right.barh(range(len(doubtful)), doubtful[name], left=end - doubtful[name], color=colour_of[name])
    right.set_yticks(range(len(doubtful)), [short(name, 20) * has_names for name in doubtful.index], fontsize=7)
    right.set(xlabel="probability", xlim=(0, 1), ylim=(len(doubtful) - 0.5, -0.5))
    style.class_legend(right, colour_of, names)
    return figure
