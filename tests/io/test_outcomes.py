"""Events and follow-up times. In each table every third patient has the event."""

import numpy as np
import pandas as pd
import pytest

import latentome as lt
from inputs import clinical_table, expression, saved
from latentome.data.outcomes.find import find_outcome

EVENTS = np.arange(24) % 3 == 0
DAYS = np.arange(24) * 90 + 200


def coded(event, censored):
    return np.where(EVENTS, event, censored)


def table(**columns):
    return pd.DataFrame(columns, [f"P{number + 1:02}" for number in range(24)])


def assert_right(outcome):
    np.testing.assert_array_equal([outcome.time, outcome.event], [DAYS, EVENTS])


@pytest.mark.parametrize(
    ("endpoint", "event", "censored"),
    [
        ("pfs", "Progressed", "Progression free"),
        ("pfs", "Progression", "No progression"),
        ("pfs", "progressed", "not progressed"),
        ("rfs", "Relapse", "Relapse-free"),
        ("rfs", "Recurrence", "Non-recurrence"),
        ("dfs", "1:Recurred/Progressed", "0:DiseaseFree"),
        ("dfs", "event", "event-free"),
        ("dss", "Died of Disease", "Died of Other Causes"),
        ("dss", "1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("os", "Died of other causes", "Alive with disease"),
        ("os", "not alive", "not dead"),
        ("os", "DOD", "NED"),
        ("os", "Dead", "Lost to follow-up"),
    ],
)
def test_status_words_are_matched_whole(endpoint, event, censored):
    obs = table(**{f"{endpoint}_days": DAYS, f"{endpoint}_status": coded(event, censored)})
    assert_right(find_outcome(obs, endpoint=endpoint))
    assert_right(find_outcome(obs, time=f"{endpoint}_days", event=f"{endpoint}_status"))


@pytest.mark.parametrize(
    ("endpoint", "event", "censored"),
    [
        ("pfs", "Progressed", "Progression not seen"),
        ("pfs", "Progressed", "Relapsed"),
        ("pfs", "Dead", "Alive with disease"),
        ("os", "Relapsed", "Alive"),
        ("os", "0:DECEASED", "1:LIVING"),
    ],
)
def test_words_that_leave_doubt_are_refused(endpoint, event, censored):
    obs = table(**{f"{endpoint}_days": DAYS, f"{endpoint}_status": coded(event, censored)})
    with pytest.raises(lt.InputError, match=f"Cannot tell.*--event '{endpoint}_status="):
        find_outcome(obs, endpoint=endpoint)


def test_a_second_word_for_the_named_event_is_not_censored():
    obs = table(os_days=DAYS, state=coded(np.where(DAYS > 900, "Dead", "Deceased"), "Alive"))
    assert_right(find_outcome(obs, event="state=Dead"))
    obs["state"] = coded(np.where(DAYS > 900, "Relapse", "Death"), "None")
    assert_right(find_outcome(obs, event="state=Relapse,Death"))
    with pytest.warns(lt.DataWarning, match="death counts as censored"):
        find_outcome(obs, event="state=Relapse")


@pytest.mark.parametrize("name", ["overall_survival", "vital_status", "survival_status", "overall_survival_status"])
def test_a_binary_column_whose_name_does_not_say_is_refused_or_settled_by_another(name):
    obs = table(overall_survival_days=DAYS, **{name: coded(0, 1)})
    for named in (None, name):
        with pytest.raises(lt.InputError, match=f"--event '{name}="):
            find_outcome(obs, event=named)
    assert_right(find_outcome(obs, event=f"{name}=0"))
    assert_right(find_outcome(obs.assign(outcome=coded("Died of Disease", "Living"))))
    assert_right(find_outcome(obs.assign(days_to_death=coded(DAYS, np.nan))))


@pytest.mark.parametrize(
    ("name", "event", "censored"), [("alive", 0, 1), ("alive", "no", "yes"), ("death", "Y", "N"), ("OS_STATUS", 1, 0)]
)
def test_a_binary_column_whose_name_says_is_read(name, event, censored):
    assert_right(find_outcome(table(os_days=DAYS, **{name: coded(event, censored)})))


def test_rs_convention_is_called_one():
    with pytest.warns(lt.DataWarning, match="1 was taken for the event"):
        assert_right(find_outcome(table(time=DAYS, status=coded(1, 0))))


@pytest.mark.parametrize(
    ("other", "values"),
    [("vital_status", coded("Alive", "Dead")), ("days_to_death", coded(np.nan, DAYS)), ("OS_STATUS", coded(0, 1))],
)
def test_columns_that_contradict_each_other_are_refused(other, values):
    obs = table(os_days=DAYS, os_event=coded(1, 0), **{other: values})
    with pytest.raises(lt.InputError, match=f"'os_event' and '{other}' contradict"):
        find_outcome(obs)
    assert_right(find_outcome(obs, event="os_event=1"))


def test_one_contradicted_patient_is_left_out():
    obs = table(os_days=DAYS, os_event=coded(1, 0), vital_status=["Alive", *coded("Dead", "Alive")[1:]])
    with pytest.warns(lt.DataWarning, match="contradict each other on P01"):
        assert list(find_outcome(obs).event.isna()) == [True] + [False] * 23


def test_two_columns_of_time_must_agree():
    obs = table(os_days=DAYS, os_event=coded(1, 0), OS_MONTHS=(DAYS / 30.44).round())
    assert_right(find_outcome(obs))
    with pytest.raises(lt.InputError, match=r"contradict.*--time"):
        find_outcome(obs.assign(OS_MONTHS=obs.OS_MONTHS.to_numpy()[::-1]))


@pytest.mark.parametrize("lacking", [~EVENTS, EVENTS, ~EVENTS & (DAYS > 500)])
def test_times_that_are_missing_by_outcome_refuse_the_analysis(lacking):
    with pytest.raises(lt.InputError, match=r"no follow-up time.*biased"):
        find_outcome(table(os_days=np.where(lacking, np.nan, DAYS), os_event=coded(1, 0)))


def test_so_do_zeros_for_all_the_living():
    with pytest.raises(lt.InputError, match="16 of 16 of the living"):
        find_outcome(table(os_days=coded(DAYS, 0), os_event=coded(1, 0)))


def test_the_living_have_not_died_of_the_disease():
    with pytest.raises(lt.InputError, match="contradict"):
        find_outcome(table(dss_days=DAYS, dss_event=coded(0, 1), vital_status=coded("Dead", "Alive")), endpoint="dss")


def test_times_that_are_missing_at_random_do_not():
    assert find_outcome(table(os_days=np.where(DAYS < 700, np.nan, DAYS), os_event=coded(1, 0))).event.count() == 18


def test_everyone_may_have_the_event_but_not_by_blanks():
    for value in (1, "Dead"):
        assert find_outcome(table(os_days=DAYS, os_event=value)).event.sum() == 24
    with pytest.raises(lt.InputError, match="empty for the other 16"):
        find_outcome(table(os_days=DAYS, os_event=coded(1, np.nan)))


def test_the_gdcs_follow_up_table_gives_the_living_their_latest_visit(tmp_path):
    patients = table().rename_axis("cases.submitter_id")
    clinical = patients.assign(
        **{
            "demographic.vital_status": coded("Dead", "Alive"),
            "demographic.days_to_death": coded(DAYS.astype(str), "'--"),
            "diagnoses.days_to_last_follow_up": "'--",
        }
    )
    visits = pd.concat(patients.assign(**{"follow_ups.days_to_follow_up": days}) for days in (DAYS - 50, DAYS, "'--"))
    tables = [saved(tmp_path, pd.concat([clinical] * 2), "clinical.csv"), saved(tmp_path, visits, "follow_up.csv")]
    assert_right(find_outcome(lt.read_cohort(saved(tmp_path, expression()), clinical=tables).obs))


def test_tables_that_disagree_are_not_settled_by_their_order(tmp_path):
    older = saved(tmp_path, table(os_days=DAYS, os_event=0, age=[np.nan, *range(23)]).rename_axis("id"), "older.csv")
    newer = saved(tmp_path, table(os_event=coded(1, 0), age=[70, *range(23)]).rename_axis("id"), "newer.csv")
    found = []
    for tables in ([older, newer], [newer, older]):
        with pytest.warns(lt.DataWarning, match="disagree on 'os_event'"):
            found.append(lt.read_cohort(saved(tmp_path, expression()), clinical=tables).obs.sort_index(axis=1))
    pd.testing.assert_frame_equal(*found)
    assert list(found[0].age) == [70, *range(23)]
    with pytest.raises(lt.InputError, match=r"disagree on 'os_event'.*os_event \[newer.csv\]"):
        find_outcome(found[0])
    assert_right(find_outcome(found[0], event="os_event [newer.csv]"))


def dates(written, start="2012-01-09"):
    diagnosis = pd.date_range(start, periods=24, freq="17D").to_series(index=table().index)
    end = diagnosis + pd.to_timedelta(DAYS, "D")
    columns = {"Date of diagnosis": diagnosis, "death_date": end.where(EVENTS), "LastFollowUpDate": end.mask(EVENTS)}
    return table(**{name: column.map(written, na_action="ignore") for name, column in columns.items()})


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%B %d, %Y", "%Y%m%d"])
def test_times_are_computed_from_dates_in_text(tmp_path, form):
    assert_right(find_outcome(clinical_table(tmp_path, **dates(lambda day: day.strftime(form)))))


@pytest.mark.parametrize("written", [lambda day: day, lambda day: (day - pd.Timestamp("1899-12-30")).days])
def test_times_are_computed_from_a_workbooks_dates_and_serial_numbers(tmp_path, written):
    dates(written).assign(vital_status=coded("Dead", "Alive")).to_excel(tmp_path / "clinical.xlsx")
    obs = lt.read_cohort(saved(tmp_path, expression()), clinical=tmp_path / "clinical.xlsx").obs
    assert_right(find_outcome(obs))
    with pytest.raises(lt.InputError, match="holds dates"):
        find_outcome(obs, time="death_date")


def test_dates_that_read_both_ways_or_neither_are_refused():
    obs = table(date_of_diagnosis="01/02/2015", date_of_last_contact="03/09/2018", vital_status=coded("Dead", "Alive"))
    with pytest.raises(lt.InputError, match="day or the month first"):
        find_outcome(obs)
    with pytest.raises(lt.InputError, match=r"'2015' \(P01"):
        find_outcome(obs.assign(date_of_diagnosis=2015))


def test_a_patient_who_counts_twice_is_reported():
    with pytest.warns(lt.DataWarning, match="12 samples are further ones of the same patients"):
        find_outcome(table(os_days=DAYS, os_event=coded(1, 0), patient=np.arange(24) // 2))


@pytest.mark.parametrize(("longest", "unit"), [(4000, "days"), (300, "unit not stated")])
def test_only_a_long_follow_up_shows_that_it_is_in_days(longest, unit):
    clinical = pd.DataFrame({"OS.time": np.linspace(10, longest, 40).round(), "OS": np.arange(40) % 2})
    assert lt.analyse_survival(clinical, pd.Series(["a", "a", "b", "b"] * 10), n_permutations=9).unit == unit
