"""How the estimates performed over the replicates, each measure with its Monte Carlo error (Morris et al. 2019)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd

from cureport.errors import InputError
from cureport.execution.workers import Failure
from cureport.results.model_results import Verdict
from cureport.simulation.cohorts import Population
from cureport.simulation.replicates import ESTIMATE, Observed, Outcome
from cureport.simulation.truth import FRACTION, true_values
from cureport.study.schema import Model

VERDICTS: tuple[str, ...] = get_args(Verdict.__value__)

type Row = dict[str, Any]


@dataclass(frozen=True)
class Series:
    """One model's fits to one scenario's cohorts, in order of replicate."""

    population: Population
    model: Model
    results: Sequence[Outcome | Failure]

    @property
    def names(self) -> Row:
        return {"scenario": self.population.scenario.name, "model": self.model.name}

    @property
    def outcomes(self) -> list[Outcome]:
        """Unconverged fits stay: they tend to be the hard cohorts, so leaving them out would flatter the model."""
        return [result for result in self.results if isinstance(result, Outcome)]

    @property
    def counts(self) -> dict[str, int]:
        return {
            "replicates": len(self.results),
            "failed": len(self.results) - len(self.outcomes),
            "unconverged": sum(not outcome.converged for outcome in self.outcomes),
        }


def reason(failure: Failure) -> str:
    """An unforeseen error's own words could hold a path, so they reach the terminal only."""
    error = failure.error
    return str(error) if isinstance(error, InputError) else f"It stopped with a {type(error).__name__}."


def mean_of(values: Any) -> float:
    return float(pd.Series(values, dtype=float).mean())


def measures(estimates: pd.DataFrame) -> Row:
    """From a row of ESTIMATE for each replicate. What too few replicates cannot give is NaN."""
    truth = estimates["truth"]
    error = estimates["mean"] - truth
    coverage = mean_of(truth.between(estimates["lower"], estimates["upper"]))
    return {
        "mean": estimates["mean"].mean(),
        "sd": estimates["mean"].std(),
        "mse": (error**2).mean(),
        "coverage": coverage,
        "bias": error.mean(),
        "bias_mcse": error.sem(),
        "mse_mcse": (error**2).sem(),
        "coverage_mcse": np.sqrt(coverage * (1 - coverage) / len(error)) if len(error) > 1 else np.nan,
        "posterior_sd": estimates["sd"].mean(),
        "interval_width": (estimates["upper"] - estimates["lower"]).mean(),
    }


def term_rows(series: Series) -> Iterator[Row]:
    scenario, outcomes = series.population.scenario, series.outcomes
    criteria = {"dic": mean_of([each.dic for each in outcomes]), "pd": mean_of([each.pd for each in outcomes])}
    for key, truth in true_values(scenario, series.model).items():
        estimates = pd.DataFrame([each.estimates[key] for each in outcomes], columns=list(ESTIMATE), dtype=float)
        row = {"truth": truth} | measures(estimates)
        if key == FRACTION:
            row["truth"] = round(estimates["truth"].mean(), 12)
            if not scenario.cure:  # no interval of a probability reaches 0
                row["coverage"] = row["coverage_mcse"] = np.nan
        yield series.names | {"part": key[0], "term": key[1]} | row | series.counts | criteria


def replicate_rows(series: Series) -> Iterator[Row]:
    for replicate, result in enumerate(series.results, 1):
        start = series.names | {"replicate": replicate}
        if isinstance(result, Failure):
            yield start | {"status": "failed", "reason": reason(result)}
            continue
        fit = {"status": "converged" if result.converged else "unconverged", "dic": result.dic, "pd": result.pd}
        for (part, term), values in result.estimates.items():
            yield start | {"part": part, "term": term} | dict(zip(ESTIMATE, values, strict=True)) | fit


def recovered(series: Series) -> Iterator[tuple[str, Any, Any]]:
    """Each part with area effects, their truth, and their estimates as (replicates, areas)."""
    population = series.population
    for part in series.outcomes[0].areas if series.outcomes else ():
        truth = population.scenario.parts[part].field * population.field
        yield part, truth, np.array([outcome.areas[part].effects for outcome in series.outcomes])


def field_rows(series: Series) -> Iterator[Row]:
    for part, truth, effects in recovered(series):
        yield series.names | {
            "part": part,
            "correlation": mean_of([np.corrcoef(each, truth)[0, 1] for each in effects if truth.any()]),
            "rmse": np.sqrt(((effects - truth) ** 2).mean()),
            "coverage": mean_of([outcome.areas[part].coverage for outcome in series.outcomes]),
        }


def area_rows(series: Series) -> Iterator[Row]:
    areas = series.population.atlas.areas if series.population.atlas else ()
    for part, truth, effects in recovered(series):
        for values in zip(areas, truth, effects.mean(axis=0), effects[0], strict=True):
            yield series.names | {"part": part} | dict(zip(("area", "truth", "mean", "first"), values, strict=True))


def scenario_row(population: Population, results: Sequence[Observed | Failure]) -> Row:
    cohorts = [result for result in results if isinstance(result, Observed)]
    verdicts = [cohort.verdict for cohort in cohorts if cohort.verdict]
    return {
        "scenario": population.scenario.name,
        "patients": population.patients,
        "events": mean_of([cohort.events for cohort in cohorts]),
        **{verdict: mean_of([each == verdict for each in verdicts]) for verdict in VERDICTS},
        "failed": len(results) - len(cohorts),
    }


def tables_of(every: Sequence[Series], scenarios: list[Row]) -> dict[str, pd.DataFrame]:
    makers = {"simulation": term_rows, "replicates": replicate_rows, "field": field_rows, "areas": area_rows}
    rows = {name: [row for series in every for row in make(series)] for name, make in makers.items()}
    rows |= {"scenarios": scenarios}
    return {name: pd.DataFrame(found) for name, found in rows.items() if found}
