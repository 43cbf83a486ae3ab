"""The report on a cohort that a model was fitted on or applied to."""

from importlib.metadata import version

import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.discovery.structure import LEAST_STRUCTURE
from latentome.errors import some
from latentome.report import tumor_figures as figures
from latentome.report.page import Page
from latentome.report.references import VQ_RIM_PAPER
from latentome.report.survival_page import describe_survival
from latentome.tumors.analysis.established import Agreement, HeldOutAnchors
from latentome.tumors.analysis.result import UNCERTAIN_BELOW, CohortAnalysis
from latentome.tumors.analysis.views import MarkerHeatmap

_ENOUGH_PATIENTS = 100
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
    if found.markers is not None and found.heatmap is not None:
        _character(page, found, found.markers, found.heatmap)
    _trust(page, found)
    _methods(page, found)


def _sizes(sizes: pd.Series) -> str:
    return some((f"{name} {count:,}" for name, count in sizes.items() if count), 12)


def _discovery(page: Page, found: CohortAnalysis) -> None:
    subtypes = found.subtypes
    n_patients = len(found.calls)
    page.heading("The subtypes")
    structure = None if found.evidence is None else found.evidence.attrs["structure"]
    if len(subtypes) == 1:
        why = "" if structure is None else ": they are no more clumped than draws from one Gaussian"
        page.findings.append(f"No subtypes were found among the {n_patients:,} patients{why}.")
        if n_patients < _ENOUGH_PATIENTS:
            page.findings.append(
                "So small a cohort shows only very distinct subtypes. To divide it all the same, set --subtypes."
            )
        return
    asked = "were asked for" if found.method.n_subtypes_asked else "were found"
    page.findings.append(f"{len(subtypes)} subtypes {asked} among {n_patients:,} patients ({_sizes(found.sizes)}).")
    separate = subtypes.index[subtypes["separate"]]
    if structure is not None and structure < LEAST_STRUCTURE and subtypes.attrs["continuum"]:
        page.findings.append(
            "The cohort gives no evidence of subtypes: it is no more clumped than one Gaussian, and these "
            "groups are arbitrary cuts."
        )
    elif subtypes.attrs["continuum"]:
        page.findings.append(
            "No gap divides the subtypes: they are slices of a continuum, and a patient near a border could as "
            "well be on its other side."
        )
    elif len(separate) == len(subtypes):
        page.findings.append("Each subtype is separated from all the others by a gap.")
    else:
        shading = [f"{name} into {others}" for name, others in subtypes["shades_into"].items() if others]
        start = f"A gap separates {some(separate, 8)} from the rest. The others" if len(separate) else "The subtypes"
        page.findings.append(f"{start} shade into their neighbours: {'; '.join(shading[:8])}.")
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


def _prediction(page: Page, found: CohortAnalysis) -> None:
    n_unassigned = found.sizes.get(UNASSIGNED, 0)
    page.heading("The calls")
    page.findings.append(f"The frozen model called {len(found.calls):,} patient(s): {_sizes(found.sizes)}.")
    if n_unassigned:
        page.findings.append(f"{n_unassigned:,} are unlike the training data and are left unassigned.")
    if found.method.is_adapted:
        page.findings.append(
            "The model was adapted to this platform, which assumes a mix of subtypes like that of the training cohort."
        )
    if found.replication is not None:
        page.table(
            found.replication,
            "Prevalence, and how the training cohort's markers hold here. Some agreement is built in, as the "
            "calls rest on these genes.",
        )
        same = found.replication["markers_in_same_direction"].dropna()
        if len(same):
            page.findings.append(
                f"Of each subtype's strongest markers, at least {same.min():.0%} point the same way here as in "
                "the training cohort."
            )
    page.table(found.calls.rename_axis("sample"), "The calls; subtypes.csv has them all.")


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
    if has_subtypes or found.evidence is not None:
        page.heading("How far to trust it")
    if found.evidence is not None:
        page.figure(
            "k_evidence",
            figures.k_evidence(found.evidence, len(found.subtypes)),
            f"The cohort stands {found.evidence.attrs['structure']:.1f} standard deviations from one Gaussian; from "
            f"{LEAST_STRUCTURE:g} on, it counts as having structure. Where no gaps settle K, the most stable one is "
            "chosen, with a preference for about four.",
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
    if method.n_networks == 1:
        page.methods.append("One VQ-RIM network (Chen et al.) was trained with the published settings.")
    else:
        page.methods.append(
            f"{method.n_networks} VQ-RIM networks (Chen et al.) were each trained on a random share of the patients "
            "and features, and their outputs were clustered by k-means. Unless it was given, the number of subtypes "
            "followed from a test against a single Gaussian, tests for gaps between groups, and stability under "
            "refitting with a preference for about four."
        )
    page.methods.append(
        f"Labels of {method.n_anchored} class(es) served as anchors; survival took no part."
        if method.n_anchored
        else "Neither survival nor established labels took part."
    )
    if not found.is_training_data:
        page.methods.append(
            "The model was applied to this cohort without retraining"
            + (", after standardising each gene within it." if method.is_adapted else ".")
        )
    if found.survival is not None:
        page.methods.append(
            f"Survival was compared by the log-rank test with {found.survival.log_rank.n_permutations:,} "
            "permutations, and by Cox regression with Efron's rule for ties; proportional hazards were checked on "
            "scaled Schoenfeld residuals."
        )
    page.references.append(VQ_RIM_PAPER)
