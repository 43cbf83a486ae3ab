"""What one step of training sees of its cells."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from latentome.cells.network.preparation import Preparation
from latentome.cells.network.sparse import Counts, by_entry, row_sums, with_values
from latentome.cells.settings import Settings
from latentome.training.precision import quickest_type


@dataclass(frozen=True)
class Minibatch:
    """`inputs` are made from a thinned copy of `counts`, which has `input_log_depth`. `rows` number the cells."""

    rows: Tensor
    counts: Counts
    log_depth: Tensor
    inputs: Tensor
    input_log_depth: Tensor

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        matrix: sparse.csr_matrix,
        preparation: Preparation,
        settings: Settings,
        rng: np.random.Generator,
        device: torch.device,
    ) -> "Minibatch":
        # Thinning shows the encoder each cell as a shallower run would have, and never twice the same.
        shown = matrix
        if settings.least_share_shown < 1:
            shown = thinned(matrix, rng.uniform(settings.least_share_shown, 1, len(rows)), rng)
        thinned_depth = row_sums(shown).clip(1)
        inputs = preparation.inputs(shown, thinned_depth).data
        inputs *= _uniform(len(inputs), rng) >= settings.dropout_rate
        inputs /= 1 - settings.dropout_rate

        def on_device(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        counts = Counts.of(matrix, device)
        return cls(
            rows=on_device(rows),
            counts=counts,
            log_depth=on_device(np.log(row_sums(matrix).clip(1))),
            inputs=counts.spread(on_device(inputs).to(quickest_type(device))),
            input_log_depth=on_device(np.log(thinned_depth)),
        )


def thinned(counts: sparse.csr_matrix, kept: np.ndarray, rng: np.random.Generator) -> sparse.csr_matrix:
    """As if each molecule of a cell had been caught with that cell's probability in `kept`. Zeros stay stored.

    A count of one gets an exact binomial draw, and a larger one noise of about the binomial's mean and variance,
    at a small part of the cost.
    """
    chance = by_entry(counts, kept.astype(np.float32))
    width = np.sqrt(12 * (counts.data - 1).clip(0) * chance * (1 - chance))
    noise = width * (_uniform(counts.nnz, rng) - 0.5)
    return with_values(counts, np.floor(counts.data * chance + noise + _uniform(counts.nnz, rng)).clip(0))


def _uniform(count: int, rng: np.random.Generator) -> np.ndarray:
    """From 0 to 1, in 65,536 steps: cutting each random word into four is far quicker than drawing floats."""
    return rng.bit_generator.random_raw(count // 4 + 1).view(np.uint16)[:count] * np.float32(2**-16)
