"""Whole simulation studies, small enough to run often."""

import json

import numpy as np
import pandas as pd
import pytest
import tomli_w
from click.testing import CliRunner

import cureport
from cureport.cli import main
from cureport.progress import Progress
from cureport.simulation import replicates
from cureport.simulation.loading import load_design
from cureport.simulation.performance import measures

BRIEF = {"chains": 2, "draws": 200, "tune": 100, "retries": 0}  # too few draws to converge, but enough for a mean


@pytest.fixture
def run(tmp_path):
    return lambda design, **options: cureport.simulate(design, **{"out": tmp_path, "to": "none", "jobs": 1} | options)


def command(tmp_path, design, *options):
    (tmp_path / "design.toml").write_text(tomli_w.dumps(design), encoding="utf-8")
    arguments = ["simulate", tmp_path / "design.toml", "--out", tmp_path / "out", "--jobs", "1", *options]
    return CliRunner().invoke(main, list(map(str, arguments)))


def shortened(name):
    mapping = load_design(name).model_dump(mode="json", exclude_none=True)
    return mapping | {"scenario": mapping["scenario"][:1], "model": mapping["model"][1:], "sampler": BRIEF}


def test_measures_by_hand():
    rows = [(1, 0.8, 0.1, 0.6, 0.99), (1, 1.1, 0.2, 0.7, 1.5), (1, 1.4, 0.3, 0.9, 2.0)]
    found = measures(pd.DataFrame(rows, columns=replicates.ESTIMATE))
    expected = {"mean": 1.1, "sd": 0.3, "bias": 0.1, "bias_mcse": 0.3 / 3**0.5, "mse": 0.07, "coverage": 2 / 3}
    expected |= {
        "mse_mcse": 0.0021**0.5,
        "coverage_mcse": (2 / 27) ** 0.5,
        "posterior_sd": 0.2,
        "interval_width": 2.29 / 3,
    }
    assert found == pytest.approx(expected)


def test_the_papers_design_inflates_slopes_and_its_report_says_why(run, tmp_path):
    built = run(shortened("paper"), replicates=1, to="html")
    table = built.tables["simulation"].set_index(["part", "term"])
    assert 1.1 < table.loc[("survival", "x2"), "mean"] < 1.3
    assert (table.loc["censoring", "bias"].abs() < 3 * table.loc["censoring", "posterior_sd"]).all()
    assert (built.tables["field"]["correlation"] > 0.8).all() and len(built.tables["areas"]) == 2 * 64
    page = " ".join((tmp_path / "report.html").read_text(encoding="utf-8").split())
    for words in ("Synthetic data", "slopes are near 1.2", "leave unspecified", "1 of 1 fits did not converge"):
        assert words in page
    assert (tmp_path / "figures" / "maps.png").exists()


def test_the_generative_design_does_not(run):
    table = run(shortened("generative"), replicates=3).tables["simulation"].set_index("term")
    assert abs(table.loc["x2", "bias"]) < 0.06 and abs(table.loc["fraction", "bias"]) < 0.02


def test_short_follow_up_cannot_recover_a_cure_fraction_and_long_can(run, tmp_path):
    built = run("follow-up", replicates=2, to="html")
    page = " ".join((tmp_path / "report.html").read_text(encoding="utf-8").split())
    assert "3 years, True model: the cure fraction was not recovered" in page
    assert "15 years, True model: the cure fraction was recovered" in page
    assert list(built.tables["scenarios"]["not supported"]) == [1, 0]


def test_a_cohorts_mean_cure_fraction_is_recovered_where_it_varies(run, design):
    scenario = {"family": "poisson", "cure": {"intercept": 0, "coefficients": {"x": -1}}}
    table = run(design(scenario, patients=3000, sampler=BRIEF), replicates=1).tables["simulation"].set_index("term")
    fraction = table.loc["fraction"]
    assert fraction["truth"] == pytest.approx((np.exp(-1) + np.exp(-np.exp(-1))) / 2, abs=0.01)
    assert abs(fraction["bias"]) < 3 * fraction["posterior_sd"] < 0.04


