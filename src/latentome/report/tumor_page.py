"""The report on a cohort that a model was fitted on or applied to."""

from importlib.metadata import version

from latentome.data.calls import UNASSIGNED
from latentome.data.omics import OMICS
from latentome.discovery.structure import LEVEL
from latentome.errors import some
from latentome.report import tumor_figures as figures
from latentome.report.character_page import describe_character, describe_omics
from latentome.report.divisions import divisions_in_cut, show_divisions
from latentome.report.page import Page
from latentome.report.references import VQ_RIM_PAPER
from latentome.report.replication_page import describe_replication, describe_survival_order
from latentome.report.survival_page import describe_survival
from latentome.report.tumor_headline import headline, sizes_in_words
from latentome.tumors.analysis.established import Agreement, HeldOutAnchors
from latentome.tumors.analysis.result import UNCERTAIN_BELOW, CohortAnalysis


def describe_cohort(page: Page, found: CohortAnalysis) -> None:
    if found.is_training_data:
        _discovery(page, found)
    else:
        _prediction(page, found)
    describe_omics(page, found)
    if found.patient_map is not None:
        page.figure(
            "patient_map",
            figures.patient_map(found.patient_map),
            "Each dot is a patient. Near patients are alike in what was fitted.",
        )
    if found.agreement is not None and found.agreement.ami is not None:
        _established(page, found.agreement, found.held_out_anchors)
    if found.survival is not None:
        describe_survival(page, found.survival, found.established_survival)
        if not found.is_training_data:
            describe_survival_order(page, found.survival_order, found.survival.endpoint)
    if found.heatmap is not None:
        describe_character(page, found, found.heatmap)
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
    used = some(
        (f"{row.features:,} {OMICS[str(row.Index)].features} ({row.scale})" for row in method.omics.itertuples()),
        len(OMICS),
    )
    page.methods.append(
        f"Subtypes were found with Latentome {version('latentome')} (seed {method.seed}) in {used}. Features were "
        "standardised, expression on a log scale, and clipped at three standard deviations."
    )
    if method.is_integrated:
        page.methods.append(
            "Each omic's principal components were weighted by their correlation with their mean among a patient's "
            "neighbours in the other omics. An omic that a patient lacked was drawn from its "
            "distribution given the rest."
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
            "scaled Schoenfeld residuals. Rates are Kaplan-Meier estimates with log-log intervals, and "
            "concordance is Harrell's."
        )
        if found.survival.strata:
            page.methods.append(f"The Cox models were stratified by {some(found.survival.strata)}.")
    page.references.append(VQ_RIM_PAPER)
