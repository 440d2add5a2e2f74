"""Outside data with known answers: Stan's fits of the first paper's models, and published maximum-likelihood fits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import cureport
from cureport.examples.catalogue import BREAST
from cureport.inference.mle import Objective, fit_mle
from cureport.loading import assemble
from cureport.models.scales import reported
from cureport.models.submodels import submodels_of
from cureport.results.fitted.late_hazard import late_hazard
from cureport.results.fitted.screen import screen
from cureport.results.fitted.verdict import judge
from cureport.study import study_from

# The bundled trial is flexsurv's `bc` and survival's `gbsg`, but lacks the former's prognostic group.
GBSG = {"path": BREAST, "time": "days", "time_unit": "days", "event": "event"}
BC = {"path": "bc_flexsurv.csv", "time": "rectime", "time_unit": "days", "event": "censrec"}
E1684 = {"path": "e1684_smcure.csv", "time": "FAILTIME", "time_unit": "years", "event": "FAILCENS"}
BMT = {"path": "bmt_smcure.csv", "time": "Time", "time_unit": "days", "event": "Status"}
LEUKAEMIA = {"path": "leuksurv.csv", "time": "time", "time_unit": "days", "event": "cens"}
COLON = {"path": "colonDC_cure.csv", "time": "FUyear", "time_unit": "years", "event": "status"}
DANISH = {"table": "survexp_dk.csv", "rate": "hazard_per_day", "rate_is": "hazard-per-day", "year": "dx"}
DANISH |= {"age": "agedays", "age_unit": "days"}
BY_GROUP = {"variables": {"group": {"reference": "Good"}}}


def logistic(logit):
    return 1 / (1 + np.exp(-logit))


def study_of(data, model, **more):
    model = {key: {"covariates": value} if isinstance(value, list) else value for key, value in model.items()}
    return {"data": data, "model": [{"name": "Model", **model}], "disclosure": {"min_cell": 0}, **more}


@pytest.fixture
def folder(request, study):
    """Where the study's data are."""
    return BREAST.parent if study["data"] is GBSG else request.getfixturevalue("shared") / "survival"


def submodel_and_patients(folder, study):
    selection = assemble(study_from(study, folder))
    patients = selection.cohorts[0].patients
    return submodels_of(selection.study.model[0], "default", patients, None)["survival"], patients


def peak_of(submodel):
    starts = np.zeros((3, submodel.size))
    starts[:, submodel.intercepts("cure")[0]] = (-2, 0, 2)
    peak = fit_mle(Objective(submodel), starts)
    return peak, {f"{term.part} {term.term}": value for term, value in reported(submodel, peak.parameters).items()}


PUBLISHED = [
    (
        study_of(GBSG, {}),
        -2628.2351,
        {"cure fraction": logistic(-0.4731367), "survival intercept": -11.10519, "survival shape": np.exp(0.448163)},
    ),
    (
        study_of(GBSG, {"latency": "lognormal"}),
        -2615.9160,
        {"cure fraction": 0.2774585, "survival intercept": 6.982433, "survival shape": np.exp(-0.093395)},
    ),
    (
        study_of(GBSG, {"family": "poisson"}),
        -2625.7238,
        {"cure intercept": -0.0165781, "survival intercept": -12.16465, "survival shape": np.exp(0.5110431)},
    ),
    (
        study_of(BC, {"cure": ["group"]}, **BY_GROUP),
        -2580.012,
        {"cure intercept": 0.722, "cure group: Medium": -1.23, "cure group: Poor": -3.48, "survival shape": 1.55},
    ),
    (
        study_of(BC, {"family": "poisson", "cure": ["group"]}, **BY_GROUP),
        -2567.800,
        {"cure intercept": -0.789, "cure group: Medium": 0.835, "cure group: Poor": 1.63, "survival shape": 1.72},
    ),
    (study_of(BC, {"cure": ["group"], "survival": ["group"]}, **BY_GROUP), -2569.650, {"cure intercept": -0.132}),
    (
        study_of(E1684, {"family": "poisson", "cure": ["TRT", "SEX", "AGE"]}),
        -374.9075,
        {"cure intercept": 0.39533, "cure TRT": -0.35582, "cure SEX": -0.02184, "cure AGE": 0.00495}
        | {"survival intercept": -0.46420, "survival shape": 1.01754},
    ),
    (
        study_of(BMT, {"cure": ["TRT"], "survival": ["TRT"]}),
        -474.3520,
        {"cure intercept": -0.97082, "cure TRT": -0.41691, "survival TRT": 0.75043, "survival shape": 1.14412},
    ),
    (
        study_of(LEUKAEMIA, {"survival": ["age", "sex", "wbc", "tpi"]}),
        None,
        {"cure fraction": 0.0385, "survival age": 0.03429, "survival sex": 0.08952, "survival wbc": 0.00319}
        | {"survival tpi": 0.04546, "survival shape": 0.63727},
    ),
]


@pytest.mark.parametrize(("study", "published", "answers"), PUBLISHED)
def test_maximum_likelihood_reproduces_the_published_fit(folder, study, published, answers):
    submodel, _ = submodel_and_patients(folder, study)
    peak, found = peak_of(submodel)
    for name, answer in answers.items():
        # To the digits given: some are published to two decimals, and those given as π were turned into logits.
        digits = len(f"{answer}".partition(".")[2])
        assert found[name] == pytest.approx(answer, abs=0.006 if digits <= 3 else 2e-4), name
    if published:
        assert peak.log_likelihood == pytest.approx(published, abs=1e-3)


