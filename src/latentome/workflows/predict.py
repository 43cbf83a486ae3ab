"""Applying a saved model of either kind, and renaming its classes."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from latentome.cells.model import SISUA
from latentome.errors import InputError, some
from latentome.workflows import cells, tumors
from latentome.workflows.load import load
from latentome.workflows.options import CellInput, CellResults, CohortInput, CohortResults, Common
from latentome.workflows.run import started

_SHARED_OPTIONS = ("data", "mrna", "genes_in")


@dataclass(frozen=True)
class Applied:
    model: Path
    adapt: bool


def predict(
    applied: Applied,
    for_cells: tuple[CellInput, CellResults],
    for_cohort: tuple[CohortInput, CohortResults],
    common: Common,
) -> list[str]:
    """Returns the findings."""
    model = load(applied.model, device=common.device, n_threads=common.threads)
    if isinstance(model, SISUA):
        _refuse_options(for_cohort, "single cells")
        with started("predict", common, applied, *for_cells) as run:
            return cells.predict_in(run, model, *for_cells, adapt=applied.adapt)
    _refuse_options(for_cells, "tumours")
    if len(for_cells[0].data) > 1:
        raise InputError(
            "A model of tumours takes one table of mRNA. Give miRNA with --mirna, and other cohorts in runs of "
            "their own."
        )
    with started("predict", common, applied, *for_cohort) as run:
        return tumors.predict_in(run, model, *for_cohort, adapt=applied.adapt)


def rename(path: Path, names: dict[str, str]) -> None:
    load(path).rename(names).save(path, overwrite=True)


def _refuse_options(options: tuple[Any, ...], kind: str) -> None:
    given = [name for part in options for name, value in asdict(part).items() if value and name not in _SHARED_OPTIONS]
    if given:
        raise InputError(
            f"This is a model of {kind}, which has no use for {some('--' + name.replace('_', '-') for name in given)}."
        )
