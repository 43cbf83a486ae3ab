"""One input of a cohort to samples x features, whatever its format."""

from pathlib import Path

import numpy as np
from anndata import AnnData
from scipy import sparse

from latentome.data.names import with_cell_names, with_gene_names
from latentome.data.omics import MUTATIONS, Omic
from latentome.errors import InputError
from latentome.io.cohort.geo import require_whole_series, series_characteristics
from latentome.io.cohort.mutations import is_maf, mafs_in, read_mafs
from latentome.io.cohort.sample_files import read_sample_files, tool_of
from latentome.io.expression import annotated, expression_of
from latentome.io.r.containers import assays_of, is_container, read_object
from latentome.io.r.expression import as_written, plain_expression
from latentome.io.r.values import is_r_file
from latentome.io.text.layout import find_layout
from latentome.io.text.matrices import read_grid
from latentome.io.text.tables import table_of


def read_omic(path: Path, omic: Omic, sheet: Path | None, *, genes_in: str | None) -> AnnData:
    """Dense and float32. Names may repeat, and `obs` has what the file says of its samples."""
    if is_r_file(path):
        return _read_r(path, genes_in)
    layout = None if path.is_dir() else find_layout(path)
    if layout is not None and is_maf(layout) and omic is not MUTATIONS:
        raise InputError(f"{path} is given as {omic.title}, but is a MAF. Give it with --omic mutations=FILE.")
    if omic is MUTATIONS and (mafs_in(path) if layout is None else is_maf(layout)):
        return read_mafs(path)
    if layout is None or tool_of(layout) is not None:
        return read_sample_files(path, sheet, omic)
    require_whole_series(layout)
    matrix = expression_of(read_grid(layout), path, genes_in=genes_in)
    if len(characteristics := series_characteristics(layout)):
        return annotated(matrix.X, characteristics.reindex(matrix.obs_names), matrix.var)
    return matrix


def _read_r(path: Path, genes_in: str | None) -> AnnData:
    value = read_object(path)
    if is_container(value):
        matrix = next(iter(assays_of(value, path).values()))()
    else:
        matrix = plain_expression(value, path, genes_in=genes_in)
    values = matrix.X.toarray() if sparse.issparse(matrix.X) else matrix.X
    if np.isinf(values).any():
        raise InputError(f"{path} holds infinite values, as the log of zero gives. Use log(x + 1), or NA.")
    # As text first, since GEOquery and others keep numbers and words for "missing" as text.
    obs = table_of(path, as_written(with_cell_names(matrix.obs))).typed()
    return annotated(values, obs, with_gene_names(matrix.var))
