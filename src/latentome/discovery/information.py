"""The information objective."""

import math

from torch import Tensor


def entropy(log_p: Tensor) -> Tensor:
    return -(log_p.exp() * log_p).sum(dim=-1)


def information(logits: Tensor, *, alpha: float = 1.0) -> Tensor:
    """Entropy of the class shares less `alpha` times the mean entropy of a row, in nats (Chen et al. 2022, eq. 1).

    At `alpha` 1 this is the mutual information between rows and classes.
    `logits` is (members, rows, classes), and the result has one value for each member.
    """
    log_p = logits.log_softmax(dim=-1)
    # Logarithms throughout, as a class that dies out has a share of exactly zero.
    log_shares = log_p.logsumexp(dim=-2) - math.log(logits.shape[-2])
    return entropy(log_shares) - alpha * entropy(log_p).mean(dim=-1)
