"""Subtypes from several omics, patients who lack some, and what describes a subtype."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import cohort, cohort_folder, run
from sklearn.metrics import adjusted_mutual_info_score

import latentome as lt

TUNED_ON = "CPTAC_UCEC TCGA_ACC TCGA_BRCA TCGA_BRCA_Agilent TCGA_GBM TCGA_GBM_iCluster TCGA_LGG TCGA_STAD".split()  # noqa: SIM905
FURTHER = "BREAST_METABRIC TCGA_KIRC TCGA_BLCA TCGA_LGG_log2 TCGA_LUAD TCGA_LUSC".split()  # noqa: SIM905


def with_omics(name):
    """IDH1 defines the gliomas' labels, so their mutations are left out."""
    kinds = ["mirna", "methylation", "cnv", "protein", "rppa", *([] if "LGG" in name else ["mutations"])]
    paths = {kind: cohort_folder(name) / f"{kind}.tsv.gz" for kind in kinds}
    return cohort(name, omics={kind: path for kind, path in paths.items() if path.exists()})


def blanked(data, kind, rows):
    data = data.copy()
    data.X[np.ix_(rows, data.var.modality == kind)] = np.nan
    return data


def subtypes():
    """AMI with the established subtypes, from mRNA and from all omics: K given, over three seeds, and K automatic."""
    for names in (TUNED_ON, FURTHER):
        rows = {}
        for name in names:
            data = with_omics(name)
            truth = data.obs.subtype.dropna()

            def ami(omics, data=data, truth=truth, **options):
                labels = lt.VQRIM(**options).fit(data, omics=omics).predict_labels(data).label
                return adjusted_mutual_info_score(truth, labels[truth.index])

            rows[name] = {}
            for title, omics in (("mRNA", ["mrna"]), ("all", None)):
                rows[name][title] = np.mean([ami(omics, n_subtypes=truth.nunique(), seed=seed) for seed in range(3)])
                rows[name][f"{title}, K automatic"] = ami(omics)
        table = pd.DataFrame(rows).T
        print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string(), flush=True)


def lacking():
    """A random half of the patients lack an omic: in the fit, and as new patients of a complete fit."""
    rng = np.random.default_rng(0)
    calls = []
    for name in ("TCGA_BRCA", "TCGA_LGG", "TCGA_STAD"):
        data = with_omics(name)
        is_chosen = rng.permutation(data.n_obs) % 2 == 0
        model = lt.VQRIM().fit(data[~is_chosen].copy())
        new = data[is_chosen].copy()
        complete = model.predict_labels(new).label
        for kind in data.var.modality.unique():
            partial = blanked(data, kind, is_chosen)
            labels = lt.VQRIM().fit(partial).predict_labels(partial).label
            for title, query in (("without", new.var.modality != kind), ("only", new.var.modality == kind)):
                found = model.predict_labels(new[:, query].copy())
                calls.append(found.assign(is_same=found.label == complete, given=title)[found.familiar])
            with_lack = adjusted_mutual_info_score(is_chosen, labels)
            print(
                f"{name} without {kind}: AMI of subtypes with lacking it {with_lack:.3f}; "
                f"new patients keep their call in {calls[-2].is_same.mean():.0%}, and with only it in "
                f"{calls[-1].is_same.mean():.0%}, at a confidence of {calls[-1].confidence.mean():.2f}",
                flush=True,
            )
    calls = pd.concat(calls)
    bins = pd.cut(calls.confidence, [0, 0.5, 0.7, 0.9, 1.01])
    print(calls.groupby(bins, observed=True)[["confidence", "is_same"]].mean().round(2).to_string())


def nulls():
    """Cohorts with no subtypes: one shared gradient, and alterations that follow it. How many of 20 get one subtype."""
    results = {"all omics": [], "mutations": [], "cnv": []}
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = lt.simulate_cohort(n_patients=300, n_genes=1000, shares=(1,), seed=seed)
        gradient = rng.standard_normal((300, 1))
        data.X += (gradient * rng.normal(0, 0.4, 1000)).astype(np.float32)
        carriers = rng.standard_normal((300, 30)) + 0.5 * gradient > rng.uniform(0.3, 1.5, 30)
        cnv = np.repeat(carriers[:, :10] * rng.choice([-1, 1], 10), 20, axis=1)
        kinds = ["mrna"] * 1000 + ["cnv"] * 200 + ["mutations"] * 20
        var = pd.DataFrame({"modality": kinds}, [f"feature{number}" for number in range(len(kinds))])
        data = type(data)(np.hstack([data.X, cnv, carriers[:, 10:]], dtype=np.float32), data.obs, var)
        for title, omics in zip(results, (None, ["mutations"], ["cnv"]), strict=True):
            results[title].append(len(lt.VQRIM().fit(data, omics=omics).subtypes))
    for title, counts in results.items():
        print(f"{title}: {counts.count(1)} of 20; K = {sorted(counts)}", flush=True)


def gene_sets():
    """Hits at an FDR of 5% among 500 random sets on TCGA_GBM_counts, by the genes that they are drawn from."""
    data = cohort("TCGA_GBM_counts")
    model = lt.VQRIM().fit(data)
    hgnc = pd.read_csv(Path(lt.__file__).parent / "data/hgnc.tsv.xz", sep="\t", dtype=object)
    pools = {
        "all genes": data.var_names,
        "named genes": hgnc.symbol,
        "protein-coding genes": hgnc.symbol[hgnc.protein_coding.notna()],
        "expressed genes": data.var_names[np.median(data.X, axis=0) >= 10],
    }
    rng = np.random.default_rng(0)
    for title, pool in pools.items():
        sets = {f"set {number}": rng.choice(pool, rng.integers(20, 300), replace=False) for number in range(500)}
        table = lt.analyse_cohort(model, data, is_training_data=True, gene_sets=sets, endpoint="none").enrichment
        print(f"{title}: {(table.fdr < 0.05).sum()} hits; {(table.p < 0.01).mean():.2%} of p below 0.01", flush=True)


def methylation():
    """Seconds and peak memory for 450,000 probes x 500 patients, a fifth of the probes empty, beside mRNA."""
    data = lt.simulate_cohort(n_patients=500, n_genes=5000)
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        data.to_df().T.to_csv(f"{folder}/mrna.tsv", sep="\t")
        codes = pd.factorize(data.obs.subtype)[0]
        words = np.array([f"{value / 1000:.3f}" for value in range(1000)], object)
        with Path(folder, "methylation.tsv").open("w") as file:
            file.write("\t".join(["probe", *data.obs_names]) + "\n")
            for probe in range(450_000):
                levels = rng.integers(1, 500, 4)[codes] if probe % 100 == 1 else rng.integers(1, 700)
                values = words[levels + rng.integers(0, 250, 500)] if probe % 5 else ["NA"] * 500
                file.write(f"cg{probe:08d}\t" + "\t".join(values) + "\n")
        script = f"""
import resource, time, latentome as lt
def done(step):
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{{step}}: {{time.time() - start:.0f}} s, {{peak:.1f}} GB")
start = time.time()
cohort = lt.read_cohort("{folder}/mrna.tsv", omics={{"methylation": "{folder}/methylation.tsv"}})
done("read")
model = lt.VQRIM().fit(cohort)
done("and fitted")
lt.analyse_cohort(model, cohort, is_training_data=True)
done("and analysed")
"""
        subprocess.run([sys.executable, "-c", script], check=True)


if __name__ == "__main__":
    run(__doc__, subtypes, lacking, nulls, gene_sets, methylation)
