import random
import warnings
from dataclasses import replace

import anndata
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from threadpoolctl import threadpool_info

import latentome as lt
from latentome.cells.fitted import fit_cells
from latentome.cells.network import fitting, minibatch
from latentome.cells.settings import settings_for
from latentome.cells.targets import Targets
from latentome.data.genes import Genes
from latentome.training import optimiser, precision
from latentome.training.loop import train
from latentome.training.optimiser import Optimiser, orthogonalised
from latentome.training.schedule import Schedule

PROTEINS = "protein_counts"


def accuracy(embedding, labels):
    return cross_val_score(KNeighborsClassifier(15), embedding, labels, cv=2).mean()


@pytest.mark.parametrize(
    "options",
    [
        *({"preset": name} for name in ("sisua", "movae", "scvae", "scvi", "dca")),
        {"gene_likelihood": "zinb", "protein_target": "clr"},
        {"parameterization": "rate", "gamma": 5},
    ],
    ids=str,
)
def test_each_form_of_the_model_learns(cells, new_cells, options):
    model = lt.SISUA(max_epochs=15, **options).fit(cells)
    assert accuracy(model.embed(new_cells), new_cells.obs.cell_type) > 0.95
    assert np.corrcoef(model.denoise(new_cells).mean(), new_cells.to_df().mean())[0, 1] > 0.95
    if options.get("preset") in ("scvae", "scvi", "dca"):
        with pytest.raises(lt.InputError, match="no proteins"):
            model.predict_proteins(new_cells)
    else:
        error = model.predict_proteins(new_cells) - np.log1p(new_cells.obsm[PROTEINS])
        assert error.abs().mean(axis=None) < 0.65


