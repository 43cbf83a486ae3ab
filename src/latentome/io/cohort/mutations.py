"""Mutations in the Mutation Annotation Format (MAF), as the GDC and cBioPortal give them."""

from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.columns import column_key, first_column
from latentome.errors import InputError, some
from latentome.io.cohort.sample_sheets import find_sheet, samples_in_sheet
from latentome.io.expression import annotated
from latentome.io.files import suffix_of, without_archives
from latentome.io.text.layout import Layout, find_layout
from latentome.io.text.rows import split, tidy
from latentome.progress import note, track

_SAMPLE, _GENE, _EFFECT, _STATUS = "Tumor_Sample_Barcode", "Hugo_Symbol", "Variant_Classification", "Mutation_Status"
_LEAVES_PROTEIN = {"silent", "intron", "igr", "3utr", "5utr", "3flank", "5flank", "rna", "lincrna", "spliceregion"}
_NOT_SOMATIC = {"germline", "loh", "wildtype", "uncalled"}
# cBioPortal's way to name the samples in which nothing was found.
_SEQUENCED = "#sequenced_samples:"


def is_maf(layout: Layout) -> bool:
    """Two of its columns are enough, so that one which lacks the third is told so."""
    return sum(first_column(layout.cells(), [name]) is not None for name in (_SAMPLE, _GENE, _EFFECT)) >= 2


def mafs_in(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if suffix_of(path) == ".maf" and not path.name.startswith("."))
    return without_archives(paths)


def read_mafs(path: Path) -> AnnData:
    """Samples x genes, with 1 where a somatic mutation changes the protein. `path` is a MAF, or a folder of them."""
    files = mafs_in(path) if path.is_dir() else [path]
    tables = [_variants(find_layout(file)) for file in track(files, "Reading files")]
    if (sheet := find_sheet(path)) is not None:
        # Only the sheet names a sample that has no mutation, or whose barcode is that of an aliquot.
        names = samples_in_sheet(files, sheet).index
        tables = [_of_sample(table, name) for table, name in zip(tables, names, strict=True)]
    variants = pd.concat(tables, ignore_index=True)

    is_counted = ~variants[_EFFECT].map(column_key).isin(_LEAVES_PROTEIN)
    is_counted &= ~variants[_STATUS].map(column_key).isin(_NOT_SOMATIC)
    is_counted &= ~variants[_GENE].isin(["", "Unknown"])
    if not is_counted.any():
        raise InputError(f"{path} lists no somatic mutation that changes a protein.")
    rows, samples = pd.factorize(variants[_SAMPLE], sort=True)
    columns, genes = pd.factorize(variants[_GENE][is_counted], sort=True)
    values = np.zeros((len(samples), len(genes)), np.float32)
    values[rows[is_counted], columns] = 1
    note(
        f"{path.name}: {is_counted.sum():,} of {(variants[_GENE] != '').sum():,} variants are somatic and change a "
        "protein. A sample that it does not name is taken as not sequenced."
    )
    return annotated(values, pd.DataFrame(index=samples), pd.DataFrame(index=genes))


def _variants(layout: Layout) -> pd.DataFrame:
    """A sample that is only named as sequenced has a row with no gene."""
    header = layout.cells()
    found = {name: column for name in (_SAMPLE, _GENE, _EFFECT, _STATUS) if (column := first_column(header, [name]))}
    if lacking := [name for name in (_SAMPLE, _GENE, _EFFECT) if name not in found]:
        raise InputError(f"{layout.path} lacks the MAF's column {some(lacking)}: it has {some(header, 10)}.")
    places = [header.index(column) for column in found.values()]
    lines = (split(row.text, row.separator) for row in layout.rows()) if len(layout.head) > 1 else ()
    variants = pd.DataFrame([[tidy(fields[place]) for place in places] for fields in lines], columns=list(found))
    if (variants[_SAMPLE] == "").any():
        raise InputError(f"{layout.path} has variants with no {_SAMPLE}. Name their samples, or remove them.")
    listed = [line.removeprefix(_SEQUENCED) for line in layout.comments if line.startswith(_SEQUENCED)]
    sequenced = pd.DataFrame({_SAMPLE: " ".join(listed).split()})
    return pd.concat([variants, sequenced]).reindex(columns=[_SAMPLE, _GENE, _EFFECT, _STATUS]).fillna("")


def _of_sample(variants: pd.DataFrame, name: str) -> pd.DataFrame:
    """A project's MAF holds many samples, and keeps its own names."""
    if variants[_SAMPLE].nunique() > 1:
        return variants
    return variants.reindex(range(len(variants) + 1), fill_value="").assign(**{_SAMPLE: name})
