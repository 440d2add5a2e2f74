"""Each other family and latency, completed times and relative survival, against plain PyMC on the same posterior."""

from dataclasses import replace

import numpy as np

from benchmarks.measure import arrays, described, ours, plain_pymc, rate
from cureport.loading import assemble
from cureport.results.fitted.screen import LATENCIES
from cureport.study import load_study
from cureport.study.schema import Model

CASES = (
    {"family": "poisson", "latency": "exponential", "part": "cure"},
    {"family": "negative-binomial", "latency": "exponential", "part": "cure"},
    {"family": "binomial", "latency": "exponential", "part": "cure"},
    *({"family": "none", "latency": latency, "part": "survival"} for latency in LATENCIES),
    {"family": "mixture", "latency": "exponential", "part": "survival"},
    {"family": "mixture", "latency": "lognormal", "part": "survival"},
    {"family": "mixture", "latency": "loglogistic", "part": "survival"},
    {"family": "mixture", "latency": "weibull", "part": "survival", "completed": True},
    {"family": "mixture", "latency": "weibull", "part": "survival", "relative": True},
)


def run(folder):
    selection = assemble(load_study(None))
    cohort, covariates = selection.cohorts[0], selection.study.covariates
    # A Gompertz stand-in for a life table, low enough to leave an excess to model.
    background = 4e-4 * np.exp((cohort.analysed["age"].to_numpy() + cohort.patients.time / 12 - 66) / 11)
    for case in CASES:
        patients = replace(
            cohort.patients,
            time_is="completed" if "completed" in case else "exact",
            background_hazard=background if "relative" in case else None,
        )
        model = Model(
            name="Benchmark",
            family=case["family"],
            latency=case["latency"],
            **{case["part"]: {"covariates": covariates}},
        )
        peer, own = plain_pymc(folder, arrays(patients, covariates), case)[1], ours(model, "default", patients)
        name = " ".join(key if value is True else value for key, value in case.items() if key != "part")
        print(
            f"{name}: {rate(own) / rate(peer):.0f} times (target 8). {described(own)} against {described(peer)}",
            flush=True,
        )
