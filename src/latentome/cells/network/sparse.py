"""Sparse rows of counts, as SciPy holds them and as tensors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import sparse
from torch import Tensor
from torch.nn import functional


def row_sums(matrix: sparse.csr_matrix) -> np.ndarray:
    return matrix @ np.ones(matrix.shape[1], np.float32)


def by_entry(matrix: sparse.csr_matrix, per_row: np.ndarray) -> np.ndarray:
    """Each row's value, once for each of the row's stored entries."""
    return np.repeat(per_row, np.diff(matrix.indptr))


def with_values(matrix: sparse.csr_matrix, values: np.ndarray) -> sparse.csr_matrix:
    return sparse.csr_matrix((values.astype(np.float32, copy=False), matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True)
class Counts:
    """The non-zero entries of cells x genes. `flat` places them in the flattened matrix."""

    shape: tuple[int, int]
    rows: Tensor
    columns: Tensor
    flat: Tensor
    values: Tensor

    @classmethod
    def of(cls, matrix: sparse.csr_matrix, device: torch.device | str = "cpu") -> "Counts":
        """`matrix` has no stored zeros and no repeated entries."""
        rows = torch.from_numpy(by_entry(matrix, np.arange(matrix.shape[0]))).to(device)
        columns = torch.from_numpy(matrix.indices).to(device, torch.int64)
        flat = columns.add(rows, alpha=matrix.shape[1])
        return cls(matrix.shape, rows, columns, flat, torch.from_numpy(matrix.data).to(device))

    def spread(self, values: Tensor) -> Tensor:
        """Cells x genes, with `values` at the entries and zero elsewhere."""
        return values.new_zeros(self.shape).put_(self.flat, values)

    @cached_property
    def dense(self) -> Tensor:
        return self.spread(self.values)

    @cached_property
    def many(self) -> Tensor:
        """The numbers of the entries that are not 1."""
        return (self.values != 1).nonzero()[:, 0]

    @cached_property
    def log_factorials(self) -> Tensor:
        """Of `many`; from a table, if they are whole and small."""
        values = self.values.index_select(0, self.many)
        whole = values.long()
        if len(whole) and whole.max() < len(whole) and (whole == values).all():
            return torch.lgamma(torch.arange(1, int(whole.max()) + 2, device=whole.device).double()).index_select(
                0, whole
            )
        return torch.lgamma(values.double() + 1)


def sparse_product(matrix: sparse.csr_matrix, dense: Tensor) -> Tensor:
    """`matrix @ dense`, with no gradient."""
    indices = torch.from_numpy(matrix.indices).to(dense.device)
    offsets = torch.from_numpy(matrix.indptr).to(dense.device)
    values = torch.from_numpy(matrix.data).to(dense.device)
    return functional.embedding_bag(
        indices, dense.detach().contiguous(), offsets, mode="sum", per_sample_weights=values, include_last_offset=True
    )
