"""Simulation-based calibration (Talts et al. 2018, arXiv:1804.06788).

Draw a truth from the priors, a cohort from that truth, and then the posterior. If the priors, the likelihood and the
sampler are all right, the truth is one more draw from that posterior, so its rank among the others is uniform.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from cureport.cohort.patients import Patients
from cureport.compiled.kernels import kernel
from cureport.compiled.likelihood import pointwise
from cureport.execution.workers import Failure, Workers
from cureport.geography.atlas import Atlas
from cureport.inference.fitting import fit_submodel
from cureport.models.curve import time_when
from cureport.models.prior_draws import prior_draws
from cureport.models.priors import AreaPrior
from cureport.models.rows import BACKGROUND, LOG_END, LOG_TIME, WEIGHT, Floats
from cureport.models.scales import reported
from cureport.models.submodels import Submodel, columns_of, submodels_of
from cureport.progress import Progress
from cureport.study.schema import Model, Part, Sampler, TimeIs

PATIENTS, FEWEST = 80, 10  # in a cohort; and with an event, or without one
TIME_SCALE, LONGEST = 12.0, 48  # in months: the unit that the priors are stated in, and the longest follow-up
SHORTEST = 1e-25  # the search for an event time stops near here
RANKED = 99  # draws that the truth is ranked among
QUICK = Sampler(chains=2, draws=400, tune=150, retries=0)
LEVEL = 0.01  # the chance that a whole run fails although all is right
# Five areas that touch, a separate pair, and an island. The second area has no patients.
MAP = Atlas(tuple("abcdefgh"), tuple("abcdefgh"), np.array([(0, 1), (1, 2), (1, 3), (2, 3), (3, 4), (5, 6)]))
WATCHED = {"largest component": 0, "no patients": 1, "pair": 5, "island": 7}
# The paper's limit of 10 gives areas where all die or none do, which are very slow to fit.
UNIFORM_SD = AreaPrior(limit=1.5)
BOTH, ONE = ("age", "late"), ("late",)


@dataclass(frozen=True)
class Case:
    """One half to calibrate: the model's censoring half if it has one, and otherwise its survival half."""

    model: Model
    time_is: TimeIs = "exact"
    relative: bool = False

    def submodel(self, patients: Patients) -> Submodel:
        submodels = submodels_of(self.model, self.model.priors or "default", patients, MAP)
        submodel = submodels.get("censoring", submodels["survival"])
        if self.model.priors != "paper":
            return submodel
        return replace(submodel, effects=tuple(replace(each, prior=UNIFORM_SD) for each in submodel.effects))


CASES = (
    Case(Model(name="mixture, Weibull, bym", survival=Part(covariates=BOTH, area="bym"))),
    Case(
        Model(
            name="mixture, Weibull, iid on cure", survival=Part(covariates=ONE), cure=Part(covariates=ONE, area="iid")
        )
    ),
    Case(Model(name="mixture, Weibull, paper’s priors", priors="paper", survival=Part(covariates=BOTH))),
    Case(
        Model(
            name="Poisson, lognormal, iid, completed times",
            family="poisson",
            latency="lognormal",
            survival=Part(area="iid"),
            cure=Part(covariates=BOTH),
        ),
        time_is="completed",
    ),
    Case(
        Model(
            name="negative binomial, exponential, relative survival",
            family="negative-binomial",
            latency="exponential",
            cure=Part(covariates=BOTH),
        ),
        relative=True,
    ),
    Case(
        Model(
            name="binomial, log-logistic",
            family="binomial",
            latency="loglogistic",
            survival=Part(covariates=ONE),
            cure=Part(covariates=("age",)),
        )
    ),
    Case(
        Model(
            name="no cure, Weibull, bym2, completed times", family="none", survival=Part(covariates=BOTH, area="bym2")
        ),
        time_is="completed",
    ),
    Case(Model(name="censoring, bym, paper’s priors", priors="paper", censoring=Part(covariates=BOTH, area="bym"))),
)


