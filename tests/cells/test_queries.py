import numpy as np
import pandas as pd
import pytest

import latentome as lt


def test_a_type_that_the_reference_lacks_is_a_new_population(cells, new_cells):
    model = lt.SISUA().fit(cells[cells.obs.cell_type != "type 4"].copy(), labels_key="cell_type")
    query = new_cells.copy()
    model.annotate(query)
    is_new = query.obs.cell_type == "type 4"
    assert (query.obs.latentome_label[is_new] == "unassigned").mean() > 0.95
    assert (query.obs.latentome_label[~is_new] == "unassigned").mean() < 0.02
    found = query.uns["latentome_new_populations"]
    assert list(found.cells) == pytest.approx([is_new.sum()], rel=0.1)
    means = query.to_df().groupby(is_new).mean()
    assert (means.loc[True] > 2 * means.loc[False])[found.genes.iloc[0].split(", ")[:5]].all()

    familiar = query[~is_new].copy()
    model.annotate(familiar)
    assert "latentome_new_populations" not in familiar.uns
    assert "latentome_population" not in familiar.obs


def test_training_cells_are_never_unfamiliar_and_given_labels_stand(sisua, cells):
    data = cells.copy()
    given = data.obs.cell_type.astype(object)
    given.iloc[:30] = np.where(given.iloc[:30] == "type 1", "type 2", "type 1")
    given.iloc[30:200] = "unknown"
    data.obs = data.obs.assign(own=given, sample=np.arange(data.n_obs) % 2)
    analysis = lt.analyse_cells(sisua, data, is_training_data=True, labels_key="own", unlabeled="unknown")
    assert analysis.cells.familiar.all()
    assert (analysis.cells.type.astype(object) == given)[given != "unknown"].all()
    assert (analysis.cells.type.astype(object) == cells.obs.cell_type.astype(object))[30:200].mean() > 0.95
    assert analysis.samples.cell_counts.sum().to_dict() == analysis.cells.type.value_counts().to_dict()
    assert set(data.obs_names[:30]) <= set(analysis.label_check.disagreements.index)


def test_predict_judges_the_query_and_not_the_training_run(sisua, new_cells, latentome, tmp_path):
    sisua.save(tmp_path / "model")
    shuffled = new_cells[:400].copy()
    order = np.random.default_rng(0).permutation(400)
    shuffled.obsm["protein_counts"] = shuffled.obsm["protein_counts"].iloc[order].set_axis(shuffled.obs_names)
    shuffled.obs["cell_type"] = shuffled.obs.cell_type.to_numpy()[order]
    bare = new_cells[:400].copy()
    del bare.obsm["protein_counts"]

    def report(name, query, *options):
        query.write_h5ad(tmp_path / f"{name}.h5ad")
        assert latentome("predict", tmp_path / "model", tmp_path / f"{name}.h5ad", "-o", tmp_path / name, *options) == 0
        return (tmp_path / name / "report.html").read_text()

    assert "7 of 8 proteins are predicted well" in report("true", new_cells[:400].copy(), "--labels-key", "cell_type")
    assert pd.read_csv(tmp_path / "true/protein_reliability.csv").coverage_here.between(0.78, 0.98).all()
    assert "0 of 8 proteins are predicted well" in report("shuffled", shuffled, "--labels-key", "cell_type")
    assert len(pd.read_csv(tmp_path / "true/label_disagreements.csv")) < 20
    assert len(pd.read_csv(tmp_path / "shuffled/label_disagreements.csv")) > 250
    text = report("bare", bare)
    assert text.count("could not be checked") == 2
    assert "predicted well" not in text


def test_a_query_lands_on_the_references_map(sisua, cells, new_cells, tmp_path):
    sisua.save(tmp_path / "plain")
    lt.load(tmp_path / "plain").fit_map(cells).save(tmp_path / "model")
    model = lt.load(tmp_path / "model")
    reference, query, few = cells.copy(), new_cells.copy(), new_cells[:3].copy()
    query.obsm["X_tsne"] = np.zeros((query.n_obs, 2))
    for data in (reference, query, few):
        model.annotate(data)
    centres = pd.DataFrame(reference.obsm["X_tsne"]).groupby(reference.obs.cell_type.to_numpy(str)).mean()
    distances = np.linalg.norm(query.obsm["X_latentome_map"][:, None] - centres.to_numpy(), axis=2)
    assert (centres.index[distances.argmin(axis=1)] == query.obs.cell_type.to_numpy(str)).mean() > 0.95
    np.testing.assert_allclose(few.obsm["X_latentome_map"], query.obsm["X_latentome_map"][:3], atol=0.02)
    assert not query.obsm["X_tsne"].any()
    assert lt.pl.cell_map(query, "gene3").axes[0].get_title() == "gene3"


def test_a_dot_plot_shows_the_share_of_cells_that_have_a_gene(cells):
    dots = lt.pl.dot_plot(cells, ["gene1", "gene2"], label_key="cell_type").axes[0].collections[0]
    shares = (cells.to_df()[["gene1", "gene2"]] > 0).groupby(cells.obs.cell_type, observed=True).mean().to_numpy()
    np.testing.assert_allclose(dots.get_sizes() / dots.get_sizes().max(), shares.ravel() / shares.max(), rtol=1e-5)


@pytest.mark.parametrize("spelling", [str.upper, str.title], ids=["human", "mouse"])
def test_names_are_suggested_only_with_evidence(spelling):
    genes = ["CD3D", "CD3E", "CD2", "GNLY", "NKG7", "KLRD1", "MS4A1", "CD79A", "CD79B", "ACTB"]
    means = {"t": [3] * 6 + [0] * 3, "nk": [0] * 3 + [4] * 3 + [0] * 3, "b": [0] * 6 + [3] * 3, "other": [0.01] * 9}
    counts = np.random.default_rng(0).poisson(np.repeat([[*own, 2000] for own in means.values()], 50, axis=0))
    data = type(lt.simulate_cells(n_cells=5))(counts.astype(np.float32), var=pd.DataFrame(index=map(spelling, genes)))
    data.obs["cluster"] = np.repeat(list(means), 50)
    table = lt.suggest_names(data, label_key="cluster")
    assert table.suggested_name.dropna().to_dict() == {"t": "T cell", "nk": "NK cell", "b": "B cell"}
    assert set(table.evidence["b"].upper().split(", ")) == {"MS4A1", "CD79A", "CD79B"}
    own = lt.suggest_names(data, label_key="cluster", markers={"mine": ["CD79A"]})
    assert own.suggested_name.dropna().to_dict() == {"b": "mine"}
    with pytest.raises(lt.InputError, match="none of the markers"):
        lt.suggest_names(data, label_key="cluster", markers={"mine": ["INS"]})

    # Two B cells among the others hold enough of their genes to pass for the whole group.
    data.X[150:152, 6:9] = 60
    assert pd.isna(lt.suggest_names(data, label_key="cluster").suggested_name["other"])


def test_a_table_of_markers_is_read_as_people_type_it(tmp_path):
    from latentome.io.text.marker_tables import read_markers

    (tmp_path / "markers.csv").write_text('Cell type;Genes\nT;"CD3D, CD3E"\n;CD2\nNK;GNLY\nnk;-CD3D\n')
    assert read_markers(tmp_path / "markers.csv") == {"T": ["CD3D", "CD3E", "CD2"], "NK": ["GNLY", "-CD3D"]}
