"""The bottlenecks: the codebook of a VQ-VAE, and the two that the paper compares it with.

Each takes (members, rows, features) and returns the code and each member's penalty.
"""

import torch
from torch import Tensor, nn


class Quantiser(nn.Module):
    """Cuts a row into `n_codes` pieces and moves each to its nearest codebook entry (van den Oord et al. 2017)."""

    def __init__(self, n_members: int, n_codes: int, n_entries: int, code_size: int) -> None:
        super().__init__()
        self.codebook = nn.Parameter(torch.zeros(n_members, n_codes, n_entries, code_size))

    def _pieces(self, encoded: Tensor) -> Tensor:
        """(members, codes, rows, code size)"""
        return encoded.unflatten(-1, (self.codebook.shape[1], -1)).transpose(1, 2)

    @torch.no_grad()
    def start_from(self, encoded: Tensor) -> None:
        """Put the entries on random rows. One that starts far from the data is never chosen, so never learns."""
        rows = (
            torch.randperm(max(encoded.shape[1], self.codebook.shape[2]))[: self.codebook.shape[2]] % encoded.shape[1]
        )
        self.codebook.copy_(self._pieces(encoded)[:, :, rows])

    @torch.no_grad()
    def revive(self, encoded: Tensor) -> None:
        """Put only the entries that no row chooses on random rows."""
        before = self.codebook.clone()
        nearest = torch.cdist(self._pieces(encoded), before).argmin(dim=-1)
        is_used = torch.zeros_like(before[..., 0], dtype=torch.bool).scatter_(2, nearest, True)
        self.start_from(encoded)
        self.codebook[is_used] = before[is_used]

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        pieces = self._pieces(encoded)
        with torch.no_grad():
            entries = self.codebook.flatten(0, 1)
            halved_norms = entries.square().sum(dim=-1)[:, None] / 2
            nearest = torch.baddbmm(halved_norms, pieces.flatten(0, 1), entries.mT, alpha=-1).min(dim=-1).indices
        chosen = self.codebook.gather(2, nearest.view(*pieces.shape[:3], 1).expand_as(pieces))
        chosen = chosen.transpose(1, 2).flatten(2)
        # Its gradient is that of the codebook term plus the commitment term, at a commitment cost of 1.
        penalty = (chosen - encoded).square().mean(dim=(1, 2))
        # The codes go forward, and their gradient passes straight through to the encoder.
        return chosen.detach() + (encoded - encoded.detach()), penalty


class Gaussian(nn.Module):
    """A VAE's. Its input holds the means, then the log variances; `kl_weight` puts the KL on the loss's scale."""

    def __init__(self, kl_weight: float) -> None:
        super().__init__()
        self.kl_weight = kl_weight

    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_variance = encoded.chunk(2, dim=-1)
        divergence = (mean.square() + log_variance.exp() - 1 - log_variance).sum(dim=-1).mean(dim=-1) / 2
        noise = torch.randn_like(mean) * (log_variance / 2).exp() if self.training else 0
        return mean + noise, self.kl_weight * divergence


class Plain(nn.Module):
    def forward(self, encoded: Tensor) -> tuple[Tensor, Tensor]:
        return encoded, encoded.new_zeros(len(encoded))
