"""The facts that a methods section needs: how the model was made, and what it had to infer of some cells."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.cells.model import SISUA
from latentome.data.genes import Genes


@dataclass(frozen=True)
class Method:
    """`losses` has each step's loss or NaN; `batch_key` is None if none was corrected for."""

    seed: int
    n_training_cells: int | None
    preset: str
    n_genes: int
    n_genes_inferred: int
    n_proteins: int
    n_labels: int
    n_states: int
    n_latent: int
    gene_likelihood: str
    batch_key: str | None
    is_adapted: bool
    losses: np.ndarray

    @classmethod
    def of(cls, model: SISUA, genes: Genes) -> "Method":
        """`genes` are those of the cells."""
        fitted = model.fitted
        return cls(
            seed=fitted.seed,
            n_training_cells=fitted.n_cells,
            preset=model.settings.preset,
            n_genes=len(model.genes),
            n_genes_inferred=int((fitted.autoencoder.preparation.genes.locate_in(genes) < 0).sum()),
            n_proteins=len(model.proteins),
            n_labels=len(model.labels),
            n_states=len(model.states),
            n_latent=model.settings.n_latent,
            gene_likelihood=model.settings.gene_likelihood,
            batch_key=fitted.batch_key if fitted.autoencoder.batch_names else None,
            is_adapted=fitted.autoencoder.is_adapted,
            losses=fitted.losses,
        )


def losses_of(model: SISUA) -> pd.Series:
    return pd.Series(model.fitted.losses)
