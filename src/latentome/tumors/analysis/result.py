"""Everything that is found out about a cohort's subtypes, as one result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.classes import established_labels
from latentome.data.omics import MUTATIONS, columns_by_omic, have_omic, values_of
from latentome.discovery.placement import levels_of
from latentome.errors import InputError, some
from latentome.progress import note, warn
from latentome.tumors.analysis.alterations import Oncoprint
from latentome.tumors.analysis.associations import (
    BURDEN,
    artefacts,
    associations,
    look_alikes,
    mutation_burden,
    other_facts,
    technical_facts,
)
from latentome.tumors.analysis.character import Character
from latentome.tumors.analysis.clinical_table import clinical_table
from latentome.tumors.analysis.established import (
    Agreement,
    HeldOutAnchors,
    agreement_with,
    held_out_anchors,
)
from latentome.tumors.analysis.markers import shown_markers
from latentome.tumors.analysis.method import Method
from latentome.tumors.analysis.portraits import Portrait, portraits_from, remembered_portraits
from latentome.tumors.analysis.questions import Questions
from latentome.tumors.analysis.replication import SurvivalOrder, none_replicates, replication, survival_order
from latentome.tumors.analysis.survival import SurvivalAnalysis, survival_of
from latentome.tumors.analysis.views import ConsensusMatrix, MarkerHeatmap, PatientMap
from latentome.tumors.fitted import Calls
from latentome.tumors.model import VQRIM
from latentome.tumors.outlook import Outlook
from latentome.tumors.settings import FitOptions

UNCERTAIN_BELOW = 0.7
_UNREADABLE = "too few of the model's features have usable values"
_OTHER_CANCER = "the cohort may be of another cancer"
_LEAST_TO_DESCRIBE = 10
_MOST_TRACKS = 3
_MOST_TRACK_CLASSES = 8
# A permutation costs time in proportion to the patients.
_PERMUTED_LABELS = 20_000_000


@dataclass(frozen=True)
class CohortAnalysis:
    """What `analyse_cohort` returns. A part is None where the data does not allow it.

    Attributes
    ----------
    is_training_data
        As it was given.
    method
        The facts about the model that a methods section needs.
    calls
        For each patient: `label` (which may be "unassigned"), `confidence`, `best_label`, `novelty`, `familiar`,
        whether it was called `by_ranks`, and `why_unassigned`.
    probabilities
        Patients x subtypes.
    sizes
        The number of patients with each label.
    n_uncertain
        How many assigned patients have a confidence below 0.7.
    portraits
        For each subtype, in the training cohort: its commonest `labels`, its `high` and `low` features, its `changes`.
    training_outlook
        How each subtype fared in the training cohort, if the model remembers that.
    subtypes
        `VQRIM.subtypes`, which describes the training cohort.
    tree
        `VQRIM.tree`, likewise.
    levels
        `VQRIM.predict_levels`.
    evidence
        `VQRIM.evidence`, for the training cohort.
    replication
        For a new cohort: each subtype's `verdict`, and the measures behind it.
    survival_order
        For a new cohort: the subtypes' `risks` in training and here, and the `p` of a trend along the former.
    agreement
        With the established labels: their `column`, the `cross_table` and the `ami`.
    held_out_anchors
        The `calls` of the anchored patients by refits that lacked their labels, and their `accuracy`.
    omic_support
        For each division between subtypes: how well each omic alone tells its sides apart, as an AUC.
    markers
        The highest and the lowest features of each subtype in each omic. Only an omic that was not fitted has p-values.
    alterations
        Each mutation, gain and loss in each subtype, and whether the subtype `is_rich` in it. Likewise for p-values.
    enrichment, gene_set_scores
        The gene sets among the markers, and patients x sets.
    clinical_table
        The clinical features by subtype, as a paper's Table 1.
    associations
        How strongly the subtypes follow each clinical or technical column.
    artefacts
        For each subtype that a technical fact largely predicts, those facts.
    look_alikes
        For each subtype that other clinical columns nearly equal, those columns.
    survival
        By subtype.
    established_survival
        By established label.
    patient_map, heatmap, oncoprint, consensus
        The numbers behind the report's pictures.
    """

    is_training_data: bool
    method: Method
    calls: pd.DataFrame
    probabilities: pd.DataFrame
    sizes: pd.Series
    n_uncertain: int
    portraits: dict[str, Portrait]
    training_outlook: Outlook | None
    subtypes: pd.DataFrame
    tree: pd.DataFrame
    levels: pd.DataFrame
    evidence: pd.DataFrame | None
    replication: pd.DataFrame | None
    survival_order: SurvivalOrder | None
    agreement: Agreement | None
    held_out_anchors: HeldOutAnchors | None
    omic_support: pd.DataFrame | None
    markers: pd.DataFrame | None
    alterations: pd.DataFrame | None
    enrichment: pd.DataFrame | None
    gene_set_scores: pd.DataFrame | None
    clinical_table: pd.DataFrame | None
    associations: pd.DataFrame | None
    artefacts: dict[str, list[str]]
    look_alikes: dict[str, list[str]]
    survival: SurvivalAnalysis | None
    established_survival: SurvivalAnalysis | None
    patient_map: PatientMap | None
    heatmap: MarkerHeatmap | None
    oncoprint: Oncoprint | None
    consensus: ConsensusMatrix | None


def analyse_cohort(
    model: VQRIM,
    cohort: AnnData,
    *,
    is_training_data: bool,
    labels_key: str | None = None,
    covariates: Sequence[str] = (),
    strata: Sequence[str] = (),
    reference: str | Sequence[str] = (),
    times: Sequence[float] = (),
    endpoint: str | None = None,
    time: str | None = None,
    event: str | None = None,
    max_follow_up: float | None = None,
    gene_sets: Mapping[str, Sequence[str]] | None = None,
) -> CohortAnalysis:
    """Call a cohort's patients, and find out all that the command line reports about them.

    Parameters
    ----------
    model
        A fitted model.
    cohort
        Patients x features, with the clinical columns in `obs`. It is not changed.
    is_training_data
        Whether the model was fitted on this cohort. If so, any anchors are checked by refits; if not, the subtypes'
        replication is.
    labels_key
        The column of established labels, if it has no usual name such as "subtype".
    covariates, strata, reference, times, endpoint, time, event, max_follow_up
        As for `analyse_survival`. The endpoint "none" leaves survival out.
    gene_sets
        The genes of each set, for enrichment and scores.

    Returns
    -------
    CohortAnalysis
    """
    cohort = with_any_of(cohort, list(model.omics.index))
    questions = Questions.of(
        cohort,
        anchors_key=_fit_options(model).anchors_key if is_training_data else None,
        labels_key=labels_key,
        covariates=covariates,
        strata=strata,
        reference=reference,
        times=times,
        endpoint=endpoint,
        time=time,
        event=event,
        max_follow_up=max_follow_up,
        gene_sets=gene_sets,
    )
    return answer(model, cohort, questions, is_training_data=is_training_data)


def with_any_of(cohort: AnnData, kinds: Sequence[str]) -> AnnData:
    """Without the patients who have only omics that take no part in the calls."""
    values = values_of(cohort)
    has_omics = [have_omic(values, columns) for omic, columns in columns_by_omic(cohort).items() if omic.name in kinds]
    if not has_omics or (has_any := np.any(has_omics, axis=0)).all() or not has_any.any():
        return cohort
    lacking = cohort.obs_names[~has_any]
    note(f"Left out {len(lacking):,} patients who have no {' or '.join(kinds)} ({some(lacking, 3)}).")
    return cohort[has_any].copy()


def answer(model: VQRIM, cohort: AnnData, questions: Questions, *, is_training_data: bool) -> CohortAnalysis:
    fitted = model.fitted
    reference = questions.adjustment.reference
    if reference is not None and reference not in fitted.names:
        raise InputError(f"There is no subtype '{reference}' to be the reference. There are {some(fitted.names, 20)}.")
    anchors_key = held_out = None
    if is_training_data and (anchors_key := _fit_options(model).anchors_key) is not None:
        held_out = held_out_anchors(model, cohort, _fit_options(model), anchors_key)

    called = model.call(cohort, is_training_data=is_training_data)
    has_subtypes = len(fitted.names) > 1
    why_unassigned = _why_unassigned(called, is_training_data=is_training_data)
    replicated = None
    if has_subtypes and not is_training_data and cohort.n_obs >= _LEAST_TO_DESCRIBE:
        replicated = replication(fitted, cohort, called)
        if none_replicates(replicated):
            # Ranks can hardly tell a related cancer from another platform, and the cohort has now told.
            called = called.without_calls_by_ranks()
            why_unassigned = why_unassigned.mask(why_unassigned.isna() & called.assigned.isna(), _OTHER_CANCER)
    labels = called.labels
    assigned = called.assigned
    has_evidence = is_training_data and fitted.classifier.evidence is not None
    has_enough = assigned.count() >= _LEAST_TO_DESCRIBE

    agreement = None
    if has_subtypes and questions.established is not None:
        agreement = agreement_with(cohort, questions.established, labels, held_out)

    character = Character()
    shown = associated = described = heatmap = survival = established_survival = None
    technical_subtypes = {}
    equalled = {}
    if has_enough and assigned.nunique() > 1:
        character = Character.of(fitted, cohort, called, questions.gene_sets)
        technical = technical_facts(cohort, fitted.preparation.batch_key)
        # Labels that were anchors agree with the subtypes by construction.
        circular = [anchors_key, questions.established] if anchors_key else []
        clinical = cohort.obs.drop(columns=circular, errors="ignore")
        associated = associations(labels, clinical, technical)
        facts = pd.concat([other_facts(clinical, technical), mutation_burden(cohort)], axis=1)
        described = clinical_table(
            assigned, facts, untested=[] if MUTATIONS.name not in fitted.omics.index else [BURDEN]
        )
        technical_subtypes = artefacts(labels, technical)
        # That the subtypes match the established labels is a finding of its own.
        unlabelled = cohort.obs.drop(columns=[anchors_key, questions.established], errors="ignore")
        equalled = look_alikes(labels, unlabelled, technical)
        if character.markers is not None and len(shown := shown_markers(character.markers)):
            heatmap = MarkerHeatmap.of(cohort, called, shown, _tracks(cohort.obs, associated, questions.established))
        survival, established_survival = _survival(cohort, labels, questions, model.seed)

    calls = called.table.assign(label=labels, best_label=called.table["label"])
    calls["by_ranks"] = called.prepared.is_by_ranks
    calls["why_unassigned"] = why_unassigned
    if is_training_data and has_enough:
        by_label = None if agreement is None else agreement.cross_table
        portraits = portraits_from(fitted.names, shown, by_label, character.alterations)
    else:
        portraits = remembered_portraits(fitted)
    order = None
    if replicated is not None and survival is not None and questions.outcome is not None:
        order = survival_order(fitted, called, questions.outcome)
    has_map = cohort.n_obs >= _LEAST_TO_DESCRIBE
    return CohortAnalysis(
        is_training_data=is_training_data,
        method=Method.of(fitted, called.prepared),
        calls=calls[["label", "confidence", "best_label", "novelty", "familiar", "by_ranks", "why_unassigned"]],
        probabilities=called.probabilities,
        sizes=labels.value_counts(sort=False),
        n_uncertain=int((calls["familiar"] & (calls["confidence"] < UNCERTAIN_BELOW)).sum()),
        portraits=portraits,
        training_outlook=None if fitted.risks is None else fitted.risks.outlook(fitted.tree),
        subtypes=model.subtypes,
        tree=model.tree,
        levels=levels_of(fitted.tree, called.leaves, cohort.obs_names),
        evidence=model.evidence if has_evidence else None,
        replication=replicated,
        survival_order=order,
        agreement=agreement,
        held_out_anchors=held_out,
        omic_support=character.omic_support,
        markers=character.markers,
        alterations=character.alterations,
        enrichment=character.enrichment,
        gene_set_scores=None if questions.gene_sets is None else questions.gene_sets.scores(cohort),
        clinical_table=described,
        associations=associated,
        artefacts=technical_subtypes,
        look_alikes=equalled,
        survival=survival,
        established_survival=established_survival,
        patient_map=PatientMap.of(cohort, called, questions.established) if has_map else None,
        heatmap=heatmap,
        oncoprint=character.oncoprint,
        consensus=ConsensusMatrix.of(model, called) if has_evidence and has_subtypes else None,
    )


def _why_unassigned(called: Calls, *, is_training_data: bool) -> pd.Series:
    why = f"the values are unlike those of the {'other' if is_training_data else 'training'} patients"
    reasons = pd.Series(np.where(np.isinf(called.prepared.novelty), _UNREADABLE, why), called.table.index, object)
    return reasons.mask(called.table["familiar"])


def _fit_options(model: VQRIM) -> FitOptions:
    if model.fitted.fit_options is None:
        raise InputError(
            "This model was saved without the options of its fit, which an analysis of its own training cohort needs. "
            "Fit it again."
        )
    return model.fitted.fit_options


def _tracks(obs: pd.DataFrame, associated: pd.DataFrame, established: str | None) -> list[str]:
    """The established labels, and the most strongly associated columns that a strip of colours can show."""
    clinical = [name for name in associated.index if name in obs and name != established]
    simple = [name for name in clinical if obs[name].nunique() <= _MOST_TRACK_CLASSES or obs[name].dtype.kind == "f"]
    return [name for name in (established, *simple[:_MOST_TRACKS]) if name]


def _survival(
    cohort: AnnData, labels: pd.Series, questions: Questions, seed: int
) -> tuple[SurvivalAnalysis | None, SurvivalAnalysis | None]:
    """By subtype, and by established label."""
    if questions.outcome is None:
        return None, None
    n_permutations = min(9999, max(999, _PERMUTED_LABELS // cohort.n_obs - 1))
    established = None if questions.established is None else established_labels(cohort.obs, questions.established)
    ours = survival_of(
        questions.outcome, labels, questions.adjustment, questions.times, established, n_permutations, seed
    )
    if ours is None:
        warn("Survival was not compared: fewer than two subtypes have follow-up, or there is no event.")
    if ours is None or established is None:
        return ours, None
    return ours, survival_of(
        questions.outcome,
        established,
        replace(questions.adjustment, reference=None),
        questions.times,
        None,
        n_permutations,
        seed,
    )
