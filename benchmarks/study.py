"""Tests between conditions, new populations and suggested names, on real cells."""

import time

import numpy as np
import pandas as pd
from common import cells, run

import latentome as lt

INTERFERON = ["ISG15", "ISG20", "IFI6", "IFIT1", "IFIT3", "MX1", "LY6E"]
LINEAGES = {
    "CD4 T cells": "T cell",
    "CD8 T cells": "T cell",
    "NK cells": "NK cell",
    "B cells": "B cell",
    "CD14+ Monocytes": "monocyte or macrophage",
    "FCGR3A+ Monocytes": "monocyte or macrophage",
    "Dendritic cells": "dendritic cell",
    "Dendritic Cells": "dendritic cell",
    "CD4 T": "T cell",
    "CD8 T": "T cell",
    "NK": "NK cell",
    "B": "B cell",
    "monocytes": "monocyte or macrophage",
    "DCs": "dendritic cell",
    "Megakaryocytes": "platelet or megakaryocyte",
}


def with_made_up_condition(data, rng, chances=None):
    """Each donor is a case with its chance, or else exactly half of them are."""
    donors = data.obs.donor.cat.categories
    is_case = rng.permutation(len(donors)) % 2 == 0 if chances is None else rng.random(len(donors)) < chances[donors]
    data.obs["condition"] = np.where(data.obs.donor.isin(donors[is_case]), "case", "control")
    return data


def proportions():
    """How often 200 made-up conditions that lean 80:20 on one batch of liu_covid give any discovery."""
    data = cells("liu_covid_cite")
    rng = np.random.default_rng(0)
    for batch in data.obs.batch.cat.categories:
        chances = 0.2 + 0.6 * ((data.obs.batch == batch).groupby(data.obs.donor, observed=True).mean() > 0.5)
        found = []
        for _ in range(200):
            obs = with_made_up_condition(data, rng, chances).obs
            tests = (lt.compare_proportions(obs, label_key="cell_type", covariates=names) for names in ([], ["batch"]))
            found.append([table.fdr.min() < 0.05 for table in tests])
        print(f"{batch}: without the batch, and with it: {np.mean(found, axis=0)}", flush=True)


def interferon():
    """On kang_ifnb, with the missing labels predicted: interferon's genes that rise at an FDR of 5%."""
    data = cells("kang_ifnb")
    labels = lt.SISUA().fit(data, labels_key="cell_type").predict_labels(data).label
    data.obs["type"] = data.obs.cell_type.astype(object).fillna(labels.astype(object))
    start = time.perf_counter()
    table = lt.compare_expression(data, label_key="type")
    print(f"{len(table):,} tests in {time.perf_counter() - start:.1f} s")
    table["rises"] = (table.fdr < 0.05) & (table.log2_fold_change > 0)
    own = table[table.feature.isin(INTERFERON)].groupby("type")
    print(own.agg(donors=("donors", "max"), tested=("rises", "size"), rise=("rises", "sum")).to_string(), flush=True)


def nulls():
    """Discoveries at an FDR of 5% between random halves of the donors, in 20 draws."""
    rng = np.random.default_rng(0)
    for name, covariates in (("kang_controls", []), ("liu_covid_cite", ["batch"])):
        data = cells(name)
        found = []
        for _ in range(20):
            table = lt.compare_expression(
                with_made_up_condition(data, rng), label_key="cell_type", covariates=covariates
            )
            found.append(int((table.fdr < 0.05).sum()))
        print(f"{name}, of about {len(table):,} tests: {sorted(found)}", flush=True)


def names():
    """The share of cells whose state's suggested name is their lineage, with no label or protein in the fit."""
    for name in ("pbmc4k_labels", "kang_controls", "pbmc5k_cite"):
        data = cells(name)
        data.obsm.clear()
        truth = data.obs.cell_type.astype(object).map(LINEAGES).dropna()
        for seed in range(3):
            lt.SISUA(seed=seed).fit(data).fit_states(data).annotate(data)
            table = lt.suggest_names(data, label_key="latentome_best_state")
            found = data.obs.latentome_best_state.astype(object).map(table.suggested_name)[truth.index]
            found = found.replace("plasmacytoid dendritic cell", "dendritic cell")
            wrong = pd.Series(truth + " as " + found.fillna("none"))[found != truth].value_counts().head(3).to_dict()
            print(
                f"{name}, seed {seed}: {(found == truth).mean():.1%} right, {found.isna().mean():.1%} unnamed; {wrong}"
            )


if __name__ == "__main__":
    run(__doc__, proportions, interferon, nulls, names)
