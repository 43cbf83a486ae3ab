import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

import latentome as lt
from latentome.cells.analysis.naming import profiles_of
from latentome.cells.analysis.quality import doubts_about, quality
from latentome.stats import deseq
from latentome.stats.mixed import mixed_effects


def study(conditions, donors, rng, shift=0.0):
    samples = [
        pd.DataFrame(
            {
                "latentome_label": rng.choice(
                    list("xyz"), 300, p=rng.dirichlet([8 + shift * (condition == "ill"), 8, 8])
                ),
                "donor": donor,
                "condition": condition,
            }
        )
        for condition, donor in zip(conditions, donors, strict=True)
    ]
    return pd.concat(samples, ignore_index=True)


@pytest.mark.parametrize(("donors", "reference"), [(range(10), stats.ttest_ind), ([*range(5)] * 2, stats.ttest_rel)])
def test_proportions_are_tested_with_donors_as_the_unit(donors, reference):
    obs = study(["ill"] * 5 + ["well"] * 5, donors, np.random.default_rng(0), shift=20)
    shares = np.arcsin(np.sqrt(pd.crosstab([obs.condition, obs.donor], obs.latentome_label, normalize="index")))
    table = lt.compare_proportions(obs)
    np.testing.assert_allclose(table.p[shares.columns], reference(shares.loc["ill"], shares.loc["well"]).pvalue)
    assert table.fdr["x"] < 0.05


def test_one_donor_a_side_cannot_be_tested():
    with pytest.raises(lt.InputError, match="more donors"):
        lt.compare_proportions(study(["ill", "well"], "ab", np.random.default_rng(0)))


def test_pseudobulk_sums_raw_counts(cells):
    data = cells.copy()
    data.obs["sample"] = np.where(np.arange(data.n_obs) % 3, "a", "b")
    data.obs["condition"] = data.obs["sample"].map({"a": "ill", "b": "well"})
    counts, groups = lt.pseudobulk(data, label_key="cell_type")
    expected = data.to_df().groupby([data.obs["sample"], data.obs.cell_type], observed=True).sum()
    np.testing.assert_array_equal(counts.T, expected)
    assert groups.loc["b|type 2", "condition"] == "well"


def test_poor_cells_are_flagged():
    counts = np.zeros((3, 10_000), np.float32)
    counts[:2, :500], counts[1, 0], counts[2, 1:50] = 1, 200, 1
    var = pd.DataFrame(index=["MT-CO1", *(f"g{number}" for number in range(9999))])
    assert list(quality(sparse.csr_matrix(counts), var, pd.RangeIndex(3)).low_quality) == [False, True, True]


def test_unassigned_cells_are_no_type():
    obs = study(["ill"] * 5 + ["well"] * 5, range(10), np.random.default_rng(0))
    extra = obs[obs.condition == "ill"].assign(latentome_label="unassigned")
    pd.testing.assert_frame_equal(lt.compare_proportions(pd.concat([obs, extra])), lt.compare_proportions(obs))


def test_a_batch_that_leans_on_a_condition_is_adjusted_for():
    obs = study(["ill"] * 20 + ["well"] * 20, range(40), np.random.default_rng(0), shift=30)
    obs["batch"] = (obs.condition == "ill").astype(int)
    with pytest.raises(lt.InputError, match="confounded"):
        lt.compare_proportions(obs, covariates=["batch"])
    obs["condition"] = np.where((obs.batch == 1) == (obs.donor % 5 > 0), "case", "control")
    with pytest.warns(lt.DataWarning, match="partly confounded"):
        assert lt.compare_proportions(obs).fdr["x"] < 0.05
    table = lt.compare_proportions(obs, covariates=["batch"])
    assert table.fdr.min() > 0.05
    assert table.loc["x", "case vs control, lower"] < 0 < table.loc["x", "case vs control, upper"]


def test_a_few_pairs_join_the_unpaired_donors():
    rng = np.random.default_rng(0)
    design = ["ill"] * 15 + ["well"] * 15, [*range(15), *range(12, 27)]
    table = lt.compare_proportions(study(*design, rng, shift=8), control="well")
    assert table.attrs["donors"] == {"ill": 15, "well": 15}
    assert 0 < table.loc["x", "ill vs well, lower"] < 16 / 32 - 1 / 3 < table.loc["x", "ill vs well, upper"]


def test_the_p_value_holds_with_a_few_pairs():
    rng = np.random.default_rng(0)
    donors = np.array([*range(15), *range(12, 27)])
    design = np.column_stack([np.ones(30), np.arange(30) >= 15])
    draws = rng.standard_normal((1000, 30)) + rng.standard_normal((1000, 27))[:, donors]
    assert 0.03 < np.mean([mixed_effects(values, design, 1, donors).p < 0.05 for values in draws]) < 0.07


