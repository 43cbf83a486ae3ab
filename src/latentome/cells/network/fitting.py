"""Training the network: which cells come when, and what the encoder is shown of them."""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from latentome.cells.network.minibatch import Minibatch
from latentome.cells.network.objective import Objective
from latentome.cells.network.preparation import Preparation
from latentome.training.batches import shuffled_batches
from latentome.training.loop import train
from latentome.training.optimiser import Optimiser
from latentome.training.ranks import rank_and_count, shared
from latentome.training.schedule import Schedule, trapezium

# About 400 MB of counts.
_COUNTS_IN_MEMORY = 30_000_000
# The likelihood's value and its gradient by the dispersions cost as much as the rest of a step, and change slowly.
_STEPS_BETWEEN_FULL = 8
# For the steps that they miss, and since they may have to move far from where they start.
_DISPERSIONS_RATE_FACTOR = 5.0
# At the full rate the training run is fitted no better, and other tissues are predicted worse.
_FIRST_LAYER_RATE_FACTOR = 0.3

Loader = Callable[[np.ndarray], sparse.csr_matrix]


def fit_network(
    objective: Objective,
    preparation: Preparation,
    load: Loader,
    *,
    n_cells: int,
    counts_per_cell: float,
    seed: int,
    device: torch.device,
) -> np.ndarray:
    """`load` gives the counts of the cells that it is asked for, in rising order.

    Returns the loss at each step, or NaN where it was not computed in full.
    """
    network = objective.network
    settings = network.settings
    rank, n_ranks = rank_and_count()
    own_cells = np.random.default_rng(seed).permutation(n_cells)[rank::n_ranks]
    rng = np.random.default_rng([seed, rank])
    n_steps = settings.n_steps(n_cells, labels_alone=network.label_head is not None and network.protein_head is None)
    n_rounds = math.ceil(len(own_cells) * counts_per_cell / _COUNTS_IN_MEMORY)
    size = max(2, settings.cells_per_step(n_cells) // n_ranks)
    batches = _batches(load, np.array_split(own_cells, n_rounds), size, rng)
    loss = shared(objective.to(device))
    is_full = np.arange(n_steps) % _STEPS_BETWEEN_FULL == 0

    def loss_at(step: int) -> Tensor:
        cells = Minibatch.of(*next(batches), preparation, settings, rng, device)
        warmed_up = min(1.0, (step + 1) / (settings.kl_warm_up * n_steps))
        return loss(cells, settings.kl_weight * warmed_up, in_full=bool(is_full[step]))

    rate_factors: dict[Tensor, float] = dict.fromkeys(
        [network.from_genes.weight, network.from_depth], _FIRST_LAYER_RATE_FACTOR
    )
    if isinstance(network.log_total, Tensor):
        rate_factors[network.log_total] = _DISPERSIONS_RATE_FACTOR
    schedule = Schedule(n_steps, settings.learning_rate, weight_decay=0.3, shape=trapezium, betas=(0.8, 0.95))
    optimiser = Optimiser(objective, schedule, hidden_matrices=network.hidden_matrices(), rate_factors=rate_factors)
    return np.where(is_full, train(optimiser, loss_at, "Training"), np.nan)


def _batches(
    load: Loader, rounds: list[np.ndarray], size: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, sparse.csr_matrix]]:
    """Each round is a random share of all cells, so a file that is sorted by type or batch is shuffled in full."""
    while True:
        for cells in map(np.sort, rounds):
            counts = load(cells)
            usable = np.flatnonzero(np.diff(counts.indptr))
            for step, picks in enumerate(shuffled_batches(len(usable), size, rng)):
                if len(rounds) > 1 and step * size >= len(usable):
                    break
                yield cells[usable[picks]], counts[usable[picks]]
            del counts
