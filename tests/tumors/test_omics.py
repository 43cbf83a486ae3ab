import lzma
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_mutual_info_score, adjusted_rand_score

import latentome as lt
from inputs import read_omics, several_omics

TABLES, TRUTH = several_omics(n_patients=330)


@pytest.fixture(scope="module")
def everyone(tmp_path_factory):
    return read_omics(tmp_path_factory.mktemp("omics"), TABLES)


@pytest.fixture
def training(everyone):
    return everyone[:240].copy()


@pytest.fixture
def new(everyone):
    return everyone[240:].copy()


@pytest.fixture(scope="module")
def model(everyone):
    return lt.VQRIM().fit(everyone[:240].copy())


def agreement(model, cohort):
    return adjusted_rand_score(TRUTH[cohort.obs_names], model.predict_labels(cohort).label)


def blanked(cohort, kinds, rows):
    cohort = cohort.copy()
    cohort.X[np.ix_(np.arange(cohort.n_obs)[rows], cohort.var.modality.isin(kinds))] = np.nan
    return cohort


def test_all_omics_find_what_mrna_alone_cannot(model, training, new):
    assert agreement(model, new) > 0.95
    assert model.predict_labels(new).familiar.mean() > 0.9
    assert agreement(lt.VQRIM().fit(training, omics=["mrna"]), new) < 0.65


def test_mrna_need_not_be_among_them(training, new):
    without = lt.VQRIM().fit(training[:, training.var.modality != "mrna"].copy())
    assert without.omics.index[0] == "methylation"
    assert agreement(without, new) > 0.95
    with pytest.raises(lt.InputError, match="needs methylation"):
        without.predict_labels(new[:, new.var.modality == "mrna"].copy())


def test_a_shuffled_omic_is_left_out_and_changes_nothing(training):
    data = training[:, training.var.modality.isin(["mrna", "methylation"])].copy()
    is_site = (data.var.modality == "methylation").to_numpy()
    data.X[:, is_site] = np.random.default_rng(0).permutation(data.X[:, is_site])
    with pytest.warns(lt.DataWarning, match="methylation shares no more"):
        spoilt = lt.VQRIM().fit(data)
    alone = lt.VQRIM().fit(data, omics=["mrna"])
    pd.testing.assert_frame_equal(spoilt.predict_labels(data), alone.predict_labels(data))


def test_shuffled_mrna_does_not_lead(training):
    is_gene = (training.var.modality == "mrna").to_numpy()
    training.X[:, is_gene] = np.random.default_rng(0).permutation(training.X[:, is_gene])
    with pytest.warns(lt.DataWarning, match="mRNA shares no more"):
        assert agreement(lt.VQRIM().fit(training), training) > 0.95


def test_an_omic_does_not_weigh_by_its_number_of_features(model, tmp_path):
    tables = {kind: table.iloc[:, :240] for kind, table in TABLES.items()}
    tables["cnv"] = pd.concat(tables["cnv"].add_suffix(f"-copy{number}", axis=0) for number in range(30))
    weights = lt.VQRIM().fit(read_omics(tmp_path, tables)).omics.weight
    np.testing.assert_allclose(weights, model.omics.weight, atol=0.02)


@pytest.mark.parametrize("kinds", [["mrna"], ["methylation"], ["mrna", "mutations", "cnv"]], ids=" ".join)
def test_who_lacks_what_is_no_subtype(training, new, kinds):
    data = blanked(training, kinds, slice(0, 100))
    fitted = lt.VQRIM().fit(data)
    labels = fitted.predict_labels(data).label
    assert adjusted_mutual_info_score(np.arange(240) < 100, labels) < 0.02
    assert agreement(fitted, new) > 0.9


def test_who_lacks_what_is_no_subtype_in_a_cohort_that_has_none():
    data = lt.simulate_cohort(n_patients=300, n_genes=300, n_mirnas=200, shares=(1,))
    data = blanked(blanked(data, ["mrna"], slice(0, 80)), ["mirna"], slice(80, 160))
    assert len(lt.VQRIM().fit(data).subtypes) == 1


def test_a_patient_who_lacks_the_telling_omics_gets_an_unsure_call(model, new):
    calls = model.predict_labels(blanked(new, ["methylation", "cnv"], slice(None)))
    is_told_by_mrna = TRUTH[new.obs_names] == 0
    assert calls.confidence[is_told_by_mrna].mean() > 0.9
    assert calls.confidence[~is_told_by_mrna].mean() < 0.7


def test_a_call_does_not_depend_on_what_other_patients_lack_or_have_mutated(model, new, tmp_path):
    data = blanked(blanked(new, ["mrna"], slice(0, 10)), ["methylation"], slice(5, 20))
    together = model.predict_labels(data)
    model.save(tmp_path / "model")
    for row in (0, 7, 15, 40):
        # As from one patient's MAF, which names only the genes that are mutated.
        alone = data[
            [row], (data.var.modality != "mutations") | (data.X[row] == 1) | (data.var_names == data.var_names[-1])
        ]
        calls = lt.load(tmp_path / "model").predict_labels(alone.copy())
        pd.testing.assert_frame_equal(calls, together.iloc[[row]], atol=1e-4)


