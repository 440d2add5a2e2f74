"""Synthetic cohorts, drawn from a scenario."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.cohort.patients import Patients
from cureport.errors import InputError
from cureport.geography.atlas import Atlas
from cureport.models.families import FAMILIES
from cureport.models.rows import Floats
from cureport.models.simulate import event_times
from cureport.simulation.design import Covariate, FollowUp, Scenario
from cureport.simulation.truth import intercept_of
from cureport.study.schema import TimeIs, TimeUnit


def gaussian_field(centres: Floats, reach: float, rng: np.random.Generator) -> Floats:
    """A draw with the covariance exp(−(distance / reach)²), brought to mean 0 and SD 1 over the areas."""
    from scipy.spatial.distance import cdist

    # This covariance is so smooth that rounding makes it singular, unless a trace of noise is added.
    covariance = np.exp(-cdist(centres, centres, "sqeuclidean") / reach**2) + 1e-6 * np.eye(len(centres))
    field = np.linalg.cholesky(covariance) @ rng.standard_normal(len(centres))
    return ((field - field.mean()) / field.std()).round(4)  # later digits would depend on the number of threads


def field_over(atlas: Atlas, share_of_map: float, seed: int) -> Floats:
    import shapely

    west, south, east, north = shapely.total_bounds(atlas.shapes)
    centres = shapely.get_coordinates(shapely.centroid(atlas.shapes))
    return gaussian_field(centres, share_of_map * max(east - west, north - south), np.random.default_rng(seed))


def covariate_values(covariate: Covariate, count: int, rng: np.random.Generator) -> Floats:
    if covariate.share:
        return (rng.random(count) < covariate.share).astype(float)
    return rng.normal(covariate.mean, covariate.sd, count)


def followed(onset: Floats, follow_up: FollowUp, rng: np.random.Generator) -> tuple[Floats, NDArray[np.bool_]]:
    end = rng.uniform(follow_up.shortest, follow_up.longest, len(onset))
    if follow_up.dropout:
        end = np.minimum(end, rng.exponential(-1 / np.log1p(-follow_up.dropout), len(onset)))
    return np.minimum(onset, end), onset <= end


@dataclass(frozen=True)
class Population:
    """All that a scenario's cohorts depend on. The field is the same in each of them."""

    scenario: Scenario
    patients: int
    covariates: tuple[Covariate, ...]
    time_unit: TimeUnit
    time_is: TimeIs
    atlas: Atlas | None
    field: Floats  # for each area
    seed: int

    def seeds(self, replicate: int) -> list[np.random.SeedSequence]:
        """For the cohort and for its sampler. Other scenarios, and the number of replicates, change neither."""
        return np.random.SeedSequence(self.seed, spawn_key=(zlib.crc32(self.scenario.name.encode()), replicate)).spawn(
            2
        )

    def sampler_seed(self, replicate: int) -> int:
        return int(self.seeds(replicate)[1].generate_state(1)[0])

    def cohort(self, replicate: int) -> tuple[Patients, float]:
        """The patients, and their mean probability of cure."""
        scenario, count, rng = self.scenario, self.patients, np.random.default_rng(self.seeds(replicate)[0])
        columns = {covariate.name: covariate_values(covariate, count, rng) for covariate in self.covariates}
        area = rng.integers(len(self.field), size=count)
        linear = {"cure": np.zeros(count)} | {
            name: intercept_of(scenario, name)
            + sum(coefficient * columns[covariate] for covariate, coefficient in part.coefficients.items())
            + part.field * self.field[area]
            for name, part in scenario.parts.items()
        }
        parameters = linear | scenario.constants
        onset = event_times(scenario.family, scenario.latency, rng, **parameters)
        if scenario.follow_up:
            time, event = followed(onset, scenario.follow_up, rng)
        else:
            time, event = onset, rng.logistic(size=count) < linear["censoring"]
        if not event.any():
            raise InputError("Nobody had the event. Lengthen the follow-up, or check the scenario's values.")
        patients = Patients(
            np.floor(time) if self.time_is == "completed" else time,
            event,
            pd.DataFrame(columns, index=range(count)),
            self.time_unit,
            self.time_is,
            area=pd.Categorical.from_codes(area, pd.Index(self.atlas.areas)) if self.atlas else None,
        )
        return patients, float(FAMILIES[scenario.family].cure_fraction(parameters).mean())
