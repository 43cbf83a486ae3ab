"""The real data, and running a script's tasks by name."""

import argparse
import os
import warnings
from pathlib import Path

DATA = Path(os.environ.get("LATENTOME_DATA", Path(__file__).parents[2] / "shared" / "data"))
COHORTS = [f"TCGA_{name}" for name in ("BRCA", "LGG", "GBM", "BLCA", "KIRC", "LUAD", "LUSC", "STAD")]


def cohort(name, **options):
    import latentome as lt

    folder = DATA / "tumors" / name
    return lt.read_cohort(folder / "mrna.tsv.gz", clinical=folder / "clinical.tsv", **options)


def cells(name):
    import anndata

    data = anndata.read_h5ad(DATA / "cells" / f"{name}.h5ad")
    data.X = data.X.astype("float32")
    if "cell_type" in data.obs:
        vague = data.obs.cell_type.cat.categories.intersection(["unknown", "undefined"])
        data.obs["cell_type"] = data.obs.cell_type.cat.remove_categories(vague)
    return data


def run(description, *tasks):
    by_name = {task.__name__: task for task in tasks}
    listing = "\n".join(f"{name:14}{task.__doc__}" for name, task in by_name.items())
    parser = argparse.ArgumentParser(
        description=f"{description}\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", default=list(by_name))
    warnings.simplefilter("ignore")
    for name in parser.parse_args().tasks:
        print(f"## {name}", flush=True)
        by_name[name]()
