"""Files that each hold one sample, as the GDC, RSEM, salmon and their like write them. A folder of them is a cohort."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

from latentome.data.columns import column_key, first_column, numbered_repeats
from latentome.data.keys import ID_COLUMN
from latentome.data.omics import METHYLATION, MIRNA, MRNA, Omic
from latentome.errors import InputError, some
from latentome.io.cohort.sample_sheets import find_sheet, samples_in_sheet
from latentome.io.expression import SUMMARY_ROW, annotated
from latentome.io.files import suffix_of, unpacked_name, without_archives
from latentome.io.paths import sample_names
from latentome.io.text.body import Columns
from latentome.io.text.layout import Layout, find_layout
from latentome.io.text.matrices import grid_of
from latentome.progress import note, track, warn


@dataclass(frozen=True)
class Tool:
    """A tool's file has `ending` after the sample's name, and the `columns`, of which the first is read.

    With no `columns` it has no header, and its second column is read.
    """

    values: str
    ending: str
    columns: tuple[str, ...] = ()
    is_of_gdc: bool = False
    omic: Omic = MRNA


_ID_COLUMNS = ("transcript_id", "gene_id", "target_id", "name", "mirna_id")
# Of several kinds in one folder, the first is read.
_TOOLS = (
    Tool("STAR counts", r"(\.rna_seq)?\.?(augmented_)?star_gene_counts\.tsv", ("unstranded",), is_of_gdc=True),
    Tool("HTSeq counts", r"htseq[._]counts(\.txt)?", is_of_gdc=True),
    Tool("FPKM", r"FPKM\.txt", is_of_gdc=True),
    Tool("FPKM-UQ", r"FPKM-UQ\.txt", is_of_gdc=True),
    Tool("normalised counts", r"(\.\d+\.)?rsem\.genes\.normalized_results", ("normalized_count",), is_of_gdc=True),
    Tool("RSEM's counts", r"(rsem\.)?genes\.results", ("expected_count",)),
    Tool("RSEM's counts", r"(\.\d+\.)?rsem\.genes\.results", ("raw_count", "scaled_estimate"), is_of_gdc=True),
    Tool("salmon's counts", r"(quant\.)?genes\.sf", ("NumReads",)),
    Tool("salmon's counts", r"(quant)?\.sf", ("NumReads",)),
    Tool("kallisto's counts", r"abundance\.tsv", ("est_counts",)),
    Tool("STAR's unstranded counts", r"ReadsPerGene\.out\.tab"),
    # No patient is called TPM or FPKM, so these also serve for tools other than StringTie and Cufflinks.
    Tool("TPM", r"gene[._]abund\w*\.(tab|tsv|txt)", ("TPM",)),
    Tool("FPKM", r"genes\.fpkm_tracking", ("FPKM",)),
    Tool(
        "miRNA reads per million",
        r"(mirbase\d+\.)?mirnas?\.quantification\.txt",
        ("reads_per_million_miRNA_mapped",),
        is_of_gdc=True,
        omic=MIRNA,
    ),
    Tool("beta values", r"methylation_array\.sesame\.level3betas\.txt", is_of_gdc=True, omic=METHYLATION),
)


def tool_of(layout: Layout) -> Tool | None:
    """The tool that wrote this table of one sample: by its header, or by the file's name if it has none."""
    header = Counter(map(column_key, layout.cells()))
    by_header = [tool for tool in _TOOLS if {header[column_key(name)] for name in tool.columns} == {1}]
    by_name = [tool for tool in _TOOLS if not tool.columns and _is_named_by(tool, layout.path)]
    is_headless = all(re.fullmatch(r"[\d.eE+-]*|NA", field) for field in layout.cells()[1:]) and layout.n_fields <= 4
    return next(iter(by_header + (by_name if is_headless else [])), None)