@dataclass(frozen=True)
class Ranks:
    positions: dict[str, float]  # the truth's, between 0 and 1, for each quantity
    mixed: bool  # whether the chains held as many effective draws as were ranked


def at_fixed_scale(submodel: Submodel, case: Case) -> Submodel:
    """A fit states its priors in units of its own typical event time. Here the truth comes first, so that is fixed."""
    if case.model.censoring:
        return submodel
    table, shift = submodel.data.table.copy(), submodel.log_time_scale - np.log(TIME_SCALE)
    table[[LOG_TIME, LOG_END]] += shift
    table[BACKGROUND] *= np.exp(-shift * (case.time_is == "exact"))
    return replace(submodel, data=replace(submodel.data, table=table), log_time_scale=float(np.log(TIME_SCALE)))


def recruited(case: Case, rng: np.random.Generator) -> Patients:
    """Patients whose outcomes are yet to be drawn. Their covariates, and so the priors' centring, stay fixed."""
    covariates = pd.DataFrame({"age": rng.normal(0.5, 1.5, PATIENTS), "late": 1.0 * (np.arange(PATIENTS) % 3 == 0)})
    area = rng.choice(np.delete(np.arange(len(MAP.areas)), WATCHED["no patients"]), PATIENTS)
    return Patients(
        rng.integers(1, LONGEST + 1, PATIENTS).astype(float),
        np.ones(PATIENTS, bool),
        covariates,
        "months",
        case.time_is,
        area=pd.Categorical.from_codes(area, pd.Index(MAP.areas)),
        background_hazard=rng.uniform(0.002, 0.02, PATIENTS) if case.relative else None,
    )


def with_outcomes(
    case: Case, patients: Patients, submodel: Submodel, parameters: Floats, effects: Floats, rng: np.random.Generator
) -> Patients:
    columns = columns_of(submodel.designs, patients.covariates)
    own = effects[:, patients.area.codes] if submodel.effects and patients.area is not None else np.zeros((1, PATIENTS))
    if case.model.censoring:
        logit = submodel.layout.predictors(parameters, columns)[0] + own[0]
        return replace(patients, event=rng.logistic(size=PATIENTS) < logit)
    curve = submodel.curve(parameters, columns, own)
    onset = TIME_SCALE * time_when(curve.log_survival, -rng.standard_exponential(PATIENTS))
    if patients.background_hazard is not None:
        onset = np.minimum(onset, rng.exponential(1 / patients.background_hazard))
    event = onset < patients.time
    if case.time_is == "exact":
        return replace(patients, time=np.minimum(onset, patients.time), event=event)
    # The model takes a censored time to end half a unit later. That approximates real data; here it is made exact.
    return replace(patients, time=np.where(event, np.floor(onset), patients.time - 0.5), event=event)


def drawn(case: Case, rng: np.random.Generator) -> tuple[Submodel, Floats, Floats]:
    """A half to fit, and its true parameters and effects, each with an axis of one draw."""
    blank = recruited(case, rng)
    template = at_fixed_scale(case.submodel(blank), case)
    while True:
        parameters, effects = prior_draws(template, 1, rng)
        patients = with_outcomes(case, blank, template, parameters[0], effects[0], rng)
        # A rule on the data alone leaves every posterior as it is, so long as the truth is drawn afresh with them.
        informative = FEWEST <= patients.event.sum() <= PATIENTS - FEWEST
        if informative and (case.time_is == "completed" or patients.time.min() > SHORTEST):
            return at_fixed_scale(case.submodel(patients), case), parameters, effects


