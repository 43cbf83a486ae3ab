"""`read_cohort`: a tumour cohort's files to one AnnData."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.barcodes import barcode_of
from latentome.data.columns import as_text, require_column
from latentome.data.copies import report_copies
from latentome.data.names import share_of_ensembl_ids
from latentome.data.nomenclature import are_entrez_ids
from latentome.data.omics import MIRNA, MRNA, OMICS, Omic, columns_by_omic, omic_named, require_kind
from latentome.data.patients import are_tumours, one_sample_per_patient
from latentome.errors import InputError, counted, some
from latentome.io.cohort.clinical import with_clinical
from latentome.io.cohort.formats import read_omic
from latentome.io.cohort.joining import OmicTable, joined, samples_of
from latentome.io.cohort.merging import one_column_per_gene, with_symbols
from latentome.io.cohort.sample_sheets import SAMPLE_TYPE
from latentome.io.expression import annotated
from latentome.progress import note, warn
from latentome.store.folders import PathLike


def read_cohort(
    mrna: PathLike | None = None,
    mirna: PathLike | None = None,
    clinical: PathLike | Sequence[PathLike] | None = None,
    *,
    omics: Mapping[str, PathLike] | None = None,
    gene_map: PathLike | None = None,
    keep: Mapping[str, str | Sequence[str]] | None = None,
    sample_sheet: PathLike | None = None,
    all_samples: bool = False,
    genes_in: str | None = None,
) -> AnnData:
    """Read a tumour cohort. Each patient counts once, and near-identical samples are reported.

    Parameters
    ----------
    mrna
        A table, an .rds or .rda (an ExpressionSet, a SummarizedExperiment or a matrix), one sample's file, or a folder
        of those.
    mirna
        A table of miRNA for the patients of the other tables. It adds none of its own.
    clinical
        One or more tables with a row for each patient. A patient who is not in one has NaN.
    omics
        A file for each further kind: "mrna", "mirna", "methylation", "cnv", "mutations" or "protein". The cohort has
        the patients of all of them, with NaN for an omic that a patient lacks.
    gene_map
        A table from the mRNA's probe or gene ids to symbols.
    keep
        Selects samples by the values of clinical columns.
    sample_sheet
        Names the samples of a GDC folder.
    all_samples
        Keeps normal tissue and a patient's further samples.
    genes_in
        "rows" or "columns", for a table whose names do not show its orientation.

    Returns
    -------
    AnnData
        Patients x features, on the files' own scale, with `var["modality"]` and the clinical columns in `obs`.
        Features of other omics than mRNA and miRNA have their kind before their names, as in "cnv:MYC".
    """
    sheet = None if sample_sheet is None else Path(sample_sheet)
    tables = []
    for omic, path in _paths(mrna, mirna, omics or {}).items():
        matrix = _with_distinct_names(read_omic(path, omic, sheet, genes_in=genes_in), path)
        if not all_samples:
            matrix = _rows_of(matrix, _are_tumours(matrix.obs, path))
        require_kind(omic, matrix.X, np.arange(matrix.n_vars), matrix.var_names, path)
        are_probes = False
        if gene_map is not None and omic is MRNA:
            are_probes = not _are_gene_ids(list(matrix.var_names))
            matrix = with_symbols(matrix, Path(gene_map))
        matrix = one_column_per_gene(matrix, path, omic, are_probes=are_probes)
        tables.append(OmicTable(omic, path, matrix, adds_samples=omic is not MIRNA or mirna is None))

    obs = samples_of(tables)
    if clinical is not None:
        paths = [clinical] if isinstance(clinical, str | os.PathLike) else clinical
        obs = with_clinical(obs, [Path(path) for path in paths], tables[0].path)
    obs = obs[_selected(obs, keep or {})]
    if not all_samples:
        obs = obs[one_sample_per_patient(obs, tables[0].path.name)]
    cohort = joined(tables, obs.copy())

    columns = columns_by_omic(cohort)
    report_copies(cohort.X, cohort.obs_names, columns[tables[0].omic])
    counts = (f"{len(own):,} {omic.features}" for omic, own in columns.items())
    note(f"Read {counted(cohort.n_obs, 'sample')} with {some(counts, len(OMICS))}.")
    return cohort


def _paths(mrna: PathLike | None, mirna: PathLike | None, omics: Mapping[str, PathLike]) -> dict[Omic, Path]:
    """In the order of `OMICS`, so that the order in which they were given changes nothing."""
    given: dict[Omic, Path] = {}
    for kind, path in [(MRNA.name, mrna), (MIRNA.name, mirna), *omics.items()]:
        omic = omic_named(kind)
        if path is None:
            continue
        if omic in given:
            raise InputError(f"Both {given[omic]} and {path} are given as {omic.title}. Give one table of each kind.")
        given[omic] = Path(path)
    if not given:
        raise InputError(
            "There is nothing to read. Give a table of mRNA, or one of another kind with --omic KIND=FILE."
        )
    # The miRNA that adds no patients comes when all of them are known.
    order = sorted(OMICS.values(), key=lambda omic: omic is MIRNA and mirna is not None)
    return {omic: given[omic] for omic in order if omic in given}


def _rows_of(matrix: AnnData, rows: np.ndarray) -> AnnData:
    return matrix if rows.all() else annotated(matrix.X[rows], matrix.obs[rows], matrix.var)


def _with_distinct_names(matrix: AnnData, path: Path) -> AnnData:
    """Without empty samples. A name may stand twice only if a barcode or a sheet says that it is one sample's."""
    is_empty = np.isnan(matrix.X).all(axis=1)
    if is_empty.any():
        warn(f"{path.name}: left out samples that have no values ({some(matrix.obs_names[is_empty])}).")
    matrix = _rows_of(matrix, ~is_empty)
    is_repeat = matrix.obs_names.duplicated()
    repeated = matrix.obs_names[is_repeat]
    if len(repeated) and not path.is_dir() and not all(map(barcode_of, repeated)):
        raise InputError(f"{path} has more than one sample named {some(repeated)}. Rename or remove the repeats.")
    if len(repeated):
        warn(f"{path.name}: left out {len(repeated):,} further measurements of the samples {some(repeated, 3)}.")
    return _rows_of(matrix, ~is_repeat)


