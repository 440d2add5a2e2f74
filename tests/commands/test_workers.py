import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner

import cureport
from cureport.cli import main
from cureport.execution.workers import Failure, Workers
from cureport.places import BUNDLED
from cureport.progress import Progress


def test_a_process_that_dies_costs_no_other_task_its_result():
    tasks = {"dies": partial(os._exit, 1), "raises": partial(int, "x")} | {k: partial(abs, -k) for k in range(4)}
    with Workers(jobs=2) as workers:
        results = dict(workers.run(tasks))
    assert isinstance(results.pop("dies"), Failure)
    assert isinstance(results.pop("raises").error, ValueError)
    assert results == {k: k for k in range(4)}


def test_an_unreachable_scheduler_is_a_clear_error(folder):
    with socket.socket() as closed:  # a port of our own, at which nothing listens
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(cureport.InputError, match="No Dask scheduler answers"):
            cureport.build("study.toml", to="none", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}")


@pytest.mark.parametrize(
    "address",
    [
        "tcp://node7.invalid:8786",
        "node7.invalid:8786",
        "ws://192.0.2.1:1",
        "tcp://[2001:db8::1]:1",
        "tcp://127.0.0.1.invalid:1",
    ],
)
def test_an_unencrypted_scheduler_elsewhere_is_refused_unless_it_is_allowed(folder, monkeypatch, address):
    def client(address, **_):  # so that nothing is sent anywhere
        raise OSError(f"dialled {address}")

    monkeypatch.setattr("distributed.Client", client)
    for command in ("build", "study.toml"), ("simulate", "--design", "generative"):
        command = [*command, "--to", "none", "--scheduler"]
        assert "without encryption" in (said := CliRunner().invoke(main, [*command, address]).output)
        assert "dialled" not in said
        assert "dialled" in CliRunner().invoke(main, [*command, address, "--allow-unencrypted"]).output
        assert "dialled" in CliRunner().invoke(main, [*command, "tls://node7.invalid:1"]).output


def test_a_scheduler_here_may_not_pass_rows_on_in_the_clear(monkeypatch):
    client = Mock(nthreads=lambda: {"tcp://192.0.2.1:4000": 1}, run=lambda function: {"worker": function()})
    monkeypatch.setattr("distributed.Client", lambda *_, **__: client)
    with pytest.raises(cureport.InputError, match=r"A worker at tcp://192\.0\.2\.1"):
        Workers(scheduler="tcp://localhost:8786")
    assert Workers(scheduler="tcp://localhost:8786", allow_unencrypted=True).client is client


@pytest.mark.skipif(not shutil.which("openssl") or os.name == "nt", reason="the recipe needs bash and openssl")
def test_the_manuals_slurm_recipe_runs_over_tls_and_admits_no_stranger(folder):
    recipe = re.search(r"```bash\n(#!/bin/bash.*?)```", (BUNDLED / "docs/clusters.md").read_text("utf-8"), re.S)[1]
    stranger = "import distributed, sys; distributed.Client(sys.argv[1].replace('tls', 'tcp'), timeout=3)"
    checks = f"""
[[ $scheduler == tls://127.0.0.1:* ]]
unset ${{!DASK_DISTRIBUTED__COMM@}}
if python -c "{stranger}" "$scheduler" 2>refusal; then exit 7; fi
grep -qE "OSError|CommClosedError" refusal
"""
    # On this machine's loopback, with one worker.
    here = 'hostname() { echo 127.0.0.1; }; srun() { "$@" --host 127.0.0.1; }\n'
    script = here + recipe.replace("study.toml", "study.toml --to none --no-cache") + checks
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(["bash", "-c", script], env=os.environ | {"PATH": path}, start_new_session=True) as job:
        try:
            assert job.wait(timeout=240) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(job.pid, signal.SIGKILL)  # as Slurm does when a job ends
    assert len(list(Path("output/tables").iterdir())) > 10
    assert not list(folder.rglob("*.pem"))


def test_a_cluster_gives_the_same_tables_even_when_a_worker_is_killed(folder, start, tmp_path_factory):
    import distributed

    dask, quiet, record = ("-m", "dask"), ("--host", "127.0.0.1", "--no-dashboard"), folder / "scheduler.json"
    start(*dask, "scheduler", *quiet, "--port", "0", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", record)
    for _ in range(600):
        if record.exists() and record.read_text().strip().endswith("}"):
            break
        time.sleep(0.1)
    address = json.loads(record.read_text())["address"]
    elsewhere = tmp_path_factory.mktemp("workers")  # they never see the study's folder
    options = ("--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")
    workers = [start(*dask, "worker", address, *quiet, *options, cwd=elsewhere) for _ in range(2)]
    with distributed.Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)

    class Saboteur(Progress):
        def track(self, items, total, description):
            for item in items:
                workers[0].kill()
                yield item

    cureport.build("study.toml", to="none", out="cluster", cache=False, scheduler=address, progress=Saboteur())
    cureport.build("study.toml", to="none", out="local", cache=False)
    assert workers[0].poll() is not None
    tables = sorted(Path("local/tables").iterdir())
    assert len(tables) > 10
    assert [path.read_bytes() for path in tables] == [Path("cluster/tables", path.name).read_bytes() for path in tables]


def test_quick_tasks_run_beside_the_others_and_fail_alone():
    met = threading.Barrier(2, timeout=30)
    tasks = {"fit": met.wait, "quick": met.wait, "raises": partial(int, "x")}
    with Workers(jobs=2) as workers:
        results = dict(workers.run(tasks, here=True, quick=("quick", "raises")))
    assert {results["fit"], results["quick"]} == {0, 1}
    assert isinstance(results["raises"].error, ValueError)
