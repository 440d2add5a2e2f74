"""What a study's model asks for, as the covariates of each linear predictor."""

from cureport.errors import InputError, suggestion
from cureport.models.curve import latency_in
from cureport.models.families import FAMILIES
from cureport.models.latencies import LATENCIES
from cureport.study.schema import Model, Part
from cureport.study.terms import factors


def check_model(model: Model) -> None:
    for key, known in (("family", FAMILIES), ("latency", LATENCIES)):
        if (name := getattr(model, key)) not in known:
            raise InputError(f'Model "{model.name}": {key} = "{name}" is unknown. {suggestion(name, known)}')
    if model.time_varying and not LATENCIES[model.latency].has_shape:
        raise InputError(
            f'Model "{model.name}": the {model.latency} latency has no shape, so no effect can change with time. '
            'Use latency = "spline", or remove varying and shape.'
        )


def variables_of(covariate: str) -> set[str]:
    return {factor.variable for factor in factors(covariate)}


def without(covariates: tuple[str, ...], others: tuple[str, ...]) -> tuple[str, ...]:
    """Those whose variables are not those of one of the others, as `age` has the variables of `spline(age)`."""
    return tuple(each for each in covariates if variables_of(each) not in map(variables_of, others))


def survival_parts(model: Model) -> dict[str, Part]:
    """An effect varies with time by acting on the shape. Its average over time is a coefficient of the part that sets
    the hazard's level: the survival part or, where the latency's total is fixed, the cure part.
    """
    family, survival, cure = FAMILIES[model.family], model.survival.covariates, model.cure.covariates
    if latency_in(family, model.latency).log_causes:
        survival, cure = without(survival, model.time_varying), (*cure, *without(model.time_varying, cure))
    else:
        survival = (*survival, *without(model.survival.varying, survival))
    parts = {"survival": Part(covariates=survival, area=model.survival.area)}
    if family.cure_scale:
        parts["cure"] = model.cure.but(covariates=cure)
    if model.time_varying:
        parts["shape"] = Part(covariates=model.time_varying)
    return parts
