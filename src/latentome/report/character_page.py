"""The parts of a cohort's report on its omics, and on what each subtype is."""

import pandas as pd

from latentome.data.omics import OMICS
from latentome.report import tumor_figures as figures
from latentome.report.page import Page
from latentome.report.words import listed, p_text, percent
from latentome.stats.testing import LARGEST_FDR
from latentome.tumors.analysis.alterations import LEAST_LOG_RATIO, Oncoprint, leading
from latentome.tumors.analysis.markers import LEAST_EFFECT, shown_markers
from latentome.tumors.analysis.result import CohortAnalysis

_CHANGES_LISTED = 5
_SETS_LISTED = 3


def describe_omics(page: Page, found: CohortAnalysis) -> None:
    omics = found.method.omics.rename(index=_title)
    if len(omics) > 1 or found.omic_support is not None:
        page.heading("The omics")
    if len(omics) > 1:
        if found.is_training_data and found.method.is_integrated:
            weights = listed(f"{name} {percent(weight)}" for name, weight in omics["weight"].items())
            page.finding(f"The omics weigh by what they share with each other: {weights}.")
        page.table(omics, "What the model reads.", formats={"weight": percent})
    if found.omic_support is not None:
        unfitted = [_title(name) for name in found.omic_support if name not in found.method.omics.index]
        independent = f"Only {listed(unfitted)} took no part in the fit, and can confirm it." if unfitted else ""
        page.table(
            found.omic_support.rename(columns=_title),
            "How well each omic alone tells the sides of each division apart: the AUC in held-out patients, where 0.5 "
            f"is chance and 1 is perfect. {independent}",
        )


def describe_character(page: Page, found: CohortAnalysis) -> None:
    if found.associations is None:
        return
    page.heading("What each subtype is")
    if found.heatmap is not None and found.markers is not None:
        page.figure(
            "marker_heatmap", figures.marker_heatmap(found.heatmap), "The markers of the table below, in each patient."
        )
        page.table(
            _markers(shown_markers(found.markers)),
            f"Each subtype's strongest markers here, with their distance from the other patients in standard "
            f"deviations (Cohen's d, from {LEAST_EFFECT}). An omic that was fitted has no p-values, since the subtypes "
            f"were found in it. Of any other, only what passes an FDR of {LARGEST_FDR:.0%} is shown.",
        )
    if found.alterations is not None and found.oncoprint is not None:
        _alterations(page, found.alterations, found.oncoprint)
    if found.enrichment is not None:
        enriched = found.enrichment[found.enrichment["fdr"] < LARGEST_FDR]
        page.table(
            enriched.groupby(["subtype", "direction"]).head(_SETS_LISTED),
            "Gene sets among each subtype's highest and lowest genes, against genes that are expressed as much. Genes "
            "of a set vary together, so take p as a ranking. gene_set_scores.csv has each patient's scores.",
            formats={"p": p_text, "fdr": p_text},
        )
        if enriched.empty:
            page.text("No gene set is enriched among any subtype's markers at a false discovery rate of 5%.")
    if found.clinical_table is not None and len(table := found.clinical_table.copy()) > 1:
        table.isetitem(table.shape[1] - 1, table.iloc[:, -1].map(p_text, na_action="ignore").astype(object))
        table.isetitem(0, table.iloc[:, 0].mask(table.iloc[:, 0].duplicated(), ""))
        page.table(
            table,
            "Clinical features by subtype. Shares are of the patients who have a value. p is by Kruskal and Wallis for "
            "numbers, and by permutation for categories.",
            names_are_data=True,
        )
    page.table(
        found.associations,
        "How closely the subtypes follow each clinical or technical column. Strength runs from 0 to 1.",
        formats={"p": p_text, "fdr": p_text},
    )


def _markers(markers: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (subtype, omic), own in markers.groupby(["subtype", "modality"], sort=False):
        texts = own["name"] + own["effect"].map(" ({:.1f})".format)
        sides = (", ".join(texts[own["direction"] == side]) for side in ("high", "low"))
        rows.append([subtype, _title(omic), *sides])
    return pd.DataFrame(rows, columns=["subtype", "omic", "high", "low"])


def _alterations(page: Page, table: pd.DataFrame, oncoprint: Oncoprint) -> None:
    rich = leading(table, _CHANGES_LISTED)
    shown = "what the subtypes are rich in" if len(rich) else "the commonest changes. No subtype is rich in any"
    page.figure(
        "oncoprint",
        figures.oncoprint(oncoprint),
        f"Each column is a patient. The rows are {shown}. A gain or loss is a call of at least 1 or a log ratio "
        f"of {LEAST_LOG_RATIO}; a call of 2 is also an amplification or a deep deletion.",
    )
    n_alike = table.groupby(["subtype", "change", "leader"]).size() - 1
    rows = [
        {
            "subtype": row.subtype,
            "change": f"{row.feature.removeprefix(OMICS[row.modality].prefix)} {row.change}",
            "genes that go with it": n_alike[row.subtype, row.change, row.feature],
            "in the subtype": row.inside,
            "in the rest": row.outside,
            "odds ratio": row.odds_ratio,
            "FDR": row.fdr,
        }
        for row in rich.itertuples()
    ]
    page.table(
        pd.DataFrame(rows).dropna(axis=1, how="all"),
        "The changes that each subtype is richest in, by Fisher's test. An omic that was fitted has no FDR. A subtype "
        "with many mutations is rich in those of long genes too. alterations.csv has them all.",
        formats={"in the subtype": percent, "in the rest": percent, "FDR": p_text},
    )


def _title(name: str) -> str:
    return OMICS[name].title
