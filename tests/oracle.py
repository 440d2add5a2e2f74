"""The models written out plainly, in as many digits as it takes. It shares no code with cureport.

`p` holds each parameter by name, after its link.
"""

from math import comb

from mpmath import mp, mpf

mp.dps = 400


def truncated_powers(x, power):
    """The cubic B-spline centred at 0, or with a power of 4 its integral."""
    return sum((-1) ** j * comb(4, j) * max(x + 2 - j, 0) ** power for j in range(5)) / mp.factorial(power)


def spline_weights(p, waves=(1, 2, 3)):
    bends = [sum(p.get(f"wave {j}", 0) * mp.cos(j * mp.pi * (2 * k - 1) / 20) for j in waves) for k in range(1, 11)]
    return [mp.exp(p.get(f"spline {k}", 0) + bend) for k, bend in enumerate(bends, 1)]


def spline_mass(weights, u):
    return sum(w * (truncated_powers(u + 1 - k, 4) - truncated_powers(1 - k, 4)) for k, w in enumerate(weights))


def spline(time, p, bounded):
    weights, last = spline_weights(p), mp.expm1(7 * p["spacing"])
    so_far = spline_mass(weights, min(mp.log1p(time) / p["spacing"], 7))
    if bounded:
        return (1 - so_far / spline_mass(weights, 7)) ** mp.exp(p["survival"])
    at_last = sum(w * truncated_powers(8 - k, 3) for k, w in enumerate(weights)) / p["spacing"] / (1 + last)
    return mp.exp(-mp.exp(p["survival"]) * (so_far + at_last * max(time - last, 0)))


def latent_survival(latency, time, p, cured=False):
    if time == 0:
        return mpf(1)
    if latency == "spline":
        return spline(time, p, cured)
    if latency in ("weibull", "exponential"):
        return mp.exp(-mp.exp(p["survival"]) * time ** p.get("shape", 1))
    if latency == "gompertz":
        return mp.exp(-mp.exp(p["survival"]) * mp.expm1(p["shape"] * time) / p["shape"])
    z = (mp.log(time) - p["survival"]) / p["shape"]
    if latency == "generalised-gamma":
        x = mp.exp(p["skew"] * z) / p["skew"] ** 2
        return mp.gammainc(p["skew"] ** -2, *((x, mp.inf) if p["skew"] > 0 else (0, x)), regularized=True)
    return mp.ncdf(-z) if latency == "lognormal" else 1 / (1 + mp.exp(z))


def survival(family, latency, time, p):
    latent = latent_survival(latency, mpf(time), p, cured=family != "none")
    if family == "none":
        return latent
    causes = mp.exp(-p["cure"] if family == "mixture" else p["cure"])  # their mean number, or their odds
    if latency == "spline":
        causes *= spline_mass(spline_weights(p), 7) / spline_mass(spline_weights(p, waves=()), 7)
    if family == "poisson":
        return mp.exp(-causes * (1 - latent))
    if family == "negative-binomial":
        return (1 + p["dispersion"] * causes * (1 - latent)) ** (-1 / p["dispersion"])
    return (1 - causes / (1 + causes) * (1 - latent)) ** p.get("size", 1)


STEP = mpf(10) ** -40


def slope(function, at):
    return (function(at + STEP) - function(at - STEP)) / (2 * STEP)


def log_likelihood(family, latency, p, time, end=None, background=0, entry=0):
    """Censored at `time` if there is no `end`. Otherwise the event fell at it, or between them."""

    def alive(t):
        return survival(family, latency, t, p)

    if end is None:
        chance = alive(time)
    elif end > time:
        chance = alive(time) - mp.exp(-mpf(background)) * alive(end)
    else:
        chance = background * alive(time) - slope(alive, mpf(time))
    return mp.log(chance / alive(entry))
