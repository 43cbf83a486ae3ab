"""The jobs that compare each paper's methods on a user's data."""

from dataclasses import asdict
from pathlib import Path

from latentome.discovery.single import N_EPOCHS
from latentome.io.cohort.read import read_cohort
from latentome.papers.cells import compare_cells
from latentome.papers.tumors import compare_tumors
from latentome.report.comparison_pages import describe_cell_comparison, describe_tumor_comparison
from latentome.workflows.cells import read, with_labels_key
from latentome.workflows.options import (
    CellFit,
    CellInput,
    CellModel,
    CellRepeats,
    CohortInput,
    CohortModel,
    CohortResults,
    Common,
)
from latentome.workflows.run import started
from latentome.workflows.tumors import questions_of


def cells(
    data: list[Path], *, source: CellInput, fitting: CellFit, model: CellModel, repeats: CellRepeats, common: Common
) -> list[str]:
    fitting = with_labels_key(fitting, source)
    with started("cells compare", common, source, fitting, model, repeats, data=data) as run:
        counts = read(data, source)
        comparison = compare_cells(
            counts,
            labels_key=fitting.labels_key,
            unlabeled=fitting.unlabeled,
            n_genes=fitting.n_genes,
            max_epochs=model.max_epochs,
            **asdict(repeats),
            **common.runtime,
        )
        run.write("comparison", comparison.models)
        if len(comparison.sweeps):
            run.write("sweeps", comparison.sweeps)
        page = run.page("Models for single cells, compared")
        describe_cell_comparison(page, comparison, counts.n_obs)
        return page.write(run.remarks)


def tumors(
    mrna: Path | None, *, source: CohortInput, model: CohortModel, wanted: CohortResults, common: Common
) -> list[str]:
    with started("tumors compare", common, source, model, wanted, mrna=mrna) as run:
        cohort = read_cohort(mrna, **asdict(source))
        questions = questions_of(cohort, wanted)
        n_epochs = N_EPOCHS if model.max_epochs is None else model.max_epochs
        comparison = compare_tumors(
            cohort,
            labels_key=questions.established,
            n_subtypes=model.n_subtypes,
            outcome=questions.outcome,
            max_epochs=n_epochs,
            **common.runtime,
        )
        run.write("comparison", comparison.table)
        page = run.page("Methods for tumour subtypes, compared")
        describe_tumor_comparison(page, comparison, n_epochs)
        return page.write(run.remarks)
