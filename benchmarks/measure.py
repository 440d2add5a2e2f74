"""Times whole processes, and hands the peers the same data."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from cureport.inference.fitting import fit_submodel
from cureport.models.areas import Neighbours, icar
from cureport.models.design import design_of, raw_columns
from cureport.models.submodels import submodels_of
from cureport.study.schema import Sampler

PEERS = Path(__file__).parent / "peers"
CORES = min(os.cpu_count(), 4)


@dataclass(frozen=True)
class Run:
    seconds: float
    gigabytes: float  # the peak, over the process and all that it starts
    output: str

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def process(*command, cwd=None, **environment):
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start, peak = time.perf_counter(), 0
        child = subprocess.Popen(
            list(map(str, command)), cwd=cwd, env=os.environ | environment, stdout=output, stderr=errors
        )
        while True:
            with suppress(psutil.Error):
                family = [parent := psutil.Process(child.pid), *parent.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
                break
        seconds = time.perf_counter() - start
        output.seek(0), errors.seek(0)
        if child.returncode:
            sys.exit(f"{' '.join(map(str, command))} exited with {child.returncode}:\n{errors.read()}")
        return Run(seconds, peak / 1e9, output.read())


def cureport(*arguments, **options):
    return process(sys.executable, "-m", "cureport", *arguments, **options)


def arrays(patients, covariates, atlas=None):
    x = raw_columns(design_of("survival", covariates, patients.covariates).covariates, patients.covariates).T
    background = np.zeros(len(patients)) if patients.background_hazard is None else patients.background_hazard
    found = {"time": patients.time, "event": patients.event, "x": np.ascontiguousarray(x), "background": background}
    if atlas:
        prior = icar(Neighbours(len(atlas.areas), tuple(map(tuple, atlas.pairs))))
        precisions, vectors = np.linalg.eigh(prior.precision.toarray())
        root = vectors[:, precisions > 1e-9] / np.sqrt(precisions[precisions > 1e-9])
        found |= {"area": patients.area.codes.astype(int), "areas": len(atlas.areas), "spatial_root": root}
    return found


def plain_pymc(folder, data, spec, draws=1000):
    """The whole process, and its sampler's smallest bulk ESS and seconds."""
    np.savez(folder / "data.npz", **data)
    run = process(sys.executable, PEERS / "plain_pymc.py", folder / "data.npz", json.dumps(spec), draws)
    return run, json.loads(run.output)


def ours(model, priors, patients, atlas=None):
    """Its seconds include choosing coordinates, any retry, and the diagnostics."""
    submodels = submodels_of(model, priors, patients, atlas).values()
    for submodel in submodels:
        fit_submodel(submodel, Sampler(draws=10, tune=10, retries=0), 1)  # compiles, or loads
    start = time.perf_counter()
    posteriors = [fit_submodel(submodel, Sampler(), 1, CORES) for submodel in submodels]
    seconds = time.perf_counter() - start
    if not all(posterior.convergence.converged for posterior in posteriors):
        sys.exit(f"{model.name} did not converge.")
    return {"seconds": seconds, "ess": min(posterior.summary["ess_bulk"].min() for posterior in posteriors)}


def rate(result):
    return result["ess"] / result["seconds"]


def described(result):
    return f"{rate(result):,.1f} ESS/s ({result['ess']:,.0f} in {result['seconds']:.1f} s)"
