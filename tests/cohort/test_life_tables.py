import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cureport.cohort.expected import Expected, LifeTable
from cureport.errors import InputError
from cureport.loading import assemble
from cureport.study import study_from

TABLE = LifeTable(
    (), (), np.arange(0.0, 100, 5), np.array([1990.0, 1995, 1996]), np.random.default_rng(0).random((2, 20, 3)), ""
)


@given(st.floats(0, 110), st.floats(1980, 2005), st.floats(0, 200), st.integers(0, 1))
def test_the_cumulative_hazard_is_the_hazards_integral(age, year, years, group):
    expected = Expected(TABLE, np.array([group]), np.array([age]), np.array([year]), 12)
    cuts = np.r_[0, years, np.arange(320) - age, np.arange(1980, 2210) - year]
    cuts = np.unique(cuts[(cuts >= 0) & (cuts <= years)])
    middles = (cuts[1:] + cuts[:-1]) / 2
    integral = np.diff(cuts) @ TABLE.at(group, age + middles, year + middles)
    assert expected.cumulative_hazard(12 * years)[0] == pytest.approx(integral, abs=1e-9)


@pytest.fixture
def men(frame):
    return frame.assign(age=69, year=2009, sex="M", months=13)


def yearly_hazards(selection):
    return set((12 * selection.cohorts[0].patients.background_hazard).round(5))


def test_a_man_aged_70_in_2010_has_the_published_hazard(run, men):
    assert yearly_hazards(run(men, background={"table": "us"})) == {0.02401}


def test_race_is_matched_by_the_files_values_when_the_study_merges_them(run, men):
    men["race"] = np.resize(["white", "Black", "Asian", None], len(men))
    race = {"levels": {"Not Black": ["white", "Asian"]}}
    assert yearly_hazards(run(men, background={"table": "us"}, variables={"race": race})) == {0.02353, 0.03413, 0.02401}


def test_completed_times_take_the_hazard_half_a_unit_later(run, men):
    men = men.assign(months=0.0, age=69.97, year=2010)
    assert yearly_hazards(run(men, data={"time_is": "completed"}, background={"table": "us"})) == {0.02401}


def test_follow_up_beyond_the_table_is_counted(run, men):
    men.loc[:6, "age"], men.loc[10:12, "year"] = 109, 2030
    assert list(run(men, background={"table": "us"}).cohorts[0].counted.values()) == [7, 7, 3]


@pytest.fixture
def table():
    rows = pd.DataFrame(itertools.product(range(100), [2000, 2010], [1, 2]), columns=["Age", "Year", "Sex"])
    return rows.assign(mx=1e-4 * np.exp(rows["Age"] / 14) / rows["Sex"] * (1 + (rows["Year"] == 2010)))


@pytest.mark.parametrize(
    ("column", "convert", "keys"),
    [
        ("mx", lambda h: h, {}),
        ("hazard_per_day", lambda h: h / 365.24, {}),
        ("qx", lambda h: -np.expm1(-h), {}),
        ("prob", lambda h: np.exp(-h), {"rate": "prob", "rate_is": "probability of survival"}),
    ],
)
def test_the_users_table_in_any_measure(run, men, table, tmp_path, column, convert, keys):
    table[column] = convert(table.pop("mx"))
    table.assign(country="X").sample(frac=1, random_state=0).to_csv(tmp_path / "table.csv", index=False)
    background = {"table": "table.csv", "match": {"sex": "female"}} | keys
    variables = {"female": {"levels": {"1": [0], "2": [1]}}}  # the file's 1 is the table's 2
    selection = run(men.assign(female=1), background=background, variables=variables)
    assert yearly_hazards(selection) == {round(1e-4 * np.exp(5), 5)}


@pytest.mark.parametrize(
    ("change", "columns", "message"),
    [
        (lambda t: t.iloc[1:], {}, "one row for each combination"),
        (lambda t: t.assign(mx=t["mx"] * 1000), {}, "not human mortality"),
        (lambda t: t.assign(mx=t["mx"] / 365), {}, "not human mortality"),
        (lambda t: t.rename(columns={"mx": "rate"}), {}, "rate_is"),
        (lambda t: t.assign(Age=t["Age"].astype(str).replace("99", "old")), {}, r'line \d+.*"old"'),
        (lambda t: t.drop(columns="Age"), {}, 'no column "age"'),
        (lambda t: t, {"sex": np.resize([0, 1], 600)}, 'value "0", which the life table lacks'),
        (lambda t: t, {"age": 25_000}, "age_unit"),
        (lambda t: t, {"year": 207}, "four-digit year"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(run, men, table, tmp_path, change, columns, message):
    change(table).to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match=message):
        run(men.assign(**{"sex": 1} | columns), background={"table": "table.csv"})


@pytest.mark.parametrize("age", [{}, {"age": "agedays", "age_unit": "days"}])
def test_danish_patients_take_their_row_of_the_danish_table(shared, age):
    folder = shared / "survival"
    mapping = {
        "data": {"path": "colonDC_cure.csv", "time": "FUyear", "time_unit": "years", "event": "status"},
        "background": {"table": "survexp_dk.csv", "year": "dx"} | age,
        "model": {"name": "M"},
    }
    (cohort,) = assemble(study_from(mapping, folder)).cohorts
    cases = pd.read_csv(folder / "colonDC_cure.csv", parse_dates=["exit"]).query("FUyear > 0")
    exact = cases["agedays"] / 365.24 if age else cases["age"] + 0.5
    at_exit = cases.assign(age=(exact + cases["FUyear"]).astype(int), year=cases["exit"].dt.year)
    hazard = at_exit.merge(pd.read_csv(folder / "survexp_dk.csv"))["hazard_per_day"] * 365.24
    assert len(hazard) == len(cohort.patients)
    assert cohort.patients.background_hazard.sum() == pytest.approx(hazard.sum(), rel=1e-3)
