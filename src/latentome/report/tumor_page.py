"""The report on a cohort that a model was fitted on or applied to."""

from importlib.metadata import version

import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.discovery.structure import LEVEL
from latentome.errors import some
from latentome.report import tumor_figures as figures
from latentome.report.divisions import divisions_in_cut, show_divisions
from latentome.report.page import Page
from latentome.report.references import VQ_RIM_PAPER
from latentome.report.replication_page import describe_replication, describe_survival_order
from latentome.report.survival_page import describe_survival
from latentome.report.tumor_headline import headline, sizes_in_words
from latentome.tumors.analysis.established import Agreement, HeldOutAnchors
from latentome.tumors.analysis.result import UNCERTAIN_BELOW, CohortAnalysis
from latentome.tumors.analysis.views import MarkerHeatmap

_MARKERS_LISTED = 10


def describe_cohort(page: Page, found: CohortAnalysis) -> None:
    if found.is_training_data:
        _discovery(page, found)
    else:
        _prediction(page, found)
    if found.patient_map is not None:
        page.figure(
            "patient_map",
            figures.patient_map(found.patient_map),
            "Each dot is a patient. Near patients are alike in expression.",
        )
    if found.agreement is not None and found.agreement.ami is not None:
        _established(page, found.agreement, found.held_out_anchors)
    if found.survival is not None:
        describe_survival(page, found.survival, found.established_survival)
        if not found.is_training_data:
            describe_survival_order(page, found.survival_order, found.survival.endpoint)
    if found.markers is not None and found.heatmap is not None:
        _character(page, found, found.markers, found.heatmap)
    _trust(page, found)
    _methods(page, found)


def _discovery(page: Page, found: CohortAnalysis) -> None:
    subtypes = found.subtypes
    divisions = divisions_in_cut(found.tree)
    page.heading("The subtypes")
    page.findings.extend(headline(found, divisions))
    if len(outliers := found.calls.index[~found.calls["familiar"]]):
        page.findings.append(f"Outliers, unlike the rest of the cohort and left unassigned: {some(outliers, 10)}.")
    if len(subtypes) == 1:
        return
    for subtype, facts in found.artefacts.items():
        page.findings.append(
            f"Subtype {subtype} follows {some(facts)}, so it may be technical. If that is a batch, remove it "
            "with --batch-key."
        )
    if found.look_alikes:
        equalled = "; ".join(f"{subtype} by {some(columns, 3)}" for subtype, columns in found.look_alikes.items())
        page.findings.append(
            f"A clinical column alone tells nearly all the patients of some subtypes: {equalled}. If it records how "
            "samples were collected or handled, the subtype may be technical: remove that with --batch-key."
        )
    page.table(
        subtypes.assign(patients=found.sizes),
        "A subtype is separate if patients thin out between it and every other. Small subtypes can fail this "
        "test for want of patients.",
    )
    show_divisions(page, divisions)


def _prediction(page: Page, found: CohortAnalysis) -> None:
    n_unassigned = found.sizes.get(UNASSIGNED, 0)
    page.heading("The calls")
    page.findings.append(f"The frozen model called {len(found.calls):,} patient(s): {sizes_in_words(found.sizes)}.")
    if n_unassigned:
        page.findings.append(f"{n_unassigned:,} are unlike the training data and are left unassigned.")
    if n_by_ranks := (found.calls["by_ranks"] & found.calls["familiar"]).sum():
        page.findings.append(
            f"{n_by_ranks:,} were called from the ranks of their genes, as their values are not on the model's scale. "
            "That takes them to be of the model's cancer: a related one may get a call too."
        )
    if found.method.is_adapted:
        page.findings.append(
            "The model was adapted to this platform, with an estimate of the cohort's mix of subtypes."
        )
    page.table(found.calls.rename_axis("sample"), "The calls; subtypes.csv has them all.")
    if found.replication is not None:
        describe_replication(page, found.replication)


def _established(page: Page, agreement: Agreement, held_out: HeldOutAnchors | None) -> None:
    page.findings.append(
        f"Agreement with the established labels (column '{agreement.column}'): adjusted mutual information "
        f"{agreement.ami:.2f}, where 0 is chance and 1 is the same grouping."
    )
    page.heading("Against the established labels")
    if held_out is not None:
        page.findings.append(
            f"With their own labels held out, {held_out.accuracy:.0%} of the {len(held_out.calls):,} anchored "
            "patients are put in their class."
        )
        page.text("An anchored patient appears here with the call of a refit that lacked its label.")
    flow = figures.flow(agreement.subtypes, agreement.established)
    page.figure("flow", flow, "Subtypes (left) and established labels (right).")
    page.table(
        agreement.cross_table, "Patients by subtype (rows) and established label (columns).", names_are_data=True
    )


