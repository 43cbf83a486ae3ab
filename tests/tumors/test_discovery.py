import anndata
import numpy as np
import pandas as pd
import pytest
from anndata import AnnData
from sklearn.metrics import adjusted_rand_score

import latentome as lt


def agreement(model, data):
    return adjusted_rand_score(data.obs.subtype, model.predict_labels(data).label)


@pytest.mark.parametrize("shares", [(0.95, 0.05), (0.5, 0.5), (0.3, 0.2, 0.15, 0.1, 0.1, 0.05, 0.05, 0.05)], ids=len)
def test_planted_subtypes_are_found_with_the_right_k(shares):
    data = lt.simulate_cohort(n_patients=400, shares=shares)
    model = lt.VQRIM().fit(data)
    assert agreement(model, data) > 0.95
    assert list(model.subtypes.index) == list("ABCDEFGH"[: len(shares)])
    assert model.subtypes.patients.is_monotonic_decreasing
    assert model.subtypes.separate.all()


@pytest.mark.parametrize("n_outliers", [0, 4])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.filterwarnings("ignore:Outliers take no part")
def test_one_gaussian_has_no_subtypes(seed, n_outliers):
    data = lt.simulate_cohort(n_patients=200, n_genes=400, shares=(1,), seed=seed)
    data.X[:n_outliers] += np.random.default_rng(seed).normal(0, 4, (n_outliers, 400))
    assert set(lt.VQRIM().fit(data).predict_labels(data).label) == {"A"}


@pytest.mark.parametrize("draw", ["lognormal", "uniform"])
def test_skew_or_a_gradient_is_no_set_of_subtypes(draw):
    data, rng = lt.simulate_cohort(n_genes=400, shares=(1,)), np.random.default_rng(0)
    places = getattr(rng, draw)(size=data.n_obs)
    data.X += np.outer(places / places.std(), rng.normal(0, 1, 400))
    subtypes = lt.VQRIM().fit(data).subtypes
    assert len(subtypes) == 1 or subtypes.attrs["continuum"]


@pytest.mark.parametrize("k", [2, 3, 7])
def test_a_given_k_is_exact(cohort, k):
    assert lt.VQRIM(n_subtypes=k).fit(cohort).predict_labels(cohort).label.nunique() == k


def test_a_seed_repeats_and_clinical_columns_take_no_part(vqrim, cohort):
    bare = anndata.AnnData(cohort.X, cohort.obs[[]], cohort.var)
    pd.testing.assert_frame_equal(lt.VQRIM().fit(bare).predict_labels(bare), vqrim.predict_labels(cohort))


def test_lacking_mirna_makes_no_subtype(cohort):
    data = cohort.copy()
    data.X[::2, data.var.modality == "mirna"] = np.nan
    assert agreement(lt.VQRIM().fit(data), data) > 0.97


def test_sex_makes_no_subtype():
    data = lt.simulate_cohort(n_patients=120, n_genes=100, shares=(1,))
    data.var_names = [
        "XIST",
        "RPS4Y1",
        "DDX3Y",
        "KDM5D",
        "UTY",
        "USP9Y",
        "ENSG00000198692.8",
        "ZFY",
        *data.var_names[8:],
    ]
    data.X[::2, :8] += 8
    assert len(lt.VQRIM().fit(data).subtypes) == 1
    assert len(lt.VQRIM().fit(data, keep_sex_genes=True).subtypes) == 2


def test_a_named_batch_is_removed(cohort):
    data = cohort.copy()
    data.obs["plate"] = np.arange(data.n_obs) % 2
    data.X[::2] += np.random.default_rng(0).normal(0, 0.8, data.n_vars)
    assert agreement(lt.VQRIM().fit(data), data) < 0.8
    assert agreement(lt.VQRIM().fit(data, batch_key="plate"), data) > 0.97


