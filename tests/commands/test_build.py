import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from click.testing import CliRunner

import cureport
from cohorts import mixture_frame
from cureport.cli import main
from cureport.execution import scheduler
from cureport.execution.cache import Cache, key_of
from cureport.loading import assemble
from cureport.models.submodels import submodels_of
from cureport.places import BUNDLED
from cureport.results.fitted import summary
from cureport.study import load_study

CONTRACT = {
    "cohort": "step remaining",
    "demographics": "population variable level n percent mean sd median q1 q3 min max hidden",
    "fit": "endpoint model dic pd mean_deviance dic_survival dic_censoring elpd_loo "
    "max_r_hat min_ess_bulk divergences converged",
    "estimates": "endpoint model part term mean sd lower upper hpd_lower hpd_upper ess_bulk r_hat",
    "cure": "endpoint model variable level mean sd lower upper verdict",
    "areas": "endpoint model part area mean sd lower upper exceedance hidden",
    "follow_up": "endpoint family latency aic cure_fraction receus_ratio maller_zhou_p",
}


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def build(*arguments):
    return run("build", "study.toml", "--to", "none", "--jobs", "1", *arguments)


def edit(old, new):
    Path("study.toml").write_text(Path("study.toml").read_text("utf-8").replace(old, new), "utf-8")


def contents(folder="output"):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def table(name):
    return pd.read_csv(f"output/tables/{name}.csv")


@pytest.fixture
def fits(monkeypatch, empty_fits):
    """The halves that were really sampled."""
    sampled, fit_submodel = [], summary.fit_submodel
    monkeypatch.setattr(summary, "fit_submodel", lambda each, *rest: sampled.append(each) or fit_submodel(each, *rest))
    return sampled


def test_outputs_keep_the_contract(folder):
    assert build().exit_code == 0
    for name, columns in CONTRACT.items():
        assert {"stratum", *columns.split()} <= set(table(name)), name
    assert table("fit").query("chosen")["model"].tolist() == ["Adjusted"]  # the area effect adds nothing
    assert az.from_netcdf("output/posterior/adjusted-by-area.nc")["posterior"]["survival_area"].shape == (4, 1000, 8)
    manifest = Path("output/manifest.json").read_text("utf-8")
    assert json.loads(manifest)["format_version"] == 2
    assert str(folder) not in manifest


def test_only_what_changed_is_refitted(folder, fits):
    build()
    first = contents()
    assert len(fits) == 4
    edit("A synthetic cohort", "Another title")
    edit('name = "Plain"', 'name = "Plain"\n[[model]]\nname = "Twin"\ncensoring = { covariates = ["age"] }')
    build()
    assert len(fits) == 4
    assert table("fit")["model"].tolist()[:2] == ["Plain", "Twin"]
    edit('[[model]]\nname = "Twin"\ncensoring = { covariates = ["age"] }', "")
    build("--no-cache")
    assert len(fits) == 8
    assert contents()[Path("tables/estimates.csv")] == first[Path("tables/estimates.csv")]


def test_the_cache_is_private_and_holds_nothing_for_each_patient(folder, empty_fits):
    import pickle

    import numpy as np

    class Inspector(pickle.Pickler):
        def persistent_id(self, value):
            assert not isinstance(value, np.ndarray | pd.DataFrame) or 800 not in value.shape

    build()
    entries = list(empty_fits.iterdir())
    assert len(entries) == 5
    for entry in entries:
        with (folder / "copy").open("wb") as copy:
            Inspector(copy).dump(pickle.loads(entry.read_bytes()))
        assert os.name == "nt" or entry.stat().st_mode & 0o077 == 0


def test_tables_do_not_depend_on_the_number_of_jobs(folder, monkeypatch):
    build("--no-cache")
    monkeypatch.setattr(scheduler, "LIGHT", 0)  # so that even this small study goes to other processes
    build("--no-cache", "--jobs", "2", "--out", "shared")
    assert contents("output/tables") == contents("shared/tables")


def test_an_unconverged_model_is_written_but_not_chosen_and_the_status_is_3(folder):
    edit("[report]", "[sampler]\ndraws = 20\nretries = 0\n[report]")
    result = build()
    assert result.exit_code == 3
    assert "Plain did not converge." in result.stderr
    assert not table("fit")[["converged", "chosen"]].any(axis=None)


def test_a_build_whose_fits_all_fail_leaves_the_last_outputs(folder, monkeypatch):
    build()
    before = contents()
    monkeypatch.setattr(summary, "fit_submodel", lambda *_: 1 / 0)
    result = build("--no-cache")
    assert (result.exit_code, contents()) == (3, before)
    assert "Every fit failed" in result.output and "Wrote" not in result.output
    assert build("--no-cache", "--out", "first").exit_code == 3
    assert Path("first/tables/demographics.csv").exists()


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
@pytest.mark.parametrize(
    "place", ["results.fitted.summary.fit_submodel", "execution.cache.write_sealed", "pipeline.write_draws"]
)
def test_a_disk_that_is_full_or_read_only_gets_one_message(folder, monkeypatch, place, number):
    def refuse(*_):
        raise OSError(number, os.strerror(number), "somewhere")

    Path("study.toml").write_text(Path("study.toml").read_text().partition('[[model]]\nname = "Adjusted"')[0])
    build()
    before = contents()
    monkeypatch.setattr(f"cureport.{place}", refuse)
    result = build("--no-cache")
    assert (result.exit_code, contents()) == (2, before)
    assert result.output.count(os.strerror(number)) == 1 and "CUREPORT_CACHE" in result.output


