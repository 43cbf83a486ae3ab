"""What the ensemble, the paper's single network and a panel's borders have in common, once fitted."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from latentome.discovery.divisions import Evidence


@dataclass(frozen=True)
class Rows:
    """Rows to classify, both as their centred `features` and as their `scores` on the principal axes."""

    features: np.ndarray
    scores: np.ndarray


class Classifier(Protocol):
    @property
    def n_networks(self) -> int: ...

    @property
    def evidence(self) -> Evidence | None:
        """For the number of classes, if others were tried."""

    def embed(self, rows: Rows) -> np.ndarray:
        """(rows, dimensions): the space in which the classes are told apart."""

    def choices(self, rows: Rows) -> list[np.ndarray]:
        """For each division of the tree: the probabilities of its classes, (rows, children)."""
