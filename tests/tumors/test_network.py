import numpy as np
import pytest
import torch
from scipy import special, stats

from latentome.discovery.information import information
from latentome.discovery.members import Members, Recipe
from latentome.discovery.network import Architecture, Network
from latentome.discovery.quantiser import Quantiser
from latentome.training.runtime import seeded


def test_information_is_the_mutual_information():
    logits = np.random.default_rng(0).normal(0, 2, (50, 4))
    p = special.softmax(logits, axis=1)
    expected = stats.entropy(p.mean(axis=0)) - stats.entropy(p, axis=1).mean()
    assert information(torch.tensor(logits)[None]).item() == pytest.approx(expected)


def test_a_dead_class_has_a_finite_gradient():
    logits = torch.tensor([[[0.0, 5, -1e4], [5, 0, -1e4]]], requires_grad=True)
    information(logits).backward()
    assert logits.grad.isfinite().all()


def test_each_piece_goes_to_its_nearest_entry():
    quantiser = Quantiser(1, 2, 2, 1)
    quantiser.codebook.data = torch.tensor([[[[0.0], [1]], [[10], [20]]]])
    assert quantiser(torch.tensor([[[0.6, 14], [0.4, 16]]]))[0].tolist() == [[[1, 10], [0, 20]]]


def test_reviving_moves_only_the_unused_entries():
    quantiser, rows = Quantiser(1, 1, 3, 1), torch.tensor([[[1.0], [2], [3]]])
    quantiser.codebook.data = torch.tensor([[[[0.0], [-50], [-60]]]])
    quantiser.revive(rows)
    kept, *moved = quantiser.codebook.flatten().tolist()
    assert kept == 0
    assert set(moved) < {1, 2, 3}


def test_the_information_gradient_reaches_the_encoder():
    with seeded(0):
        network, rows = Network(Architecture(2, 5, 5, (8,), 2, 2, 4, 3)), torch.randn(2, 30, 5)
        network.start_from(rows)
    network.discriminator_loss(network.generator_loss(rows, rows)[0], alpha=1, weight_penalty=0).sum().backward()
    assert network.encoder[0].weight.grad.abs().sum() > 0


def test_training_raises_the_information_and_the_penalty_lowers_it(vqrim, cohort):
    scores, axes = vqrim.prepare(cohort).scores, vqrim.fitted.preparation.directions

    def nats(**recipe):
        members, _ = Members.fit(
            scores, axes, np.full(len(scores), -1), np.zeros((scores.shape[1], 0)), Recipe(n_panels=1, **recipe), 0
        )
        p = members.outputs(scores)[..., Recipe.n_coordinates :] ** 2
        return information(torch.tensor(p).log().transpose(0, 1)).mean().item()

    trained = nats()
    assert trained > 0.8
    assert trained > nats(n_steps=1) + 0.5
    assert trained > nats(weight_penalty=5) + 0.5
