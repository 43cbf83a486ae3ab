"""The report on a cohort that a model was fitted on or applied to."""

from latentome.data.omics import OMICS
from latentome.discovery.convention import LEAST_STABILITY
from latentome.discovery.structure import LEVEL
from latentome.errors import counted
from latentome.report import tumor_figures as figures
from latentome.report.calls_page import FEW_PATIENTS, describe_doubts, describe_each_call, list_patients
from latentome.report.character_page import describe_character, describe_omics
from latentome.report.divisions import divisions_in_cut, grounds_by_count, grounds_in_words, show_evidence, show_tree
from latentome.report.explorer import class_layer, explorer_data
from latentome.report.page import Page
from latentome.report.portraits import describe_subtypes
from latentome.report.replication_page import describe_replication, describe_survival_order, show_replication
from latentome.report.survival_page import describe_survival
from latentome.report.tumor_headline import headline, preference
from latentome.report.tumor_methods import describe_methods
from latentome.report.words import listed
from latentome.tumors.analysis.established import Agreement, HeldOutAnchors
from latentome.tumors.analysis.result import CohortAnalysis
from latentome.tumors.analysis.views import PatientMap

_DIVISIONS_NAMED = 6


def describe_cohort(page: Page, found: CohortAnalysis) -> None:
    _about(page, found)
    if found.is_training_data:
        _discovery(page, found)
    else:
        _prediction(page, found)
    if len(found.subtypes) > 1:
        _subtypes(page, found)
    if found.survival is not None:
        describe_survival(page, found.survival, found.established_survival)
        if not found.is_training_data:
            describe_survival_order(page, found.survival_order, found.survival.endpoint)
    describe_character(page, found)
    if found.agreement is not None and found.agreement.ami is not None:
        _established(page, found.agreement, found.held_out_anchors)
    if found.patient_map is not None:
        _map(page, found.patient_map)
    describe_omics(page, found)
    if len(found.calls) > FEW_PATIENTS:
        describe_doubts(page, found)
        _trust(page, found)
    describe_methods(page, found)
    list_patients(page, found)


def _about(page: Page, found: CohortAnalysis) -> None:
    method = found.method
    omics = listed(OMICS[name].title for name in method.omics.index)
    page.describe_data(counted(len(found.calls), "patient"))
    if found.is_training_data:
        page.describe_model(f"trained on the {omics} of these patients")
    else:
        adapted = ", and adapted to another platform" if method.is_adapted else ""
        page.describe_model(f"trained on the {omics} of {method.n_training_patients:,} patients{adapted}")
    page.about["Names"] = (
        "This page names patients; --no-names leaves them out" if page.has_names else "This page names no patient"
    )


def _discovery(page: Page, found: CohortAnalysis) -> None:
    divisions = divisions_in_cut(found.tree)
    page.finding(headline(found, divisions))
    if len(found.subtypes) == 1:
        return
    describe_subtypes(page, found, list(found.subtypes.index))
    if found.evidence is not None:
        is_brief = len(divisions) <= _DIVISIONS_NAMED
        page.finding(grounds_in_words(divisions) if is_brief else f"Their divisions: {grounds_by_count(divisions)}.")
    for subtype, facts in found.artefacts.items():
        page.finding(
            f"Subtype {subtype} follows {listed(facts, 5)}, so it may be technical. If that is a batch, remove it "
            "with --batch-key."
        )
    if found.look_alikes:
        equalled = "; ".join(f"{subtype} by {listed(columns, 3)}" for subtype, columns in found.look_alikes.items())
        page.finding(
            f"A clinical column alone tells nearly all the patients of some subtypes: {equalled}. If it records how "
            "samples were collected or handled, the subtype may be technical: remove that with --batch-key."
        )


