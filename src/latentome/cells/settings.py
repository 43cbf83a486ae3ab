"""The choices that make one network into the default model or one of the paper's five."""

import math
from dataclasses import dataclass, replace
from typing import Any

from latentome.errors import InputError, require_between, require_choice, require_count

PROTEIN_TARGETS = ("log", "clr", "probability", "counts")


@dataclass(frozen=True)
class Settings:
    """The fields down to `learning_rate` are options of `SISUA`; a preset alone sets the rest.

    `cell_size` says how the mean form gets a cell's depth: as "observed", as a "latent" variable (scVI), or as a
    "factor" on unnormalised means (DCA).
    """

    n_latent: int = 32
    n_hidden: int = 128
    n_layers: int = 2
    dropout_rate: float = 0.05
    gene_likelihood: str = "nb"
    parameterization: str = "mean"
    protein_target: str = "log"
    gamma: float | None = None
    max_epochs: int | None = None
    batch_size: int = 128
    learning_rate: float = 6e-3
    cell_size: str = "observed"
    dispersion: str = "gene"
    variational: bool = True
    supervised: bool = True
    as_published: bool = False

    def __post_init__(self) -> None:
        for name in ("n_latent", "n_hidden", "n_layers"):
            require_count(name, getattr(self, name))
        require_count("batch_size", self.batch_size, 2)
        require_count("max_epochs", 1 if self.max_epochs is None else self.max_epochs)
        require_between("gamma", self.gamma or 0, 0)
        require_between("dropout_rate", self.dropout_rate, 0, 1)
        require_between("learning_rate", self.learning_rate, 1e-8)
        require_choice("gene_likelihood", self.gene_likelihood, ("nb", "zinb"))
        require_choice("parameterization", self.parameterization, ("mean", "rate"))
        require_choice("protein_target", self.protein_target, PROTEIN_TARGETS)
        if self.gamma == 0:
            raise InputError("With gamma 0 nothing would learn the proteins or labels. Leave them out of the data.")

    def n_steps(self, n_cells: int) -> int:
        """Unless epochs are asked for, a budget that grows with the square root of the cells, up to a limit."""
        if self.max_epochs is not None:
            return math.ceil(self.max_epochs * max(1, n_cells / self.batch_size))
        return int(min(5000, max(300, 1150 * math.sqrt(n_cells / 6000))))


_PUBLISHED = Settings(
    gene_likelihood="zinb",
    parameterization="rate",
    dispersion="gene-cell",
    dropout_rate=0.3,
    gamma=20,
    as_published=True,
)
PRESETS = {
    "default": Settings(),
    "sisua": replace(_PUBLISHED, protein_target="probability"),
    "movae": replace(_PUBLISHED, protein_target="counts"),
    "scvae": replace(_PUBLISHED, supervised=False),
    "scvi": replace(_PUBLISHED, supervised=False, parameterization="mean", cell_size="latent", dispersion="gene"),
    "dca": replace(_PUBLISHED, supervised=False, parameterization="mean", cell_size="factor", variational=False),
}


def settings_for(preset: str, **options: Any) -> Settings:
    """An option that is None keeps the preset's value."""
    require_choice("preset", preset, PRESETS)
    settings = replace(PRESETS[preset], **{name: value for name, value in options.items() if value is not None})
    # The total count and rate form has no other way to follow a cell's depth.
    return replace(settings, dispersion="gene-cell") if settings.parameterization == "rate" else settings