def _are_tumours(obs: pd.DataFrame, path: Path) -> np.ndarray:
    kept = are_tumours(obs, path.name)
    if path.is_dir() and SAMPLE_TYPE in obs:
        is_normal = kept & obs[SAMPLE_TYPE].astype(str).str.contains("Normal").to_numpy(bool)
        if is_normal.any():
            warn(f"{path.name}: left out {is_normal.sum():,} samples that the sample sheet calls normal.")
        kept &= ~is_normal
    if not kept.any():
        raise InputError(f"{path} holds no tumour samples. To keep normal tissue, set --all-samples.")
    return kept


def _are_gene_ids(names: list[str]) -> bool:
    return share_of_ensembl_ids(names) > 0.5 or are_entrez_ids(names)


def _selected(obs: pd.DataFrame, keep: Mapping[str, str | Sequence[str]]) -> np.ndarray:
    selected = np.ones(len(obs), bool)
    for name, wanted in keep.items():
        values = as_text(obs[require_column(obs, name, "selecting samples")]).dropna()
        wanted = [str(value) for value in ([wanted] if np.ndim(wanted) == 0 else wanted)]
        if absent := [value for value in wanted if value.casefold() not in set(values.str.casefold())]:
            raise InputError(f"No sample has {name} = {some(absent)}. The values are: {some(values.unique(), 10)}.")
        selected &= obs.index.isin(values.index[values.str.casefold().isin([value.casefold() for value in wanted])])
        note(f"Kept the samples with {name} = {some(wanted)}: {selected.sum():,} of {len(obs):,}.")
    if not selected.any():
        raise InputError(f"No sample meets all of the conditions on {some(keep)}. Loosen --keep.")
    return selected
