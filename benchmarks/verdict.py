"""How often the follow-up verdict is right, over synthetic cohorts whose truth is known.

It judges the late hazard alone. A build also sets the featured model beside it, which can only lower a verdict.
"""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.execution.workers import Workers
from cureport.models.simulate import event_times
from cureport.results.fitted.late_hazard import late_hazard
from cureport.results.fitted.verdict import judge

COHORTS = 40
# Where each standard latency leaves 0.1% of the uncured.
LAST_THOUSANDTH = {"exponential": np.log(6.91), "weibull": np.log(6.91), "lognormal": 3.09, "loglogistic": 6.91}


def cohort(rng, cured, stages, background):
    """The median of the uncured is about a year. With cure, follow-up runs well past the time by which 99.9% of even
    the slowest stage have had their event. With none it is anything from one to ten times the fastest stage's median,
    and the slowest stage's is up to forty times that, which mimics a plateau.
    """
    count, latency = int(rng.choice([500, 1000, 3000])), str(rng.choice(list(LAST_THOUSANDTH)))
    stretch = {"exponential": 1, "weibull": rng.uniform(0.8, 2), "lognormal": rng.uniform(1.1, 2), "loglogistic": 3}[
        latency
    ]
    stage, age = rng.integers(stages, size=count), rng.normal(60, 10, count)
    slowness = np.log(rng.uniform(1.2, 2) if cured else rng.uniform(3, 40)) * stage / max(stages - 1, 1)
    hazards = latency in ("exponential", "weibull")
    predictor, shape = (-stretch * slowness, stretch) if hazards else (slowness, 1 / stretch)
    logit = rng.uniform(-1.3, 1) + 0.6 * (stage - stage.mean())
    onset = event_times("mixture" if cured else "none", latency, rng, survival=predictor, cure=logit, shape=shape)
    longest = 1.5 * np.exp(slowness.max() + LAST_THOUSANDTH[latency] / stretch) if cured else rng.uniform(1, 10)
    end = longest * rng.uniform(0.4, 1, count)

    level, growth = 0.008 * np.exp((age - 60) / 11), 1 / 11  # Gompertz deaths from other causes
    other = np.log1p(growth * rng.exponential(size=count) / level) / growth if background else np.inf
    time = np.minimum(np.minimum(onset, other), end)
    covariates = pd.DataFrame({"stage": pd.Categorical(stage.astype(str))} if stages > 1 else {}, index=range(count))
    hazard = level * np.exp(growth * time) if background else None
    return Patients(time, time < end, covariates, "years", background_hazard=hazard)


def verdicts(seed, count, **truth):
    rng, found = np.random.default_rng(seed), Counter()
    for _ in range(count):
        patients = cohort(rng, **truth)
        found[judge(late_hazard(patients, 1)).verdict] += 1
    return found


def run(folder, seed=2027):
    tasks = {
        (cured, stages, background): partial(
            verdicts, [seed, cured, stages, background], COHORTS, cured=cured, stages=stages, background=background
        )
        for cured in (True, False)
        for stages in (1, 2, 3)
        for background in (False, True)
    }
    with Workers() as workers:
        found = dict(workers.run(tasks))
    table = pd.DataFrame(
        [found[key] for key in tasks], pd.MultiIndex.from_tuples(tasks, names=["cured", "stages", "background"])
    )
    print(table.fillna(0).astype(int).to_string())
    for cured, target in ((True, "at least 90%"), (False, "at most 5%")):
        share = table.xs(cured)["supported"].sum() / table.xs(cured).sum().sum()
        print(f"{'A long plateau' if cured else 'Nobody cured'}: supported in {share:.1%} (target {target})")
