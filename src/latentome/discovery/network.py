"""The VQ-RIM network. Every tensor has a leading axis of members, which train at once and share nothing."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from latentome.discovery.information import information
from latentome.discovery.quantiser import Gaussian, Plain, Quantiser
from latentome.store.records import saved_as
from latentome.training.runtime import seeded, set_weights


@dataclass(frozen=True)
class Architecture:
    n_members: int
    n_inputs: int
    n_outputs: int
    hidden: tuple[int, ...]
    n_codes: int
    code_size: int
    n_entries: int
    n_classes: int
    dropout: float = 0.0
    bottleneck: str = "vq-vae"


class MemberLinear(nn.Module):
    def __init__(self, n_members: int, n_in: int, n_out: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_members, n_in, n_out) / math.sqrt(n_in))
        self.bias = nn.Parameter(torch.zeros(n_members, 1, n_out))

    def forward(self, rows: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, rows, self.weight)


def _stack(shape: Architecture, sizes: list[int]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for n_in, n_out in pairwise(sizes):
        layers += [MemberLinear(shape.n_members, n_in, n_out), nn.ReLU(), nn.Dropout(shape.dropout)]
    return nn.Sequential(*layers[:-2])


class Network(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        n_latent = shape.n_codes * shape.code_size
        self.encoder = _stack(
            shape, [shape.n_inputs, *shape.hidden, n_latent * (2 if shape.bottleneck == "vae" else 1)]
        )
        self.bottleneck = {
            "vq-vae": Quantiser(shape.n_members, shape.n_codes, shape.n_entries, shape.code_size),
            # A mean squared error is twice the Gaussian negative log-likelihood, divided by the number of inputs.
            "vae": Gaussian(kl_weight=2 / shape.n_inputs),
            "ae": Plain(),
        }[shape.bottleneck]
        self.decoder = _stack(shape, [n_latent, *reversed(shape.hidden), shape.n_outputs])
        self.classifier = MemberLinear(shape.n_members, n_latent, shape.n_classes)

    @torch.no_grad()
    def start_from(self, rows: Tensor) -> None:
        if isinstance(self.bottleneck, Quantiser):
            self.bottleneck.start_from(self.encoder(rows))

    @torch.no_grad()
    def revive(self, rows: Tensor) -> None:
        """In training, give the codebook's unused entries a new start. Otherwise a few end up serving all rows."""
        if isinstance(self.bottleneck, Quantiser):
            self.bottleneck.revive(self.encoder.eval()(rows))
            self.encoder.train()

    def generator_loss(
        self, rows: Tensor, target: Tensor, *, reconstruction_weight: float = 1.0
    ) -> tuple[Tensor, Tensor]:
        """The codes, and each member's reconstruction, codebook and commitment loss."""
        codes, penalty = self.bottleneck(self.encoder(rows))
        return codes, reconstruction_weight * (self.decoder(codes) - target).square().mean(dim=(1, 2)) + penalty

    def discriminator_loss(self, codes: Tensor, *, alpha: float, weight_penalty: float) -> Tensor:
        """The paper's eq. 3 mixes signs: information is to rise, and the weights are to stay small."""
        size = self.classifier.weight.square().sum(dim=(1, 2)) / 2
        return weight_penalty * size - information(self.classifier(codes), alpha=alpha)


@dataclass(frozen=True)
class TrainedNetwork:
    shape: Architecture = field(metadata=saved_as("architecture"))
    weights: dict[str, np.ndarray]

    @cached_property
    def _network(self) -> Network:
        with seeded(0):
            network = Network(self.shape)
        set_weights(network, self.weights)
        # In double precision, so that rounding that depends on the batch cannot tip a row to another code.
        return network.double().eval().requires_grad_(False)

    def codes(self, rows: np.ndarray) -> np.ndarray:
        return self._network.bottleneck(self._network.encoder(torch.tensor(rows, dtype=torch.float64)))[0].numpy()

    def probabilities(self, codes: np.ndarray) -> np.ndarray:
        return self._network.classifier(torch.from_numpy(codes)).softmax(dim=-1).numpy()

    def reconstructions(self, codes: np.ndarray) -> np.ndarray:
        return self._network.decoder(torch.from_numpy(codes)).numpy()
