"""The GDC's sample sheet, which says whose each downloaded file is."""

from pathlib import Path

import pandas as pd

from latentome.data.columns import first_column
from latentome.errors import InputError, some
from latentome.io.files import unpacked_name
from latentome.io.text.tables import read_table

SAMPLE_TYPE = "sample_type"
_SHEETS = ("gdc_sample_sheet*", "FILE_SAMPLE_MAP.txt", "files_meta.tsv")
_SAMPLE_COLUMNS = ("Sample ID", "barcode(s)", "cases.0.samples.0.submitter_id", "sample", "Case ID")
# Under the names that the GDC's clinical tables have for them.
_FACTS = {
    "case_submitter_id": ("Case ID", "cases.0.submitter_id"),
    SAMPLE_TYPE: ("Sample Type", "cases.0.samples.0.sample_type", "Tissue Type"),
    "tumor_descriptor": ("Tumor Descriptor",),
}


def find_sheet(folder: Path) -> Path | None:
    found = (path for name in _SHEETS for path in sorted(folder.glob(name))) if folder.is_dir() else iter(())
    return next(found, None)


def samples_in_sheet(files: list[Path], sheet: Path) -> pd.DataFrame:
    """A row for each of `files`, under its sample's name."""
    table = read_table(sheet).text
    file_column = first_column(table.columns, ["File Name"])
    sample_column = first_column(table.columns, _SAMPLE_COLUMNS)
    if file_column is None or sample_column is None:
        raise InputError(f"{sheet} is no sample sheet: it needs the columns 'File Name' and 'Sample ID'.")
    table = table.dropna(subset=[file_column, sample_column]).drop_duplicates([file_column, sample_column])
    table = table.set_axis([unpacked_name(Path(name)) for name in table[file_column]])
    names = pd.Index([unpacked_name(path) for path in files])
    if len(unlisted := names.difference(table.index)):
        raise InputError(
            f"{sheet} does not list {len(unlisted):,} of the {len(files):,} files ({some(unlisted, 2)}); it lists "
            f"{some(table.index, 2)}. Download the sample sheet from the same cart as the files."
        )
    if len(unclear := names.intersection(table.index[table.index.duplicated()]).union(names[names.duplicated()])):
        raise InputError(f"The file name {some(unclear, 2)} stands for several samples. Give each file its own name.")

    rows = table.loc[names]
    columns = {name: first_column(table.columns, options) for name, options in _FACTS.items()}
    facts = {name: rows[column].map(_unpooled, na_action="ignore") for name, column in columns.items() if column}
    types = rows[columns[SAMPLE_TYPE]].fillna("") if columns[SAMPLE_TYPE] else [""] * len(rows)
    samples = list(map(_tumour_among, rows[sample_column], types))
    return pd.DataFrame(facts, names).set_axis(pd.Index(samples, dtype=object))


def _tumour_among(names: str, types: str) -> str:
    """A file of mutations is of a tumour and of its normal tissue, in either order."""
    tumours = [name for name, kind in zip(names.split(","), types.split(","), strict=False) if "Normal" not in kind]
    return (tumours or names.split(","))[0].strip()


def _unpooled(entry: str) -> str:
    """For a library that was made from two pieces of one tumour, the sheet says everything twice: "C3L-1, C3L-1"."""
    return ", ".join(dict.fromkeys(part.strip() for part in entry.split(",")))
