"""Cure families: how the number of latent causes turns a latency into the population's survival.

Each is declared once, in NumPy, as functions of its parameters by name and of `latent`: log S0, the log survival of one
latent cause. `cure` is the cure part's linear predictor.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from cureport.models.parameters import Named, Parameter, Role, Values

type Formula = Callable[[Named, Values], Values]


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    parameters: tuple[Parameter, ...]  # `cure` first
    log_survival: Formula
    log_intensity: Formula  # log of -d log S / d F0, so that the hazard is the intensity times f0
    equation: str
    spoken: str
    description: str
    cure_scale: str | None  # what the cure part's predictor is; None where nobody is cured
    cure_ratio: str = ""  # what its exponentiated coefficients are
    predicts_cure: bool = False  # whether the predictor is the logit of the cure fraction itself
    single_cause: bool = False  # whether S0 is the survival of the uncured
    # The parameter that the cumulative hazard is most nearly proportional to. The sampler ties it to the others.
    level: Role = "survival"

    @property
    def extra(self) -> str | None:
        return next((parameter.name for parameter in self.parameters if parameter.role == "extra"), None)

    def cure_fraction(self, p: Named) -> Values:
        return np.exp(self.log_survival(p, -np.inf))


def log_blend(logit: Values, latent: Values) -> Values:
    """log(p + (1 - p) S0), as a sum of positive terms so that it stays accurate when both are tiny."""
    return np.log(expit(logit) + expit(-logit) * np.exp(latent))


def log_dispersed(p: Named, latent: Values) -> Values:
    """log(1 + αθ F0)."""
    return np.log1p(-p["dispersion"] * np.exp(p["cure"]) * np.expm1(latent))


CAUSES = Parameter("cure", "cure", "causes")
FAMILIES = {
    family.name: family
    for family in (
        Family(
            "mixture",
            "mixture cure",
            (Parameter("cure", "cure", "cure_logit"),),
            log_survival=lambda p, latent: log_blend(p["cure"], latent),
            log_intensity=lambda p, latent: log_expit(-p["cure"]) - log_blend(p["cure"], latent),
            equation=r"S(t) = \pi + (1 - \pi) S_0(t)",
            spoken="S of t is pi plus one minus pi times S nought of t",
            description="A fraction π of patients is cured, and the rest have the survival function S₀.",
            cure_scale="logit π",
            cure_ratio="odds ratio of cure",
            predicts_cure=True,
            single_cause=True,
        ),
        Family(
            "poisson",
            "Poisson promotion-time",
            (CAUSES,),
            log_survival=lambda p, latent: np.exp(p["cure"]) * np.expm1(latent),
            log_intensity=lambda p, latent: p["cure"],
            equation=r"S(t) = \exp(-\theta (1 - S_0(t)))",
            spoken="S of t is the exponential of minus theta times one minus S nought of t",
            description="Each patient has a Poisson number of latent causes, with mean θ. One with none is cured.",
            cure_scale="log θ",
            cure_ratio="ratio of the mean number of latent causes",
            level="cure",
        ),
        Family(
            "negative-binomial",
            "negative binomial promotion-time",
            (CAUSES, Parameter("dispersion", "extra", "log_extra", "log", part="cure")),
            log_survival=lambda p, latent: -(1 / p["dispersion"]) * log_dispersed(p, latent),
            log_intensity=lambda p, latent: p["cure"] - log_dispersed(p, latent),
            equation=r"S(t) = (1 + \alpha \theta (1 - S_0(t)))^{-1 / \alpha}",
            spoken="S of t is one plus alpha theta times one minus S nought of t, to the power minus one over alpha",
            description="Each patient has a negative binomial number of latent causes, with mean θ and dispersion α. "
            "One with none is cured.",
            cure_scale="log θ",
            cure_ratio="ratio of the mean number of latent causes",
            level="cure",
        ),
        Family(
            "binomial",
            "binomial promotion-time",
            (CAUSES, Parameter("size", "extra", "log_extra", "log", part="cure")),
            log_survival=lambda p, latent: p["size"] * log_blend(-p["cure"], latent),
            log_intensity=lambda p, latent: np.log(p["size"]) + log_expit(p["cure"]) - log_blend(-p["cure"], latent),
            equation=r"S(t) = (1 - p (1 - S_0(t)))^{r}",
            spoken="S of t is one minus p times one minus S nought of t, to the power r",
            description="Each patient has a binomial number of latent causes, with probability p and a size r that "
            "may be any positive number. One with none is cured.",
            cure_scale="logit p",
            cure_ratio="odds ratio that a latent cause is present",
            level="extra",
        ),
        Family(
            "none",
            "no-cure",
            (),
            log_survival=lambda _, latent: latent,
            log_intensity=lambda _, latent: -latent,
            equation=r"S(t) = S_0(t)",
            spoken="S of t is S nought of t",
            description="Nobody is cured.",
            cure_scale=None,
            single_cause=True,
        ),
    )
}
