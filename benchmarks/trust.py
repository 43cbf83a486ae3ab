"""Whether the predictions for single cells can be believed."""

import numpy as np
import pandas as pd
from anndata import AnnData
from common import cells, run
from sklearn.metrics import roc_auc_score

import latentome as lt
from latentome.cells.analysis.proteins import marker_correlations
from latentome.stats.calibration import calibration_error

PROTEINS = "protein_counts"


def split(data):
    held_out = np.arange(data.n_obs) % 5 == 0
    return data[~held_out].copy(), data[held_out].copy()


def rna_of(data):
    return AnnData(data.X, data.obs, data.var)


def calibration():
    """Coverage of the 90% intervals and calibration errors, on a fifth of the cells that the fit never saw."""
    for name, share in (("pbmc10k_cite", 1), ("pbmc10k_cite", 0.1), ("liu_covid_cite", 1), ("pbmc4k_labels", 1)):
        train, test = split(cells(name))
        hidden = np.random.default_rng(0).random(train.n_obs) >= share
        train.obs["cell_type"] = train.obs.cell_type.mask(hidden)
        if PROTEINS in train.obsm:
            train.obsm[PROTEINS] = train.obsm[PROTEINS].astype(float)
            train.obsm[PROTEINS].loc[hidden] = np.nan
        model = lt.SISUA().fit(train, labels_key="cell_type", batch_key="batch" if "batch" in train.obs else None)
        calls = model.predict_labels(test)[test.obs.cell_type.notna()]
        right = calls.label.astype(str) == test.obs.cell_type.dropna().astype(str)
        line = (
            f"{name}, {share:.0%} labelled: accuracy {right.mean():.3f}, label error "
            f"{calibration_error(calls.confidence, right):.3f}"
        )
        if model.proteins:
            (low, high), levels = model.predict_protein_intervals(test), np.log1p(test.obsm[PROTEINS][model.proteins])
            gates = model.protein_gates
            chances = model.predict_protein_probabilities(test).to_numpy()[:, gates.has_two_modes].ravel()
            positive = gates.calls(test.obsm[PROTEINS]).to_numpy(float)[:, gates.has_two_modes].ravel()
            covered = ((low <= levels) & (levels <= high)).mean()
            line += (
                f", coverage {covered.mean():.3f} ({covered.min():.3f} to {covered.max():.3f}), positive error "
                f"{calibration_error(chances, positive):.3f}"
            )
            line += f", CD3 {model.protein_reliability.loc['CD3', ['correlation', 'verdict']].tolist()}"
        print(line, flush=True)


def novelty():
    """B cells left out of training; other runs; and genes missing from a query."""
    data = cells("pbmc10k_cite")
    train, test = split(data)
    for seed in range(3):
        model = lt.SISUA(seed=seed).fit(train[train.obs.cell_type != "B cells"].copy())
        new, familiar = (
            model.predict_novelty(part)
            for part in (data[data.obs.cell_type == "B cells"], test[test.obs.cell_type != "B cells"])
        )
        auroc = roc_auc_score(np.arange(len(new) + len(familiar)) < len(new), np.append(new, familiar))
        print(
            f"seed {seed}: AUROC {auroc:.3f}; refused {(new > 1).mean():.1%} of B cells, "
            f"{(familiar > 1).mean():.1%} of the others",
            flush=True,
        )
    model = lt.SISUA().fit(data)

    def score(used, query):
        counts = query.obsm[PROTEINS]
        counts = counts.loc[:, ~counts.columns.str.contains("control")]
        return (
            f"r {used.predict_proteins(query)[counts.columns].corrwith(np.log1p(counts)).mean():.3f}, refused "
            f"{(used.predict_novelty(query) > 1).mean():.1%}"
        )

    for name in ("malt1k_cite", "pbmc5k_cite"):
        query = cells(name)
        print(f"{name}: {score(model, query)}; adapted: {score(model.adapt(query), query)}")
    for share in (0.3, 0.6):
        kept = np.random.default_rng(0).random(query.n_vars) >= share
        zeroed = query.copy()
        zeroed.X = zeroed.X.multiply(kept).tocsr()
        print(
            f"pbmc5k without {share:.0%} of the genes: {score(model, query[:, kept].copy())}; as zeros: "
            f"{score(model, zeroed)}"
        )


def few_labels():
    """No proteins against proteins for 1% of the cells of pbmc10k; three seeds."""
    train, test = split(cells("pbmc10k_cite"))
    rows = []
    for seed in range(3):
        partial = train.copy()
        partial.obsm[PROTEINS] = partial.obsm[PROTEINS].astype(float)
        partial.obsm[PROTEINS].loc[np.arange(train.n_obs) % 100 != seed] = np.nan
        guided = lt.SISUA(seed=seed).fit(partial)
        markers = {protein: gene for protein, gene in guided.fitted.markers.items() if gene != "PTPRC"}
        plain = lt.SISUA(seed=seed).fit(rna_of(train)[:, guided.genes].copy(), n_genes=len(guided.genes))
        for name, model in (("none", plain), ("1%", guided)):
            denoised = model.denoise(test)
            correlations = marker_correlations(denoised, denoised.sum(axis=1).to_numpy(), test.obsm[PROTEINS], markers)
            rows.append({"labelled": name, "nats": model.log_likelihood(test).mean(), "marker r": correlations.mean()})
    print(pd.DataFrame(rows).groupby("labelled").agg(["mean", "std"]).round(3))


def proportions():
    """False positives of the test of proportions, with liu_covid's conditions permuted over its donors."""
    obs = cells("liu_covid_cite").obs
    of_donor, rng, p = obs.groupby("donor", observed=True).condition.first(), np.random.default_rng(0), []
    for _ in range(500):
        shuffled = obs.donor.map(pd.Series(rng.permutation(of_donor), of_donor.index))
        p.append(lt.compare_proportions(obs.assign(condition=shuffled), label_key="cell_type"))
    print(
        of_donor.value_counts().to_dict(),
        f"p < 0.05 in {np.mean([(table.p < 0.05).mean() for table in p]):.1%} of tests;",
        end=" ",
    )
    print(f"any FDR < 0.05 in {np.mean([(table.fdr < 0.05).any() for table in p]):.1%} of permutations")


if __name__ == "__main__":
    run(__doc__, calibration, novelty, few_labels, proportions)
