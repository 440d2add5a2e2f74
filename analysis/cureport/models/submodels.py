"""A model's halves: survival, and censoring. They share no parameter, so each is fitted alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.errors import InputError, suggestion
from cureport.geography.atlas import Atlas
from cureport.models.areas import MAX_WORK, Neighbours, icar
from cureport.models.contributions import LOG_FOREVER, LOG_ZERO, Censoring, Likelihood, Survival
from cureport.models.curve import Curve
from cureport.models.design import Design, Term, design_of
from cureport.models.families import FAMILIES, Family
from cureport.models.latencies import LATENCIES, Latency, Values
from cureport.models.priors import PRIOR_SETS, AreaPrior, Prior
from cureport.models.rows import Floats, Layout, Merged, merge
from cureport.study.schema import AreaEffect, Model, Part, Priors

TIED = 5  # events; with fewer, the prior holds the shape


@dataclass(frozen=True)
class Effect:
    """One part's area effects."""

    part: str
    kind: AreaEffect
    prior: AreaPrior

    @property
    def spatial(self) -> bool:
        return self.kind != "iid"


@dataclass(frozen=True)
class Submodel:
    """All that a fit depends on. Its parameters are those of `terms`, then one or two for each of `effects`."""

    likelihood: Likelihood
    designs: dict[str, Design]  # by part
    terms: tuple[Term, ...]
    priors: tuple[Prior, ...]  # one for each term
    layout: Layout
    effects: tuple[Effect, ...]
    neighbours: Neighbours
    data: Merged
    log_time_scale: float  # the sampler measures time in units of a typical event time
    log_entry: float

    @property
    def size(self) -> int:
        return len(self.terms) + sum(1 + effect.spatial for effect in self.effects)

    def to_own_time_unit(self) -> Floats:
        """What each row's log-likelihood gains when time goes back to the data's unit: only densities have one."""
        exact = isinstance(self.likelihood, Survival) and not self.likelihood.completed
        return -self.log_time_scale * exact * self.data.event.astype(float)

    def curve(self, parameters: Floats, columns: Floats, effects: Floats | None = None) -> Curve:
        """Survival on the sampler's time scale. `effects` is (..., parts, rows): those of each row's area."""
        survival, cure, shape, extra = self.layout.predictors(parameters, columns)
        if effects is not None and self.layout.first_effects >= 0:
            survival = survival + effects[..., self.layout.first_effects, :]
        if effects is not None and self.layout.cure_effects >= 0:
            cure = cure + effects[..., self.layout.cure_effects, :]
        return Curve(self.family, self.latency, survival, cure, shape, extra)

    @property
    def family(self) -> Family:
        return FAMILIES[cast(Survival, self.likelihood).family]

    @property
    def latency(self) -> Latency:
        return LATENCIES[cast(Survival, self.likelihood).latency]


def scaled_log_time(time: Values, log_time_scale: float) -> Floats:
    with np.errstate(divide="ignore"):
        return np.clip(np.log(time) - log_time_scale, LOG_ZERO, LOG_FOREVER)


def check_model(model: Model) -> None:
    for key, known in (("family", FAMILIES), ("latency", LATENCIES)):
        if (name := getattr(model, key)) not in known:
            raise InputError(f'Model "{model.name}": {key} = "{name}" is unknown. {suggestion(name, known)}')


def submodels_of(model: Model, priors: Priors, patients: Patients, atlas: Atlas | None) -> dict[str, Submodel]:
    """The survival half and, if the model has one, the censoring half."""
    check_model(model)
    likelihood = Survival(
        model.family,
        model.latency,
        completed=patients.time_is == "completed",
        relative=patients.background_hazard is not None,
        truncated=patients.entry > 0,
    )
    parts = {"survival": model.survival} | ({"cure": model.cure} if FAMILIES[model.family].cure_scale else {})
    try:
        refuse_tied(patients)
        submodels = {"survival": submodel_of(likelihood, parts, priors, patients, atlas)}
        if model.censoring:
            submodels["censoring"] = submodel_of(Censoring(), {"censoring": model.censoring}, priors, patients, atlas)
    except InputError as error:
        raise InputError(f'Model "{model.name}": {error}') from None
    return submodels


def refuse_tied(patients: Patients) -> None:
    """A density can be made as high as one likes at a single time, so a latency's shape has no posterior there."""
    times = patients.time[patients.event]
    if patients.time_is == "exact" and len(times) >= TIED and times.min() == times.max():
        raise InputError(
            "every event has the same time, so the data do not show when events happen. Check that time under [data] "
            "is the column of each patient's own follow-up, and not of a fixed visit."
        )


