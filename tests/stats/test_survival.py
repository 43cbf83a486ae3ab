import numpy as np
import pandas as pd
import pytest
import scipy
from statsmodels.stats.multitest import multipletests

import latentome as lt
from latentome.stats.survival import log_rank, martingale_residuals, trend_p

lifelines = pytest.importorskip("lifelines")


@pytest.fixture(scope="module", params=["with ties", "without ties"])
def clinical(request):
    table = lt.simulate_cohort(n_patients=150, n_genes=1, shares=(0.5, 0.3, 0.2)).obs
    rng = np.random.default_rng(0)
    table["os_days"] = np.ceil(table.os_days / 100) if request.param == "with ties" else table.os_days + rng.random(150)
    table["old"] = rng.choice(["u", "v"], 150, p=[0.7, 0.3])
    return table


@pytest.fixture(scope="module")
def analysis(clinical):
    return lt.analyse_survival(clinical, clinical.subtype, covariates=["age"], established="old")


def cox(clinical, formula):
    return lifelines.CoxPHFitter().fit(clinical, "os_days", "os_event", formula=formula)


def test_curves_and_medians_match_lifelines(clinical, analysis):
    for name, group in clinical.groupby("subtype"):
        reference, curve = lifelines.KaplanMeierFitter().fit(group.os_days, group.os_event), analysis.curves[name]
        np.testing.assert_allclose(curve.survival, reference.survival_function_.iloc[:, 0])
        np.testing.assert_allclose(curve[["lower", "upper"]], reference.confidence_interval_, atol=1e-9)
        medians = [
            reference.median_survival_time_,
            *lifelines.utils.median_survival_times(reference.confidence_interval_).iloc[0],
        ]
        assert list(analysis.groups.loc[name, ["median", "median_lower", "median_upper"]]) == pytest.approx(medians)


def test_the_log_rank_test_matches_lifelines(clinical, analysis):
    reference = lifelines.statistics.multivariate_logrank_test(clinical.os_days, clinical.subtype, clinical.os_event)
    assert analysis.log_rank.statistic == pytest.approx(reference.test_statistic)
    assert analysis.log_rank.chi_square_p == pytest.approx(reference.p_value)
    assert 0 < analysis.log_rank.p < 0.01
    np.testing.assert_allclose(analysis.pairs.adjusted_p, multipletests(analysis.pairs.p, method="holm")[1])


def test_the_permutation_p_is_near_the_usual_one_for_large_groups(clinical):
    test = log_rank(clinical.os_days.to_numpy(), clinical.os_event.to_numpy(), clinical.old.to_numpy(str))
    assert test.p == pytest.approx(test.chi_square_p, abs=0.03)


def test_the_permutation_p_holds_for_a_tiny_group():
    rng, groups = np.random.default_rng(0), np.arange(100) < 3
    tests = [log_rank(rng.exponential(size=100), rng.random(100) < 0.2, groups, n_permutations=199) for _ in range(500)]
    assert np.mean([test.p <= 0.01 for test in tests]) < 0.022 < np.mean([test.chi_square_p <= 0.01 for test in tests])


def test_the_cox_model_matches_lifelines(clinical, analysis):
    reference = cox(clinical, "subtype + age")
    columns = ["exp(coef)", "exp(coef) lower 95%", "exp(coef) upper 95%", "p"]
    np.testing.assert_allclose(
        analysis.hazards[["hazard_ratio", "lower", "upper", "p"]], reference.summary[columns], rtol=2e-3
    )
    gains = [
        2 * (cox(clinical, f"subtype + {base}").log_likelihood_ - cox(clinical, base).log_likelihood_)
        for base in ("age", "age + old")
    ]
    np.testing.assert_allclose(analysis.gains.chi_square, gains, rtol=1e-4)
    if clinical.os_days.is_unique:
        check = lifelines.statistics.proportional_hazard_test(reference, clinical, time_transform="rank")
        np.testing.assert_allclose(analysis.hazards.proportional_hazards_p, check.p_value, rtol=1e-2)


def test_a_group_with_no_events_gets_no_hazard_ratio(clinical):
    table = clinical.assign(os_event=clinical.os_event.mask(clinical.subtype == "planted 2", 0))
    hazards = lt.analyse_survival(table, table.subtype, n_permutations=99).hazards
    assert list(hazards.hazard_ratio.isna()) == [True, False]


def test_follow_up_can_be_cut_off(clinical):
    cut = clinical.os_days.median()
    analysis = lt.analyse_survival(clinical, clinical.subtype, max_follow_up=cut, n_permutations=99)
    assert analysis.groups.events.sum() == clinical.os_event[clinical.os_days <= cut].sum()


def test_one_group_cannot_be_compared(clinical):
    with pytest.raises(lt.InputError, match="fewer than two groups"):
        lt.analyse_survival(clinical, pd.Series("A", clinical.index))


