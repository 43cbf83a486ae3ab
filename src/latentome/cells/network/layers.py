"""The count autoencoder, with its heads for proteins and labels (Ngo Trong et al., figure 1)."""

import math
from dataclasses import dataclass

import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional

from latentome.cells.network.likelihood import GeneDistribution
from latentome.cells.network.preparation import Preparation
from latentome.cells.network.sparse import sparse_product
from latentome.cells.settings import Settings
from latentome.training.precision import quick_product


@dataclass(frozen=True)
class Sizes:
    """`markers` are the places of the marker genes, which the default protein head reads directly."""

    n_batches: int
    n_proteins: int
    n_labels: int
    markers: list[int]


class _FromGenes(nn.Module):
    """A linear map of sparse rows or, in training, of dense ones: a sparse product's gradient costs more."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_in, n_out) / math.sqrt(3 * n_in))

    def forward(self, rows: sparse.csr_matrix | Tensor) -> Tensor:
        return quick_product(rows, self.weight) if isinstance(rows, Tensor) else sparse_product(rows, self.weight)


class _ToGenes(nn.Linear):
    def forward(self, rows: Tensor) -> Tensor:
        if self.training:
            return quick_product(rows, self.weight.T).add_(self.bias)
        if rows.is_cuda:
            return super().forward(rows)
        # The same product. PyTorch's library for convolutions uses AVX-512 on any make of processor, and so can
        # take half the time.
        pixels = rows[None, :, None].permute(0, 3, 1, 2)
        return functional.conv2d(pixels, self.weight[..., None, None], self.bias)[0, :, :, 0].T.contiguous()


def _layers(sizes: list[int]) -> list[nn.Module]:
    """What follows a first linear map to `sizes[0]`."""
    layers: list[nn.Module] = [nn.BatchNorm1d(sizes[0]), nn.SiLU()]
    return layers if len(sizes) == 1 else [*layers, nn.Linear(sizes[0], sizes[1], bias=False), *_layers(sizes[1:])]


def _quiet(layer: nn.Linear, bias: Tensor | float) -> nn.Linear:
    """Starts close to `bias`, so that the short schedule is not spent on learning the average cell."""
    with torch.no_grad():
        layer.weight.mul_(0.3)
        layer.bias[:] = bias
    return layer


class Network(nn.Module):
    """A batch is given as its one-hot code less the batches' shares, so that zeros stand for the average batch."""

    def __init__(self, settings: Settings, preparation: Preparation, sizes: Sizes) -> None:
        super().__init__()
        self.settings = settings
        self.marker_places = sizes.markers
        self.usual_log_depth = math.log(preparation.median_depth)
        self.log_depth_spread = preparation.log_depth_spread
        self.log_depth_limits = preparation.log_depth_limits
        n_genes = len(preparation.genes)
        width = settings.n_hidden
        self.has_latent_size = settings.parameterization == "mean" and settings.cell_size == "latent"

        self.from_genes = _FromGenes(n_genes, width)
        self.from_depth = nn.Parameter(torch.zeros(width))
        self.encoder = nn.Sequential(
            *_layers([width] * settings.n_layers), nn.Linear(width, 2 * (settings.n_latent + self.has_latent_size))
        )
        self.decoder = nn.Sequential(
            nn.Linear(settings.n_latent, width, bias=False), *_layers([width] * settings.n_layers)
        )
        # The batch acts after the layer that the heads read, so that they cannot lean on it.
        self.batch_gains = nn.Parameter(torch.zeros(sizes.n_batches, width)) if sizes.n_batches else None

        n_out = width + sizes.n_batches
        log_total = torch.ones(n_genes)
        log_means = torch.tensor(preparation.shares).log() + self.usual_log_depth
        self.to_logits = _quiet(_ToGenes(n_out, n_genes), log_means - (settings.parameterization == "rate") * log_total)
        self.log_total = (
            nn.Parameter(log_total) if settings.dispersion == "gene" else _quiet(_ToGenes(n_out, n_genes), log_total)
        )
        self.to_zeros = _quiet(_ToGenes(n_out, n_genes), -3.0) if settings.gene_likelihood == "zinb" else None

        n_protein_outputs = sizes.n_proteins * (2 if settings.protein_target == "counts" else 1)
        self.protein_head: nn.Module | None = None
        if sizes.n_proteins and settings.protein_head_width:
            n_inputs = width + 1 + len(sizes.markers)
            self.protein_head = _ProteinHead(n_inputs, settings.protein_head_width, n_protein_outputs)
        elif sizes.n_proteins:
            self.protein_head = nn.Linear(width, n_protein_outputs)
        self.label_head = nn.Linear(width, sizes.n_labels) if sizes.n_labels else None

    def hidden_matrices(self) -> list[Tensor]:
        """The weights between the first layer and the last hidden one."""
        *encoder, _ = self.encoder
        return [layer.weight for layer in (*encoder, *self.decoder) if isinstance(layer, nn.Linear)]

    def encode(
        self, inputs: sparse.csr_matrix | Tensor, log_depth: Tensor, filled: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The posterior's mean and log variance. `filled` adds to the first layer for genes that a query lacks."""
        first = self.from_genes(inputs).addr(self._relative(log_depth), self.from_depth)
        mean, log_variance = self.encoder(first if filled is None else first + filled).chunk(2, dim=1)
        return mean, log_variance.clamp(-20, 10)

    def decode(self, latent: Tensor) -> Tensor:
        return self.decoder(latent[:, : self.settings.n_latent])

    def genes(self, latent: Tensor, hidden: Tensor, log_depth: Tensor, batch: Tensor | None = None) -> GeneDistribution:
        if self.batch_gains is not None:
            batch = hidden.new_zeros(len(hidden), len(self.batch_gains)) if batch is None else batch
            hidden = torch.cat([hidden * (1 + batch @ self.batch_gains), batch], dim=1)
        logits = self.to_logits(hidden)
        log_total = (self.log_total if isinstance(self.log_total, Tensor) else self.log_total(hidden)).clamp(-15, 15)
        zero_logits = None if self.to_zeros is None else self.to_zeros(hidden)
        if self.settings.parameterization == "rate":
            return GeneDistribution(logits, log_total, None, zero_logits)
        if self.settings.cell_size == "factor":
            return GeneDistribution(
                logits + self._relative(log_depth)[:, None] - log_total, log_total, None, zero_logits
            )
        if self.has_latent_size:
            log_depth = self.usual_log_depth + self.log_depth_spread * latent[:, -1]
        return GeneDistribution(logits, log_total, log_depth, zero_logits)

    def proteins(self, hidden: Tensor, log_depth: Tensor, markers: Tensor) -> Tensor:
        assert self.protein_head is not None
        if isinstance(self.protein_head, nn.Linear):
            return self.protein_head(hidden)
        return self.protein_head(torch.cat([hidden, self._relative(log_depth)[:, None], markers], dim=1))

    def _relative(self, log_depth: Tensor) -> Tensor:
        return (log_depth - self.usual_log_depth).clamp(*self.log_depth_limits)


class _ProteinHead(nn.Module):
    """A linear map, which serves many faint antibodies best, plus a small layer for the sharply bimodal ones."""

    def __init__(self, n_in: int, width: int, n_out: int) -> None:
        super().__init__()
        self.inner = nn.Linear(n_in, width)
        self.outer = _quiet(nn.Linear(n_in + width, n_out), 0.0)

    def forward(self, rows: Tensor) -> Tensor:
        return self.outer(torch.cat([rows, functional.silu(self.inner(rows))], dim=1))
