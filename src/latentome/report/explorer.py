"""The data behind the report's map of cells, at one byte for each cell and colouring."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from latentome.cells.analysis.result import CellAnalysis
from latentome.data.columns import as_text
from latentome.report.style import colours, short

_MISSING = 255
_N_SHADES = 64
_MOST_TAGS = 40


def explorer_data(analysis: CellAnalysis, classes: dict[str, pd.Series]) -> dict[str, Any]:
    """`classes` has the classes of the map's cells under each title."""
    shown = analysis.cell_map
    cells = analysis.cells.iloc[shown.rows]
    places = shown.places - shown.places.min(axis=0)
    places = (places / places.max(axis=0).clip(1e-12)).round(4)
    colourings = [(title, [_classes(title, values, places)]) for title, values in classes.items()]
    depth = _levels({"log10 of the total count": np.log10(cells["depth"].clip(lower=1))})
    novelty = _levels({"novelty: above 1 is unlike the training data": cells["novelty"]}, (0, 2))
    colourings += [("depth", depth), ("novelty", novelty)]
    colourings += [
        (f"gene {gene}", _levels({f"{gene}, log(1 + count per 10,000)": own})) for gene, own in shown.genes.items()
    ]
    if analysis.proteins is not None:
        predicted = analysis.proteins.levels.iloc[shown.rows]
        for protein, row in analysis.proteins.reliability.iterrows():
            layers = {}
            if protein in shown.measured:
                layers["measured, log(1 + count)"] = np.log1p(shown.measured[protein])
            layers["predicted from RNA"] = predicted[protein]
            colourings.append((f"{protein} (held-out r {row['correlation']:.2f}, {row['verdict']})", _levels(layers)))
    return {
        "x": places[:, 0].tolist(),
        "y": places[:, 1].tolist(),
        "ramp": [to_hex(shade) for shade in colormaps["viridis"](np.linspace(0, 1, _N_SHADES))],
        "colourings": [{"name": name, "layers": layers} for name, layers in colourings],
    }


def _classes(title: str, values: pd.Series, places: np.ndarray) -> dict[str, Any]:
    labels = values if isinstance(values.dtype, pd.CategoricalDtype) else as_text(values).astype("category")
    names = [str(name) for name in labels.cat.categories[:_MISSING]]
    codes = labels.cat.codes.to_numpy(int)
    colour_of = colours(names)
    present = [(short(name), code) for code, name in enumerate(names) if (codes == code).any()]
    layer = {
        "title": title,
        "codes": _encoded(np.where((codes < 0) | (codes >= _MISSING), _MISSING, codes)),
        "key": present,
    }
    centres = {name: np.median(places[codes == code], axis=0) for name, code in present[:_MOST_TAGS]}
    # A name is written on the map only where its cells gather; batches, say, lie all over it.
    tags = [
        (name, *centres[name].tolist())
        for name, code in present[:_MOST_TAGS]
        if np.median(np.linalg.norm(places[codes == code] - centres[name], axis=1)) < 0.17
    ]
    return layer | {"colours": [colour_of[name] for name in names], "tags": tags}


def _levels(layers: dict[str, pd.Series], limits: tuple[float, float] | None = None) -> list[dict[str, Any]]:
    """On one scale of colours."""
    values = np.stack([layer.to_numpy(float) for layer in layers.values()])
    known = values[~np.isnan(values)]
    low, high = limits or (np.quantile(known, [0.01, 0.99]) if len(known) else (0, 1))
    key = [(f"{low + (high - low) * shade / (_N_SHADES - 1):.1f}", shade) for shade in (0, 21, 42, _N_SHADES - 1)]
    shades = ((values - low) / max(high - low, 1e-9)).clip(0, 1) * (_N_SHADES - 1)
    codes = np.nan_to_num(shades.round(), nan=_MISSING)
    return [{"title": title, "codes": _encoded(own), "key": key} for title, own in zip(layers, codes, strict=True)]


def _encoded(codes: np.ndarray) -> str:
    return base64.b64encode(codes.astype(np.uint8).tobytes()).decode()
