"""Changing the classes of a saved model of either kind, in place."""

from pathlib import Path

import pandas as pd

from latentome.errors import InputError
from latentome.workflows.load import load
from latentome.workflows.options import NewCut, between_commas


def rename(path: Path, names: dict[str, str]) -> None:
    load(path).rename(names).save(path, overwrite=True)


def recut(path: Path, change: NewCut) -> str:
    """Returns the tree, as text."""
    if change.name is not None and not change.merge:
        raise InputError("--name is for the class that --merge makes. To rename another, use 'latentome rename'.")
    if change.reset and change.n_classes is not None:
        raise InputError("--reset and --cut each set the whole cut. Give one of them.")
    model = load(path)
    if change.reset or change.n_classes is not None:
        model = model.cut(change.n_classes)
    for name in change.split:
        model = model.split(name)
    if change.merge:
        # A class's own name may hold a comma.
        called = set(model.tree["called"])
        names = [name for text in change.merge for name in ([text] if text in called else between_commas([text]))]
        model = model.merge(names, name=change.name)
    if change != NewCut():
        model.save(path, overwrite=True)
    return _as_text(model.tree)


def _as_text(tree: pd.DataFrame) -> str:
    indented = ["  " * level + name for name, level in tree["level"].items()]
    shown = tree.drop(columns=["parent", "level"]).round(3).set_axis(indented).astype(object)
    return shown.where(shown.notna(), "").to_string()
