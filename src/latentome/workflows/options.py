"""Every option of the commands, declared once. The command line is built from these classes.

A field has the name of the keyword that it is passed as. Nothing heavy is imported, so that `--help` comes at once.
"""

from collections.abc import Callable
from dataclasses import MISSING, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from latentome.errors import InputError


@dataclass(frozen=True)
class Spelling:
    """How an option is typed: by default as its field's name. With `parse`, it is typed as any number of texts."""

    help: str
    flags: tuple[str, ...]
    metavar: str | None
    parse: Callable[[list[str]], Any] | None


def option(
    help: str,
    *flags: str,
    default: Any = None,
    metavar: str | None = None,
    parse: Callable[[list[str]], Any] | None = None,
) -> Any:
    """`default` may be `list` or `dict`, for an empty one."""
    metadata = {"spelling": Spelling(help, flags, metavar, parse)}
    if default in (list, dict):
        return field(default_factory=default, metadata=metadata)
    return field(default=default, metadata=metadata)


def pairs(texts: list[str], form: str) -> dict[str, list[str]]:
    """Of the form NAME=VALUE; a name may come several times."""
    found: dict[str, list[str]] = {}
    for text in texts:
        name, _, value = text.partition("=")
        if not name.strip() or not value.strip():
            raise InputError(f"'{text}' is not of the form {form}.")
        found.setdefault(name.strip(), []).append(value.strip())
    return found


def one_each(texts: list[str], form: str) -> dict[str, Path]:
    """Of the form KIND=FILE."""
    found = pairs(texts, form)
    return {kind: only_one(paths, kind) for kind, paths in found.items()}


def only_one(paths: list[str], kind: str) -> Path:
    if len(paths) > 1:
        raise InputError(f"Both {paths[0]} and {paths[1]} are given as {kind}. Give one table of each kind.")
    # A shell does not expand the ~ in KIND=~/FILE.
    return Path(paths[0]).expanduser()


def numbers(texts: list[str]) -> list[float]:
    try:
        return [float(text) for text in between_commas(texts)]
    except ValueError:
        raise InputError(f"'{','.join(texts)}' is not a list of numbers between commas.") from None


def between_commas(texts: list[str]) -> list[str]:
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


@dataclass(frozen=True)
class Options:
    """`PANEL` is the heading in `--help` for the fields that a class declares itself."""

    PANEL: ClassVar[str | None] = None


@dataclass(frozen=True)
class Common(Options):
    out: Path = option("The folder to write.", "--out", "-o", default=MISSING, metavar="OUT")
    force: bool = option("Replace an earlier result in OUT.", "--force", default=False)
    seed: int = option("On a CPU, the same seed gives the same result.", default=0)
    device: str = option("auto, cpu or cuda.", default="auto")
    threads: int | None = option("By default one for each core, up to 8.")
    no_names: bool = option("Leave the patients' names out of the report and figures.", "--no-names", default=False)

    @property
    def runtime(self) -> dict[str, Any]:
        """The keywords that every model takes."""
        return {"seed": self.seed, "device": self.device, "n_threads": self.threads}


@dataclass(frozen=True)
class TableInput(Options):
    genes_in: str | None = option("rows or columns, for a table whose names do not show which.")


@dataclass(frozen=True)
class GeneChoice(Options):
    PANEL = "Model"
    n_genes: int = option("How many genes to model.", "--genes", default=2000)


@dataclass(frozen=True)
class Covariates(Options):
    covariates: list[str] = option(
        "Columns to adjust the tests between conditions, or the hazard ratios, for; between commas.",
        "--covariates",
        "--covariate",
        default=list,
        parse=between_commas,
    )


@dataclass(frozen=True)
class CellInput(TableInput):
    """For `read_cells`."""

    PANEL = "Cells"
    proteins: Path | None = option("Antibody counts, if DATA lacks them.")
    labels: Path | None = option("A table with a row for each barcode.")
    samples: Path | None = option("A sheet with each sample's donor and condition.")
    layer: str | None = option("The layer that holds the raw counts.")
    min_counts: int | None = option("Leave out barcodes with fewer counts.")


@dataclass(frozen=True)
class CellLabels(Options):
    PANEL = "Cells"
    labels_key: str | None = option("The column of your own labels.")
    unlabeled: list[str] = option("A label that means 'no label'. Repeatable.", default=list)


@dataclass(frozen=True)
class CellFit(CellLabels, GeneChoice):
    """For `SISUA.fit`."""

    PANEL = "Cells"
    batch_key: str | None = option("The column of technical batches to correct for.")
    markers: dict[str, list[str]] = option(
        "A further marker gene. Repeatable.",
        "--marker",
        default=dict,
        metavar="ANTIBODY=GENE",
        parse=partial(pairs, form="ANTIBODY=GENE"),
    )


@dataclass(frozen=True)
class CellModel(Options):
    """For `SISUA`."""

    PANEL = "Model"
    preset: str = option("default, sisua, movae, scvae, scvi or dca.", default="default")
    n_latent: int | None = option("The size of the embedding.", "--latent")
    gene_likelihood: str | None = option("nb or zinb.")
    parameterization: str | None = option("mean or rate.")
    protein_target: str | None = option("log, clr, probability or counts.")
    gamma: float | None = option("The weight of each protein and of the label.")
    max_epochs: int | None = option("Instead of the default budget of steps.", "--epochs")


@dataclass(frozen=True)
class CellStates(Options):
    PANEL = "Model"
    n_states: int | None = option("Exactly this many cell states.", "--states")
    no_states: bool = option("Do not look for cell states.", "--no-states", default=False)


