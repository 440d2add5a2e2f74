"""What a study file may say. It holds data only: nothing in it is evaluated."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

type Priors = Literal["default", "paper", "wide", "narrow"]
type TimeUnit = Literal["days", "months", "years"]
type TimeIs = Literal["exact", "completed"]
type Endpoint = Literal["all-cause", "cause-specific", "relative"]
type AreaEffect = Literal["none", "iid", "bym", "bym2"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Data(Section):
    path: tuple[Path, ...] = ()
    example: str | None = None  # bundled data, used when there is no path
    source: str | None = None  # the data's citation, and how to obtain them
    time: str | None = None
    start: str | None = None  # follow-up as two dates, in place of `time`
    end: str | None = None
    time_unit: TimeUnit | None = None
    time_is: TimeIs | None = None
    event: str | None = None
    event_values: tuple[str, ...] = ()
    censored_values: tuple[str, ...] = ()
    endpoint: Endpoint = "all-cause"
    event_label: str | None = None  # what the report calls the event, such as "recurrence or death"
    area: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    decimal: Literal[".", ","] | None = None
    date_order: Literal["day-first", "month-first"] | None = None
    missing: tuple[str, ...] = ()
    cutoff: int | None = None  # NAACCR: follow-up ends on 31 December of this year
    presumed_alive: bool = False


class Boundaries(Section):
    boundaries: Path | None = None
    id: str | None = None
    name: str | None = None
    neighbours: Path | None = None


class Disclosure(Section):
    min_cell: int | None = Field(None, ge=0)  # unset: 11, or 0 for bundled data


class Part(Section):
    """One linear predictor. A covariate is a variable's name, `a:b`, or `spline(x, 3)`."""

    covariates: tuple[str, ...] = ()
    area: AreaEffect = "none"


class Model(Section):
    name: str
    family: str = "mixture"
    latency: str = "weibull"
    priors: Priors | None = None
    survival: Part = Part()
    cure: Part = Part()
    censoring: Part | None = None


class Sampler(Section):
    chains: int = Field(4, ge=2, le=64)
    draws: int = Field(1000, ge=10, le=100_000)
    tune: int = Field(200, ge=10, le=100_000)
    target_accept: float = Field(0.8, gt=0.5, lt=1)
    retries: int = Field(2, ge=0, le=2)


class Report(Section):
    model: str | None = None  # the model to feature; unset: the best by LOO
    groups: tuple[str, ...] | None = None  # variables to give results by; unset: the models' categories
    sensitivity: tuple[Priors, ...] | None = None  # other priors to refit the featured model under


class Study(Section):
    title: str = "Cure model report"
    seed: int = Field(1, ge=0)
    priors: Priors = "default"
    data: Data
    geography: Boundaries = Boundaries()
    disclosure: Disclosure = Disclosure()
    select: tuple[Any, ...] = ()
    variables: dict[str, Any] = {}
    background: Any = None
    strata: Any = None
    sampler: Sampler = Sampler()
    report: Report = Report()
    model: tuple[Model, ...] = Field(min_length=1)
