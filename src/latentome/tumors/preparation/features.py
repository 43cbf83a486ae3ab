"""From a cohort to standardised features and their principal components, one patient at a time."""

from dataclasses import dataclass, field, replace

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
from latentome.tumors.preparation.ranks import LEAST_GENES, Patterns, RankReader
from latentome.tumors.preparation.sex_genes import is_sex_gene

LEAST_PATIENTS = 20
N_AXES = 150
_AXES_THAT_EXPLAIN = 25
_GENES_PER_MIRNA = 10
_PATIENTS_PER_BATCH = 3
# Natural logs have 0.69 of the spread of logs to base 2.
_SPREAD_TO_SPARE = 0.85
_LEAST_SHARE_OF_GENES = 0.3


@dataclass(frozen=True)
class Prepared(Rows):
    """`features` are centred, with what was not measured inferred; `is_measured` marks those that most rows have.

    For a row that `is_by_ranks`, `doubts` has a root of the covariance of its leading scores.
    """

    is_measured: np.ndarray
    novelty: np.ndarray
    is_by_ranks: np.ndarray
    doubts: np.ndarray

    def take(self, rows: np.ndarray) -> "Prepared":
        by_row = ("features", "scores", "novelty", "is_by_ranks", "doubts")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})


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
    # A patient is read by ranks if its spread, against a training patient's, is less, or if it lacks more of the genes.
    least_spread: float
    most_missing: float = 0.2
    rank_reader: RankReader = field(default_factory=RankReader)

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
        standard = _standardised(modalities, _values_by_modality(modalities, cohort), batches.codes)
        centre = np.nanmean(standard, axis=0)
        standard -= centre
        features = np.nan_to_num(standard)
        # Zeros would set patients who lack a modality apart, so the axes are found again once those are filled.
        for _ in range(2 if np.isnan(standard).mean() > 0.01 else 1):
            axes, singular = principal_axes(features, N_AXES)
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
            least_spread=_least_spread(modalities[0], standard[:, : len(modalities[0].genes)]),
        )

    def apply(self, cohort: AnnData, *, by_ranks: bool = False) -> Prepared:
        """With `by_ranks`, a patient whose values do not fit as they are is read from the ranks of its genes."""
        values = _values_by_modality(self.modalities, cohort)
        standard = self.centred(values, self._batches(cohort))
        features, explained = self._filled_and_explained(standard)
        novelty = self.novelty.of(standard, explained)
        is_unreadable = self._is_unreadable(standard)
        novelty[is_unreadable] = np.inf

        is_by_ranks = np.zeros(cohort.n_obs, bool)
        doubts = np.zeros((cohort.n_obs, len(self.variances), len(self.variances)), np.float32)
        if by_ranks and len(misfits := np.flatnonzero(novelty > 1)):
            posterior = self.rank_reader.read(values[0][misfits], self._patterns)
            is_better = (posterior.novelty <= 1) | is_unreadable[misfits]
            rows = misfits[is_better]
            is_by_ranks[rows] = True
            features[rows] = posterior.latent[is_better] @ self.loadings.T
            features[np.ix_(rows, self.first_columns)] += posterior.noise[is_better] / self.modalities[0].units
            doubts[rows] = np.sqrt(self.variances)[:, None] * posterior.doubt[is_better]
            novelty[rows] = posterior.novelty[is_better]
        return Prepared(
            features=features,
            scores=features.astype(float) @ self.axes,
            is_measured=np.isnan(standard).mean(axis=0) < 0.5,
            novelty=novelty,
            is_by_ranks=is_by_ranks,
            doubts=doubts,
        )

    def standardised_within(self, cohort: AnnData) -> tuple["Preparation", list[np.ndarray]]:
        """Each feature gets the mean and spread that it has in `cohort`. Also gives the values of each modality."""
        modalities = list[Modality]()
        kept_values = []
        columns = []
        start = 0
        for modality, values in zip(self.modalities, _values_by_modality(self.modalities, cohort), strict=True):
            if not modalities or (~np.isnan(values).all(axis=1)).sum() >= LEAST_PATIENTS:
                own, kept = modality.adapted(values)
                modalities.append(own)
                kept_values.append(values[:, kept])
                columns.append(self.columns[start + kept])
            start += len(modality.genes)
        plain = replace(self, modalities=modalities, columns=np.concatenate(columns), batch_key=None, batch_names=[])
        return plain, kept_values

    def centred(self, values: list[np.ndarray], batches: np.ndarray | None = None) -> np.ndarray:
        """(rows, features), with NaN for what was not measured."""
        batches = np.full(len(values[0]), -1) if batches is None else batches
        standard = np.full((len(batches), len(self.centre)), np.nan, np.float32)
        standard[:, self.columns] = _standardised(self.modalities, values, batches)
        return standard - self.centre

    def filled(self, standard: np.ndarray) -> np.ndarray:
        return _filled(standard, self.axes[:, : len(self.variances)], self.variances, self.noise)

    def with_limits_of(self, standard: np.ndarray) -> "Preparation":
        """With the limits of a familiar patient moved to where these rows have them."""
        return replace(
            self,
            novelty=self.novelty.recentred(standard, self._filled_and_explained(standard)[1]),
            least_spread=_least_spread(self.modalities[0], standard[:, self.first_columns]),
        )

    @property
    def first_columns(self) -> np.ndarray:
        """Those of the first modality, which every patient must have."""
        return self.columns[: len(self.modalities[0].genes)]

    @property
    def loadings(self) -> np.ndarray:
        """(features, leading axes), for latent variables of variance 1."""
        return self.axes[:, : len(self.variances)] * np.sqrt(self.variances, dtype=float)

    @property
    def _patterns(self) -> Patterns:
        columns = self.first_columns
        first = self.modalities[0]
        return Patterns(
            means=first.means + self.centre[columns] * first.units,
            loadings=self.loadings[columns] * first.units[:, None],
            noise=self.novelty.variances[columns] * first.units**2,
            is_relative=first.scale.is_relative,
        )

    def _filled_and_explained(self, standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = self.filled(standard)
        explaining = self.axes[:, : len(self.variances)]
        return features, features @ explaining @ explaining.T

    def _is_unreadable(self, standard: np.ndarray) -> np.ndarray:
        """Values in a smaller unit leave little unexplained, and could pass for those of a familiar patient."""
        first = standard[:, self.first_columns]
        return (self.modalities[0].spreads(first) < self.least_spread) | (
            np.isnan(first).mean(axis=1) > self.most_missing
        )

    def _batches(self, cohort: AnnData) -> np.ndarray:
        batches = known_batches(cohort.obs, self.batch_key, self.batch_names)
        if self.batch_key is not None and (batches < 0).any():
            warn(
                f"{(batches < 0).sum():,} samples have no '{self.batch_key}' known to the model, and get no "
                "batch correction."
            )
        return batches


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


def _values_by_modality(modalities: list[Modality], cohort: AnnData) -> list[np.ndarray]:
    return [_values_for(modality, cohort, is_required=place == 0) for place, modality in enumerate(modalities)]


def _values_for(modality: Modality, cohort: AnnData, *, is_required: bool) -> np.ndarray:
    """The cohort's values of the modality's features, NaN for those that it lacks."""
    values = values_of(cohort)
    offered = np.flatnonzero(modalities_of(cohort) == modality.name)
    if not is_required and not len(offered):
        warn(f"The model was fitted with {modality.name}, which the data lacks; it was inferred from the mRNA.")
        return np.full((cohort.n_obs, len(modality.genes)), np.nan, np.float32)
    what = "genes" if modality.name == MRNA else "miRNAs"
    least_share = min(_LEAST_SHARE_OF_GENES, LEAST_GENES / len(modality.genes))
    places = match_to_model(modality.genes, Genes.of(cohort.var.iloc[offered]), least_share=least_share, what=what)
    if (places < 0).any():
        warn(
            f"The data lacks {(places < 0).sum():,} of the model's {len(places):,} {what}; they were inferred "
            "from the others."
        )
    return np.where(places >= 0, values[:, offered[places]], np.nan)


def _least_spread(modality: Modality, standard: np.ndarray) -> float:
    spreads = modality.spreads(standard)
    return _SPREAD_TO_SPARE * float(np.quantile(spreads[spreads > 0], 0.01))


def _standardised(modalities: list[Modality], values: list[np.ndarray], batches: np.ndarray) -> np.ndarray:
    return np.hstack([modality.standardise(own, batches) for modality, own in zip(modalities, values, strict=True)])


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
