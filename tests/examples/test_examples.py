import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
import tomli_w
from scipy.optimize import minimize
from scipy.special import expit

from cureport.errors import InputError
from cureport.examples import annual, path_of
from cureport.examples.records import mark
from cureport.loading import assemble
from cureport.readers.fixed_width import LAYOUT
from cureport.study import load_study, portable, study_from


@pytest.fixture(scope="module")
def prostate():
    return assemble(load_study(None))


@pytest.fixture(scope="module")
def registry():
    return assemble(load_study("annual"))


def test_the_default_study_has_the_papers_flow_and_table_one(prostate):
    (cohort,) = prostate.cohorts
    assert [step.remaining for step in cohort.flow] == [336795, 37555, 15135, 14622, 14621, 14184, 13835, 11943]
    table = cohort.eligible
    assert table[["age", "marital_status", "race", "stage"]].isna().sum().tolist() == [2, 1387, 17, 180]
    assert ((table["race"] == "Black").sum(), (table["stage"] == "Distant").sum()) == (4494, 554)
    assert (table["age"].mean(), table["age"].std()) == pytest.approx((66.12, 9.41), abs=0.2)
    assert (table["Status"] == "Died").mean() == pytest.approx(0.07, abs=0.008)
    sizes = cohort.patients.area.value_counts()
    assert len(sizes) == 64 and sizes.max() > 40 * sizes.min()
    assert (prostate.synthetic, prostate.public, prostate.min_cell) == (True, True, 0)


def test_the_prostate_times_carry_the_papers_effects(prostate):
    patients = prostate.cohorts[0].patients
    columns = [c.cat.codes if c.dtype == "category" else c for _, c in patients.covariates.items()]
    x, t, died = np.column_stack([np.ones(len(patients)), *columns]), patients.time, patients.event

    def deviance(beta):
        hazard = np.exp(x @ beta) * t**1.3
        return -np.where(died, np.log(hazard) - hazard, np.log(0.11 + 0.89 * np.exp(-hazard))).sum()

    truth = np.array([-7.085, 0.44, -0.41, 2.074, 0.22, 0.76])
    assert minimize(deviance, truth * 0.9).x == pytest.approx(truth, abs=0.2)


@pytest.fixture
def records():
    """The first records of the generated file, as rows of bytes."""
    return np.fromfile(path_of("prostate"), np.uint8, 332 * 30_000).reshape(-1, 332)


def own_file(records, folder, blank=()):
    records = records.copy()
    for _, first, last in (LAYOUT[field] for field in blank):
        records[:, first - 1 : last] = ord(" ")
    (folder / "MALEGEN.TXT").write_bytes(records.tobytes().replace(mark("prostate"), b" " * len(mark("prostate"))))
    return folder / "MALEGEN.TXT"


def test_the_label_follows_the_data(records, tmp_path):
    (tmp_path / "part.gz").write_bytes(gzip.compress(records.tobytes(), 1))
    part, own = (assemble(load_study(None, [path])) for path in (tmp_path / "part.gz", own_file(records, tmp_path)))
    assert (part.synthetic, part.min_cell) == (True, 11) and "Synthetic" in part.study.data.source
    assert (own.synthetic, own.public, own.min_cell) == (False, False, 11)
    assert "ynthetic r" not in str(portable(own.study)) and own.study.data.source is None


def test_an_examples_resolved_study_protects_other_data(prostate, records, tmp_path):
    (tmp_path / "study.toml").write_text(tomli_w.dumps(portable(prostate.study)), encoding="utf-8")
    own = assemble(load_study(tmp_path / "study.toml", [own_file(records, tmp_path)]))
    assert (own.synthetic, own.min_cell, own.study.data.source) == (False, 11, None)


def test_the_bundled_study_runs_what_a_file_supports_and_a_users_study_does_not(records, tmp_path):
    study = load_study(None, [own_file(records, tmp_path, blank=["county", "grade", "historic_stage", "flag"])])
    selection = assemble(study)
    notes = " ".join(selection.notes)
    assert all(words in notes for words in ("no county", '"Grade"', "summary stage stands in", '"Complete dates"'))
    assert selection.atlas is None and len(selection.study.model) == len(study.model)
    assert selection.study.covariates == ("race", "marital_status", "stage", "age")
    assert assemble(study_from(portable(selection.study), tmp_path)).cohorts[0].flow == selection.cohorts[0].flow
    with pytest.raises(InputError, match="grade"):
        assemble(study_from(portable(study), tmp_path))


