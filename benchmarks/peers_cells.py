"""Score a single-cell method on real data. The method sees only the RNA of the query cells.

    python benchmarks/peers_cells.py latentome --data FOLDER    # or ridge, neighbours, seurat, totalvi, scvi, scanvi
    python benchmarks/peers_cells.py latentome --tasks protein fit --data FOLDER

protein         pbmc10k, every tenth cell held out
protein_few     the same, but only one training cell in ten has its proteins measured
protein_across  train on pbmc10k, predict the separate pbmc5k experiment
protein_wide    188 antibodies; train on two batches of liu_covid, predict the third
labels_few      pbmc4k, a third of each type held out, a tenth of each type's training cells labelled
labels_across   the protein_wide split, labelled likewise; scored on the types seen in training
fit             pbmc10k as in `protein`, three scores:
                nats      marginal log-likelihood per cell, given its total count, as the method reports it
                thinning  denoise 80% of a cell's molecules, then score the other 20%: nats gained per
                          hundred molecules over the average cell's profile
                marker_r  mean correlation of denoised marker genes with their proteins

Proteins are scored by Pearson r with log1p counts across cells, averaged over proteins, and by RMSE on
that scale (which across experiments mostly measures the staining). Labels are scored by macro F1.
"""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import anndata as ad
import numpy as np
import pandas as pd
from common import cell_file, parsed, parser_for
from scipy.io import mmwrite
from sklearn.decomposition import TruncatedSVD
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

PROTEINS = "protein_counts"
MARKERS = {
    "CD3": "CD3G", "CD4": "CD4", "CD8a": "CD8A", "CD14": "CD14", "CD16": "FCGR3A", "CD56": "NCAM1",
    "CD19": "CD19", "CD25": "IL2RA", "PD-1": "PDCD1", "TIGIT": "TIGIT", "CD127": "IL7R",
}  # fmt: skip


class Latentome:
    seed = 0

    def fitted(self, train, **keys):
        import latentome as lt

        return lt.SISUA(seed=self.seed).fit(train, batch_key="batch" if "batch" in train.obs else None, **keys)

    def proteins(self, train, query):
        return self.fitted(train).predict_proteins(query)

    def labels(self, train, query):
        return self.fitted(train, labels_key="cell_type").predict_labels(query)["label"]

    def fit(self, train, query):
        model = self.fitted(train, n_genes=train.n_vars)
        return model.log_likelihood(query, n_samples=200).mean(), model.denoise


class Ridge:
    """Truncated SVD and a linear model: scLinear's recipe."""

    n_components = 300
    regressor = RidgeCV(np.logspace(0, 4, 9))
    classifier = LogisticRegression(max_iter=2000, class_weight="balanced")

    def reduce(self, train, query):
        target = np.median(train.X.toarray().sum(axis=1))
        logged = [np.log1p(x * target / x.sum(axis=1, keepdims=True)) for x in (train.X.toarray(), query.X.toarray())]
        svd = TruncatedSVD(self.n_components, random_state=0).fit(logged[0])
        return [svd.transform(x) for x in logged]

    def proteins(self, train, query):
        reference, new = self.reduce(train, query)
        measured = train.obsm[PROTEINS].notna().all(axis=1).to_numpy()
        self.regressor.fit(reference[measured], np.log1p(train.obsm[PROTEINS][measured]))
        return pd.DataFrame(self.regressor.predict(new), query.obs_names, train.obsm[PROTEINS].columns)

    def labels(self, train, query):
        reference, new = self.reduce(train, query)
        labelled = train.obs.cell_type.notna().to_numpy()
        return self.classifier.fit(reference[labelled], train.obs.cell_type[labelled]).predict(new)


class Neighbours(Ridge):
    """Transfer from nearest neighbours in 30 components, as in Seurat but without its anchors."""

    n_components = 30
    regressor = KNeighborsRegressor(30, weights="distance")
    classifier = KNeighborsClassifier(5, weights="distance")


SEURAT_R = """
suppressMessages({library(Seurat); library(Matrix)}); options(future.globals.maxSize = 8e9); setwd(commandArgs(TRUE)[1])
counts <- lapply(c("reference", "query"), function(name) {
  m <- as(t(readMM(paste0(name, ".mtx"))), "CsparseMatrix")
  dimnames(m) <- list(paste0("g", seq_len(nrow(m))), paste0(name, seq_len(ncol(m)))); m })
known <- read.csv("known.csv", check.names = FALSE); start <- proc.time()[3]
cells <- lapply(counts, function(m) NormalizeData(CreateSeuratObject(m)))
reference <- RunPCA(ScaleData(FindVariableFeatures(cells[[1]])))
anchors <- FindTransferAnchors(reference, cells[[2]], dims = 1:30, reference.reduction = "pca")
if (ncol(known) == 1) {
  found <- TransferData(anchors, as.character(known[[1]]), dims = 1:30, k.weight = 30)["predicted.id"]
} else {
  known <- t(as.matrix(known)); colnames(known) <- colnames(reference)
  found <- t(as.matrix(GetAssayData(TransferData(anchors, known, dims = 1:30), layer = "data")))
}
cat(proc.time()[3] - start, file = "seconds"); write.csv(found, "found.csv", row.names = FALSE)
"""