def _character(page: Page, found: CohortAnalysis, markers: pd.DataFrame, heatmap: MarkerHeatmap) -> None:
    page.heading("What each subtype is")
    page.figure("marker_heatmap", figures.marker_heatmap(heatmap), "The model's strongest markers of each subtype.")
    highest = markers.groupby("subtype").head(_MARKERS_LISTED)
    with_effects = highest["feature"] + highest["effect"].map(" ({:.1f})".format)
    listed = with_effects.groupby(highest["subtype"], sort=False).agg(", ".join)
    page.table(
        listed.rename_axis("subtype").to_frame("highest markers"),
        "Cohen's d against the other patients. There are no p-values: the subtypes were found in the same genes.",
    )
    if found.enrichment is not None:
        enriched = found.enrichment[found.enrichment["fdr"] < 0.05].groupby("subtype").head(5)
        page.table(
            enriched,
            "Gene sets among each subtype's highest markers. Genes of a set vary together, so take p as a ranking.",
        )
        if enriched.empty:
            page.text("No gene set is enriched among any subtype's markers at a false discovery rate of 5%.")
    if found.associations is not None:
        page.table(found.associations, "Association with each clinical or technical column; strength runs from 0 to 1.")


def _trust(page: Page, found: CohortAnalysis) -> None:
    has_subtypes = len(found.subtypes) > 1
    evidence = found.evidence if found.evidence is not None and len(found.evidence) > 1 else None
    if has_subtypes or evidence is not None:
        page.heading("How far to trust it")
    if evidence is not None:
        page.figure(
            "k_evidence",
            figures.k_evidence(evidence),
            "The numbers of slices that were tried where there is no gap. The best stability less the penalty for an "
            f"unusual number wins, if the patients differ from one Gaussian at p ≤ {LEVEL:g}.",
        )
    if found.consensus is not None:
        page.figure(
            "consensus_matrix",
            figures.consensus_matrix(found.consensus),
            "Patients against patients. Solid blocks are subtypes that every member of the ensemble finds.",
        )
    if has_subtypes:
        page.findings.append(
            f"{found.n_uncertain:,} calls ({found.n_uncertain / len(found.calls):.0%}) are uncertain, with a "
            f"confidence below {UNCERTAIN_BELOW}."
        )
        meaning = "the chance that a refit makes the same call"
        if found.method.n_networks == 1:
            meaning = "the network's own probability, which is not calibrated"
        elif not found.method.n_networks:
            meaning = "the panel's estimate of the full model's confidence"
        page.figure(
            "uncertain_calls",
            figures.uncertain_calls(found.probabilities),
            f"Confidence is {meaning}. On the right are the least certain patients.",
        )


def _methods(page: Page, found: CohortAnalysis) -> None:
    method = found.method
    used = " and ".join(
        f"{count:,} {name.replace('rna', 'RNA')} features ({kind})" for name, count, kind in method.features
    )
    page.methods.append(
        f"Subtypes were found with Latentome {version('latentome')} (seed {method.seed}) in {used}, standardised "
        "on a log scale and clipped at three standard deviations."
    )
    if method.batch_key is not None:
        page.methods.append(f"The mean of each '{method.batch_key}' was removed.")
    if not method.n_networks:
        page.methods.append("These are a panel, on which logistic regressions mimic a VQ-RIM model (Chen et al.).")
    elif method.n_networks == 1:
        page.methods.append("One VQ-RIM network (Chen et al.) was trained with the published settings.")
    else:
        page.methods.append(
            f"{method.n_networks} VQ-RIM networks (Chen et al.) were each trained on a random share of the patients "
            "and features. "
            + (
                "Their outputs were clustered by k-means into the number of subtypes that was given."
                if method.n_subtypes_asked
                else "The patients were divided at gaps, and where refits reproduced classes that lie well apart. "
                f"Large groups that differed from one Gaussian (p ≤ {LEVEL:g}) were sliced by k-means on the networks' "
                f"outputs, with a preference for about {method.usual_subtypes} subtypes in all."
            )
        )
    page.methods.append(
        f"Labels of {method.n_anchored} class(es) served as anchors; survival took no part."
        if method.n_anchored
        else "Neither survival nor established labels took part."
    )
    if not found.is_training_data:
        page.methods.append(
            "The model was applied to this cohort without retraining"
            + (", after estimating each gene's offset and scale in it." if method.is_adapted else ".")
        )
    if found.calls["by_ranks"].any():
        page.methods.append(
            "Patients that did not fit as they were had their genes' ranks mapped to the training distribution, and "
            "were placed by a factor model that allows an offset for each gene."
        )
    if found.survival is not None:
        page.methods.append(
            f"Survival was compared by the log-rank test with {found.survival.log_rank.n_permutations:,} "
            "permutations, and by Cox regression with Efron's rule for ties; proportional hazards were checked on "
            "scaled Schoenfeld residuals."
        )
    page.references.append(VQ_RIM_PAPER)
