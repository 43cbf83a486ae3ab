"""The methods paragraph of a cohort's report, written to go into a paper as it is."""

from dataclasses import asdict
from importlib.metadata import version

from latentome.data.omics import OMICS
from latentome.discovery.single import N_EPOCHS
from latentome.discovery.structure import LEVEL
from latentome.errors import counted
from latentome.report.page import Page
from latentome.report.references import VQ_RIM_PAPER
from latentome.report.words import listed
from latentome.tumors.analysis.method import Method
from latentome.tumors.analysis.result import CohortAnalysis
from latentome.tumors.analysis.survival import SurvivalAnalysis

_OPTIONS = {"alpha": "alpha", "weight_penalty": "a weight penalty", "n_starting_classes": "a starting K"}


def describe_methods(page: Page, found: CohortAnalysis) -> None:
    method = found.method
    software = f"Latentome {version('latentome')}"
    features = listed(
        f"{row.features:,} {OMICS[str(row.Index)].features} ({row.scale})" for row in method.omics.itertuples()
    )
    if found.is_training_data:
        page.methods.append(f"Subtypes were sought with {software} (seed {method.seed}) in {features}.")
        page.methods += _training(method)
    else:
        page.methods += [
            f"A saved model was applied to {counted(len(found.calls), 'patient')} with {software}, without retraining.",
            *_inferred(found),
            f"The model had been trained on a cohort of {method.n_training_patients:,} patients, with seed "
            f"{method.seed}, in {features}, as follows.",
            *_training(method),
        ]
    if found.replication is not None:
        page.methods.append(
            "Replication was judged by the correlation of each subtype's gene effects with those in training, and by "
            "its match with the classes of a separate clustering of the new patients, which changed no call."
        )
    if found.survival is not None:
        page.methods += _survival(found.survival)
    page.references.append(VQ_RIM_PAPER)


def _inferred(found: CohortAnalysis) -> list[str]:
    method = found.method
    sentences = []
    if method.is_adapted:
        sentences.append(
            "Each feature's offset and scale had been estimated on this platform, with its mix of subtypes."
        )
    if method.n_features_inferred:
        sentences.append(
            f"Of the model's features, {method.n_features_inferred:,} were missing in most patients, and were "
            "inferred from the others."
        )
    if n_by_ranks := found.calls["by_ranks"].sum():
        sentences.append(
            f"For {counted(n_by_ranks, 'patient')} whose values did not fit as they were, the genes' ranks were mapped "
            "to the training distribution, and read by a factor model that allows an offset for each gene."
        )
    if method.n_patients_lacking_omics:
        sentences.append(
            f"For {counted(method.n_patients_lacking_omics, 'patient')}, a missing omic was inferred from the others."
        )
    return [*sentences, "Patients unlike the training cohort were left unassigned."]


def _training(method: Method) -> list[str]:
    sentences = ["Features were standardised, expression on a log scale, and clipped at three standard deviations."]
    if method.is_integrated:
        sentences.append(
            "Each omic's principal components were weighted by their correlation with their mean among a patient's "
            "neighbours in the other omics. An omic that a patient lacked was drawn from its distribution given the "
            "rest."
        )
    if method.batch_key is not None:
        sentences.append(f"The mean of each '{method.batch_key}' was removed.")
    sentences.append(_networks(method))
    if method.settings is not None and method.n_networks:
        given = asdict(method.settings)
        if options := [f"{words} of {given[name]:g}" for name, words in _OPTIONS.items() if given[name] is not None]:
            sentences.append(f"The options were {listed(options)}.")
    if method.n_networks > 1:
        sentences.append(_clustering(method))
    if method.is_recut:
        sentences.append("The classes were afterwards split or merged by the user.")
    if method.n_anchored:
        anchored = counted(method.n_anchored, "class", "classes")
        return [*sentences, f"Labels of {anchored} served as anchors; survival took no part."]
    return [*sentences, "Neither survival nor established labels took part."]


def _networks(method: Method) -> str:
    if not method.n_networks:
        return "The genes are a panel, on which logistic regressions mimic a VQ-RIM model (Chen et al. 2022)."
    if method.n_networks > 1:
        return (
            f"{method.n_networks} VQ-RIM networks (Chen et al. 2022) were each trained on a random share of the "
            "patients and features."
        )
    length = ""
    if method.settings is not None:
        published = "as published" if method.settings.n_epochs == N_EPOCHS else f"the paper has {N_EPOCHS}"
        length = f" for {counted(method.settings.n_epochs, 'epoch')} in each stage ({published})"
    return f"One VQ-RIM network (Chen et al. 2022) was trained{length}."


def _clustering(method: Method) -> str:
    if method.settings is None:
        return "Their outputs were clustered by k-means."
    if method.n_subtypes_asked:
        return "Their outputs were clustered by k-means into the number of subtypes that was given."
    return (
        "The patients were divided at gaps, and where refits reproduced classes that lie well apart. Large groups "
        f"that differed from one Gaussian (p ≤ {LEVEL:g}) were sliced by k-means on the networks' outputs, with a "
        f"preference for about {method.settings.rules().usual_classes} subtypes in all."
    )


def _survival(survival: SurvivalAnalysis) -> list[str]:
    pairs = ""
    if len(survival.pairs) > 1:
        pairs = f" ({survival.n_pair_permutations:,} for each pair of subtypes, with Holm's correction)"
    sentences = [
        f"Survival was compared by the log-rank test with {survival.log_rank.n_permutations:,} permutations{pairs}. "
        "Rates are Kaplan-Meier estimates with log-log intervals."
    ]
    if len(survival.gains):
        strata = f", stratified by {listed(survival.strata)}," if survival.strata else ""
        sentences.append(
            f"Cox regression{strata} used Efron's rule for ties. Proportional hazards were checked on scaled "
            "Schoenfeld residuals, and concordance is Harrell's."
        )
    return sentences
