"""The rules by which the tree grows. Each branch, from all the rows down, is divided by the first that holds:

1. At a gap.
2. By convention, if it has structure and stable slices, and its share of the usual number of classes is two or more.
3. Where it has structure, and refits reproduce two classes that lie well apart.

What is left whole is then halved a few times more, for those who want to look inside.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree

from latentome.discovery.anchors import around_anchors
from latentome.discovery.borders import Border
from latentome.discovery.centres import class_means
from latentome.discovery.consensus import Branch, Consensus, Partition
from latentome.discovery.convention import Slicing, is_due_several, slicing_of
from latentome.discovery.divisions import ANCHORS, GAP, REPRODUCED, UNCONFIRMED, Grounds
from latentome.discovery.support import at_a_gap, grounds_of, proposals_of, reproduced, support_of_slices
from latentome.threads import in_parallel

_LEAST_LEAVES = 12


@dataclass(frozen=True)
class Rules:
    """`n_classes` asks for exactly that many. With `usual_classes` at 1, nothing is divided by convention."""

    least_size: int
    usual_classes: int = 1
    n_classes: int | None = None


@dataclass(eq=False)
class Node:
    """A class while the tree grows. The rest is of its division, which the default cut has if it `is_taken`."""

    branch: Branch
    children: list["Node"] = field(default_factory=list)
    border: Border | None = None
    grounds: Grounds | None = None
    is_taken: bool = False
    slicing: Slicing | None = None

    def leaves(self) -> list["Node"]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class Growth:
    def __init__(self, consensus: Consensus, rules: Rules, seed: int) -> None:
        self.consensus = consensus
        self.rules = rules
        self.seed = seed

    def tree(self) -> Node:
        root = self._node(np.arange(len(self.consensus.scores)))
        waiting = [root]
        if self.consensus.anchors.max() >= 0:
            waiting = self._divide_by_anchors(root)
        elif self.rules.n_classes:
            root.slicing = Slicing.given(root.branch, self.rules.n_classes)
            self._slice(root, root.slicing.chosen, least_size=1)
            waiting = []
        while waiting:
            waiting = [child for children in in_parallel(self._divide, waiting) for child in children]

        waiting = root.leaves()
        while waiting:
            halves = [child for children in in_parallel(self._halve, waiting) for child in children]
            waiting = halves if len(root.leaves()) < _LEAST_LEAVES else []
        return root

    def _divide(self, node: Node) -> list[Node]:
        """Returns the classes to look into next. The slices of a continuum are not: their edges are not the data's."""
        branch = node.branch
        least = self.rules.least_size
        proposals = proposals_of(branch, least)
        if (halves := at_a_gap(branch, proposals, least)) is not None and self._attach(
            node, branch, halves, GAP, least
        ):
            return node.children

        due = self.rules.usual_classes * len(branch.rows) / len(self.consensus.scores)
        if is_due_several(due):
            node.slicing = slicing_of(branch, due, least)
            self._slice(node, node.slicing.chosen, least_size=least)
            return []
        if (halves := reproduced(branch, proposals)) is not None:
            self._attach(node, branch, halves, REPRODUCED, least)
        return node.children

    def _slice(self, node: Node, partition: Partition, *, least_size: int) -> None:
        """Divide into several classes at once, as a nest of divisions in two. Near classes part last."""
        n_classes = partition.labels.max() + 1
        if n_classes < 2:
            return
        whole = node.branch
        nest = to_tree(linkage(class_means(whole.space, partition.labels, n_classes), "ward"))

        def divide(part: Node, cluster: ClusterNode) -> None:
            sides = np.full(n_classes, -1)
            sides[cluster.left.pre_order()] = 0
            sides[cluster.right.pre_order()] = 1
            inside = Branch(self.consensus, whole.sample[sides[partition.labels] >= 0], self.seed)
            halves = partition.take(np.searchsorted(whole.sample, inside.sample)).grouped(sides)
            if self._attach(part, inside, halves, support_of_slices(inside, halves, whole), least_size):
                for child, below in zip(part.children, (cluster.left, cluster.right), strict=True):
                    if not below.is_leaf():
                        divide(child, below)

        divide(node, nest)

    def _divide_by_anchors(self, root: Node) -> list[Node]:
        """Returns the class of the rows that belong to no anchored class, if it is still to be looked into."""
        partition = around_anchors(root.branch, self.rules.n_classes, self.rules.least_size)
        self._attach(root, root.branch, partition, ANCHORS, least_size=1)
        return [] if self.rules.n_classes else root.children[self.consensus.anchors.max() + 1 :]

    def _halve(self, node: Node) -> list[Node]:
        branch = node.branch
        if len(branch.sample) >= 2 * self.rules.least_size:
            halves = branch.refitted(branch.clusters(2, n_starts=4))
            self._attach(node, branch, halves, UNCONFIRMED, self.rules.least_size)
            node.is_taken = False
        return node.children

    def _attach(self, node: Node, branch: Branch, partition: Partition, support: str, least_size: int) -> bool:
        """Divide the node as `partition` does the `branch`, unless a class would be too small.

        The node's rows go where the border puts them, as new ones will.
        """
        if partition.labels.max() < 1 or partition.least_size < 1:
            return False
        border = Border.fit(branch, partition)
        rows = node.branch.rows
        labels = border.logits(self.consensus.embedding[rows], self.consensus.scores[rows]).argmax(axis=1)
        parts = [rows[labels == label] for label in range(len(border.biases))]
        if min(map(len, parts)) < least_size:
            return False
        node.children = [self._node(part) for part in parts]
        node.border = border
        node.grounds = grounds_of(support, branch, partition)
        node.is_taken = True
        return True

    def _node(self, rows: np.ndarray) -> Node:
        return Node(Branch(self.consensus, rows, self.seed))
