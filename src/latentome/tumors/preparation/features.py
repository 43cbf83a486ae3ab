"""From a cohort to standardised features and their scores, one patient at a time."""

from dataclasses import dataclass, field, replace

import numpy as np
from anndata import AnnData

from latentome.data.classes import batches_of, known_batches
from latentome.data.omics import columns_by_omic, values_of
from latentome.data.rows import is_measured
from latentome.discovery.classifier import Rows
from latentome.errors import InputError, some
from latentome.progress import warn
from latentome.tumors.preparation.choosing import chosen_modalities
from latentome.tumors.preparation.factors import Factors
from latentome.tumors.preparation.integration import N_AXES, N_LEADING, Integration
from latentome.tumors.preparation.modality import Modality, values_for
from latentome.tumors.preparation.ranks import Patterns, RankReader
from latentome.tumors.settings import LEAST_PATIENTS, FitOptions

_PATIENTS_PER_BATCH = 3
# Natural logs have 0.69 of the spread of logs to base 2.
_SPREAD_TO_SPARE = 0.85


@dataclass(frozen=True)
class Prepared(Rows):
    """`features` are centred, with what was not measured inferred; `is_measured` marks those that most rows have.

    For a row that `is_by_ranks`, `doubts` has a root of the covariance of the lead omic's leading components.
    `has_omics` is (rows, omics) for those that were used, and `misfits` likewise for those that were set aside.
    """

    is_measured: np.ndarray
    novelty: np.ndarray
    is_by_ranks: np.ndarray
    doubts: np.ndarray
    has_omics: np.ndarray
    misfits: np.ndarray

    def take(self, rows: np.ndarray) -> "Prepared":
        by_row = ("features", "scores", "novelty", "is_by_ranks", "doubts", "has_omics", "misfits")
        return replace(self, **{name: getattr(self, name)[rows] for name in by_row})


