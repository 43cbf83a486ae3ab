"""The ensemble: many small VQ-RIMs that train at once, in panels that each have their own share of the rows."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.nn import functional

from latentome.discovery.network import Architecture, Network, TrainedNetwork
from latentome.discovery.views import diffusion_map, random_projection, sharpened
from latentome.errors import require_between, require_count
from latentome.stats.components import unit_rows
from latentome.threads import in_parallel
from latentome.training.loop import train
from latentome.training.optimiser import Optimiser
from latentome.training.runtime import seeded, weights_of
from latentome.training.schedule import Schedule

_PANEL_SHARE = 0.8
_BATCH_SIZE = 64
_N_CODES = 4
_RECONSTRUCTION_WEIGHT = 10.0


@dataclass(frozen=True)
class Recipe:
    """`n_classes` is the number that each member starts with, and `noise` is in units of an input's spread.

    The members take turns at the numbers of leading components in `n_sharpened`.
    """

    alpha: float = 1.0
    weight_penalty: float = 0.02
    n_classes: int = 12
    n_panels: int = 6
    members_per_panel: int = 4
    most_rows: int = 1000
    n_inputs: int = 50
    feature_share: float = 0.7
    singular_power: float = 0.4
    n_coordinates: int = 16
    noise: float = 1.0
    n_sharpened: tuple[int, ...] = (8, 20)
    gap_emphasis: float = 1.0
    n_steps: int = 150

    def __post_init__(self) -> None:
        require_between("alpha", self.alpha, 0)
        require_between("weight_penalty", self.weight_penalty, 0)
        require_count("n_classes", self.n_classes, 2)


@dataclass(frozen=True)
class Members:
    """`projections` is (members, scores, inputs). The model holds none of the rows that it learnt from."""

    projections: np.ndarray
    network: TrainedNetwork
    # The probabilities alone cut a continuum in arbitrary places, so they count for less than the reconstructions.
    probability_weight: float = 0.3

    @classmethod
    def fit(
        cls, scores: np.ndarray, axes: np.ndarray, anchors: np.ndarray, emphasis: np.ndarray, recipe: Recipe, seed: int
    ) -> tuple["Members", np.ndarray]:
        """Also marks each panel's rows. `anchors` gives some rows a class from 0 up, and the others -1.

        `emphasis` maps scores to further inputs, in which a distance of 1 counts as much as a typical row's length.
        """
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(scores))
        size = int(_PANEL_SHARE * len(scores))
        panels = np.stack(
            [np.roll(order, start * len(order) // recipe.n_panels)[:size] for start in range(recipe.n_panels)]
        )
        own_rows = np.repeat(panels[:, : recipe.most_rows], recipe.members_per_panel, axis=0)
        seeds = [int(rng.integers(2**31)) for _ in own_rows]

        def view_of(member: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            own = scores[own_rows[member]]
            projection = random_projection(
                own,
                axes,
                n_axes=recipe.n_inputs,
                feature_share=recipe.feature_share,
                power=recipe.singular_power,
                rng=np.random.default_rng(seeds[member]),
            )
            projection = sharpened(own, projection, recipe.n_sharpened[member % len(recipe.n_sharpened)])
            length = np.sqrt(np.square(own @ projection).sum(axis=1).mean())
            projection = np.hstack([projection, length * emphasis], dtype=np.float32)
            directions = unit_rows(own @ projection).astype(np.float32)
            return projection, directions, diffusion_map(directions, recipe.n_coordinates, seeds[member])

        projections, directions, maps = map(np.stack, zip(*in_parallel(view_of, range(len(own_rows))), strict=True))
        with seeded(seed):
            network = _trained(_spread_of_one(directions), _spread_of_one(maps), anchors[own_rows], recipe)
        return cls(projections, network), np.stack([np.isin(np.arange(len(scores)), panel) for panel in panels])

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """(rows, members, features): where each member puts each row in its map, and in its classes."""
        codes = self.network.codes(_spread_of_one(unit_rows(scores.astype(float) @ self.projections)))
        place = unit_rows(self.network.reconstructions(codes))
        classes = self.probability_weight * np.sqrt(self.network.probabilities(codes))
        return np.concatenate([place, classes], axis=-1).transpose(1, 0, 2)


def _spread_of_one(rows: np.ndarray) -> np.ndarray:
    """For rows at unit length."""
    return rows * rows.shape[-1] ** 0.5


def _trained(directions: np.ndarray, maps: np.ndarray, anchors: np.ndarray, recipe: Recipe) -> TrainedNetwork:
    inputs, targets, classes = map(torch.from_numpy, (directions, maps, anchors))
    n_members, n_rows, n_inputs = inputs.shape
    shape = Architecture(
        n_members=n_members,
        n_inputs=n_inputs,
        n_outputs=recipe.n_coordinates,
        hidden=(3 * recipe.n_coordinates,),
        n_codes=_N_CODES,
        code_size=recipe.n_coordinates // _N_CODES,
        n_entries=recipe.n_coordinates,
        n_classes=max(recipe.n_classes, int(anchors.max()) + 1),
    )
    network = Network(shape)
    members = torch.arange(n_members)[:, None]
    network.start_from(inputs)

    def loss_at(_: int) -> torch.Tensor:
        picks = members, torch.randint(n_rows, (n_members, _BATCH_SIZE))
        noisy = inputs[picks].add_(torch.randn(n_members, _BATCH_SIZE, n_inputs), alpha=recipe.noise)
        codes, loss = network.generator_loss(noisy, targets[picks], reconstruction_weight=_RECONSTRUCTION_WEIGHT)
        loss = loss + network.discriminator_loss(codes, alpha=recipe.alpha, weight_penalty=recipe.weight_penalty)
        if anchors.max() >= 0:
            mistakes = functional.cross_entropy(
                network.classifier(codes).mT, classes[picks], ignore_index=-1, reduction="none"
            )
            loss = loss + mistakes.sum(dim=1) / (classes[picks] >= 0).sum(dim=1).clamp(min=1)
        return loss.sum()

    schedule = Schedule(recipe.n_steps, learning_rate=0.02, weight_decay=0.1)
    train(Optimiser(network, schedule), loss_at, "Training the ensemble")
    return TrainedNetwork(shape, weights_of(network))
