"""Finding the table in a text file or a workbook: its separator, its header, and how many fields a row has."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from latentome.data.columns import column_key
from latentome.errors import InputError
from latentome.io.files import suffix_of
from latentome.io.text.numbers import is_missing, is_number
from latentome.io.text.rows import COMMENT_MARKS, Row, Text, rows_of
from latentome.io.text.workbooks import workbook_as_text

# In order of trust: a comma also turns up inside numbers, and a space inside anything.
_SEPARATORS = ("\t", ";", ",", " ")
_ROWS_SAMPLED = 60
_NAMES_OF_A_FIRST_COLUMN = {"gene", "symbol", "genesymbol", "probe", "id", "sample", "sampleid", "patient", "patientid"}


@dataclass(frozen=True)
class Layout:
    """`head` holds the first rows from the header on, and `comments` the marked lines above the table.

    Every row below the header must have `n_fields`. If `lacks_corner`, the header has no field for the first column.
    """

    text: Text
    comments: list[str]
    head: list[Row]
    n_fields: int
    lacks_corner: bool = False

    @property
    def path(self) -> Path:
        return self.text.path

    @property
    def separator(self) -> str:
        return self.head[0].separator

    def cells(self, row: int = 0) -> list[str]:
        """A row of the head, with one field for each column."""
        fields = self.head[row].fields
        if row == 0 and self.lacks_corner:
            fields = ["", *fields]
        return (fields + [""] * self.n_fields)[: self.n_fields]

    def rows(self, first_row: int = 1) -> Iterator[Row]:
        """All rows from `first_row` of the head on. One with another number of fields would shift its values."""
        if first_row >= len(self.head):
            raise InputError(f"{self.path} has a header but no rows below it. Export it again.")
        rows = rows_of(self.text, self.separator, first_line=self.head[first_row].line)
        for row in rows:
            if row.n_fields == self.n_fields:
                yield row
            elif not (row.is_comment or self._begins_footnotes(row, rows)):
                raise self._ragged(row)

    def _begins_footnotes(self, row: Row, rest: Iterator[Row]) -> bool:
        """Whether `row` is a sentence below an empty line, with no row of the table in the `rest`."""
        is_set_apart = row.follows_gap and " " in row.fields[0]
        return is_set_apart and all(later.n_fields < self.n_fields for later in (row, *rest))

    def _ragged(self, row: Row) -> InputError:
        if row.n_fields > self.n_fields:
            cure = "Remove the stray separator, or put a value that holds one in quotes."
        elif next(self.text.lines(row.line + 1), None) is None:
            cure = "The file seems to be cut short there. Export or download it again."
        else:
            cure = "Add what it lacks, with NA for a missing value."
        return InputError(
            f"In {self.path}, line {row.line} ('{row.fields[0][:30]}') has {row.n_fields} fields where the table has "
            f"{self.n_fields}. {cure}"
        )


def find_layout(path: Path) -> Layout:
    text = Text(path, workbook_as_text(path)) if suffix_of(path) == ".xlsx" else Text.of(path)
    start = "".join(line[:4096] for _, line in islice(text.lines(), _ROWS_SAMPLED))[:4096]
    if re.search(r"\0.?\0", start) or start.startswith(("%PDF", "\x89PNG", "\N{PER MILLE SIGN}")):
        raise InputError(f"{path} is not a table in text. Give an xlsx file, or CSV or TSV in UTF-8.")
    comments, rows = _top_of(text)
    n_fields = _usual_length(rows)
    if max(sum(map(bool, row.fields)) for row in rows) < 2:
        raise InputError(f"{path} has only one column. Separate the columns with tabs, commas or semicolons.")
    if (marked := _marked_header(comments, rows, n_fields, path)) is not None:
        return _fitted_to_header(Layout(text=text, comments=comments[:-1], head=[marked, *rows], n_fields=n_fields))
    return _fitted_to_header(
        Layout(text=text, comments=comments, head=rows[_header_row(rows, n_fields) :], n_fields=n_fields)
    )


def is_like_the_rows_below(row: list[str], below: list[list[str]]) -> bool:
    """Whether `row` holds data and not the names of columns: some field says so, and none says otherwise."""
    votes = []
    for field, column in zip(row, zip(*below, strict=False), strict=False):
        forms = {_form(value) for value in column if not is_missing(value)}
        if is_missing(field) or not forms:
            continue
        if _form(field) not in forms:
            votes.append(False)
        elif _form(field) != "words" or field in column:
            votes.append(True)
    return bool(votes) and all(votes)


def _form(field: str) -> str:
    if is_number(field):
        return "number"
    return "code" if any(character.isdigit() for character in field) else "words"


def _top_of(text: Text) -> tuple[list[str], list[Row]]:
    """The comments above the table, and its first rows, split by the separator that keeps most of them in step."""
    comments = []
    for number, line in text.lines():
        if line.startswith(COMMENT_MARKS):
            comments.append(line.removesuffix("\n"))
        elif line.strip():
            merits = {separator: _merit_of_separator(_first_rows(text, separator, number)) for separator in _SEPARATORS}
            best = max(merits, key=merits.__getitem__)
            if rows := list(islice(rows_of(text, best, first_line=number), _ROWS_SAMPLED)):
                return comments, rows
            break
    raise InputError(f"{text.path} holds no table. Export it again.")


def _first_rows(text: Text, separator: str, line: int) -> list[Row]:
    """Up to any broken quote. With the wrong separator, sound quotes can look broken."""
    rows: list[Row] = []
    with suppress(InputError):
        rows.extend(islice(rows_of(text, separator, first_line=line), _ROWS_SAMPLED))
    return rows


def _usual_length(rows: list[Row]) -> int:
    lengths = Counter(row.n_fields for row in rows if row.n_fields > 1)
    return max(lengths, key=lengths.__getitem__, default=0)


def _merit_of_separator(rows: list[Row]) -> float:
    """How many rows have the usual number of fields, counting a header that is one short."""
    usual = _usual_length(rows)
    in_step = [place for place, row in enumerate(rows) if row.n_fields == usual]
    if not in_step:
        return 0
    has_short_header = in_step[0] > 0 and rows[in_step[0] - 1].n_fields == usual - 1
    merit = float(len(in_step) + has_short_header)
    # "T cell" in each row of a CSV file splits as evenly as its commas do, and must not win by one faulty row.
    if rows[0].separator == " ":
        merit *= 0.6
    return merit


def _marked_header(comments: list[str], rows: list[Row], n_fields: int, path: Path) -> Row | None:
    """The last comment, if it has a name for each column and data begins right below it."""
    if not comments or not comments[-1].lstrip('"').startswith("#"):
        return None
    header = next(iter(_first_rows(Text(path, comments[-1].replace("#", "", 1)), rows[0].separator, 1)), None)
    if header is None or header.n_fields != n_fields or sum(map(bool, header.fields)) < max(1, n_fields - 2):
        return None
    fields = [row.fields for row in rows if row.n_fields == n_fields]
    # A title in a spreadsheet is padded to the table's width too, but names no second column.
    is_header = any(header.fields[1:]) and (len(rows) == 1 or is_like_the_rows_below(fields[0], fields[1:]))
    return header if is_header else None


def _header_row(rows: list[Row], n_fields: int) -> int:
    """The first row that names nearly every column in use. Titles and group names fill fewer."""
    fields = [row.fields for row in rows]
    in_use = sum(map(any, zip(*(row for row in fields if len(row) == n_fields), strict=True)))
    filled = [sum(map(bool, row)) for row in fields]
    for place, row in enumerate(fields):
        lacks_only_the_corner = filled[place] == in_use - 1 and (not row[0] or len(row) == n_fields - 1)
        is_title = filled[place] == 1 and " " in row[0]
        if filled[place] > 0.8 * in_use or (lacks_only_the_corner and not is_title):
            return place
    return filled.index(max(filled))


def _fitted_to_header(layout: Layout) -> Layout:
    """Where the header is longer or shorter than most rows, settle which of them is right."""
    names = layout.head[0].fields
    below = [row.fields for row in layout.head[1:] if row.n_fields == layout.n_fields]
    surplus = [field for row in (names, *below) for field in row[min(len(names), layout.n_fields) :]]
    if not any(surplus):
        return layout
    # R's write.table names no column of row names. A header that does name it must lack some other name.
    names_its_first_column = (
        column_key(names[0]) in _NAMES_OF_A_FIRST_COLUMN
        and not any(is_number(row[0]) for row in below)
        and all(is_number(row[1]) for row in below)
    )
    if len(names) == layout.n_fields - 1 and not names_its_first_column:
        return replace(layout, lacks_corner=True)
    return replace(layout, n_fields=len(names))
