"""Who is analysed, and how the others left."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cureport.cohort.expected import Expected
from cureport.cohort.patients import Patients
from cureport.geography.atlas import Atlas
from cureport.readers.cases import Source
from cureport.study.schema import Study


@dataclass(frozen=True)
class Step:
    label: str
    remaining: int


@dataclass(frozen=True)
class Cohort:
    """One stratum. Its rows are in an order that does not depend on the file's."""

    stratum: str  # "all" when there are no strata
    keys: dict[str, str]
    study: Study  # with this stratum's own settings and models
    flow: tuple[Step, ...]  # from records read to patients analysed
    patients: Patients
    eligible: pd.DataFrame  # Table 1's variables, `Follow-up` and `Status`, before missing covariates leave
    analysed: pd.DataFrame  # the same afterwards, in the order of `patients`
    too_small: bool = False
    notes: tuple[str, ...] = ()  # for the report: they hold no count
    counted: dict[str, int] = field(default_factory=dict)
    age: NDArray[np.float64] | None = None  # at diagnosis, in years, where there is a life table
    icss: int | None = None
    period: str | None = None
    expected: Expected | None = None
    scales: dict[str, tuple[float, float]] = field(default_factory=dict)  # models see (value - centre) / unit


@dataclass(frozen=True)
class Selection:
    study: Study  # as it can really run
    cohorts: tuple[Cohort, ...]
    flow: tuple[Step, ...]  # the steps that all strata share
    atlas: Atlas | None  # None unless a model has an area effect
    sources: tuple[Source, ...]
    format: str
    synthetic: bool
    public: bool  # whether the data are exactly a bundled example's, and so need no protection
    min_cell: int
    labels: dict[str, str]
    notes: tuple[str, ...]  # for the report: they hold no count
    remarks: tuple[str, ...]  # for the terminal alone
    understood: dict[str, str]  # how each variable was read, for the terminal alone
