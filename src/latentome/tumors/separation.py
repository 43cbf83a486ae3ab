"""Whether subtypes stand apart or are slices of a continuum."""

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from latentome.discovery.divisions import GAP
from latentome.discovery.placement import Placement
from latentome.discovery.separation import touching
from latentome.discovery.tree import Tree


def touching_leaves(tree: Tree, placement: Placement, scores: np.ndarray) -> np.ndarray:
    """(leaves, leaves): false where the tree parts two at a gap, or their subtypes, taken alone, have one between."""
    subtype_of = tree.membership[:, tree.leaves].argmax(axis=0)
    touches = touching(scores, placement.labels(tree), len(tree.classes))[np.ix_(subtype_of, subtype_of)]
    for division in tree.divisions:
        if division.grounds.support == GAP:
            first, second = tree.holds[np.ix_(tree.children(division.parent), tree.leaves)]
            touches[np.outer(first, second) | np.outer(second, first)] = False
    return touches


def describe_separation(tree: Tree, sizes: np.ndarray, leaves_touch: np.ndarray) -> pd.DataFrame:
    """`attrs["continuum"]` is true when there are several subtypes and no gap divides them anywhere."""
    names = np.array(tree.names, object)
    members = tree.membership[:, tree.leaves]
    touches = (members @ leaves_touch @ members.T) & ~np.eye(len(names), dtype=bool)
    columns = {
        "patients": sizes,
        "separate": ~touches.any(axis=1) & (len(names) > 1),
        "shades_into": [", ".join(names[row]) for row in touches],
    }
    table = pd.DataFrame(columns, pd.Index(tree.names, name="subtype"))
    table.attrs["continuum"] = bool(len(names) > 1 and connected_components(touches, directed=False)[0] == 1)
    return table
