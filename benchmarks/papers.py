"""The two papers' comparisons on the real data."""

import numpy as np
import pandas as pd
from common import cells, cohort, run

import latentome as lt

LYMPHOID = ["CD4+ T cells", "CD8+ T cells", "NK cells", "B cells"]
LYMPHOID_PROTEINS = "CD3 CD4 CD8a CD56 CD16 CD19 CD25 CD45RA CD45RO PD-1 TIGIT CD127".split()  # noqa: SIM905
pd.set_option("display.width", 250, "display.max_columns", 50)


def show(data, *, sweeps):
    comparison = lt.compare_cells(data, labels_key="cell_type", n_seeds=3, sweeps=sweeps)
    for table, keys in ((comparison.models, ["model"]), (comparison.sweeps, ["sweep", "value"])):
        if len(table):
            by_fit = table.drop(columns="seed").groupby(keys, sort=False)
            # Each seed has its own split, so the spread is that of a fit's distance from the split's mean.
            scores = table.drop(columns=[*keys, "seed"])
            spread = (
                (scores - scores.groupby(table.seed).transform("mean"))
                .groupby([table[key] for key in keys], sort=False)
                .std()
            )
            print((by_fit.mean().round(3).astype(str) + " ± " + spread.round(3).astype(str)).to_csv(), flush=True)


def pbmc10k():
    """All of pbmc10k."""
    show(cells("pbmc10k_cite"), sweeps=False)


def lymphoid():
    """Its T, NK and B cells with the paper's twelve lymphoid proteins, with the sweeps."""
    data = cells("pbmc10k_cite")
    data = data[data.obs.cell_type.isin(LYMPHOID)].copy()
    data.obsm["protein_counts"] = data.obsm["protein_counts"][LYMPHOID_PROTEINS]
    show(data, sweeps=True)


def pbmc4k():
    """pbmc4k, where labels supervise."""
    show(cells("pbmc4k_labels"), sweeps=False)


def tumors():
    """Table 1 on BRCA, LGG and GBM, at 10 epochs a stage."""
    for name in ("BRCA", "LGG", "GBM"):
        table = lt.compare_tumors(cohort(f"TCGA_{name}"), labels_key="subtype", max_epochs=10).table
        print(name, np.round(table, 4).to_csv(index=False), sep="\n", flush=True)


if __name__ == "__main__":
    run(__doc__, lymphoid, pbmc10k, pbmc4k, tumors)
