"""What the subtypes of tumours are worth, beyond agreement with established labels."""

import numpy as np
import pandas as pd
from anndata import AnnData
from common import COHORTS, cohort, cohort_folder, run
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, f1_score

import latentome as lt
from latentome.stats.calibration import calibration_error
from latentome.stats.clusters import cross_table


def twin(real, rng, n_patients=None):
    """One Gaussian with the mean and covariance of a real cohort."""
    centred = real.X - real.X.mean(axis=0)
    mixing = rng.standard_normal((n_patients or real.n_obs, real.n_obs), np.float32) / real.n_obs**0.5
    return AnnData(real.X.mean(axis=0) + mixing @ centred, var=real.var)


def verdict(data, seed):
    subtypes = lt.VQRIM(seed=seed).fit(data).subtypes
    return "one subtype" if len(subtypes) == 1 else "continuum" if subtypes.attrs["continuum"] else "subtypes"


def nulls():
    """Cohorts with no subtypes, 20 draws of each kind."""
    real = [cohort(f"TCGA_{name}") for name in ("BRCA", "GBM", "BLCA", "STAD")]

    def with_outliers(data, rng):
        data.X[:4] += 4 * data.X.std(axis=0) * rng.standard_normal((4, data.n_vars), np.float32)
        data.X[4:7] += 3 * data.X.std(axis=0) * rng.standard_normal(data.n_vars, np.float32)

    def skewed(data, rng):
        data.X += (rng.lognormal(0, 0.7, (data.n_obs, 3)) @ rng.normal(0, 0.5, (3, data.n_vars))) * data.X.std(axis=0)

    def gradient(data, rng):
        data.X += np.outer(rng.uniform(-2, 2, data.n_obs), rng.normal(0, 1, data.n_vars)) * data.X.std(axis=0)

    for name, change in {
        "Gaussian": None,
        "with outliers": with_outliers,
        "skewed": skewed,
        "gradient": gradient,
    }.items():
        verdicts = []
        for seed in range(20):
            data = twin(real[seed % 4], rng := np.random.default_rng(seed))
            if change:
                change(data, rng)
            verdicts.append(verdict(data, seed))
        print(name, pd.Series(verdicts).value_counts().to_dict(), flush=True)


def shuffled():
    """Real cohorts with each gene shuffled over the patients, which keeps its distribution; 20 draws of each size."""
    for name in ("BREAST_NKI", "TCGA_LGG", "TCGA_BRCA"):
        real = cohort(name)
        for size in (40, 80, 150):
            verdicts = []
            for seed in range(20):
                rng = np.random.default_rng([size, seed])
                data = real[rng.permutation(real.n_obs)[:size]].copy()
                data.X = rng.permuted(data.X, axis=0)
                verdicts.append(verdict(data, seed))
            print(name, size, pd.Series(verdicts).value_counts().to_dict(), flush=True)


def sizes():
    """Gaussian cohorts of 40 to 600 patients, 40 draws of each size; and ten draws of 40 real BRCA patients."""
    real = [cohort(name) for name in COHORTS]
    for size in (40, 60, 100, 150, 300, 600):
        draws = (twin(real[seed % len(real)], np.random.default_rng([size, seed]), size) for seed in range(40))
        print(size, pd.Series([verdict(data, 0) for data in draws]).value_counts().to_dict(), flush=True)
    draws = (real[0][np.random.default_rng(seed).permutation(real[0].n_obs)[:40]].copy() for seed in range(10))
    print("40 of BRCA", pd.Series([verdict(data, 0) for data in draws]).value_counts().to_dict())


def planted():
    """2 to 8 subtypes, the smallest 5%, planted in Gaussians with a real cohort's covariance."""
    for name in ("TCGA_BRCA", "TCGA_BLCA"):
        real, results = cohort(name), []
        for k in range(2, 9):
            data = twin(real, rng := np.random.default_rng(k))
            shares = np.append(np.full(k - 1, 0.95 / (k - 1)), 0.05)
            truth = np.searchsorted(shares.cumsum(), (np.arange(data.n_obs) + 0.5) / data.n_obs)
            signatures = (rng.random((k, data.n_vars)) < 0.05) * rng.choice([-1.5, 1.5], (k, data.n_vars))
            data.X += signatures[truth] * data.X.std(axis=0)
            found = lt.VQRIM().fit(data).predict_labels(data).label
            results.append(f"{k}: K {found.nunique()}, ARI {adjusted_rand_score(truth, found):.2f}")
        print(name, "; ".join(results), flush=True)


