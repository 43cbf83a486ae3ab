"""Joining the tables of several omics by their samples."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.barcodes import barcode_of, match_samples
from latentome.data.columns import as_text
from latentome.data.keys import MODALITY
from latentome.data.omics import MIRNA, MRNA, Omic
from latentome.data.rows import chunks
from latentome.errors import InputError, some
from latentome.progress import note

_COLUMNS_AT_ONCE = 10_000


@dataclass(frozen=True)
class OmicTable:
    """If it `adds_samples`, one that no earlier table has joins the cohort."""

    omic: Omic
    path: Path
    matrix: AnnData
    adds_samples: bool


def samples_of(tables: list[OmicTable]) -> pd.DataFrame:
    """The samples of all tables, under the first name that each has, with what the tables say of them."""
    obs = tables[0].matrix.obs
    for table in tables[1:]:
        own = table.matrix.obs
        matches = match_samples(list(obs.index), list(own.index))
        is_known = np.isin(np.arange(len(own)), [place for places in matches for place in places])
        # Another tumour of a known patient would take the place of the one that has the earlier omics.
        patients = {barcode.patient for barcode in map(barcode_of, obs.index) if barcode}
        is_known |= np.array([bool(barcode and barcode.patient in patients) for barcode in map(barcode_of, own.index)])
        if not any(matches):
            raise InputError(
                f"{table.path} has none of the samples of {tables[0].path.name}: it has {some(own.index, 3)}, and "
                f"that has {some(obs.index, 3)}. Use the same names in both files."
            )
        fate = "join them" if table.adds_samples else "were left out"
        others = "" if is_known.all() else f" Its {(~is_known).sum():,} others {fate}."
        note(f"{table.path.name} has {sum(map(bool, matches)):,} of the {len(obs):,} samples so far.{others}")
        if table.adds_samples and not is_known.all():
            obs = pd.concat([obs, own[~is_known]])
    return obs


def joined(tables: list[OmicTable], obs: pd.DataFrame) -> AnnData:
    """With NaN where a sample lacks an omic."""
    var = pd.concat(
        table.matrix.var.assign(**{MODALITY: table.omic.name}).add_prefix(table.omic.prefix, axis=0) for table in tables
    )
    if len(tables) == 1 and obs.index.equals(tables[0].matrix.obs_names):
        return AnnData(tables[0].matrix.X, obs, var)
    is_kept = _without_mirnas_among_genes(var, tables)
    values = np.empty((len(obs), is_kept.sum()), np.float32)
    start = 0
    for table in tables:
        rows = _rows_for(obs.index, list(table.matrix.obs_names))
        columns = np.flatnonzero(is_kept[var[MODALITY] == table.omic.name])
        # In parts, since a whole copy of a table of methylation would take another gigabyte.
        for part in chunks(len(columns), _COLUMNS_AT_ONCE):
            own = table.matrix.X[:, columns[part]][rows]
            own[rows < 0] = np.nan
            values[:, start + part.start : start + part.stop] = own
        start += len(columns)
    var = var[is_kept]
    words = var.select_dtypes(exclude=["number", "bool"]).columns
    return AnnData(values, obs, var.assign(**{name: as_text(var[name]).fillna("") for name in words}))


def _without_mirnas_among_genes(var: pd.DataFrame, tables: list[OmicTable]) -> np.ndarray:
    """Marks the features to keep. Only mRNA and miRNA have no prefix, and so can share a name."""
    is_twice = var.index.duplicated(keep=False) & (var[MODALITY] == MRNA.name).to_numpy()
    for table in tables:
        if table.omic is MIRNA and is_twice.sum() > table.matrix.n_vars / 2:
            raise InputError(
                f"{table.path} has the same features as the mRNA table ({some(var.index[is_twice], 3)}). "
                "Give the miRNA table as miRNA."
            )
    return ~is_twice


def _rows_for(samples: pd.Index, names: list[str]) -> np.ndarray:
    """-1 for a sample that is not among `names`. Of two vials, the first by name is taken."""
    return np.array([min(found, key=names.__getitem__, default=-1) for found in match_samples(list(samples), names)])
