"""The order of imports that CONTRIBUTING.md lays down, and the documentation of the public names."""

import ast
import graphlib
import inspect
from pathlib import Path

import pytest

import latentome as lt

SOURCE = Path(lt.__file__).parent
# A part imports only from those that come after it.
ORDER = [
    "__main__", "cli", "workflows", "pl", "report", "papers", "cells", "tumors", "discovery", "training", "stats", "io",
    "store", "data", "threads", "interrupts", "progress", "errors",
]  # fmt: skip
ORDER_WITHIN = {
    "cells": ["analysis", "model", "fitted", "readouts", "network"],
    "tumors": ["analysis", "model", "adapting", "placing", "fitted", "preparation"],
}
MODELS = {"model", "fitted", "network", "preparation"}


def is_allowed(importer, imported):
    (own, own_part), (other, other_part) = ((*name.split("."), "")[:2] for name in (importer, imported))
    if own == other:
        order = ORDER_WITHIN.get(own, [])
        return not {own_part, other_part} <= set(order) or order.index(own_part) <= order.index(other_part)
    if {own, other} == {"cells", "tumors"} or (own == "report" and other_part in MODELS):
        return False
    return own == "workflows" if other == "io" else ORDER.index(own) < ORDER.index(other)


def modules():
    for path in SOURCE.rglob("*.py"):
        yield ".".join(path.relative_to(SOURCE).with_suffix("").parts), ast.parse(path.read_bytes())


def imports(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            assert not node.level
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_point_down():
    pairs = [
        (name, imported.removeprefix("latentome."))
        for name, tree in modules()
        for imported in imports(tree)
        if imported.startswith("latentome.")
    ]
    assert len(pairs) > 500
    assert [pair for pair in pairs if not is_allowed(*pair)] == []


def test_no_two_modules_import_each_other():
    trees = dict(modules())
    graph = {
        name: {imported.removeprefix("latentome.").rpartition(".")[0] for imported in imports(tree)} & set(trees)
        for name, tree in trees.items()
    }
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(trees)


@pytest.mark.parametrize(
    "pair",
    [
        ("stats.cox", "cells.model"),
        ("cells.model", "tumors.model"),
        ("cells.model", "io.files"),
        ("cells.network.layers", "cells.readouts.labels"),
        ("report.tumor_page", "tumors.model"),
    ],
)
def test_a_wrong_import_would_be_seen(pair):
    assert not is_allowed(*pair)


def test_reports_and_workflows_stay_out_of_a_models_insides():
    reaching = [
        name
        for name, tree in modules()
        if name.startswith(("report", "workflows", "pl"))
        and any(isinstance(node, ast.Attribute) and node.attr in ("fitted", "_fitted") for node in ast.walk(tree))
    ]
    assert reaching == []


def public_functions():
    internal = {"restored", "prepare", "call", "annotations", "with_fit"}
    yield from (lt.SISUA, lt.VQRIM)
    yield from (getattr(lt, name) for name in lt.__all__ if inspect.isfunction(getattr(lt, name)))
    yield from (value for value in vars(lt.pl).values() if getattr(value, "__module__", "") == lt.pl.__name__)
    for owner in (lt.SISUA, lt.VQRIM, lt.ProteinGates, lt.CellAnalysis):
        methods = inspect.getmembers(owner, inspect.isroutine)
        yield from (method for name, method in methods if not name.startswith("_") and name not in internal)


@pytest.mark.parametrize("function", list(public_functions()), ids=lambda function: function.__qualname__)
def test_a_public_name_documents_its_parameters_and_what_it_returns(function):
    signature = inspect.signature(function)
    lines = inspect.getdoc(function).splitlines()
    section = lines[lines.index("Parameters") + 2 :]
    section = section[: section.index("")] if "" in section else section
    documented = [name for line in section if not line.startswith(" ") for name in line.split(", ")]
    assert documented == [name for name in signature.parameters if name != "self"]
    assert signature.return_annotation is None or {"Returns", "Yields"} & set(lines)
