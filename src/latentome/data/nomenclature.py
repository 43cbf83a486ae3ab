"""The names of human genes, from the HUGO Gene Nomenclature Committee (HGNC). docs/inputs.md has the credits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from latentome.data.columns import is_counter

_TABLE = Path(__file__).with_name("hgnc.tsv.xz")
_LARGEST_ROW_NUMBER = 100_000
# About three in four small numbers are some human gene's Entrez id, so row numbers pass a lower bar.
_LEAST_SHARE_OF_ENTREZ_IDS = 0.9


@dataclass(frozen=True)
class _Nomenclature:
    """`by_id` and `by_symbol` lead to approved symbols. The keys of `by_symbol` are `folded`."""

    by_id: dict[str, str]
    by_symbol: dict[str, str]
    sex_linked: frozenset[str]
    protein_coding: frozenset[str]


def folded(symbol: str) -> str:
    """R turns HLA-DRA into HLA.DRA, and Seurat turns underscores into hyphens."""
    return symbol.upper().replace(".", "-").replace("_", "-").replace(" ", "-")


def approved_symbols(symbols: Sequence[str], ids: Sequence[str] | None = None) -> list[str]:
    """Today's symbol of each gene, by its Ensembl or Entrez id or else by a symbol that it has had; "" if unknown."""
    known = _nomenclature()
    by_symbol = [known.by_symbol.get(folded(symbol), "") for symbol in symbols]
    if ids is None:
        return by_symbol
    if not are_entrez_ids([gene_id for gene_id in ids if gene_id.isdecimal()]):
        ids = ["" if gene_id.isdecimal() else gene_id for gene_id in ids]
    return [known.by_id.get(gene_id, fallback) for gene_id, fallback in zip(ids, by_symbol, strict=True)]


def are_entrez_ids(names: Sequence[str]) -> bool:
    """Whether these are the Entrez ids of human genes, and not row numbers or the numbers of probes."""
    if not len(names) or not all(re.fullmatch(r"\d{1,12}", name) for name in names) or is_counter(names):
        return False
    # Many large ids are of predicted genes that the HGNC has not named, so the small ones are the test.
    small = [name for name in names if int(name) <= _LARGEST_ROW_NUMBER]
    known = _nomenclature().by_id
    return bool(np.mean([name in known for name in small or names]) >= _LEAST_SHARE_OF_ENTREZ_IDS)


def sex_linked_symbols() -> frozenset[str]:
    """The approved symbols of the genes on X and Y."""
    return _nomenclature().sex_linked


def protein_coding_symbols() -> frozenset[str]:
    return _nomenclature().protein_coding


@cache
def _nomenclature() -> _Nomenclature:
    table = pd.read_csv(_TABLE, sep="\t", dtype=object, keep_default_na=False)
    symbols = table["symbol"].tolist()
    by_id = dict(zip([*table["ensembl"], *table["entrez"]], symbols * 2, strict=True))
    del by_id[""]

    former = table[table["previous"] != ""].set_index("symbol")["previous"].str.split(",").explode().map(folded)
    # A former symbol says nothing if several genes have had it, and yields to the gene that has it now.
    former = former[~former.duplicated(keep=False)]
    by_symbol = dict(zip(former, former.index, strict=True))
    by_symbol.update((folded(symbol), symbol) for symbol in symbols)
    return _Nomenclature(
        by_id=by_id,
        by_symbol=by_symbol,
        sex_linked=frozenset(table["symbol"][table["sex_chromosome"] != ""]),
        protein_coding=frozenset(table["symbol"][table["protein_coding"] != ""]),
    )