def test_a_step_that_leaves_nobody_says_what_the_file_holds(records, tmp_path):
    with pytest.raises(InputError, match=r"Louisiana registry.*Kentucky"):
        assemble(load_study(None, [own_file(records[records[:, 17] != ord("3")], tmp_path)]))


def test_the_breast_study_is_real_public_and_credited(tmp_path):
    copy = shutil.copy(path_of("breast"), tmp_path / "copy.csv")
    for selection in (assemble(load_study("breast")), assemble(load_study("breast", [copy]))):
        patients = selection.cohorts[0].patients
        assert (len(patients), patients.event.sum(), selection.synthetic, selection.min_cell) == (686, 299, False, 0)
        assert "Sauerbrei" in selection.study.data.source
    pd.read_csv(copy).iloc[1:].to_csv(copy, index=False)
    edited = assemble(load_study("breast", [copy]))
    assert (edited.min_cell, edited.study.data.source) == (11, None)


def test_the_annual_example_is_as_large_as_a_states(registry):
    truth = annual.truth().set_index("stratum")
    assert {cohort.stratum: len(cohort.patients) for cohort in registry.cohorts} == truth["patients"].to_dict()
    assert truth["patients"].sum() > 100_000 and len({cohort.keys["site"] for cohort in registry.cohorts}) >= 8
    assert [cohort.stratum for cohort in registry.cohorts if cohort.too_small] == ["Breast, Male"]
    assert truth.index[truth["cure_fraction"] == 0].tolist() == ["Myeloma, Male", "Myeloma, Female"]
    assert {c.keys["site"]: c.standard.name for c in registry.cohorts if c.standard.name != "ICSS 1"} == {
        "Melanoma of the Skin": "ICSS 2",
        "Cervix Uteri": "ICSS 2",
        "Testis": "ICSS 3",
    }
    assert (registry.min_cell, registry.synthetic) == (16, True)


def test_the_annual_examples_truth_is_what_its_records_show(registry):
    """Nobody is censored before five years, so the mean of survival weighted by 1/S* is unbiased for net survival."""
    truth, errors = annual.truth().set_index("stratum"), []
    for cohort in registry.cohorts:
        weighted = (cohort.patients.time >= 60) * np.exp(cohort.patients.expected.cumulative_hazard(60))
        error = weighted.mean() - truth.loc[cohort.stratum, "net_survival"]
        errors.append(error / weighted.std() * np.sqrt(len(weighted)))
    assert np.abs(errors).max() < 3.3 and abs(np.sum(errors)) < 3 * np.sqrt(len(errors))


def test_the_annual_examples_cure_fraction_is_recovered(registry):
    cohort = next(cohort for cohort in registry.cohorts if cohort.stratum == "Colon and Rectum, Male")
    t, died, background = cohort.patients.time, cohort.patients.event, cohort.patients.background_hazard
    x = (
        pd.get_dummies(cohort.patients.covariates["stage"])
        .assign(age=(cohort.patients.expected.age - 65) / 10)
        .to_numpy(float)
    )

    def deviance(values):
        cured, scale = expit(x @ values[:5]), np.exp(x @ values[5:10])
        now, middle, later = (cured + (1 - cured) * np.exp(-scale * ((t + k) / 24) ** values[10]) for k in (0, 0.5, 1))
        return -np.log(np.where(died, now - np.exp(-background) * later, middle)).mean()

    fitted = minimize(deviance, np.r_[np.zeros(10), 1], method="L-BFGS-B", bounds=[(-4, 4)] * 10 + [(0.5, 2)]).x
    truth = annual.truth().set_index("stratum").loc[cohort.stratum, "cure_fraction"]
    assert expit(x @ fitted[:5]).mean() == pytest.approx(truth, abs=0.015)
