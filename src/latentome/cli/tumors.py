"""`latentome tumors ...`"""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from latentome.cli import options as o
from latentome.workflows.options import CohortInput, CohortModel, CohortResults, Common

app = Typer(help="Tumour cohorts, with VQ-RIM.", no_args_is_help=True)


@app.command()
def fit(
    mrna: o.Mrna,
    out: o.Out,
    mirna: o.Mirna = None,
    clinical: o.Clinical = None,
    gene_map: o.GeneMap = None,
    keep: o.Keep = None,
    sample_sheet: o.SampleSheet = None,
    all_samples: o.AllSamples = False,
    subtypes: o.Subtypes = None,
    anchors: Annotated[
        str | None,
        Option(
            help="Trusted labels for some patients; the rest are discovered.", metavar="COLUMN", rich_help_panel=o.MODEL
        ),
    ] = None,
    batch_key: Annotated[str | None, Option(help="The column of batches to remove.", rich_help_panel=o.MODEL)] = None,
    genes: o.Genes = 2000,
    keep_sex_genes: Annotated[
        bool, Option("--keep-sex-genes", help="Use sex-chromosome genes too.", rich_help_panel=o.MODEL)
    ] = False,
    preset: Annotated[
        str, Option(help="default (an ensemble) or paper (one network).", rich_help_panel=o.MODEL)
    ] = "default",
    alpha: Annotated[
        float | None, Option(help="The weight of certainty against even shares.", rich_help_panel=o.MODEL)
    ] = None,
    weight_penalty: Annotated[
        float | None, Option(help="The penalty on the classifier's weights.", rich_help_panel=o.MODEL)
    ] = None,
    starting_classes: Annotated[
        int | None, Option(help="How many classes a network begins with.", rich_help_panel=o.MODEL)
    ] = None,
    epochs: o.PaperEpochs = None,
    pretrain: Annotated[
        list[Path] | None,
        Option(help="Another cohort to pre-train the paper's network on. Repeatable.", rich_help_panel=o.MODEL),
    ] = None,
    labels_key: o.Established = None,
    covariates: o.Covariates = None,
    endpoint: o.Endpoint = None,
    time: o.Time = None,
    event: o.Event = None,
    max_follow_up: o.MaxFollowUp = None,
    gene_sets: o.GeneSets = None,
    genes_in: o.GenesIn = None,
    force: o.Force = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Find a cohort's subtypes, say what they are, and test them against survival."""
    from latentome.workflows import tumors

    source = CohortInput(
        mrna, mirna, clinical or [], gene_map, o.pairs(keep, "COLUMN=VALUE"), sample_sheet, all_samples, genes_in
    )
    choices = CohortModel(
        subtypes,
        preset,
        alpha,
        weight_penalty,
        starting_classes,
        epochs,
        batch_key,
        anchors,
        genes,
        keep_sex_genes,
        pretrain or [],
    )
    wanted = CohortResults(labels_key, o.listed(covariates), endpoint, time, event, max_follow_up, gene_sets)
    o.summarise(tumors.fit(source, choices, wanted, Common(out, force, seed, device, threads)), out)


@app.command()
def compare(
    mrna: o.Mrna,
    out: o.Out,
    mirna: o.Mirna = None,
    clinical: o.Clinical = None,
    gene_map: o.GeneMap = None,
    keep: o.Keep = None,
    sample_sheet: o.SampleSheet = None,
    all_samples: o.AllSamples = False,
    subtypes: o.Subtypes = None,
    epochs: o.PaperEpochs = None,
    labels_key: o.Established = None,
    endpoint: o.Endpoint = None,
    time: o.Time = None,
    event: o.Event = None,
    max_follow_up: o.MaxFollowUp = None,
    genes_in: o.GenesIn = None,
    force: o.Force = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Run the VQ-RIM paper's comparison of methods on your cohort."""
    from latentome.workflows import tumors

    source = CohortInput(
        mrna, mirna, clinical or [], gene_map, o.pairs(keep, "COLUMN=VALUE"), sample_sheet, all_samples, genes_in
    )
    wanted = CohortResults(labels_key, [], endpoint, time, event, max_follow_up)
    o.summarise(
        tumors.compare(
            source, CohortModel(subtypes, max_epochs=epochs), wanted, Common(out, force, seed, device, threads)
        ),
        out,
    )
