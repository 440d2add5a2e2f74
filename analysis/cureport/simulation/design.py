"""What a design file may say. Like a study file, it holds data only."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from cureport.errors import suggestion
from cureport.models.contributions import Survival
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.study.mistakes import homes, keys_of
from cureport.study.schema import (
    KEYWORD,
    Code,
    File,
    Model,
    Name,
    Priors,
    Sampler,
    Section,
    Several,
    TimeIs,
    TimeUnit,
)

MAX_PATIENTS, MAX_REPLICATES, MAX_FITS = 500_000, 10_000, 100_000
OWN_TERMS = ("intercept", "shape", "skew", "fraction", "dispersion", "size", "sd_iid", "sd_spatial")


def one_of(known: Mapping[str, object]) -> AfterValidator:
    def check(given: str) -> str:
        if (name := given.replace("log-", "log")) not in known:
            raise ValueError(f'"{given}" is not allowed. {suggestion(given, known)}')
        return name

    return AfterValidator(check)


type FamilyName = Annotated[str, KEYWORD, one_of(FAMILIES)]
type LatencyName = Annotated[str, KEYWORD, one_of(LATENCIES)]
type Coefficient = Annotated[float, Field(ge=-100, le=100)]
type Positive = Annotated[float, Field(ge=0.01, le=100)]
type Duration = Annotated[float, Field(gt=0, le=1e6)]
type Share = Annotated[float, Field(gt=0, lt=1)]
type SampleSize = Annotated[int, Field(ge=20, le=MAX_PATIENTS)]


class Keys(Section):
    """Answers an unknown key from a design's keys, where a plain section would answer from a study's."""

    @model_validator(mode="before")
    @classmethod
    def has_known_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, Mapping) else ():
            if key not in cls.model_fields:
                elsewhere = " or ".join(homes(key, Design))
                fix = f"It belongs {elsewhere}." if elsewhere else suggestion(key, keys_of(cls))
                raise ValueError(f'"{key}" is not a key here. {fix}')
        return given


class Covariate(Keys):
    """1 for a `share` of patients and 0 for the rest; or else normal."""

    name: Name
    share: Share | None = None
    mean: float = Field(default=0.0, ge=-1e6, le=1e6)
    sd: float = Field(default=1.0, gt=0, le=1e6)

    @model_validator(mode="after")
    def is_usable(self) -> Self:
        if not re.fullmatch(r"\w+( \w+)*", self.name) or self.name in OWN_TERMS:
            raise ValueError(f"Use a name of letters, digits and spaces, and none of {', '.join(OWN_TERMS)}.")
        if self.share and (self.mean, self.sd) != (0, 1):
            raise ValueError("Give share, for a covariate that is 0 or 1, or mean and sd, not both.")
        return self


class Geography(Keys):
    states: Several[Code] = ()  # of the bundled US map
    boundaries: File | None = None
    id: str | None = None
    name: str | None = None
    neighbours: File | None = None
    range: float = Field(default=0.25, ge=0.001, le=2)  # of the field, as a share of the map's longer side

    @model_validator(mode="after")
    def has_one_map(self) -> Self:
        if bool(self.states) == bool(self.boundaries) or bool(self.boundaries) != bool(self.id):
            raise ValueError('Give either states, such as ["IA"], or boundaries and id.')
        return self


class FollowUp(Keys):
    """Patients enter evenly over time and the study ends on one day, so follow-up is uniform between two limits."""

    shortest: float = Field(default=0.0, ge=0)
    longest: Duration
    dropout: float = Field(default=0.0, ge=0, lt=1)  # the share lost in each unit of time

    @model_validator(mode="after")
    def is_in_order(self) -> Self:
        if self.shortest > self.longest:
            raise ValueError("shortest is above longest. Swap them.")
        return self


class Predictor(Keys):
    """The true values of one linear predictor."""

    intercept: Coefficient | None = None
    coefficients: dict[Name, Coefficient] = Field(default_factory=dict)
    field: Coefficient = 0.0  # the coefficient of the spatial covariate, whose SD is 1


class SurvivalPredictor(Predictor):
    median: Duration | None = None  # of the latency where every covariate is 0, in place of the intercept


class CurePredictor(Predictor):
    fraction: float | None = Field(default=None, ge=0.001, le=0.999)  # likewise


class Scenario(Keys):
    """One truth. Follow-up ends by `follow_up`; or, as in the first paper, `censoring` labels times at random."""

    name: Annotated[Code, Field(min_length=1)]
    family: FamilyName = "mixture"
    latency: Annotated[str, KEYWORD, one_of([name for name, each in LATENCIES.items() if not each.has_knots])] = (
        "weibull"
    )
    shape: Positive = 1.0
    skew: float | None = None
    dispersion: Positive | None = None
    size: Positive | None = None
    survival: SurvivalPredictor
    cure: CurePredictor | None = None
    censoring: Predictor | None = None
    follow_up: FollowUp | None = None
    patients: SampleSize | None = None  # unset: the design's

    @property
    def parts(self) -> dict[str, Predictor]:
        return {name: part for name in ("survival", "cure", "censoring") if (part := getattr(self, name))}

    @property
    def constants(self) -> dict[str, float]:
        """The parameters that are the same for every patient."""
        names = (each.name for each in Survival(self.family, self.latency).parameters if each.name not in self.parts)
        return {name: getattr(self, name) for name in names}

    @model_validator(mode="after")
    def is_complete(self) -> Self:
        family = FAMILIES[self.family]
        for key in ("dispersion", "size", "cure"):
            needed = bool(family.cure_scale) if key == "cure" else key == family.extra
            if needed != (getattr(self, key) is not None):
                raise ValueError(f'The family "{self.family}" {"needs" if needed else "takes no"} `{key}`.')
        if ("skew" in self.constants) != (self.skew is not None):
            raise ValueError(f"The {self.latency} latency {'needs' if self.skew is None else 'takes no'} `skew`.")
        if self.shape != 1 and not LATENCIES[self.latency].has_shape:
            raise ValueError(f"The {self.latency} latency has no shape. Remove it.")
        if (self.survival.intercept is None) == (self.survival.median is None):
            raise ValueError("survival needs either intercept or median.")
        if self.cure and (self.cure.intercept is None) == (self.cure.fraction is None):
            raise ValueError("cure needs either intercept or fraction.")
        if self.censoring and self.censoring.intercept is None:
            raise ValueError("censoring needs an intercept.")
        if bool(self.censoring) == bool(self.follow_up):
            raise ValueError("Give either follow_up, such as { shortest = 1, longest = 5 }, or censoring.")
        if self.censoring and self.cure:
            raise ValueError('With censoring, the cured would have no time. Give follow_up, or family = "none".')
        return self


class Candidate(Keys, Model):
    """A model to fit, written as in a study file."""

    family: FamilyName = "mixture"
    latency: LatencyName = "weibull"


class Sampling(Keys, Sampler):
    pass


class Design(Keys):
    title: Name = "Simulation study"
    seed: int = Field(default=1, ge=0)
    replicates: int = Field(default=100, ge=1, le=MAX_REPLICATES)
    patients: SampleSize = 2000
    time_unit: TimeUnit = "years"
    time_is: TimeIs = "exact"
    priors: Priors = "default"
    notes: Several[Name] = ()  # paragraphs for the report
    covariate: Several[Covariate] = Field(default=(), max_length=50)
    geography: Geography | None = None
    sampler: Sampling = Sampling()
    scenario: Several[Scenario] = Field(min_length=1)
    model: Several[Candidate] = ()  # unset: each scenario's own
