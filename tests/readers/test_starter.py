import tomllib

import numpy as np
import pandas as pd
import pytest

from cureport import cohort
from cureport.errors import InputError
from cureport.starter import write_study
from cureport.study import load_study
from readers import registry_files as made

RANDOM = np.random.default_rng(1)
PATIENTS = pd.DataFrame(
    {
        "patient_id": np.arange(300),
        "Age (years)": RANDOM.integers(40, 90, 300),
        "marital_status": RANDOM.choice(["Single", "Married"], 300),
        "cause_of_death": RANDOM.choice(["Cancer", "Other", "None"], 300),
        "county_fips": RANDOM.choice([6001, 6013, 6075], 300),
    }
)
MONTHS, DIED = RANDOM.integers(1, 60, 300), RANDOM.integers(0, 2, 300)
DIAGNOSED = pd.Timestamp("2007-01-01") + pd.to_timedelta(RANDOM.integers(0, 900, 300), "D")


@pytest.fixture
def init(write, tmp_path):
    def init(name, text):
        (tmp_path / "studies").mkdir()
        output = tmp_path / "studies" / "study.toml"
        return tuple(write_study(write(name, text), output).gaps), output

    return init


@pytest.mark.parametrize(
    "outcome",
    [
        {"survival_months": MONTHS, "died": DIED},
        {"Follow-up (days)": MONTHS, "Vital status": np.where(DIED, "Dead", "Alive")},
        {"FUyears": MONTHS / 12, "dead": np.where(DIED, "yes", "no")},
        {"dateOfDx": DIAGNOSED, "last_contact": DIAGNOSED + pd.to_timedelta(MONTHS, "D"), "status": DIED},
    ],
)
def test_unambiguous_columns_need_no_editing(init, outcome):
    gaps, output = init("Zoë's cases.csv", PATIENTS.assign(**outcome).to_csv(index=False))
    study = load_study(output)
    [analysed] = cohort.assemble(study).cohorts
    assert gaps == ()
    assert set(study.covariates) == {"Age (years)", "marital_status"}
    assert study.area_effects == {"bym"}
    assert (len(analysed.analysed), analysed.patients.event.sum()) == (300, DIED.sum())


@pytest.mark.parametrize(
    ("outcome", "keys"),
    [
        ({"time": MONTHS, "died": DIED}, ["time_unit"]),
        ({"os_months": MONTHS, "pfs_months": MONTHS, "died": DIED}, ["time"]),
        ({"months": MONTHS, "censored": DIED}, ["event_values"]),
        ({"months": MONTHS, "vital_status": DIED}, ["event_values"]),
        ({"months": MONTHS, "status": DIED + 1}, ["event_values"]),
        ({"months": MONTHS, "x": DIED}, ["event", "event_values"]),
        ({"start": "01/02/2007", "end": "03/04/2008", "died": DIED}, ["date_order"]),
    ],
)
def test_what_is_ambiguous_is_marked_and_does_not_build(init, outcome, keys):
    gaps, output = init("cases.csv", PATIENTS.assign(**outcome).to_csv(index=False))
    assert [gap.partition(":")[0] for gap in gaps] == keys
    assert "FILL IN" in output.read_text(encoding="utf-8")
    with pytest.raises(InputError):
        cohort.assemble(load_study(output))


@pytest.mark.parametrize("name", made.FORMATS)
def test_a_registry_file_needs_no_editing(init, name):
    gaps, output = init(name, made.FORMATS[name](made.cohort(900)))
    study = load_study(output)
    assert gaps == ()
    assert study.select[-1].keep == ("Prostate",)
    assert "summary_stage" in study.covariates
    assert len(cohort.assemble(study).cohorts[0].analysed) > 100


def test_odd_column_names_stay_text(init):
    name = 'größe "cm" \\ #\nseed = 2'
    _, output = init("a.csv", pd.DataFrame({"months": MONTHS, "died": DIED, name: MONTHS % 7}).to_csv(index=False))
    study = tomllib.loads(output.read_text(encoding="utf-8"))
    assert (study["seed"], study["model"][0]["survival"]["covariates"]) == (1, [name])


def test_nothing_is_overwritten(write):
    output = write("study.toml", "# my work")
    with pytest.raises(InputError, match="exists already"):
        write_study(write("a.csv", "months,died\n1,1\n"), output)
    assert output.read_text(encoding="utf-8") == "# my work"
