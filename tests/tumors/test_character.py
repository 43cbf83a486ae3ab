import numpy as np
import pandas as pd
import pytest
import scipy

import latentome as lt
from inputs import KNOWN, read_omics, saved, several_omics

TABLES, TRUTH = several_omics()
GENES = KNOWN.symbol.tolist()


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    cohort = read_omics(tmp_path_factory.mktemp("omics"), TABLES)
    rng = np.random.default_rng(0)
    cohort.obs["age"] = (rng.normal(60, 8, 240) + 10 * (TRUTH == 0)).round()
    cohort.obs["stage"] = rng.choice(["Stage IIB", "Stage IV", "Stage I", "Stage IIA", "Stage X"], 240)
    return cohort


@pytest.fixture(scope="module")
def model(data):
    return lt.VQRIM().fit(data, omics=["mrna", "methylation"], n_genes=300)


@pytest.fixture(scope="module")
def analysis(model, data):
    differences = TABLES["mrna"].T.groupby(TRUTH == 0).mean().diff().iloc[1]
    sets = {"up": differences.nlargest(15).index, "down": differences.nsmallest(15).index}
    sets["flat"] = differences.abs().nsmallest(15).index
    return lt.analyse_cohort(model, data, is_training_data=True, gene_sets=sets)


@pytest.fixture(scope="module")
def name(analysis):
    """Of each planted subtype."""
    return pd.crosstab(TRUTH, analysis.calls.label).idxmax(axis=1)


def test_markers_are_high_and_low_in_each_omic_and_only_unfitted_ones_have_p(analysis, name):
    markers = analysis.markers
    assert markers.groupby("modality").p.count().gt(0).to_dict() == {"cnv": True, "methylation": False, "mrna": False}
    own = markers[(markers.subtype == name[0]) & (markers.modality == "mrna")].groupby("direction").first()
    differences = TABLES["mrna"].T.groupby(analysis.calls.label == name[0]).mean().diff().iloc[1]
    assert own.difference["high"] > 1.5 > -1.5 > own.difference["low"]
    np.testing.assert_allclose(own.difference, differences[own.feature], atol=1e-4)

    tested = markers.dropna(subset="p").iloc[0]
    values = TABLES["cnv"].loc[tested.feature.removeprefix("cnv:")]
    inside = analysis.calls.label == tested.subtype
    assert tested.p == pytest.approx(
        scipy.stats.mannwhitneyu(values[inside], values[~inside], use_continuity=False)[1], rel=1e-3
    )


def test_a_subtype_is_rich_in_what_was_planted_and_nothing_else(analysis, name):
    table = analysis.alterations
    rich = table[table.is_rich & (table.fdr < 0.01)]
    expected = {(name[0], f"mutations:{GENES[0]}", "mutation")} | {
        (name[1], f"cnv:{gene}", "gain") for gene in GENES[:10]
    }
    assert set(rich[["subtype", "feature", "change"]].itertuples(index=False, name=None)) == expected
    assert rich.leader.nunique() == 2

    row = rich[rich.change == "mutation"].iloc[0]
    counts = pd.crosstab(analysis.calls.label == name[0], TABLES["mutations"].iloc[0])
    assert row.p == pytest.approx(scipy.stats.fisher_exact(counts, alternative="greater")[1], rel=1e-6, abs=0)
    assert row.inside == pytest.approx(counts.iloc[1, 1] / counts.iloc[1].sum())
    assert analysis.oncoprint.marks.loc[GENES[0], "mutation"].sum() == TABLES["mutations"].iloc[0].sum()
    assert f"{GENES[0]} mutation" in [label.get_text() for label in lt.pl.oncoprint(analysis).axes[0].get_yticklabels()]


def test_shuffled_alterations_enrich_nothing(model, data):
    data = data.copy()
    is_altered = data.var.modality.isin(["cnv", "mutations"]).to_numpy()
    data.X[:, is_altered] = np.random.default_rng(0).permutation(data.X[:, is_altered])
    assert not lt.analyse_cohort(model, data, is_training_data=True).alterations.is_rich.any()


