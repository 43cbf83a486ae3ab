"""Whether a model's subtypes are there in another cohort too.

A frozen model gives calls to any cohort, so the calls alone prove nothing. A subtype replicates if its genes differ
from the other patients' as they did in training, and if clustering the new cohort afresh finds it again.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.classes import Classes
from latentome.data.outcomes.find import Outcome
from latentome.data.rows import is_measured, sample_of
from latentome.discovery.classifier import Rows
from latentome.discovery.ensemble import Ensemble
from latentome.discovery.growth import Rules
from latentome.discovery.members import Recipe
from latentome.discovery.placement import Placement
from latentome.stats.components import principal_axes, unit_rows
from latentome.stats.survival import observed_and_expected, relative_risk, trend_p
from latentome.training.runtime import one_thread
from latentome.tumors.adapting import OwnScale, is_centred
from latentome.tumors.fitted import Calls, Fitted
from latentome.tumors.preparation.integration import N_AXES, Integration
from latentome.tumors.resemblance import LEAST_CORRELATION, Resemblance
from latentome.tumors.settings import LEAST_PATIENTS, LEAST_SUBTYPE

REPLICATES = "replicates"
DOES_NOT = "does not replicate"
TOO_FEW = "too few to tell"
LEAST_EFFECT_CORRELATION = 0.5
LEAST_FOUND_AFRESH = 0.4
# Another cancer can reach those through programmes that all tumours share, so one measure must also be high.
HIGH = 0.9
LARGEST_P = 0.01

_LEAST_ON_EACH_SIDE = 10
_N_PERMUTATIONS = 199
_N_STRONGEST = 100
_MOST_PATIENTS = 2000
_MEASURES = ["effect_correlation", "p", "markers_in_same_direction", "found_afresh", "cohort_agreement"]


@dataclass(frozen=True)
class SurvivalOrder:
    """`risks` has each subtype's observed over expected events, `in_training` and `here`.

    `p` is one-sided, for a trend here along the risks in training. `endpoint` is that of the training cohort.
    """

    endpoint: str
    risks: pd.DataFrame
    p: float


@one_thread()
def replication(fitted: Fitted, cohort: AnnData, called: Calls) -> pd.DataFrame:
    """A row for each subtype, with its verdict and the measures behind it."""
    codes = _codes(fitted, called)
    sizes = np.bincount(codes[codes >= 0], minlength=len(fitted.names))
    table = pd.DataFrame(np.nan, pd.Index(fitted.names, name="subtype"), _MEASURES)
    can_tell = np.minimum(sizes, sizes.sum() - sizes) >= _LEAST_ON_EACH_SIDE
    if can_tell.any():
        rows = np.flatnonzero(codes >= 0)
        rows = rows[sample_of(len(rows), _MOST_PATIENTS, np.random.default_rng(0))]
        table[can_tell] = _measures(fitted, cohort[rows], codes[rows], np.flatnonzero(can_tell))

    holds = (table["effect_correlation"] >= LEAST_EFFECT_CORRELATION) & (table["p"] <= LARGEST_P)
    holds &= table["found_afresh"] >= LEAST_FOUND_AFRESH
    is_high = table[["effect_correlation", "found_afresh"]].max(axis=1) >= HIGH
    holds &= is_high | (table["cohort_agreement"] >= LEAST_CORRELATION)
    verdicts = np.where(can_tell, np.where(holds, REPLICATES, DOES_NOT), TOO_FEW)
    if cohort.n_obs >= LEAST_PATIENTS and sizes.sum() < cohort.n_obs / 2:
        verdicts[:] = DOES_NOT
    # Centring a cohort pulls its shares towards those of the training cohort.
    has_own_shares = not fitted.is_adapted and not is_centred(fitted, cohort)
    counts = {
        "verdict": verdicts,
        "patients": sizes,
        "share": sizes / max(1, sizes.sum()) if has_own_shares else np.nan,
        "share_in_training": fitted.sizes / fitted.sizes.sum(),
    }
    return pd.DataFrame(counts, table.index).join(table)


def none_replicates(table: pd.DataFrame) -> bool:
    """Although most of the patients are in subtypes that could be tested."""
    failed = table["patients"][table["verdict"] == DOES_NOT]
    return REPLICATES not in set(table["verdict"]) and len(failed) > 0 and failed.sum() >= table["patients"].sum() / 2


def survival_order(fitted: Fitted, called: Calls, outcome: Outcome) -> SurvivalOrder | None:
    """None if the model remembers no survival."""
    if fitted.risks is None:
        return None
    codes = _codes(fitted, called)
    is_known = (codes >= 0) & outcome.time.notna().to_numpy()
    codes = codes[is_known]
    time = outcome.time.to_numpy()[is_known]
    event = outcome.event.to_numpy(float)[is_known]
    in_training = fitted.risks.relative(fitted.tree)
    here = relative_risk(*observed_and_expected(time, event, codes, len(fitted.names)))
    here[~np.isin(np.arange(len(here)), codes)] = np.nan
    risks = pd.DataFrame({"in_training": in_training, "here": here}, pd.Index(fitted.names, name="subtype"))
    return SurvivalOrder(fitted.risks.endpoint, risks, trend_p(time, event, np.log(in_training)[codes]))


def _codes(fitted: Fitted, called: Calls) -> np.ndarray:
    """-1 for an unassigned patient."""
    return pd.Index(fitted.names).get_indexer(called.labels.astype(str))


def _measures(fitted: Fitted, cohort: AnnData, codes: np.ndarray, subtypes: np.ndarray) -> np.ndarray:
    """From the cohort's own values. Those that the model read have been drawn towards its patterns."""
    own = OwnScale(*fitted.preparation.standardised_within(cohort))
    standard = own.z_scores()
    means = fitted.subtype_means[:, own.preparation.first_columns]
    fresh = _fresh_classes(*_fresh_scores(own, standard), len(fitted.names), fitted.seed)
    agreement = Resemblance.of(fitted, standard, own.preparation.first_columns).correlation
    rng = np.random.default_rng(fitted.seed)
    measures = []
    for subtype in subtypes:
        is_in = codes == subtype
        # Against the same mix of other subtypes in both cohorts.
        before = means[subtype] - means[codes[~is_in]].mean(axis=0)
        now = standard[is_in].mean(axis=0) - standard[~is_in].mean(axis=0)
        correlation = _correlations(before[None], now[None])[0]
        p = (1 + (_built_in(standard, before, is_in.sum(), rng) >= correlation).sum()) / (1 + _N_PERMUTATIONS)
        strongest = np.argsort(-np.abs(before))[:_N_STRONGEST]
        same_direction = np.mean(before[strongest] * now[strongest] > 0)
        measures.append([correlation, p, same_direction, _correlations(fresh, is_in[None]).max(), agreement])
    return np.array(measures)


