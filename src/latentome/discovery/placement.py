"""Rows in the tree: each goes down from the root, so its classes in any two cuts are nested."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.discovery.divisions import Division
from latentome.discovery.tree import Tree


@dataclass(frozen=True)
class Placement:
    """Each row's node among the `leaves`, and its `chances` of being in each node, as (rows, nodes)."""

    leaves: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, divisions: Sequence[Division], choices: Sequence[np.ndarray], n_rows: int) -> "Placement":
        """`choices` has each division's probabilities, (rows, children), for a row that is in its parent."""
        leaves = np.zeros(n_rows, int)
        chances = [np.ones(n_rows)]
        for division, choice in zip(divisions, choices, strict=True):
            leaves = np.where(leaves == division.parent, len(chances) + choice.argmax(axis=1), leaves)
            chances.extend(chances[division.parent] * choice.T)
        return cls(leaves, np.column_stack(chances))

    def labels(self, tree: Tree) -> np.ndarray:
        return tree.membership[:, self.leaves].argmax(axis=0)

    def probabilities(self, tree: Tree) -> np.ndarray:
        """(rows, classes of the cut). A row's own class has the highest."""
        probabilities = np.column_stack([self.chances[:, nodes].sum(axis=1) for nodes in tree.classes])
        labels = self.labels(tree)
        is_outdone = probabilities.argmax(axis=1) != labels
        probabilities[is_outdone] = _evened_out(probabilities[is_outdone], labels[is_outdone])
        return probabilities


def levels_of(tree: Tree, leaves: np.ndarray, names: pd.Index) -> pd.DataFrame:
    """Each row's class in every cut into two or more."""
    columns = {
        n_classes: pd.Categorical.from_codes(
            tree.holds[nodes].argmax(axis=0)[leaves], [tree.node_names[node] for node in nodes]
        )
        for n_classes, nodes in tree.cuts.items()
        if n_classes > 1
    }
    return pd.DataFrame(columns, names).rename_axis(columns="classes")


def _evened_out(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The likelier branch may be shared among so many classes that another is ahead of each. Those are evened out."""
    rows = np.arange(len(labels))
    own = probabilities[rows, labels]
    others = probabilities.copy()
    others[rows, labels] = 0
    totals = own[:, None] + np.sort(others, axis=1)[:, ::-1].cumsum(axis=1)
    level = (totals / np.arange(2, totals.shape[1] + 2)).max(axis=1)
    evened = np.minimum(others, level[:, None])
    evened[rows, labels] = level * (1 + 1e-5)
    return evened / evened.sum(axis=1, keepdims=True)
