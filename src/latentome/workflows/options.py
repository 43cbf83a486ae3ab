"""What the commands are asked to do. Free of heavy imports, so that the command line starts at once."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Common:
    out: Path
    force: bool = False
    seed: int = 0
    device: str = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class CellInput:
    data: list[Path]
    proteins: Path | None = None
    labels: Path | None = None
    samples: Path | None = None
    layer: str | None = None
    min_counts: int | None = None
    genes_in: str | None = None


@dataclass(frozen=True)
class CellModel:
    """The first group goes to `SISUA.fit`, the next to `SISUA`, and the last to `SISUA.fit_states`."""

    labels_key: str | None = None
    unlabeled: list[str] = field(default_factory=list)
    batch_key: str | None = None
    n_genes: int = 2000
    markers: dict[str, list[str]] = field(default_factory=dict)

    preset: str = "default"
    n_latent: int | None = None
    gene_likelihood: str | None = None
    parameterization: str | None = None
    protein_target: str | None = None
    gamma: float | None = None
    max_epochs: int | None = None

    find_states: bool = True
    n_states: int | None = None


@dataclass(frozen=True)
class CellResults:
    denoised: bool = False
    donor_key: str | None = None
    condition_key: str | None = None


@dataclass(frozen=True)
class CohortInput:
    mrna: Path
    mirna: Path | None = None
    clinical: list[Path] = field(default_factory=list)
    gene_map: Path | None = None
    keep: dict[str, list[str]] = field(default_factory=dict)
    sample_sheet: Path | None = None
    all_samples: bool = False
    genes_in: str | None = None


@dataclass(frozen=True)
class CohortModel:
    """The first group goes to `VQRIM`, and the next to `VQRIM.fit`."""

    n_subtypes: int | None = None
    preset: str = "default"
    alpha: float | None = None
    weight_penalty: float | None = None
    n_starting_classes: int | None = None
    max_epochs: int | None = None

    batch_key: str | None = None
    anchors_key: str | None = None
    n_genes: int = 2000
    keep_sex_genes: bool = False
    pretrain: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class CohortResults:
    labels_key: str | None = None
    covariates: list[str] = field(default_factory=list)
    endpoint: str | None = None
    time: str | None = None
    event: str | None = None
    max_follow_up: float | None = None
    gene_sets: Path | None = None
