"""Products in bfloat16, on the processors that have instructions for it. Only training may round so coarsely."""

from functools import cache

import torch
from torch import Tensor


@cache
def quickest_type(device: torch.device) -> torch.dtype:
    # PyTorch has no public way to ask, and without the instructions it imitates them, slowly.
    try:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    except AttributeError:
        has_bfloat16 = False
    return torch.bfloat16 if device.type == "cpu" and has_bfloat16 else torch.float32


def quick_product(left: Tensor, right: Tensor) -> Tensor:
    dtype = quickest_type(left.device)
    return (left.to(dtype) @ right.to(dtype)).float()
