"""Suggesting a name for each group of cells from marker genes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.cells.lineages import LINEAGES
from latentome.data.calls import UNASSIGNED
from latentome.data.classes import class_names
from latentome.data.columns import as_text, require_column
from latentome.data.features import gene_counts
from latentome.data.genes import Genes
from latentome.data.rows import sums_by_group, take
from latentome.errors import InputError, some
from latentome.stats.maps import rows_to_show

# Counts per 10,000 that a marker has at least in its own cells. Stray RNA gives far less.
_CLEAR_LEVEL = 3.0
# Of the cells. A few strays of another type can give a small group a high level.
_CLEAR_SHARE = 0.2
_MOST_CELLS = 20_000
_LEAST_SCORE = 0.35
_LEAST_LEAD = 0.1
_LEAST_EVIDENCE = 0.4
# A type has some of its markers: a CD4 T cell lacks CD8A. The strongest few count.
_MARKERS_COUNTED = 3


def suggest_names(
    cells: AnnData,
    *,
    label_key: str = "latentome_state",
    markers: Mapping[str, Sequence[str]] | None = None,
    layer: str | None = None,
) -> pd.DataFrame:
    """Suggest a name for each state or cluster from its marker genes, or none where the evidence is weak.

    Parameters
    ----------
    cells
        Cells with raw counts.
    label_key
        The column of states or clusters.
    markers
        The genes of each name; one with a minus in front speaks against it. By default a small table of the main human
        and mouse lineages, which is model-labelled.
    layer
        The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

    Returns
    -------
    DataFrame
        For each group: the `suggested_name` or NaN, its `score` from 0 to 1, the genes that are its `evidence`, and the
        `runner_up`.
    """
    groups = cells.obs[require_column(cells.obs, label_key, "the states")]
    matrix, var = gene_counts(cells, layer)
    return names_for(matrix, groups, profiles_of(matrix, groups), Genes.of(var), markers)


def profiles_of(matrix: Any, groups: pd.Series) -> pd.DataFrame:
    """Groups x genes: the summed counts of each group that has any."""
    names = pd.Index([name for name in class_names(groups) if name != UNASSIGNED], dtype=object)
    sums = pd.DataFrame(sums_by_group(matrix, names.get_indexer(as_text(groups)), len(names)), names)
    return sums[sums.any(axis=1)]


def names_for(
    matrix: Any, groups: pd.Series, profiles: pd.DataFrame, genes: Genes, markers: Mapping[str, Sequence[str]] | None
) -> pd.DataFrame:
    """`profiles` are the `profiles_of` the `groups`."""
    places = marker_places(LINEAGES if markers is None else markers, genes)
    if markers is not None and not places:
        listed = (gene for own in markers.values() for gene in own)
        raise InputError(f"The data has none of the markers ({some(listed, 3)}); it has {some(genes.names, 3)}.")
    columns = np.unique([place for sides in places.values() for side in sides for place in side]).astype(int)
    evidence = _evidence(matrix, groups, profiles, columns)
    known = {symbol.upper() for symbol in genes.symbols}
    scores = pd.DataFrame(0.0, evidence.index, list(places))
    for name, (speak_for, speak_against) in places.items():
        count = min(_MARKERS_COUNTED, len(speak_for))
        # A panel may have only a lineage's weaker markers, and then needs as many as any other data.
        if markers is None and known.isdisjoint(LINEAGES[name][:2]):
            count = _MARKERS_COUNTED
        elif markers is None:
            count = max(count, 2)
        strongest = np.sort(evidence[speak_for].to_numpy(), axis=1)[:, -count:].sum(axis=1) / count
        scores[name] = strongest * (1 - evidence[speak_against].max(axis=1).fillna(0))

    rows = []
    for group, own in scores.iterrows():
        ranked = [*own.sort_values(ascending=False).items(), *[("", 0.0)] * 2]
        (name, best), (other, second) = ranked[:2]
        if best < _LEAST_SCORE or best - second < _LEAST_LEAD:
            rows.append([np.nan, best, "", name if best >= _LEAST_SCORE else np.nan])
            continue
        shown = evidence.loc[group, places[name][0]].sort_values(ascending=False)
        telling = genes.take(shown.index[shown >= _LEAST_EVIDENCE]).readable
        rows.append([name, best, ", ".join(telling), other if second >= _LEAST_SCORE else np.nan])
    table = pd.DataFrame(rows, evidence.index.rename("state"), ["suggested_name", "score", "evidence", "runner_up"])
    return table.astype({"suggested_name": object, "runner_up": object})


def _evidence(matrix: Any, groups: pd.Series, profiles: pd.DataFrame, columns: np.ndarray) -> pd.DataFrame:
    """Groups x `columns`: near 1 where a gene is clearly expressed, about as high as anywhere, and in enough cells."""
    levels = 1e4 * profiles[columns].div(profiles.sum(axis=1), axis=0)
    rows = rows_to_show(len(groups), groups, _MOST_CELLS)
    codes = profiles.index.get_indexer(as_text(groups.iloc[rows]))
    detections = sums_by_group(take(matrix, rows, columns).sign(), codes, len(profiles))
    shares = detections / np.bincount(codes[codes >= 0], minlength=len(profiles)).clip(1)[:, None]
    return levels / levels.max().clip(lower=_CLEAR_LEVEL) * (shares / _CLEAR_SHARE).clip(max=1)


def marker_places(markers: Mapping[str, Sequence[str]], genes: Genes) -> dict[str, tuple[list[int], list[int]]]:
    """For each name that has any marker among `genes`: the places of those for it, and of those against it."""
    listed = pd.Index(sorted({gene.removeprefix("-").upper() for own in markers.values() for gene in own}))
    place_of = dict(zip(listed, Genes.named(listed).locate_in(genes).tolist(), strict=True))

    def places(own: Sequence[str], *, against: bool) -> list[int]:
        return sorted(
            {place_of[gene.removeprefix("-").upper()] for gene in own if gene.startswith("-") == against} - {-1}
        )

    found = {name: (places(own, against=False), places(own, against=True)) for name, own in markers.items()}
    return {name: sides for name, sides in found.items() if sides[0]}
