"""`latentome cells ...`"""

from typing import Annotated

from typer import Option, Typer

from latentome.cli import options as o
from latentome.workflows.options import CellInput, CellModel, CellResults, Common

app = Typer(help="Single cells, with SISUA.", no_args_is_help=True)


@app.command()
def fit(
    data: o.CellData,
    out: o.Out,
    proteins: o.Proteins = None,
    labels: o.Labels = None,
    labels_key: o.CellLabelsKey = None,
    unlabeled: o.Unlabeled = None,
    batch_key: Annotated[
        str | None, Option(help="The column of technical batches to correct for.", rich_help_panel=o.CELLS)
    ] = None,
    samples: o.Samples = None,
    donor_key: o.DonorKey = None,
    condition_key: o.ConditionKey = None,
    layer: o.Layer = None,
    min_counts: o.MinCounts = None,
    denoised: o.Denoised = False,
    genes: o.Genes = 2000,
    marker: Annotated[
        list[str] | None,
        Option(help="A further marker gene. Repeatable.", metavar="ANTIBODY=GENE", rich_help_panel=o.MODEL),
    ] = None,
    states: Annotated[int | None, Option(help="Exactly this many cell states.", rich_help_panel=o.MODEL)] = None,
    no_states: Annotated[
        bool, Option("--no-states", help="Do not look for cell states.", rich_help_panel=o.MODEL)
    ] = False,
    preset: Annotated[
        str, Option(help="default, sisua, movae, scvae, scvi or dca.", rich_help_panel=o.MODEL)
    ] = "default",
    latent: Annotated[int | None, Option(help="The size of the embedding.", rich_help_panel=o.MODEL)] = None,
    gene_likelihood: Annotated[str | None, Option(help="nb or zinb.", rich_help_panel=o.MODEL)] = None,
    parameterization: Annotated[str | None, Option(help="mean or rate.", rich_help_panel=o.MODEL)] = None,
    protein_target: Annotated[
        str | None, Option(help="log, clr, probability or counts.", rich_help_panel=o.MODEL)
    ] = None,
    gamma: Annotated[
        float | None, Option(help="The weight of each protein and of the label.", rich_help_panel=o.MODEL)
    ] = None,
    epochs: o.CellEpochs = None,
    genes_in: o.GenesIn = None,
    force: o.Force = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Learn an embedding, cell states, and to predict proteins and labels from RNA."""
    from latentome.workflows import cells

    choices = CellModel(
        labels_key, unlabeled or [], batch_key, genes, o.pairs(marker, "ANTIBODY=GENE"), preset, latent,
        gene_likelihood, parameterization, protein_target, gamma, epochs, not no_states, states,
    )  # fmt: skip
    source = CellInput(data, proteins, labels, samples, layer, min_counts, genes_in)
    o.summarise(
        cells.fit(
            source, choices, CellResults(denoised, donor_key, condition_key), Common(out, force, seed, device, threads)
        ),
        out,
    )


@app.command()
def compare(
    data: o.CellData,
    out: o.Out,
    proteins: o.Proteins = None,
    labels: o.Labels = None,
    labels_key: o.CellLabelsKey = None,
    unlabeled: o.Unlabeled = None,
    layer: o.Layer = None,
    min_counts: o.MinCounts = None,
    genes: o.Genes = 2000,
    epochs: o.CellEpochs = None,
    seeds: Annotated[int, Option(help="How many times to repeat it all.", rich_help_panel=o.MODEL)] = 1,
    sweeps: Annotated[bool, Option(help="Also vary the labelled share and gamma.", rich_help_panel=o.MODEL)] = True,
    genes_in: o.GenesIn = None,
    force: o.Force = False,
    seed: o.Seed = 0,
    device: o.Device = "auto",
    threads: o.Threads = None,
) -> None:
    """Run the SISUA paper's comparison of models on your cells."""
    from latentome.workflows import cells

    source = CellInput(data, proteins, labels, None, layer, min_counts, genes_in)
    choices = CellModel(labels_key, unlabeled or [], n_genes=genes, max_epochs=epochs)
    o.summarise(
        cells.compare(source, choices, Common(out, force, seed, device, threads), n_seeds=seeds, sweeps=sweeps), out
    )
