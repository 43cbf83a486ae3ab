"""From the analysis of a cohort to the tables and the report."""

from latentome.report.tumor_page import describe_cohort
from latentome.tumors.analysis.result import CohortAnalysis
from latentome.tumors.analysis.survival import SurvivalAnalysis
from latentome.workflows.run import Run


def write_results(run: Run, analysis: CohortAnalysis) -> list[str]:
    """Returns the findings."""
    calls = analysis.calls.join(analysis.probabilities.add_prefix("probability "))
    run.write("subtypes", calls.rename_axis("sample"))
    run.write("tree", analysis.tree)
    if not analysis.levels.empty:
        run.write("levels", analysis.levels.add_prefix("K = ").rename_axis("sample"))
    run.write("k_evidence", analysis.evidence)
    run.write("replication", analysis.replication)
    if analysis.survival_order is not None:
        run.write("survival_order", analysis.survival_order.risks.assign(trend_p=analysis.survival_order.p))
    run.write("omics", analysis.method.omics if len(analysis.method.omics) > 1 else None)
    run.write("omic_support", analysis.omic_support)
    run.write("markers", analysis.markers)
    run.write("alterations", analysis.alterations)
    run.write("clinical_table", analysis.clinical_table)
    if analysis.gene_set_scores is not None:
        run.write("gene_set_scores", analysis.gene_set_scores.rename_axis("sample"))
    run.write("enrichment", analysis.enrichment)
    if analysis.associations is not None and len(analysis.associations):
        run.write("associations", analysis.associations)
    if analysis.agreement is not None:
        run.write("cross_table", analysis.agreement.cross_table)
    _write_survival(run, "survival", analysis.survival)
    _write_survival(run, "established_survival", analysis.established_survival)

    page = run.page("Tumour subtypes" if analysis.is_training_data else "Tumour subtypes of new patients")
    describe_cohort(page, analysis)
    return page.write(run.remarks)


def _write_survival(run: Run, name: str, survival: SurvivalAnalysis | None) -> None:
    if survival is None:
        return
    run.write(name, survival.groups.assign(log_rank_p=survival.log_rank.p, concordance=survival.concordance))
    parts = {"rates": survival.rates, "pairs": survival.pairs, "hazards": survival.hazards, "gains": survival.gains}
    for part, table in parts.items():
        if len(table):
            run.write(f"{name}_{part}", table)
