"""Timings, side by side with the peers. Run with nothing else running, and give both sides the same threads.

The tasks that use a peer need scvi-tools, lifelines, R with ConsensusClusterPlus, or an RSCRIPT that has Seurat.
"""

import time
from functools import partial

import numpy as np
import peers_cells
import torch
from common import cells, cohort, cohort_folder, run
from sklearn.metrics import f1_score

import latentome as lt
from latentome.stats.survival import log_rank

# Where TOTALVI's early stopping ended its one full run on these cells.
TOTALVI_EPOCHS = 259
PROTEINS = "protein_counts"


def seconds(work, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def compare(name, ours, theirs):
    print(f"{name}: {ours:.3g} s against {theirs:.3g} s, {theirs / ours:.1f} times faster", flush=True)


def epoch_seconds(model, **options):
    """The median of a few epochs of a model of scvi-tools, without its set-up."""
    from lightning.pytorch.callbacks import LambdaCallback

    starts = []
    clock = LambdaCallback(on_train_epoch_start=lambda *_: starts.append(time.perf_counter()))
    model.train(max_epochs=5, callbacks=[clock], enable_progress_bar=False, **options)
    return float(np.median(np.diff(starts)))


def pbmc():
    data = cells("pbmc10k_cite")
    data.obsm[PROTEINS] = data.obsm[PROTEINS].loc[:, ~data.obsm[PROTEINS].columns.str.contains("control")]
    return data


def training_cells():
    data = pbmc()
    return data[np.arange(data.n_obs) % 10 > 0].copy()


def scvi_tools():
    """A fit, an epoch and each prediction on pbmc10k."""
    import scvi

    data = pbmc()
    train, model = training_cells(), lt.SISUA()
    scvi.model.TOTALVI.setup_anndata(data, protein_expression_obsm_key=PROTEINS)
    totalvi = scvi.model.TOTALVI(data)
    compare("default fit", seconds(lambda: model.fit(train), 2), TOTALVI_EPOCHS * epoch_seconds(totalvi))

    same = data.copy()
    scvi.model.SCVI.setup_anndata(same)
    peer, preset = scvi.model.SCVI(same, n_layers=2, n_latent=32, use_observed_lib_size=False), {}
    for epochs in (1, 6):
        fitted = lt.SISUA(preset="scvi", max_epochs=epochs, batch_size=128)
        preset[epochs] = seconds(lambda fitted=fitted: fitted.fit(data, n_genes=data.n_vars))
    compare("epoch of the scvi preset", (preset[6] - preset[1]) / 5, epoch_seconds(peer, train_size=1.0))

    whole, few = lt.SISUA(max_epochs=1).fit(data, n_genes=data.n_vars), np.arange(256)
    for name, ours, theirs in (
        ("embed", lambda: whole.embed(data), peer.get_latent_representation),
        ("denoise", lambda: whole.denoise(data), peer.get_normalized_expression),
        ("proteins", lambda: whole.predict_proteins(data), totalvi.get_normalized_expression),
    ):
        compare(f"{name}, all 4,000 genes", seconds(ours, 5), seconds(theirs, 5))
    compare(
        "marginal likelihood of 256 cells",
        seconds(lambda: whole.log_likelihood(data[few].copy())),
        seconds(lambda: peer.get_marginal_ll(indices=few, n_mc_samples=200, n_mc_samples_per_pass=10)),
    )


def seurat():
    """A fit and a prediction against Seurat's anchors and transfer, on the first task of peers_cells.py."""
    train, query = peers_cells.by_row("pbmc10k_cite", 10)
    peer = peers_cells.Seurat()
    peer.proteins(train, query)
    compare("fit and predict", seconds(lambda: peers_cells.Latentome().proteins(train, query), 3), peer.seconds)


def threads():
    """A default fit on pbmc10k with one thread and with two, in turns."""
    train = training_cells()
    turns = [[seconds(lambda n=n: lt.SISUA(n_threads=n).fit(train)) for n in (2, 1)] for _ in range(4)]
    compare("two threads", *np.median(turns, axis=0))


def budget():
    """What the default budget gives up against one four times as long, on a random tenth of liu_covid."""
    data = cells("liu_covid_cite")
    is_held_out = np.random.default_rng(0).random(data.n_obs) < 0.1
    train, query = data[~is_held_out].copy(), data[is_held_out].copy()
    settings = lt.SISUA().settings
    epochs = settings.n_steps(train.n_obs) * settings.cells_per_step(train.n_obs) / train.n_obs
    for max_epochs in (None, round(4 * epochs)):
        scores = []
        for seed in range(3):
            model = lt.SISUA(max_epochs=max_epochs, seed=seed)
            took = seconds(lambda model=model: model.fit(train, batch_key="batch", labels_key="cell_type"))
            correlations = model.predict_proteins(query).corrwith(np.log1p(query.obsm[PROTEINS]))
            f1 = f1_score(query.obs.cell_type.astype(str), model.predict_labels(query).label, average="macro")
            scores.append([took, correlations.mean(), f1, model.log_likelihood(query, n_samples=50).mean()])
        print(
            "{} steps: {:.1f} s, r {:.3f}, F1 {:.3f}, {:.1f} nats".format(len(model.fitted.losses), *np.mean(scores, 0))
        )


def gpu():
    """Fits and predictions on the CPU and on a GPU of the same machine, after one call that starts CUDA."""
    if not torch.cuda.is_available():
        print("no GPU")
        return
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    data, tumors = pbmc(), cohort("TCGA_BRCA")
    train, held_out = training_cells(), data[::10].copy()
    print(f"first call: {seconds(lambda: lt.SISUA(max_epochs=1, device='cuda').fit(train)):.1f} s")
    for device in ("cpu", "cuda"):
        models = [lt.SISUA(seed=seed, device=device) for seed in range(3)]
        took = np.median([seconds(partial(model.fit, train)) for model in models])
        r = [model.predict_proteins(held_out).corrwith(np.log1p(held_out.obsm[PROTEINS])).mean() for model in models]
        print(f"{device}, default fit: {took:.2f} s, held-out r {np.mean(r):.3f}")
        for name, work in {
            "20 epochs of the preset sisua": partial(lt.SISUA(preset="sisua", max_epochs=20, device=device).fit, train),
            "embed": partial(models[0].embed, data),
            "denoise": partial(models[0].denoise, data),
            "predict proteins": partial(models[0].predict_proteins, data),
            "marginal likelihood": partial(models[0].log_likelihood, held_out),
            "10 epochs of VQ-RIM's preset paper": partial(
                lt.VQRIM(preset="paper", max_epochs=10, device=device).fit, tumors
            ),
        }.items():
            print(f"{device}, {name}: {seconds(work, 2):.3g} s", flush=True)


def consensus():
    """A default fit on TCGA_BRCA against ConsensusClusterPlus, as peers_tumors.py runs it."""
    import peers_tumors as tumors

    data, path, model = cohort("TCGA_BRCA"), cohort_folder("TCGA_BRCA") / "mrna.tsv.gz", lt.VQRIM()
    tumors.peer_input(path, tuple(data.obs_names))
    compare(
        "TCGA_BRCA",
        seconds(lambda: model.fit(data), 2),
        seconds(lambda: tumors.consensus(path, tuple(data.obs_names), None, 0)),
    )


def permutations():
    """9,999 permutations of the log-rank test on TCGA_BRCA; lifelines is timed on 50."""
    from lifelines.statistics import multivariate_logrank_test

    obs, rng = cohort("TCGA_BRCA").obs.dropna(subset=["os_days", "os_event", "subtype"]), np.random.default_rng(0)
    days, events, groups = obs.os_days.to_numpy(), obs.os_event.to_numpy(), obs.subtype.to_numpy(str)
    theirs = seconds(lambda: [multivariate_logrank_test(days, rng.permutation(groups), events) for _ in range(50)])
    compare("log-rank", seconds(lambda: log_rank(days, events, groups), 2), theirs * 9999 / 50)


if __name__ == "__main__":
    run(__doc__, scvi_tools, seurat, threads, budget, gpu, consensus, permutations)