class Seurat:
    """Anchors and TransferData. RSCRIPT names an Rscript that has conda-forge's r-seurat; `seconds` is R's own work."""

    def transfer(self, train, query, known):
        with tempfile.TemporaryDirectory() as name:
            folder, is_known = Path(name), known.notna().all(axis=1).to_numpy()
            mmwrite(folder / "reference.mtx", train.X[is_known])
            mmwrite(folder / "query.mtx", query.X)
            known[is_known].to_csv(folder / "known.csv", index=False)
            (folder / "transfer.R").write_text(SEURAT_R)
            command = [os.environ.get("RSCRIPT", "Rscript"), folder / "transfer.R", folder]
            subprocess.run(command, check=True, capture_output=True)
            self.seconds = float((folder / "seconds").read_text())
            return pd.read_csv(folder / "found.csv").set_axis(query.obs_names).set_axis(known.columns, axis=1)

    def proteins(self, train, query):
        return self.transfer(train, query, np.log1p(train.obsm[PROTEINS]))

    def labels(self, train, query):
        return self.transfer(train, query, train.obs[["cell_type"]])["cell_type"]


def scvi_models():
    import scvi

    scvi.settings.seed = 0
    return scvi.model


class TotalVI:
    """Its documented way to impute: train together with the query, as a batch with no proteins."""

    def proteins(self, train, query):
        both = ad.concat([train, query], index_unique="-")
        counts = train.obsm[PROTEINS].reset_index(drop=True).reindex(range(both.n_obs)).set_axis(both.obs_names)
        measured = counts.notna().all(axis=1)
        batches = both.obs["batch"].astype(str) if "batch" in both.obs else "reference"
        both.obs["batch"] = np.where(measured, batches, "unmeasured")
        both.obsm[PROTEINS] = counts.fillna(0)
        totalvi = scvi_models().TOTALVI
        totalvi.setup_anndata(both, protein_expression_obsm_key=PROTEINS, batch_key="batch")
        model = totalvi(both)
        model.train(enable_progress_bar=False)
        _, levels = model.get_normalized_expression(
            indices=np.arange(train.n_obs, both.n_obs),
            transform_batch=list(both.obs.batch[measured].unique()),
            n_samples=25,
            include_protein_background=True,
        )
        return np.log1p(levels).set_axis(query.obs_names)


class ScVI:
    def fit(self, train, query):
        scvi = scvi_models().SCVI
        scvi.setup_anndata(train)
        model = scvi(train)
        model.train(enable_progress_bar=False)
        likelihood = model.get_marginal_ll(query, n_mc_samples=200, n_mc_samples_per_pass=10, return_mean=False)
        return float(likelihood.mean()), lambda cells: model.get_normalized_expression(cells, n_samples=25)


class ScANVI:
    def labels(self, train, query):
        both = ad.concat([train, query], index_unique="-")
        labels = list(train.obs.cell_type.astype(object).fillna("?")) + ["?"] * query.n_obs
        both.obs["label"] = labels
        models = scvi_models()
        models.SCVI.setup_anndata(both, batch_key="batch" if "batch" in both.obs else None)
        unsupervised = models.SCVI(both)
        unsupervised.train(enable_progress_bar=False)
        model = models.SCANVI.from_scvi_model(unsupervised, labels_key="label", unlabeled_category="?")
        model.train(max_epochs=20, n_samples_per_label=100, enable_progress_bar=False)
        return model.predict()[train.n_obs :]


def load(path: Path) -> ad.AnnData:
    cells = ad.read_h5ad(path)
    cells.X = cells.X.astype(np.float32)
    if PROTEINS in cells.obsm:
        counts = cells.obsm[PROTEINS]
        cells.obsm[PROTEINS] = counts.loc[:, ~counts.columns.str.contains("control$|iso$")]
    return cells


def split(cells: ad.AnnData, held_out: np.ndarray) -> tuple[ad.AnnData, ad.AnnData]:
    return cells[~held_out].copy(), cells[held_out].copy()


def every(step: int, cells: ad.AnnData) -> np.ndarray:
    return np.arange(cells.n_obs) % step == 0


def every_of_type(step: int, cells: ad.AnnData) -> np.ndarray:
    return (cells.obs.groupby("cell_type", observed=True).cumcount() % step == 0).to_numpy()


