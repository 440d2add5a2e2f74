"""Whether what summaries lead with is true, on registries that none of our models describes.

Each registry is built with default protection, and its figures are read from the values that its summary is written
from. Stages are compared only where none is missing: otherwise those with a recorded stage are selected by their
outcome, and have no true survival of their own here.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import cureport
from benchmarks.registries import registry
from cureport.execution.cache import Cache
from cureport.execution.workers import Workers, raised
from cureport.loading import assemble
from cureport.pipeline import document_of
from cureport.progress import Progress
from cureport.report.parts.summary import facts
from cureport.report.stratum import strata_of
from cureport.results import describe, protect
from cureport.results.fitted import analyse
from cureport.study import study_from

COHORTS = 240
SIZES = (400, 1200, 4000, 12_000)
MODELS = (
    {},
    {"survival": {"covariates": ["age"]}},
    {"survival": {"covariates": ["stage", "age"]}, "cure": {"covariates": ["stage", "period", "age"]}},
    {"latency": "lognormal", "survival": {"covariates": ["stage", "age"]}, "cure": {"covariates": ["stage", "age"]}},
    {"family": "poisson", "cure": {"covariates": ["stage", "age_group", "sex", "period"]}},
)


def summary_of(study, folder):
    selection = assemble(study_from(study, folder))
    with Workers(1) as workers:
        findings = analyse(selection, workers, Cache(), Progress())
    (stratum,) = strata_of(document_of(selection, protect(describe(selection), findings)))
    return facts(stratum)


def numbers(text):
    return [float(each) for each in re.findall(r"-?[\d.]+", text.replace("−", "-"))]


def statements(truth, said):
    """Each interval in the summary's order: its kind, its words, and the true value in percent."""
    if lead := said["observed"] or said["survival"]:
        survival = 100 * truth.survival(numbers(lead["time"])[0])
        yield "survival" if said["observed"] else "survival, by the model", lead, truth.average(survival)
        if lead["standardised"]:
            yield "age-standardised survival", lead["standardised"], truth.average(survival, standardised=True)
    if said["shows_cure"]:
        cured = 100 * truth.average(truth.cured())
        yield "cure fraction" if cured else "cure fraction, where late deaths go on", said["cure"], cured
    for each in filter(None, [*said["contrasts"], said["period"]]):
        if each["variable"] != "stage" or truth.records["stage"].notna().all():
            survival, standardised = 100 * truth.survival(numbers(each["time"])[0]), each["comparison"] != "crude"
            level, reference = (
                truth.average(survival, standardised, **{each["variable"]: each[side]})
                for side in ("level", "reference")
            )
            yield "difference", each, (level - reference) * (1 if each["direction"] == "higher" else -1)


def judged(seed, number, sizes=SIZES):
    """A row for each statement in one registry's summary."""
    truth = registry(np.random.default_rng([seed, number]), sizes[number % len(sizes)])
    annual = {"strata": {"by": "site", "period": "period"}} if number % 3 == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        said = summary_of(truth.study(Path(folder), MODELS[number % len(MODELS)], **annual), Path(folder))
    whose = {"cohort": number, "patients": len(truth.records), "verdict": said["verdict"], "fits": said["fits"]}
    rows = []
    for kind, words, true in statements(truth, said):
        low, high = numbers(words["interval"])
        clear = bool(words.get("distinct"))
        # The limits are printed to a tenth of a point.
        held = low - 0.05 <= true <= high + 0.05
        rows.append(whose | {"kind": kind, "held": held, "clear": clear, "wrong_sign": clear and true <= 0})
    return rows


def false_alarm(seed, number):
    """Whether a model that is right is said to misfit, in a cohort with four stages and two sexes."""
    rng, count = np.random.default_rng([seed, number]), SIZES[number % len(SIZES)]
    stage, sex = rng.integers(4, size=count), rng.integers(2, size=count)
    onset = np.where(rng.logistic(size=count) < 1 - 0.7 * stage, np.inf, rng.weibull(1.2, count) * 2 / (1 + 0.3 * sex))
    end = rng.uniform(2, 15, count)
    columns = {"years": np.minimum(onset, end), "dead": onset < end}
    frame = pd.DataFrame(columns | {"stage": pd.Categorical(stage), "sex": pd.Categorical(sex)})
    fitted = cureport.fit(
        frame, time="years", event="dead", time_unit="years", survival=["sex"], cure=["stage"], jobs=1
    )
    return fitted.tables["fit"]["misfit"][0]


def run(folder, seed=2027):
    with Workers() as workers:
        found = dict(workers.run({number: partial(judged, seed, number) for number in range(COHORTS)}))
        alarms = [raised(each) for _, each in workers.run({k: partial(false_alarm, seed, k) for k in range(COHORTS)})]
    table = pd.DataFrame([row for number in sorted(found) for row in raised(found[number])])
    cohorts = table.groupby("cohort")
    first = cohorts["held"].first().mean()
    for by in ("kind", "patients"):
        print(table.groupby(by)["held"].agg(intervals="size", held="mean").round(3).to_string(), end="\n\n")
    print(pd.crosstab(cohorts["verdict"].first(), cohorts["fits"].first()).to_string(), end="\n\n")
    print(f"{cohorts.ngroups} cohorts. A summary's first interval holds the truth in {first:.1%},")
    print(f"and all {len(table):,} intervals in {table['held'].mean():.1%} (target at least 90%).")
    wrong, clear = table["wrong_sign"].sum(), table["clear"].sum()
    print(f"Wrong sign: {wrong} of {clear} clear differences ({wrong / clear:.1%}),")
    print(f"in {cohorts['wrong_sign'].any().mean():.1%} of cohorts (target at most 1%).")
    print(f"A model that is right is said to misfit in {np.mean(alarms):.1%} of {len(alarms)} other cohorts.")