def test_a_replicate_is_the_same_whatever_the_total_or_the_processes(run, design):
    few = run(design(sampler=BRIEF), cache=False).tables["replicates"]
    more = run(design(sampler=BRIEF), cache=False, replicates=3, jobs=2).tables["replicates"]
    pd.testing.assert_frame_equal(few, more[more["replicate"] <= 2], check_exact=True)
    assert more["mean"].is_unique


def test_a_dask_cluster_gives_the_same_table(run, design):
    distributed = pytest.importorskip("distributed")
    here = run(design(sampler=BRIEF), cache=False).tables["simulation"]
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with distributed.LocalCluster(processes=False, protocol="tcp://", **options) as cluster:
        there = run(design(sampler=BRIEF), cache=False, scheduler=cluster.scheduler_address).tables["simulation"]
    pd.testing.assert_frame_equal(here, there, check_exact=True)


def test_an_interrupted_study_resumes(run, design, monkeypatch, tmp_path):
    class Interrupting(Progress):
        def track(self, items, total, description):
            yield from (next(items) for _ in range(4))  # two replicates: a check of follow-up and a fit each
            raise KeyboardInterrupt

    (tmp_path / "fits").mkdir()
    monkeypatch.setattr("cureport.execution.cache.cache_folder", lambda name: tmp_path / name)
    with pytest.raises(KeyboardInterrupt):
        run(design(sampler=BRIEF), replicates=3, progress=Interrupting())
    fitted, fit = [], replicates.fit_submodel
    monkeypatch.setattr(replicates, "fit_submodel", lambda *arguments: fitted.append(1) or fit(*arguments))
    assert set(run(design(sampler=BRIEF), replicates=3).tables["replicates"]["replicate"]) == {1, 2, 3}
    assert len(fitted) == 1 and max(path.stat().st_size for path in (tmp_path / "fits").iterdir()) < 2000
    run(design({"shape": 1.4}, sampler=BRIEF), replicates=1)
    assert len(fitted) == 2


def test_the_command_writes_the_contracts_table(tmp_path, design):
    result = command(tmp_path, design(), "--to", "none", "--replicates", "1", "--seed", "7")
    assert result.exit_code == 0, result.output
    table = pd.read_csv(tmp_path / "out" / "tables" / "simulation.csv")
    assert {"scenario", "model", "part", "term", "truth", "mean", "sd", "mse", "coverage", "failed"} <= set(table)
    manifest = json.loads((tmp_path / "out" / "manifest.json").read_text(encoding="utf-8"))
    assert (manifest["synthetic"], manifest["seed"], manifest["design"]["replicates"]) == (True, 7, 1)


def test_failed_fits_are_counted_and_the_rest_kept(tmp_path, design, monkeypatch):
    calls, fit = [], replicates.fit_submodel

    def fail_once(*arguments):
        calls.append(1)
        if len(calls) == 1:
            raise FloatingPointError("/a/private/path")
        return fit(*arguments)

    monkeypatch.setattr(replicates, "fit_submodel", fail_once)
    result = command(tmp_path, design(sampler=BRIEF), "--to", "none", "--no-cache")
    assert result.exit_code == 3 and "1 of 2 fits failed" in result.output and "1 of 2 fits did not" in result.output
    table = pd.read_csv(tmp_path / "out" / "tables" / "simulation.csv")
    assert (table[["failed", "unconverged"]] == 1).all(axis=None) and table["mean"].notna().all()
    written = (tmp_path / "out" / "tables" / "replicates.csv").read_text(encoding="utf-8")
    assert "FloatingPointError" in written and "private" not in written


def test_a_study_with_no_events_is_still_reported(tmp_path, design):
    result = command(tmp_path, design({"follow_up": {"longest": 1e-9}}), "--to", "html")
    assert result.exit_code == 3 and "Nobody had the event" in result.output
    assert "2 of 2 fits failed" in " ".join((tmp_path / "out" / "report.html").read_text(encoding="utf-8").split())


def test_wrong_input_exits_2_and_writes_nothing(tmp_path, design):
    for result in (command(tmp_path, design(patients=0)), command(tmp_path, design(), "--design", "paper")):
        assert result.exit_code == 2 and result.output.count("\n") == 1
    assert not (tmp_path / "out").exists()
