"""Figures of a survival analysis. `latentome.pl` describes each."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from latentome.report import style
from latentome.report.style import short, styled
from latentome.report.words import p_in_words, percent, time_text
from latentome.tumors.analysis.survival import SurvivalAnalysis
from latentome.tumors.outlook import PER_YEAR

_MOST_BANDS = 6


@styled
def kaplan_meier(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    colour_of = style.colours(analysis.classes, is_other_set=established)
    n_groups = len(analysis.curves)
    figure = style.Picture((7.5, 4 + 0.17 * n_groups))
    axes, below = figure.subplots(2, sharex=True, height_ratios=[3.2, 0.17 * (n_groups + 1)])
    curves = {
        name: curve.set_axis(curve.index / PER_YEAR.get(analysis.unit, 1)) for name, curve in analysis.curves.items()
    }
    # The axis ends where the last group runs out of patients.
    end = max(curve.index[curve["is_followed"]].max() for curve in curves.values()) or 1
    ticks = [tick for tick in MaxNLocator(9, steps=[1, 2, 5, 10]).tick_values(0, end) if 0 <= tick <= end]
    lines = []
    for row, (name, curve) in enumerate(curves.items()):
        colour = colour_of[name]
        followed = curve[curve["is_followed"]]
        lines += axes.step(followed.index, followed["survival"], where="post", color=colour)
        rest = curve.iloc[len(followed) - 1 :]
        axes.step(rest.index, rest["survival"], ":", where="post", color=colour, linewidth=0.9)
        axes.plot(followed["survival"][followed["censored"] > 0], "|", color=colour, markersize=5, markeredgewidth=0.7)
        if n_groups <= _MOST_BANDS:
            axes.fill_between(
                followed.index, followed["lower"], followed["upper"], step="post", color=colour, alpha=0.1, linewidth=0
            )
        for tick, count in zip(ticks, np.append(curve["at_risk"], 0)[curve.index.searchsorted(ticks)], strict=True):
            below.text(tick, row, str(count), ha="center", va="center", fontsize=8)

    outlook = analysis.outlook
    rates = outlook.rates["survival"].map(percent)
    axes.legend(
        lines,
        [f" {short(name, 22)}: {rates.get(name, 'too few')}" for name in curves],
        title=f"at {time_text(outlook.time, outlook.unit)}",
        loc="center left",
        bbox_to_anchor=(1, 0.5),
        fontsize=8,
        ncols=1 + n_groups // 21,
    )
    test = analysis.log_rank
    axes.set_title(f"log-rank test, permutation p {p_in_words(test.p, is_bound=test.is_bound)}")
    axes.set(ylim=(0, 1.02), xlim=(-0.04 * end, 1.03 * end), ylabel=analysis.endpoint)
    axes.set_xlabel("years" if analysis.unit in PER_YEAR else f"time ({analysis.unit})")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.tick_params(labelbottom=True)
    below.set_yticks(range(n_groups), [short(name, 18) for name in curves], fontsize=8)
    below.set(xticks=ticks, ylim=(n_groups - 0.4, -0.6))
    below.set_title("number at risk", loc="left", fontsize=8)
    below.tick_params(length=0, labelbottom=False)
    below.spines[:].set_visible(False)
    return figure


@styled
def hazard_ratios(analysis: SurvivalAnalysis, *, established: bool = False) -> Figure:
    terms = analysis.hazards
    colour_of = style.colours(analysis.classes, is_other_set=established)
    figure, axes = style.single(7, 1 + 0.26 * max(2, len(terms)))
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
