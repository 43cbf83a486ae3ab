"""What both models do alike: hold what a fit learnt, and save it."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

from latentome.errors import InputError
from latentome.store.folders import PathLike
from latentome.store.models import save_model
from latentome.training.runtime import require_runtime

State = TypeVar("State", bound=Any)


class Model(ABC, Generic[State]):
    KIND: ClassVar[str]

    def __init__(self, seed: int, device: str, n_threads: int | None) -> None:
        require_runtime(seed, device, n_threads)
        self.seed = seed
        self.device = device
        self.n_threads = n_threads
        self._fitted: State | None = None

    def __repr__(self) -> str:
        options = ", ".join(f"{name}={value!r}" for name, value in (self._options() | {"seed": self.seed}).items())
        contents = ["not fitted"] if self._fitted is None else self._contents()
        return "\n  ".join([f"{self.KIND}({options})", *contents])

    @property
    def fitted(self) -> State:
        if self._fitted is None:
            raise InputError("This model has not been fitted. Call fit first, or load a saved model.")
        return self._fitted

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Save the model as safetensors and JSON.

        Parameters
        ----------
        path
            The folder to write.
        overwrite
            Whether to replace a model that is there. Nothing else is ever replaced.
        """
        save_model(Path(path), self.KIND, self.fitted, overwrite=overwrite)

    @abstractmethod
    def _options(self) -> dict[str, Any]:
        """The options that the model was made with."""

    @abstractmethod
    def _contents(self) -> list[str]:
        """What the fit learnt, a line for each kind of thing."""

    def _changed(self, **parts: Any) -> Self:
        """A new model, with these parts of what was fitted replaced."""
        model = copy.copy(self)
        model._fitted = replace(self.fitted, **parts)
        return model
