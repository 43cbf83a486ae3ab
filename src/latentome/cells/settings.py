"""The choices that make one network into the default model or one of the paper's five."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from latentome.errors import InputError, require_between, require_choice, require_count

PROTEIN_TARGETS = ("log", "clr", "probability", "counts")

_STEPS_IN_AN_EPOCH = 16
_LEAST_IN_A_STEP = 64
_MOST_IN_A_STEP = 256
# Past this, the network starts to learn a small sample by heart.
_MOST_EPOCHS = 20
_SEEN_PER_ROOT_OF_CELLS = 1000
_MOST_SEEN = 640_000
_LEAST_STEPS = 100


@dataclass(frozen=True)
class Settings:
    """The fields down to `learning_rate` are options of `SISUA`; a preset alone sets the rest."""

    preset: str = "default"
    n_latent: int = 32
    n_hidden: int = 128
    n_layers: int = 2
    dropout_rate: float = 0.1
    gene_likelihood: str = "nb"
    parameterization: str = "mean"
    protein_target: str = "log"
    gamma: float | None = None
    max_epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float = 0.015

    # How the mean form gets a cell's depth: as observed, as a latent variable (scVI), or as a factor on unnormalised
    # means (DCA).
    cell_size: Literal["observed", "latent", "factor"] = "observed"
    dispersion: Literal["gene", "gene-cell"] = "gene"
    variational: bool = True
    supervised: bool = True

    # Our departures from the paper follow; docs/cell-methods.md has the reason for each.
    # Below 1, so that the weaker signals keep a latent variable.
    kl_weight: float = 0.8
    # The share of the steps over which the KL term rises to its weight.
    kl_warm_up: float = 0.3
    # The encoder sees a random share of each cell's molecules, from this one up. 1 shows it them all.
    least_share_shown: float = 0.2
    # The width of the protein head's own layer, which also reads depth and the marker genes. 0 is a linear head.
    protein_head_width: int = 64
    # Whether regressions on principal components are averaged with the heads.
    regression_readouts: bool = True
    # Denoised counts are the decoder's mean, or the rate's posterior mean given the cell's own count.
    denoising: Literal["decoder", "posterior"] = "posterior"
    # The prior of the marginal likelihood: a standard Gaussian, or the mixture that is fitted after training.
    likelihood_prior: Literal["standard", "mixture"] = "mixture"

    def __post_init__(self) -> None:
        for name in ("n_latent", "n_hidden", "n_layers"):
            require_count(name, getattr(self, name))
        require_count("batch_size", 2 if self.batch_size is None else self.batch_size, 2)
        require_count("max_epochs", 1 if self.max_epochs is None else self.max_epochs)
        require_between("gamma", self.gamma or 0, 0)
        require_between("dropout_rate", self.dropout_rate, 0, 1)
        require_between("learning_rate", self.learning_rate, 1e-8)
        require_choice("gene_likelihood", self.gene_likelihood, ("nb", "zinb"))
        require_choice("parameterization", self.parameterization, ("mean", "rate"))
        require_choice("protein_target", self.protein_target, PROTEIN_TARGETS)
        if self.gamma == 0:
            raise InputError("With gamma 0 nothing would learn the proteins or labels. Leave them out of the data.")

    def cells_per_step(self, n_cells: int) -> int:
        """Few cells are learnt better in many small steps, and many are learnt sooner in large ones."""
        return self.batch_size or min(max(n_cells // _STEPS_IN_AN_EPOCH, _LEAST_IN_A_STEP), _MOST_IN_A_STEP)

    def n_steps(self, n_cells: int, *, labels_alone: bool = False) -> int:
        """Unless epochs are asked for, the cells that are seen grow with the root of their number, up to a limit."""
        size = self.cells_per_step(n_cells)
        if self.max_epochs is not None:
            return math.ceil(self.max_epochs * max(1, n_cells / size))
        # Rare labels gain from longer training, which a wide panel of faint proteins loses by.
        per_root = _SEEN_PER_ROOT_OF_CELLS * (2 if labels_alone else 1)
        n_seen = min(_MOST_EPOCHS * n_cells, per_root * math.sqrt(n_cells), _MOST_SEEN)
        return max(_LEAST_STEPS, round(n_seen / size))


_PUBLISHED = Settings(
    gene_likelihood="zinb",
    parameterization="rate",
    dispersion="gene-cell",
    dropout_rate=0.3,
    gamma=20,
    kl_weight=1.0,
    least_share_shown=1.0,
    protein_head_width=0,
    regression_readouts=False,
    denoising="decoder",
    likelihood_prior="standard",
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
    given = {name: value for name, value in options.items() if value is not None}
    settings = replace(PRESETS[preset], preset=preset, **given)
    # The total count and rate form has no other way to follow a cell's depth.
    return replace(settings, dispersion="gene-cell") if settings.parameterization == "rate" else settings


def options_of(settings: Settings) -> dict[str, Any]:
    """The reverse of `settings_for`: the preset, and the options that depart from it."""
    usual = asdict(PRESETS[settings.preset])
    # The preset is always named, and the dispersion is no option: it follows the parameterization.
    usual.update(preset=None, dispersion=settings.dispersion)
    return {name: value for name, value in asdict(settings).items() if value != usual[name]}
