import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special, stats
from sklearn.datasets import make_blobs
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from latentome.stats.calibration import fit_temperature
from latentome.stats.clusters import adjusted_rand, clustering_accuracy
from latentome.stats.components import plane_of
from latentome.stats.maps import tsne
from latentome.stats.markers import effects_from, group_sums
from latentome.stats.testing import categorical_association


def test_cluster_scores():
    first, second = np.random.default_rng(0).integers(4, size=(2, 200))
    assert adjusted_rand(first, np.minimum(first, second)) == pytest.approx(
        adjusted_rand_score(first, np.minimum(first, second))
    )
    assert clustering_accuracy(np.array(list("aabbb")), np.array([1, 1, 0, 0, 1])) == 0.8


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_the_effect_is_cohens_d(container):
    values, groups = np.random.default_rng(0).random((30, 4)), pd.Series(list("aab") * 10, dtype="category")
    effects = effects_from(group_sums(container(values), groups), groups.cat.categories, pd.Index(list("wxyz")))
    t = stats.ttest_ind(values[groups == "a"], values[groups == "b"]).statistic
    np.testing.assert_allclose(effects.effect[effects.group == "a"], t * np.sqrt(1 / 20 + 1 / 10), rtol=1e-5)


def test_a_planted_temperature_is_found():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (5000, 3))
    classes = rng.multinomial(1, special.softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(3 * logits, classes) == pytest.approx(3, rel=0.06)


def test_twenty_clean_rows_leave_the_doubt_of_half_a_row():
    logits = np.tile([1.0, -1.0], (20, 1))
    confidence = special.softmax(logits[0] / fit_temperature(logits, np.zeros(20, int)))[0]
    assert confidence == pytest.approx(20.5 / 21, abs=1e-4)


def test_association_matches_chi_square_for_a_full_table():
    first, second = np.random.default_rng(1).integers(3, size=(2, 600))
    strength, p = categorical_association(first, second)
    assert p == pytest.approx(stats.chi2_contingency(pd.crosstab(first, second)).pvalue, abs=0.04)
    assert strength < 0.1
    assert categorical_association(first, first)[0] == pytest.approx(1)


def test_a_map_keeps_groups_apart_and_neighbours_near():
    rows, groups = make_blobs(600, n_features=10, centers=6, random_state=0)
    places = tsne(rows)
    assert cross_val_score(KNeighborsClassifier(), places, groups).mean() > 0.99
    assert trustworthiness(rows, places) > trustworthiness(rows, plane_of(rows)) + 0.01