@dataclass(frozen=True)
class Preparation:
    """The first of the `modalities` leads. `columns` places their features among those of `centre`: all of them, until
    the model is adapted.

    Several omics each have their `factors`, and an `integration` makes their scores. Otherwise the scores are those on
    the axes of the only `factors`.
    """

    modalities: list[Modality]
    columns: np.ndarray
    batch_key: str | None
    batch_names: list[str]
    centre: np.ndarray
    factors: list[Factors]
    integration: Integration | None
    # A patient is read by ranks if its spread, against a training patient's, is less, or if it lacks more of the genes.
    least_spread: float
    most_missing: float = 0.2
    # Past this novelty a further omic is taken to be on another scale, and is set aside.
    most_novelty: float = 2.0
    rank_reader: RankReader = field(default_factory=RankReader)

    @classmethod
    def fit(cls, cohort: AnnData, options: FitOptions) -> "Preparation":
        values_of(cohort)
        if cohort.n_obs < LEAST_PATIENTS:
            raise InputError(
                f"{cohort.n_obs} patients are too few to find subtypes in. Give at least {LEAST_PATIENTS}."
            )
        batches = batches_of(cohort.obs, options.batch_key, least_mean_size=_PATIENTS_PER_BATCH)
        modalities = chosen_modalities(cohort, batches.codes, options)
        blocks = [modality.standardise(values_for(modality, cohort), batches.codes) for modality in modalities]
        centres = [np.nanmean(block, axis=0) for block in blocks]
        blocks = [block - centre for block, centre in zip(blocks, centres, strict=True)]
        return cls(
            modalities=modalities,
            columns=np.arange(sum(map(len, centres))),
            batch_key=options.batch_key,
            batch_names=batches.names,
            centre=np.concatenate(centres),
            factors=[Factors.fit(block, N_AXES if len(blocks) == 1 else N_LEADING) for block in blocks],
            integration=Integration.fit(blocks) if len(blocks) > 1 else None,
            least_spread=_least_spread(modalities[0], blocks[0]),
        )

    def apply(self, cohort: AnnData, *, by_ranks: bool = False) -> Prepared:
        """With `by_ranks`, a patient whose values do not fit as they are is read from the ranks of its genes."""
        values = _values_by_modality(self.modalities, cohort)
        standard = self.centred(values, self._batches(cohort))
        features = self._filled(standard)
        has_omics = self._has_omics(standard)
        novelties = self._novelties(standard, features)
        lead = self.places[0]
        is_unreadable = has_omics[:, lead] & self._is_unreadable(standard)
        # The other omics stand in for the lead where a patient lacks it.
        novelty = np.where(has_omics[:, lead], novelties[:, lead], novelties.min(axis=1))
        novelty[is_unreadable] = np.inf
        misfits = has_omics & (novelties > self.most_novelty) & (np.arange(len(self.factors)) != lead)
        has_omics &= ~misfits

        variances = self.factors[0].variances
        is_by_ranks = np.zeros(cohort.n_obs, bool)
        doubts = np.zeros((cohort.n_obs, len(variances), len(variances)), np.float32)
        unfamiliar = np.flatnonzero((novelty > 1) & has_omics[:, lead])
        if by_ranks and self.modalities[0].omic.is_expression and len(unfamiliar):
            posterior = self.rank_reader.read(values[0][unfamiliar], self._patterns)
            is_better = (posterior.novelty <= 1) | is_unreadable[unfamiliar]
            rows = unfamiliar[is_better]
            is_by_ranks[rows] = True
            features[rows, self.spans[0]] = posterior.latent[is_better] @ self.factors[0].loadings.T
            features[np.ix_(rows, self.first_columns)] += posterior.noise[is_better] / self.modalities[0].units
            doubts[rows] = np.sqrt(variances)[:, None] * posterior.doubt[is_better]
            novelty[rows] = posterior.novelty[is_better]
        classified = self._completed(features, has_omics)
        return Prepared(
            features=classified.features,
            scores=classified.scores,
            is_measured=np.isnan(standard).mean(axis=0) < 0.5,
            novelty=novelty,
            is_by_ranks=is_by_ranks,
            doubts=doubts,
            has_omics=has_omics,
            misfits=misfits,
        )

    def rows(self, standard: np.ndarray) -> Rows:
        return self._completed(self._filled(standard), self._has_omics(standard))

    def scores(self, features: np.ndarray, has_omics: np.ndarray) -> np.ndarray:
        if self.integration is None:
            return features.astype(float) @ self.factors[0].axes
        return self.integration.scores([features[:, span] for span in self.spans], has_omics)

    def standardised_within(self, cohort: AnnData) -> tuple["Preparation", list[np.ndarray]]:
        """Each feature gets the mean and spread that it has in `cohort`. Also gives the values of each modality.

        An omic that too few of the patients have is left out, and the next may so come first.
        """
        modalities = list[Modality]()
        kept_values = []
        columns = []
        start = 0
        for modality, values in zip(self.modalities, _values_by_modality(self.modalities, cohort), strict=True):
            has_enough = is_measured(values).sum() >= min(LEAST_PATIENTS, cohort.n_obs)
            if has_enough and (adapted := modality.adapted(values)) is not None:
                own, kept = adapted
                modalities.append(own)
                kept_values.append(values[:, kept])
                columns.append(self.columns[start + kept])
            start += len(modality.genes)
        if not modalities:
            raise InputError(f"Too few of the model's features are measured, and vary, in {LEAST_PATIENTS} patients.")
        plain = replace(self, modalities=modalities, columns=np.concatenate(columns), batch_key=None, batch_names=[])
        return plain, kept_values

    def centred(self, values: list[np.ndarray], batches: np.ndarray | None = None) -> np.ndarray:
        """(rows, features), with NaN for what was not measured."""
        batches = np.full(len(values[0]), -1) if batches is None else batches
        blocks = [modality.standardise(own, batches) for modality, own in zip(self.modalities, values, strict=True)]
        standard = np.full((len(batches), len(self.centre)), np.nan, np.float32)
        standard[:, self.columns] = np.hstack(blocks)
        return standard - self.centre

    def with_limits_of(self, standard: np.ndarray) -> "Preparation":
        """With the limits of a familiar patient moved to where these rows have them."""
        return replace(
            self,
            factors=[own.with_limit_of(standard[:, span]) for own, span in zip(self.factors, self.spans, strict=True)],
            least_spread=_least_spread(self.modalities[0], standard[:, self.first_columns]),
        )

    @property
    def spans(self) -> list[slice]:
        """Where the features of each of the `factors` are."""
        ends = np.cumsum([len(own.axes) for own in self.factors])
        return [slice(end - len(own.axes), end) for end, own in zip(ends, self.factors, strict=True)]

    def omic_of(self, column: int) -> int:
        """The place among the `factors` of those that hold this feature."""
        return next(place for place, span in enumerate(self.spans) if column < span.stop)

    @property
    def places(self) -> list[int]:
        """`omic_of` each modality."""
        starts = np.cumsum([0, *(len(modality.genes) for modality in self.modalities[:-1])])
        return [self.omic_of(column) for column in self.columns[starts]]

    @property
    def first_columns(self) -> np.ndarray:
        """Those of the lead omic."""
        return self.columns[: len(self.modalities[0].genes)]

    @property
    def directions(self) -> np.ndarray:
        """(features, scores), orthonormal."""
        return self.factors[0].axes.astype(float) if self.integration is None else self.integration.directions

    @property
    def _patterns(self) -> Patterns:
        columns = self.first_columns
        first = self.modalities[0]
        return Patterns(
            means=first.means + self.centre[columns] * first.units,
            loadings=self.factors[0].loadings[columns] * first.units[:, None],
            noise=self.factors[0].novelty.variances[columns] * first.units**2,
            is_relative=first.scale.is_relative,
        )

    def _filled(self, standard: np.ndarray) -> np.ndarray:
        """Each omic from its own measured features."""
        return np.hstack([own.filled(standard[:, span]) for own, span in zip(self.factors, self.spans, strict=True)])

    def _completed(self, features: np.ndarray, has_omics: np.ndarray) -> Rows:
        scores = self.scores(features, has_omics)
        if self.integration is not None and not has_omics.all():
            features = self.integration.completed([features[:, span] for span in self.spans], has_omics)
        return Rows(features, scores)

    def _has_omics(self, standard: np.ndarray) -> np.ndarray:
        return np.column_stack([is_measured(standard[:, span]) for span in self.spans])

    def _novelties(self, standard: np.ndarray, features: np.ndarray) -> np.ndarray:
        """(rows, omics). However quiet or wild a genome is, that shows no other tissue."""
        parts = zip(self.factors, self.spans, strict=True)
        novelties = np.column_stack([own.novelty_of(standard[:, span], features[:, span]) for own, span in parts])
        for modality, place in zip(self.modalities, self.places, strict=True):
            if modality.omic.is_alteration:
                novelties[np.isfinite(novelties[:, place]), place] = 0
        return novelties

    def _is_unreadable(self, standard: np.ndarray) -> np.ndarray:
        """Values in a smaller unit leave little unexplained, and could pass for those of a familiar patient."""
        first = standard[:, self.first_columns]
        is_narrow = self.modalities[0].spreads(first) < self.least_spread
        return is_narrow | (np.isnan(first).mean(axis=1) > self.most_missing)

    def _batches(self, cohort: AnnData) -> np.ndarray:
        batches = known_batches(cohort.obs, self.batch_key, self.batch_names)
        if self.batch_key is not None and (batches < 0).any():
            warn(
                f"{(batches < 0).sum():,} samples have no '{self.batch_key}' known to the model, and get no "
                "batch correction."
            )
        return batches


def _values_by_modality(modalities: list[Modality], cohort: AnnData) -> list[np.ndarray]:
    values_of(cohort)
    offered = columns_by_omic(cohort)
    lacking = [modality.omic.title for modality in modalities if modality.omic not in offered]
    if len(lacking) == len(modalities):
        raise InputError(
            f"The model needs {' or '.join(lacking)}, and the data has only {some(omic.title for omic in offered)}. "
            "Give each table as its kind, with --omic KIND=FILE (in Python, omics=)."
        )
    if lacking:
        warn(f"The model was fitted with {some(lacking)} too, which the data lacks; that was inferred from the rest.")
    return [values_for(modality, cohort) for modality in modalities]


def _least_spread(modality: Modality, standard: np.ndarray) -> float:
    if not modality.omic.is_expression:
        return 0.0
    spreads = modality.spreads(standard)
    return _SPREAD_TO_SPARE * float(np.quantile(spreads[spreads > 0], 0.01))