@pytest.mark.parametrize(("study", "_", "answers"), PUBLISHED)
def test_posterior_surrounds_the_published_fit(folder, monkeypatch, tmp_path, study, _, answers):
    monkeypatch.chdir(folder)
    built = cureport.build(study | {"report": {"sensitivity": []}}, out=tmp_path, to="none", jobs=1)
    estimates = built.tables["estimates"].set_index(["part", "term"])
    assert not built.problems
    for name, answer in answers.items():
        row = estimates.loc[tuple(name.split(" ", 1))]
        assert row["lower"] < answer < row["upper"], name
        # With `group` in both parts the likelihood is nearly flat as π(Good) falls to 0, so the mean is not the peak.
        assert abs(row["mean"] - answer) < 0.75 * row["sd"] or len(answers) == 1, name


def test_constant_background_hazard():
    study = study_of(GBSG, {})
    patients = submodel_and_patients(BREAST.parent, study)[1]
    patients = replace(patients, time=patients.time / 365, time_unit="years", background_hazard=np.full(686, 0.001))
    peak, found = peak_of(
        submodels_of(study_from(study, BREAST.parent).model[0], "default", patients, None)["survival"]
    )
    assert peak.log_likelihood == pytest.approx(-862.1074, abs=1e-3)
    assert list(found.values()) == pytest.approx([-1.871874, logistic(-0.4589729), np.exp(0.4501334)], abs=2e-4)


def test_relative_survival_with_the_danish_life_table(shared):
    submodel, _ = submodel_and_patients(
        shared / "survival", study_of(COLON, {"survival": ["age"], "cure": ["age"]}, background=DANISH)
    )
    found = peak_of(submodel)[1]
    cured = logistic(found["cure intercept"] + found["cure age"] * np.array([50, 60, 70]))
    assert cured == pytest.approx([0.477, 0.464, 0.451], abs=0.001)


@pytest.mark.parametrize("first_year", [1975, 1985])
def test_colon_cancer_under_75_is_not_said_to_have_no_cure(shared, first_year):
    steps = [{"variable": "age", "below": 75}, {"variable": "dx", "min": first_year}]
    patients = submodel_and_patients(shared / "survival", study_of(COLON, {}, background=DANISH, select=steps))[1]
    assert judge(late_hazard(patients, 1)).verdict != "not supported"


def test_follow_up_of_the_breast_cancer_study_is_too_short():
    patients = submodel_and_patients(BREAST.parent, study_of(GBSG, {"cure": ["age", "nodes"]}))[1]
    table = screen(patients, ("age", "nodes"))
    assert judge(late_hazard(patients, 1)).verdict == "not supported"
    row = table.set_index(["family", "latency"]).loc["mixture", "loglogistic"]
    assert [row["cure_fraction"], row["receus_ratio"]] == pytest.approx([0.324, 0.308], abs=0.001)
    assert row["maller_zhou_p"] == pytest.approx(0.04946, abs=1e-5)


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "binomial"])
def test_count_families_converge_on_91_transplant_patients(shared, family):
    frame = pd.read_csv(shared / "survival" / BMT["path"])
    for latency in ("exponential", "weibull"):
        assert cureport.fit(
            frame, time="Time", event="Status", time_unit="days", family=family, latency=latency, cure=["TRT"], jobs=1
        ).converged


def test_models_5_and_2_match_stan(shared, monkeypatch, tmp_path):
    monkeypatch.chdir(shared / "parishes")
    parts = {
        area: {"covariates": ["black", "married", "distant", "high_grade", "age_z"], "area": area}
        for area in ("iid", "bym")
    }
    study = {
        "priors": "paper",
        "data": {"path": "parishes.csv", "time": "months", "time_unit": "months", "event": "died", "area": "parish"},
        "geography": {"neighbours": "parish_neighbours.csv"},
        "disclosure": {"min_cell": 0},
        "report": {"sensitivity": []},
        "model": [
            {"name": name, "survival": parts[area], "censoring": parts[area]}
            for name, area in (("Model 5", "iid"), ("Model 2", "bym"))
        ],
    }
    tables = cureport.build(study, out=tmp_path, to="none").tables
    for name, keys in (("estimates", ["model", "part", "term"]), ("areas", ["model", "part", "area"])):
        stan = pd.read_csv(f"parishes_{name}.csv", dtype={"area": str})
        both = stan.merge(tables[name], on=keys, suffixes=("_stan", ""), validate="1:1")
        assert len(both) == len(stan) == len(tables[name])
        assert ((both["mean"] - both["mean_stan"]).abs() / both["sd_stan"]).max() < 0.2
        assert (both["sd"] / both["sd_stan"] - 1).abs().max() < 0.15
    columns = ["dic", "pd", "mean_deviance", "dic_survival", "dic_censoring"]
    np.testing.assert_allclose(tables["fit"][columns], pd.read_csv("parishes_fit.csv")[columns], atol=3)
    assert tables["fit"]["converged"].all()
    assert set(tables["cure"]["verdict"]) == {"not supported"}
