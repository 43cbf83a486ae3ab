"""From the tree as it grew to what a model keeps of it."""

import numpy as np

from latentome.discovery.divisions import ANCHORS, GAP, REPRODUCED, Division, Evidence, Trial
from latentome.discovery.growth import Node


def in_cutting_order(root: Node) -> list[Node]:
    """The nodes that are divided: those of the default cut first, supported before others, and then by weight."""
    ordered = []
    waiting = [root] if root.children else []
    while waiting:
        ordered.append(node := max(waiting, key=_priority))
        waiting.remove(node)
        waiting += [child for child in node.children if child.children]
    return ordered


def divisions_of(root: Node, ordered: list[Node]) -> list[Division]:
    number_of = _numbers(root, ordered)
    return [Division(number_of[node], len(node.children), node.grounds) for node in ordered if node.grounds]


def evidence_of(root: Node, ordered: list[Node]) -> Evidence:
    n_classes = 1 + sum(len(node.children) - 1 for node in ordered if node.is_taken)
    n_separate = 1 + sum(node.grounds is not None and node.grounds.support == GAP for node in ordered)
    trials = []
    for node, number in _numbers(root, ordered).items():
        if (slicing := node.slicing) is not None:
            n_chosen = _n_taken_classes(node)
            trials += [
                Trial(
                    node=number,
                    n_slices=n_slices,
                    n_classes=n_classes - n_chosen + n_slices,
                    n_separate=min(n_separate, n_classes - n_chosen + n_slices),
                    stability=stability,
                    penalty=slicing.penalties[n_slices],
                    is_chosen=n_slices == n_chosen,
                )
                for n_slices, stability in slicing.stabilities.items()
            ]
    if not trials:
        # Nothing was sliced, so the one number that was considered is as stable as its weakest division.
        weakest = min((node.grounds.stability or 0 for node in ordered if node.is_taken and node.grounds), default=1.0)
        trials = [Trial(0, 1, n_classes, n_separate, weakest, penalty=0.0, is_chosen=True)]
    structure = root.branch.structure
    return Evidence(structure.deviations, structure.p, n_separate, trials)


def _numbers(root: Node, ordered: list[Node]) -> dict[Node, int]:
    nodes = [root, *(child for node in ordered for child in node.children)]
    return {node: number for number, node in enumerate(nodes)}


def _n_taken_classes(node: Node) -> int:
    return sum(map(_n_taken_classes, node.children)) if node.is_taken else 1


def _priority(node: Node) -> tuple[bool, bool, float]:
    """The weight of a division is the scatter among the members' outputs that it explains."""
    embedding = node.branch.consensus.embedding
    centre = embedding[node.branch.rows].mean(axis=0)
    parts = [embedding[child.branch.rows] for child in node.children]
    scatter = sum(len(part) * np.square(part.mean(axis=0) - centre).sum() for part in parts)
    is_supported = node.grounds is not None and node.grounds.support in (ANCHORS, GAP, REPRODUCED)
    return node.is_taken, is_supported, float(scatter)
