"""cureport.fit on synthetic cohorts with known truth."""

from functools import partial

import arviz as az
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import cureport
from cohorts import ATLAS, mixture_frame

FRAME = mixture_frame(1500)
fit = partial(cureport.fit, time="months", event="died", time_unit="months", jobs=1)


@pytest.fixture(scope="module")
def fitted():
    return fit(FRAME, survival=["age", "stage"], cure=["stage"], sensitivity=["wide"], cache=False)


def draws_of(fitted, part, term):
    return fitted.posterior["posterior"][part].sel({f"{part}_term": term}).to_numpy().ravel()


def plain_curves(fitted, frame, every=1):
    """The cure fraction and SciPy's Weibull, as (draws, patients), from the published draws alone."""

    def linear(part, *terms):
        columns = {"intercept": 1, "age": frame["age"].to_numpy(), "stage: late": (frame["stage"] == "late").to_numpy()}
        return sum(draws_of(fitted, part, term)[::every, None] * columns[term] for term in terms)

    shape = draws_of(fitted, "survival", "shape")[::every, None]
    scale = np.exp(-linear("survival", "intercept", "age", "stage: late") / shape)
    return 1 / (1 + np.exp(-linear("cure", "intercept", "stage: late"))), stats.weibull_min(shape, scale=scale)


def test_recovers_the_truth(fitted):
    truth = [-4 - 0.02 * 60, 0.02, 0.6, np.log(0.4 / 0.6), 0, 1.4]
    assert (abs(fitted.estimates["mean"] - truth) < 3 * fitted.estimates["sd"]).all()
    assert fitted.converged
    assert fitted.verdict == "supported"
    assert set(fitted.tables["sensitivity"]["priors"]) == {"default", "wide"}


def test_summaries_are_arvizs(fitted):
    summary = az.summary(fitted.posterior, var_names="survival", ci_prob=0.95, ci_kind="hdi", round_to="none")
    ours = fitted.estimates.query("part == 'survival'")[["mean", "sd", "hpd_lower", "hpd_upper", "ess_bulk", "r_hat"]]
    np.testing.assert_allclose(ours, summary[["mean", "sd", "hdi95_lb", "hdi95_ub", "ess_bulk", "r_hat"]], rtol=1e-3)


def test_dic_and_loo_agree_with_scipy_and_arviz():
    frame = mixture_frame(60, seed=3)  # small enough for some patients to be influential
    frame.loc[0, ["age", "months", "died"]] = 110, 100, 1
    fitted = fit(frame, survival=["age", "stage"], cure=["stage"])
    cured, uncured = plain_curves(fitted, frame)
    time = frame["months"].to_numpy()
    pointwise = np.where(
        frame["died"], np.log1p(-cured) + uncured.logpdf(time), np.log(cured + (1 - cured) * uncured.sf(time))
    )
    tree = az.from_dict(
        {"posterior": {"x": cured[:, 0].reshape(4, -1)}, "log_likelihood": {"y": pointwise.reshape(4, -1, 60)}}
    )
    with pytest.warns(UserWarning, match="Pareto"):
        loo = az.loo(tree, pointwise=True, reff=1)
    row = fitted.tables["fit"].iloc[0]
    assert [row["elpd_loo"], row["elpd_loo_se"], row["p_loo"]] == pytest.approx([loo.elpd, loo.se, loo.p], rel=1e-6)
    assert row["pareto_k_high"] == (loo.pareto_k > loo.good_k).sum() > 0
    assert row["mean_deviance"] == pytest.approx(-2 * pointwise.sum(axis=1).mean(), rel=1e-9)


