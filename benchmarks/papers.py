"""The two papers' comparisons on the real data."""

import numpy as np
import pandas as pd
from common import cells, cohort, run
from sklearn.metrics import adjusted_mutual_info_score, normalized_mutual_info_score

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


def _paper_nmi(data, *, pretrain=(), **options):
    known = data.obs.subtype.notna()
    labels = lt.VQRIM(preset="paper", **options).fit(data, pretrain=pretrain).predict_labels(data).label
    pair = data.obs.subtype[known], labels[known]
    nmi, ami = normalized_mutual_info_score(*pair), adjusted_mutual_info_score(*pair)
    return f"K {labels.nunique()}, NMI {nmi:.2f}, AMI {ami:.2f}"


def preset():
    """The preset "paper" on BRCA, with K automatic, for five seeds."""
    data = cohort("TCGA_BRCA")
    for seed in range(5):
        print(f"seed {seed}: {_paper_nmi(data, seed=seed)}", flush=True)


def tumors():
    """Table 1 on BRCA, LGG and GBM."""
    for name in ("BRCA", "LGG", "GBM"):
        table = lt.compare_tumors(cohort(f"TCGA_{name}"), labels_key="subtype").table
        print(name, np.round(table, 4).to_csv(index=False), sep="\n", flush=True)


def pretraining():
    """The preset "paper" with K automatic, alone and after pre-training on three other cancers."""
    cohorts = {name: cohort(f"TCGA_{name}") for name in ("LGG", "KIRC", "LUAD", "LUSC")}
    for name, data in cohorts.items():
        others = [other for other in cohorts.values() if other is not data]
        print(f"{name}: alone {_paper_nmi(data)}; pre-trained {_paper_nmi(data, pretrain=others)}", flush=True)


if __name__ == "__main__":
    run(__doc__, lymphoid, pbmc10k, pbmc4k, preset, tumors, pretraining)
