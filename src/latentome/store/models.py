"""A saved model: a folder with `model.json` and `weights.safetensors`. Loading one runs no code from it.

The arrays are in the safetensors file and the rest is in the JSON, as `format.py` lays down.
"""

import dataclasses
import hashlib
import json
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import safetensors.numpy

from latentome.errors import InputError
from latentome.store.folders import staged
from latentome.store.format import FORMAT_VERSION, MODELS
from latentome.store.migrations import migrate
from latentome.store.records import from_record, to_record

DESCRIPTION = "model.json"
WEIGHTS = "weights.safetensors"

T = TypeVar("T")


def save_model(folder: Path, kind: str, state: object, *, overwrite: bool) -> None:
    arrays: dict[str, np.ndarray] = {}
    tree = to_record(state, MODELS[kind], "state", arrays)
    weights = safetensors.numpy.save(arrays)
    description = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "written_by": f"latentome {version('latentome')}",
        "checksum": _checksum(kind, tree, weights),
        "state": tree,
    }
    with staged(folder, ours={DESCRIPTION, WEIGHTS}, overwrite=overwrite, option="overwrite=True") as draft:
        (draft / WEIGHTS).write_bytes(weights)
        (draft / DESCRIPTION).write_text(json.dumps(description, indent=1, allow_nan=False), encoding="utf-8")


@dataclasses.dataclass(frozen=True)
class SavedModel:
    kind: str
    tree: dict[str, Any]
    arrays: dict[str, np.ndarray]

    def state(self, cls: type[T]) -> T:
        return from_record(self.tree, cls, self.arrays)


def open_model(folder: Path) -> SavedModel:
    if not (folder / DESCRIPTION).is_file():
        inner = folder / "model"
        cure = f"Did you mean {inner}?" if inner.is_dir() else "Name the 'model' folder that a fit wrote."
        raise InputError(f"{folder} is not a saved model: it has no {DESCRIPTION}. {cure}")
    try:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} was saved in format {description['format_version']}, by a newer Latentome; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade Latentome."
            )
        kind = description["kind"]
        tree = description["state"]
        weights = (folder / WEIGHTS).read_bytes()
        intact = description["checksum"] == _checksum(kind, tree, weights)
    except InputError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        intact = False
    if not intact:
        raise InputError(
            f"The model in {folder} is damaged: {DESCRIPTION} or {WEIGHTS} is missing, cut short or edited. "
            "Copy both again from where they were saved, or fit again."
        )
    arrays = safetensors.numpy.load(weights)
    migrate(tree, arrays, kind, description["format_version"])
    return SavedModel(kind, tree, arrays)


def identity_of(folder: Path) -> str:
    """The start of a saved model's checksum, by which two reports can be seen to be of one model."""
    return str(json.loads((folder / DESCRIPTION).read_bytes())["checksum"][:8])


def _checksum(kind: str, tree: object, weights: bytes) -> str:
    """Of the content and not the text, so that a change of line ends on the way does no harm."""
    return hashlib.sha256(json.dumps([kind, tree], sort_keys=True).encode() + weights).hexdigest()
