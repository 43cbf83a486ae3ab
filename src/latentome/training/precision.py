"""Products in bfloat16, on the processors that have instructions for it. Only training may round so coarsely."""

from functools import cache

import torch
from torch import Tensor


@cache
def quickest_type(device: torch.device) -> torch.dtype:
    # Without the instructions PyTorch imitates them, more slowly than it works in single precision.
    has_bfloat16 = (
        device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )
    return torch.bfloat16 if has_bfloat16 else torch.float32


def quick_product(left: Tensor, right: Tensor) -> Tensor:
    dtype = quickest_type(left.device)
    return (left.to(dtype) @ right.to(dtype)).float()
