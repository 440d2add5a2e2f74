import json
import os
import socket
import threading
import time
from functools import partial
from pathlib import Path

import pytest

import cureport
from cureport.inference.workers import Failure, Workers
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
