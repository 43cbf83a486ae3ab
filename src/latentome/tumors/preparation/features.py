"""From a cohort to standardised features and their principal components, one patient at a time."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from anndata import AnnData
from scipy import sparse

from latentome.data.classes import batches_of, known_batches
from latentome.data.genes import Genes, match_to_model
from latentome.data.keys import MIRNA, MODALITY, MRNA
from latentome.data.rows import pattern_numbers
from latentome.discovery.classifier import Rows
from latentome.errors import InputError, some
from latentome.progress import note, warn
from latentome.stats.components import principal_axes
from latentome.tumors.preparation.modality import Modality
from latentome.tumors.preparation.novelty import Novelty, explained_as_if_new
from latentome.tumors.preparation.sex_genes import is_sex_gene

LEAST_PATIENTS = 20
_N_AXES = 150
_AXES_THAT_EXPLAIN = 25
_GENES_PER_MIRNA = 10
_PATIENTS_PER_BATCH = 3
_LEAST_SHARE_OF_GENES = 0.3


@dataclass(frozen=True)
class Prepared(Rows):
    """`features` are centred, with what was not measured inferred; `is_measured` marks those that most rows have."""

    is_measured: np.ndarray
    novelty: np.ndarray

    def take(self, rows: np.ndarray) -> "Prepared":
        return replace(self, features=self.features[rows], scores=self.scores[rows], novelty=self.novelty[rows])


@dataclass(frozen=True)
class Preparation:
    """`axes` is (features, axes), with each axis's `variances`; `noise` is the variance of a feature beyond them.

    `columns` places the modalities' features among those of `axes`: all of them, until the model is adapted.
    """

    modalities: list[Modality]
    columns: np.ndarray
    batch_key: str | None
    batch_names: list[str]
    centre: np.ndarray
    axes: np.ndarray
    variances: np.ndarray
    noise: float
    novelty: Novelty
    # A patient with more of the genes unmeasured is left unassigned.
    most_missing: float = 0.7

    @classmethod
    def fit(cls, cohort: AnnData, *, batch_key: str | None, n_genes: int, keep_sex_genes: bool) -> "Preparation":
        values = values_of(cohort)
        kinds = modalities_of(cohort)
        genes = Genes.of(cohort.var)
        if cohort.n_obs < LEAST_PATIENTS:
            raise InputError(
                f"{cohort.n_obs} patients are too few to find subtypes in. Give at least {LEAST_PATIENTS}."
            )
        batches = batches_of(cohort.obs, batch_key, least_mean_size=_PATIENTS_PER_BATCH)
        left_out = is_sex_gene(cohort.var) & (not keep_sex_genes)
        if left_out.any():
            note(f"Left out {left_out.sum()} sex-chromosome genes ({some(cohort.var_names[left_out], 3)}).")
        modalities = [
            Modality.fit(name, values, np.flatnonzero((kinds == name) & ~left_out), genes, batches.codes, count)
            for name, count in ((MRNA, n_genes), (MIRNA, max(20, n_genes // _GENES_PER_MIRNA)))
            if (kinds == name).any()
        ]
        standard, _ = _standardised(modalities, cohort, batches.codes)
        centre = np.nanmean(standard, axis=0)
        standard -= centre
        features = np.nan_to_num(standard)
        # Zeros would set patients who lack a modality apart, so the axes are found again once those are filled.
        for _ in range(2 if np.isnan(standard).mean() > 0.01 else 1):
            axes, singular = principal_axes(features, _N_AXES)
            variances = singular**2 / len(features)
            n_explaining = min(_AXES_THAT_EXPLAIN, len(features) // 4, features.shape[1] // 4, len(singular))
            noise = max(1e-6, float(features.var(axis=0).sum() - variances[:n_explaining].sum()) / features.shape[1])
            features = _filled(standard, axes[:, :n_explaining], variances[:n_explaining], noise)
        return cls(
            modalities=modalities,
            columns=np.arange(len(centre)),
            batch_key=batch_key,
            batch_names=batches.names,
            centre=centre,
            axes=axes,
            variances=variances[:n_explaining],
            noise=noise,
            novelty=Novelty.fit(standard, explained_as_if_new(features, axes, n_explaining)),
        )

    def apply(self, cohort: AnnData) -> Prepared:
        standard, is_off_scale = self._centred(cohort)
        explaining = self.axes[:, : len(self.variances)]
        features = _filled(standard, explaining, self.variances, self.noise)
        novelty = self.novelty.of(standard, features @ explaining @ explaining.T)
        n_first = len(self.modalities[0].genes)
        missing_share = np.isnan(standard[:, self.columns[:n_first]]).mean(axis=1)
        novelty[missing_share > self.most_missing] = np.inf
        n_unfamiliar = (novelty > 1).sum()
        if (is_foreign := is_off_scale & (novelty > 1)).mean() > 0.5:
            raise InputError(
                f"The values of {some(cohort.obs_names[is_foreign], 3)} are on another scale or platform than the "
                "model's training data, and cannot be converted one sample at a time. For a whole cohort of the same "
                "kind of tumour, use --adapt (in Python, model.adapt)."
            )
        if n_unfamiliar > len(novelty) / 5:
            warn(
                f"{n_unfamiliar:,} of the {len(novelty):,} samples are unlike the training data and are left "
                "unassigned; so many put the other calls in doubt too. If this is the same kind of tumour on another "
                "platform, use --adapt."
            )
        return Prepared(
            features=features,
            scores=features.astype(float) @ self.axes,
            is_measured=np.isnan(standard).mean(axis=0) < 0.5,
            novelty=novelty,
        )

    def adapted(self, cohort: AnnData) -> "Preparation":
        """Each feature gets the mean and spread that it has in `cohort`."""
        if cohort.n_obs < LEAST_PATIENTS:
            raise InputError(
                f"Adapting needs a cohort of at least {LEAST_PATIENTS} patients, and there are {cohort.n_obs}."
            )
        modalities = list[Modality]()
        columns = []
        start = 0
        for modality in self.modalities:
            values = _values_for(modality, cohort, is_required=not modalities)
            if (~np.isnan(values).all(axis=1)).sum() >= LEAST_PATIENTS:
                own, kept = modality.adapted(values)
                modalities.append(own)
                columns.append(self.columns[start + kept])
            start += len(modality.genes)
        plain = replace(self, modalities=modalities, columns=np.concatenate(columns), batch_key=None, batch_names=[])
        standard = plain._centred(cohort)[0]
        explaining = self.axes[:, : len(self.variances)]
        explained = _filled(standard, explaining, self.variances, self.noise) @ explaining @ explaining.T
        return replace(plain, novelty=Novelty.fit(standard, explained))

    def _centred(self, cohort: AnnData) -> tuple[np.ndarray, np.ndarray]:
        batches = known_batches(cohort.obs, self.batch_key, self.batch_names)
        if self.batch_key is not None and (batches < 0).any():
            warn(
                f"{(batches < 0).sum():,} samples have no '{self.batch_key}' known to the model, and get no "
                "batch correction."
            )
        standard = np.full((cohort.n_obs, len(self.centre)), np.nan, np.float32)
        standard[:, self.columns], is_off_scale = _standardised(self.modalities, cohort, batches)
        return standard - self.centre, is_off_scale


def values_of(cohort: AnnData) -> np.ndarray:
    if not isinstance(cohort, AnnData) or cohort.X is None or not cohort.n_obs:
        raise InputError("A cohort must be an AnnData of patients x features. Read it with read_cohort.")
    values = np.asarray(cohort.X.toarray() if sparse.issparse(cohort.X) else cohort.X, np.float32)
    if np.isinf(values).any():
        raise InputError("The cohort holds infinite values, as the log of zero gives. Use log(x + 1), or NaN.")
    if not cohort.var_names.is_unique:
        raise InputError(
            f"The cohort repeats the genes {some(cohort.var_names[cohort.var_names.duplicated()])}. Merge them."
        )
    return values


def modalities_of(cohort: AnnData) -> np.ndarray:
    if MODALITY not in cohort.var:
        return np.full(cohort.n_vars, MRNA)
    return np.where(cohort.var[MODALITY].astype(str).str.lower() == MIRNA, MIRNA, MRNA)


def _values_for(modality: Modality, cohort: AnnData, *, is_required: bool) -> np.ndarray:
    """The cohort's values of the modality's features, NaN for those that it lacks."""
    values = values_of(cohort)
    offered = np.flatnonzero(modalities_of(cohort) == modality.name)
    if not is_required and not len(offered):
        warn(f"The model was fitted with {modality.name}, which the data lacks; it was inferred from the mRNA.")
        return np.full((cohort.n_obs, len(modality.genes)), np.nan, np.float32)
    what = "genes" if modality.name == MRNA else "miRNAs"
    places = match_to_model(
        modality.genes, Genes.of(cohort.var.iloc[offered]), least_share=_LEAST_SHARE_OF_GENES, what=what
    )
    if (places < 0).any():
        warn(
            f"The data lacks {(places < 0).sum():,} of the model's {len(places):,} {what}; they were inferred "
            "from the others."
        )
    return np.where(places >= 0, values[:, offered[places]], np.nan)


def _standardised(modalities: list[Modality], cohort: AnnData, batches: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    parts = [
        modality.standardise(_values_for(modality, cohort, is_required=place == 0), batches)
        for place, modality in enumerate(modalities)
    ]
    return np.hstack([part.values for part in parts]), np.any([part.is_off_scale for part in parts], axis=0)


def _filled(standard: np.ndarray, axes: np.ndarray, variances: np.ndarray, noise: float) -> np.ndarray:
    """What is NaN gets its expectation under probabilistic PCA, given the rest of its row."""
    is_missing = np.isnan(standard)
    filled = np.nan_to_num(standard)
    incomplete = np.flatnonzero(is_missing.any(axis=1))
    patterns = pattern_numbers(is_missing[incomplete])
    for rows in pd.Series(incomplete).groupby(patterns).indices.values():
        rows, missing = incomplete[rows], is_missing[incomplete[rows[0]]]
        precision = np.diag(1 + noise / variances) - axes[missing].T.astype(float) @ axes[missing]
        filled[np.ix_(rows, missing)] = np.linalg.solve(precision, (filled[rows] @ axes).T).T @ axes[missing].T
    return filled
