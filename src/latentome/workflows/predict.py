"""Applying a saved model of either kind."""

from dataclasses import asdict, fields
from pathlib import Path

from latentome.errors import InputError, some
from latentome.io.cohort.read import read_cohort
from latentome.tumors.model import VQRIM
from latentome.workflows import tumors
from latentome.workflows.load import load
from latentome.workflows.options import (
    CellInput,
    CellResults,
    CohortInput,
    CohortResults,
    Common,
    Covariates,
    Options,
    TableInput,
)
from latentome.workflows.run import started


def predict(
    folder: Path,
    data: list[Path],
    *,
    adapt: bool,
    cell_source: CellInput,
    cell_results: CellResults,
    cohort_source: CohortInput,
    cohort_results: CohortResults,
    common: Common,
) -> list[str]:
    """Returns the findings."""
    model = load(folder, device=common.device, n_threads=common.threads)
    if not isinstance(model, VQRIM):
        # Its libraries would take longer to import than one patient takes to call.
        from latentome.workflows import cells

        if not data:
            raise InputError("There is nothing to read. Name the cells' file or folder after the model.")
        if common.no_names:
            raise InputError("This is a model of single cells, which has no use for --no-names.")
        _refuse_options("single cells", cohort_source, cohort_results)
        with started("predict", common, cell_source, cell_results, model=folder, adapt=adapt, data=data) as run:
            return cells.predict_in(run, model, cells.read(data, cell_source), wanted=cell_results, adapt=adapt)
    _refuse_options("tumours", cell_source, cell_results)
    if len(data) > 1:
        raise InputError(
            "A model of tumours takes one table of mRNA. Give other omics with --omic KIND=FILE, and other cohorts "
            "in runs of their own."
        )
    mrna = data[0] if data else None
    with started("predict", common, cohort_source, cohort_results, model=folder, adapt=adapt, mrna=mrna) as run:
        cohort = read_cohort(mrna, **asdict(cohort_source))
        return tumors.predict_in(run, model, cohort, wanted=cohort_results, adapt=adapt)


def _refuse_options(kind: str, *groups: Options) -> None:
    for_both = [*asdict(TableInput()), *asdict(Covariates()), "labels_key"]
    given = [
        next(iter(field.metadata["spelling"].flags), "--" + field.name.replace("_", "-"))
        for group in groups
        for field in fields(group)
        if getattr(group, field.name) and field.name not in for_both
    ]
    if given:
        raise InputError(f"This is a model of {kind}, which has no use for {some(given)}.")
