"""The part of a report on cells that compares a study's samples and conditions."""

from importlib.metadata import version

import pandas as pd

from latentome.cells.analysis.design import Samples
from latentome.cells.analysis.expression import LEAST_CELLS
from latentome.cells.analysis.study import Study
from latentome.errors import some
from latentome.report import study_figures as figures
from latentome.report.page import Page
from latentome.report.study_figures import LARGEST_FDR
from latentome.report.style import p_text

_MOST_SAMPLES_DRAWN = 100
_FEATURES_LISTED = 6


def describe_study(page: Page, samples: Samples | None, study: Study | None) -> None:
    if samples is not None:
        page.heading("Samples")
        page.figure(
            "proportions",
            figures.proportions(samples.cell_counts.head(_MOST_SAMPLES_DRAWN)),
            "The make-up of each sample. cell_counts.csv has the numbers, and pseudobulk.csv the summed raw counts.",
        )
    if study is None:
        return
    page.heading("Between the conditions")
    if study.confounded_with is not None:
        page.findings.append(
            f"The conditions are confounded with '{study.confounded_with}', so no test can tell the two apart. Any "
            "difference below may be that of the batches."
        )
    _proportions(page, study)
    if study.expression is not None:
        _expression(page, study.expression)


def _proportions(page: Page, study: Study) -> None:
    tests = study.proportions
    donors = ", ".join(f"{count} {condition}" for condition, count in tests.attrs["donors"].items())
    adjusted = f"; adjusted for {some(study.covariates)}" if study.covariates else ""
    differing = [f"{name} (FDR {p_text(fdr)})" for name, fdr in tests["fdr"].items() if fdr < LARGEST_FDR]
    verdict = f"the share of {some(differing)} differs" if differing else "no type's share differs"
    page.findings.append(
        f"Between the conditions (donors: {donors}{adjusted}), {verdict} at a false discovery rate of 5%."
    )
    page.figure(
        "shares_by_condition",
        figures.shares_by_condition(study.shares),
        "Each dot is a donor, and a line joins a pair.",
    )
    page.table(
        tests,
        "Mean shares, and their adjusted difference with its 95% interval. Shares sum to one, so a rise in one type "
        f"lowers the others. {study.n_left_out:,} unassigned or doubtful cells take no part in the tests.",
        names_are_data=True,
    )


def _expression(page: Page, table: pd.DataFrame) -> None:
    changed = table[table["fdr"] < LARGEST_FDR]
    n_types = table["type"].nunique()
    if changed.empty:
        page.findings.append(f"No gene or protein changes in the {n_types} types that could be tested.")
    else:
        counts = changed.groupby("type")["feature"].nunique().sort_values(ascending=False)
        listed = some(f"{name} {count:,}" for name, count in counts.items())
        page.findings.append(
            f"Genes or proteins change in {len(counts)} of the {n_types} types that could be tested: {listed}."
        )
    rows = []
    for (name, contrast, modality), own in table.groupby(["type", "contrast", "modality"]):
        sides = [own["feature"][(own["fdr"] < LARGEST_FDR) & (sign * own["log2_fold_change"] > 0)] for sign in (1, -1)]
        rows.append(
            [
                name,
                contrast,
                modality,
                own["donors"].iloc[0],
                len(own),
                *(some(side, _FEATURES_LISTED) for side in sides),
            ]
        )
    page.table(
        pd.DataFrame(rows, columns=["type", "contrast", "of", "donors", "tested", "up", "down"]),
        "What changes at a false discovery rate of 5%, the surest first. expression.csv has every test.",
    )
    page.figure(
        "volcanoes",
        figures.volcanoes(table),
        "Each dot is a gene, and each triangle a protein. Those in colour change.",
    )


def study_methods(study: Study) -> list[str]:
    adjusted = f", adjusted for {some(study.covariates, 20)}" if study.covariates else ""
    methods = [
        f"Proportions were compared on each donor's arcsine square-root shares by a linear model{adjusted}, with a "
        "random "
        "intercept for any donor with several conditions, and Benjamini-Hochberg correction."
    ]
    if study.expression is not None:
        methods.append(
            f"Raw counts were summed by donor, condition and type, where there were {LEAST_CELLS} cells, and "
            "compared with "
            f"PyDESeq2 {version('pydeseq2')}{adjusted}. Wald statistics were referred to a t distribution, with "
            "Benjamini-Hochberg correction over all tests."
        )
    return methods
