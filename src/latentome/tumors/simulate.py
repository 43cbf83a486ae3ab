"""A cohort with a known truth."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.keys import MODALITY
from latentome.data.omics import MIRNA, MRNA


def simulate_cohort(
    *,
    n_patients: int = 300,
    n_genes: int = 1000,
    n_mirnas: int = 0,
    shares: Sequence[float] = (0.4, 0.3, 0.2, 0.1),
    effect: float = 1.5,
    seed: int = 0,
) -> AnnData:
    """Simulate log2 expression, with subtypes that differ in survival.

    Gradients that all patients share, such as stroma, lie on top.

    Parameters
    ----------
    n_patients, n_genes, n_mirnas
        The size of the data.
    shares
        Each subtype's share of the patients.
    effect
        A subtype moves one feature in twenty by about this much.
    seed
        The same seed gives the same result.

    Returns
    -------
    AnnData
        With the planted subtypes in `obs["subtype"]`.
    """
    rng = np.random.default_rng(seed)
    n_features = n_genes + n_mirnas
    bounds = np.cumsum(shares) / np.sum(shares)
    subtypes = rng.permutation(np.searchsorted(bounds, (np.arange(n_patients) + 0.5) / n_patients))
    is_moved = rng.random((len(shares), n_features)) < 0.05
    signatures = is_moved * rng.choice([-1, 1], is_moved.shape) * effect
    loadings = rng.normal(0, 0.4, (6, n_features)) / np.sqrt(np.arange(1, 7))[:, None]
    values = rng.standard_normal((n_patients, n_features), np.float32)
    values *= rng.uniform(0.5, 1, n_features).astype(np.float32)
    factors = np.column_stack([np.eye(len(shares))[subtypes], rng.standard_normal((n_patients, 6))])
    values += factors.astype(np.float32) @ np.vstack([signatures, loadings]).astype(np.float32)
    values += rng.normal(9, 1.5, n_features).astype(np.float32)

    age = rng.normal(60, 10, n_patients).round()
    death = rng.exponential(2500 * np.exp(-1.5 * subtypes / max(1, len(shares) - 1) - 0.03 * (age - 60)))
    last_seen = rng.uniform(200, 3500, n_patients)
    clinical = {
        "subtype": [f"planted {number + 1}" for number in subtypes],
        "os_days": np.minimum(death, last_seen).round() + 1,
        "os_event": (death < last_seen).astype(float),
        "age": age,
    }
    names = [f"gene{number + 1}" for number in range(n_genes)] + [f"mirna{number + 1}" for number in range(n_mirnas)]
    obs = pd.DataFrame(clinical, [f"patient{number + 1}" for number in range(n_patients)])
    return AnnData(values, obs, pd.DataFrame({MODALITY: [MRNA.name] * n_genes + [MIRNA.name] * n_mirnas}, names))