def test_a_patient_with_no_omic_is_unassigned(model, new, quiet):
    assert not model.predict_labels(blanked(new, list(TABLES), [0])).familiar.iloc[0]


def test_m_values_get_the_calls_of_beta_values(model, new):
    expected = model.predict_labels(new)
    is_site = (new.var.modality == "methylation").to_numpy()
    new.X[:, is_site] = np.log2(new.X[:, is_site] / (1 - new.X[:, is_site]))
    pd.testing.assert_frame_equal(model.predict_labels(new), expected, atol=1e-3)


def test_genes_beyond_a_targeted_panel_are_not_taken_as_unmutated(model, new):
    genes = new.var_names[new.var.modality == "mutations"]
    with pytest.warns(lt.DataWarning, match="targeted panel"):
        panel = model.prepare(new[:, new.var_names.drop(genes[5:])].copy())
    is_beyond = pd.Index(model.fitted.features).isin(genes[5:])
    assert not panel.is_measured[is_beyond].any()
    # A list of three patients' mutations lacks most genes by chance.
    few = new[:3].copy()
    listed = few[:, (few.var.modality != "mutations") | few.X.any(axis=0)].copy()
    pd.testing.assert_frame_equal(model.predict_labels(listed), model.predict_labels(few))


def test_log_ratios_are_not_taken_for_calls(model, new):
    expected = model.predict_labels(blanked(new, ["cnv"], slice(None)))
    new.X[:, new.var.modality == "cnv"] = 0.3 * new.X[:, new.var.modality == "cnv"] + 0.01
    with pytest.warns(lt.DataWarning, match="on another scale"):
        pd.testing.assert_frame_equal(model.predict_labels(new), expected)


@pytest.mark.parametrize("suffix", ["", "_TC21"])
def test_probes_of_the_sex_chromosomes_make_no_subtype(tmp_path, suffix):
    probes = lzma.decompress((Path(lt.__file__).parent / "data/sex_probes.txt.xz").read_bytes()).decode().split()
    values = np.random.default_rng(0).normal(0.3, 0.05, (300, 100))
    values[:50, ::2] += 0.3
    table = pd.DataFrame(values, [*probes[:50], *TABLES["methylation"].index[50:]], TRUTH.index[:100])
    data = read_omics(tmp_path, {"methylation": table.add_suffix(suffix, axis=0)})
    assert len(lt.VQRIM().fit(data).subtypes) == 1
    assert len(lt.VQRIM().fit(data, keep_sex_genes=True).subtypes) == 2


def test_an_anndata_of_unknown_or_mislabelled_omics_is_refused(training):
    with pytest.raises(lt.InputError, match="look like mutations"):
        lt.VQRIM().fit(type(training)(TABLES["mutations"].T.astype("float32")))
    with pytest.raises(lt.InputError, match="must be among"):
        lt.VQRIM().fit(training, omics=["protein"])
    training.var["modality"] = training.var.modality.replace("cnv", "lipids")
    with pytest.raises(lt.InputError, match="'lipids' is no kind"):
        lt.VQRIM().fit(training)


def test_the_support_of_each_omic_for_each_division(model, training):
    analysis = lt.analyse_cohort(model, training, is_training_data=True)
    name = pd.crosstab(TRUTH[training.obs_names], analysis.calls.label).idxmax(axis=1)
    support = analysis.omic_support
    finer = next(division for division in support.index if set(division.split(" from ")) == {name[1], name[2]})
    assert support.loc[finer, "methylation"] > 0.98
    assert support.loc[finer, ["mrna", "mutations"]].max() < 0.65
    assert support.drop(finer).mrna.min() > 0.98


@pytest.mark.parametrize("lacking", [[], ["mrna"]], ids=len)
def test_subtypes_of_several_omics_replicate_and_adapt(model, new, lacking, quiet):
    new = new[:, ~new.var.modality.isin(lacking)].copy()
    assert set(lt.analyse_cohort(model, new, is_training_data=False).replication.verdict) == {"replicates"}
    is_site = (new.var.modality == "methylation").to_numpy()
    new.X[:, is_site] = 0.5 * new.X[:, is_site] + np.random.default_rng(0).uniform(0, 0.5, is_site.sum())
    assert agreement(model.adapt(new), new) > 0.9


def test_shuffled_features_of_several_omics_do_not_replicate(model, new, quiet):
    new.X = np.random.default_rng(0).permuted(new.X, axis=0)
    assert "replicates" not in set(lt.analyse_cohort(model, new, is_training_data=False).replication.verdict)
