"""A hazard that is a sum of M-splines with positive weights (Ramsay 1988, Stat Sci 3:425; Jackson 2023, BMC Med Res
Methodol 23:282).

With t in units of the time scale, u = log(1 + t) / spacing runs from 0 to INTERVALS at the last knot. Basis k is the
cubic B-spline Bₖ(u) on unit knots, centred at k − 2, and Iₖ(u) is its integral from 0. Its weight is

    wₖ = exp(aₖ + Σⱼ vⱼ cos(jπ (k − ½) / BASES)),

where aₖ is `spline k` and vⱼ is `wave j`, a linear predictor with no intercept. The cosines are the leading terms of a
random walk along the basis, so that covariates bend the hazard smoothly in log time.
"""

import numpy as np
from scipy.special import log_expit

from cureport.models.parameters import LOG_ZERO, Named, Parameter, Values

INTERVALS, WAVES = 7, 3
BASES = range(1, INTERVALS + 4)
PINNED = 5  # its a is 0, since the intercept or the total has taken that freedom


def baseline(k: int) -> Parameter:
    """The priors are on the slope at the pinned basis, and on second differences going out from there."""
    if k == PINNED + 1:
        return Parameter(f"spline {k}", "baseline", "spline_slope", part="baseline")
    inwards = -1 if k > PINNED else 1
    others = ((f"spline {k + inwards}", -2.0), (f"spline {k + 2 * inwards}", 1.0))
    return Parameter(f"spline {k}", "baseline", "spline_curvature", part="baseline", prior_is_on=others)


PARAMETERS = (
    *(baseline(k) for k in BASES if k != PINNED),
    *(Parameter(f"wave {j}", "shape", None, coefficient_prior="wave", shrinkage=j) for j in range(1, WAVES + 1)),
)


def pieces(x: Values) -> tuple[Values, Values]:
    outer = np.maximum(2 - np.abs(x), 0)
    return outer, np.maximum(outer - 1, 0)


def bspline(x: Values) -> Values:
    """The density of a sum of four uniforms on (−½, ½)."""
    outer, inner = pieces(x)
    return (outer**3 - 4 * inner**3) * (1 / 6)


def bspline_integral(x: Values) -> Values:
    outer, inner = pieces(x)
    tail = (outer**4 - 4 * inner**4) * (1 / 24)
    return np.where(x > 0, 1 - tail, tail)


def weights(p: Named) -> dict[int, Values]:
    """By the centre of each basis."""
    waves = {j: p[name] for j in range(1, WAVES + 1) if (name := f"wave {j}") in p}
    return {
        k - 2: np.exp(
            sum((np.cos(j * np.pi * (k - 0.5) / len(BASES)) * v for j, v in waves.items()), p.get(f"spline {k}", 0.0))
        )
        for k in BASES
    }


def position(p: Named, log_time: Values) -> Values:
    return np.minimum(-log_expit(-log_time) / p["spacing"], INTERVALS)


def mass(p: Named, start: Values, end: Values) -> Values:
    """Σ wₖ (Iₖ(end) − Iₖ(start))."""
    return sum(
        w * (bspline_integral(end - centre) - bspline_integral(start - centre)) for centre, w in weights(p).items()
    )


def rate(p: Named, u: Values) -> Values:
    """The derivative in t of Σ wₖ Iₖ(u)."""
    return sum(w * bspline(u - centre) for centre, w in weights(p).items()) * (np.exp(-u * p["spacing"]) / p["spacing"])


def log_survival(p: Named, log_time: Values) -> Values:
    """−e^η Σ wₖ Iₖ(u). After the last knot the hazard stays as it is there."""
    overrun = np.maximum(np.exp(log_time) - np.expm1(INTERVALS * p["spacing"]), 0)
    return -np.exp(p["survival"]) * (mass(p, 0, position(p, log_time)) + rate(p, INTERVALS) * overrun)


def log_density(p: Named, log_time: Values) -> Values:
    return p["survival"] + np.log(rate(p, position(p, log_time))) + log_survival(p, log_time)


def log_share_left(p: Named, u: Values) -> Values:
    return np.log(np.maximum(mass(p, u, INTERVALS) / mass(p, 0, INTERVALS), 1e-300))


def log_mass_ratio(p: Named) -> Values:
    """log(Σ wₖ Iₖ(last knot) / the same with no waves), which joins the cure part's predictor.

    Each basis is then a kind of latent cause with a log-linear model of its own. Without this, a covariate that raised
    the early hazard would have to lower the late one, and the fit would put the difference where nobody is followed.
    """
    plain = {name: value for name, value in p.items() if not name.startswith("wave")}
    return np.log(mass(p, 0, INTERVALS) / mass(plain, 0, INTERVALS)) if len(plain) < len(p) else 0.0


def bounded_log_survival(p: Named, log_time: Values) -> Values:
    """e^η log(1 − Σ wₖ Iₖ(u) / Σ wₖ Iₖ(last knot)): nobody uncured outlives the last knot, as in Andersson and others
    (2011, BMC Med Res Methodol 11:96).
    """
    u = position(p, log_time)
    return np.where(u < INTERVALS, np.exp(p["survival"]) * log_share_left(p, u), LOG_ZERO)


def bounded_log_density(p: Named, log_time: Values) -> Values:
    u = position(p, log_time)
    inside = p["survival"] + np.expm1(p["survival"]) * log_share_left(p, u) + np.log(rate(p, u) / mass(p, 0, INTERVALS))
    return np.where(u < INTERVALS, inside, LOG_ZERO)
