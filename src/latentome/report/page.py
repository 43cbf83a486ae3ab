"""The report: one HTML file that needs nothing else, and its figures as PDFs."""

import base64
import secrets
from dataclasses import dataclass, field
from datetime import date
from importlib.metadata import version
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentome.progress import Remarks
from latentome.report.fonts import prepare_for_many_pdfs
from latentome.report.style import rendered

REPORT = "report.html"
_MOST_ROWS = 250
_ROWS_IN_VIEW = 24


@dataclass
class Page:
    """Blocks appear in the order in which they are added. Figures are written to `folder` at once."""

    title: str
    folder: Path
    findings: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        prepare_for_many_pdfs()

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def figure(self, name: str, figure: Figure, caption: str, *, in_page: bool = True) -> None:
        (self.folder / "figures").mkdir(exist_ok=True)
        (self.folder / "figures" / f"{name}.pdf").write_bytes(rendered(figure, "pdf"))
        if in_page:
            # The PDF has settled the layout.
            figure.set_layout_engine(None)
            image = base64.b64encode(rendered(figure, "svg")).decode()
            self.blocks.append({"kind": "figure", "name": name, "image": image, "text": caption})

    def table(self, table: pd.DataFrame, caption: str, *, names_are_data: bool = False) -> None:
        """An index is shown if it has a name."""
        if table.empty:
            return
        shown = table.head(_MOST_ROWS).reset_index(drop=table.index.name is None, allow_duplicates=True)
        if len(table) > _MOST_ROWS:
            caption += f" The first {_MOST_ROWS} of {len(table):,} rows are shown."
        elif len(table) > _ROWS_IN_VIEW:
            caption += f" Scroll for all {len(table)} rows."
        rows = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
        is_number = [pd.api.types.is_numeric_dtype(kind) and kind.kind != "b" for kind in shown.dtypes]
        columns = [str(name) if names_are_data else str(name).replace("_", " ") for name in shown.columns]
        self.blocks.append({"kind": "table", "columns": columns, "rows": rows, "is_number": is_number, "text": caption})

    def explorer(self, data: dict[str, Any], caption: str) -> None:
        self.blocks.append({"kind": "explorer", "data": data, "text": caption})

    def write(self, remarks: Remarks) -> None:
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("latentome.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        facts = {"version": version("latentome"), "today": date.today(), "nonce": secrets.token_hex(16)}
        html = templates.get_template("report.html").render(page=self, remarks=remarks, **facts)
        (self.folder / REPORT).write_text(html, encoding="utf-8", errors="replace")


def _cell(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if not isinstance(value, Real):
        return "" if pd.isna(value) else str(value)
    number = float(value)
    if not np.isfinite(number):
        return "" if np.isnan(number) else "not reached"
    return f"{number:,.1f}".removesuffix(".0") if abs(number) >= 100 else f"{number:.3g}"
