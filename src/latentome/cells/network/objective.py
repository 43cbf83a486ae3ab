"""The loss: the paper's eq. 10, for each kind of target."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor, distributions, nn
from torch.nn import functional

from latentome.cells.gating import ProteinGates
from latentome.cells.network.layers import Network
from latentome.cells.network.minibatch import Minibatch
from latentome.cells.settings import Settings
from latentome.cells.targets import Targets

# The default weights. That of the proteins is for all of them together, however many there are.
_PROTEIN_WEIGHT = 150.0
_LABEL_WEIGHT = 10.0


class Objective(nn.Module):
    def __init__(self, network: Network, targets: Targets, gates: ProteinGates | None, device: torch.device) -> None:
        super().__init__()
        self.network = network
        settings = network.settings
        n_batches = len(targets.batches.names)
        n_proteins = targets.proteins.shape[1]
        taught = ~targets.held_out

        self.marker_places = torch.tensor(network.marker_places, dtype=torch.int64, device=device)
        self.batches = torch.tensor(targets.batches.codes, device=device)
        self.batch_codes = torch.tensor(batch_codes(batch_shares(targets)), device=device)
        # Staining differs between batches, which is nothing that the RNA should be made to explain.
        self.staining = nn.Parameter(torch.zeros(n_batches, n_proteins)) if n_batches and n_proteins else None

        if gates is not None:
            counts = targets.proteins.copy()
            counts.iloc[targets.held_out] = np.nan
            values = _protein_values(counts, settings, gates)
            self.proteins = torch.from_numpy(values).to(device)
            self.protein_weight = _weight(settings, _PROTEIN_WEIGHT / n_proteins, float(np.mean(~np.isnan(values))))
        labels = np.where(taught, targets.labels.codes, -1)
        if targets.labels.names:
            self.labels = torch.tensor(labels, device=device)
            self.label_weight = _weight(settings, _LABEL_WEIGHT, float(np.mean(labels >= 0)))
            # Adding each batch's log prior only in training treats rare classes as common ones (Menon et al. 2021),
            # and leaves the head nothing to gain from telling a cell's batch.
            sizes = np.full((max(1, n_batches), len(targets.labels.names)), 0.5)
            np.add.at(sizes, (targets.batches.codes[labels >= 0], labels[labels >= 0]), 1)
            self.log_prior = torch.tensor(np.log(sizes), dtype=torch.float32, device=device)

    def forward(self, cells: Minibatch, kl_weight: float, *, in_full: bool) -> Tensor:
        """Unless `in_full`, the value lacks the genes' part, and their dispersions get a gradient of zero."""
        network = self.network
        mean, log_variance = network.encode(cells.inputs, cells.input_log_depth)
        latent = mean
        loss = 0.0 * log_variance.sum()
        if network.settings.variational:
            latent = mean.addcmul(torch.randn_like(mean), (log_variance / 2).exp())
            loss = kl_weight / 2 * (mean.square() + log_variance.exp() - 1 - log_variance).sum()
        hidden = network.decode(latent)
        batch = self.batch_codes[self.batches[cells.rows]] if len(self.batch_codes) else None
        genes = network.genes(latent, hidden, cells.log_depth, batch)
        if in_full:
            loss = loss - genes.log_likelihood(cells.counts).sum()
        # Dispersions that vary by cell are a layer like any other, and learn at every step.
        loss = loss - genes.surrogate(cells.counts, of_total=in_full or network.settings.dispersion == "gene-cell")
        if network.protein_head is not None:
            markers = cells.inputs.index_select(1, self.marker_places).float()
            outputs = network.proteins(hidden, cells.log_depth, markers)
            loss = loss + self.protein_weight * self._protein_loss(outputs, self.proteins[cells.rows], batch)
        if network.label_head is not None:
            logits = network.label_head(hidden) + self.log_prior[self.batches[cells.rows]]
            mistakes = functional.cross_entropy(logits, self.labels[cells.rows], ignore_index=-1, reduction="sum")
            loss = loss + self.label_weight * mistakes
        return loss / len(mean)

    def _protein_loss(self, outputs: Tensor, wanted: Tensor, batch: Tensor | None) -> Tensor:
        measured = ~wanted.isnan()
        wanted = wanted.nan_to_num()
        first = outputs[:, : wanted.shape[1]]
        kind = self.network.settings.protein_target
        if self.staining is not None and batch is not None:
            first = first + batch @ self.staining
        if kind == "probability":
            losses = functional.binary_cross_entropy_with_logits(first, wanted, reduction="none")
        elif kind == "counts":
            total = outputs[:, wanted.shape[1] :].clamp(-15, 15).exp()
            losses = -distributions.NegativeBinomial(total, logits=first, validate_args=False).log_prob(wanted)
        else:
            losses = (first - wanted).square()
        return (losses * measured).sum()


def protein_signal(outputs: Tensor, settings: Settings) -> Tensor:
    """The protein head's outputs as one number for each protein that rises in line with its log count."""
    if settings.protein_target == "counts":
        return functional.softplus(sum(outputs.chunk(2, dim=1), torch.zeros((), device=outputs.device)))
    return outputs.sigmoid() if settings.protein_target == "probability" else outputs


def batch_shares(targets: Targets) -> np.ndarray:
    codes = targets.batches.codes
    return (np.bincount(codes[codes >= 0]) / len(codes)).astype(np.float32)


def batch_codes(shares: np.ndarray) -> np.ndarray:
    """Row i is the network's code for batch i."""
    return np.eye(len(shares), dtype=np.float32) - shares


def _weight(settings: Settings, default: float, labelled_share: float) -> float:
    """Few labelled cells count for more each, but not in full, as the network would learn them by heart."""
    return default / max(labelled_share, 0.01) ** 0.5 if settings.gamma is None else settings.gamma


def _protein_values(counts: pd.DataFrame, settings: Settings, gates: ProteinGates) -> np.ndarray:
    if settings.protein_target == "probability":
        return gates.probabilities(counts).to_numpy(np.float32, copy=True)
    if settings.protein_target == "counts":
        return counts.to_numpy(np.float32, copy=True)
    levels = np.log1p(counts)
    if settings.protein_target == "clr":
        levels = levels.sub(levels.mean(axis=1), axis=0)
    return ((levels - levels.mean()) / levels.std().clip(lower=1e-6)).to_numpy(np.float32, copy=True)