def test_quantities_agree_with_direct_integration(fitted):
    ours = fitted.tables["quantities"].set_index(["level", "quantity"])
    for level, frame in (("all", FRAME), ("late", FRAME.assign(stage="late"))):
        patterns = frame.groupby(["age", "stage"], observed=True).size().reset_index(name="n")
        weights, rows = patterns["n"].to_numpy() / len(frame), ours.loc[level]

        def averaged(curves, time, weights=weights):
            cured, uncured = curves
            return (cured + (1 - cured) * uncured.sf(np.reshape(time, (-1, 1)))) @ weights

        survival = partial(averaged, plain_curves(fitted, patterns))
        assert list(rows.loc["survival", "mean"]) == pytest.approx([survival(t).mean() for t in (12, 36, 60)], rel=1e-9)
        among_survivors = (survival(np.inf) / survival(36)).mean()
        assert rows.loc["cure_given_survival", "mean"].iloc[1] == pytest.approx(among_survivors, rel=1e-9)
        survival = partial(averaged, plain_curves(fitted, patterns, every=4))
        cure = survival(np.inf)
        area = integrate.quad(lambda t, survival=survival: survival(t).mean(), 0, 60)[0]
        assert rows.loc["restricted_mean", "mean"] == pytest.approx(area, rel=1e-4)
        for name, target in (("median", 0.5), ("median_uncured", (1 + cure) / 2), ("time_to_cure", cure / 0.95)):
            assert rows.loc[name, "centre"] == pytest.approx(bisect(survival, target), rel=1e-3), name


def bisect(survival, target):
    low, high = np.zeros(1000), np.full(1000, 1000.0)
    for _ in range(25):
        middle = (low + high) / 2
        above = survival(middle) > target
        low, high = np.where(above, middle, low), np.where(above, high, middle)
    return np.median(low)


def test_predictions_for_new_patients(fitted):
    new = pd.DataFrame({"age": [50, 75], "stage": ["early", "late"]}, ["first", "second"])
    found = fitted.predict(new, times=[24]).set_index("quantity", append=True)["mean"].unstack()
    cured, uncured = plain_curves(fitted, new)
    np.testing.assert_allclose(found["cure_fraction"], cured.mean(axis=0))
    np.testing.assert_allclose(found["survival"], (cured + (1 - cured) * uncured.sf(24)).mean(axis=0))
    with pytest.raises(cureport.InputError, match='Did you mean "late"'):
        fitted.predict(new.assign(stage="lat"))
    with pytest.raises(cureport.InputError, match='no variable "age"'):
        fitted.predict(new[["stage"]])


def test_the_median_is_not_reached_when_most_are_cured():
    row = fit(mixture_frame(cure=0.75)).tables["quantities"].query("quantity == 'median'").iloc[0]
    assert row["remark"] == "not reached"
    assert np.isnan(row["centre"])


def test_units_and_row_order_do_not_matter(fitted):
    again = partial(fit, survival=["age", "stage"], cure=["stage"], cache=False)
    pd.testing.assert_frame_equal(again(FRAME.sample(frac=1, random_state=1)).estimates, fitted.estimates)
    expected = fitted.tables["cure"].iloc[0]
    for unit, factor in (("days", 365.24 / 12), ("years", 1 / 12)):
        other = again(FRAME.assign(months=FRAME["months"] * factor, age=FRAME["age"] * 365 - 9000), time_unit=unit)
        assert other.tables["cure"]["mean"][0] == pytest.approx(expected["mean"], abs=0.1 * expected["sd"])
        assert other.estimates["mean"][1] * 365 == pytest.approx(fitted.estimates["mean"][1], rel=0.02)
        shift = -2 * FRAME["died"].sum() * np.log(1 / factor)
        assert other.tables["fit"]["dic"][0] == pytest.approx(fitted.tables["fit"]["dic"][0] + shift, abs=0.5)


def test_equal_seeds_agree_and_others_differ():
    means = [
        fit(FRAME[:200], seed=seed, jobs=jobs, cache=False).estimates["mean"] for seed, jobs in ((1, 1), (1, 2), (2, 1))
    ]
    assert means[0].equals(means[1])
    assert not means[0].equals(means[2])


