"""The folder of real data, which docs/data.md describes, and running a script's tasks by name."""

import argparse
import warnings
from pathlib import Path

COHORTS = [f"TCGA_{name}" for name in ("BRCA", "LGG", "GBM", "BLCA", "KIRC", "LUAD", "LUSC", "STAD")]

options = argparse.Namespace()


def parser_for(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds cells/ and tumors/")
    return parser


def parsed(parser):
    warnings.simplefilter("ignore")
    return parser.parse_args(namespace=options)


def cell_file(name):
    return options.data / "cells" / f"{name}.h5ad"


def cohort_folder(name):
    return options.data / "tumors" / name


def cohort(name, **keywords):
    import latentome as lt

    folder = cohort_folder(name)
    return lt.read_cohort(folder / "mrna.tsv.gz", clinical=folder / "clinical.tsv", **keywords)


def cells(name):
    import anndata

    data = anndata.read_h5ad(cell_file(name))
    data.X = data.X.astype("float32")
    if "cell_type" in data.obs:
        vague = data.obs.cell_type.cat.categories.intersection(["unknown", "undefined"])
        data.obs["cell_type"] = data.obs.cell_type.cat.remove_categories(vague)
    return data


def run(description, *tasks):
    by_name = {task.__name__: task for task in tasks}
    listing = "\n".join(f"{name:14}{task.__doc__}" for name, task in by_name.items())
    parser = parser_for(f"{description}\n{listing}")
    parser.add_argument("tasks", nargs="*", default=list(by_name))
    for name in parsed(parser).tasks:
        print(f"## {name}", flush=True)
        by_name[name]()
