"""The models written out plainly, in as many digits as it takes. It shares no code with cureport."""

from mpmath import mp, mpf

mp.dps = 400


def latent_survival(latency, time, predictor, shape):
    if time == 0:
        return mpf(1)
    if latency in ("weibull", "exponential"):
        return mp.exp(-mp.exp(predictor) * time**shape)
    z = (mp.log(time) - predictor) / shape
    return mp.ncdf(-z) if latency == "lognormal" else 1 / (1 + mp.exp(z))


def survival(family, latency, time, predictor, cure, shape, extra):
    latent = latent_survival(latency, mpf(time), predictor, shape)
    probability, theta = 1 / (1 + mp.exp(-cure)), mp.exp(cure)
    if family == "mixture":
        return probability + (1 - probability) * latent
    if family == "poisson":
        return mp.exp(-theta * (1 - latent))
    if family == "negative-binomial":
        return (1 + extra * theta * (1 - latent)) ** (-1 / extra)
    return (1 - probability * (1 - latent)) ** extra if family == "binomial" else latent


STEP = mpf(10) ** -40


def slope(function, at):
    return (function(at + STEP) - function(at - STEP)) / (2 * STEP)


def log_likelihood(family, latency, parameters, time, event, completed=False, background=0, entry=0):
    def alive(t):
        return survival(family, latency, t, *map(mpf, parameters))

    time = mpf(time)
    if not event:
        chance = alive(time + mpf(1) / 2 * completed)
    elif completed:
        chance = alive(time) - mp.exp(-mpf(background)) * alive(time + 1)
    else:
        chance = background * alive(time) - slope(alive, time)
    return mp.log(chance / alive(entry))