def submodel_of(
    likelihood: Likelihood, parts: dict[str, Part], priors: Priors, patients: Patients, atlas: Atlas | None
) -> Submodel:
    designs = {name: design_of(name, part.covariates, patients.covariates) for name, part in parts.items()}
    chosen = PRIOR_SETS[priors]
    effects = tuple(
        Effect(name, part.area, chosen.other_area_sd if part.area == "bym2" or name == "cure" else chosen.area_sd)
        for name, part in parts.items()
        if part.area != "none"
    )
    parameters = parameters_of(likelihood, designs, priors)
    terms = tuple(parameters)
    times, scale = np.zeros((3, len(patients))), 0.0
    if isinstance(likelihood, Survival):
        times, scale = times_of(patients)
    area = patients.area.codes if effects and patients.area is not None else np.zeros(len(patients), int)
    return Submodel(
        likelihood,
        designs,
        terms,
        tuple(parameters.values()),
        layout_of(terms, designs, effects),
        effects,
        neighbours_of(effects, patients, atlas),
        merge(patients.event, area, times, columns_of(designs, patients.covariates)),
        log_time_scale=scale,
        log_entry=float(scaled_log_time(patients.entry, scale)),
    )


def columns_of(designs: dict[str, Design], frame: pd.DataFrame) -> Floats:
    return np.vstack([design.columns(frame) for design in designs.values()])


def times_of(patients: Patients) -> tuple[Floats, float]:
    """Each patient's log time, log end of interval and background hazard; and the log of the unit they are in."""
    completed = patients.time_is == "completed"
    midpoint = patients.exits
    scale = float(np.log(np.sort(midpoint[patients.event])).mean())
    log_time = scaled_log_time(np.where(patients.event, patients.time, midpoint), scale)
    background = np.zeros(len(patients))
    if patients.background_hazard is not None:
        # An interval is one of the data's own units wide. The floor keeps a late death's likelihood above zero.
        background = np.maximum(patients.background_hazard * (1.0 if completed else np.exp(scale)), 1e-12)
    return np.array([log_time, scaled_log_time(patients.time + completed, scale), background * patients.event]), scale


def parameters_of(likelihood: Likelihood, designs: dict[str, Design], priors: Priors) -> dict[Term, Prior]:
    chosen = PRIOR_SETS[priors]
    parameters = {}
    for part, design in designs.items():
        prior = chosen.intercept
        if part == "cure" and isinstance(likelihood, Survival):
            logit = chosen.cure_logit if design.terms else chosen.cure_fraction
            prior = logit if FAMILIES[likelihood.family].predicts_cure else chosen.causes
        parameters[Term(part, "intercept")] = prior
        parameters |= dict.fromkeys(design.terms, chosen.coefficient)
    if isinstance(likelihood, Survival):
        if (latency := LATENCIES[likelihood.latency]).has_shape:
            parameters[Term("survival", "shape")] = (
                chosen.log_shape if latency.proportional_hazards else chosen.log_spread
            )
        if extra := FAMILIES[likelihood.family].extra:
            parameters[Term("cure", extra)] = chosen.log_extra
    return {disambiguate_term(term, parameters): prior for term, prior in parameters.items()}


def disambiguate_term(term: Term, terms: Iterable[Term]) -> Term:
    """A covariate may be called `size`, say, as the binomial's own parameter is."""
    own = {
        "fraction",
        "sd_iid",
        "sd_spatial",
        *(other.term for other in terms if other.part == term.part and not other.variable),
    }
    return replace(term, term=f"{term.term} (covariate)") if term.variable and term.term in own else term


def layout_of(terms: tuple[Term, ...], designs: dict[str, Design], effects: tuple[Effect, ...]) -> Layout:
    def position(found: list[bool]) -> int:
        return found.index(True) if any(found) else -1

    first = next(iter(designs))
    return Layout(
        first_columns=len(designs[first].terms),
        cure_at=position([term == Term("cure", "intercept") for term in terms]),
        cure_columns=len(designs["cure"].terms) if "cure" in designs else 0,
        shape_at=position([term == Term("survival", "shape") for term in terms]),
        extra_at=position([term.part == "cure" and not term.variable and term.term != "intercept" for term in terms]),
        first_effects=position([effect.part == first for effect in effects]),
        cure_effects=position([effect.part == "cure" for effect in effects]),
    )


def neighbours_of(effects: tuple[Effect, ...], patients: Patients, atlas: Atlas | None) -> Neighbours:
    if not effects:
        return Neighbours(0)
    if patients.area is None:
        raise InputError("area effects need each patient's area. Name its column as `area` under [data].")
    count = len(patients.area.categories)
    if not any(effect.spatial for effect in effects):
        return Neighbours(count)
    if atlas is None or not len(atlas.pairs):
        raise InputError(
            'a spatial effect needs areas that have neighbours. Give them under [geography], or use area = "iid".'
        )
    neighbours = Neighbours(count, tuple((int(a), int(b)) for a, b in atlas.pairs))
    if icar(neighbours).work > MAX_WORK:
        raise InputError(
            f"the {len(atlas.pairs):,} pairs of neighbours link these {count:,} areas more densely than borders do, "
            'and sampling would take hours. Under [geography], pair only nearby areas; or use area = "iid".'
        )
    return neighbours
