"""GCT 1.2 and 1.3, which state their size and how many rows and columns describe rather than measure."""

import re
from dataclasses import dataclass
from itertools import islice

import pandas as pd

from latentome.errors import InputError
from latentome.io.text.layout import Layout
from latentome.io.text.rows import Row, rows_of
from latentome.io.text.tables import table_of

_SIZES = re.compile(r"#1\.[23]\s*\n(\d+)\t(\d+)(?:\t(\d+)\t(\d+))?")


@dataclass(frozen=True)
class Gct:
    """The head of `layout` is the header, the rows that describe the samples, and the first row of values."""

    layout: Layout
    n_features: int
    n_labels: int
    n_samples: int

    @property
    def first_row(self) -> int:
        return len(self.layout.head) - 1

    def annotations(self) -> pd.DataFrame:
        """What the file says of each sample, by the sample's place."""
        rows = [self.layout.cells(row) for row in range(1, self.first_row)]
        by_sample = zip(*(row[self.n_labels : self.n_labels + self.n_samples] for row in rows), strict=True)
        text = pd.DataFrame(list(by_sample), range(self.n_samples), [row[0] for row in rows], dtype=object)
        return table_of(self.layout.path, text).typed()

    def require_whole(self, n_rows: int) -> None:
        if n_rows != self.n_features:
            raise InputError(
                f"{self.layout.path} says on line 2 that it has {self.n_features:,} rows, and has {n_rows:,}. It is "
                "cut short or was edited. Download it again, or correct that line."
            )


def as_gct(layout: Layout) -> Gct | None:
    sizes = _SIZES.match("".join(line for _, line in islice(layout.text.lines(), 3)))
    if sizes is None:
        return None
    n_features = int(sizes[1])
    n_samples = int(sizes[2])
    # Version 1.2 always has a name and a description.
    n_labels = 1 + int(sizes[3] or 1)
    n_annotations = int(sizes[4] or 0)
    rows = rows_of(layout.text, "\t")
    head: list[Row] = [row for _, row in zip(range(n_annotations + 4), rows, strict=False)][2:]
    if len(head) < n_annotations + 2:
        raise InputError(f"{layout.path} ends before its first row of values. It is cut short; download it again.")
    n_named = max(place + 1 for place, name in enumerate(head[0].fields) if name)
    if n_named != n_labels + n_samples:
        raise InputError(
            f"{layout.path} says on line 2 that it has {n_samples:,} samples, and its header names "
            f"{n_named - n_labels:,}. Correct that line."
        )
    n_fields = head[-1].n_fields if not any(head[-1].fields[n_named:]) and head[-1].n_fields >= n_named else n_named
    return Gct(
        Layout(text=layout.text, comments=[], head=head, n_fields=n_fields),
        n_features,
        n_labels,
        n_samples,
    )