def read_sample_files(path: Path, sheet: Path | None, omic: Omic) -> AnnData:
    """`path` is a folder of such files, or one of them."""
    files = _files_in(path, omic) if path.is_dir() else [path]
    tool, first = _read_file(files[0])
    values = [first["value"].to_numpy()]
    for file in track(files[1:], "Reading files"):
        own_tool, table = _read_file(file)
        if own_tool != tool or len(table) != len(first) or not table.index.isin(first.index).all():
            raise InputError(
                f"{file} lists other genes than {files[0]} ({len(table):,} and {len(first):,}). "
                "One is cut short, or they are from different tools or releases. Download or make both again."
            )
        values.append(table["value"].reindex(first.index).to_numpy())
    note(f"{path.name}: read {len(files):,} files of {tool.values}.")

    sheet = sheet or find_sheet(path)
    if sheet is None and tool.is_of_gdc:
        warn(
            "There is no sample sheet, so samples are named after their files and normal tissue stays in. Give "
            "--sample-sheet."
        )
    if sheet is None:
        obs = pd.DataFrame(index=sample_names(files, [_own_parts(file) for file in files]))
    else:
        obs = samples_in_sheet(files, sheet)
    return annotated(np.stack(values), obs, pd.DataFrame({ID_COLUMN: first.index}, first["name"].to_numpy()))


def _files_in(folder: Path, omic: Omic) -> list[Path]:
    paths = sorted(path for path in folder.rglob("*") if path.is_file() and not path.name.startswith("."))
    # A folder of miRNA files alone may be given as the cohort's expression.
    for tool in (tool for tool in _TOOLS if tool.omic is omic or (omic, tool.omic) == (MRNA, MIRNA)):
        if files := [path for path in paths if _is_named_by(tool, path)]:
            return without_archives(files)
    if files := [
        path for path in paths if suffix_of(path) in (".tsv", ".txt", ".csv", ".tab") and _is_one_sample(path)
    ]:
        return files
    raise InputError(
        f"{folder} holds no files of {omic.title}, only {some(path.name for path in paths)}. "
        "Name a table of values, or a folder of the files of the GDC, RSEM, salmon, kallisto or STAR."
    )


def _is_named_by(tool: Tool, path: Path) -> bool:
    return bool(re.search(f"{tool.ending}$", unpacked_name(path)))


def _is_one_sample(path: Path) -> bool:
    """For files that were renamed. A folder also holds notes and logs, which are no tables."""
    try:
        return tool_of(find_layout(path)) is not None
    except InputError:
        return False


def _read_file(path: Path) -> tuple[Tool, pd.DataFrame]:
    """Each feature's `name` and `value`, by its id."""
    layout = find_layout(path)
    tool = tool_of(layout)
    if tool is None:
        raise InputError(f"{path} lacks the columns that its name promises: it has {some(layout.cells(), 10)}.")
    names = layout.cells() if tool.columns else ["id", "value", "forward", "reverse"][: layout.n_fields]
    value = first_column(names, [*tool.columns, "value"])
    id_column = first_column(names, _ID_COLUMNS) or names[0]
    symbol = first_column(names, ["gene_name", "gene_short_name"]) or id_column
    places = sorted({names.index(str(name)) for name in (id_column, symbol, value)})
    used = [names[place] for place in places]
    grid = grid_of(layout, Columns(used, np.array(used) != value, first_row=1 if tool.columns else 0, places=places))
    ids = grid.labels[id_column]
    symbols = grid.labels[symbol]
    if (ids == "").any():
        raise InputError(f"{path} has rows with no name in its column '{id_column}'. Make the file again.")
    table = pd.DataFrame({"name": symbols.mask(symbols.isin(["", "-"]), ids), "value": grid.values[value]})
    table.index = ids if ids.is_unique else numbered_repeats(ids)
    # The Y copies of pseudoautosomal genes are always zero, and share their names with the X copies.
    return tool, table[~(ids.str.fullmatch(SUMMARY_ROW) | ids.str.endswith("_PAR_Y")).to_numpy()]


def _own_parts(path: Path) -> list[str]:
    name = unpacked_name(path)
    endings = [found.start() for tool in _TOOLS if (found := re.search(f"{tool.ending}$", name))]
    stem = name[: min(endings)] if endings else Path(name).stem
    return [part for part in (*path.absolute().parent.parts[1:], stem.removeprefix("unc.edu.").rstrip("._-")) if part]
