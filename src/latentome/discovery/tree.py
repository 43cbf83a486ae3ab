"""The tree of classes, and the cut through it that a model calls by. It holds no row and no weight."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from latentome.discovery.divisions import UNTESTED, Division, Grounds
from latentome.discovery.names import joined, lettered, require_distinct
from latentome.errors import InputError, require_count, some

ROOT = "all"


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root, and each of the `divisions` adds the next nodes. Coarser cuts take the earlier divisions.

    `sizes` and `given_names` follow the nodes; a name is "" where it follows from others. Each of the `classes` of the
    cut has one of the `names`, and is one node or, once merged, several. `default` are the nodes of the default cut.
    """

    divisions: list[Division]
    sizes: list[int] | None
    given_names: list[str]
    default: list[int]
    classes: list[list[int]]
    names: list[str]

    @classmethod
    def of(cls, divisions: list[Division], n_taken: int, leaves: np.ndarray, first_names: Sequence[str] = ()) -> "Tree":
        """Cut after `n_taken` divisions, with `leaves` the rows' own. The first nodes get the `first_names`."""
        bare = cls(divisions, None, [], [], [], [])
        sizes = bare.holds @ np.bincount(leaves, minlength=len(bare.parents))
        first = list(range(1, len(first_names) + 1))
        nodes = first + sorted(set(bare._ends(n_taken)) - set(first), key=lambda node: (-sizes[node], node))
        names = lettered(len(nodes), first_names)
        name_of = dict(zip(nodes, names, strict=True))
        return cls(
            divisions=divisions,
            sizes=sizes.tolist(),
            given_names=[name_of.get(node, "") for node in range(len(sizes))],
            default=nodes,
            classes=[[node] for node in nodes],
            names=names,
        )

    @classmethod
    def flat(cls, labels: np.ndarray) -> "Tree":
        """Of classes that were found all at once, and are numbered from 0."""
        n_classes = int(labels.max()) + 1
        if n_classes == 1:
            return cls.of([], 0, labels)
        return cls.of([Division(0, n_classes, Grounds(UNTESTED))], 1, labels + 1)

    @cached_property
    def parents(self) -> list[int]:
        return [-1, *(division.parent for division in self.divisions for _ in range(division.n_children))]

    def children(self, node: int) -> list[int]:
        return [child for child, parent in enumerate(self.parents) if parent == node]

    @cached_property
    def holds(self) -> np.ndarray:
        """(nodes, nodes): whether the first is the second, or lies above it."""
        holds = np.eye(len(self.parents), dtype=bool)
        for node, parent in enumerate(self.parents[1:], start=1):
            holds[:, node] |= holds[:, parent]
        return holds

    @cached_property
    def leaves(self) -> list[int]:
        return self._ends(len(self.divisions))

    @cached_property
    def membership(self) -> np.ndarray:
        """(classes, nodes): whether the node is a class of the cut, or lies within it."""
        return np.stack([self.holds[nodes].any(axis=0) for nodes in self.classes])

    @cached_property
    def node_names(self) -> list[str]:
        """Above the named nodes are "A+B" and the like, and below them "A.1", "A.1.2" and so on."""
        names = list[str]()
        for node, parent in enumerate(self.parents):
            parts = [self.given_names[part] for part in self.default if self.holds[node, part]]
            if self.given_names[node] or not node:
                names.append(self.given_names[node] or ROOT)
            else:
                names.append(joined(parts) if parts else f"{names[parent]}.{self.children(parent).index(node) + 1}")
        return names

    @cached_property
    def cuts(self) -> dict[int, list[int]]:
        """From each number of classes that the tree can be cut into to their nodes."""
        ends = (self._ends(n_taken) for n_taken in range(len(self.divisions) + 1))
        return {len(nodes): sorted(nodes, key=self._rank) for nodes in ends}

    def cut(self, n_classes: int | None) -> "Tree":
        if n_classes is not None:
            require_count("n_classes", n_classes)
            if n_classes not in self.cuts:
                raise InputError(
                    f"The tree has no cut into {n_classes} classes; it has cuts into {some(map(str, self.cuts), 100)}. "
                    "For another number, fit again and ask for it."
                )
        nodes = self.default if n_classes is None else self.cuts[n_classes]
        return self._with({self.node_names[node]: [node] for node in nodes}.items())

    def split(self, name: str) -> "Tree":
        (place,) = self._places([name])
        nodes = self.classes[place]
        parts = nodes if len(nodes) > 1 else self.children(nodes[0])
        if not parts:
            raise InputError(f"The tree ends at {name}. To look further inside it, fit a model on its rows alone.")
        classes = list(zip(self.names, self.classes, strict=True))
        classes[place : place + 1] = [(self.node_names[part], [part]) for part in parts]
        return self._with(classes)

    def merge(self, names: Sequence[str], name: str | None) -> "Tree":
        places = sorted(set(self._places([names] if isinstance(names, str) else names)))
        if len(places) < 2:
            raise InputError("Name at least two classes to merge.")
        name = joined([self.names[place] for place in places]) if name is None else str(name).strip()
        classes = list(zip(self.names, self.classes, strict=True))
        classes[places[0]] = (name, [node for place in places for node in self.classes[place]])
        return self._with(own for place, own in enumerate(classes) if place not in places[1:])

    def renamed(self, changes: Mapping[str, str]) -> "Tree":
        names = list(self.names)
        given = list(self.given_names)
        for place, new in zip(self._places(list(changes)), changes.values(), strict=True):
            names[place] = str(new).strip()
            if len(self.classes[place]) == 1:
                given[self.classes[place][0]] = names[place]
        tree = replace(self, given_names=given)._with(zip(names, self.classes, strict=True))
        require_distinct(tree.node_names)
        return tree

    def table(self, rows_are: str) -> pd.DataFrame:
        """What `model.tree` returns. Each node is followed by those below it."""
        grounds = [Grounds(""), *(division.grounds for division in self.divisions for _ in range(division.n_children))]
        class_of = {node: name for name, nodes in zip(self.names, self.classes, strict=True) for node in nodes}
        nodes = range(len(self.parents))
        columns = {
            "parent": [None, *(self.node_names[parent] for parent in self.parents[1:])],
            "level": self.holds.sum(axis=0) - 1,
            rows_are: pd.array(self.sizes or np.full(len(nodes), np.nan), "Int64"),
            "called": [class_of.get(node) for node in nodes],
            "support": [own.support or None for own in grounds],
            "gap_p": np.array([own.gap_p for own in grounds], float),
            "distance": np.array([own.distance for own in grounds], float),
            "stability": np.array([own.stability for own in grounds], float),
        }
        table = pd.DataFrame(columns, pd.Index(self.node_names, name="class"))
        return table.iloc[sorted(nodes, key=lambda node: np.flatnonzero(self.holds[:, node]).tolist())]

    def _ends(self, n_taken: int) -> list[int]:
        taken = self.divisions[:n_taken]
        divided = {division.parent for division in taken}
        return [node for node in range(1 + sum(division.n_children for division in taken)) if node not in divided]

    def _rank(self, node: int) -> tuple[int, str]:
        """Classes keep the order of the default cut."""
        overlaps = self.holds[node, self.default] | self.holds[self.default, node]
        return int(overlaps.argmax()), self.node_names[node]

    def _places(self, names: Sequence[str]) -> list[int]:
        if unknown := [str(name) for name in names if name not in self.names]:
            raise InputError(f"The model has no class {some(unknown)}. It has: {some(self.names, 40)}.")
        return [self.names.index(name) for name in names]

    def _with(self, classes: Iterable[tuple[str, list[int]]]) -> "Tree":
        names, nodes = zip(*classes, strict=True)
        require_distinct(names)
        return replace(self, classes=list(nodes), names=list(names))
