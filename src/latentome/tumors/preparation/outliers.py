"""Patients who lie far from all others, alone or in a group too small to be a subtype."""

import numpy as np
from anndata import AnnData

from latentome.errors import some
from latentome.progress import warn
from latentome.tumors.preparation.features import Preparation, Prepared
from latentome.tumors.settings import LEAST_PATIENTS, LEAST_SUBTYPE, FitOptions

_N_NEIGHBOURS = 10
# Both must hold: a tight cohort makes any step many deviations, and a varied one makes large steps common.
_LEAST_RATIO = 1.4
_LEAST_DEVIATIONS = 5
_LARGEST_EXACT = 2000
_ROWS_AT_ONCE = 1000


def prepared_without_outliers(cohort: AnnData, options: FitOptions) -> tuple[AnnData, Preparation, Prepared]:
    """An outlier would get a principal axis of its own, and so look familiar. Anchored patients always stay."""

    def prepared_by_itself(patients: AnnData) -> tuple[AnnData, Preparation, Prepared]:
        preparation = Preparation.fit(patients, options)
        return patients, preparation, preparation.apply(patients)

    _, preparation, prepared = prepared_by_itself(cohort)
    is_outlier = np.zeros(cohort.n_obs, bool)
    # By the lead omic alone: what is inferred lies near to everyone. A wild genome is no outlier.
    if not preparation.modalities[0].omic.is_alteration:
        has_lead = prepared.has_omics[:, 0]
        is_outlier[has_lead] = are_outliers(
            prepared.features[np.ix_(has_lead, preparation.first_columns)], LEAST_SUBTYPE
        )
    if options.anchors_key is not None:
        is_outlier &= cohort.obs[options.anchors_key].isna().to_numpy()
    if not is_outlier.any() or (~is_outlier).sum() < LEAST_PATIENTS:
        return cohort, preparation, prepared
    warn(
        f"Outliers take no part in finding the subtypes: {some(cohort.obs_names[is_outlier], 10)}. They lie far from "
        f"the other patients, and a subtype needs at least {LEAST_SUBTYPE}."
    )
    return prepared_by_itself(cohort[~is_outlier].copy())


def are_outliers(features: np.ndarray, least_group: int) -> np.ndarray:
    """A patient must reach much farther to gather a group of the least size than its neighbours must.

    That is a simple form of the local outlier factor (Breunig et al. 2000).
    """
    # The work grows with the square of the patients, so a large cohort is judged on fewer features.
    features = np.ascontiguousarray(features[:, :: 1 + len(features) // _LARGEST_EXACT])
    lengths = np.square(features).sum(axis=1)
    reaches = []
    neighbours = []
    for start in range(0, len(features), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        squared = lengths[rows, None] + lengths - 2 * features[rows] @ features.T
        nearest = np.argpartition(squared, range(_N_NEIGHBOURS + 1), axis=1)[:, : _N_NEIGHBOURS + 1]
        reaches.append(np.take_along_axis(squared, nearest, axis=1)[:, least_group - 1])
        neighbours.append(nearest[:, 1:])
    log_reach = np.log(np.concatenate(reaches).clip(1e-6)) / 2
    excess = log_reach - np.median(log_reach[np.vstack(neighbours)], axis=1)
    excess -= np.median(excess)
    return excess > max(np.log(_LEAST_RATIO), _LEAST_DEVIATIONS * 1.48 * np.median(np.abs(excess)))