def test_fitted_alterations_get_no_p(data):
    analysis = lt.analyse_cohort(lt.VQRIM().fit(data), data, is_training_data=True)
    assert analysis.alterations.is_rich.any()
    assert analysis.alterations[["p", "fdr"]].isna().all(axis=None)
    assert analysis.clinical_table.set_index("feature").p.isna()["number of mutated genes"]


def test_gene_sets_are_found_in_their_direction_and_scored(analysis, name):
    enriched = analysis.enrichment.query("fdr < 0.05 and subtype == @name[0]")
    assert set(zip(enriched.gene_set, enriched.direction, strict=True)) == {("up", "high"), ("down", "low")}
    scores = analysis.gene_set_scores
    assert scores.up[TRUTH == 0].min() > scores.up[TRUTH != 0].max()
    differences = TABLES["mrna"].T.groupby(TRUTH == 0).mean().diff().iloc[1]
    ranks = (TABLES["mrna"].rank() - 0.5) / 200 - 0.5
    np.testing.assert_allclose(scores.up, ranks.loc[differences.nlargest(15).index].mean(), atol=1e-3)


def test_random_sets_of_expressed_genes_are_not_enriched():
    cohort = lt.simulate_cohort(n_patients=100, n_genes=8000, shares=(0.6, 0.4))
    rng = np.random.default_rng(0)
    cohort.X[:, 1500:] = rng.poisson(0.05, (100, 6500))
    sets = {f"set {number}": rng.choice(cohort.var_names[:1500], 80, replace=False) for number in range(300)}
    analysis = lt.analyse_cohort(lt.VQRIM().fit(cohort), cohort, is_training_data=True, gene_sets=sets, endpoint="none")
    assert analysis.enrichment.fdr.min() > 0.05
    assert analysis.enrichment.fold.mean() == pytest.approx(1, abs=0.1)


def test_the_clinical_table(analysis, data, name):
    table = analysis.clinical_table.set_index(["feature", "level"])
    inside = analysis.calls.label == name[0]
    assert table.loc[("age", "median (quartiles)"), name[0]].startswith(f"{data.obs.age[inside].median():g} (")
    assert table.p["age"].iloc[0] < 1e-6 < 0.01 < table.p["stage"].iloc[0]
    assert list(table.loc["stage"].index) == ["Stage I", "Stage II", "Stage IV", "missing"]
    stages = data.obs.stage[inside & (data.obs.stage != "Stage X")].str.contains("II")
    assert table.loc[("stage", "Stage II"), name[0]] == f"{stages.sum()} ({stages.mean():.0%})"


def test_the_commands_fit_some_omics_and_describe_with_the_rest(latentome, tmp_path):
    tables = TABLES | {"methylation": TABLES["methylation"].iloc[:, :200]}
    options = [f"--omic={kind}={saved(tmp_path, tables[kind], f'{kind}.csv')}" for kind in ("methylation", "mutations")]
    assert latentome("tumors", "fit", *options, "--fit-omics", "methylation", "-o", tmp_path / "fit") == 0
    assert len(pd.read_csv(tmp_path / "fit/subtypes.csv")) == 200
    assert pd.read_csv(tmp_path / "fit/alterations.csv").nsmallest(1, "p").feature.item() == f"mutations:{GENES[0]}"
    assert (tmp_path / "fit/figures/oncoprint.pdf").exists()
    assert f"{GENES[0]} mutation" in (tmp_path / "fit/report.html").read_text()
    assert "methylation.csv" in (tmp_path / "fit/run.json").read_text().partition("input_sha256")[2]

    assert latentome("predict", tmp_path / "fit/model", options[0], "-o", tmp_path / "again") == 0
    first, second = (pd.read_csv(tmp_path / folder / "subtypes.csv").label for folder in ("fit", "again"))
    assert (first == second).mean() > 0.98
