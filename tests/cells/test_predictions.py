import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.stats import ttest_ind
from sklearn.metrics import adjusted_rand_score, roc_auc_score

import latentome as lt
from latentome.cells.markers import gene_effects
from latentome.cells.network.posterior import posteriors_of
from latentome.stats.calibration import calibration_error

PROTEINS = "protein_counts"
METHODS = ["embed", "denoise", "predict_proteins", "predict_label_probabilities", "predict_novelty", "log_likelihood"]


def test_planted_types_and_proteins_are_recovered(sisua, new_cells):
    calls = sisua.predict_labels(new_cells)
    right = calls.label.astype(str) == new_cells.obs.cell_type.astype(str)
    assert right.mean() > 0.98
    assert calibration_error(calls.confidence, right) < 0.05
    assert calls.familiar.mean() > 0.97
    assert sisua.predict_proteins(new_cells).corrwith(np.log1p(new_cells.obsm[PROTEINS])).iloc[:-1].min() > 0.8


def test_the_antibody_that_is_noise_is_marked(sisua, new_cells):
    assert list(sisua.protein_reliability.verdict) == ["good"] * 7 + ["useless"]
    assert sisua.predict_proteins(new_cells).attrs["reliability"]["P8"] < 0.2


def test_intervals_and_probabilities_come_true(sisua, new_cells):
    (low, high), levels = sisua.predict_protein_intervals(new_cells), np.log1p(new_cells.obsm[PROTEINS])
    assert 0.87 < ((low <= levels) & (levels <= high)).mean(axis=None) < 0.93
    chances = sisua.predict_protein_probabilities(new_cells)
    assert ((chances.iloc[:, :-1] > 0.5) == (levels.iloc[:, :-1] > 3.85)).mean(axis=None) > 0.98
    assert not chances["P8"].any()


def test_denoising_keeps_the_depth_and_nears_the_truth(sisua, new_cells):
    counts, denoised = new_cells.to_df(), sisua.denoise(new_cells)
    np.testing.assert_allclose(denoised.sum(axis=1), counts.sum(axis=1), rtol=1e-4)
    shares = counts.div(counts.sum(axis=1), axis=0)
    truth = shares.groupby(new_cells.obs.cell_type, observed=True).transform("mean").mul(counts.sum(axis=1), axis=0)
    assert (denoised - truth).abs().mean(axis=None) < 0.6 * (counts - truth).abs().mean(axis=None)
    pd.testing.assert_frame_equal(sisua.denoise(new_cells, genes=["gene9", "gene2"]), denoised[["gene9", "gene2"]])


