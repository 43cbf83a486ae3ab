"""The paper's Table 1 on any cohort (Chen et al. 2022)."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.mixture import GaussianMixture

from latentome.data.columns import as_text, require_column
from latentome.data.outcomes.find import Outcome, find_outcome
from latentome.discovery import single
from latentome.discovery.classifier import Rows
from latentome.errors import InputError
from latentome.progress import note
from latentome.stats.clusters import agreement, silhouette
from latentome.stats.components import plane_of, unit_rows
from latentome.stats.survival import log_rank
from latentome.training.runtime import limited_threads, pick_device
from latentome.tumors.model import VQRIM

_GENERATORS = {"AE": "ae", "VAE": "vae", "VQ-VAE": "vq-vae"}
_CLUSTERERS = {
    "k-means": lambda k, seed: KMeans(k, n_init=10, random_state=seed),
    "spectral": lambda k, seed: SpectralClustering(k, affinity="nearest_neighbors", random_state=seed),
    "Gaussian mixture": lambda k, seed: GaussianMixture(k, reg_covar=1e-4, random_state=seed),
}
_TRIED = range(2, 9)


@dataclass(frozen=True)
class TumorComparison:
    """What `compare_tumors` returns.

    Attributes
    ----------
    table
        The scores, with a row for each method.
    planes, labels
        The patients' places and calls, in the order of the table.
    """

    table: pd.DataFrame
    planes: list[np.ndarray]
    labels: list[np.ndarray]


@dataclass(frozen=True)
class _Method:
    """One row of the table. `mode` says how K was chosen, and `space` has the patients as the method sees them."""

    features: str
    clusterer: str
    mode: str
    space: np.ndarray
    labels: np.ndarray


def compare_tumors(
    cohort: AnnData,
    *,
    labels_key: str | None = None,
    n_subtypes: int | None = None,
    outcome: Outcome | None = None,
    max_epochs: int = single.N_EPOCHS,
    seed: int = 0,
    device: str = "auto",
    n_threads: int | None = None,
) -> TumorComparison:
    """AE, VAE and VQ-VAE, each with four clusterers; then our preprocessing with k-means, and our default.

    Each runs with K automatic and with K given.

    Parameters
    ----------
    cohort
        Patients x features.
    labels_key
        The column of established labels to score against.
    n_subtypes
        The K to give; by default the number of established labels.
    outcome
        The follow-up to test; by default the cohort's overall survival, if it has any.
    max_epochs, seed, device, n_threads
        As for `VQRIM`.

    Returns
    -------
    TumorComparison
    """
    truth = None
    if labels_key is not None:
        truth = as_text(cohort.obs[require_column(cohort.obs, labels_key, "the established labels")])
    given = n_subtypes or (0 if truth is None else truth.nunique())
    if given < 2:
        raise InputError(
            "The comparison needs a K to give. Name a column of labels with --labels-key, or set --subtypes."
        )
    outcome = outcome or find_outcome(cohort.obs)
    modes = {"given": given, "automatic": None}
    models = {
        mode: VQRIM(n_subtypes=k, seed=seed, device=device, n_threads=n_threads).fit(cohort)
        for mode, k in modes.items()
    }
    prepared = models["given"].prepare(cohort)
    recipe = models["given"].recipe
    training: dict[str, Any] = {"n_epochs": max_epochs, "seed": seed, "device": pick_device(device)}
    methods = []
    with limited_threads(n_threads):
        for name, bottleneck in _GENERATORS.items():
            note(f"Training the {name}.")
            generator = single.train_generator(prepared.features, bottleneck=bottleneck, **training)
            codes = generator.codes(prepared.features[None])[0]
            for mode, k in modes.items():
                for clusterer in _CLUSTERERS:
                    methods.append(
                        _Method(
                            features=name,
                            clusterer=clusterer,
                            mode=mode,
                            space=codes,
                            labels=_clusters(clusterer, codes, k, seed),
                        )
                    )
                published = VQRIM(preset="paper", n_subtypes=k).recipe
                network = single.SingleNetwork.fit(
                    generator,
                    prepared.features,
                    n_classes=k or published.n_classes,
                    exactly=k is not None,
                    alpha=published.alpha,
                    weight_penalty=published.weight_penalty,
                    **training,
                )
                methods.append(_Method(name, "RIM", mode, *_space_and_labels(network, prepared)))

        leading = prepared.scores[:, : recipe.n_inputs]
        inputs = unit_rows(leading * leading.std(axis=0) ** (recipe.singular_power - 1))
        for mode, k in modes.items():
            methods.append(
                _Method(
                    features="our preprocessing",
                    clusterer="k-means",
                    mode=mode,
                    space=inputs,
                    labels=_clusters("k-means", inputs, k, seed),
                )
            )
            labels = models[mode].predict_labels(cohort)["label"].cat.codes.to_numpy(int)
            methods.append(_Method("our default", "ensemble", mode, models[mode].embed(cohort), labels))

    rows = [
        {"features": method.features, "clusterer": method.clusterer, "K": method.mode}
        | _scores(method.space, method.labels, truth, outcome)
        for method in methods
    ]
    return TumorComparison(
        table=pd.DataFrame(rows),
        planes=[plane_of(method.space) for method in methods],
        labels=[method.labels for method in methods],
    )


def _space_and_labels(classifier: single.SingleNetwork, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    return classifier.embed(rows), classifier.probabilities(rows).argmax(axis=1)


def _clusters(clusterer: str, rows: np.ndarray, k: int | None, seed: int) -> np.ndarray:
    """With no `k`, the one with the best silhouette."""
    with warnings.catch_warnings():
        # Patients who share a code are one point, which scikit-learn remarks on; the table shows the K that results.
        warnings.simplefilter("ignore")
        runs = [_CLUSTERERS[clusterer](count, seed).fit_predict(rows) for count in ([k] if k else _TRIED)]
    return max(runs, key=lambda labels: np.nan_to_num(silhouette(rows, labels), nan=-1))


def _scores(
    space: np.ndarray, labels: np.ndarray, truth: pd.Series | None, outcome: Outcome | None
) -> dict[str, float]:
    scores: dict[str, float] = {"subtypes": len(set(labels))}
    if truth is not None:
        agreed = agreement(truth.dropna().to_numpy(str), labels[truth.notna()])
        scores |= {"NMI": agreed["NMI"], "AMI": agreed["AMI"]}
    scores["silhouette"] = silhouette(space, labels)
    if outcome is not None:
        known = outcome.time.notna().to_numpy()
        scores["log_rank_p"] = log_rank(
            outcome.time.to_numpy()[known], outcome.event.to_numpy()[known], labels[known]
        ).p
    return scores
