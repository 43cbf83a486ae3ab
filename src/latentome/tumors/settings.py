"""The options of `VQRIM`."""

from dataclasses import dataclass, replace
from typing import Any

from latentome.discovery import single
from latentome.discovery.growth import Rules
from latentome.discovery.members import Recipe
from latentome.errors import InputError, require_choice, require_count

LEAST_PATIENTS = 20
LEAST_SUBTYPE = 5
# Published schemes have three to six subtypes.
_USUAL_SUBTYPES = 4


@dataclass(frozen=True)
class Settings:
    """An option that is None takes the preset's value."""

    n_subtypes: int | None
    usual_subtypes: int | None
    preset: str
    alpha: float | None
    weight_penalty: float | None
    n_starting_classes: int | None
    max_epochs: int | None

    def __post_init__(self) -> None:
        require_choice("preset", self.preset, ("default", "paper"))
        if self.n_subtypes is not None:
            require_count("n_subtypes", self.n_subtypes, 2)
        if self.usual_subtypes is not None:
            require_count("usual_subtypes", self.usual_subtypes)
            if self.n_subtypes is not None or self.preset == "paper":
                raise InputError("A usual number of subtypes has no use beside an exact one, or in the preset 'paper'.")
        if self.max_epochs is not None and self.preset != "paper":
            raise InputError("Epochs can be set only for the preset 'paper'; the default has a fixed budget of steps.")
        require_count("max_epochs", self.n_epochs)

    @property
    def n_epochs(self) -> int:
        return single.N_EPOCHS if self.max_epochs is None else self.max_epochs

    def rules(self) -> Rules:
        return Rules(LEAST_SUBTYPE, self.usual_subtypes or _USUAL_SUBTYPES, self.n_subtypes)

    def recipe(self) -> Recipe:
        usual = Recipe()
        if self.preset == "paper":
            penalty = single.PENALTY_WITH_K_GIVEN if self.n_subtypes else single.WEIGHT_PENALTY
            usual = Recipe(weight_penalty=penalty, n_classes=single.N_STARTING_CLASSES)
        given = {"alpha": self.alpha, "weight_penalty": self.weight_penalty, "n_classes": self.n_starting_classes}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        return replace(usual, **changes)


@dataclass(frozen=True)
class FitOptions:
    """The arguments of `VQRIM.fit` that a refit needs."""

    batch_key: str | None
    anchors_key: str | None
    n_genes: int
    keep_sex_genes: bool
    omics: list[str] | None