def _prediction(page: Page, found: CohortAnalysis) -> None:
    if len(found.subtypes) == 1:
        page.finding("The model has no subtypes: it found its training cohort to be one group.")
        return
    if len(found.calls) <= FEW_PATIENTS:
        describe_each_call(page, found)
    elif found.replication is None:
        page.finding(f"{len(found.calls)} patients are too few to tell whether the subtypes hold in their cohort.")
    else:
        describe_replication(page, found.replication)
    describe_subtypes(page, found, [name for name in found.subtypes.index if found.sizes[name]])
    if found.replication is not None:
        show_replication(page, found.replication)


def _subtypes(page: Page, found: CohortAnalysis) -> None:
    page.heading("How the subtypes divide")
    if not found.is_training_data:
        page.text(f"This is of the training cohort. {grounds_in_words(divisions_in_cut(found.tree))}")
    show_tree(page, found.tree, list(found.subtypes.index))
    if found.is_training_data:
        show_evidence(page, divisions_in_cut(found.tree))
        page.table(
            found.subtypes.assign(patients=found.sizes),
            "A subtype is separate if patients thin out between it and every other. Small subtypes can fail this "
            "test for want of patients.",
        )


def _established(page: Page, agreement: Agreement, held_out: HeldOutAnchors | None) -> None:
    page.heading("Against the established labels")
    page.text(
        f"The subtypes agree with the column '{agreement.column}' at {agreement.ami:.2f}, on a scale from 0 for chance "
        "to 1 for the same grouping (adjusted mutual information)."
    )
    if held_out is not None:
        page.finding(
            f"With their own labels held out, {held_out.accuracy:.0%} of the {len(held_out.calls):,} anchored "
            "patients are put in their class."
        )
        page.text("An anchored patient appears here with the call of a refit that lacked its label.")
    flow = figures.flow(agreement.subtypes, agreement.established)
    page.figure("flow", flow, "Subtypes (left) and established labels (right).")
    page.table(
        agreement.cross_table, "Patients by subtype (rows) and established label (columns).", names_are_data=True
    )


def _map(page: Page, view: PatientMap) -> None:
    colourings = {
        name: [
            class_layer(kind, labels, places, plane=plane, is_other_set=row > 0)
            for plane, (kind, places) in enumerate(view.planes.items())
        ]
        for row, (name, labels) in enumerate(view.colourings.items())
    }
    page.heading("Map of the patients")
    page.figure(
        "patient_map",
        figures.patient_map(view),
        "Each dot is a patient, on the principal components and by t-SNE. Near patients are alike in what was fitted.",
        explorer=explorer_data(list(view.planes.values()), colourings, view.patients if page.has_names else None),
    )


def _trust(page: Page, found: CohortAnalysis) -> None:
    method = found.method
    evidence = found.evidence if found.evidence is not None and len(found.evidence) > 1 else None
    assigned = found.probabilities[found.calls["familiar"]]
    has_calls = len(found.subtypes) > 1 and len(assigned) > 0
    if has_calls or evidence is not None:
        page.heading("How far to trust it")
    if evidence is not None:
        if method.settings is not None and not method.n_subtypes_asked:
            for sentence in preference(evidence, method.settings.rules().usual_classes):
                page.text(sentence)
        page.figure(
            "k_evidence",
            figures.k_evidence(evidence),
            "The numbers of slices that were tried where there is no gap. The best stability less the penalty for an "
            f"unusual number wins, if the patients differ from one Gaussian at p ≤ {LEVEL:g} and its stability is "
            f"at least {LEAST_STABILITY:g}.",
        )
    if found.consensus is not None:
        page.figure(
            "consensus_matrix",
            figures.consensus_matrix(found.consensus),
            "Patients against patients. Solid blocks are subtypes that every member of the ensemble finds.",
        )
    if has_calls:
        meaning = "the chance that a refit makes the same call"
        if method.n_networks == 1:
            meaning = "the network's own probability, which is not calibrated"
        elif not method.n_networks:
            meaning = "the panel's estimate of the full model's confidence"
        page.figure(
            "uncertain_calls",
            figures.uncertain_calls(assigned, has_names=page.has_names),
            f"Confidence is {meaning}. On the right are the least certain patients.",
        )
