"""Bringing the state of a model from an older format to the current one.

The numbers here are those that each release predicted with. They stay as they are when a default is retuned.
"""

from typing import Any

import numpy as np

from latentome.store.records import Arrays

State = dict[str, Any]


def migrate(state: State, arrays: Arrays, kind: str, version: int) -> None:
    if version == 1:
        (_cells_from_1 if kind == "SISUA" else _tumors_from_1)(state, arrays)


def _cells_from_1(state: State, arrays: Arrays) -> None:
    state.update(n_cells=None, profiles=None, map=None)
    autoencoder = state["autoencoder"]
    autoencoder.update(filling_rounds=3, trust_in_filled=0.6)
    _settings_from_1(autoencoder["settings"])
    spread = autoencoder["preparation"]["log_depth_spread"]
    autoencoder["preparation"]["log_depth_limits"] = [-4 * spread - 1, 3 * spread]

    if (proteins := state["proteins"]) is not None:
        _rename(proteins, second_opinion="kernel_ridge", second_weight="kernel_ridge_weight")
        if proteins["kernel_ridge"] is not None:
            proteins["kernel_ridge"]["sharpness"] = 0.7
    if (labels := state["labels"]) is not None:
        _rename(labels, second_opinion="regression")
        labels["regression_weight"] = 0.5
    _rename(state["novelty"], of_place="distance_scale", of_surprise="residual_scale")
    state["novelty"]["residual_score"] = {"pseudocount": 0.1, "least_log_ratio": 2.0, "depth_power": 0.75}
    if (states := state["states"]) is not None:
        _ensemble_from_1(states["ensemble"], arrays, len(states["names"]))
        states["tree"] = _flat_tree(states.pop("names"), None)


def _settings_from_1(settings: State) -> None:
    is_published = settings.pop("as_published")
    settings.update(
        preset=_published_preset(settings) if is_published else "default",
        kl_weight=1.0 if is_published else 0.8,
        kl_warm_up=0.3,
        least_share_shown=1.0 if is_published else 0.2,
        protein_head_width=0 if is_published else 64,
        regression_readouts=not is_published,
        denoising="decoder" if is_published else "posterior",
        likelihood_prior="standard" if is_published else "mixture",
    )


def _published_preset(settings: State) -> str:
    if settings["supervised"]:
        return "movae" if settings["protein_target"] == "counts" else "sisua"
    return {"observed": "scvae", "latent": "scvi", "factor": "dca"}[settings["cell_size"]]


def _tumors_from_1(state: State, arrays: Arrays) -> None:
    ensemble = state.pop("ensemble")
    single = state.pop("network")
    if ensemble is None:
        _rename(single["network"], shape="architecture")
    else:
        _ensemble_from_1(ensemble, arrays, len(state["names"]))
    state["classifier"] = ensemble or single

    # Format 1 stored no options.
    unknown = ["n_subtypes", "usual_subtypes", "alpha", "weight_penalty", "n_starting_classes", "max_epochs"]
    state["settings"] = dict.fromkeys(unknown)
    state["settings"]["preset"] = "paper" if ensemble is None else "default"
    state.update(fit_options=None, risks=None, label_counts=None)
    state["anchor_names"] = state["names"][: state.pop("n_anchored")]

    sizes = arrays[state.pop("sizes")]
    state["tree"] = _flat_tree(state.pop("names"), sizes.tolist())
    state["touches"] = _stored(arrays, (arrays[state.pop("gaps")] > 0.01) | np.eye(len(sizes), dtype=bool))
    state["means"] = _stored(arrays, _means_with(arrays[state.pop("effects")], sizes))

    preparation = state["preparation"]
    # The log of a patient's spread had this mean and deviation, and five deviations were allowed.
    mean, deviation = arrays[preparation["modalities"][0]["gauge"]][:, 1]
    preparation.update(
        integration=None, most_missing=0.7, most_novelty=2.0, least_spread=float(np.exp(mean - 5 * deviation))
    )
    preparation["rank_reader"] = {
        "offset_variances": [0, 0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64, 128],
        "n_quantiles": 21,
        "n_draws": 32,
        "programme_variance": 0.5,
        "largest_offset": 6.0,
        "largest_relative_offset": 1.0,
        "widest_relative": 4.0,
        "least_slope": 0.72,
        "largest_distance": 3.2,
        "largest_odds_of_noise": 2.0,
    }
    _rename(preparation, strangeness="novelty")
    preparation["novelty"]["explained_weight"] = 0.25
    preparation["factors"] = [{name: preparation.pop(name) for name in ("axes", "variances", "noise", "novelty")}]
    for modality in preparation["modalities"]:
        del modality["gauge"]
        modality["largest_z"] = 3.0
        modality["scale"]["background"] = None


def _means_with(effects: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The subtypes' means of standardised features that have these Cohen's d against the rest."""
    n_patients = sizes.sum()
    shares = sizes[:, None] / n_patients
    differences = effects / np.sqrt((n_patients - 2) / n_patients + shares * (1 - shares) * effects**2)
    return (1 - shares) * differences


def _flat_tree(names: list[str], sizes: list[int] | None) -> State:
    """Format 1 found all its classes at once."""
    if len(names) == 1:
        return {"divisions": [], "sizes": sizes, "given_names": names, "default": [0], "classes": [[0]], "names": names}
    nodes = list(range(1, len(names) + 1))
    grounds = {"support": "untested", "gap_p": None, "distance": None, "stability": None}
    return {
        "divisions": [{"parent": 0, "n_children": len(names), "grounds": grounds}],
        "sizes": None if sizes is None else [sum(sizes), *sizes],
        "given_names": ["", *names],
        "default": nodes,
        "classes": [[node] for node in nodes],
        "names": names,
    }


def _ensemble_from_1(ensemble: State, arrays: Arrays, n_classes: int) -> None:
    members = ensemble["members"]
    members["probability_weight"] = 0.3
    _rename(members["network"], shape="architecture")

    # The nearest centre is a linear rule, which gives the scores no weight.
    centres = arrays[ensemble.pop("centres")]
    temperature = ensemble.pop("temperature")
    n_scores = arrays[members["projections"]].shape[1]
    border = {
        "weights": _stored(arrays, np.pad(centres.T / temperature, ((0, n_scores), (0, 0)))),
        "biases": _stored(arrays, -np.square(centres).sum(axis=1) / 2 / temperature),
        "doubts": _stored(arrays, np.zeros(n_classes)),
    }
    ensemble["borders"] = [border] if n_classes > 1 else []

    evidence = ensemble["evidence"]
    tried = zip(*(evidence.pop(name) for name in ("n_classes", "stability", "n_islands")), strict=True)
    evidence["structure_p"] = None
    evidence["trials"] = [
        {
            "node": 0,
            "n_slices": k,
            "n_classes": k,
            "n_separate": n_separate,
            "stability": stability,
            "penalty": float(0.8 * np.log(k / 4) ** 2),
            "is_chosen": k == n_classes,
        }
        for k, stability, n_separate in tried
    ]


def _stored(arrays: Arrays, array: np.ndarray) -> str:
    key = f"migrated/{len(arrays)}"
    arrays[key] = array
    return key


def _rename(record: State, **new_names: str) -> None:
    for old, new in new_names.items():
        record[new] = record.pop(old)
