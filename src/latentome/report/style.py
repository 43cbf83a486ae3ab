"""What all figures share: fonts, colours, and the handling of users' names."""

import functools
import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from latentome.data.calls import UNASSIGNED
from latentome.report import fonts

P = ParamSpec("P")

# Okabe and Ito's colours, then Paul Tol's. Past eight or so no palette is safe, so maps also carry names.
_PALETTE = (
    "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#999933", "#882255", "#44AA99",
    "#DDCC77", "#AA4499", "#117733", "#EE8866", "#6699CC", "#661100", "#BBCC33", "#FFAABB", "#225555", "#000000",
)  # fmt: skip
GREY = "#B8B8B8"
BLUE, ORANGE = _PALETTE[:2]
# For a second set of classes, such as established labels, which must not be taken for the first.
_OTHER_PALETTE = (
    "#5B2C83", "#8C6D31", "#C2185B", "#37474F", "#9DB83A", "#B39DDB", "#E8C4A0", "#7F0000", "#80DEEA", "#F2E34C",
)  # fmt: skip
_LONGEST_NAME = 32


@contextmanager
def house_style() -> Iterator[None]:
    settings: Any = {
        "font.family": fonts.families(),
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "text.parse_math": False,
        "text.usetex": False,
        # Text stays text: editable in a PDF, and drawn in the reader's own fonts in the page.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
    }
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    @functools.wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        with house_style():
            return draw(*args, **kwargs)

    return in_style


class Picture(Figure):
    """A figure that pyplot does not hold on to, and that a notebook shows all the same."""

    def _repr_svg_(self) -> str:
        return rendered(self, "svg").decode()


def rendered(figure: Figure, kind: str) -> bytes:
    file = io.BytesIO()
    with house_style():
        figure.savefig(file, format=kind, dpi=150)
    return file.getvalue()


def panels(count: int, *, columns: int, size: tuple[float, float], **shared: Any) -> tuple[Figure, list[Axes]]:
    """`count` axes of `size` inches each."""
    columns = max(1, min(columns, count))
    rows = -(-count // columns)
    figure = Picture((size[0] * columns, size[1] * rows))
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def single(width: float, height: float) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1, columns=1, size=(width, height))
    return figure, axes


def colours(names: Sequence[object], *, is_other_set: bool = False) -> dict[str, str]:
    """By a class's place in its model, which is the same in every figure."""
    named = [str(name) for name in names if name != UNASSIGNED]
    palette = _OTHER_PALETTE if is_other_set else _PALETTE
    return {name: palette[place % len(palette)] for place, name in enumerate(named)} | {UNASSIGNED: GREY}


def short(name: object, width: int = _LONGEST_NAME) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    text = " ".join(str(name).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width // 2 - 1) :]}"


def class_legend(axes: Axes, colour_of: dict[str, str], names: Sequence[str], **placement: Any) -> None:
    handles = [Line2D([], [], marker="o", linestyle="", color=colour_of[name]) for name in names]
    # A leading space keeps matplotlib from dropping a name that starts with an underscore.
    options: Any = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "ncols": 1 + len(names) // 21} | placement
    axes.legend(
        handles, [f" {short(name, _LONGEST_NAME + 4)}" for name in names], handletextpad=0, fontsize=8, **options
    )


def scatter_classes(
    axes: Axes,
    places: np.ndarray,
    labels: pd.Series,
    *,
    is_other_set: bool = False,
    legend: bool = True,
    size: float | None = None,
) -> None:
    """`labels` is categorical; a row with none is a faint dot."""
    names = [str(name) for name in labels.cat.categories]
    colour_of = colours(names, is_other_set=is_other_set)
    codes = labels.cat.codes.to_numpy()
    shades = np.array([*(colour_of[name] for name in names), "#E6E6E6"])[codes]
    order = np.argsort(codes >= 0, kind="stable")
    axes.scatter(
        places[order, 0],
        places[order, 1],
        c=shades[order],
        s=size or dot_size(len(places)),
        linewidths=0,
        rasterized=True,
    )
    axes.set(xticks=[], yticks=[])
    if legend:
        class_legend(axes, colour_of, [name for place, name in enumerate(names) if (codes == place).any()])


def dot_size(count: int) -> float:
    return float(np.clip(8000 / max(1, count), 3, 22))


def effect_map(axes: Axes, table: pd.DataFrame, *, limit: float, label: str) -> None:
    """A table of signed values, with its names on both sides."""
    image = axes.imshow(table, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    axes.set_xticks(range(table.shape[1]), [short(name) for name in table.columns], rotation=90, fontsize=7)
    axes.set_yticks(range(len(table)), [short(name) for name in table.index], fontsize=8)
    axes.figure.colorbar(image, label=label, shrink=0.8, pad=0.01)
