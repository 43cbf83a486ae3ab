"""`VQRIM`, the model for tumour cohorts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import asdict, fields
from typing import Any, Self

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.calls import UNASSIGNED, Annotations, call_columns
from latentome.data.classes import Classes, established_labels
from latentome.data.columns import as_text, require_column
from latentome.data.copies import report_copies
from latentome.data.omics import values_of
from latentome.data.outcomes.find import require_outcome
from latentome.discovery import single
from latentome.discovery.classifier import Classifier
from latentome.discovery.ensemble import Ensemble
from latentome.discovery.placement import Placement, levels_of
from latentome.discovery.recutting import Recuttable
from latentome.discovery.single import SingleNetwork
from latentome.discovery.tree import Tree
from latentome.errors import InputError, counted, require_count, some
from latentome.progress import note, warn
from latentome.store.models import SavedModel
from latentome.training.model import Model
from latentome.training.runtime import limited_threads, one_thread, pick_device
from latentome.tumors.adapting import adapted, is_centred, require_usual_mix
from latentome.tumors.fitted import Calls, Fitted, leaf_means
from latentome.tumors.memory import LabelCounts, Risks
from latentome.tumors.placing import placement_of
from latentome.tumors.preparation.choosing import offered_omics
from latentome.tumors.preparation.features import Preparation, Prepared
from latentome.tumors.preparation.outliers import prepared_without_outliers
from latentome.tumors.preparation.training_rows import fit_to_learn_from, with_noise
from latentome.tumors.separation import describe_separation, touching_leaves
from latentome.tumors.settings import LEAST_PATIENTS, FitOptions, Settings

_MOST_FOR_ONE_THREAD = 2000
# Of a cohort, the share that may be unusual without saying anything of the whole.
_FEW = 0.2


class VQRIM(Model[Fitted], Recuttable):
    """Subtype discovery by vector quantisation and regularised information maximisation (Chen et al. 2022).

    An option that is left at None takes the preset's value.

    Parameters
    ----------
    n_subtypes
        Exactly this many. By default their number is found, and may be 1.
    usual_subtypes
        About how many slices a continuum is cut into; 4 by default. At 1, only supported divisions are made.
    preset
        "default", an ensemble, or "paper", the paper's single network.
    alpha
        The weight of certainty against even shares.
    weight_penalty
        Keeps the classifier simple.
    n_starting_classes
        The number of classes that each network begins with.
    max_epochs
        For each of the two stages of the paper's network.
    seed
        On a CPU, the same seed gives the same result.
    device
        "auto", "cpu" or "cuda", for the paper's network.
    n_threads
        By default one for each core, up to 8.
    """

    KIND = "VQRIM"
    _ROWS_ARE = "patients"

    def __init__(
        self,
        *,
        n_subtypes: int | None = None,
        usual_subtypes: int | None = None,
        preset: str = "default",
        alpha: float | None = None,
        weight_penalty: float | None = None,
        n_starting_classes: int | None = None,
        max_epochs: int | None = None,
        seed: int = 0,
        device: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        super().__init__(seed, device, n_threads)
        self.settings = Settings(
            n_subtypes=n_subtypes,
            usual_subtypes=usual_subtypes,
            preset=preset,
            alpha=alpha,
            weight_penalty=weight_penalty,
            n_starting_classes=n_starting_classes,
            max_epochs=max_epochs,
        )
        self.recipe = self.settings.recipe()

    def fit(
        self,
        cohort: AnnData,
        *,
        omics: Sequence[str] | None = None,
        batch_key: str | None = None,
        anchors_key: str | None = None,
        n_genes: int = 2000,
        keep_sex_genes: bool = False,
        pretrain: Sequence[AnnData] = (),
    ) -> Self:
        """Find subtypes. No clinical column takes part but those that are named here.

        Parameters
        ----------
        cohort
            Patients x features, as `read_cohort` gives them.
        omics
            The kinds to fit, such as ["mrna", "methylation"]; by default all. The others can describe the subtypes.
        batch_key
            The column of batches, whose means are removed.
        anchors_key
            A column of trusted labels, NaN where there is none. Those classes keep their names, and the rest are
            discovered.
        n_genes
            How many of the most variable features to use of each omic. Beside another omic, miRNA gets a tenth.
        keep_sex_genes
            Whether genes of the sex chromosomes may be used.
        pretrain
            Further cohorts for the first stage of the preset "paper".

        Returns
        -------
        VQRIM
            This model.
        """
        require_count("n_genes", n_genes, 10)
        kinds = None if omics is None else [omics] if isinstance(omics, str) else list(omics)
        values = values_of(cohort)
        is_copy = report_copies(values, cohort.obs_names, next(iter(offered_omics(cohort, kinds).values())))
        if is_copy.any():
            cohort = cohort[~is_copy].copy()
        if self.n_subtypes and self.n_subtypes > cohort.n_obs / 3:
            raise InputError(f"{cohort.n_obs} patients are too few for {self.n_subtypes} subtypes. Ask for fewer.")
        is_paper = self.settings.preset == "paper"
        if (pretrain and not is_paper) or (anchors_key is not None and is_paper):
            raise InputError("Pre-training needs the preset 'paper', and anchors need the preset 'default'.")
        if batch_key is not None:
            batch_key = require_column(cohort.obs, batch_key, "the batches")
        if anchors_key is not None:
            anchors_key = require_column(cohort.obs, anchors_key, "the anchors")
        options = FitOptions(batch_key, anchors_key, n_genes, keep_sex_genes, kinds)

        with limited_threads(self.n_threads) if is_paper else self._threads_for(cohort):
            cohort, preparation, prepared = prepared_without_outliers(cohort, options)
            is_used = fit_to_learn_from(preparation, prepared, is_paper=is_paper)
            if not is_used.all():
                note(f"{(~is_used).sum():,} patients lack too much to take part in finding the subtypes.")
            prepared = with_noise(preparation, prepared.take(np.flatnonzero(is_used)), self.seed)
            anchors = self._anchors(cohort.obs[is_used], anchors_key)
            classifier: Ensemble | SingleNetwork
            if is_paper:
                others = [preparation.standardised_within(other)[0].apply(other).features for other in pretrain]
                classifier = self._single_network(prepared.features, others)
                tree = Tree.flat(classifier.probabilities(prepared).argmax(axis=1))
            else:
                axes = preparation.directions
                classifier, tree = Ensemble.fit(
                    prepared.scores, axes, self.recipe, self.settings.rules(), anchors=anchors, seed=self.seed
                )
            placement = Placement.of(tree.divisions, classifier.choices(prepared), len(prepared.scores))
            self._fitted = Fitted(
                seed=self.seed,
                settings=self.settings,
                fit_options=options,
                preparation=preparation,
                classifier=classifier,
                tree=tree,
                anchor_names=anchors.names,
                touches=touching_leaves(tree, placement, prepared.scores),
                features=[part.omic.prefix + name for part in preparation.modalities for name in part.genes.names],
                means=leaf_means(preparation, prepared, tree, placement.leaves),
            )
        return self

    def embed(self, cohort: AnnData) -> np.ndarray:
        """Place the patients in the space in which the subtypes are told apart.

        Parameters
        ----------
        cohort
            Patients x features.

        Returns
        -------
        ndarray
            Patients x dimensions.
        """
        return self._classifier.embed(self.prepare(cohort))

    def predict_labels(self, cohort: AnnData) -> pd.DataFrame:
        """Give each patient a subtype.

        Parameters
        ----------
        cohort
            Patients x features.

        Returns
        -------
        DataFrame
            `label` (always the best subtype), `confidence`, `novelty` and `familiar`.
        """
        return self.call(cohort).table

    def predict_label_probabilities(self, cohort: AnnData) -> pd.DataFrame:
        """The probability of each subtype.

        Parameters
        ----------
        cohort
            Patients x features.

        Returns
        -------
        DataFrame
            Patients x subtypes.
        """
        return self.call(cohort).probabilities

    def predict_levels(self, cohort: AnnData) -> pd.DataFrame:
        """Give each patient its subtype in every cut of the tree.

        Parameters
        ----------
        cohort
            Patients x features.

        Returns
        -------
        DataFrame
            A column for each number of subtypes, from 2 up. Unfamiliar patients too have their best subtype.
        """
        return levels_of(self._tree, self.call(cohort).leaves, cohort.obs_names)

    def annotate(self, cohort: AnnData) -> None:
        """Write `obsm["X_latentome"]`, and columns of `obs` whose names start with latentome.

        Parameters
        ----------
        cohort
            Patients x features.
        """
        called = self.call(cohort)
        columns = call_columns({"label": called.table}, called.table["novelty"], called.table["familiar"].to_numpy())
        Annotations(columns, self._classifier.embed(called.prepared)).write_to(cohort)

    def adapt(self, cohort: AnnData) -> Self:
        """Adapt to another platform, by estimating each feature's offset and scale there, and the cohort's mix.

        A cohort whose values already fit the model leaves it as it is. One that does not vary as the training cohort
        did, because it is of another cancer or of too few subtypes, is refused.

        Parameters
        ----------
        cohort
            At least 20 patients of that platform.

        Returns
        -------
        VQRIM
            A new model.
        """
        values_of(cohort)
        if cohort.n_obs < LEAST_PATIENTS:
            raise InputError(f"Adapting needs at least {LEAST_PATIENTS} patients, and there are {cohort.n_obs}.")
        with self._threads_for(cohort):
            prepared = self.fitted.preparation.apply(cohort)
            misfit_share = np.mean((prepared.novelty > 1) | prepared.misfits.any(axis=1))
            if misfit_share <= _FEW and not is_centred(self.fitted, cohort):
                note("The cohort fits the model as it is, so there was nothing to adapt.")
                return self._changed()
            return self._changed(preparation=adapted(self.fitted, cohort), is_adapted=True)

    def remember_survival(
        self,
        cohort: AnnData,
        *,
        endpoint: str | None = None,
        time: str | None = None,
        event: str | None = None,
        max_follow_up: float | None = None,
    ) -> Self:
        """Keep how each subtype fared, for `analyse_cohort` to quote and to test in other cohorts. No call changes.

        Parameters
        ----------
        cohort
            The training cohort.
        endpoint, time, event, max_follow_up
            As for `analyse_survival`.

        Returns
        -------
        VQRIM
            A new model.
        """
        outcome = require_outcome(cohort.obs, endpoint=endpoint, time=time, event=event, max_follow_up=max_follow_up)
        leaves = self.call(cohort, is_training_data=True).assigned_leaves
        return self._changed(risks=Risks.of(outcome, leaves, self._tree))

    def remember_labels(self, cohort: AnnData, labels_key: str) -> Self:
        """Keep how many patients of each subtype have each established label, to describe it by. No call changes.

        Parameters
        ----------
        cohort
            The training cohort.
        labels_key
            The column of established labels.

        Returns
        -------
        VQRIM
            A new model.
        """
        labels = established_labels(cohort.obs, labels_key)
        leaves = self.call(cohort, is_training_data=True).assigned_leaves
        return self._changed(label_counts=LabelCounts.of(labels, leaves, self._tree))

    @classmethod
    def restored(cls, saved: SavedModel, *, device: str, n_threads: int | None) -> Self:
        fitted = saved.state(Fitted)
        model = cls(**asdict(fitted.settings), seed=fitted.seed, device=device, n_threads=n_threads)
        model._fitted = fitted
        return model

    def with_fit(self, fitted: Fitted) -> Self:
        """A new model with the same options."""
        return self._changed(**{part.name: getattr(fitted, part.name) for part in fields(fitted)})

    @property
    def n_subtypes(self) -> int | None:
        """The number of subtypes that was asked for, if any."""
        return self.settings.n_subtypes

    @property
    def alpha(self) -> float | None:
        """The weight of certainty against even shares that was asked for, if any."""
        return self.settings.alpha

    @property
    def subtypes(self) -> pd.DataFrame:
        """Each subtype's `patients` in the training cohort, whether it is `separate`, and what it `shades_into`."""
        return describe_separation(self._tree, self.fitted.sizes, self.fitted.touches)

    @property
    def omics(self) -> pd.DataFrame:
        """For each omic that the model reads: its number of `features`, their `scale`, and its `weight` in the fit."""
        return self.fitted.omics

    @property
    def evidence(self) -> pd.DataFrame:
        """Each K that was tried for a continuum: its `stability` under refits, its `penalty`, and if it was `chosen`.

        `branch` is the class of the tree that was cut into `slices`, and `separate_groups` the number of groups with
        gaps between them. `attrs["structure"]` is the cohort's distance from one Gaussian, in standard deviations,
        and `attrs["structure_p"]` its p-value.
        """
        if (found := self._classifier.evidence) is None:
            raise InputError("The preset 'paper' and a panel try no other K, and have no test for structure.")
        return found.table(self._tree.node_names)

    def prepare(self, cohort: AnnData, *, is_training_data: bool = False) -> Prepared:
        """The standardised features that the model reads, and their principal components."""
        values_of(cohort)
        # Where the platform is known to be the model's, a patient that does not fit is an outlier.
        is_own_platform = is_training_data or self.fitted.is_adapted
        with self._threads_for(cohort):
            prepared = self.fitted.preparation.apply(cohort, by_ranks=not is_own_platform)
        _report(self.fitted.preparation, prepared)
        return prepared

    def call(self, cohort: AnnData, *, is_training_data: bool = False) -> Calls:
        """Prepare the cohort and classify it, once for all that is made from its calls."""
        prepared = self.prepare(cohort, is_training_data=is_training_data)
        with limited_threads(self.n_threads):
            placement = placement_of(self.fitted, prepared)
        if not is_training_data and is_centred(self.fitted, cohort) and not self.fitted.was_fitted_on(placement.leaves):
            with self._threads_for(cohort):
                require_usual_mix(self.fitted, cohort, is_other_platform=prepared.is_by_ranks.mean() > 0.5)
        probabilities = pd.DataFrame(placement.probabilities(self._tree), cohort.obs_names, self._tree.names)
        return Calls(prepared, probabilities, placement.leaves)

    @property
    def _tree(self) -> Tree:
        return self.fitted.tree

    def _with_tree(self, tree: Tree) -> Self:
        return self._changed(tree=tree)

    @property
    def _classifier(self) -> Classifier:
        return self.fitted.classifier

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self.settings).items() if value is not None}

    def _contents(self) -> list[str]:
        fitted = self.fitted
        sizes = some((f"{name} ({size:,})" for name, size in zip(fitted.names, fitted.sizes, strict=True)), 12)
        contents = [f"subtypes ({len(fitted.names)}), with their training patients: {sizes}"]
        for modality in fitted.preparation.modalities:
            contents.append(f"{modality.name} features ({len(modality.genes):,}): {some(modality.genes.names)}")
        if fitted.anchor_names:
            contents.append(f"anchored: {some(fitted.anchored.values())}")
        if fitted.is_adapted:
            contents.append("adapted to another platform")
        return contents

    @contextmanager
    def _threads_for(self, cohort: AnnData) -> Iterator[None]:
        with limited_threads(self.n_threads), one_thread() if cohort.n_obs <= _MOST_FOR_ONE_THREAD else nullcontext():
            yield

    def _anchors(self, obs: pd.DataFrame, key: str | None) -> Classes:
        if key is None:
            return Classes.none(len(obs))
        labels = as_text(obs[key])
        sizes = labels.value_counts().drop(UNASSIGNED, errors="ignore")
        if (sizes < 2).any():
            warn(f"An anchored class needs two patients, so {some(sizes.index[sizes < 2])} of '{key}' is not one.")
        names = list(sizes.index[sizes >= 2])
        if not names or len(names) > (self.n_subtypes or len(obs) / 3):
            raise InputError(
                f"The column '{key}' has {len(names)} classes to anchor ({some(names)}). There must be at least one, "
                "and no more than there are subtypes."
            )
        return Classes(names, pd.Index(names).get_indexer(labels))

    def _single_network(self, features: np.ndarray, others: list[np.ndarray]) -> SingleNetwork:
        device = pick_device(self.device)
        generator = single.train_generator(
            np.vstack([features, *others]), n_epochs=self.settings.n_epochs, seed=self.seed, device=device
        )
        return SingleNetwork.fit(
            generator,
            features,
            n_classes=self.n_subtypes or self.recipe.n_classes,
            exactly=self.n_subtypes is not None,
            alpha=self.recipe.alpha,
            weight_penalty=self.recipe.weight_penalty,
            n_epochs=self.settings.n_epochs,
            seed=self.seed,
            device=device,
        )