def test_a_seed_repeats_and_global_state_is_left_alone(cells):
    def state():
        threads = torch.get_num_threads(), [pool["num_threads"] for pool in threadpool_info()]
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate(), threads  # noqa: NPY002

    before, copy = state(), cells.copy()
    first, again, other = (lt.SISUA(seed=seed, max_epochs=1, n_threads=2).fit(cells).embed(cells) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert state() == before
    assert (copy.X != cells.X).nnz == 0
    assert copy.obs.equals(cells.obs)


def test_few_labels_and_two_panels_train_together(cells, new_cells):
    train, place = cells.copy(), np.arange(cells.n_obs)
    train.obs["cell_type"] = train.obs.cell_type.astype(str).where(place % 20 == 0, "?")
    train.obsm[PROTEINS].iloc[place % 2 == 0, :3] = np.nan
    train.obsm[PROTEINS].iloc[place % 2 == 1, 3:] = np.nan
    model = lt.SISUA().fit(train, labels_key="cell_type", unlabeled="?")
    assert (model.predict_labels(new_cells).label.astype(str) == new_cells.obs.cell_type.astype(str)).mean() > 0.97
    assert model.predict_proteins(new_cells).corrwith(np.log1p(new_cells.obsm[PROTEINS])).iloc[:-1].min() > 0.8


def test_batches_mix_while_a_state_of_one_condition_survives():
    cells = lt.simulate_cells(n_cells=2400, n_genes=200, n_proteins=0, n_batches=3)
    cells.obs["condition"] = np.where(cells.obs.batch == "batch 1", "ill", "well")
    cells = cells[(cells.obs.cell_type != "type 4") | (cells.obs.condition == "ill")].copy()
    is_seen = cells.obs.batch != "batch 3"
    train, unseen = cells[is_seen].copy(), cells[~is_seen].copy()
    with pytest.warns(lt.DataWarning, match="confounded with 'condition'"):
        model = lt.SISUA(max_epochs=60).fit(train, batch_key="batch", labels_key=None)
    corrected, plain = model.embed(train), lt.SISUA().fit(train).embed(train)
    assert accuracy(corrected, train.obs.batch) < accuracy(plain, train.obs.batch) - 0.2
    classifier = KNeighborsClassifier(15).fit(corrected, train.obs.cell_type)
    assert (classifier.predict(corrected[train.obs.cell_type == "type 4"]) == "type 4").mean() > 0.95
    assert classifier.score(model.embed(unseen), unseen.obs.cell_type) > 0.95


def test_informative_genes_are_chosen_and_markers_kept():
    # The 20 genes that differ between the two types are the faintest, so that choosing by counts would miss them.
    rng = np.random.default_rng(0)
    means = np.tile(np.append(np.full(20, 0.2), np.full(180, 6.0)), (400, 1))
    means[:200, :10] = means[200:, 10:20] = 3
    data = anndata.AnnData(rng.poisson(means).astype(np.float32))
    data.obsm[PROTEINS] = pd.DataFrame({"P1": rng.poisson(30, 400)}, data.obs_names)
    model = lt.SISUA(max_epochs=1).fit(data, n_genes=20, markers={"P1": "150"})
    assert model.genes == [*map(str, range(20)), "150"]


@pytest.mark.parametrize("preset", ["default", "movae"])
def test_held_out_targets_never_reach_the_loss(cells, preset):
    settings = settings_for(preset, max_epochs=4)
    targets = Targets.of(
        cells, supervised=True, batch_key=None, labels_key="cell_type", unlabeled=(), rng=np.random.default_rng(0)
    )

    def losses_with_wrong_targets(rows):
        proteins = targets.proteins.copy()
        proteins.loc[rows] = proteins.loc[rows].to_numpy()[::-1]
        codes = targets.labels.codes.copy()
        codes[rows] = codes[rows][::-1]
        wrong = replace(targets, proteins=proteins, labels=replace(targets.labels, codes=codes))
        options = {"n_genes": 200, "extra_markers": None, "batch_key": None, "seed": 0, "device": torch.device("cpu")}
        losses = fit_cells(cells.X, Genes.of(cells.var), wrong, settings, **options).losses
        return losses[~np.isnan(losses)]

    losses = losses_with_wrong_targets(np.zeros(cells.n_obs, bool))
    assert targets.held_out.sum() > 100
    np.testing.assert_array_equal(losses_with_wrong_targets(targets.held_out), losses)
    assert losses_with_wrong_targets(np.roll(targets.held_out, 1))[-2:].mean() > 1.01 * losses[-2:].mean()


@pytest.mark.parametrize("suffix", ["h5ad", "zarr"])
def test_a_sorted_file_streams_as_well_as_memory_does(cells, new_cells, tmp_path, monkeypatch, suffix):
    path, by_type = tmp_path / f"cells.{suffix}", cells[np.argsort(cells.obs.cell_type)].copy()
    with warnings.catch_warnings(action="ignore"):
        getattr(by_type, f"write_{suffix}")(path)
    monkeypatch.setattr(fitting, "_COUNTS_IN_MEMORY", cells.X.nnz // 3)
    on_disk = lt.read_cells(path, backed=True)
    assert isinstance(on_disk.X, anndata.abc.CSRDataset)
    streamed, in_memory = (lt.SISUA(max_epochs=12).fit(data) for data in (on_disk, by_type))
    np.testing.assert_array_equal(streamed.embed(on_disk), in_memory.embed(by_type))
    assert accuracy(streamed.embed(new_cells), new_cells.obs.cell_type) > 0.97


@pytest.mark.parametrize("n_cells", [50, 129])
def test_small_numbers_of_cells_work(cells, n_cells):
    few = cells[:n_cells].copy()
    assert np.isfinite(
        lt.SISUA(max_epochs=3).fit(few, labels_key="cell_type").fit_states(few).predict_proteins(few)
    ).all(axis=None)


def test_mistakes_are_named(cells):
    with pytest.raises(lt.InputError, match="too few"):
        lt.SISUA().fit(cells[:30].copy())
    with pytest.raises(lt.InputError, match=r"no column 'kind'.*cell_type"):
        lt.SISUA().fit(cells, labels_key="kind")
    with pytest.raises(lt.InputError, match="logged"):
        lt.SISUA().fit(anndata.AnnData(cells.X.log1p()))
    with pytest.raises(lt.InputError, match="not been fitted"):
        lt.SISUA().embed(cells)
    with pytest.raises(lt.InputError, match="preset must be one of"):
        lt.SISUA(preset="best")


def test_a_loss_that_is_not_finite_rolls_back_or_fails():
    network, spoilt = torch.nn.Linear(1, 1), [30]

    def loss_at(step):
        if step in spoilt:
            spoilt.remove(step)
            network.weight.data.fill_(torch.nan)
        return (network(torch.ones(1)) - 3).square().sum()

    with pytest.warns(lt.DataWarning, match="lower rate"):
        assert train(Optimiser(network, Schedule(300, 0.3)), loss_at, "")[-1] < 1e-3
    with pytest.raises(lt.TrainingError):
        train(Optimiser(network, Schedule(5, 0.1)), lambda _: network.weight.sum() * torch.inf, "")


def test_orthogonalising_keeps_the_singular_vectors_and_evens_out_their_values():
    generator = torch.Generator().manual_seed(0)
    matrices = [scale * torch.randn(shape, generator=generator) for scale, shape in ((1e-4, (40, 8)), (50, (12, 30)))]
    for matrix, result in zip(matrices, orthogonalised(matrices), strict=True):
        left, _, right = np.linalg.svd(matrix.numpy(), full_matrices=False)
        in_its_basis = left.T @ result.float().numpy() @ right.T
        np.testing.assert_allclose(in_its_basis, np.eye(len(right)), atol=0.35)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_training_works_in_either_precision(cells, monkeypatch, dtype):
    for module in (precision, optimiser, minibatch):
        monkeypatch.setattr(module, "quickest_type", lambda _: dtype)
    embedding = lt.SISUA(max_epochs=6).fit(cells).embed(cells)
    assert cross_val_score(KNeighborsClassifier(), embedding, cells.obs.cell_type).mean() > 0.95
