import os
import subprocess
import sys

import pytest

from cohorts import mixture_frame

STUDY = """\
title = "A synthetic cohort"
[data]
path = "cases.csv"
synthetic = true
time = "months"
time_unit = "months"
event = "died"
area = "district"
[report]
sensitivity = []
[[model]]
name = "Plain"
[[model]]
name = "Adjusted"
survival = { covariates = ["age", "stage"] }
[[model]]
name = "Adjusted, by area"
survival = { covariates = ["age", "stage"], area = "iid" }
censoring = { covariates = ["age"] }
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, holding cases.csv and study.toml."""
    mixture_frame(800).to_csv(tmp_path / "cases.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY, "utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def empty_fits(tmp_path, monkeypatch):
    """A cache of fits for this test alone. Compiled code is still shared."""
    from cureport.execution import cache

    (tmp_path / "fits").mkdir()
    monkeypatch.setattr(cache, "cache_folder", lambda _: tmp_path / "fits")
    return tmp_path / "fits"


@pytest.fixture
def start():
    """Starts a Python process in a group of its own, and stops it when the test ends."""
    processes = []

    def start(*arguments, **options):
        options = {"stderr": subprocess.DEVNULL, "stdout": subprocess.DEVNULL} | options
        processes.append(
            subprocess.Popen([sys.executable, *arguments], text=True, start_new_session=os.name != "nt", **options)
        )
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()
