"""The results that Python users get, which are those that the commands write."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import latentome as lt
from latentome.tumors.preparation.features import Preparation


def test_the_cohorts_tables_are_those_of_its_analysis(files, tumors_out):
    cohort = lt.read_cohort(files / "mrna.tsv", clinical=files / "clinical.csv")
    before = cohort.copy()
    analysis = lt.analyse_cohort(lt.load(tumors_out / "model"), cohort, is_training_data=True, covariates=["age"])
    assert list(analysis.calls.label) == list(pd.read_csv(tumors_out / "subtypes.csv").label)
    assert list(analysis.markers.feature) == list(pd.read_csv(tumors_out / "markers.csv").feature)
    hazards = pd.read_csv(tumors_out / "survival_hazards.csv")
    np.testing.assert_allclose(analysis.survival.hazards.hazard_ratio, hazards.hazard_ratio, rtol=1e-3)
    assert analysis.agreement.ami > 0.95
    assert analysis.artefacts["C"] == ["site"]
    assert analysis.replication is None
    assert cohort.obs.equals(before.obs)
    with pytest.raises(dataclasses.FrozenInstanceError):
        analysis.markers = None


def test_a_cohort_is_prepared_once(latentome, files, tumors_out, tmp_path, monkeypatch):
    cohorts = []
    apply = Preparation.apply
    monkeypatch.setattr(
        Preparation, "apply", lambda self, cohort, **options: cohorts.append(cohort) or apply(self, cohort, **options)
    )
    assert latentome("predict", tumors_out / "model", files / "mrna.tsv", "-o", tmp_path / "out") == 0
    assert len(cohorts) == 1


def test_anchors_are_checked_after_renaming(cohort):
    data = cohort.copy()
    data.obs["trusted"] = data.obs.subtype.where((data.obs.subtype == "planted 2") & (np.arange(data.n_obs) % 3 == 0))
    model = lt.VQRIM().fit(data, anchors_key="trusted").rename({"planted 2": "basal"})
    analysis = lt.analyse_cohort(model, data, is_training_data=True, endpoint="none")
    assert set(analysis.held_out_anchors.calls) == {"basal"}
    assert analysis.held_out_anchors.accuracy == 1
    assert list(model.subtypes.index) == ["basal", "A", "B"]


def test_two_anchors_are_too_few_to_hold_any_out(cohort):
    data = cohort.copy()
    data.obs["trusted"] = data.obs.subtype[data.obs.subtype == "planted 2"][:2]
    model = lt.VQRIM().fit(data, anchors_key="trusted")
    assert lt.analyse_cohort(model, data, is_training_data=True, endpoint="none").held_out_anchors is None


def test_the_analysis_of_cells_reads_a_layer_and_leaves_them_alone(sisua, new_cells):
    query = new_cells[:300].copy()
    query.obs["sample"] = np.resize(["s1", "s2"], 300)
    query.layers["umis"] = query.X
    query.X = query.X.log1p()
    analysis = lt.analyse_cells(sisua, query, is_training_data=False, layer="umis")
    assert not query.obs.filter(like="latentome").size
    assert (analysis.cells.best_label.astype(str) == query.obs.cell_type.astype(str)).mean() > 0.97
    assert analysis.samples.pseudobulk.to_numpy().sum() == query.layers["umis"].sum()
    assert list(analysis.samples.cell_counts.sum(axis=1)) == [150, 150]
    assert analysis.proteins.here.correlation[:-1].min() > 0.8 > 0.3 > analysis.proteins.here.correlation.iloc[-1]

    with pytest.raises(lt.InputError, match="same order"):
        analysis.annotate(query[::-1].copy())
    analysis.annotate(query)
    assert query.obs.latentome_label.equals(analysis.cells.label)


def test_figures_are_drawn_from_a_model_and_its_data(cells_out, vqrim, cohort):
    model = lt.load(cells_out / "model")
    cells = lt.read_cells(cells_out / "cells.h5ad")[:200].copy()
    model.annotate(cells)
    titled = {
        "CD3": lt.pl.cell_map(cells, "CD3"),
        "TCR a/b": lt.pl.protein_gates(model, cells, ["TCR a/b"]),
        "subtypes found": lt.pl.patient_map(vqrim, cohort, "subtype"),
    }
    for title, figure in titled.items():
        assert any(title in figure.axes[0].get_title(place) for place in ("left", "center"))
    assert lt.pl.consensus_matrix(vqrim, cohort).axes[0].images[0].get_array().shape == (200, 200)
    assert lt.pl.marker_heatmap(vqrim, cohort, ["age"]).axes[0].images[0].get_array().shape == (2, 200, 3)
    assert lt.pl.label_confusion(model).axes[0].images[0].get_array().shape == (3, 3)
    others = [
        lt.pl.marker_agreement(model, cells),
        lt.pl.protein_reliability(model),
        lt.pl.training_curve(model),
        lt.pl.k_evidence(vqrim),
        lt.pl.uncertain_calls(vqrim, cohort),
    ]
    assert all(isinstance(figure, Figure) and figure.axes[0].has_data() for figure in others)


def test_a_model_says_what_it_holds(sisua, vqrim):
    assert repr(lt.SISUA(preset="scvi", n_latent=5)) == "SISUA(preset='scvi', n_latent=5, seed=0)\n  not fitted"
    assert "genes (200): gene1" in repr(sisua)
    assert "labels (5): type 1" in repr(sisua)
    assert "subtypes (3)" in repr(vqrim)
    assert "mirna features (60)" in repr(vqrim)


def test_a_warning_points_at_the_callers_line(sisua, new_cells):
    fewer_genes = new_cells[:10, :150].copy()
    with pytest.warns(lt.DataWarning, match="lacks 50") as caught:
        sisua.predict_labels(fewer_genes)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_column_that_nearly_equals_a_subtype_is_found_whatever_its_name(cohort):
    data = cohort.copy()
    model = lt.VQRIM().fit(data)
    inside = (model.predict_labels(data).label == "B").to_numpy()
    rng = np.random.default_rng(0)
    nearly = inside ^ (rng.random(data.n_obs) < 0.02)
    data.obs["hospital"] = np.where(nearly, rng.choice(["north", "east"], data.n_obs), "south")
    data.obs["fixation"] = np.where(nearly, "FFPE", None)
    data.obs["years in the freezer"] = rng.normal(5 * inside)
    data.obs["smoker"] = inside ^ (rng.random(data.n_obs) < 0.25)
    data.obs["record"] = [f"r{row}" for row in range(data.n_obs)]
    analysis = lt.analyse_cohort(model, data, is_training_data=True)
    assert analysis.look_alikes == {"B": ["hospital", "fixation", "years in the freezer"]}
