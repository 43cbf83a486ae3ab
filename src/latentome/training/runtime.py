"""Devices, seeds and threads, borrowed for a while and handed back as they were."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import nn

from latentome.errors import InputError, require_between, require_count
from latentome.threads import MOST_USEFUL_THREADS, allowing_threads


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (number or "0") in map(str, range(torch.cuda.device_count()))):
        raise InputError(f"There is no device {name!r} here. Use 'auto', 'cpu' or, with a CUDA GPU, 'cuda'.")
    return torch.device(name)


def require_runtime(seed: int, device: str, n_threads: int | None) -> None:
    require_count("seed", seed, 0)
    require_between("seed", seed, 0, 2**31)
    require_count("n_threads", 1 if n_threads is None else n_threads)
    pick_device(device)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Run with PyTorch's generators at `seed`. Building a layer draws from them too, so loading needs this."""
    gpus = [device] if device is not None and device.type == "cuda" else []
    with torch.random.fork_rng(devices=gpus):
        # torch.manual_seed would also reseed the GPUs that were not forked.
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def limited_threads(n_threads: int | None) -> Iterator[None]:
    count = n_threads or min(torch.get_num_threads(), MOST_USEFUL_THREADS)
    with allowing_threads(count), _library_threads(count):
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small matrices, which threads do not speed up, and slow down several times over on a busy machine.

    Separate pieces of such work may still run `in_parallel`.
    """
    with _library_threads(1):
        yield


@contextmanager
def _library_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    try:
        with _thread_pools(has_sklearn="sklearn" in sys.modules).limit(limits=count):
            torch.set_num_threads(count)
            yield
    finally:
        torch.set_num_threads(before)


@cache
def _thread_pools(*, has_sklearn: bool) -> ThreadpoolController:
    """Finding them takes longer than a small prediction. SciPy's linear algebra and scikit-learn each bring one."""
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


def weights_of(network: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def set_weights(network: nn.Module, weights: dict[str, np.ndarray]) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
