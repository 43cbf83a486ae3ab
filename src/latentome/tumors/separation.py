"""Whether subtypes stand apart or are slices of a continuum."""

import numpy as np
import pandas as pd

from latentome.discovery.structure import LARGEST_GAP_P, islands


def describe_separation(names: list[str], sizes: np.ndarray, gaps: np.ndarray) -> pd.DataFrame:
    """`attrs["continuum"]` is true when there are several subtypes and no gap divides them anywhere."""
    neighbours = [[name for name, p in zip(names, row, strict=True) if p > LARGEST_GAP_P] for row in gaps]
    columns = {
        "patients": sizes,
        "separate": [len(names) > 1 and not others for others in neighbours],
        "shades_into": [", ".join(others) for others in neighbours],
    }
    table = pd.DataFrame(columns, pd.Index(names, name="subtype"))
    table.attrs["continuum"] = bool(len(names) > 1 and islands(gaps).max() == 0)
    return table
