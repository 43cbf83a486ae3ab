"""The one training loop."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from latentome.errors import TrainingError
from latentome.progress import track, warn
from latentome.training.optimiser import Optimiser
from latentome.training.ranks import mean_over_ranks

_STEPS_BETWEEN_CHECKPOINTS = 100
_MOST_ROLLBACKS = 4


def train(optimiser: Optimiser, loss_at: Callable[[int], Tensor], description: str) -> np.ndarray:
    """Minimise `loss_at(step)`, and return its value at each step. The network is left ready to predict."""
    network = optimiser.network
    schedule = optimiser.schedule
    live = optimiser.state
    checkpoint = [tensor.clone() for tensor in live]
    losses = np.zeros(schedule.n_steps)
    rollbacks = 0
    network.train()
    for step in track(range(schedule.n_steps), description):
        while True:
            with torch.enable_grad():
                loss = loss_at(step)
            losses[step] = mean_over_ranks(loss)
            if np.isfinite(losses[step]):
                break
            rollbacks += 1
            if rollbacks > _MOST_ROLLBACKS:
                raise _diverged()
            for tensor, saved in zip(live, checkpoint, strict=True):
                tensor.copy_(saved)
        # These weights have just given a finite loss, so they are safe to come back to.
        if step % _STEPS_BETWEEN_CHECKPOINTS == 0 and all(tensor.isfinite().all() for tensor in live):
            checkpoint = [tensor.clone() for tensor in live]
        optimiser.step(loss, schedule.rate_at(step) / 3**rollbacks)
    network.eval()
    if not all(tensor.isfinite().all() for tensor in live):
        raise _diverged()
    if rollbacks:
        warn(f"The loss was not finite in {rollbacks} of the steps; training went back and went on at a lower rate.")
    return losses


def _diverged() -> TrainingError:
    return TrainingError(
        "Training diverged, even at a lower rate. Lower the learning rate, and look for extreme values."
    )