def only(cells: ad.AnnData, *, proteins: bool = False, labels: bool = False) -> ad.AnnData:
    """A copy with the RNA, the batch and nothing else that was not asked for."""
    columns = cells.obs.columns.intersection(["batch", "cell_type"] if labels else ["batch"])
    obsm = {PROTEINS: cells.obsm[PROTEINS].copy()} if proteins else {}
    return ad.AnnData(cells.X.copy(), cells.obs[columns].copy(), cells.var[[]].copy(), obsm=obsm)


def mean_correlation(predicted: pd.DataFrame, counts: pd.DataFrame) -> float:
    """A missing or constant prediction counts as zero."""
    return predicted.reindex(columns=counts.columns).corrwith(np.log1p(counts)).fillna(0).mean()


def score_proteins(method, train, query, keep_every=1):
    train = only(train, proteins=True)
    train.obsm[PROTEINS] = train.obsm[PROTEINS].astype(float)
    train.obsm[PROTEINS].loc[~every(keep_every, train)] = np.nan
    predicted, counts = method.proteins(train, only(query)), query.obsm[PROTEINS]
    error = (predicted[counts.columns] - np.log1p(counts)).to_numpy()
    return {"r": mean_correlation(predicted, counts), "rmse": np.sqrt(np.mean(error**2))}


def score_labels(method, train, query):
    train = only(train, labels=True)
    train.obs["cell_type"] = train.obs.cell_type.where(every_of_type(10, train)).cat.remove_unused_categories()
    query = query[query.obs.cell_type.isin(train.obs.cell_type.cat.categories)]
    truth, predicted = query.obs.cell_type.astype(str), np.asarray(method.labels(train, only(query)), str)
    return {"f1": f1_score(truth, predicted, labels=truth.unique(), average="macro")}


def score_fit(method, train, query):
    likelihood, denoise = method.fit(only(train, proteins=True), only(query))

    def shares(cells):
        denoised = denoise(cells)[cells.var_names]
        return denoised.div(denoised.sum(axis=1), axis=0)

    seen = only(query)
    seen.X.data = np.random.default_rng(0).binomial(seen.X.data.astype(int), 0.8).astype(np.float32)
    seen.X.eliminate_zeros()
    hidden = (query.X - seen.X).toarray()
    average = train.X.toarray().sum(axis=0) + 1
    gain = np.log(shares(seen).to_numpy() + 1e-12) - np.log(average / average.sum())
    markers = np.log1p(1e4 * shares(only(query))[list(MARKERS.values())]).set_axis(list(MARKERS), axis=1)
    return {
        "nats": likelihood,
        "thinning": 100 * (hidden * gain).sum() / hidden.sum(),
        "marker_r": mean_correlation(markers, query.obsm[PROTEINS][list(MARKERS)]),
    }


def by_row(name: str, step: int, pick=every):
    cells = load(cell_file(name))
    return split(cells, pick(step, cells))


def by_batch():
    cells = load(cell_file("liu_covid_cite"))
    return split(cells, (cells.obs.batch == "B1").to_numpy())


TASKS = {
    "protein": ("proteins", lambda m: score_proteins(m, *by_row("pbmc10k_cite", 10))),
    "protein_few": ("proteins", lambda m: score_proteins(m, *by_row("pbmc10k_cite", 10), keep_every=10)),
    "protein_across": (
        "proteins",
        lambda m: score_proteins(m, load(cell_file("pbmc10k_cite")), load(cell_file("pbmc5k_cite"))),
    ),
    "protein_wide": ("proteins", lambda m: score_proteins(m, *by_batch())),
    "labels_few": ("labels", lambda m: score_labels(m, *by_row("pbmc4k_labels", 3, every_of_type))),
    "labels_across": ("labels", lambda m: score_labels(m, *by_batch())),
    "fit": ("fit", lambda m: score_fit(m, *by_row("pbmc10k_cite", 10))),
}
METHODS = {cls.__name__.lower(): cls for cls in (Latentome, Ridge, Neighbours, Seurat, TotalVI, ScVI, ScANVI)}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("method", choices=METHODS)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--seed", type=int, default=0, help="for latentome")
    args = parsed(parser)
    Latentome.seed = args.seed
    method, results = METHODS[args.method](), {}
    for name in args.tasks:
        needs, run = TASKS[name]
        if hasattr(method, needs):
            start = time.perf_counter()
            scores = {f"{name}_{key}": round(float(value), 4) for key, value in run(method).items()}
            print(f"{time.perf_counter() - start:7.1f} s  {scores}", flush=True)
            results |= scores
    print(json.dumps(results))


if __name__ == "__main__":
    main()
