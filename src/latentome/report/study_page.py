"""The part of a report on cells that compares a study's samples and conditions."""

import pandas as pd

from latentome.cells.analysis.design import Samples
from latentome.cells.analysis.study import Study
from latentome.errors import counted, some
from latentome.report import study_figures as figures
from latentome.report.page import Page
from latentome.report.words import listed, p_text, percent
from latentome.stats.testing import LARGEST_FDR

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
        page.finding(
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
    differing = [_change(str(name), row) for name, row in tests.iterrows() if row["fdr"] < LARGEST_FDR]
    left_out = f" Left out as unassigned or doubtful: {counted(study.n_left_out, 'cell')}." if study.n_left_out else ""
    verdict = f"the share of {listed(differing, 3)} differs" if differing else "no type's share differs"
    page.finding(
        f"Between the conditions (donors: {donors}{adjusted}), {verdict} at a false discovery rate of 5%.{left_out}"
    )
    page.figure(
        "shares_by_condition",
        figures.shares_by_condition(study.shares),
        "Each dot is a donor, and a line joins a pair.",
    )
    page.table(
        _with_intervals(tests),
        "Mean shares, and their adjusted difference in percentage points with its 95% interval. Shares sum to one, so "
        "a rise in one type lowers the others.",
        formats={f"share in {level}": percent for level in tests.attrs["donors"]} | {"p": p_text, "fdr": p_text},
        names_are_data=True,
    )


def _change(name: str, test: pd.Series) -> str:
    shares = test[test.index.str.startswith("share in ")]
    return f"{name} ({', '.join(percent(share) + level.removeprefix('share') for level, share in shares.items())})"


def _with_intervals(tests: pd.DataFrame) -> pd.DataFrame:
    """Each difference and the ends of its interval in one column."""
    table = tests.copy()
    for contrast in (name for name in tests if f"{name}, lower" in tests):
        ends = [table.pop(f"{contrast}, {end}") for end in ("lower", "upper")]
        points = 100 * pd.concat([tests[contrast], *ends], axis=1)
        table[contrast] = ["{:+.1f} ({:+.1f} to {:+.1f})".format(*row) for row in points.to_numpy()]
    return table


def _expression(page: Page, table: pd.DataFrame) -> None:
    changed = table[table["fdr"] < LARGEST_FDR]
    n_types = table["type"].nunique()
    if changed.empty:
        page.finding(f"No gene or protein changes in the {n_types} types that could be tested.")
    else:
        counts = changed.groupby("type")["feature"].nunique().sort_values(ascending=False)
        by_type = some(f"{name} {count:,}" for name, count in counts.items())
        page.finding(
            f"Genes or proteins change in {len(counts)} of the {n_types} types that could be tested: {by_type}."
        )
    rows = []
    for (name, contrast, modality), own in table.groupby(["type", "contrast", "modality"]):
        sides = [own["feature"][(own["fdr"] < LARGEST_FDR) & (sign * own["log2_fold_change"] > 0)] for sign in (1, -1)]
        rows.append(
            [
                name,
                contrast,
                "RNA" if modality == "rna" else modality,
                own["donors"].iloc[0],
                len(own),
                *(some(side, _FEATURES_LISTED) for side in sides),
            ]
        )
    page.table(
        pd.DataFrame(rows, columns=["type", "contrast", "measure", "donors", "tested", "up", "down"]),
        "What changes at a false discovery rate of 5%, the surest first. expression.csv has every test.",
    )
    page.figure(
        "volcanoes",
        figures.volcanoes(table),
        "Each dot is a gene, and each triangle a protein. Those in colour change.",
    )
