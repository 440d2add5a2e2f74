"""The sets of priors. Every prior is centred on zero, on the scale named beside it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cureport.models.rows import Floats
from cureport.study.schema import Priors

# The paper's U(0, 10) on each coefficient's SD gives an infinite spike at zero, which makes the sampler diverge.
SMALLEST_SD, LARGEST_SD = 0.01, 10.0
# Of the t that a spline's second differences follow, once their inverse-gamma variance is integrated out (Lang and
# Brezger 2004, J Comput Graph Stat 13:183). With no SD to sample, there is no funnel.
DEGREES_OF_FREEDOM = 6.0


@dataclass(frozen=True)
class Prior:
    # The last two are normals with an unknown SD: a uniform one for each, or one for all, which makes them jointly t.
    kind: Literal["normal", "logistic", "uniform-sd", "shared-sd"]
    scale: float = 1.0
    as_reported: bool = False  # otherwise on the sampler's scale, which is free of units


@dataclass(frozen=True)
class AreaPrior:
    """On the SD of an area effect: half-normal, or uniform up to a limit."""

    scale: float = np.inf
    limit: float = np.inf


@dataclass(frozen=True)
class PriorSet:
    coefficient: Prior
    intercept: Prior  # of the survival and censoring parts
    cure_fraction: Prior  # logit π, where no covariate acts on it
    cure_logit: Prior  # the intercept of logit π otherwise
    causes: Prior  # the intercept of a count family's cure part
    log_shape: Prior  # of the Weibull
    log_spread: Prior  # the scale of log time, in an accelerated failure time latency
    log_extra: Prior
    shape_coefficient: Prior
    growth: Prior  # the Gompertz's shape
    log_growth: Prior  # the same, in a cure family
    skew: Prior
    spline_slope: Prior  # of the log weights, from one basis to the next
    spline_curvature: Prior
    wave: Prior  # a covariate's coefficient on the first
    area_sd: AreaPrior  # each of the two SDs of `bym`, or the one of `iid`
    other_area_sd: AreaPrior  # the total SD of `bym2`, and any SD in the cure part


def weakly_informative(width: float) -> PriorSet:
    return PriorSet(
        coefficient=Prior("normal", 2.5 * width),
        intercept=Prior("normal", 3 * width),
        cure_fraction=Prior("logistic", width),  # at width 1, π is uniform
        cure_logit=Prior("logistic", width),
        causes=Prior("normal", 1.5 * width),
        log_shape=Prior("normal", width),
        log_spread=Prior("normal", width),
        log_extra=Prior("normal", width),
        shape_coefficient=Prior("normal", width),
        growth=Prior("normal", width),
        log_growth=Prior("normal", 1.5 * width),
        skew=Prior("normal", 1.5 * width),
        spline_slope=Prior("normal", 1.5 * width),
        spline_curvature=Prior("shared-sd", 0.7 * width),
        wave=Prior("normal", width),
        area_sd=AreaPrior(scale=width),
        other_area_sd=AreaPrior(scale=width),
    )


PAPERS_COEFFICIENT = Prior("uniform-sd", as_reported=True)
PRIOR_SETS: dict[Priors, PriorSet] = {
    "default": weakly_informative(1.0),
    "wide": weakly_informative(2.0),
    "narrow": weakly_informative(0.5),
    # What the paper has no prior for keeps the default one.
    "paper": replace(
        weakly_informative(1.0),
        coefficient=PAPERS_COEFFICIENT,
        intercept=PAPERS_COEFFICIENT,
        cure_logit=PAPERS_COEFFICIENT,
        causes=PAPERS_COEFFICIENT,
        log_shape=Prior("normal", 0.1),
        area_sd=AreaPrior(limit=LARGEST_SD),
    ),
}


def uniform_sd_mixture() -> tuple[Floats, Floats]:
    """The `uniform-sd` prior as a mixture of normals: SDs and weights, by Gauss-Legendre quadrature in log SD."""
    nodes, weights = np.polynomial.legendre.leggauss(40)
    half_width = np.log(LARGEST_SD / SMALLEST_SD) / 2
    sds = SMALLEST_SD * np.exp(half_width * (nodes + 1))
    return sds, weights * half_width * sds / (LARGEST_SD - SMALLEST_SD)
