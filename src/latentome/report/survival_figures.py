"""Figures of a survival analysis. `latentome.pl` describes each."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from latentome.report import style
from latentome.report.style import OTHER_SET, p_in_words, short, styled
from latentome.tumors.analysis.survival import SurvivalAnalysis

_MOST_BANDS = 6


@styled
def kaplan_meier(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    colour_of = style.colours(analysis.classes, OTHER_SET * established)
    n_groups = len(analysis.curves)
    figure = style.Picture((8.5, 4.2 + 0.17 * n_groups))
    axes, below = figure.subplots(2, sharex=True, height_ratios=[3.4, 0.17 * (n_groups + 1)])
    longest = max(curve.index[-1] for curve in analysis.curves.values())
    ticks = [tick for tick in MaxNLocator(7).tick_values(0, longest) if 0 <= tick <= longest]
    lines = []
    names = []
    for row, (name, curve) in enumerate(analysis.curves.items()):
        colour = colour_of[name]
        median = analysis.groups.loc[name, "median"]
        censored = curve[curve["censored"] > 0]
        lines += axes.step(curve.index, curve["survival"], where="post", color=colour)
        names.append(f" {short(name, 22)}: median {f'{median:.4g}' if np.isfinite(median) else 'not reached'}")
        axes.plot(censored["survival"], "|", color=colour, markersize=5, markeredgewidth=0.7)
        if n_groups <= _MOST_BANDS:
            axes.fill_between(
                curve.index, curve["lower"], curve["upper"], step="post", color=colour, alpha=0.1, linewidth=0
            )
        if np.isfinite(median):
            axes.vlines(median, 0, 0.5, color=colour, linestyle=":", linewidth=0.9)
        for tick, count in zip(ticks, np.append(curve["at_risk"], 0)[curve.index.searchsorted(ticks)], strict=True):
            below.text(tick, row, str(count), ha="center", va="center", fontsize=8)
    axes.axhline(0.5, color="black", linestyle=":", linewidth=0.6)
    axes.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), fontsize=8, ncols=1 + n_groups // 21)
    axes.set(ylim=(0, 1.02), xlim=(-0.04 * longest, 1.03 * longest), ylabel=analysis.endpoint)
    test = analysis.log_rank
    axes.set_title(f"log-rank test, permutation p {p_in_words(test.p, is_bound=test.is_bound)}")
    axes.tick_params(labelbottom=True)
    below.set_yticks(range(n_groups), [short(name, 18) for name in analysis.curves], fontsize=8)
    below.set(xticks=ticks, ylim=(n_groups - 0.4, -0.6))
    axes.set_xlabel(f"time ({analysis.unit})")
    below.set_title("number at risk", loc="left", fontsize=8)
    below.tick_params(length=0, labelbottom=False)
    below.spines[:].set_visible(False)
    return figure


@styled
def hazard_ratios(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    terms = analysis.hazards
    colour_of = style.colours(analysis.classes, OTHER_SET * established)
    figure, axes = style.single(8, 1 + 0.26 * max(2, len(terms)))
    texts = []
    for row, (name, term) in enumerate(terms.iterrows()):
        colour = colour_of.get(str(name), "black")
        axes.plot([term["lower"], term["upper"]], [row, row], color=colour)
        axes.plot(term["hazard_ratio"], row, "s", color=colour)
        known = np.isfinite(term["hazard_ratio"])
        texts.append(
            f"{term['hazard_ratio']:.2f} ({term['lower']:.2f} to {term['upper']:.2f})" if known else "too few events"
        )
    names = [
        f"{short(name, 22)} (vs {short(analysis.reference, 16)})" if name in analysis.curves else name
        for name in terms.index
    ]
    axes.set_yticks(range(len(terms)), [short(name, 44) for name in names])
    axes.secondary_yaxis("right").set_yticks(range(len(terms)), texts)
    axes.axvline(1, color="black", linestyle=":", linewidth=0.8)
    axes.set_xscale("log", base=2)
    axes.set(xlabel="hazard ratio", ylim=(max(1, len(terms)) - 0.4, -0.6))
    axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    return figure