def test_the_likelihood_is_the_integral_over_the_prior():
    cells = lt.simulate_cells(n_cells=300, n_genes=20, n_proteins=0, depth=60)
    model = lt.SISUA(n_latent=1, n_hidden=16).fit(cells)
    autoencoder, prior, query = model.fitted.autoencoder, model.fitted.prior, cells[:5].copy()
    ((_, posterior),) = posteriors_of(autoencoder, query.X, np.arange(20), "cpu")
    grid, terms = np.linspace(-5, 5, 401), []
    for value in grid:
        genes = posterior.genes(posterior.mean * 0 + value)
        total, mean = genes.log_total.exp().numpy(), genes.mean().numpy()
        terms.append(
            stats.nbinom.pmf(query.X.toarray(), total, total / (total + mean)).prod(axis=1)
            * stats.norm.pdf(value, prior.means.item(), 1 / prior.whitenings.item())
        )
    np.testing.assert_allclose(
        model.log_likelihood(query, n_samples=2000), np.log(np.trapezoid(terms, grid, axis=0)), atol=0.15
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_cell_does_not_depend_on_the_rest_of_the_query(sisua, new_cells, method):
    query, rows = new_cells[:300].copy(), [250, 3, 77]
    whole = np.asarray(getattr(sisua, method)(query))
    np.testing.assert_allclose(
        getattr(sisua, method)(query[rows].copy()[:, ::-1].copy()), whole[rows], rtol=2e-4, atol=2e-4
    )
    np.testing.assert_allclose(getattr(sisua, method)(query[[3]].copy()), whole[[3]], rtol=2e-4, atol=2e-4)


def test_states_are_the_planted_types_in_new_cells_too(sisua, new_cells):
    assert adjusted_rand_score(new_cells.obs.cell_type, sisua.predict_states(new_cells).label) > 0.97
    assert all("+" in name for name in sisua.states)
    best = sisua.state_markers(new_cells).groupby("group").effect.max()
    assert (best > 1.5).all()


def test_states_are_renamed_without_refitting(sisua, new_cells):
    renamed = sisua.rename({sisua.states[0]: "mine"})
    assert renamed.states == ["mine", *sisua.states[1:]]
    assert (renamed.predict_states(new_cells).label.cat.codes == sisua.predict_states(new_cells).label.cat.codes).all()
    with pytest.raises(lt.InputError, match="name of its own"):
        sisua.rename({sisua.states[0]: sisua.states[1]})


def test_states_are_cut_split_and_merged_with_no_refit(sisua, new_cells, tmp_path):
    first, second, *others = sisua.states
    before = sisua.predict_states(new_cells).label.astype(str)
    sisua.merge([first, second], name="both").save(tmp_path / "model")
    merged = lt.load(tmp_path / "model")
    assert merged.states == ["both", *others]
    assert merged.predict_states(new_cells).label.astype(str).equals(before.replace([first, second], "both"))

    finer = sisua.split(first).predict_states(new_cells).label.astype(str)
    assert set(finer[before == first]) == {f"{first}.1", f"{first}.2"}
    assert finer[before != first].equals(before[before != first])
    levels = sisua.predict_levels(new_cells)
    for k in (2, 6):
        assert list(sisua.cut(k).predict_states(new_cells).label) == list(levels[k])
    assert sisua.tree.cells["all"] == 1200


def test_cells_of_one_type_are_one_state():
    cells = lt.simulate_cells(n_cells=600, n_genes=200, n_proteins=0, shares=(1,))
    model = lt.SISUA().fit(cells)
    with pytest.raises(lt.InputError, match="fit_states"):
        model.cut(2)
    assert set(model.fit_states(cells).tree.support.dropna()) == {"unconfirmed"}
    assert len(model.states) == 1


def test_a_population_of_one_in_a_hundred_gets_its_own_state():
    cells = lt.simulate_cells(n_cells=3000, n_genes=200, n_proteins=0, shares=(0.5, 0.3, 0.19, 0.01))
    states, is_rare = (
        lt.SISUA().fit(cells).fit_states(cells).predict_states(cells).label,
        cells.obs.cell_type == "type 4",
    )
    own = states == states[is_rare].mode()[0]
    assert (own & is_rare).sum() > 0.9 * max(own.sum(), is_rare.sum())


def test_a_type_left_out_of_training_is_unassigned(cells, new_cells):
    model = lt.SISUA().fit(cells[cells.obs.cell_type != "type 3"].copy(), labels_key="cell_type")
    query, is_new = new_cells.copy(), new_cells.obs.cell_type == "type 3"
    model.annotate(query)
    assert roc_auc_score(is_new, query.obs.latentome_novelty) > 0.99
    assert (query.obs.latentome_label[is_new] == "unassigned").mean() > 0.8
    assert (query.obs.latentome_label[~is_new] == "unassigned").mean() < 0.03
    assert set(query.obs.latentome_best_label) <= set(model.labels)


def test_missing_genes_cost_less_than_zeros_and_the_cost_is_told(sisua, new_cells):
    kept, full = np.arange(new_cells.n_vars) % 2 == 0, sisua.embed(new_cells)
    zeroed = anndata.AnnData(new_cells.X.multiply(kept).tocsr(), var=new_cells.var)
    with pytest.warns(lt.DataWarning, match="lacks 100 of the model's 200 genes.*labels change"):
        inferred = sisua.embed(new_cells[:, kept].copy())
    assert np.square(inferred - full).mean() < 0.7 * np.square(sisua.embed(zeroed) - full).mean()


def test_too_few_shared_genes_show_names_from_both_sides(sisua, new_cells):
    query = new_cells.copy()
    query.var_names = [f"other{number}" for number in range(query.n_vars)]
    with pytest.raises(lt.InputError, match=r"gene1.*other0"):
        sisua.embed(query)


def test_an_empty_cell_gets_no_prediction(sisua, new_cells):
    query = anndata.AnnData(
        sparse.vstack([new_cells.X[:2], sparse.csr_matrix((1, 200))], format="csr"), var=new_cells.var
    )
    assert list(sisua.predict_proteins(query).isna().all(axis=1)) == [False, False, True]
    assert not sisua.predict_labels(query).familiar.iloc[2]


def test_adapting_undoes_another_platforms_capture(sisua, new_cells):
    rng, other = np.random.default_rng(0), new_cells.copy()
    other.X = sparse.csr_matrix(rng.poisson(other.X.toarray() * rng.lognormal(0, 0.8, other.n_vars)), dtype=np.float32)
    adapted, truth = sisua.adapt(other), sisua.embed(new_cells)
    assert np.square(adapted.embed(other) - truth).mean() < 0.8 * np.square(sisua.embed(other) - truth).mean()
    np.testing.assert_array_equal(sisua.embed(new_cells), truth)


def test_adapting_makes_no_other_tissue_familiar(sisua, new_cells):
    other_tissue = new_cells[:600].copy()
    other_tissue.X = other_tissue.X[:, np.random.default_rng(0).permutation(other_tissue.n_vars)]
    with pytest.raises(lt.InputError, match="another tissue"):
        sisua.adapt(other_tissue)
    both = anndata.concat([other_tissue, new_cells[600:]])
    familiar = sisua.adapt(both).predict_labels(both).familiar
    assert familiar[:600].mean() < 0.05
    assert familiar[600:].mean() > 0.9


def test_markers_from_blocks_of_cells_are_cohens_d_of_them_all(cells, monkeypatch):
    monkeypatch.setattr("latentome.data.rows._MOST_ROWS", 70)
    groups = cells.obs.cell_type.astype("category")
    counts = cells.X.toarray().astype(float)
    levels = np.log1p(1e4 * counts / counts.sum(axis=1, keepdims=True))
    inside, outside = levels[groups == groups.iloc[0]], levels[groups != groups.iloc[0]]
    expected = ttest_ind(inside, outside).statistic * np.sqrt(1 / len(inside) + 1 / len(outside))
    effects = gene_effects(cells.X, cells.var_names, groups, 0)
    np.testing.assert_allclose(effects["effect"][effects["group"] == groups.iloc[0]], expected, atol=1e-4)
