"""Models 5 and 2 on the default synthetic cohort, against plain PyMC, Stan (if CMDSTAN is set) and JAGS (on PATH)."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from benchmarks.measure import CORES, PEERS, arrays, described, ours, plain_pymc, process, rate
from cureport.loading import assemble
from cureport.study import load_study


def deaths_first(data):
    order = np.argsort(~data["event"], kind="stable")
    return {
        "n": len(order),
        "p": data["x"].shape[1],
        "areas": data["areas"],
        "x": data["x"][order],
        "log_time": np.log(data["time"][order]),
        "area": data["area"][order] + 1,
        "died": data["event"][order].astype(int),
    }


def stan(folder, data, spatial):
    program = folder / "paper"
    if not program.exists():
        shutil.copy(PEERS / "paper.stan", folder)
        process("make", "STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true", program, cwd=Path(os.environ["CMDSTAN"]))
    values = deaths_first(data) | {
        "deaths": data["event"].sum(),
        "spatial": spatial,
        "spatial_root": data["spatial_root"],
    }
    (folder / "stan.json").write_text(json.dumps({key: np.asarray(value).tolist() for key, value in values.items()}))

    def chain(number):
        arguments = f"sample data file=stan.json random seed=1 id={number} output file={number}.csv"
        process(program, *arguments.split(), cwd=folder)
        return pd.read_csv(folder / f"{number}.csv", comment="#").filter(regex="^(beta|sd_|shape|fraction)")

    start = perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        draws = np.array(list(pool.map(chain, range(1, 5))))
    return {"seconds": perf_counter() - start, "ess": array_stats.ess(draws.transpose(2, 0, 1)).min()}


def jags_seconds_an_iteration(folder, data):
    def in_r(name, value):
        numbers = f"c({', '.join(map(str, np.ravel(value, 'F')))})"
        return f'"{name}" <- ' + (f"structure({numbers}, .Dim = c{value.shape})" if np.ndim(value) == 2 else numbers)

    values = deaths_first(data)
    values |= {"observed": values["died"], "zeros": 0 * values["died"]}
    start = {"beta": np.c_[[-7, -3], np.zeros((2, values["p"]))], "effect": np.zeros((2, values["areas"])), "shape": 1}
    for name, contents in (("data", values), ("start", start)):
        (folder / f"{name}.R").write_text("\n".join(in_r(*item) for item in contents.items()) + "\n")
    shutil.copy(PEERS / "paper.jags", folder)

    def seconds(iterations):
        script = ["model in paper.jags", "data in data.R", "compile", "parameters in start.R", "initialize"]
        (folder / "run.txt").write_text("\n".join([*script, f"update {iterations}", "exit", ""]))
        return process("jags", "run.txt", cwd=folder).seconds

    return (seconds(22) - seconds(2)) / 20


def run(folder):
    selection = assemble(load_study(None))
    patients, models = selection.cohorts[0].patients, {model.name: model for model in selection.study.model}
    data = arrays(patients, models["Model 5"].survival.covariates, selection.atlas)
    for name, area in (("Model 5", "iid"), ("Model 2", "bym")):
        peers = {"plain PyMC": plain_pymc(folder, data, {"area": area})[1]}
        if "CMDSTAN" in os.environ:
            peers["Stan"] = stan(folder, data, int(area == "bym"))
        own = ours(models[name], "paper", patients, selection.atlas)
        for peer, result in ({"cureport": own} | peers).items():
            print(f"{name}, {peer}: {described(result)}", flush=True)
        print(f"{name}: {rate(own) / max(map(rate, peers.values())):.0f} times the fastest peer (target 20)")
    if shutil.which("jags"):
        print(f"Model 5, JAGS: {jags_seconds_an_iteration(folder, data):.2f} s an iteration")
