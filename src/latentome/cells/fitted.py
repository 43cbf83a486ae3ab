"""Everything that a fit learns, and the steps by which it does."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import torch

from latentome.cells.antibodies import marker_genes
from latentome.cells.gating import ProteinGates
from latentome.cells.network.autoencoder import Autoencoder
from latentome.cells.network.fitting import fit_network
from latentome.cells.network.layers import Network, Sizes
from latentome.cells.network.objective import Objective, batch_shares
from latentome.cells.network.posterior import Posterior, posteriors_of
from latentome.cells.network.preparation import Preparation, informative_genes
from latentome.cells.network.prior import Prior
from latentome.cells.readouts.labels import LabelPredictor
from latentome.cells.readouts.map import Map
from latentome.cells.readouts.novelty import Novelty, ResidualScore
from latentome.cells.readouts.populations import Profiles
from latentome.cells.readouts.proteins import ProteinPredictor
from latentome.cells.readouts.regression import Components
from latentome.cells.readouts.states import States
from latentome.cells.readouts.summary import summarise
from latentome.cells.settings import Settings
from latentome.cells.targets import Targets
from latentome.data.genes import Genes
from latentome.data.rows import sample_of, take, take_columns
from latentome.errors import InputError
from latentome.progress import note
from latentome.stats.maps import rows_to_show
from latentome.training.ranks import rank_and_count
from latentome.training.runtime import seeded, weights_of

LEAST_CELLS = 50
# With more labelled cells than this, a regression adds nothing to the label head.
_MOST_LABELLED = 2000
_CELLS_SAMPLED = 20_000
_CELLS_FOR_SHAPES = 8000


@dataclass(frozen=True)
class Fitted:
    """`markers` gives each protein's marker gene, and `losses` the loss at each step, or NaN."""

    seed: int
    n_cells: int | None
    batch_key: str | None
    autoencoder: Autoencoder
    components: Components | None
    proteins: ProteinPredictor | None
    labels: LabelPredictor | None
    novelty: Novelty
    prior: Prior
    markers: dict[str, str]
    losses: np.ndarray
    profiles: Profiles | None
    states: States | None = None
    map: Map | None = None

    def map_of(self, embedding: np.ndarray) -> Map:
        """A new map, of a sample of these cells that has every region of the embedding."""
        regions = pd.Series(self.novelty.density.nearest(embedding))
        return Map.fit(embedding[rows_to_show(len(embedding), regions)])


def fit_cells(
    matrix: Any,
    genes: Genes,
    targets: Targets,
    settings: Settings,
    *,
    n_genes: int,
    extra_markers: Mapping[str, str | Sequence[str]] | None,
    batch_key: str | None,
    seed: int,
    device: torch.device,
) -> Fitted:
    rng = np.random.default_rng(seed)
    n_cells = matrix.shape[0]
    is_taught = targets.has_proteins | (targets.labels.codes >= 0)
    rows = _sampled_rows(targets, is_taught, rng)
    sample = all_genes = take(matrix, rows)
    markers = marker_genes(list(targets.proteins), genes, extra_markers)
    chosen = informative_genes(sample, n_genes, always=(place for places in markers.values() for place in places))
    if len(chosen) < len(genes):
        note(f"The model uses the {len(chosen):,} most informative of the {len(genes):,} genes, marker genes included.")
    sample = take_columns(sample, chosen)
    if (n_usable := np.count_nonzero(np.diff(sample.indptr))) < LEAST_CELLS:
        raise InputError(
            f"Only {n_usable} cells have counts, which is too few to learn from. Give at least {LEAST_CELLS}."
        )

    preparation = Preparation.fit(sample, genes.take(chosen))
    marker_places = np.searchsorted(chosen, sorted({place for places in markers.values() for place in places})).tolist()
    sizes = Sizes(len(targets.batches.names), targets.proteins.shape[1], len(targets.labels.names), marker_places)
    gates = ProteinGates.fit(targets.proteins.iloc[rows]) if sizes.n_proteins else None
    with seeded(seed + rank_and_count()[0], device):
        network = Network(settings, preparation, sizes)
        losses = fit_network(
            Objective(network, targets, gates, device),
            preparation,
            lambda cells: sample[cells] if len(rows) == n_cells else take(matrix, cells, chosen),
            n_cells=n_cells,
            counts_per_cell=sample.nnz / len(rows),
            seed=seed,
            device=device,
        )
    autoencoder = Autoencoder(
        settings=settings,
        preparation=preparation,
        sizes=sizes,
        weights=weights_of(network),
        batch_names=targets.batches.names,
        batch_shares=batch_shares(targets),
        capture=np.ones(len(chosen), np.float32),
    )

    # The principal components are not corrected for batch, and would pass its signature off as a label's.
    helps_labels = not sizes.n_batches and 0 < (targets.labels.codes >= 0).sum() <= _MOST_LABELLED
    needs_components = settings.regression_readouts and (sizes.n_proteins or helps_labels)
    every_gene = np.arange(len(chosen))
    some_cells = sample[rng.permutation(np.flatnonzero(np.diff(sample.indptr)))[:_CELLS_FOR_SHAPES]]
    posteriors = [cells for _, cells in posteriors_of(autoencoder, some_cells, every_gene, device)]
    components = Components.fit(posteriors) if needs_components else None
    residual_score = ResidualScore()
    summary = summarise(autoencoder, components, sample, every_gene, device, residual_score)

    has_counts = ~summary.is_empty
    held_out = targets.held_out[rows] & has_counts
    proteins = labels = None
    if gates is not None:
        proteins = ProteinPredictor.fit(
            summary.protein_signal,
            summary.scores,
            targets.proteins.iloc[rows],
            gates=gates,
            batches=targets.batches.codes[rows],
            held_out=held_out,
        )
    if sizes.n_labels:
        scores = summary.scores if helps_labels else summary.scores[:, :0]
        labels = LabelPredictor.fit(summary.label_logits, scores, targets.labels.take(rows), held_out)
    novelty = Novelty.fit(summary.embedding[has_counts], residual_score, summary.residuals[has_counts])
    return Fitted(
        seed=seed,
        n_cells=n_cells,
        batch_key=batch_key,
        autoencoder=autoencoder,
        components=components,
        proteins=proteins,
        labels=labels,
        novelty=novelty,
        prior=_prior(posteriors, rng),
        markers={protein: genes.names[places[0]] for protein, places in markers.items()},
        losses=losses.astype(np.float32),
        profiles=Profiles.fit(all_genes, genes, novelty.density.nearest(summary.embedding), targets.labels.codes[rows]),
    )


def _sampled_rows(targets: Targets, is_taught: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The cells for all but the training itself: random ones, the held-out ones, and some of each label and panel."""
    taught = rng.permutation(np.flatnonzero(is_taught))
    groups = pd.Series(taught).groupby(targets.groups[taught])
    of_each_group = taught[groups.cumcount() < 3 * _MOST_LABELLED // max(1, groups.ngroups) + 50]
    random = sample_of(len(is_taught), _CELLS_SAMPLED, rng)
    return np.unique(np.concatenate([random, np.flatnonzero(targets.held_out), of_each_group]))


def _prior(posteriors: list[Posterior], rng: np.random.Generator) -> Prior:
    """Fitted to one draw from each cell's posterior."""
    mean = np.vstack([cells.mean.cpu().numpy() for cells in posteriors])
    log_variance = np.vstack([cells.log_variance.cpu().numpy() for cells in posteriors])
    noise = rng.standard_normal(mean.shape) * np.exp(log_variance / 2)
    return Prior.fit(mean + noise * posteriors[0].model.settings.variational)
