"""The report: one HTML file that needs nothing else, and its figures as PDFs."""

import base64
import secrets
from collections.abc import Callable, Mapping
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
_PIXELS_PER_INCH = 96

Formats = Mapping[str, Callable[[Any], str]]


@dataclass(frozen=True)
class Finding:
    """One that describes a class starts with its `name`, and has its `colour`."""

    text: str
    name: str = ""
    colour: str = ""


@dataclass
class Page:
    """Blocks appear in the order in which they are added. Figures are written to `folder` at once.

    `data` names the input files, and `model` the saved model. Unless the page `has_names`, it may name no patient.
    """

    title: str
    folder: Path
    data: str
    model: str
    has_names: bool
    about: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    references: list[str] = field(default_factory=list)
    blocks: list[dict[str, Any]] = field(default_factory=list)
    appendix: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        prepare_for_many_pdfs()

    def describe_data(self, contents: str) -> None:
        self.about["Data"] = f"{contents}, from {self.data}" if self.data else contents

    def describe_model(self, training: str) -> None:
        self.about["Model"] = f"{self.model}, {training}"

    def finding(self, text: str, *, name: str = "", colour: str = "") -> None:
        self.findings.append(Finding(text, name, colour))

    def heading(self, text: str) -> None:
        self.blocks.append({"kind": "heading", "text": text})

    def text(self, text: str) -> None:
        self.blocks.append({"kind": "text", "text": text})

    def figure(self, name: str, figure: Figure, caption: str, *, explorer: dict[str, Any] | None = None) -> None:
        """Where scripts run, a map from the `explorer`'s data takes the figure's place."""
        pdf = rendered(figure, "pdf")
        (self.folder / "figures").mkdir(exist_ok=True)
        (self.folder / "figures" / f"{name}.pdf").write_bytes(pdf)
        # The PDF has settled the layout.
        figure.set_layout_engine(None)
        block = {
            "kind": "figure",
            "name": name,
            "svg": base64.b64encode(rendered(figure, "svg")).decode(),
            "pdf": base64.b64encode(pdf).decode(),
            "width": round(figure.get_figwidth() * _PIXELS_PER_INCH),
            "text": caption,
            "explorer": explorer,
        }
        self.blocks.append(block)

    def table(
        self, table: pd.DataFrame, caption: str, *, formats: Formats | None = None, names_are_data: bool = False
    ) -> None:
        """An index is shown if it has a name. `formats` turn the values of some columns into text."""
        if len(table) > _MOST_ROWS:
            caption += f" The first {_MOST_ROWS} of {len(table):,} rows are shown."
        if not table.empty:
            block = _table_block(table.head(_MOST_ROWS), formats or {}, names_are_data=names_are_data)
            self.blocks.append(block | {"text": caption, "is_searchable": False})

    def directory(self, heading: str, table: pd.DataFrame, caption: str, formats: Formats) -> None:
        """All of a long table, with a search, at the end of the page."""
        self.appendix.append({"kind": "heading", "text": heading})
        self.appendix.append(_table_block(table, formats) | {"text": caption, "is_searchable": True})

    def write(self, remarks: Remarks) -> list[str]:
        """Returns the findings."""
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("latentome.report"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
        )
        facts = {"version": version("latentome"), "today": date.today(), "nonce": secrets.token_hex(16)}
        html = templates.get_template("report.html").render(page=self, remarks=remarks, **facts)
        (self.folder / REPORT).write_text(html, encoding="utf-8", errors="replace")
        return [finding.name + finding.text for finding in self.findings]


def _table_block(table: pd.DataFrame, formats: Formats, *, names_are_data: bool = False) -> dict[str, Any]:
    shown = table.reset_index(drop=table.index.name is None, allow_duplicates=True)
    writers = [formats.get(name, _plain) for name in shown.columns]
    return {
        "kind": "table",
        "columns": [str(name) if names_are_data else str(name).replace("_", " ") for name in shown.columns],
        "rows": [
            ["" if pd.isna(value) else write(value) for write, value in zip(writers, row, strict=True)]
            for row in shown.itertuples(index=False)
        ],
        "is_number": [pd.api.types.is_numeric_dtype(kind) and kind.kind != "b" for kind in shown.dtypes],
    }


def _plain(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Integral):
        return f"{value:,}"
    if not isinstance(value, Real):
        return str(value)
    number = float(value)
    return f"{number:,.1f}".removesuffix(".0") if abs(number) >= 100 else f"{round(number, 2) + 0:.2f}"
