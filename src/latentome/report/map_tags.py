"""Naming the classes on a map, so that no two names collide."""

import numpy as np
import pandas as pd

from latentome.data.calls import UNASSIGNED
from latentome.report.style import short

_LONGEST_TAG = 3
# These two are shares of the map's side.
_LEAST_APART = 0.045
_WIDEST_CLASS = 0.2


def unit_square(places: np.ndarray) -> np.ndarray:
    places = places - places.min(axis=0)
    return places / places.max(axis=0).clip(1e-12)


def tagged(places: np.ndarray, labels: pd.Series) -> tuple[dict[str, int], dict[str, str]]:
    """The row at which to write each tag, and the legend's entry for each class that is there.

    A tag is a class's name, if all are short, or else its number.
    """
    places = unit_square(places)
    names = [name for name in labels.cat.categories if name != UNASSIGNED]
    are_short = all(len(str(name)) <= _LONGEST_TAG for name in names)
    rows: dict[str, int] = {}
    entries = {str(name): short(name) for name in labels.cat.categories if (labels == name).any()}
    # Small classes have the fewest places to choose from.
    for name in labels.value_counts()[names].loc[lambda sizes: sizes > 0].sort_values(kind="stable").index:
        own = np.flatnonzero(labels == name)
        distances = np.linalg.norm(places[own] - np.median(places[own], axis=0), axis=1)
        is_free = (np.abs(places[own, None] - places[list(rows.values())]).max(axis=2) >= _LEAST_APART).all(axis=1)
        # A class that lies all over the map, as a batch does, has no place.
        if is_free.any() and np.median(distances) < _WIDEST_CLASS:
            tag = str(name if are_short else names.index(name) + 1)
            rows[tag] = own[is_free][distances[is_free].argmin()]
            entries[str(name)] = short(name) if are_short else f"{tag}: {short(name)}"
    return rows, entries
