"""What a trained network makes of some cells. Nothing here looks at more than one cell at a time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from latentome.cells.network.autoencoder import Autoencoder
from latentome.cells.network.likelihood import GeneDistribution
from latentome.cells.network.objective import batch_codes
from latentome.cells.network.prior import Prior
from latentome.cells.network.sparse import Counts, row_sums, with_values
from latentome.data.rows import chunks, row_blocks, run_of_rows, take_columns

# Fewer cost more in Python's overhead, and more no longer fit the processor's cache.
_CELLS_AT_ONCE = 512
# Below 1, so that the proposal is wider than a narrow posterior, which keeps the importance weights even.
_PROPOSAL_POWER = 0.7
_CLIMBING_STEPS = 8


class Posterior:
    """Some cells under the model. Genes that the query lacks are filled in with what the decoder expects of them."""

    def __init__(
        self,
        model: Autoencoder,
        counts: sparse.csr_matrix,
        missing: np.ndarray,
        device: torch.device,
    ) -> None:
        self.model = model
        self.network = model.network
        self.counts = counts
        self.missing = missing
        self.device = device
        self.seen_depth = row_sums(counts)
        self.is_empty = self.seen_depth == 0
        self._as_trained = counts
        self._depth_as_trained = self.seen_depth
        if model.is_adapted:
            self._as_trained = with_values(counts, counts.data / model.capture[counts.indices])
            self._depth_as_trained = row_sums(self._as_trained)
        self.filled = torch.zeros(counts.shape[0], len(missing), device=device)
        self._encode(np.full(counts.shape[0], model.preparation.shares[missing].sum()))
        for _ in range(model.filling_rounds if len(missing) else 0):
            means = self.network.genes(self.mean, self.hidden, self.log_depth).mean()
            shares = means[:, missing] / means.sum(dim=1, keepdim=True)
            # The mean of log1p over a Poisson count, which is mostly zero, and not log1p of its mean.
            caught = -torch.expm1(-shares * self.log_depth.exp()[:, None]).clamp(max=-1e-12)
            self.filled = caught * torch.log1p(model.preparation.median_depth * shares / caught)
            self._encode(shares.sum(dim=1).cpu().numpy())

    def _encode(self, missing_share: np.ndarray) -> None:
        self._whole_over_seen = 1 / (1 - missing_share.clip(0, 0.99)).astype(np.float32)
        seen = self._depth_as_trained.clip(1)
        self.log_depth = self._tensor(np.log(seen * self._whole_over_seen))
        # The filled genes are trusted only in part, so the seen ones make up the rest.
        self.inputs = self.model.preparation.inputs(self._as_trained, seen * np.sqrt(self._whole_over_seen))
        filled = None
        if len(self.missing):
            filled = self.model.trust_in_filled * self.filled @ self.network.from_genes.weight[self.missing]
        self.mean, self.log_variance = self.network.encode(self.inputs, self._tensor(np.log(seen)), filled)
        vars(self).pop("hidden", None)

    @cached_property
    def hidden(self) -> Tensor:
        return self.network.decode(self.mean)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.device)

    @cached_property
    def entries(self) -> Counts:
        return Counts.of(self.counts, self.device)

    @property
    def whole_depth(self) -> np.ndarray:
        """With what the missing genes would have added."""
        return self.seen_depth.clip(1) * self._whole_over_seen

    @property
    def markers(self) -> Tensor:
        """The inputs of the proteins' marker genes."""
        places = self.model.sizes.markers
        is_filled = self._tensor(self.missing[:, None] == np.array(places))
        return self._tensor(self.inputs[:, places].toarray()) + self.filled @ is_filled

    @property
    def embedding(self) -> np.ndarray:
        return self.mean[:, : self.model.settings.n_latent].cpu().numpy()

    def genes(self, latent: Tensor, batch: Tensor | None = None) -> GeneDistribution:
        hidden = self.hidden if latent is self.mean else self.network.decode(latent)
        genes = self.network.genes(latent, hidden, self._tensor(np.log(self.whole_depth)), batch)
        if not self.model.is_adapted:
            return genes
        return replace(genes, logits=genes.logits + self._tensor(np.log(self.model.capture)))

    @cached_property
    def at_mean(self) -> GeneDistribution:
        """Several results need it, and it is the costliest part of each."""
        return self.genes(self.mean)

    def expected(self) -> Tensor:
        """The decoder's mean counts, scaled to each cell's own depth."""
        return self._at_own_depth(self.at_mean.mean())

    def denoised(self) -> np.ndarray:
        """The published models give the decoder's mean; the default also weighs in the cell's own counts."""
        genes = self.at_mean
        if self.model.settings.denoising == "decoder":
            return genes.mean().cpu().numpy()
        means = genes.count_mean()
        total = genes.log_total.exp()
        of_missing = means[:, self.missing]
        pull = means.div_(means + total)
        from_counts = pull.view(-1).index_select(0, self.entries.flat).mul_(self.entries.values)
        # The count is Poisson at a gamma rate, and this is that rate's posterior mean (Huang et al. 2018).
        rates = pull.mul_(total)
        rates.view(-1).index_add_(0, self.entries.flat, from_counts)
        rates[:, self.missing] = of_missing
        return self._at_own_depth(rates).cpu().numpy()

    def marker_levels(self) -> np.ndarray:
        """log1p of the marker genes, denoised likewise, at the training cells' median depth."""
        genes = self.at_mean
        places = self.model.sizes.markers
        means = genes.count_mean()[:, places]
        total = genes.log_total.exp()[..., places]
        rates = means * (total + self._tensor(self.counts[:, places].toarray())) / (total + means)
        levels = torch.where(self._tensor(np.isin(places, self.missing)) > 0, means, rates).cpu().numpy()
        return np.log1p(
            levels / self.model.capture[places] * self.model.preparation.median_depth / self.whole_depth[:, None]
        )

    def _at_own_depth(self, rates: Tensor) -> Tensor:
        seen = rates.sum(dim=1) - rates[:, self.missing].sum(dim=1)
        return rates.mul_((self._tensor(self.seen_depth) / seen.clamp(min=1e-30))[:, None])

    def log_likelihood(self, prior: Prior, noise: Tensor, batches: np.ndarray) -> np.ndarray:
        """By importance sampling. Every cell uses the same `noise`, (samples, latent), wherever it stands."""
        known = np.vstack([batch_codes(self.model.batch_shares), np.zeros(len(self.model.batch_shares))])
        batch = self._tensor(known[batches]) if self.model.batch_names else None
        log_spread = _PROPOSAL_POWER * self.log_variance / 2
        noise = noise.to(self.device)
        latents = self._posterior_mode(prior, batch).addcmul(log_spread.exp(), noise[:, None])
        weights = torch.stack([self.genes(latent, batch).log_likelihood(self.entries) for latent in latents])
        log_prior = torch.cat([prior.log_density(part.flatten(0, 1)) for part in latents.split(8)]).view_as(weights)
        log_proposal = -noise.square().sum(dim=1, keepdim=True) / 2
        weights += log_prior - log_proposal
        return (weights.logsumexp(dim=0) + log_spread.sum(dim=1) - math.log(len(noise))).cpu().numpy()

    @torch.enable_grad()
    def _posterior_mode(self, prior: Prior, batch: Tensor | None) -> Tensor:
        """A few steps uphill from the encoder's guess, each within the posterior's spread."""
        latent = self.mean
        spread = (self.log_variance / 2).exp()
        for rate in np.linspace(0.6, 0.2, _CLIMBING_STEPS):
            latent = latent.detach().requires_grad_()
            height = self.genes(latent, batch).surrogate(self.entries) + prior.log_density(latent).sum()
            latent = latent + rate * spread * (torch.autograd.grad(height, latent)[0] * spread).clamp(-2, 2)
        return latent.detach()


def posteriors_of(
    model: Autoencoder, matrix: Any, places: np.ndarray, device: torch.device
) -> Iterator[tuple[slice, Posterior]]:
    """A few rows of `matrix` at a time. `places` are its columns that hold the model's genes, or -1."""
    model.network.to(device)
    missing = np.flatnonzero(places < 0)
    is_in_order = np.array_equal(places, np.arange(matrix.shape[1]))
    for span, block in row_blocks(matrix, "Predicting"):
        is_ready = is_in_order and block.has_canonical_format and block.data.all()
        counts = block if is_ready else take_columns(block, places)
        for rows in chunks(counts.shape[0], _CELLS_AT_ONCE):
            whole = slice(span.start + rows.start, span.start + rows.stop)
            yield whole, Posterior(model, run_of_rows(counts, rows), missing, device)