def test_martingale_residuals_and_the_trend_are_the_log_ranks():
    lifelines = pytest.importorskip("lifelines")
    rng = np.random.default_rng(0)
    group = np.arange(300) % 2
    time = rng.exponential(np.exp(-0.25 * group)).round(2) + 0.01
    event = (rng.random(300) < 0.7).astype(float)
    hazard = lifelines.NelsonAalenFitter(nelson_aalen_smoothing=False).fit(time, event).predict(time).to_numpy()
    np.testing.assert_allclose(martingale_residuals(time, event), event - hazard, atol=1e-9)
    two_sided = lifelines.statistics.multivariate_logrank_test(time, group, event).p_value
    assert trend_p(time, event, group) == pytest.approx(two_sided / 2, rel=0.2)
    assert trend_p(time, event, -group) == pytest.approx(1 - trend_p(time, event, group))


def test_rates_at_fixed_times_match_lifelines(clinical):
    times = list(clinical.os_days.quantile([0.3, 0.6]))
    rates = lt.analyse_survival(clinical, clinical.subtype, times=[*times, 1e6], n_permutations=9).rates
    for name, group in clinical.groupby("subtype"):
        reference = lifelines.KaplanMeierFitter().fit(group.os_days, group.os_event)
        own = rates[rates.group == name]
        np.testing.assert_allclose(own.survival[:2], reference.predict(times))
        np.testing.assert_allclose(own[["lower", "upper"]][:2], reference.confidence_interval_.asof(times))
        assert list(own.at_risk) == [(group.os_days >= time).sum() for time in own.time]
        assert np.isnan(own.survival.iloc[2]) or reference.predict(1e6) == 0


def test_rates_are_given_by_the_year_and_a_group_with_no_event_yet_has_an_interval():
    table = pd.DataFrame({"os_months": np.arange(20, 80), "os_event": np.arange(60) % 2})
    rates = lt.analyse_survival(table, pd.Series(np.arange(60) % 3), n_permutations=9).rates
    assert list(rates.time.unique()) == [12, 36, 60]
    assert rates.lower[0] == pytest.approx(scipy.stats.binomtest(20, 20).proportion_ci().low)


def test_concordance_matches_lifelines(clinical, analysis):
    assert analysis.concordance == pytest.approx(cox(clinical, "subtype").concordance_index_)
    expected = [cox(clinical, formula).concordance_index_ for formula in ("age", "subtype + age")]
    np.testing.assert_allclose(analysis.gains[["concordance_without", "concordance_with"]].iloc[0], expected, atol=1e-3)


def test_strata_and_references_match_lifelines(clinical):
    table = clinical.assign(site=np.arange(150) % 3)
    found = lt.analyse_survival(
        table, table.subtype, covariates=["old"], strata=["site"], reference=["planted 3", "old=v"], n_permutations=9
    )
    design = pd.DataFrame(
        {name: table.subtype == name for name in ("planted 1", "planted 2")} | {"u": table.old == "u"}
    )
    design = design.astype(float).join(table[["site", "os_days", "os_event"]])
    reference = lifelines.CoxPHFitter().fit(design, "os_days", "os_event", strata=["site"])
    assert list(found.hazards.index) == ["planted 1", "planted 2", "old: u (vs v)"]
    np.testing.assert_allclose(found.hazards[["hazard_ratio", "p"]], reference.summary[["exp(coef)", "p"]], rtol=2e-3)
    assert found.gains.concordance_with.iloc[0] == pytest.approx(reference.concordance_index_, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"reference": "Z"}, "no group 'Z'"),
        ({"covariates": ["old"], "reference": "old=w"}, "no level 'w'"),
        ({"covariates": ["age"], "reference": "age=60"}, "is a number"),
        ({"covariates": ["old"], "strata": ["old"]}, "both"),
        ({"strata": ["age"]}, "strata"),
        ({"times": [-1]}, "times"),
    ],
)
def test_options_that_cannot_be_met_are_refused(clinical, options, cause):
    with pytest.raises(lt.InputError, match=cause):
        lt.analyse_survival(clinical, clinical.subtype, **options)


def test_stages_come_in_order_against_the_lowest(clinical):
    stages = np.resize(["STAGE IIIA", "STAGE IV", "STAGE IIB", "STAGE IIA", "STAGE IIA", "STAGE I", "STAGE X"], 150)
    found = lt.analyse_survival(clinical.assign(ajcc=stages), clinical.subtype, covariates=["ajcc"], n_permutations=9)
    assert list(found.hazards.index[2:]) == [f"ajcc: STAGE {stage} (vs STAGE I)" for stage in ("II", "III", "IV")]
    assert found.gains.patients.iloc[0] == (stages != "STAGE X").sum()


def test_a_p_that_no_permutation_matched_is_shown_as_a_bound(clinical):
    by_time = lt.analyse_survival(clinical, clinical.os_days > clinical.os_days.median(), n_permutations=999)
    by_chance = lt.analyse_survival(clinical, clinical.old, n_permutations=999)
    assert lt.pl.kaplan_meier(by_time).axes[0].get_title().endswith("p < 0.001")
    assert "p = " in lt.pl.kaplan_meier(by_chance).axes[0].get_title()
