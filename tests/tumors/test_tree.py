"""The tree of subtypes: what supports its divisions, and changing its cut."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_ind
from sklearn.metrics import adjusted_rand_score

import latentome as lt
from latentome.cli import main


def shifted(data, places, seed, size=1.0):
    data.X += size * np.outer(places, np.random.default_rng(seed).normal(0, 1, data.n_vars))


@pytest.fixture(scope="module")
def nested():
    """Two families far apart, each of two subtypes that differ in other genes."""
    data = lt.simulate_cohort(n_patients=240, n_genes=400, shares=(1,))
    family = np.arange(240) % 2
    member = np.arange(240) % 6 < 2
    shifted(data, family, 1, 3)
    shifted(data, family * member, 2, 0.8)
    shifted(data, (1 - family) * member, 3, 0.8)
    data.obs["family"] = family
    data.obs["subtype"] = [f"{one} {other}" for one, other in zip(family, member, strict=True)]
    return data


@pytest.fixture(scope="module")
def model(nested):
    return lt.VQRIM().fit(nested[:180].copy())


@pytest.fixture(scope="module")
def continuum():
    data = lt.simulate_cohort(n_patients=300, n_genes=400, shares=(1,))
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 300)
    shifted(data, np.cos(angles), 1)
    shifted(data, np.sin(angles), 2)
    return data


def labels(model, data):
    return model.predict_labels(data).label.astype(str)


def test_new_patients_are_placed_at_every_level(model, nested):
    new = nested[180:].copy()
    levels = model.predict_levels(new)
    assert adjusted_rand_score(new.obs.family, levels[2]) == 1
    assert adjusted_rand_score(new.obs.subtype, levels[4]) == 1
    for k in levels:
        assert (labels(model.cut(k), new) == levels[k].astype(str)).all()
    for k in levels.columns[1:]:
        assert (levels.groupby(k, observed=True)[k - 1].nunique() == 1).all()


def test_the_default_cut_takes_the_gaps_and_no_more(model):
    tree = model.tree
    assert sorted(tree.called.dropna()) == list("ABCD")
    assert set(tree.support[tree.level.isin([1, 2])]) == {"gap"}
    assert set(tree.support[tree.level > 2]) == {"unconfirmed"}
    assert tree.patients["all"] == 180
    children = tree.groupby("parent").patients.sum()
    assert (children == tree.patients[children.index]).all()
    assert tree.patients.min() >= 5


def test_a_split_changes_only_its_class_and_a_merge_undoes_it(model, nested):
    before = labels(model, nested)
    finer = model.split("A")
    after = labels(finer, nested)
    assert set(after[before == "A"]) == {"A.1", "A.2"}
    assert after[before != "A"].equals(before[before != "A"])
    pd.testing.assert_frame_equal(
        finer.merge(["A.1", "A.2"], name="A").predict_labels(nested), model.predict_labels(nested)
    )
    assert list(model.subtypes.index) == list("ABCD")


def test_any_classes_merge_and_the_cut_is_saved(model, nested, tmp_path):
    model.merge(["B", "C"], name="luminal").save(tmp_path / "model")
    merged = lt.load(tmp_path / "model")
    assert labels(merged, nested).equals(labels(model, nested).replace(["B", "C"], "luminal"))
    assert merged.subtypes.patients["luminal"] == model.subtypes.patients[["B", "C"]].sum()
    together = model.predict_label_probabilities(nested)[["B", "C"]].sum(axis=1)
    assert np.allclose(merged.predict_label_probabilities(nested).luminal, together)
    for undone in (merged.split("luminal"), merged.cut()):
        assert labels(undone, nested).equals(labels(model, nested))


@pytest.mark.parametrize("k", [2, 4, 9])
def test_any_cut_has_the_training_patients_effects_and_the_likeliest_label(model, nested, k):
    cut = model.cut(k)
    called = cut.call(nested[:180].copy())
    codes = called.table.label.cat.codes.to_numpy(int)
    assert list(np.bincount(codes)) == list(cut.subtypes.patients)
    for code, effects in enumerate(cut.fitted.effects):
        inside, outside = (called.prepared.features[rows] for rows in (codes == code, codes != code))
        cohens_d = ttest_ind(inside, outside).statistic * np.sqrt(1 / len(inside) + 1 / len(outside))
        assert np.allclose(effects, cohens_d, atol=1e-3)
    assert np.allclose(called.probabilities.sum(axis=1), 1)


def test_a_new_name_passes_to_the_classes_below(model):
    assert list(model.rename({"A": "basal"}).split("basal").subtypes.index[:2]) == ["basal.1", "basal.2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.cut(500), "no cut into 500"),
        (lambda model: model.cut(0), "n_classes"),
        (lambda model: model.split("Z"), "no class Z"),
        (lambda model: model.merge(["A", "A"]), "at least two"),
        (lambda model: model.merge(["A", "B"], name="C"), "name of its own"),
        (lambda model: model.rename({"B": "A.1"}), "name of its own"),
        (lambda model: model.split(model.tree.index[-1]), "no class"),
        (lambda model: model.cut(max(model.fitted.tree.cuts)).split(model.tree.index[-1]), "tree ends"),
    ],
)
def test_an_impossible_change_is_refused(model, change, message):
    with pytest.raises(lt.InputError, match=message):
        change(model)


def test_the_command_changes_a_saved_model_only_when_asked_and_able(model, tmp_path, capsys):
    folder = tmp_path / "model"
    model.save(folder)

    def classes_after(*options):
        with pytest.raises(SystemExit) as stopped:
            main(["tree", str(folder), *options])
        return stopped.value.code, list(lt.load(folder).subtypes.index)

    assert classes_after() == (0, list("ABCD"))
    assert "gap" in capsys.readouterr().out
    assert classes_after("--split", "A", "--merge", "B,Z") == (2, list("ABCD"))
    assert classes_after("--split", "A", "--merge", "B,C", "--name", "x") == (0, ["A.1", "A.2", "x", "D"])
    assert len(classes_after("--cut", "2")[1]) == 2
    assert classes_after("--reset") == (0, list("ABCD"))


@pytest.mark.parametrize("usual", [None, 7])
def test_a_continuum_is_sliced_by_the_preference_and_says_so(continuum, usual):
    model = lt.VQRIM(usual_subtypes=usual).fit(continuum)
    assert abs(len(model.subtypes) - (usual or 4)) <= 1
    assert model.subtypes.attrs["continuum"]
    assert "convention" in set(model.tree.support)
    evidence = model.evidence
    assert evidence.index[evidence.chosen] == (evidence.stability - evidence.penalty).idxmax() == len(model.subtypes)
    assert evidence.attrs["structure_p"] < 0.01


def test_confidence_in_the_slices_of_a_ring_is_what_refits_bear_out(continuum):
    calls = lt.VQRIM().fit(continuum).predict_labels(continuum)
    borne_out = []
    for seed in range(1, 6):
        part = continuum[np.random.default_rng(seed).random(300) < 0.8].copy()
        again = labels(lt.VQRIM(seed=seed).fit(part), continuum)
        borne_out.append(again.map(pd.crosstab(again, calls.label).idxmax(axis=1)) == calls.label.astype(str))
    # Some refits find no structure at all, so the mean of five has a standard error of about 0.15.
    assert calls.confidence.mean() == pytest.approx(np.mean(borne_out), abs=0.2)
    assert calls.confidence.mean() < 0.8


def test_calls_of_islands_are_sure(model, nested):
    assert model.predict_labels(nested).confidence.mean() > 0.98


def test_an_outlier_is_unassigned_and_no_subtype(nested):
    data = nested[:120].copy()
    data.X[:2] += np.random.default_rng(9).normal(0, 4, data.n_vars)
    with pytest.warns(UserWarning, match="Outliers take no part"):
        model = lt.VQRIM().fit(data)
    assert list(lt.analyse_cohort(model, data, is_training_data=True).calls.label[:2]) == ["unassigned"] * 2
    assert model.subtypes.patients.sum() == 118
    assert adjusted_rand_score(data.obs.subtype[2:], labels(model, data)[2:]) == 1


def test_noise_above_a_floor_does_not_hide_the_subtypes():
    rng = np.random.default_rng(0)
    data = lt.simulate_cohort(n_patients=90, n_genes=1000, shares=(1,))
    truth = np.arange(90) % 3
    intensities = rng.normal(-50, 200, data.shape)
    intensities[:, :30] += 900 * (truth[:, None] == np.arange(30) % 3)
    data.X = np.log2(intensities.clip(10)).astype(np.float32)
    assert adjusted_rand_score(truth, labels(lt.VQRIM().fit(data), data)) > 0.9
