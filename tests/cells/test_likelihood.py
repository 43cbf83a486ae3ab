import numpy as np
import pytest
import torch
from scipy import sparse, special, stats

from latentome.cells.network.likelihood import GeneDistribution
from latentome.cells.network.minibatch import thinned
from latentome.cells.network.sparse import Counts, sparse_product

SHAPE = (7, 11)
FORMS = [
    (form, by_cell, inflated) for form in ("rate", "mean") for by_cell in (False, True) for inflated in (False, True)
]


def problem(form, by_cell, inflated, spread=1.0, dtype=torch.float64):
    rng = np.random.default_rng(0)
    counts = rng.negative_binomial(1, 0.5, SHAPE).astype(float)
    counts[0], counts[1, 0] = 0, 5000

    def draw(*shape):
        return torch.tensor(rng.normal(0, spread, shape), dtype=dtype, requires_grad=True)

    parameters = {"logits": draw(*SHAPE), "log_total": draw(*SHAPE) if by_cell else draw(SHAPE[1])}
    parameters |= {"log_depth": draw(SHAPE[0])} if form == "mean" else {}
    parameters |= {"zero_logits": draw(*SHAPE)} if inflated else {}
    entries = Counts.of(sparse.csr_matrix(counts, dtype=torch.zeros((), dtype=dtype).numpy().dtype))
    return counts, entries, parameters


def by_torch(counts, logits, log_total, log_depth=None, zero_logits=None):
    counts = torch.tensor(counts)
    odds = logits if log_depth is None else logits.log_softmax(dim=1) + log_depth[:, None] - log_total
    log_p = torch.distributions.NegativeBinomial(log_total.exp(), logits=odds).log_prob(counts)
    if zero_logits is not None:
        log_p = torch.where(counts == 0, torch.logaddexp(log_p, zero_logits), log_p) - torch.nn.functional.softplus(
            zero_logits
        )
    return log_p.sum(dim=1)


@pytest.mark.parametrize(("form", "by_cell", "inflated"), FORMS)
def test_values_match_scipy(form, by_cell, inflated):
    counts, entries, parameters = problem(form, by_cell, inflated)
    given = {name: value.detach().numpy() for name, value in parameters.items()}
    total = np.exp(given["log_total"])
    mean = (
        total * np.exp(given["logits"])
        if form == "rate"
        else special.softmax(given["logits"], 1) * np.exp(given["log_depth"])[:, None]
    )
    log_p = stats.nbinom.logpmf(counts, total, total / (total + mean))
    if inflated:
        dropout = special.expit(given["zero_logits"])
        log_p = np.where(counts == 0, np.log(dropout + (1 - dropout) * np.exp(log_p)), np.log1p(-dropout) + log_p)
    np.testing.assert_allclose(GeneDistribution(**parameters).log_likelihood(entries), log_p.sum(axis=1), rtol=1e-8)


@pytest.mark.parametrize(
    ("spread", "dtype", "tolerance"), [(1, torch.float64, 1e-7), (7, torch.float64, 1e-5), (7, torch.float32, 2e-3)]
)
@pytest.mark.parametrize(("form", "by_cell", "inflated"), FORMS)
def test_values_and_gradients_match_torch(form, by_cell, inflated, spread, dtype, tolerance):
    counts, entries, parameters = problem(form, by_cell, inflated, spread, dtype)
    exact = {name: value.detach().double().requires_grad_() for name, value in parameters.items()}
    genes = GeneDistribution(**parameters)
    theirs = by_torch(counts, **exact)
    np.testing.assert_allclose(genes.log_likelihood(entries), theirs.detach(), rtol=tolerance, atol=tolerance)
    for result in (genes.surrogate(entries), theirs.sum()):
        (-0.7 * result).backward()
    for name, value in exact.items():
        np.testing.assert_allclose(
            parameters[name].grad, value.grad, atol=tolerance * (1 + value.grad.abs().max()), err_msg=name
        )


def test_a_share_that_underflows_keeps_a_finite_likelihood():
    logits = torch.tensor([[0.0, -200.0]], requires_grad=True)
    counts = Counts.of(sparse.csr_matrix([[0, 1]], dtype=np.float32))
    genes = GeneDistribution(logits, torch.zeros(2), log_depth=torch.zeros(1))
    genes.surrogate(counts).backward()
    assert genes.log_likelihood(counts).item() == pytest.approx(-200 - np.log(2))
    assert logits.grad.tolist() == [[-1.0, 1.0]]


@pytest.mark.parametrize(("form", "by_cell", "inflated"), FORMS)
def test_leaving_out_the_totals_changes_no_other_gradient(form, by_cell, inflated):
    _, entries, parameters = problem(form, by_cell, inflated)
    genes = GeneDistribution(**parameters)
    whole = torch.autograd.grad(genes.surrogate(entries), parameters.values())
    partial = torch.autograd.grad(genes.surrogate(entries, of_total=False), parameters.values())
    for name, first, second in zip(parameters, whole, partial, strict=True):
        torch.testing.assert_close(second, 0 * first if name == "log_total" else first)


def test_the_sparse_product_is_a_matrix_product():
    rows = sparse.random(5, 9, 0.3, "csr", np.float32, rng=0)
    weights = torch.randn(9, 4)
    torch.testing.assert_close(sparse_product(rows, weights), torch.tensor(rows.toarray()) @ weights)


@pytest.mark.parametrize("count", [1, 3, 40])
@pytest.mark.parametrize("kept", [0.2, 0.7, 1.0])
def test_thinning_has_about_the_mean_and_variance_of_a_binomial(count, kept):
    counts = sparse.csr_matrix(np.full((200, 200), count, np.float32))
    values = thinned(counts, np.full(200, kept), np.random.default_rng(0)).data
    assert values.mean() == pytest.approx(stats.binom.mean(count, kept), rel=0.08)
    assert values.var() == pytest.approx(stats.binom.var(count, kept), rel=0.2)