@dataclass(frozen=True)
class CellResults(CellLabels, Covariates):
    PANEL = "Cells"
    donor_key: str | None = option("The column of donors, if not 'donor'.")
    condition_key: str | None = option("The column of conditions, if not 'condition'.")
    control: str | None = option("The condition that the others are compared with.")
    no_expression: bool = option("Do not test genes and proteins between conditions.", "--no-expression", default=False)
    marker_file: Path | None = option(
        "Marker genes to name the states by: a GMT file, or a table of cell_type and gene.", "--markers"
    )
    show_genes: list[str] = option(
        "Genes for the map and the dot plot, between commas.", default=list, metavar="GENES", parse=between_commas
    )
    denoised: bool = option("Also write denoised.h5ad.", "--denoised", default=False)


@dataclass(frozen=True)
class CellRepeats(Options):
    """For `compare_cells`."""

    PANEL = "Model"
    n_seeds: int = option("How many times to repeat it all.", "--seeds", default=1)
    sweeps: bool = option("Also vary the labelled share and gamma.", "--sweeps/--no-sweeps", default=True)


@dataclass(frozen=True)
class CohortInput(TableInput):
    """For `read_cohort`."""

    PANEL = "Cohort"
    omics: dict[str, Path] = option(
        "A table of mrna, mirna, methylation, cnv, mutations or protein. Repeatable.",
        "--omic",
        default=dict,
        metavar="KIND=FILE",
        parse=partial(one_each, form="KIND=FILE"),
    )
    mirna: Path | None = option(
        "A table of miRNA, for the patients of the other tables.", metavar="FILE", parse=partial(only_one, kind="miRNA")
    )
    clinical: list[Path] = option("A clinical table. Repeatable.", default=list)
    gene_map: Path | None = option("A table from probes or ids to symbols.")
    keep: dict[str, list[str]] = option(
        "Keep only these samples. Repeatable.",
        default=dict,
        metavar="COLUMN=VALUE",
        parse=partial(pairs, form="COLUMN=VALUE"),
    )
    sample_sheet: Path | None = option("The sample sheet of a GDC folder.")
    all_samples: bool = option("Keep normal tissue and a patient's further samples.", "--all-samples", default=False)


@dataclass(frozen=True)
class CohortModel(Options):
    """For `VQRIM`."""

    PANEL = "Model"
    n_subtypes: int | None = option("Exactly this many subtypes.", "--subtypes", metavar="K")
    usual_subtypes: int | None = option(
        "About how many slices to cut a continuum into: 4 by default, and 1 for supported divisions only.", metavar="K"
    )
    preset: str = option("default (an ensemble) or paper (one network).", default="default")
    alpha: float | None = option("The weight of certainty against even shares.")
    weight_penalty: float | None = option("The penalty on the classifier's weights.")
    n_starting_classes: int | None = option("How many classes a network begins with.", "--starting-classes")
    max_epochs: int | None = option("For each stage of the paper's network; 200 by default.", "--epochs")


@dataclass(frozen=True)
class CohortFit(GeneChoice):
    """For `VQRIM.fit`."""

    PANEL = "Model"
    fit_omics: list[str] = option(
        "The kinds to fit, between commas; by default all. The others describe the subtypes, with p-values.",
        default=list,
        metavar="KINDS",
        parse=between_commas,
    )
    anchors_key: str | None = option(
        "Trusted labels for some patients; the rest are discovered.", "--anchors", metavar="COLUMN"
    )
    batch_key: str | None = option("The column of batches to remove.")
    keep_sex_genes: bool = option("Use sex-chromosome genes too.", "--keep-sex-genes", default=False)
    pretrain: list[Path] = option("Another cohort to pre-train the paper's network on. Repeatable.", default=list)


@dataclass(frozen=True)
class CohortResults(Covariates):
    """For `analyse_cohort`."""

    PANEL = "Survival and labels"
    labels_key: str | None = option("The column of your own labels; for tumours, 'subtype' by default.")
    strata: list[str] = option(
        "Columns to stratify the Cox models by, between commas.", default=list, metavar="COLUMNS", parse=between_commas
    )
    reference: list[str] = option(
        "The subtype that hazards are compared with, or a covariate's COLUMN=LEVEL. Repeatable.", default=list
    )
    times: list[float] = option(
        "When to give survival rates, in the table's unit; by default at 1, 3, 5 and 10 years.",
        default=list,
        metavar="T1,T2",
        parse=numbers,
    )
    endpoint: str | None = option("os (the default), pfi, pfs, dfs, dfi, dss, rfs, or none.")
    time: str | None = option("The column of follow-up time.")
    event: str | None = option("The column of events, or COLUMN=VALUE.")
    max_follow_up: float | None = option("Censor at this time, in the table's unit.")
    gene_sets: Path | None = option("A GMT file, for enrichment and each patient's scores.")


@dataclass(frozen=True)
class NewCut(Options):
    """For `cut`, `split` and `merge`, which are done in this order."""

    PANEL = "The cut"
    n_classes: int | None = option("Cut the tree into this many classes.", "--cut", metavar="K")
    reset: bool = option("Go back to the cut of the fit.", "--reset", default=False)
    split: list[str] = option("Divide this class. Repeatable.", default=list, metavar="CLASS")
    merge: list[str] = option(
        "Join these classes into one. Repeatable, or between commas.", default=list, metavar="CLASS"
    )
    name: str | None = option("The name of the merged class.")
