"""From a DataFrame to a fit in one call. Its results stay in memory, so their counts are exact."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from cureport import cohort
from cureport.cohort import Selection, columns_needed
from cureport.cohort.life_tables import read_life_table
from cureport.cohort.variables import as_category
from cureport.errors import InputError, storage_explained, suggestion
from cureport.execution.cache import Cache
from cureport.execution.scheduler import Scheduler
from cureport.execution.workers import Workers
from cureport.inference.prediction import populations
from cureport.models.rows import Integers
from cureport.models.submodels import columns_of
from cureport.pipeline import problems_of
from cureport.progress import Progress
from cureport.readers import cases_from_frame
from cureport.results import as_datatree, describe, protect
from cureport.results.fitted.inputs import inputs_for
from cureport.results.fitted.populations import reaches_like
from cureport.results.fitted.predictions import times_and_horizon
from cureport.results.fitted.quantities import quantity_draws, quantity_table
from cureport.results.fitted.scheduling import fit_strata
from cureport.storage import trim
from cureport.study import study_from
from cureport.study.terms import folded

if TYPE_CHECKING:
    import pymc as pm
    import xarray as xr

type PartLike = Sequence[str] | Mapping[str, Any]

PATIENTS_AT_ONCE = 100


class Fit:
    """One fitted model. `tables` has the tables of a build, by name."""

    def __init__(self, selection: Selection, jobs: int | None, cache: bool) -> None:
        self._selection, self._inputs = selection, inputs_for(selection.cohorts[0], selection)
        with storage_explained(), Workers(jobs) as workers:
            (stratum,) = fit_strata([self._inputs], Scheduler(workers, Cache(reuse=cache), Progress()))
            trim()
        for failure in stratum.failures.values():
            raise failure.error
        self._findings = stratum.results()
        (self._fitted,) = stratum.fits
        self.tables: dict[str, pd.DataFrame] = protect(describe(selection), self._findings).tables
        self.verdict: str = self._findings.analyses["all"].verdict
        self.converged: bool = self._fitted.converged
        self.problems: tuple[str, ...] = tuple(problems_of(self._findings))
        self.remarks: tuple[str, ...] = (*selection.notes, *selection.remarks)

    def __repr__(self) -> str:
        table = self.estimates[["part", "term", "mean", "sd", "lower", "upper"]].to_string(index=False)
        late = self.tables["late_hazard"].iloc[0]
        excess = "excess " if late.endpoint == "relative" else ""
        verdict = (
            f"Follow-up verdict on cure: {self.verdict}. From time {late.start:g}, the {excess}"
            f"hazard was {late['mean']:.1%} a year ({100 * late.lower:.1f} to {100 * late.upper:.1f})."
        )
        lines = [self._findings.analyses["all"].methods[0].summary, table, verdict]
        return "\n".join([*lines, *self.problems, *self.remarks])

    @property
    def estimates(self) -> pd.DataFrame:
        return self.tables["estimates"]

    @property
    def posterior(self) -> "xr.DataTree":
        """The draws, as ArviZ expects them."""
        return as_datatree(self._findings.draws[0])

    @property
    def model(self) -> "pm.Model":
        """The PyMC model of the survival half."""
        return self._pymc_model("survival")

    @property
    def censoring_model(self) -> "pm.Model | None":
        return self._pymc_model("censoring") if "censoring" in self._fitted.submodels else None

    def _pymc_model(self, submodel: str) -> "pm.Model":
        from cureport.compiled.pymc_model import model_of

        return model_of(self._fitted.submodels[submodel])

    def predict(self, patients: pd.DataFrame, times: Sequence[float] | None = None) -> pd.DataFrame:
        """Each new patient's cure fraction, survival at `times` (in the data's unit), and the other quantities.

        A frame without the area's column is taken to live in an average area. A result is `extrapolated` if, in any
        covariate, patients like this one were not followed so long.
        """
        submodel = self._fitted.submodels["survival"]
        usual, horizon = times_and_horizon(self._inputs)
        asked = np.array(usual if times is None else times, float).ravel()
        if not len(patients) or not ((asked >= 0) & np.isfinite(asked)).all():
            raise InputError("predict needs at least one patient, and times that are numbers from 0 up.")
        codings = {name: coding for design in submodel.designs.values() for name, coding in design.codings.items()}
        as_levels = {name: as_category(patients[name]) for name in patients if name in codings and codings[name].levels}
        frame, areas = patients.assign(**as_levels), self._areas(patients)
        posterior, tables = self._fitted.summaries["survival"].posterior, []
        if areas is None:
            posterior, areas = (
                replace(posterior, effects=np.zeros_like(posterior.effects[..., :1])),
                np.zeros(len(frame), int),
            )
        columns_of(submodel.designs, frame)  # any mistake in the frame shows before work starts
        followed = reaches_like(frame, submodel, self._inputs)
        with threadpool_limits(1):
            for start in range(0, len(patients), PATIENTS_AT_ONCE):
                some = slice(start, start + PATIENTS_AT_ONCE)
                each = populations(submodel, frame.iloc[some], areas[some], dict(enumerate(np.eye(len(areas[some])))))
                found = quantity_draws(submodel, posterior, each, list(asked), horizon)
                table = quantity_table(found, self._inputs.sampler.chains, followed[some], diagnose=False)
                tables.append(table.set_axis(patients.index[some][table.index]))
        return pd.concat(tables).assign(endpoint=self._inputs.patients.endpoint)

    def _areas(self, patients: pd.DataFrame) -> Integers | None:
        column, atlas = self._selection.study.data.area, self._selection.atlas
        if atlas is None or column not in patients or not self._fitted.submodels["survival"].effects:
            return None
        given = as_category(patients[column])
        positions = np.r_[atlas.positions(given.cat.categories), -1][given.cat.codes]
        if (positions < 0).any():
            area = str(given[positions < 0].iloc[0])
            raise InputError(f'The area "{area}" is not on the model\'s map. {suggestion(area, atlas.areas)}')
        return positions


def fit(
    frame: pd.DataFrame,
    *,
    event: str | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    family: str = "mixture",
    latency: str = "weibull",
    survival: PartLike = (),
    cure: PartLike = (),
    shape: PartLike | None = None,
    censoring: PartLike | None = None,
    variables: Mapping[str, Any] | None = None,
    select: Sequence[Mapping[str, Any]] | None = None,
    geography: Mapping[str, Any] | None = None,
    background: Mapping[str, Any] | pd.DataFrame | str | None = None,
    priors: str = "default",
    sensitivity: Sequence[str] = (),
    groups: Sequence[str] | None = None,
    sampler: Mapping[str, Any] | None = None,
    seed: int = 1,
    jobs: int | None = None,
    cache: bool = True,
    **data: Any,
) -> Fit:
    """Fits one model. The arguments are the study file's keys, and `data` those under [data].

    A part may also be just its list of covariates, and `background` a life table or the name of a column of hazards.
    """

    def given(**keys: Any) -> dict[str, Any]:
        return {key: value for key, value in keys.items() if value is not None}

    parts = given(survival=survival, cure=cure, shape=shape, censoring=censoring)
    parts = {name: part if isinstance(part, Mapping) else {"covariates": part} for name, part in parts.items()}
    if of_files := sorted(data.keys() & {"path", "example", "sheet", "encoding"}):
        raise InputError(f"{of_files[0]} is for files, and fit takes a data frame. Remove it, or use cureport.build.")
    background, rates = background_of(background, frame)
    mapping = {
        "data": given(time=time, event=event, time_unit=time_unit, **data),
        "model": [{"name": "Model", "family": family, "latency": latency, **parts}],
        "report": given(sensitivity=sensitivity, groups=groups),
        "disclosure": {"min_cell": 0},
        **given(geography=geography, background=background, sampler=sampler, priors=priors, seed=seed),
        **given(variables=variables, select=select),
    }
    study = study_from(mapping, Path.cwd())
    table = read_life_table(study.background, rates) if study.background and study.background.table else None
    required, optional = columns_needed(study, table)
    cases = cases_from_frame(
        frame, study.data, [*required, *(name for name in optional if folded(name) in map(folded, map(str, frame)))]
    )
    return Fit(cohort.select(study, cases, table), jobs, cache)


def background_of(
    background: Mapping[str, Any] | pd.DataFrame | str | None, frame: pd.DataFrame
) -> tuple[dict[str, Any] | None, pd.DataFrame | None]:
    """The study's section, which can hold no data frame, and the life table if it is one."""
    if background is None:
        return None, None
    if not isinstance(background, Mapping):
        background = {"hazard" if isinstance(background, str) and background in frame else "table": background}
    if isinstance(rates := background.get("table"), pd.DataFrame):
        return {**background, "table": "a data frame"}, rates
    return dict(background), None
