"""The tests for structure and for gaps, on rows whose shape is known."""

import numpy as np
import pytest
from scipy.stats import kstest
from sklearn.metrics import adjusted_rand_score

from latentome.discovery.gaps import separate_groups
from latentome.discovery.separation import separation_of, touching
from latentome.discovery.structure import LEVEL, structure_of
from latentome.tumors.preparation.outliers import are_outliers


def gaussian(seed, n_rows=300):
    """With a spectrum that falls, as that of expression does."""
    return np.random.default_rng(seed).standard_normal((n_rows, 20)) / np.sqrt(np.arange(1, 21))


def separation(first, second):
    return separation_of(np.vstack([first, second]), np.arange(len(first) + len(second)) >= len(first))


@pytest.mark.parametrize("n_rows", [40, 300])
def test_the_p_value_of_a_gaussian_is_uniform(n_rows):
    p = np.array([structure_of(gaussian(seed, n_rows)).p for seed in range(200)])
    assert kstest(p, "uniform").statistic < 0.15
    assert (p <= LEVEL).sum() <= 6


@pytest.mark.parametrize("seed", range(3))
def test_heavy_tails_are_no_structure_and_groups_are(seed):
    rows = gaussian(seed)
    rng = np.random.default_rng(100 + seed)
    assert structure_of(rows / np.sqrt(rng.chisquare(3, (300, 1)) / 3)).p > LEVEL
    assert structure_of(rows + 5 * np.eye(20)[rng.integers(3, size=300)]).p < 1e-6


def test_five_groups_among_forty_rows_are_structure():
    for seed in range(10):
        assert structure_of(gaussian(seed, 40) + 4 * np.eye(20)[np.arange(40) % 5]).p <= LEVEL


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
def test_cutting_one_mode_in_two_makes_no_gap(draw):
    found = []
    for seed in range(100):
        rows = gaussian(seed)
        rows[:, 0] = 3 * getattr(np.random.default_rng(1000 + seed), draw)(size=len(rows))
        is_low = rows[:, 0] < np.median(rows[:, 0])
        found.append(separation(rows[is_low], rows[~is_low]).is_gap)
    assert sum(found) <= 2


@pytest.mark.parametrize("n_second", [30, 300])
def test_two_modes_have_a_gap_and_their_distance(n_second):
    found = [separation(gaussian(seed), gaussian(100 + seed, n_second) + 8 * np.eye(20)[0]) for seed in range(10)]
    assert all(each.is_gap for each in found)
    assert np.mean([each.distance for each in found]) == pytest.approx(8, rel=0.1)


def test_a_pair_of_rows_shows_no_gap():
    assert not separation(gaussian(0), gaussian(1, 2) + 100).is_gap


def test_only_classes_that_shade_into_each_other_touch():
    rows = np.vstack([gaussian(0), gaussian(1, 100) + 8 * np.eye(20)[1]])
    labels = np.append(rows[:300, 0] > 0, np.full(100, 2))
    assert touching(rows, labels, 3).tolist() == [[True, True, False], [True, True, False], [False, False, True]]


@pytest.mark.parametrize("seed", range(3))
def test_a_gap_along_a_minor_direction_is_found_and_none_is_made_up(seed):
    rows = gaussian(seed) * [10, 10, 10, *[1] * 17]
    rng = np.random.default_rng(seed)
    assert not separate_groups(rows, 5, rng).any()
    is_apart = np.arange(300) < 45
    rows[is_apart, 4] += 5
    assert adjusted_rand_score(is_apart, separate_groups(rows, 5, rng)) == 1


@pytest.mark.parametrize(("n_apart", "n_outliers"), [(0, 0), (1, 1), (4, 4), (5, 0), (30, 0)])
def test_only_a_group_below_the_least_size_is_outliers(n_apart, n_outliers):
    rows = np.random.default_rng(0).standard_normal((100, 200))
    rows[:n_apart] += 3
    assert list(np.flatnonzero(are_outliers(rows, 5))) == list(range(n_outliers))
