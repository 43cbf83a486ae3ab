"""What both models do alike with their tree of classes."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import pandas as pd

from latentome.discovery.tree import Tree


class Recuttable(ABC):
    _ROWS_ARE: ClassVar[str]

    @property
    def tree(self) -> pd.DataFrame:
        """A row for each class at every level, with its `parent`, its `level` and its size in training.

        `called` is the name that predictions give it, if it is in the cut. The rest is the evidence for the division
        that made it: its `support`, the `gap_p` of a valley between the sides, their `distance` in units of their
        spread, and the `stability` of the division under refits.
        """
        return self._tree.table(self._ROWS_ARE)

    def cut(self, n_classes: int | None = None) -> Self:
        """Call by another cut of the tree, with no refit. Supported divisions are taken first.

        Parameters
        ----------
        n_classes
            How many classes; by default, those of the fit.

        Returns
        -------
        model
            A new model.
        """
        return self._with_tree(self._tree.cut(n_classes))

    def split(self, name: str) -> Self:
        """Divide one class into those below it in the tree, or those that it was merged from.

        Parameters
        ----------
        name
            The class.

        Returns
        -------
        model
            A new model.
        """
        return self._with_tree(self._tree.split(name))

    def merge(self, names: Sequence[str], *, name: str | None = None) -> Self:
        """Join classes into one. They need not be neighbours in the tree.

        Parameters
        ----------
        names
            The classes.
        name
            Of the new class; by default "B+C" for B and C.

        Returns
        -------
        model
            A new model.
        """
        return self._with_tree(self._tree.merge(names, name))

    def rename(self, names: Mapping[str, str]) -> Self:
        """Give subtypes or states other names.

        Parameters
        ----------
        names
            From old to new.

        Returns
        -------
        model
            A new model.
        """
        return self._with_tree(self._tree.renamed(names))

    @property
    @abstractmethod
    def _tree(self) -> Tree: ...

    @abstractmethod
    def _with_tree(self, tree: Tree) -> Self: ...