def test_completed_times_count_deaths_in_the_first_unit():
    frame = mixture_frame(4000)
    years = frame.assign(months=frame["months"] // 12)
    assert (years["months"] == 0).mean() > 0.2
    estimates = fit(years, time_unit="years", time_is="completed", survival=["age", "stage"]).estimates.set_index(
        "term"
    )
    for term, truth in (("shape", 1.4), ("fraction", 0.4)):
        assert abs(estimates.loc[term, "mean"] - truth) < 3 * estimates.loc[term, "sd"]


@pytest.mark.parametrize("family", ["poisson", "negative-binomial", "binomial"])
def test_count_families_converge_on_85_patients_with_15_deaths_and_six_covariates(family):
    rng, frame = np.random.default_rng(4), mixture_frame(600, cure=0.6, follow_up=40)
    frame = pd.concat([frame.query("died == 1")[:15], frame.query("died == 0")[:70]])
    frame = frame.assign(
        size=rng.gamma(5, 0.7, 85), nodes=rng.poisson(4, 85), grade=rng.integers(1, 4, 85), marker=rng.normal(32, 6, 85)
    )
    covariates = ["age", "stage", "size", "nodes", "grade", "marker"]
    fitted = fit(frame, family=family, latency="exponential", cure=covariates, sensitivity=["wide", "narrow"])
    assert fitted.problems == ()


def test_a_level_with_no_events_gets_a_finite_estimate_and_a_remark():
    frame = FRAME[:300].assign(group=lambda f: np.where((f["died"] == 0) & (f.index < 60), "spared", "other"))
    row = fit(frame, cure=["group"]).estimates.set_index("term").loc["group: spared"]
    assert 0 < row["lower"] < row["upper"] < 10
    assert "No events" in row["remark"]


def test_every_part_takes_splines_interactions_and_area_effects():
    part = {"covariates": ["spline(age, 2)", "stage", "stage:age"], "area": "iid"}
    fitted = fit(FRAME[:500], family="poisson", survival=part, cure={"area": "iid"}, censoring=["age"], area="district")
    assert fitted.converged
    assert {"age: spline 2", "stage:age: late", "sd_iid"} < set(fitted.estimates["term"])
    assert set(fitted.estimates["part"]) == {"survival", "cure", "censoring"}
    here, average = (
        fitted.predict(FRAME[columns][:1])["mean"].iloc[0]
        for columns in (["age", "stage", "district"], ["age", "stage"])
    )
    assert here != average


def test_a_fit_that_is_too_short_retries_twice_and_says_so():
    fitted = fit(FRAME[:200], sampler={"draws": 10})
    assert fitted.problems == ("Model did not converge.",)
    assert fitted.tables["fit"].loc[0, ["attempts", "draws", "converged", "chosen"]].tolist() == [3, 160, False, False]


@pytest.mark.parametrize("area", ["none", "bym"])
def test_pymc_samples_the_same_posterior_from_the_model_itself(area, tmp_path):
    import pymc as pm

    pd.DataFrame(np.array(ATLAS.areas)[[*ATLAS.pairs, (8, 8)]], columns=["one", "other"]).to_csv(
        pairs := tmp_path / "pairs.csv", index=False
    )
    survival = {"covariates": ["stage"], "area": area}
    fitted = fit(FRAME[:200], survival=survival, area="district", geography={"neighbours": pairs})
    trace = pm.sample(500, tune=400, chains=2, cores=1, model=fitted.model, random_seed=1, progressbar=False)
    for row in fitted.estimates.itertuples():
        assert float(trace["posterior"][f"{row.part} {row.term}"].mean()) == pytest.approx(row.mean, abs=0.3 * row.sd)


def test_counts_are_people_in_every_table():
    people = FRAME[["months", "died", "stage"]].assign(months=np.ceil(FRAME["months"] / 6) * 6)
    counted = people.value_counts().reset_index(name="patients")
    assert len(counted) < len(people) / 10
    ours, theirs = fit(counted, count="patients", cure=["stage"]), fit(people, cure=["stage"])
    for name, table in theirs.tables.items():
        pd.testing.assert_frame_equal(ours.tables[name], table)


def test_a_life_table_as_a_data_frame_or_as_a_column_of_hazards():
    table = pd.DataFrame({"age": range(111)}).assign(mx=lambda rows: 2e-5 * np.exp(rows["age"] / 11))
    frame = FRAME.assign(age=FRAME["age"] + 0.123)
    frame["expected"] = table["mx"].to_numpy()[(frame["age"] + frame["months"] / 12).astype(int)] / 12
    looked_up, given = (fit(frame, cure=["stage"], background=each) for each in (table, "expected"))
    assert (abs(given.estimates["mean"] - looked_up.estimates["mean"]) < 0.15 * given.estimates["sd"]).all()
    assert given.tables["observed_survival"]["survival"].isna().all() and given.converged
    assert looked_up.tables["observed_survival"]["survival"].notna().any()
    with pytest.raises(cureport.InputError, match="per unit of follow-up"):
        fit(frame.assign(expected=frame["expected"] / 365), background="expected")
