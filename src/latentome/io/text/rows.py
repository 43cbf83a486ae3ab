"""Splitting text into rows and fields, and knowing the line on which each row stands."""

import csv
import io
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from latentome.errors import InputError
from latentome.io.files import read_lines, require_modest_content

COMMENT_MARKS = ("#", "!", "^", "```", '"#', '"!')


@dataclass(frozen=True)
class Text:
    """The text of the file at `path`, which is read anew for each pass over it, unless it is `held`."""

    path: Path
    held: str | None = None

    @classmethod
    def of(cls, path: Path) -> "Text":
        # A small file can unpack to any size.
        require_modest_content(path, is_text=True)
        return cls(path)

    def lines(self, first: int = 1) -> Iterator[tuple[int, str]]:
        """Each line's number, and its text with any line break."""
        lines = read_lines(self.path) if self.held is None else io.StringIO(self.held)
        return islice(enumerate(lines, start=1), first - 1, None)


@dataclass
class Row:
    """`text` begins on `line`, and spans several if a quoted field does. `is_ended` if a line break follows it."""

    line: int
    text: str
    separator: str
    n_fields: int
    follows_gap: bool
    is_ended: bool

    @cached_property
    def fields(self) -> list[str]:
        return [tidy(field) for field in split(self.text, self.separator)]

    @property
    def is_blank(self) -> bool:
        return not self.text[:1].isalnum() and not self.text.lstrip(f' \t"\0\x1a{self.separator}')

    @property
    def is_comment(self) -> bool:
        return self.text.startswith(COMMENT_MARKS)


def tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().strip("\0")


def split(text: str, separator: str) -> list[str]:
    if '"' in text:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    return text.split() if separator == " " else text.split(separator)


def rows_of(text: Text, separator: str, *, first_line: int = 1) -> Iterator[Row]:
    """The rows that are not blank."""
    lines = text.lines(first_line)
    follows_gap = False
    for number, line in lines:
        if '"' in line:
            line, n_fields = _quoted_row(line, lines, separator, f"Line {number:,} of {text.path}")
        else:
            n_fields = len(line.split()) if separator == " " else line.count(separator) + 1
        row = Row(
            line=number,
            text=line.strip() if separator == " " else line.removesuffix("\n"),
            separator=separator,
            n_fields=n_fields,
            follows_gap=follows_gap,
            is_ended=line.endswith("\n"),
        )
        follows_gap = row.is_blank
        if not follows_gap:
            yield row


def _quoted_row(first: str, lines: Iterator[tuple[int, str]], separator: str, where: str) -> tuple[str, int]:
    """The row that begins with `first` and goes on in `lines` while a quote is open, and its number of fields."""
    taken = [first]

    def as_needed() -> Iterator[str]:
        yield first.strip() if separator == " " else first
        for _, line in lines:
            taken.append(line)
            yield line
        raise csv.Error("unexpected end of data")

    try:
        fields = next(csv.reader(as_needed(), delimiter=separator, skipinitialspace=True))
        # A stray quote swallows the rows up to the next one, which then stands in the middle of a field.
        if len(taken) > 1:
            next(csv.reader(taken, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise InputError(f"{where} opens a quote that is never closed. Mend it, or download the file again.") from None
    return "".join(taken), len(fields)
