"""A model's submodels: survival, and censoring. They share no parameter, so each is fitted alone."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import pandas as pd

from cureport.cohort.patients import Patients
from cureport.errors import InputError
from cureport.geography.atlas import Atlas
from cureport.models.areas import MAX_WORK, Neighbours, icar
from cureport.models.contributions import Censoring, Likelihood, Survival
from cureport.models.design import Design, Term, design_of
from cureport.models.families import Family
from cureport.models.latencies import Latency
from cureport.models.parameters import Parameter, Role
from cureport.models.priors import PRIOR_SETS, AreaPrior, Prior, PriorSet
from cureport.models.rows import COVARIATES, EXACT, Floats, Merged, Predictor, merge
from cureport.models.specification import check_model, survival_parts
from cureport.models.times import TimeScale, event_kinds, observations, time_scale_of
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
    """All that a fit depends on. Its vector has a place for each of `terms`, then one or two for each of `effects`."""

    likelihood: Likelihood
    designs: dict[str, Design]  # by part
    terms: tuple[Term, ...]
    priors: tuple[Prior, ...]  # one for each term
    predictors: dict[Parameter, Predictor]
    effects: tuple[Effect, ...]
    neighbours: Neighbours
    data: Merged
    time_scale: TimeScale

    @property
    def size(self) -> int:
        return len(self.terms) + sum(1 + effect.spatial for effect in self.effects)

    @property
    def family(self) -> Family:
        return cast(Survival, self.likelihood).family

    @property
    def latency(self) -> Latency:
        return cast(Survival, self.likelihood).latency

    @property
    def constants(self) -> dict[str, float]:
        return {name: getattr(self.time_scale, name) for name in self.likelihood.constants}

    def intercepts(self, *roles: Role) -> list[int]:
        """Their places in the vector, role by role."""
        found = (each for role in roles for parameter, each in self.predictors.items() if parameter.role == role)
        return [each.intercept for each in found if each.intercept >= 0]

    @property
    def parts_of_cure(self) -> tuple[str, ...]:
        """Those whose covariates bear on the cure fraction."""
        return ("cure", "shape") if self.latency.log_causes else ("cure",)

    def has_effects(self, part: str) -> bool:
        return any(effect.part == part for effect in self.effects)

    @property
    def cure_is_log_hazard(self) -> bool:
        """In a Poisson spline the hazard is θ times a density that ends within follow-up, so θ is simply its level."""
        return self.latency.has_knots and self.family.name == "poisson"

    @property
    def has_curved_effects(self) -> bool:
        return self.has_effects("cure") and not self.cure_is_log_hazard

    def to_own_time_unit(self) -> Floats:
        """What each row's log-likelihood gains when time goes back to the data's unit: only densities have one."""
        return -np.log(self.time_scale.unit) * (self.data.kind == EXACT)


def submodels_of(
    model: Model, priors: Priors, patients: Patients, atlas: Atlas | None, time_scale: TimeScale | None = None
) -> dict[str, Submodel]:
    """The survival submodel and, if the model has one, the censoring submodel."""
    check_model(model)
    parts = survival_parts(model)
    relative, truncated = patients.background_hazard is not None, bool(patients.entry or patients.entries is not None)
    likelihood = Survival(model.family, model.latency, "shape" in parts, event_kinds(patients), relative, truncated)
    try:
        refuse_tied(patients)
        time_scale = time_scale or time_scale_of(likelihood, patients)
        found = {"survival": submodel_of(likelihood, parts, PRIOR_SETS[priors], patients, atlas, time_scale)}
        if model.censoring:
            parts = {"censoring": model.censoring}
            found["censoring"] = submodel_of(Censoring(), parts, PRIOR_SETS[priors], patients, atlas, TimeScale())
    except InputError as error:
        raise InputError(f'Model "{model.name}": {error}') from None
    return found


def refuse_tied(patients: Patients) -> None:
    """A density can be made as high as one likes at a single time, so a latency's shape has no posterior there."""
    times = patients.time[patients.event]
    if len(times) >= TIED and times.min() == patients.latest[patients.event].max():
        raise InputError(
            "every event has the same time, so the data do not show when events happen. Check that time under [data] "
            "is the column of each patient's own follow-up, and not of a fixed visit."
        )


def submodel_of(
    likelihood: Likelihood,
    parts: dict[str, Part],
    priors: PriorSet,
    patients: Patients,
    atlas: Atlas | None,
    time_scale: TimeScale,
) -> Submodel:
    designs = {name: design_of(name, part.covariates, patients.covariates) for name, part in parts.items()}
    effects = tuple(
        Effect(name, part.area, priors.other_area_sd if part.area == "bym2" or name == "cure" else priors.area_sd)
        for name, part in parts.items()
        if part.area != "none"
    )
    terms, predictors = laid_out(likelihood, designs, effects, priors)
    area = patients.area.codes if effects and patients.area is not None else 0
    observed = observations(patients, time_scale) if isinstance(likelihood, Survival) else (EXACT * patients.event,)
    return Submodel(
        likelihood,
        designs,
        tuple(disambiguate_term(term, terms) for term in terms),
        tuple(terms.values()),
        predictors,
        effects,
        neighbours_of(effects, patients, atlas),
        merge(columns_of(designs, patients.covariates), area, *observed),
        time_scale,
    )


def columns_of(designs: dict[str, Design], frame: pd.DataFrame) -> Floats:
    return np.vstack([design.columns(frame) for design in designs.values()])


def laid_out(
    likelihood: Likelihood, designs: dict[str, Design], effects: tuple[Effect, ...], priors: PriorSet
) -> tuple[dict[Term, Prior], dict[Parameter, Predictor]]:
    """Each parameter's intercept and then its coefficients, one parameter after another."""
    starts = dict(
        zip(designs, COVARIATES + np.cumsum([0, *(len(each.terms) for each in designs.values())]), strict=False)
    )
    rows = {effect.part: row for row, effect in enumerate(effects)}
    terms: dict[Term, Prior] = {}
    predictors: dict[Parameter, Predictor] = {}
    for parameter in likelihood.parameters:
        role, intercept = parameter.role, -1
        own = designs[role].terms if role in designs else ()
        if parameter.prior:
            intercept = len(terms)
            term = Term(role, "intercept") if role in designs else Term(parameter.part, parameter.name)
            constant_fraction = parameter.prior == "cure_logit" and not own
            terms[term] = priors.cure_fraction if constant_fraction else getattr(priors, parameter.prior)
        per_row = bool(own) or role in rows or not predictors
        predictors[parameter] = Predictor(
            intercept, len(terms), int(starts.get(role, -1)), len(own), rows.get(role, -1), per_row
        )
        prior = getattr(priors, parameter.coefficient_prior)
        if parameter.name != role:  # several parameters share the part's covariates
            own = tuple(replace(term, part="varying", term=f"{term.term} ({parameter.name})") for term in own)
        terms |= dict.fromkeys(own, replace(prior, scale=prior.scale / parameter.shrinkage))
    return terms, predictors


def disambiguate_term(term: Term, terms: Iterable[Term]) -> Term:
    """A covariate may be called `size`, say, as the binomial's own parameter is."""
    own = {
        "fraction",
        "sd_iid",
        "sd_spatial",
        *(other.term for other in terms if other.part == term.part and not other.variable),
    }
    return replace(term, term=f"{term.term} (covariate)") if term.variable and term.term in own else term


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
