"""AdamW, and Muon (Jordan et al. 2024) for the small matrices inside a network."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.optim.adamw import adamw

from latentome.training.precision import quickest_type
from latentome.training.schedule import Schedule

_MUON_RATE_FACTOR = 1.5
_MUON_MOMENTUM = 0.85
# Of an odd polynomial whose repeated use takes every singular value towards 1.
_COEFFICIENTS = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_ROUNDS = 4


class Optimiser:
    """Muon moves `hidden_matrices`, and AdamW the rest, at the schedule's rate times any of `rate_factors`.

    PyTorch's optimiser classes import its compiler, which takes seconds, so this calls its fused function.
    """

    def __init__(
        self,
        network: nn.Module,
        schedule: Schedule,
        *,
        hidden_matrices: Sequence[Tensor] = (),
        rate_factors: Mapping[Tensor, float] | None = None,
    ) -> None:
        self.network = network
        self.schedule = schedule
        self.momenta = {matrix: torch.zeros_like(matrix) for matrix in hidden_matrices}
        # By weight decay and rate factor: each parameter's two moments, and its count of steps.
        self.groups: dict[tuple[float, float], dict[Tensor, list[Tensor]]] = defaultdict(dict)
        for name, value in network.named_parameters():
            if value not in self.momenta:
                decay = schedule.weight_decay if name.endswith("weight") and value.ndim > 1 else 0.0
                group = self.groups[decay, (rate_factors or {}).get(value, 1.0)]
                group[value] = [torch.zeros_like(value), torch.zeros_like(value), value.new_zeros(())]

    @property
    def state(self) -> list[Tensor]:
        """Every tensor that training changes, the network's own too."""
        moments = [part for group in self.groups.values() for parts in group.values() for part in parts]
        return [*self.network.state_dict().values(), *self.momenta.values(), *moments]

    @torch.no_grad()
    def step(self, loss: Tensor, rate: float) -> None:
        loss.backward()
        for (decay, factor), group in self.groups.items():
            self._adamw(group, factor * rate, decay)
        if self.momenta:
            self._muon(_MUON_RATE_FACTOR * rate)
        self.network.zero_grad()

    def _adamw(self, group: dict[Tensor, list[Tensor]], rate: float, weight_decay: float) -> None:
        rows = [(value, value.grad, *moments) for value, moments in group.items() if value.grad is not None]
        if not rows:
            return
        values, gradients, means, squares, steps = map(list, zip(*rows, strict=True))
        adamw(
            values,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            maximize=False,
            lr=rate,
            eps=1e-8,
            beta1=self.schedule.betas[0],
            beta2=self.schedule.betas[1],
            weight_decay=weight_decay,
        )

    def _muon(self, rate: float) -> None:
        """A step of the same length in every direction of the gradient, so that weak signals are learnt as soon."""
        ahead = []
        for matrix, momentum in self.momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MUON_MOMENTUM)
            ahead.append(matrix.grad.lerp(momentum, _MUON_MOMENTUM))
        for matrix, direction in zip(self.momenta, orthogonalised(ahead), strict=True):
            matrix.sub_(direction, alpha=rate)


def orthogonalised(matrices: list[Tensor]) -> list[Tensor]:
    """With all their singular values but the very smallest near 1, by Newton-Schulz iteration."""
    # One product for all takes less time than one for each, and padding with zeros changes nothing.
    n_rows, n_columns = (max(sizes) for sizes in zip(*(matrix.shape for matrix in matrices), strict=True))
    stack = matrices[0].new_zeros(len(matrices), n_rows, n_columns, dtype=quickest_type(matrices[0].device))
    for padded, matrix in zip(stack, matrices, strict=True):
        padded[: matrix.shape[0], : matrix.shape[1]] = matrix / (matrix.norm() + 1e-12)
    linear, cubic, quintic = _COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_ROUNDS):
        gram = stack @ stack.mT
        stack = stack.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), stack, beta=linear)
    return [padded[: matrix.shape[0], : matrix.shape[1]] for padded, matrix in zip(stack, matrices, strict=True)]
