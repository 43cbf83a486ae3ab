"""Score subtyping from several omics, by adjusted mutual information with the established subtypes, K given.

    python benchmarks/peers_omics.py latentome --data FOLDER    # or snf

mrna    from the mRNA alone
all     from every omic in the cohort's folder; patients who lack some stay in
spoilt  from the mRNA and one further omic whose patients were shuffled, which should cost nothing

The gliomas' mutations are left out, because IDH1 defines their labels.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import cohort_folder, parsed, parser_for
from peers_tumors import read_clinical
from sklearn.cluster import spectral_clustering
from sklearn.metrics import adjusted_mutual_info_score

COHORTS = [
    "CPTAC_UCEC",
    "TCGA_ACC",
    "TCGA_BRCA",
    "TCGA_BRCA_Agilent",
    "TCGA_GBM",
    "TCGA_GBM_iCluster",
    "TCGA_LGG",
    "TCGA_STAD",
]
KINDS = {
    "mirna": "mirna",
    "methylation": "methylation",
    "cnv": "cnv",
    "mutations": "mutations",
    "protein": "protein",
    "rppa": "protein",
}

Files = dict[str, Path]


def latentome(files: Files, patients: pd.Index, k: int) -> np.ndarray:
    import latentome as lt

    others = {kind: path for kind, path in files.items() if kind != "mrna"}
    cohort = lt.read_cohort(files["mrna"], **({"omics": others} if others else {}))
    return lt.VQRIM(n_subtypes=k, seed=0).fit(cohort).predict_labels(cohort).loc[patients, "label"].to_numpy(str)


def standardised(path: Path, patients: pd.Index) -> np.ndarray:
    """The 2,000 most variable features as clipped z-scores; a patient who lacks the omic gets the mean."""
    x = pd.read_csv(path, sep="\t", index_col=0).T.reindex(patients)
    x = x.iloc[:, np.argsort(-x.var().to_numpy())[:2000]]
    return ((x - x.mean()) / (x.std() + 1e-9)).clip(-3, 3).fillna(0).to_numpy()


def snf(files: Files, patients: pd.Index, k: int) -> np.ndarray:
    """snfpy: similarity network fusion, then spectral clustering."""
    from snf import compute

    compute.check_array = lambda x, **_: np.array(x)  # snfpy passes an option that scikit-learn dropped
    networks = [compute.make_affinity(standardised(path, patients), K=20, mu=0.5) for path in files.values()]
    fused = compute.snf(networks, K=20) if len(networks) > 1 else networks[0]
    return spectral_clustering(fused, n_clusters=k, random_state=0)


def score_cohort(method, folder: Path) -> dict[str, float]:
    clinical = read_clinical(folder)
    truth, files = clinical.subtype.dropna(), {"mrna": folder / "mrna.tsv.gz"}
    others = {kind: path for name, kind in KINDS.items() if (path := folder / f"{name}.tsv.gz").exists()}
    others = {kind: path for kind, path in others.items() if not ("LGG" in folder.name and kind == "mutations")}

    def ami(files: Files) -> float:
        found = pd.Series(method(files, clinical.index, truth.nunique()), clinical.index)
        return adjusted_mutual_info_score(truth, found[truth.index])

    kind = "methylation" if "methylation" in others else "mirna"
    table = pd.read_csv(others[kind], sep="\t", index_col=0)
    with tempfile.TemporaryDirectory() as scratch:
        shuffled = Path(scratch) / f"{kind}.tsv"
        table.set_axis(np.random.default_rng(0).permutation(table.columns), axis=1).to_csv(shuffled, sep="\t")
        return {"mrna": ami(files), "all": ami(files | others), "spoilt": ami(files | {kind: shuffled})}


def main() -> None:
    methods = {f.__name__: f for f in (latentome, snf)}
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=methods)
    method = methods[parsed(parser).method]
    table = pd.DataFrame({name: score_cohort(method, cohort_folder(name)) for name in COHORTS}).T
    print(table.round(2).to_string())
    print(json.dumps(table.mean().round(3).to_dict()))


if __name__ == "__main__":
    main()