def quantities(submodel: Submodel, parameters: Floats, effects: Floats) -> dict[str, Floats]:
    """The log-likelihood is among them because a fit that ignored the data would pass on all the rest."""
    found = {f"{term.part} {term.term}": values for term, values in reported(submodel, parameters).items()}
    for row, effect in enumerate(submodel.effects):
        found |= {f"{effect.part} area effect, {name}": effects[:, row, area] for name, area in WATCHED.items()}
    table, blocks, runs = submodel.data.rows()
    arguments = kernel(submodel.likelihood).address, np.array(submodel.layout, np.int64), parameters, effects, table
    by_row = np.vstack([pointwise(*arguments, block, runs, submodel.log_entry) for block in blocks])
    return found | {"log-likelihood": table[WEIGHT] @ by_row}


def ranks_of(case: Case, seed: int, replicate: int) -> Ranks:
    rng = np.random.default_rng([seed, zlib.crc32(case.model.name.encode()), replicate])
    submodel, *truth = drawn(case, rng)
    for sampler in (QUICK, QUICK.but(chains=4, draws=1000, tune=400, target_accept=0.95)):
        posterior = fit_submodel(submodel, sampler, int(rng.integers(2**31)))
        if mixed := min(posterior.convergence.min_ess_bulk, posterior.convergence.min_ess_tail) >= RANKED:
            break
    kept = np.linspace(0, posterior.diverging.size - 1, RANKED).astype(int)
    together = [np.concatenate([true, draws[kept]]) for true, draws in zip(truth, posterior.flat(), strict=True)]
    positions = {}
    for name, values in quantities(submodel, *together).items():
        # Spread at random over its rank and any ties, the position is exactly uniform.
        below, level = (values < values[0]).sum(), (values == values[0]).sum()
        positions[name] = float(below + level * rng.random()) / len(values)
    return Ranks(positions, mixed)


def uniformity(positions: Floats) -> float:
    """A p-value from three exact tests, Bonferroni-corrected: for a shift, a wrong width, and any other departure."""
    normal, count = stats.norm.ppf(positions), len(positions)
    squares = stats.chi2(count)
    shift = 2 * stats.norm.sf(abs(normal.sum()) / np.sqrt(count))
    width = 2 * min(squares.cdf(normal @ normal), squares.sf(normal @ normal))
    return float(min(1, 3 * np.min([shift, width, stats.kstest(positions, "uniform").pvalue])))


@dataclass(frozen=True)
class Calibration:
    tests: pd.DataFrame  # for each case and quantity: coverage_50, coverage_95, p, and p_adjusted for their number
    fits: pd.DataFrame  # for each case: replicates, failed, unmixed (which are ranked with the rest) and first_error

    @property
    def passed(self) -> bool:
        return not self.fits["failed"].any() and bool((self.tests["p_adjusted"] > LEVEL).all())


def calibrate(
    cases: Sequence[Case], replicates: int, workers: Workers, seed: int = 1, progress: Progress | None = None
) -> Calibration:
    tasks = {(case.model.name, k): partial(ranks_of, case, seed, k) for case in cases for k in range(replicates)}
    results = dict((progress or Progress()).track(workers.run(tasks), len(tasks), "Calibrating"))
    tests, fits = [], []
    for name in (case.model.name for case in cases):
        own = [results[name, replicate] for replicate in range(replicates)]
        ranks, errors = [each for each in own if isinstance(each, Ranks)], [e for e in own if isinstance(e, Failure)]
        fits.append((name, replicates, len(errors), sum(not each.mixed for each in ranks), str(*errors[:1])))
        for quantity, positions in pd.DataFrame([each.positions for each in ranks]).items():
            coverages = [((positions - 0.5).abs() < width / 2).mean() for width in (0.5, 0.95)]
            tests.append((name, quantity, *coverages, uniformity(positions.to_numpy())))
    table = pd.DataFrame(tests, columns=["case", "quantity", "coverage_50", "coverage_95", "p"])
    return Calibration(
        table.assign(p_adjusted=np.minimum(table["p"] * len(table), 1)),
        pd.DataFrame(fits, columns=["case", "replicates", "failed", "unmixed", "first_error"]),
    )
