import anndata
import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import latentome as lt

RNG = np.random.default_rng(0)
SCALES = {
    "counts": lambda x: RNG.poisson(2.0**x * RNG.uniform(0.3, 3, (len(x), 1))),
    "linear": lambda x: 1e6 * 2**x / (2**x).sum(axis=1, keepdims=True),
    "centred": zscore,
    "skewed": lambda x: zscore(2**x),
    "log": lambda x: np.where(RNG.random(x.shape) < 0.02, np.nan, x),
}


def on_scale(data, change):
    return anndata.AnnData(np.asarray(change(data.X), np.float32), data.obs, data.var)


@pytest.mark.parametrize("kind", SCALES)
def test_any_scale_goes_in(patients, kind):
    data = on_scale(patients, SCALES[kind])
    model = lt.VQRIM().fit(data[:200].copy())
    assert model.fitted.preparation.modalities[0].scale.kind == kind
    calls = model.predict_labels(data[200:].copy())
    assert adjusted_rand_score(data.obs.subtype[200:], calls.label) > 0.95
    assert calls.familiar.mean() > 0.9


def test_one_patient_alone_gets_the_same_call(vqrim, new_patients):
    new_patients.X[5, :40] = np.nan
    together = vqrim.predict_labels(new_patients)
    for rows in ([5], [60, 2, 31]):
        pd.testing.assert_frame_equal(
            vqrim.predict_labels(new_patients[rows, ::-1].copy()), together.iloc[rows], atol=1e-4
        )


def test_missing_genes_and_mirna_are_inferred(vqrim, new_patients):
    with pytest.warns(lt.DataWarning) as warned:
        calls = vqrim.predict_labels(new_patients[:, :350].copy())
    assert "fitted with miRNA too" in str(warned[0].message)
    assert "lacks 250 of the model's 600 genes" in str(warned[1].message)
    assert adjusted_rand_score(new_patients.obs.subtype, calls.label) > 0.95


def test_a_tumour_of_another_kind_is_unassigned(vqrim, new_patients):
    new_patients.X[:10] = lt.simulate_cohort(n_patients=10, n_genes=600, n_mirnas=60, seed=5).X
    vqrim.annotate(new_patients)
    assert (new_patients.obs.latentome_label[:10] == "unassigned").all()
    assert (new_patients.obs.latentome_label[10:] == "unassigned").mean() < 0.08