@pytest.fixture(scope="module")
def treated():
    """Six donors with two samples in each condition. The drug raises ten genes and one antibody in one type."""
    data = lt.simulate_cells(n_cells=2400, n_genes=150, shares=(0.6, 0.39, 0.01), depth=2000)
    rng = np.random.default_rng(0)
    places = np.arange(data.n_obs)
    data.obs = data.obs[["cell_type"]].assign(donor=places % 6, condition=np.where(places // 6 % 2, "drug", "ctrl"))
    is_raised = ((data.obs.condition == "drug") & (data.obs.cell_type == "type 1")).to_numpy()
    kept = rng.uniform(0.4, 1, (6, 150))[data.obs.donor]
    kept[~is_raised, :10] /= 4
    data.X = sparse.csr_matrix(rng.binomial(data.X.toarray().astype(int), kept), dtype=np.float32)
    data.obsm["protein_counts"].loc[is_raised, "P3"] *= 4
    return data


def test_the_planted_genes_and_protein_change_and_next_to_nothing_else(treated):
    table = lt.compare_expression(treated, label_key="cell_type")
    assert set(table.type) == {"type 1", "type 2"}
    assert set(table.contrast) == {"drug vs ctrl"}
    is_planted = (table.type == "type 1") & table.feature.isin([*treated.var_names[:10], "P3"])
    assert (table.fdr[is_planted] < 0.05).sum() >= 10
    assert table.log2_fold_change[is_planted].median() == pytest.approx(2, abs=0.2)
    assert (table.fdr[~is_planted] < 0.05).sum() <= 3
    assert len(lt.pl.volcanoes(table).axes) == 2


def test_expression_that_is_confounded_with_batch_is_said_to_be(treated):
    data = treated.copy()
    data.obs["batch"] = data.obs.condition
    with pytest.warns(lt.DataWarning, match="confounded with 'batch'"):
        lt.compare_expression(data, label_key="cell_type")
    with pytest.raises(lt.InputError, match="confounded"):
        lt.compare_expression(data, label_key="cell_type", covariates=["batch"])
    with pytest.raises(lt.InputError, match="No type has"):
        lt.compare_expression(treated, label_key="cell_type", min_cells=1000)


@pytest.mark.parametrize("n_covariates", [0, 2])
def test_fitting_all_genes_at_once_gives_pydeseq2s_own_results(monkeypatch, n_covariates):
    rng = np.random.default_rng(0)
    design = np.column_stack([np.ones(12), rng.random((12, n_covariates)), np.arange(12) % 2])
    means = np.exp(rng.normal(4, 1.5, 150) + np.outer(design[:, -1], rng.normal(0, 0.5, 150)))
    counts = pd.DataFrame(rng.poisson(means * rng.gamma(8, 1 / 8, means.shape)))
    ours = deseq.tested_by_deseq2(counts, design)
    monkeypatch.setattr(deseq, "AllGenesAtOnce", deseq.DefaultInference)
    theirs = deseq.tested_by_deseq2(counts, design)
    # With covariates, PyDESeq2's search leaves a tenth of the dispersions at its floor, short of their best likelihood.
    leeway = 3 if n_covariates else 1
    np.testing.assert_allclose(ours.log2_fold_change, theirs.log2_fold_change, atol=0.01 * leeway)
    assert np.median(np.abs(np.log(ours.p / theirs.p))) < 0.02 * leeway
    assert np.corrcoef(np.log(ours.p), np.log(theirs.p))[0, 1] > 0.99


def test_on_a_panel_a_cell_is_judged_against_its_sample():
    counts = np.full((200, 100), 20, np.float32)
    counts[:, 0] = np.repeat([100, 600], 100)
    counts[0, 0] = 600
    var = pd.DataFrame(index=["MT-CO1", *(f"g{number}" for number in range(99))])
    flags = quality(sparse.csr_matrix(counts), var, pd.RangeIndex(200), pd.Series(np.repeat(["a", "b"], 100)))
    assert list(np.flatnonzero(flags.low_quality)) == [0]


def test_states_of_doublets_and_of_damaged_cells_are_marked(cells):
    first, second = (cells[cells.obs.cell_type == name].X[:60] for name in ("type 1", "type 2"))
    # Half of each is as deep as one cell: a state between the two, and no doublet.
    between = np.random.default_rng(0).binomial((first + second).toarray().astype(int), 0.5)
    counts = sparse.vstack([cells.X, first + second, sparse.csr_matrix(between)], format="csr", dtype=np.float32)
    states = pd.Series([*cells.obs.cell_type, *["both"] * 60, *["between"] * 60])
    flags = quality(counts, cells.var, states.index).assign(low_quality=states == "type 5")
    doubts = doubts_about(states, flags, profiles_of(counts, states))
    assert doubts.to_dict() == {"type 5": "mostly damaged cells", "both": "doublets of type 1 and type 2"}
