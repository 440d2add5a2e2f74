"""Cure families: how the number of latent causes turns a latency into the population's survival.

Each is declared once, in NumPy, as functions of `cure` (the cure part's linear predictor), `extra` (the family's own
positive parameter, if any) and `latent` (log S0, the log survival of one latent cause).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, log_expit

from cureport.models.latencies import Values

type Formula = Callable[[Values, Values, Values], Values]


@dataclass(frozen=True)
class Family:
    name: str
    title: str
    log_survival: Formula
    log_intensity: Formula  # log of -d log S / d F0, so that the hazard is the intensity times f0
    equation: str
    spoken: str
    description: str
    cure_scale: str | None  # what the cure part's predictor is; None where nobody is cured
    cure_ratio: str = ""  # what its exponentiated coefficients are
    predicts_cure: bool = False  # whether the predictor is the logit of the cure fraction itself
    extra: str | None = None
    single_cause: bool = False  # whether S0 is the survival of the uncured
    # The parameter that the cumulative hazard is most nearly proportional to. The sampler ties it to the others.
    level: Literal["survival", "cure", "extra"] = "survival"

    def cure_fraction(self, cure: Values, extra: Values) -> Values:
        return np.exp(self.log_survival(cure, extra, -np.inf)) + np.zeros_like(cure)


def log_blend(logit: Values, latent: Values) -> Values:
    """log(p + (1 - p) S0), as a sum of positive terms so that it stays accurate when both are tiny."""
    return np.log(expit(logit) + expit(-logit) * np.exp(latent))


FAMILIES = {
    family.name: family
    for family in (
        Family(
            "mixture",
            "mixture cure",
            log_survival=lambda cure, _, latent: log_blend(cure, latent),
            log_intensity=lambda cure, _, latent: log_expit(-cure) - log_blend(cure, latent),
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
            log_survival=lambda cure, _, latent: np.exp(cure) * np.expm1(latent),
            log_intensity=lambda cure, _, latent: cure,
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
            log_survival=lambda cure, alpha, latent: -(1 / alpha) * np.log1p(-alpha * np.exp(cure) * np.expm1(latent)),
            log_intensity=lambda cure, alpha, latent: cure - np.log1p(-alpha * np.exp(cure) * np.expm1(latent)),
            equation=r"S(t) = (1 + \alpha \theta (1 - S_0(t)))^{-1 / \alpha}",
            spoken="S of t is one plus alpha theta times one minus S nought of t, to the power minus one over alpha",
            description="Each patient has a negative binomial number of latent causes, with mean θ and dispersion α. "
            "One with none is cured.",
            cure_scale="log θ",
            cure_ratio="ratio of the mean number of latent causes",
            extra="dispersion",
            level="cure",
        ),
        Family(
            "binomial",
            "binomial promotion-time",
            log_survival=lambda cure, size, latent: size * log_blend(-cure, latent),
            log_intensity=lambda cure, size, latent: np.log(size) + log_expit(cure) - log_blend(-cure, latent),
            equation=r"S(t) = (1 - p (1 - S_0(t)))^{r}",
            spoken="S of t is one minus p times one minus S nought of t, to the power r",
            description="Each patient has a binomial number of latent causes, with probability p and a size r that "
            "may be any positive number. One with none is cured.",
            cure_scale="logit p",
            cure_ratio="odds ratio that a latent cause is present",
            extra="size",
            level="extra",
        ),
        Family(
            "none",
            "no-cure",
            log_survival=lambda cure, _, latent: latent,
            log_intensity=lambda cure, _, latent: -latent,
            equation=r"S(t) = S_0(t)",
            spoken="S of t is S nought of t",
            description="Nobody is cured.",
            cure_scale=None,
            single_cause=True,
        ),
    )
}
