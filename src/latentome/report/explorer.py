"""The data behind a report's map, at one byte for each dot and colouring. explorer.js draws it."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from latentome.data.columns import as_categories
from latentome.report.map_tags import tagged, unit_square
from latentome.report.style import colours

Layer = dict[str, Any]

_MISSING = 255
_N_SHADES = 64


def explorer_data(
    planes: Sequence[np.ndarray], colourings: dict[str, list[Layer]], names: Sequence[str] | None = None
) -> dict[str, Any]:
    """The layers of a colouring stand side by side. Pointing at a dot shows its classes, and any of the `names`."""
    return {
        "planes": [unit_square(places).astype(float).round(4).T.tolist() for places in planes],
        "names": None if names is None else list(names),
        "ramp": [to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 1, _N_SHADES))],
        "colourings": [{"name": name, "layers": layers} for name, layers in colourings.items()],
    }


def class_layer(title: str, values: pd.Series, places: np.ndarray, *, plane: int = 0, is_other_set: bool) -> Layer:
    labels = as_categories(values)
    labels = labels.cat.set_categories(labels.cat.categories[:_MISSING])
    names = [str(name) for name in labels.cat.categories]
    colour_of = colours(names, is_other_set=is_other_set)
    rows, entries = tagged(places, labels)
    return {
        "title": title,
        "plane": plane,
        "codes": _encoded(np.where(labels.isna(), _MISSING, labels.cat.codes.to_numpy(int))),
        "names": names,
        "colours": [colour_of[name] for name in names],
        "key": [(entry, names.index(name)) for name, entry in entries.items()],
        "tags": [(tag, *unit_square(places)[row].tolist()) for tag, row in rows.items()],
    }


def level_layer(title: str, values: pd.Series, limits: tuple[float, float] | None = None) -> Layer:
    """On a scale of its own, since another run's staining shifts a measured protein against its prediction."""
    low, high = limits or values.quantile([0.01, 0.99]).fillna(0)
    # A gene may be in under a hundredth of the cells.
    high = high if high > low else max(values.max(), low + 1e-9)
    key = [(f"{low + (high - low) * shade / (_N_SHADES - 1):.1f}", shade) for shade in (0, 21, 42, _N_SHADES - 1)]
    shades = ((values.to_numpy(float) - low) / (high - low)).clip(0, 1) * (_N_SHADES - 1)
    return {"title": title, "plane": 0, "codes": _encoded(np.nan_to_num(shades.round(), nan=_MISSING)), "key": key}


def _encoded(codes: np.ndarray) -> str:
    return base64.b64encode(codes.astype(np.uint8).tobytes()).decode()
