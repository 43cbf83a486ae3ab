"""Score a subtyping method on real tumour cohorts.

    python benchmarks/peers_tumors.py latentome --data FOLDER    # or kmeans, kmeans_pcs, snf, consensus
    python benchmarks/peers_tumors.py latentome --suite classes --data FOLDER
    python benchmarks/peers_tumors.py latentome --cohorts TCGA_BRCA TCGA_LGG --subsamples 0 --data FOLDER

The suite `tcga` is eight large cohorts, mostly continua. `classes` is sixteen cohorts of 42 to 511 patients with 2 to
14 classes, most of them diagnoses. A method sees the mRNA matrix only: no labels, no survival.
K is left to the method, except in given_ami.

ami        adjusted mutual information with the established subtypes
nmi        the same unadjusted, as the paper reports it; it rewards many small clusters
given_ami  ami with K set to the number of established subtypes
stability  adjusted Rand index between fits on different 80% samples of the patients, with different seeds
survival   -log10 of the chi-square log-rank p, capped at 10; a description, never something to tune on
"""

import functools
import itertools
import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import COHORTS, cohort_folder, parsed, parser_for
from lifelines.statistics import multivariate_logrank_test
from scipy.stats import norm, rankdata
from sklearn import metrics
from sklearn.cluster import KMeans, spectral_clustering

CLASSES = [
    "ALL_Yeoh",
    "AML_Balgobind",
    "AML_Verhaak",
    "BRAIN_Pomeroy",
    "BREAST_COLON_Chowdary",
    "CPTAC_UCEC",
    "LEUKEMIA_Golub",
    "LEUKEMIA_MILE",
    "LUNG_Bhattacharjee",
    "LYMPHOMA_Shipp",
    "MEDULLO_Kool",
    "PANCANCER_Ramaswamy",
    "SRBCT_Khan",
    "TCGA_ACC",
    "TCGA_GBM_iCluster",
    "TCGA_OV_array",
]
SUITES = {"tcga": COHORTS, "classes": CLASSES}
PEER_K_RANGE = range(2, 9)

CONSENSUS_R = """
a <- commandArgs(TRUE); x <- as.matrix(read.csv(a[1], header = FALSE))
r <- ConsensusClusterPlus::ConsensusClusterPlus(t(x), maxK = as.integer(a[3]), reps = 250, clusterAlg = "pam",
  distance = "pearson", seed = as.integer(a[2]), plot = "png", title = dirname(a[1]))
pac <- sapply(r[-1], function(k) mean(k$consensusMatrix > 0.1 & k$consensusMatrix < 0.9))
write.csv(rbind(pac, sapply(r[-1], function(k) k$consensusClass)), a[1], row.names = FALSE)
"""


Patients = tuple[str, ...]


@functools.cache
def peer_input(mrna: Path, patients: Patients) -> np.ndarray:
    """What an analyst would hand a peer: 2,000 variable genes, outliers tamed, z-scored."""
    x = pd.read_csv(mrna, sep="\t", index_col=0)[list(patients)].T.to_numpy()
    x = x[:, np.argsort(-x.var(axis=0))[:2000]]
    if x.max() > 50:
        x = norm.ppf((rankdata(x, axis=0) - 0.5) / len(x))
    return (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-9)


def latentome(mrna: Path, patients: Patients, k: int | None, seed: int) -> np.ndarray:
    import latentome as lt

    cohort = lt.read_cohort(mrna)[list(patients)].copy()
    calls = lt.VQRIM(n_subtypes=k, seed=seed).fit(cohort).predict_labels(cohort)
    return calls.loc[list(patients), "label"].to_numpy(str)


def best_kmeans(x: np.ndarray, k: int | None, seed: int) -> np.ndarray:
    runs = [KMeans(n, n_init=10, random_state=seed).fit_predict(x) for n in ([k] if k else PEER_K_RANGE)]
    return max(runs, key=lambda labels: metrics.silhouette_score(x, labels))


def kmeans(mrna: Path, patients: Patients, k: int | None, seed: int) -> np.ndarray:
    return best_kmeans(peer_input(mrna, patients), k, seed)


def kmeans_pcs(mrna: Path, patients: Patients, k: int | None, seed: int) -> np.ndarray:
    """The control: k-means on partly whitened principal components, with no network."""
    u, singular, _ = np.linalg.svd(peer_input(mrna, patients), full_matrices=False)
    x = u[:, :20] * singular[:20] ** 0.4
    return best_kmeans(x / np.linalg.norm(x, axis=1, keepdims=True), k, seed)


