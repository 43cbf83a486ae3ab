"""The commands. Each imports its workflow when it runs, so that `--help` does not wait for PyTorch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option, Typer

from latentome.cli.options import with_option_groups
from latentome.workflows.options import (
    CellFit,
    CellInput,
    CellModel,
    CellRepeats,
    CellResults,
    CellStates,
    CohortFit,
    CohortInput,
    CohortModel,
    CohortResults,
    Common,
    NewCut,
    pairs,
)

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
cells_app = Typer(help="Single cells, with SISUA.", no_args_is_help=True)
tumors_app = Typer(help="Tumour cohorts, with VQ-RIM.", no_args_is_help=True)
app.add_typer(cells_app, name="cells")
app.add_typer(tumors_app, name="tumors")

Model = Annotated[Path, Argument(help="The 'model' folder that a fit wrote.", metavar="MODEL")]
CellData = Annotated[list[Path], Argument(help="Raw counts: a file or folder for each sample.", metavar="DATA...")]
Mrna = Annotated[
    Path | None,
    Argument(
        help="A table or R object of expression, or a folder of files of one sample each. Optional with --omic.",
        metavar="[MRNA]",
    ),
]

# A comparison runs every preset as it is, on the plain data.
_NOT_IN_COMPARISONS = {
    "preset",
    "samples",
    "batch_key",
    "markers",
    "covariates",
    "strata",
    "reference",
    "times",
    "gene_sets",
}
_SET_BY_CELL_PRESETS = {"n_latent", "gene_likelihood", "parameterization", "protein_target", "gamma"}
_SET_BY_TUMOR_PRESETS = {"usual_subtypes", "alpha", "weight_penalty", "n_starting_classes"}


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("latentome"))
        raise typer.Exit


@app.callback()
def latentome(
    _: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Find the hidden classes in gene expression data."""


@cells_app.command("fit")
@with_option_groups(without={"no_names"})
def fit_cells(
    data: CellData,
    common: Common,
    source: CellInput,
    wanted: CellResults,
    fitting: CellFit,
    states: CellStates,
    model: CellModel,
) -> None:
    """Learn an embedding, cell states, and to predict proteins and labels from RNA."""
    with _importing():
        from latentome.workflows import cells

    findings = cells.fit(data, source=source, fitting=fitting, model=model, states=states, wanted=wanted, common=common)
    _summarise(findings, common.out)


@cells_app.command("compare")
@with_option_groups(without=_NOT_IN_COMPARISONS | _SET_BY_CELL_PRESETS | {"no_names"})
def compare_cells(
    data: CellData, common: Common, source: CellInput, fitting: CellFit, model: CellModel, repeats: CellRepeats
) -> None:
    """Run the SISUA paper's comparison of models on your cells."""
    with _importing():
        from latentome.workflows import compare

    findings = compare.cells(data, source=source, fitting=fitting, model=model, repeats=repeats, common=common)
    _summarise(findings, common.out)


@tumors_app.command("fit")
@with_option_groups()
def fit_tumors(
    common: Common,
    source: CohortInput,
    model: CohortModel,
    fitting: CohortFit,
    wanted: CohortResults,
    mrna: Mrna = None,
) -> None:
    """Find a cohort's subtypes, say what they are, and test them against survival."""
    with _importing():
        from latentome.workflows import tumors

    findings = tumors.fit(mrna, source=source, model=model, fitting=fitting, wanted=wanted, common=common)
    _summarise(findings, common.out)


@tumors_app.command("panel")
@with_option_groups(without={"seed"})
def panel(
    model: Model,
    common: Common,
    source: CohortInput,
    mrna: Mrna = None,
    n_genes: Annotated[int, Option("--genes", help="The size of the panel.", metavar="N")] = 50,
) -> None:
    """Reduce a model to a panel of a few genes, learnt and checked on a cohort such as that of its fit."""
    with _importing():
        from latentome.workflows import tumors

    _summarise(tumors.panel(model, mrna, n_genes=n_genes, source=source, common=common), common.out)


@tumors_app.command("compare")
@with_option_groups(without=_NOT_IN_COMPARISONS | _SET_BY_TUMOR_PRESETS)
def compare_tumors(
    common: Common, source: CohortInput, model: CohortModel, wanted: CohortResults, mrna: Mrna = None
) -> None:
    """Run the VQ-RIM paper's comparison of methods on your cohort."""
    with _importing():
        from latentome.workflows import compare

    findings = compare.tumors(mrna, source=source, model=model, wanted=wanted, common=common)
    _summarise(findings, common.out)


@app.command()
@with_option_groups(without={"seed"})
def predict(
    model: Model,
    common: Common,
    cell_source: CellInput,
    cell_results: CellResults,
    cohort_source: CohortInput,
    cohort_results: CohortResults,
    data: Annotated[
        list[Path] | None, Argument(help="Counts of cells, or one table of mRNA.", metavar="DATA...")
    ] = None,
    adapt: Annotated[bool, Option("--adapt", help="First adapt the model to the platform of DATA.")] = False,
) -> None:
    """Apply a saved model to new cells or patients, with no further training."""
    with _importing():
        from latentome.workflows import predict as workflow

    findings = workflow.predict(
        model,
        data or [],
        adapt=adapt,
        cell_source=cell_source,
        cell_results=cell_results,
        cohort_source=cohort_source,
        cohort_results=cohort_results,
        common=common,
    )
    _summarise(findings, common.out)


@app.command()
def rename(model: Model, names: Annotated[list[str], Argument(help="Such as B=Basal.", metavar="OLD=NEW...")]) -> None:
    """Rename the subtypes or cell states of a saved model, in place."""
    with _importing():
        from latentome.workflows import classes

    classes.rename(model, {old: new[-1] for old, new in pairs(names, "OLD=NEW").items()})


@app.command()
@with_option_groups()
def tree(model: Model, change: NewCut) -> None:
    """Show a saved model's tree of subtypes or cell states, or change its cut, in place and with no refit."""
    with _importing():
        from latentome.workflows import classes

    typer.echo(classes.recut(model, change))


@app.command()
@with_option_groups(without={"no_names"}, defaults={"out": Path("latentome-demo")})
def demo(common: Common) -> None:
    """Run both jobs on simulated data, and say how well the truth was recovered."""
    with _importing():
        from latentome.workflows import demo as workflow

    _summarise(workflow.demo(common), *(common.out / name for name in workflow.REPORTS))


@contextmanager
def _importing() -> Iterator[None]:
    """The libraries make many objects that last to the end. Searching them for garbage can take a second or more."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()


def _summarise(findings: list[str], *folders: Path) -> None:
    if findings:
        points = [f"- {finding}" for finding in findings]
        reports = [f"Report: {folder / 'report.html'}" for folder in folders]
        typer.echo("\n".join(["", *points, "", *reports]))
