"""One network on the features themselves, with the settings of the paper (Chen et al. 2022, appendix A)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from latentome.discovery.centres import k_means
from latentome.discovery.classifier import Rows
from latentome.discovery.network import Architecture, Network, TrainedNetwork
from latentome.errors import InputError
from latentome.training.batches import shuffled_batches
from latentome.training.loop import train
from latentome.training.optimiser import Optimiser
from latentome.training.runtime import seeded, set_weights, weights_of
from latentome.training.schedule import Schedule, level

N_EPOCHS = 200
N_STARTING_CLASSES = 20
_BATCH_SIZE = 32
_GENERATOR_RATE = 1e-4
# Printed in the paper as "e x 10^-5".
_RIM_RATE = 1e-5

# The paper leaves the rest open. The penalty is for codes of variance 1; it is what makes classes die out.
WEIGHT_PENALTY = 0.6
PENALTY_WITH_K_GIVEN = 0.06
# The classifier starts from chance, and at the rate of the second stage would end there.
_CLASSIFIER_RATE = 0.01
# A step moves thousands of weights behind each of the encoder's outputs, and the codebook must keep up with those.
_CODEBOOK_RATE_FACTOR = 30
_EPOCHS_BETWEEN_REVIVALS = 5


def train_generator(
    rows: np.ndarray, *, bottleneck: str = "vq-vae", n_epochs: int, seed: int, device: torch.device
) -> TrainedNetwork:
    """The first stage: the autoencoder alone."""
    n_features = rows.shape[1]
    shape = Architecture(
        n_members=1,
        n_inputs=n_features,
        n_outputs=n_features,
        hidden=(512,),
        n_codes=1,
        code_size=64,
        n_entries=64,
        n_classes=N_STARTING_CLASSES,
        dropout=0.5,
        bottleneck=bottleneck,
    )
    with seeded(seed, device):
        network = Network(shape).to(device)
        data = torch.tensor(rows[None], dtype=torch.float32, device=device)
        network.eval().start_from(data)
        steps_between_revivals = _EPOCHS_BETWEEN_REVIVALS * _steps_per_epoch(data)

        def loss(batch: Tensor, step: int) -> Tensor:
            # Never at the very end, so that the decoder learns every entry.
            if step and step % steps_between_revivals == 0:
                network.revive(data)
            return network.generator_loss(batch, batch)[1]

        _run(network, data, loss, n_epochs, _GENERATOR_RATE, 0.0, seed)
    return TrainedNetwork(shape, weights_of(network))


@dataclass(frozen=True)
class SingleNetwork:
    """`classes` are the classifier's outputs that kept any rows, by falling size."""

    network: TrainedNetwork
    classes: np.ndarray

    @classmethod
    def fit(
        cls,
        generator: TrainedNetwork,
        rows: np.ndarray,
        *,
        n_classes: int,
        exactly: bool,
        alpha: float,
        weight_penalty: float,
        n_epochs: int,
        seed: int,
        device: torch.device,
    ) -> "SingleNetwork":
        """The second stage: the whole loss. Classes may die out, unless `exactly` that many are wanted."""
        shape = replace(generator.shape, n_classes=n_classes)
        penalty = weight_penalty * float(generator.codes(rows[None])[0].var(axis=0).mean())
        with seeded(seed, device):
            network = Network(shape)
            classifier = {name: value for name, value in weights_of(network).items() if name.startswith("classifier")}
            set_weights(network, generator.weights | classifier)

            def loss(batch: Tensor, _: int) -> Tensor:
                codes, generator_loss = network.generator_loss(batch, batch)
                return generator_loss + network.discriminator_loss(codes, alpha=alpha, weight_penalty=penalty)

            data = torch.tensor(rows[None], dtype=torch.float32, device=device)
            _run(network.to(device), data, loss, n_epochs, _RIM_RATE, 0.01, seed)
        trained = TrainedNetwork(shape, weights_of(network))
        codes = trained.codes(rows[None])
        if exactly and len(set(trained.probabilities(codes)[0].argmax(axis=1))) < n_classes:
            trained = _with_nearest_centre_classifier(trained, codes[0], seed)
        sizes = np.bincount(trained.probabilities(codes)[0].argmax(axis=1))
        if exactly and np.count_nonzero(sizes) < n_classes:
            raise InputError(
                f"The network uses too few codes for {n_classes} subtypes. Ask for fewer, or use the default."
            )
        return cls(trained, np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)])

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_networks(self) -> int:
        return 1

    @property
    def evidence(self) -> None:
        return None

    def embed(self, rows: Rows) -> np.ndarray:
        return self.network.codes(rows.features[None])[0]

    def probabilities(self, rows: Rows) -> np.ndarray:
        alive = self.network.probabilities(self.embed(rows)[None])[0][:, self.classes] + 1e-300
        return alive / alive.sum(axis=1, keepdims=True)

    def choices(self, rows: Rows) -> list[np.ndarray]:
        return [self.probabilities(rows)] if self.n_classes > 1 else []


def _steps_per_epoch(data: Tensor) -> int:
    return math.ceil(data.shape[1] / _BATCH_SIZE)


def _run(
    network: Network,
    data: Tensor,
    loss: Callable[[Tensor, int], Tensor],
    n_epochs: int,
    rate: float,
    decay: float,
    seed: int,
) -> None:
    """`data` is (1, rows, features), and `loss` takes a batch of it and the step."""
    batches = shuffled_batches(data.shape[1], _BATCH_SIZE, np.random.default_rng(seed))
    schedule = Schedule(n_epochs * _steps_per_epoch(data), rate, decay, shape=level, betas=(0.9, 0.999))
    factors: dict[Tensor, float] = dict.fromkeys(network.bottleneck.parameters(), _CODEBOOK_RATE_FACTOR)
    factors |= dict.fromkeys(network.classifier.parameters(), _CLASSIFIER_RATE / rate)
    optimiser = Optimiser(network, schedule, rate_factors=factors)
    train(optimiser, lambda step: loss(data[:, next(batches)], step).sum(), "Training")


def _with_nearest_centre_classifier(trained: TrainedNetwork, codes: np.ndarray, seed: int) -> TrainedNetwork:
    """The information objective cannot bring a dead class back, but k-means on the codes always has them all."""
    centres = k_means(
        codes, trained.shape.n_classes, np.full(len(codes), -1), n_starts=10, rng=np.random.default_rng(seed)
    )
    spread = max(codes.var(axis=0).sum(), 1e-12) / 4
    classifier = {
        "classifier.weight": centres.T[None] / spread,
        "classifier.bias": -np.square(centres).sum(axis=1)[None, None] / 2 / spread,
    }
    return TrainedNetwork(
        trained.shape, trained.weights | {name: part.astype(np.float32) for name, part in classifier.items()}
    )