def snf(mrna: Path, patients: Patients, k: int | None, seed: int) -> np.ndarray:
    """snfpy's affinity and eigengap, then spectral clustering."""
    from snf import compute

    compute.check_array = lambda x, **_: np.array(x)  # snfpy passes an option that scikit-learn dropped
    affinity = compute.make_affinity(peer_input(mrna, patients), K=20, mu=0.5)
    k = k or compute.get_n_clusters(affinity, PEER_K_RANGE)[0]
    return spectral_clustering(affinity, n_clusters=k, random_state=seed)


@functools.cache
def consensus_table(mrna: Path, patients: Patients, seed: int, most: int) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "x.csv"
        np.savetxt(file, peer_input(mrna, patients), fmt="%.4f", delimiter=",")
        subprocess.run(["Rscript", "-e", CONSENSUS_R, file, str(seed + 1), str(most)], check=True, capture_output=True)
        return pd.read_csv(file).to_numpy()


def consensus(mrna: Path, patients: Patients, k: int | None, seed: int) -> np.ndarray:
    """ConsensusClusterPlus; K by the least ambiguous consensus."""
    table = consensus_table(mrna, patients, seed, max(k or 0, PEER_K_RANGE[-1]))
    return table[1:, k - 2 if k else table[0].argmin()].astype(int)


def survival_score(labels: pd.Series, clinical: pd.DataFrame) -> float:
    known = clinical.dropna(subset=["os_days", "os_event"])
    if known.empty:
        return np.nan
    if labels[known.index].nunique() < 2:
        return 0.0
    test = multivariate_logrank_test(known.os_days, labels[known.index], known.os_event)
    return -np.log10(max(test.p_value, 1e-10))


def overlap_agreement(a: pd.Series, b: pd.Series) -> float:
    """One cluster agrees with itself trivially, so it scores zero."""
    both = a.index.intersection(b.index)
    return metrics.adjusted_rand_score(a[both], b[both]) if min(a.nunique(), b.nunique()) > 1 else 0.0


def read_clinical(folder: Path) -> pd.DataFrame:
    return pd.read_csv(folder / "clinical.tsv", sep="\t", dtype={"sample": str}).set_index("sample")


def score_cohort(method, folder: Path, subsamples: int) -> dict[str, float]:
    clinical = read_clinical(folder)
    truth = clinical.subtype.dropna()

    def run(patients: pd.Index, k: int | None = None, seed: int = 0) -> pd.Series:
        return pd.Series(method(folder / "mrna.tsv.gz", tuple(patients), k, seed), patients)

    start = time.perf_counter()
    found = run(clinical.index)
    seconds = time.perf_counter() - start
    given = run(clinical.index, truth.nunique())
    assert given.nunique() == truth.nunique(), f"asked for {truth.nunique()} subtypes, got {given.nunique()}"
    refits = [run(clinical.sample(frac=0.8, random_state=s).index, seed=s) for s in range(1, subsamples + 1)]
    agreement = [overlap_agreement(a, b) for a, b in itertools.combinations(refits, 2)]
    return {
        "seconds": seconds,
        "true_k": truth.nunique(),
        "k": found.nunique(),
        "ami": metrics.adjusted_mutual_info_score(truth, found[truth.index]),
        "nmi": metrics.normalized_mutual_info_score(truth, found[truth.index]),
        "given_ami": metrics.adjusted_mutual_info_score(truth, given[truth.index]),
        "stability": np.mean(agreement) if agreement else np.nan,
        "survival": survival_score(found, clinical),
    }


def main() -> None:
    methods = {f.__name__: f for f in (latentome, kmeans, kmeans_pcs, snf, consensus)}
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=methods)
    parser.add_argument("--suite", choices=SUITES, default="tcga")
    parser.add_argument("--cohorts", nargs="+")
    parser.add_argument("--subsamples", type=int, default=3)
    args = parsed(parser)
    names = args.cohorts or SUITES[args.suite]
    rows = {name: score_cohort(methods[args.method], cohort_folder(name), args.subsamples) for name in names}
    table = pd.DataFrame(rows).T
    print(table.round(2).to_string())
    print(json.dumps(table.mean().round(3).to_dict()))


if __name__ == "__main__":
    main()
