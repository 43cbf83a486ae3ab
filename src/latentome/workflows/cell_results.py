"""From the analysis of some cells to the tables, the .h5ad and the report."""

import pandas as pd
from anndata import AnnData

from latentome.cells.analysis.result import CellAnalysis
from latentome.io.write.h5ad import write_cells
from latentome.report.cell_page import describe_cells
from latentome.workflows.run import Run


def write_results(run: Run, analysis: CellAnalysis, cells: AnnData) -> list[str]:
    """Returns the findings."""
    proteins = analysis.proteins
    analysis.annotate(cells)
    write_cells(run.folder / "cells.h5ad", cells, tables=() if proteins is None else proteins.further_tables())

    run.write("cells", analysis.cells.rename_axis("cell"))
    for name, prefix, values in (("embedding", "latent", analysis.embedding), ("map", "map", analysis.places)):
        columns = [f"{prefix}_{number + 1}" for number in range(values.shape[1])]
        run.write(name, pd.DataFrame(values, analysis.cells.index.rename("cell"), columns))
    run.write("new_populations", analysis.populations)
    run.write("states", analysis.states)
    if analysis.label_check is not None:
        run.write("label_disagreements", analysis.label_check.disagreements)
    if proteins is not None:
        run.write("proteins", proteins.levels.rename_axis("cell"))
        run.write("protein_reliability", proteins.table)
    run.write("tree", analysis.tree)
    run.write("state_markers", analysis.state_markers)
    if analysis.samples is not None:
        run.write("cell_counts", analysis.samples.cell_counts)
        run.write("pseudobulk", analysis.samples.pseudobulk)
        run.write("pseudobulk_groups", analysis.samples.pseudobulk_groups)
    if analysis.study is not None:
        run.write("proportions", analysis.study.proportions)
        run.write("expression", analysis.study.expression)

    page = run.page("Single cells: a fitted model" if analysis.is_training_data else "Single cells: predictions")
    describe_cells(page, analysis)
    return page.write(run.remarks)
