"""A spline with time-varying effects, against plain PyMC on the same posterior. The cohorts are synthetic."""

import numpy as np

from benchmarks.measure import arrays, described, ours, plain_pymc, rate
from benchmarks.registries import registry
from cureport.cohort.patients import Patients
from cureport.models.submodels import submodels_of
from cureport.study.schema import Model

COVARIATES, VARYING = ("age", "stage", "sex", "period"), ("age", "stage")
MODEL = Model(
    name="Benchmark", family="none", latency="spline", survival={"covariates": COVARIATES, "varying": VARYING}
)
DRAWS = {2_000: 1000, 100_000: 40}  # of the peer, whose full run on the larger would take about an hour


def cohort(count):
    """Every time is distinct, so that no rows merge."""
    rng = np.random.default_rng(count)
    truth = registry(rng, count, late=0.005, relative=False)
    records = truth.records.fillna({"stage": "Spread"})
    covariates = records[list(COVARIATES)].astype({"age": float} | dict.fromkeys(COVARIATES[1:], "category"))
    months = records.months.to_numpy() + truth.completed * rng.random(count)
    return Patients(months, records.dead.to_numpy(bool), covariates, "months")


def run(folder):
    for count, draws in DRAWS.items():
        patients = cohort(count)
        scale = submodels_of(MODEL, "default", patients, None)["survival"].time_scale
        data = arrays(patients, COVARIATES) | {"varying": arrays(patients, VARYING)["x"]}
        peer = plain_pymc(folder, data | {"unit": scale.unit, "spacing": scale.spacing}, {}, draws)[1]
        if draws == 1000:
            full = peer
        else:  # an estimate: the smaller cohort's gradients and ESS, at this cohort's seconds a gradient
            peer = {"ess": full["ess"], "seconds": full["gradients"] * peer["seconds"] / peer["gradients"]}
        own = ours(MODEL, "default", patients)
        ratio = rate(own) / rate(peer)
        print(f"{count:,}: {ratio:.0f} times (target 20). {described(own)} against {described(peer)}", flush=True)