def test_a_failed_stratum_costs_the_others_nothing_and_a_rerun_fits_it_alone(folder, fits, monkeypatch):
    edit('"age", "stage"', '"age"')
    edit("[report]", '[strata]\nby = ["stage"]\n[report]')
    working = summary.fit_submodel

    def failing(half, *rest):
        if len(half.data.row_of_patient) < 400:
            raise FloatingPointError("something private")
        return working(half, *rest)

    monkeypatch.setattr(summary, "fit_submodel", failing)
    assert build().exit_code == 3
    assert set(table("fit")["stratum"]) == {"early"}
    assert not any(b"something private" in each for each in contents().values())
    monkeypatch.setattr(summary, "fit_submodel", working)
    assert build().exit_code == 0
    assert set(table("fit")["stratum"]) == {"early", "late"}
    assert len(fits) == 8


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('time = "months"', 'time = "monthz"', 'Did you mean "months"'),
        ("time_unit", "time_units", 'Did you mean "time_unit"'),
        ('name = "Plain"', 'name = "Plain"\nfamily = "poison"', 'Did you mean "poisson"'),
        ('name = "Plain"', 'name = "Plain"\nfamily = "none"\ncure = { covariates = ["age"] }', "Remove the cure part"),
        ('["age"] }', '["age", "years"] }\n[variables.years]\nfrom = "age"\nper = 10', "collinear"),
        ('area = "iid"', 'area = "bym"', "neighbours"),
    ],
)
@pytest.mark.parametrize("command", ["build", "check"])
def test_a_mistake_gets_one_message_and_status_2(folder, command, old, new, message):
    edit(old, new)
    result = run(command, "study.toml", "--out", "output")
    assert result.exit_code == 2
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr
    assert not Path("output").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"months": -1.0}, "negative"), ({"died": 7}, '"7"'), ({"died": 0}, "no events")],
)
def test_bad_data_leave_the_last_outputs_whole(folder, change, message):
    build()
    before = contents()
    pd.read_csv("cases.csv").assign(**change).to_csv("cases.csv", index=False)
    result = build()
    assert (result.exit_code, contents()) == (2, before)
    assert message in result.stderr


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_keeps_the_last_outputs_and_no_partial_trace(folder, start):
    build()
    before = contents()
    edit("[report]", "[sampler]\nchains = 16\ndraws = 20000\n[report]")
    process = start("-m", "cureport", "build", "study.toml", "--to", "none", stderr=subprocess.PIPE)
    assert any(line.startswith("Fitting") for line in process.stderr)
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(1.5)
    os.killpg(process.pid, signal.SIGINT)
    assert "Traceback" not in process.stderr.read()
    assert (process.wait(), contents()) == (130, before)
    study = load_study("study.toml")
    selection = assemble(study)
    for model in study.model:
        for half in submodels_of(model, "default", selection.cohorts[0].patients, selection.atlas).values():
            assert Cache().get(key_of(half, study.sampler, study.seed)) is None


def test_a_warm_start_imports_neither_pymc_nor_pytensor(folder):
    build()
    script = "import cureport, sys; cureport.build('study.toml', to='none', jobs=1, cache=False); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "nutpie" in loaded
    assert not {"pymc", "pytensor"} & set(loaded)


def test_check_prints_exact_counts_but_writes_protected_ones(folder):
    cases = pd.read_csv("cases.csv")
    cases.loc[:2, "age"] = None
    cases.to_csv("cases.csv", index=False)
    result = run("check", "study.toml", "--out", "output")
    assert "797" in result.stdout
    assert "800" in result.stdout
    assert {path.name for path in Path("output/tables").iterdir()} == {"cohort.csv", "demographics.csv"}
    assert not {797, 800} <= set(table("cohort")["remaining"])


def test_python_and_the_command_line_write_the_same(folder):
    build()
    built = cureport.build("study.toml", out="python", to="none")
    assert contents("python/tables") == contents("output/tables")
    assert built.problems == ()


def test_every_command_and_option_is_in_the_manual():
    manual = (BUNDLED / "docs" / "commands.md").read_text("utf-8")
    for name, command in main.commands.items():
        assert command.help
        assert f"cureport {name}" in manual
        assert all(flag in manual for option in command.params for flag in option.opts if flag.startswith("--"))


def test_a_console_that_lacks_a_labels_letters(folder, start):
    frame = mixture_frame(200)
    frame.assign(stage=frame["stage"].cat.rename_categories({"late": "≥ III"})).to_csv("cases.csv", index=False)
    process = start(
        "-m", "cureport", "check", "study.toml", stdout=subprocess.PIPE, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert "\\u2265 III" in process.stdout.read()
    assert process.wait() == 0
