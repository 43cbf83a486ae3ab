"""The negative binomial, with or without zero inflation, and its gradient.

With total count r and log odds l (the paper's eq. 8, where the rate is sigmoid(l)),

    log p(x) = -r softplus(l) + [lgamma(x + r) - lgamma(r) - lgamma(x + 1) + x logsigmoid(l)].

The bracket is zero at x = 0, and its lgammas come to log r at x = 1, so the special functions are needed for
only a few entries in a hundred. A mean m and dispersion r (the paper's eq. 5) are l = log m - log r.

Training needs the gradient and seldom the value, which costs more. So each is computed by itself.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from latentome.cells.network.sparse import Counts

# Past this the odds, times a total count, would overflow single precision.
_LARGEST_LOG_ODDS = 60.0


@dataclass(frozen=True)
class GeneDistribution:
    """`logits` and `zero_logits` are (cells, genes); `log_total` may also be (genes,).

    `logits` are the log odds or, if `log_depth` (cells,) is given, the mean is depth x softmax(`logits`).
    """

    logits: Tensor
    log_total: Tensor
    log_depth: Tensor | None = None
    zero_logits: Tensor | None = None

    def count_mean(self) -> Tensor:
        """Of the negative binomial, before any zero inflation."""
        if self.log_depth is None:
            return (self.logits + self.log_total).exp()
        return self.logits.softmax(dim=1).mul_(self.log_depth.exp()[:, None])

    def mean(self) -> Tensor:
        return self.count_mean() if self.zero_logits is None else self.count_mean() * (-self.zero_logits).sigmoid()

    @torch.no_grad()
    def log_likelihood(self, counts: Counts) -> Tensor:
        """Of each cell. It has no gradient: that is `surrogate`'s."""
        total = self.log_total.exp()
        log_total_here = _at(self.log_total, counts)
        log_odds_here = _at(self.logits, counts)
        if self.log_depth is None:
            softplus = functional.softplus(self.logits)
        else:
            shares = self.logits.softmax(dim=1)
            # The log of a share that has underflowed is lost, so it is rebuilt from the largest share.
            shift = self.log_depth - self.logits.amax(dim=1) + shares.amax(dim=1).log()
            log_odds_here = log_odds_here + shift.index_select(0, counts.rows) - log_total_here
            softplus = shares.mul_(self.log_depth.exp()[:, None]).div_(total).log1p_()

        gammas = _rise(torch.lgamma, self.log_total, counts) - counts.log_factorials
        bracket = log_total_here.index_copy(0, counts.many, gammas.to(total.dtype))
        bracket.addcmul_(counts.values, log_odds_here - _at(softplus, counts))

        if self.zero_logits is not None:
            from_counts = -total * softplus - self.zero_logits
            entries = _softplus(from_counts)
            entries.view(-1).index_copy_(0, counts.flat, _at(from_counts, counts))
            dense_part = entries.sub_(_softplus(-self.zero_logits)).sum(dim=1)
        else:
            dense_part = -(softplus @ total if total.ndim == 1 else (softplus * total).sum(dim=1))
        return dense_part + torch.zeros_like(dense_part).index_add_(0, counts.rows, bracket)

    def surrogate(self, counts: Counts, *, of_total: bool = True) -> Tensor:
        """A zero whose gradient is that of the cells' summed log-likelihood.

        The gradient by `log_total` is the costly one, and is left at zero unless `of_total`.
        """
        return _Surrogate.apply(self.logits, self.log_total, self.log_depth, self.zero_logits, counts, of_total)


class _Surrogate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Tensor:
        *fields, ctx.counts, ctx.of_total = arguments
        ctx.save_for_backward(*fields)
        return fields[0].new_zeros(())

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, *weights: Tensor) -> tuple[Tensor | None, ...]:
        genes = GeneDistribution(*ctx.saved_tensors)
        of_total = ctx.of_total and ctx.needs_input_grad[1]
        return *_gradients(genes, ctx.counts, weights[0], of_total=of_total), None, None


def _gradients(genes: GeneDistribution, counts: Counts, weight: Tensor, *, of_total: bool) -> list[Tensor | None]:
    """Of `weight` times the summed log-likelihood, by each of the distribution's fields."""
    total = genes.log_total.exp()
    if genes.log_depth is None:
        shares = None
        means = genes.logits.clamp(max=_LARGEST_LOG_ODDS).exp_().mul_(total)
    else:
        shares = genes.logits.softmax(dim=1)
        means = shares * genes.log_depth.exp()[:, None]
    softplus = (means / total).log1p_() if of_total or genes.zero_logits is not None else None
    by_odds = (counts.dense - means).div_(means.add_(total)).mul_(weight * total)

    by_zero = None
    if softplus is not None and genes.zero_logits is not None:
        # The chance that an entry came from the negative binomial and not from the inflation.
        from_counts = torch.addcmul(genes.zero_logits, total, softplus).neg_().sigmoid_()
        from_counts.view(-1).index_fill_(0, counts.flat, 1)
        by_odds.mul_(from_counts)
        softplus.mul_(from_counts)
        by_zero = (-genes.zero_logits).sigmoid_().sub_(from_counts).mul_(weight)

    if softplus is None or not of_total:
        by_total = torch.zeros_like(total)
    else:
        digammas = _at_many(genes.log_total, counts).exp() * _rise(torch.digamma, genes.log_total, counts)
        by_total_here = torch.ones_like(counts.values).index_copy_(0, counts.many, digammas.to(total.dtype))
        by_total = softplus.mul_(-total).view(-1).index_add_(0, counts.flat, by_total_here).view_as(softplus)
        by_total.mul_(weight)
        if shares is not None:
            by_total.sub_(by_odds)
        by_total = by_total.sum_to_size(total.shape)

    if shares is None:
        return [by_odds, by_total, None, by_zero]
    by_depth = by_odds.sum(dim=1)
    return [by_odds.addcmul_(shares, by_depth[:, None], value=-1), by_total, by_depth, by_zero]


def _at(values: Tensor, counts: Counts) -> Tensor:
    """`values`, by gene or by cell and gene, at the non-zero entries."""
    return values.reshape(-1).index_select(0, counts.columns if values.ndim == 1 else counts.flat)


def _at_many(values: Tensor, counts: Counts) -> Tensor:
    """Likewise at the entries other than one, and in double precision."""
    places = counts.columns if values.ndim == 1 else counts.flat
    return values.reshape(-1).index_select(0, places.index_select(0, counts.many)).double()


def _rise(function: Callable[[Tensor], Tensor], log_total: Tensor, counts: Counts) -> Tensor:
    """function(x + r) - function(r) at the entries other than one. For a large r, the two nearly cancel."""
    total = _at_many(log_total, counts).exp_()
    at_total = _at_many(function(log_total.double().exp()), counts) if log_total.ndim == 1 else function(total)
    return function(total + counts.values.index_select(0, counts.many)).sub_(at_total)


def _softplus(values: Tensor) -> Tensor:
    """Twice as quick as PyTorch's, and exact to 1e-7 but not in relative terms, so not for what is multiplied."""
    return values.abs().neg_().exp_().add_(1).log_().add_(values.clamp(min=0))
