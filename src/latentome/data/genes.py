"""Matching one data set's genes to another's."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentome.data.columns import first_column, numbered_repeats, texts_of
from latentome.data.names import (
    ENSEMBL_ID,
    ID_COLUMNS,
    SYMBOL_COLUMNS,
    are_row_numbers,
    with_gene_names,
    without_version,
)
from latentome.data.nomenclature import approved_symbols, folded
from latentome.errors import InputError, some
from latentome.progress import warn

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]{_MONTH}.*|{_MONTH}[-. ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{2,4}}", re.IGNORECASE
)


@dataclass(frozen=True)
class Genes:
    """`symbols` and `ids` hold what else each gene is known by, or ""."""

    names: list[str]
    symbols: list[str]
    ids: list[str]

    @classmethod
    def of(cls, var: pd.DataFrame) -> "Genes":
        names = [str(name) for name in with_gene_names(var).index]
        parts = [_symbol_and_id(name) for name in names]
        symbols = [own or given for (own, _), given in zip(parts, _column(var, SYMBOL_COLUMNS), strict=True)]
        given_ids = [given and _symbol_and_id(given)[1] for given in _column(var, ID_COLUMNS)]
        ids = [own or given for (_, own), given in zip(parts, given_ids, strict=True)]
        if not all(symbols):
            symbols = [own or approved for own, approved in zip(symbols, approved_symbols(symbols, ids), strict=True)]
        return cls(numbered_repeats(names), symbols, ids)

    @classmethod
    def named(cls, names: Sequence[str] | pd.Index) -> "Genes":
        return cls.of(pd.DataFrame(index=pd.Index(names, dtype=object)))

    def __len__(self) -> int:
        return len(self.names)

    @property
    def approved(self) -> list[str]:
        """Today's symbol of each gene, or "" where the HGNC does not know it."""
        return approved_symbols(self.symbols, self.ids)

    @property
    def readable(self) -> list[str]:
        """Each gene's symbol, where one is known."""
        return [symbol or name for symbol, name in zip(self.symbols, self.names, strict=True)]

    @property
    def are_mitochondrial(self) -> np.ndarray:
        return np.asarray(pd.Index(self.symbols, dtype=object).str.match(r"(?i)(\w+_)?MT[-.]"), bool)

    def take(self, places: Sequence[int] | np.ndarray) -> "Genes":
        return Genes(*([column[place] for place in places] for column in (self.names, self.symbols, self.ids)))

    def locate_in(self, other: "Genes") -> np.ndarray:
        """The place of each of these genes in `other`, or -1. A key that two genes share matches neither."""
        if self == other and len(set(self.names)) == len(self):
            return np.arange(len(self))
        places = np.full(len(self), -1)
        for keys_of in _MATCHING_ORDER:
            if (places >= 0).all():
                break
            free = np.setdiff1d(np.arange(len(other)), places)
            wanted = _unambiguous(keys_of(self), np.flatnonzero(places < 0))
            offered = _unambiguous(keys_of(other), free)
            shared = wanted.index.intersection(offered.index)
            places[wanted[shared].to_numpy()] = offered[shared].to_numpy()
        return places


_MATCHING_ORDER: tuple[Callable[[Genes], list[str]], ...] = (
    lambda genes: genes.ids,
    lambda genes: genes.names,
    lambda genes: genes.symbols,
    lambda genes: [folded(symbol) for symbol in genes.symbols],
    lambda genes: genes.approved,
)


def match_to_model(model: Genes, data: Genes, *, least_share: float, what: str = "genes") -> np.ndarray:
    """`model.locate_in(data)`, refused when too few are found."""
    places = model.locate_in(data)
    found = places >= 0
    if found.mean() < least_share:
        unused = np.setdiff1d(np.arange(len(data)), places)
        raise InputError(
            f"The data has only {found.sum():,} of the model's {len(model):,} {what}; at least {least_share:.0%} "
            f"are needed. The model has {some(model.take(np.flatnonzero(~found)).names)}; the data has "
            f"{some(data.take(unused).names)}. Use the same species and the same kind of names."
        )
    pairs = zip(model.take(np.flatnonzero(found)).symbols, data.take(places[found]).symbols, strict=True)
    recased = [(ours, theirs) for ours, theirs in pairs if ours != theirs and ours.upper() == theirs.upper()]
    if len(recased) > found.sum() / 2:
        warn(
            f"Most {what} match the model's only when letter case is ignored ({recased[0][1]} and {recased[0][0]}). "
            "If the data is from another species than the model, the results mean little."
        )
    return places


def report_dates(names: Sequence[str], source: object) -> None:
    dates = [name for name in names if _DATE.fullmatch(name)]
    # Among symbols, a lone five-digit number in the 30- or 40-thousands is a date's serial number.
    numbers = [name for name in names if name.isdigit()]
    if len(numbers) <= 50 and len(numbers) < len(names) / 10:
        dates += [name for name in numbers if 36000 < int(name) < 50000]
    if dates:
        warn(
            f"{source} has gene names that a spreadsheet turned into dates ({some(dates)}). They will not match "
            "the same genes in other data; restore them from the original file."
        )


def _symbol_and_id(name: str) -> tuple[str, str]:
    """Of 'TP53', 'ENSG00000141510.18', 'TP53|7157', 'ENSG00000141510|TP53' or '?|10357'."""
    if name[:1].isalpha() and "|" not in name and name[:3].upper() != "ENS":
        return name.strip(), ""
    symbol = gene_id = ""
    for part in name.strip().split("|")[:2]:
        if ENSEMBL_ID.fullmatch(part):
            gene_id = without_version(part)
        elif part.isdigit():
            gene_id = part
        elif part != "?" and not symbol:
            symbol = part
    return symbol, gene_id


def _column(var: pd.DataFrame, names: Sequence[str]) -> list[str]:
    column = first_column(var.columns, names)
    texts = [] if column is None else texts_of(var[column])
    return [""] * len(var) if column is None or are_row_numbers(texts) else texts


def _unambiguous(keys: list[str], places: np.ndarray) -> pd.Series:
    """`places` by their key, without the empty keys and the repeated ones."""
    by_key = pd.Series(places, pd.Index(keys, dtype=object)[places])
    return by_key[~by_key.index.duplicated(keep=False) & (by_key.index != "")]