def _report(preparation: Preparation, prepared: Prepared) -> None:
    n_rows = len(prepared.novelty)
    samples = counted(n_rows, "sample")
    for modality, n_misfits in zip(
        preparation.modalities, prepared.misfits.sum(axis=0)[preparation.places], strict=True
    ):
        if n_misfits:
            (warn if n_misfits > _FEW * n_rows else note)(
                f"The {modality.omic.title} of {n_misfits:,} of {samples} is far from the training data's, and was not "
                "used. For a cohort from another platform, try --adapt."
            )
    is_unfamiliar = prepared.novelty > 1
    if n_by_ranks := (prepared.is_by_ranks & ~is_unfamiliar).sum():
        (warn if n_by_ranks > _FEW * n_rows else note)(
            f"The values of {n_by_ranks:,} of {samples} do not fit the model as they are, as in another unit, study or "
            "platform, and were called from the ranks of their genes. That takes them to be of the model's cancer, "
            "which the command predict and analyse_cohort test in a cohort."
        )
    if is_unfamiliar.sum() > _FEW * n_rows:
        warn(
            f"The values of {is_unfamiliar.sum():,} of {samples} are unlike the training data and are left unassigned; "
            "so many put any other calls in doubt too. For a cohort of the same cancer, try --adapt."
        )
