"""Patients that were measured elsewhere: alone, as a cohort that is adapted to or centred, and by a panel."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

import latentome as lt
from latentome.cli import main

pytestmark = pytest.mark.usefixtures("quiet")


@pytest.fixture(scope="module")
def everyone():
    return lt.simulate_cohort(n_patients=700, n_genes=800, shares=(0.5, 0.3, 0.2))


@pytest.fixture(scope="module")
def model(everyone):
    training = everyone[:300].copy()
    found = lt.VQRIM().fit(training)
    truth = pd.crosstab(found.predict_labels(training).label, training.obs.subtype).idxmax(axis=1)
    return found.rename(truth.to_dict()).remember_survival(training)


@pytest.fixture
def new(everyone):
    return everyone[300:].copy()


def changed(data, change):
    return anndata.AnnData(np.asarray(change(data.X), np.float32), data.obs, data.var)


def as_array(values):
    """A compressed range, and an offset and a gain for each probe."""
    rng = np.random.default_rng(1)
    gains = rng.uniform(0.3, 0.8, values.shape[1])
    return gains * (values - 9) + rng.normal(6, 0.6, values.shape[1]) + rng.normal(0, 0.15, values.shape)


def as_ratios(values):
    return values - values[:5].mean(axis=0)


def shuffled(values):
    return np.random.default_rng(0).permuted(values, axis=0)


def of_types(data, counts):
    return data[
        np.concatenate([np.flatnonzero(data.obs.subtype == f"planted {k}")[:n] for k, n in counts.items()])
    ].copy()


def accuracy(model, data):
    calls = model.predict_labels(data)
    return (calls.familiar & (calls.label.astype(str) == data.obs.subtype.astype(str))).mean()


@pytest.mark.parametrize("change", [as_array, as_ratios, np.exp2, lambda x: x * np.log(2), lambda x: x * np.log10(2)])
def test_one_patient_is_called_from_any_unit_or_platform(model, new, change):
    query = changed(new[:60], change)
    assert accuracy(model, query) > 0.93
    assert model.call(query).prepared.is_by_ranks.mean() > 0.9
    pd.testing.assert_frame_equal(
        model.predict_labels(query[[7]].copy()), model.predict_labels(query).iloc[[7]], atol=1e-4
    )


def test_ranks_give_one_answer_in_every_unit_and_say_that_they_were_used(model, new):
    with pytest.warns(lt.DataWarning, match="ranks of their genes"):
        unlogged = model.predict_label_probabilities(changed(new[:20], np.exp2))
    pd.testing.assert_frame_equal(
        unlogged, model.predict_label_probabilities(changed(new[:20], lambda x: x**3)), atol=1e-4
    )


def test_confidence_falls_with_fewer_genes_and_stays_honest(model, new):
    arrays = changed(new[:100], as_array)
    rng = np.random.default_rng(0)
    stated = []
    for n_genes in (800, 120, 30):
        # All patients share a gene's offset, so confidence can hold only over several choices of genes.
        calls = pd.concat(model.predict_labels(arrays[:, rng.permutation(800)[:n_genes]].copy()) for _ in range(8))
        stated.append(calls.confidence.mean())
        assert stated[-1] < (calls.label.astype(str) == new.obs.subtype[calls.index]).mean() + 0.1
    assert stated[0] > stated[1] > stated[2]
    assert stated[2] < 0.75
    with pytest.raises(lt.InputError, match="only 12 of"):
        model.predict_labels(arrays[:, :12].copy())


@pytest.mark.parametrize("change", [shuffled, np.ones_like])
def test_noise_and_a_constant_get_no_confident_call(model, new, change):
    calls = model.predict_labels(changed(new[:100], change))
    assert (calls.familiar & (calls.confidence > 0.7)).mean() < 0.05


def test_adapting_estimates_the_mix_and_is_saved(model, new, tmp_path):
    reversed_mix = changed(of_types(new, {1: 20, 2: 40, 3: 70}), as_array)
    model.adapt(reversed_mix).save(tmp_path / "adapted")
    adapted = lt.load(tmp_path / "adapted")
    assert accuracy(adapted, reversed_mix) > 0.93
    # Plain standardising would have put the cohort's mean at the training cohort's.
    usual = model.prepare(of_types(new, {1: 20, 2: 40, 3: 70})).scores[:, :8].mean(axis=0)
    assert np.linalg.norm(adapted.prepare(reversed_mix).scores[:, :8].mean(axis=0) - usual) < np.linalg.norm(usual) / 2


@pytest.mark.parametrize("seed", range(3))
def test_an_ordinary_cohort_is_not_refused_for_the_noise_of_a_small_training_cohort(seed):
    data = lt.simulate_cohort(n_patients=260, n_genes=400, seed=seed)
    model = lt.VQRIM().fit(data[:140].copy())
    arrays = changed(data[140:], as_array)
    usual = model.predict_labels(data[140:].copy()).label
    assert (model.adapt(arrays).predict_labels(arrays).label == usual).mean() > 0.9


def test_the_mix_does_not_run_away_on_a_noisy_platform(model, new):
    noisy = changed(new, lambda x: as_array(x + np.random.default_rng(2).normal(0, 3, x.shape)))
    shares = model.adapt(noisy).predict_labels(noisy).label.value_counts(normalize=True).sort_index()
    np.testing.assert_allclose(shares, new.obs.subtype.value_counts(normalize=True)[shares.index], atol=0.06)


def test_adapting_to_the_models_own_platform_changes_nothing(model, new):
    selected = of_types(new, {3: 60})
    pd.testing.assert_frame_equal(model.adapt(selected).predict_labels(selected), model.predict_labels(selected))


@pytest.mark.parametrize("kind", ["one subtype", "another cancer", "noise"])
def test_adapting_is_refused_where_the_mix_cannot_be_told(model, new, kind):
    query = {
        "one subtype": of_types(new, {3: 60}),
        "another cancer": lt.simulate_cohort(n_patients=100, n_genes=800, seed=5),
        "noise": changed(new, shuffled),
    }[kind]
    with pytest.raises(lt.InputError, match="cannot be adapted"):
        model.adapt(changed(query, as_array))


def test_foreign_tumours_within_an_adapted_cohort_stay_unassigned(model, new):
    new.X[:40] = lt.simulate_cohort(n_patients=40, n_genes=800, seed=5).X
    arrays = changed(new, as_array)
    familiar = model.adapt(arrays[10:].copy()).predict_labels(arrays).familiar
    assert not familiar[:40].any()
    assert familiar[40:].mean() > 0.9


@pytest.mark.parametrize("centred", [zscore, lambda x: x - np.median(x, axis=0)])
def test_a_cohort_that_was_centred_within_itself_is_called_only_at_a_usual_mix(model, new, centred):
    assert accuracy(model, changed(new, centred)) > 0.93
    with pytest.raises(lt.InputError, match="before centring"):
        model.predict_labels(changed(of_types(new, {3: 60}), centred))
    with pytest.raises(lt.InputError, match="too few to restore"):
        model.predict_labels(changed(new[:9], centred))


def test_z_scores_of_another_mix_are_refused_until_adapted():
    weak = lt.simulate_cohort(n_patients=900, n_genes=800, shares=(0.85, 0.15), effect=1.2)
    model = lt.VQRIM(n_subtypes=2).fit(changed(weak[:300], zscore), anchors_key="subtype")
    query = changed(of_types(weak[300:], {1: 40, 2: 80}), zscore)
    with pytest.raises(lt.InputError, match="another mix"):
        model.predict_labels(query)
    assert accuracy(model.adapt(query), query) > 0.85


@pytest.mark.parametrize("n_patients", [24, 60])
def test_a_models_own_z_scores_are_never_refused(n_patients):
    data = changed(lt.simulate_cohort(n_patients=n_patients, n_genes=300, shares=(1,)), zscore)
    model = lt.VQRIM(n_subtypes=4).fit(data)
    assert list(model.predict_labels(data).label.value_counts(sort=False)) == list(model.subtypes.patients)


def analysed(model, data):
    return lt.analyse_cohort(model, data, is_training_data=False)


def test_subtypes_replicate_on_another_platform_and_survival_ranks_them_alike(model, new):
    found = analysed(model, changed(new, as_array))
    assert set(found.replication.verdict) == {"replicates"}
    assert found.survival_order.p < 0.001
    assert list(found.survival_order.risks.here.sort_values().index) == ["planted 1", "planted 2", "planted 3"]


def test_survival_in_another_order_does_not_pass(model, new):
    new.obs["os_days"] *= np.where(new.obs.subtype == "planted 1", 0.05, 1)
    assert analysed(model, new).survival_order.p > 0.95


def test_a_subtype_that_a_selected_cohort_lacks_has_too_few_to_tell(model, new):
    verdicts = analysed(model, changed(of_types(new, {1: 80, 2: 60, 3: 4}), as_array)).replication.verdict
    assert verdicts.sort_index().tolist() == ["replicates", "replicates", "too few to tell"]


def test_a_cancer_that_shares_only_gradients_does_not_replicate_and_loses_its_calls(model, everyone):
    related = lt.simulate_cohort(n_patients=700, n_genes=800, shares=(0.5, 0.3, 0.2), effect=0)[300:]
    found = analysed(model, changed(related, as_array))
    assert "replicates" not in set(found.replication.verdict)
    assert (found.calls.label == "unassigned").all()


def test_noise_does_not_replicate(model, new):
    assert set(analysed(model, changed(new, shuffled)).replication.verdict) == {"does not replicate"}


def test_shares_are_not_given_after_adapting(model, new):
    arrays = changed(new[:100], as_array)
    assert analysed(model.adapt(arrays), arrays).replication.share.isna().all()


def test_a_panel_is_saved_as_a_model_that_needs_only_its_genes(model, everyone, new, tmp_path, capsys):
    model.save(tmp_path / "full")
    everyone[:300].to_df().T.to_csv(tmp_path / "training.csv")
    with pytest.raises(SystemExit, match="0"):
        main(
            [
                "tumors",
                "panel",
                *(str(tmp_path / name) for name in ("full", "training.csv")),
                "--genes",
                "30",
                "-o",
                str(tmp_path / "panel"),
            ]
        )
    assert "a panel of 30 genes agrees" in capsys.readouterr().out
    genes = pd.read_csv(tmp_path / "panel" / "panel.csv").gene
    stated = pd.read_csv(tmp_path / "panel" / "panel_agreement.csv").agreement[0]

    new[:, genes].to_df().T.to_csv(tmp_path / "new.csv")
    with pytest.raises(SystemExit, match="0"):
        main(["predict", str(tmp_path / "panel" / "model"), str(tmp_path / "new.csv"), "-o", str(tmp_path / "out")])
    calls = pd.read_csv(tmp_path / "out" / "subtypes.csv", index_col=0)
    agreement = (calls.best_label == model.predict_labels(new).label.astype(str)).mean()
    assert len(genes) == 30
    assert agreement > 0.95
    assert agreement == pytest.approx(stated, abs=0.03)
    assert accuracy(lt.load(tmp_path / "panel" / "model"), changed(new[:, genes], np.exp2)) > 0.85


def test_a_panel_of_slices_of_noise_is_not_flattered():
    noise = anndata.AnnData(np.random.default_rng(0).normal(9, 1, (120, 600)).astype(np.float32))
    panel = lt.reduce_to_panel(lt.VQRIM(n_subtypes=2).fit(noise), noise, n_genes=20)
    assert panel.agreement.agreement["all"] < 0.75
    assert (panel.model.predict_labels(noise).label == panel.calls.label).mean() > 0.85


@pytest.mark.parametrize(
    ("rows", "n_genes", "message"), [(300, 5, "n_genes"), (300, 900, "only 800"), (30, 50, "40 patients")]
)
def test_an_impossible_panel_is_refused(model, everyone, rows, n_genes, message):
    with pytest.raises(lt.InputError, match=message):
        lt.reduce_to_panel(model, everyone[:rows].copy(), n_genes=n_genes)