def _built_in(standard: np.ndarray, effects: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """The correlations of subtypes that are not there: the `size` patients nearest to effects with shuffled genes."""
    shuffled = rng.permuted(np.tile(effects, (_N_PERMUTATIONS, 1)), axis=1).astype(np.float32)
    nearness = shuffled @ standard.T
    is_in = nearness >= np.sort(nearness, axis=1)[:, [-size]]
    return _correlations(shuffled, is_in.astype(np.float32) @ standard)


def _fresh_scores(own: OwnScale, standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The scores and their directions, as a fit of these patients alone would have them."""
    modalities = own.preparation.modalities
    if len(modalities) == 1:
        features = standard * modalities[0].weights
        axes = principal_axes(features, N_AXES)[0].astype(float)
        return features @ axes, axes
    no_batches = np.full(len(standard), -1)
    blocks = [modality.standardise(values, no_batches) for modality, values in zip(modalities, own.values, strict=True)]
    blocks = [block - np.nanmean(block, axis=0) for block in blocks]
    has_omics = np.column_stack([is_measured(block) for block in blocks])
    integration = Integration.fit(blocks)
    return integration.scores(blocks, has_omics), integration.directions


def _fresh_classes(scores: np.ndarray, axes: np.ndarray, n_subtypes: int, seed: int) -> np.ndarray:
    """(classes, patients): who is in each class, at any level, of a tree that is grown on these patients alone."""
    rules = Rules(LEAST_SUBTYPE, usual_classes=n_subtypes)
    ensemble, tree = Ensemble.fit(scores, axes, Recipe(), rules, anchors=Classes.none(len(scores)), seed=seed)
    placement = Placement.of(tree.divisions, ensemble.choices(Rows(scores, scores)), len(scores))
    return tree.holds[:, placement.leaves]


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Between their rows."""
    first, second = (unit_rows(rows - rows.mean(axis=1, keepdims=True)) for rows in (first, second))
    return (first * second).sum(axis=1)
