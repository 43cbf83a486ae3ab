"""The commands that serve both kinds of model."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option, Typer

from latentome.cli import cells, tumors
from latentome.cli import options as o
from latentome.workflows.options import CellInput, CellResults, CohortInput, CohortResults, Common

app = Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(cells.app, name="cells")
app.add_typer(tumors.app, name="tumors")

Model = Annotated[Path, Argument(help="The 'model' folder that a fit wrote.", metavar="MODEL")]


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(version("latentome"))
        raise typer.Exit


@app.callback()
def latentome(
    _: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Find the hidden classes in gene expression data."""


@app.command()
def predict(
    model: Model,
    data: Annotated[list[Path], Argument(help="Counts of cells, or one table of mRNA.", metavar="DATA...")],
    out: o.Out,
    adapt: Annotated[bool, Option("--adapt", help="First adapt the model to the platform of DATA.")] = False,
    proteins: o.Proteins = None,
    labels: o.Labels = None,
    samples: o.Samples = None,
    donor_key: o.DonorKey = None,
    condition_key: o.ConditionKey = None,
    layer: o.Layer = None,
    min_counts: o.MinCounts = None,
    denoised: o.Denoised = False,
    mirna: o.Mirna = None,
    clinical: o.Clinical = None,
    gene_map: o.GeneMap = None,
    keep: o.Keep = None,
    sample_sheet: o.SampleSheet = None,
    all_samples: o.AllSamples = False,
    labels_key: o.Established = None,
    covariates: o.Covariates = None,
    endpoint: o.Endpoint = None,
    time: o.Time = None,
    event: o.Event = None,
    max_follow_up: o.MaxFollowUp = None,
    gene_sets: o.GeneSets = None,
    genes_in: o.GenesIn = None,
    force: o.Force = False,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Apply a saved model to new cells or patients, with no further training."""
    from latentome.workflows import predict as workflow

    for_cells = (
        CellInput(data, proteins, labels, samples, layer, min_counts, genes_in),
        CellResults(denoised, donor_key, condition_key),
    )
    for_cohort = (
        CohortInput(
            data[0], mirna, clinical or [], gene_map, o.pairs(keep, "COLUMN=VALUE"), sample_sheet, all_samples, genes_in
        ),
        CohortResults(labels_key, o.listed(covariates), endpoint, time, event, max_follow_up, gene_sets),
    )
    o.summarise(
        workflow.predict(workflow.Applied(model, adapt), for_cells, for_cohort, Common(out, force, 0, device, threads)),
        out,
    )


@app.command()
def rename(model: Model, names: Annotated[list[str], Argument(help="Such as B=Basal.", metavar="OLD=NEW...")]) -> None:
    """Rename the subtypes or cell states of a saved model, in place."""
    from latentome.workflows import predict as workflow

    workflow.rename(model, {old: new[-1] for old, new in o.pairs(names, "OLD=NEW").items()})


@app.command()
def demo(
    out: o.Out = Path("latentome-demo"),
    force: o.Force = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Run both jobs on simulated data, and say how well the truth was recovered."""
    from latentome.workflows import demo as workflow

    o.summarise(workflow.demo(Common(out, force, seed, device, threads)), *(out / name for name in workflow.REPORTS))
