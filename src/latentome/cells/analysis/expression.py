"""The genes and proteins that change between conditions, in each cell type's pseudobulk."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.cells.analysis.units import ConfoundedError, Units, types_of
from latentome.data.features import gene_counts, stored_antibodies
from latentome.data.rows import sums_by_group
from latentome.errors import InputError, require_count, some
from latentome.progress import note, track
from latentome.stats.testing import false_discovery_rate

LEAST_CELLS = 10
_LEAST_DONORS = 2
_LEAST_COUNT = 3
_COLUMNS = ["type", "feature", "modality", "contrast", "log2_fold_change", "p", "fdr"]


def compare_expression(
    cells: AnnData,
    *,
    label_key: str = "latentome_label",
    donor_key: str = "donor",
    condition_key: str = "condition",
    covariates: Sequence[str] = (),
    control: str | None = None,
    min_cells: int = LEAST_CELLS,
    layer: str | None = None,
) -> pd.DataFrame:
    """Test each gene and antibody between conditions within each type, by PyDESeq2 on the summed raw counts.

    Donors are the unit: a donor's samples of one condition are summed, and a study of pairs is paired.

    Parameters
    ----------
    cells
        Raw counts, with any antibody counts in `obsm["protein_counts"]`.
    label_key, donor_key, condition_key, covariates, control
        As for `compare_proportions`.
    min_cells
        A donor with fewer cells of a type in a condition is left out there.
    layer
        The layer of raw counts, if they are not in `X`, a layer called counts, or `raw`.

    Returns
    -------
    DataFrame
        `type`, `feature`, `modality` ("rna" or "protein"), `contrast`, `log2_fold_change`, `p` and `fdr`, which is over
        all the rows; then the `mean_count` and the number of `donors`.
    """
    require_count("min_cells", min_cells)
    matrix, var = gene_counts(cells, layer)
    obs = cells.obs
    units = Units.of(obs, donor_key=donor_key, condition_key=condition_key, covariates=covariates, control=control)
    units.warn_if_batches_lean(obs)
    return expression_between(units, types_of(obs, label_key), matrix, var.index, stored_antibodies(cells), min_cells)


def expression_between(
    units: Units, types: pd.Series, matrix: Any, genes: pd.Index, antibodies: pd.DataFrame | None, min_cells: int
) -> pd.DataFrame:
    if len(units.levels) < 2:
        raise InputError(f"Expression cannot be compared within one condition ({some(units.levels)}).")
    units = units.unconfounded()
    type_codes, names = pd.factorize(types, sort=True)
    groups = np.where((units.codes >= 0) & (type_codes >= 0), type_codes * len(units.donors) + units.codes, -1)
    shape = len(names), len(units.donors)
    jobs = [
        (name, modality, level, counts[place], n_cells[place], features)
        for modality, features, counts, n_cells in _pseudobulks(groups, shape, matrix, genes, antibodies)
        for place, name in enumerate(names)
        for level in units.levels[1:]
    ]
    tables = []
    untested = []
    for name, modality, level, counts, n_cells, features in track(jobs, "Testing expression"):
        table = _compared(units, [units.levels[0], level], pd.DataFrame(counts, columns=features), n_cells, min_cells)
        if table is not None:
            tables.append(table.assign(type=name, modality=modality, contrast=f"{level} vs {units.levels[0]}"))
        elif modality == "rna":
            untested.append(f"{name} in {level}")
    if not tables:
        raise InputError(
            f"No type has {min_cells} cells in each of {_LEAST_DONORS} donors of two conditions, with more donors than "
            "terms to fit. Give more donors, or broader types."
        )
    if untested:
        note(f"Too few donors have {min_cells} cells, apart from any covariates, to test {some(untested, 10)}.")
    table = pd.concat(tables, ignore_index=True)
    table["fdr"] = false_discovery_rate(table["p"].to_numpy())
    return table.sort_values(["type", "contrast", "modality", "p"], ignore_index=True)[
        [*_COLUMNS, "mean_count", "donors"]
    ]


def _pseudobulks(
    groups: np.ndarray, shape: tuple[int, int], matrix: Any, genes: pd.Index, antibodies: pd.DataFrame | None
) -> Iterator[tuple[str, pd.Index, np.ndarray, np.ndarray]]:
    """Each modality's features, its counts as (types, units, features), and its cells as (types, units)."""

    def summed(values: Any, codes: np.ndarray) -> np.ndarray:
        return sums_by_group(values, codes, shape[0] * shape[1]).reshape(*shape, -1)

    ones = np.ones((len(groups), 1))
    yield "rna", genes, summed(matrix, groups), summed(ones, groups)[..., 0]
    if antibodies is not None:
        # An antibody that only some panels have would be summed over fewer cells.
        is_stained = antibodies.notna().any(axis=1).to_numpy()
        common = antibodies.loc[:, antibodies[is_stained].notna().all()]
        stained = np.where(is_stained, groups, -1)
        if common.shape[1]:
            yield "protein", common.columns, summed(common.fillna(0).to_numpy(), stained), summed(ones, stained)[..., 0]


def _compared(
    units: Units, levels: list[str], counts: pd.DataFrame, n_cells: np.ndarray, min_cells: int
) -> pd.DataFrame | None:
    """None if the donors are too few."""
    # Most runs have no study, and PyDESeq2 is slow to import.
    from latentome.stats.deseq import LEAST_FEATURES, tested_by_deseq2

    rows = np.flatnonzero((n_cells >= min_cells) & np.isin(units.conditions, levels) & counts.any(axis=1))
    rows, within_donors = _independent(units, rows)
    smaller_side = min(np.count_nonzero(units.conditions[rows] == level) for level in levels)
    if smaller_side < _LEAST_DONORS:
        return None
    try:
        design = units.design(rows, levels, within_donors=within_donors)
    except ConfoundedError:
        return None
    counts = counts.iloc[rows].round()
    # Expressed in most donors of at least one side.
    counts = counts.loc[:, (counts >= _LEAST_COUNT).sum() >= max(_LEAST_DONORS, 0.7 * smaller_side)]
    if len(rows) <= design.shape[1] or counts.shape[1] < LEAST_FEATURES or not counts.any(axis=1).all():
        return None
    return tested_by_deseq2(counts, design).assign(donors=len(set(units.donors[rows])))


def _independent(units: Units, rows: np.ndarray) -> tuple[np.ndarray, bool]:
    """The pairs, if they are half of the units. Otherwise all donors, a paired one in the smaller condition alone."""
    is_paired = pd.Index(units.donors[rows]).duplicated(keep=False)
    if is_paired.sum() >= max(len(rows) / 2, 2 * _LEAST_DONORS):
        return rows[is_paired], True
    sizes = pd.Series(units.conditions[rows]).value_counts(sort=False).sort_values(kind="stable")
    return rows[~is_paired | np.isin(units.conditions[rows], sizes.index[:1])], False
