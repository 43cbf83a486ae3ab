"""What a model of tumours makes of patients that were measured elsewhere."""

import numpy as np
import pandas as pd
from anndata import AnnData
from common import cohort, run

import latentome as lt

ARRAYS = ("BREAST_GSE1992", "BREAST_NKI", "BREAST_VDX")


def halves(name):
    """A model of every other patient, and the rest."""
    data = cohort(name)
    return lt.VQRIM().fit(data[::2].copy()), data[1::2].copy()


def changed(data, values):
    return AnnData(values.astype(np.float32), data.obs, data.var)


def verdicts(model, data):
    try:
        found = lt.analyse_cohort(model, data, is_training_data=False, endpoint="none")
    except lt.InputError:
        return "refused"
    return f"{1 - found.calls.familiar.mean():.0%} unassigned, {found.replication.verdict.value_counts().to_dict()}"


def units():
    """Held-out BRCA patients, unlogged and with fewer genes, against their usual calls."""
    model, new = halves("TCGA_BRCA")
    usual = model.predict_labels(new).label
    genes = pd.Index(model.fitted.features)
    for n_genes in (2000, 500, 100, 30):
        draws = (np.random.default_rng(seed).permutation(genes)[:n_genes] for seed in range(5))
        calls = pd.concat(model.predict_labels(changed(new[:, own], 2 ** new[:, own].X)) for own in draws)
        print(
            f"{n_genes} genes: {(calls.label == usual[calls.index]).mean():.0%} alike, confidence "
            f"{calls.confidence.mean():.2f}, {1 - calls.familiar.mean():.0%} unassigned",
            flush=True,
        )


def calibration():
    """A model of TCGA_BRCA's ER status, by its PAM50 labels, on three array studies."""
    data = cohort("TCGA_BRCA")
    data.obs["ER"] = data.obs.subtype.map({"Basal": "ER-", "Her2": "ER-", "LumA": "ER+", "LumB": "ER+"})
    model = lt.VQRIM(n_subtypes=2).fit(data[data.obs.ER.notna()].copy(), anchors_key="ER")
    calls = pd.concat(model.predict_labels(query).assign(truth=query.obs.subtype) for query in map(cohort, ARRAYS))
    calls = calls.dropna().reset_index()
    is_right = calls.label.astype(str) == calls.truth.astype(str)
    print(is_right.groupby(pd.cut(calls.confidence, [0, 0.7, 0.9, 1])).agg(["mean", "size"]).round(2))


def other_cancers():
    """Each patient alone, then the cohort through `analyse_cohort`, then adapting to it."""
    pairs = {
        "TCGA_BRCA": ("TCGA_GBM", "CPTAC_UCEC", "TCGA_BLCA", "TCGA_LUAD"),
        "TCGA_GBM": ("TCGA_BRCA",),
        "TCGA_LGG": ("TCGA_KIRC",),
        "TCGA_KIRC": ("TCGA_LUAD",),
        "TCGA_STAD": ("TCGA_BLCA",),
        "TCGA_BLCA": ("TCGA_STAD", "TCGA_LGG"),
        "TCGA_LUAD": ("TCGA_LUSC",),
    }
    for own, others in pairs.items():
        model, new = halves(own)
        print(f"{own}, its own: {verdicts(model, new)}")
        for name in others:
            other = cohort(name)
            alone = np.mean([not model.predict_labels(other[[row]].copy()).familiar.iloc[0] for row in range(60)])
            try:
                adapted = f"{1 - model.adapt(other).predict_labels(other).familiar.mean():.0%} unassigned"
            except lt.InputError:
                adapted = "refused"
            print(f"  {name}: alone {alone:.0%} unassigned; {verdicts(model, other)}; adapted {adapted}", flush=True)


def replication():
    """The subtypes of half of TCGA_BRCA in arrays, in selected patients, and in noise."""
    model, new = halves("TCGA_BRCA")
    queries = {name: cohort(name) for name in ("TCGA_BRCA_Agilent", *ARRAYS)} | {
        "luminal": new[new.obs.subtype.isin(["LumA", "LumB"])].copy(),
        "basal": new[new.obs.subtype == "Basal"].copy(),
        "noise": changed(new, np.random.default_rng(0).permuted(new.X, axis=0)),
    }
    for name, query in queries.items():
        print(name, verdicts(model, query), flush=True)


def panels():
    """Held-out agreement of a panel with the full model."""
    for name in ("TCGA_BRCA", "TCGA_LGG_log2", "TCGA_OV_array"):
        data = cohort(name)
        model = lt.VQRIM().fit(data)
        for n_genes in (20, 50, 100):
            print(name, n_genes, lt.reduce_to_panel(model, data, n_genes=n_genes).agreement.iloc[0].round(3).to_dict())


if __name__ == "__main__":
    run(__doc__, units, calibration, other_cancers, replication, panels)
