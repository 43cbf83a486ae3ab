"""The CPU is the truth for the GPU. With a GPU, the other tests use it too, since "auto" is the default."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.metrics import adjusted_rand_score

import latentome as lt

pytestmark = [pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"), pytest.mark.usefixtures("quiet")]


def results(model, query):
    found = {
        "embedding": model.embed(query),
        "denoised": model.denoise(query),
        "novelty": model.predict_novelty(query),
        "with missing genes": model.embed(query[:, 40:].copy()),
        "adapted": model.adapt(query).embed(query),
    }
    if model.proteins:
        found["proteins"] = model.predict_proteins(query)
    if model.labels:
        found["labels"] = model.predict_label_probabilities(query)
    if model.settings.variational:
        found["likelihood"] = model.log_likelihood(query[:100].copy(), n_samples=20)
    return found


@pytest.mark.parametrize("preset", ["default", "sisua", "movae", "scvae", "scvi", "dca"])
def test_a_model_from_the_gpu_predicts_the_same_on_the_cpu(preset, cells, new_cells, tmp_path):
    model = lt.SISUA(preset=preset, max_epochs=5, device="cuda")
    model.fit(cells, labels_key="cell_type" if model.settings.supervised else None).save(tmp_path / "model")
    on_cpu = results(lt.load(tmp_path / "model", device="cpu"), new_cells)
    for name, values in results(model, new_cells).items():
        np.testing.assert_allclose(values, on_cpu[name], rtol=2e-3, atol=2e-3, err_msg=name)


def test_the_same_seed_gives_the_same_fit_on_the_gpu(cells):
    first, second = (lt.SISUA(device="cuda").fit(cells, labels_key="cell_type") for _ in range(2))
    np.testing.assert_array_equal(first.embed(cells), second.embed(cells))
    pd.testing.assert_frame_equal(first.predict_proteins(cells), second.predict_proteins(cells), check_exact=True)


def test_a_fit_leaves_the_gpus_generator_as_it_was(cells):
    before = torch.cuda.get_rng_state()
    lt.SISUA(max_epochs=1, device="cuda").fit(cells)
    assert torch.equal(torch.cuda.get_rng_state(), before)


def test_the_papers_network_finds_planted_subtypes_on_the_gpu_and_finds_them_again(cohort):
    first, second = (
        lt.VQRIM(preset="paper", n_subtypes=3, max_epochs=30, device="cuda").fit(cohort).predict_labels(cohort)
        for _ in range(2)
    )
    assert adjusted_rand_score(cohort.obs["subtype"], first["label"]) > 0.5
    pd.testing.assert_frame_equal(first, second)