@pytest.mark.parametrize("anchored", [["planted 2"], ["planted 1", "planted 3"]], ids=len)
def test_anchored_classes_keep_their_names_and_the_rest_is_discovered(cohort, anchored):
    data = cohort.copy()
    data.obs["trusted"] = data.obs.subtype.where(data.obs.subtype.isin(anchored) & (np.arange(data.n_obs) % 3 == 0))
    labels = lt.VQRIM().fit(data, anchors_key="trusted").predict_labels(data).label.astype(str)
    assert adjusted_rand_score(data.obs.subtype, labels) > 0.97
    assert (labels == data.obs.subtype)[data.obs.subtype.isin(anchored)].mean() > 0.97


def test_the_papers_network_gives_exactly_k_and_takes_other_cohorts():
    data, other = (
        lt.simulate_cohort(n_patients=64, n_genes=60, shares=(0.5, 0.5), effect=4, seed=seed) for seed in (0, 1)
    )
    alone, pretrained = (
        lt.VQRIM(preset="paper", n_subtypes=2, max_epochs=3).fit(data, pretrain=others) for others in ([], [other])
    )
    assert alone.predict_labels(data).label.nunique() == 2
    assert alone.embed(data).shape == (64, 64)
    assert not np.allclose(alone.embed(data), pretrained.embed(data))


def test_the_papers_network_learns():
    data = lt.simulate_cohort(n_patients=64, n_genes=60, shares=(0.5, 0.5), effect=4)
    data.X += np.outer(data.obs.subtype == "planted 1", np.random.default_rng(0).normal(0, 4, 60))
    barely, trained = (lt.VQRIM(preset="paper", n_subtypes=2, max_epochs=epochs).fit(data) for epochs in (1, 100))
    features = trained.prepare(data).features
    by_subtype = pd.DataFrame(features).groupby(data.obs.subtype.to_numpy()).transform("mean").to_numpy()

    def error(model):
        network = model.fitted.classifier.network
        return np.square(network.reconstructions(network.codes(features[None]))[0] - features).mean()

    # Training takes the network over half the way from the mean patient to the mean of the planted subtype.
    halfway = (np.square(features).mean() + np.square(by_subtype - features).mean()) / 2
    assert error(trained) < halfway < error(barely)


def test_the_classes_of_the_papers_network_die_out():
    data = lt.simulate_cohort(n_patients=120, n_genes=150, shares=(0.4, 0.3, 0.3), effect=4)
    model = lt.VQRIM(preset="paper", max_epochs=100).fit(data)
    assert len(model.subtypes) <= 5
    assert agreement(model, data) > 0.8
    assert len(lt.VQRIM(preset="paper", max_epochs=100, weight_penalty=0).fit(data).subtypes) > 8


def test_the_smallest_cohort_works_and_a_smaller_one_is_refused(cohort):
    assert len(lt.VQRIM().fit(cohort[:20].copy()).predict_labels(cohort[:20].copy())) == 20
    with pytest.raises(lt.InputError, match="too few"):
        lt.VQRIM().fit(cohort[:19].copy())


def test_a_named_batchs_genes_do_not_crowd_out_the_subtypes():
    data = lt.simulate_cohort(n_patients=200, n_genes=1500)
    data.obs["plate"] = np.arange(data.n_obs) % 2
    data.X[::2, :300] += np.random.default_rng(0).choice([-5, 5], 300)
    model = lt.VQRIM().fit(data, batch_key="plate", n_genes=300)
    chosen = model.fitted.preparation.modalities[0].genes.names
    assert np.isin(chosen, data.var_names[:300]).mean() < 0.3
    assert agreement(model, data) > 0.97


def test_noise_that_passes_the_test_for_structure_is_not_sliced():
    """Of the first 150 draws of such noise, this one lies farthest from a Gaussian."""
    values = 8 + np.random.default_rng(144).standard_normal((120, 300))
    noise = AnnData(pd.DataFrame(values.astype(np.float32)).add_prefix("gene").add_prefix("patient", axis=0))
    model = lt.VQRIM().fit(noise)
    assert model.evidence.attrs["structure_p"] < 0.01
    assert len(model.subtypes) == 1