def confidence():
    """Stated confidence against the share of five refits, on 80% of the patients, that make the same call."""
    stated, survived = [], []
    for name in COHORTS:
        data = cohort(name)
        model = lt.VQRIM().fit(data)
        calls, subtypes = model.predict_labels(data), model.subtypes
        labels = calls.label.cat.codes.to_numpy(int)
        for seed in range(1, 6):
            part = data[np.random.default_rng(seed).random(data.n_obs) < 0.8].copy()
            again = lt.VQRIM(seed=seed).fit(part).predict_labels(data).label.cat.codes.to_numpy(int)
            stated.append(calls.confidence.to_numpy())
            survived.append(cross_table(again, labels).argmax(axis=1)[again] == labels)
        print(
            name,
            f"K {len(subtypes)}, structure {model.evidence.attrs['structure']:.0f}, unassigned "
            f"{1 - calls.familiar.mean():.1%},",
            "separate:",
            list(subtypes.index[subtypes.separate]),
            flush=True,
        )
    stated, survived = np.concatenate(stated), np.concatenate(survived)
    print(pd.Series(survived).groupby(pd.cut(stated, [0, 0.7, 0.9, 0.99, 1.01])).agg(["mean", "size"]).round(3))
    print(f"calibration error {calibration_error(stated, survived):.3f}")


def scales():
    """The same tumours on two scales."""
    logged, counts = (
        cohort("TCGA_GBM"),
        cohort("TCGA_GBM_counts", gene_map=cohort_folder("TCGA_GBM_counts") / "genes.tsv"),
    )
    logged = logged[counts.obs_names].copy()
    for k in (None, 4):
        first, second = (lt.VQRIM(n_subtypes=k).fit(data).predict_labels(data).label for data in (logged, counts))
        print(f"K {k}: {first.nunique()} and {second.nunique()} subtypes, ARI {adjusted_rand_score(first, second):.2f}")


def anchors():
    """PAM50 as anchors on TCGA_BRCA, scored on the other patients; five draws."""
    data = cohort("TCGA_BRCA")
    truth, rows = data.obs.subtype, []
    variable = data.X[:, np.argsort(-data.X.var(axis=0))[:2000]]
    standard = (variable - variable.mean(axis=0)) / variable.std(axis=0)
    for seed in range(5):
        rank = truth.sample(frac=1, random_state=seed).groupby(truth).cumcount().reindex(truth.index)
        given = (truth == "Basal") & (rank % 2 == 0)
        data.obs["anchor"] = truth.where(given)
        found = lt.VQRIM(seed=seed).fit(data, anchors_key="anchor").predict_labels(data).label
        luminal = found[truth.isin(["LumA", "LumB"])].value_counts(normalize=True)
        row = {
            "Basal F1": f1_score(truth[~given] == "Basal", found[~given] == "Basal"),
            "luminal subtypes": (luminal > 0.1).sum(),
        }
        given = (rank % 5 == 0).to_numpy()
        rest, data.obs["anchor"] = ~given & truth.notna(), truth.where(given)
        found = lt.VQRIM(seed=seed).fit(data, anchors_key="anchor").predict_labels(data).label.astype(str)
        row["20%: ours"] = f1_score(truth[rest], found[rest], labels=truth.dropna().unique(), average="macro")
        for name, weights in (("logistic", None), ("balanced logistic", "balanced")):
            baseline = LogisticRegression(max_iter=2000, class_weight=weights).fit(standard[given], truth[given])
            row[name] = f1_score(truth[rest], baseline.predict(standard[rest]), average="macro")
        rows.append(row)
    print(pd.DataFrame(rows).agg(["mean", "min", "max"]).round(3))


if __name__ == "__main__":
    run(__doc__, nulls, shuffled, sizes, planted, confidence, scales, anchors)
