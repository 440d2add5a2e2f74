"""The sampler's whole density, against the posterior written plainly on the reported scale."""

import numpy as np
import pytest
from scipy import linalg, special, stats

from cohorts import ATLAS, mixture_frame, patients_of, submodel_for
from cureport.inference.coordinates import tuned_density
from cureport.models.priors import uniform_sd_mixture
from cureport.models.scales import reported

FRAME = mixture_frame(300)
PATIENTS = patients_of(FRAME)
LATE = (FRAME.stage == "late").to_numpy(float)


def spatial_covariance(scaled):
    links = np.zeros((9, 9))
    links[tuple(ATLAS.pairs.T)] = 1
    links += links.T
    covariance = np.linalg.pinv(np.diag(links.sum(axis=1)) - links, rtol=1e-10)
    covariance[8, 8] = 1
    for members in (slice(0, 6), slice(6, 8)) if scaled else ():
        covariance[members, members] /= stats.gmean(np.diag(covariance)[members])
    return covariance


def papers_coefficient(value):
    return np.log(special.exp1(value**2 / 200) - special.exp1(value**2 / 0.0002))


def plain_area_prior(effects, sds, area, uniform):
    if area == "bym2":  # a submodel-normal total and a uniform share, with their Jacobian
        total = stats.halfnorm.logpdf(np.hypot(*sds)) + np.log(np.prod(sds) / np.hypot(*sds) ** 3)
    else:
        total = (stats.uniform(0, 10) if uniform else stats.halfnorm).logpdf(sds).sum()
    covariance = sds[0] ** 2 * np.eye(9) + (sds[1] ** 2 * spatial_covariance(area == "bym2") if area != "iid" else 0)
    return total + stats.multivariate_normal(cov=covariance).logpdf(effects)


def plain_log_posterior(values, priors, area, cure_area):
    (intercept, age, late, fraction, shape, *sds), effects = np.split(values, [-9 if cure_area == "none" else -18])
    time, died, lives_in, own = PATIENTS.time, PATIENTS.event, PATIENTS.area.codes, 1 + (area != "iid")
    total = plain_area_prior(effects[:9], sds[:own], area, uniform=priors == "paper")
    if cure_area != "none":  # the fraction's place then has its logit
        total += stats.logistic.logpdf(fraction) + plain_area_prior(effects[9:], sds[own:], cure_area, uniform=False)
        fraction = special.expit(fraction + effects[9:][lives_in])
    rate = np.exp(intercept + age * FRAME.age + late * LATE + effects[lives_in])
    uncured = stats.weibull_min(shape, scale=rate ** (-1 / shape))
    total += np.where(
        died, np.log(1 - fraction) + uncured.logpdf(time), np.log(fraction + (1 - fraction) * uncured.sf(time))
    ).sum()

    if priors == "paper":
        return total + papers_coefficient(np.array([intercept, age, late])).sum() + stats.lognorm(0.1).logpdf(shape)
    centred = intercept + age * FRAME.age.mean() + late * LATE.mean() + shape * np.log(time[died]).mean()
    total += stats.norm.logpdf([centred, age * FRAME.age.std(ddof=0), late], 0, [3, 2.5, 2.5]).sum()
    return total + stats.lognorm(1).logpdf(shape)


def jacobian(function, at):
    return np.array([(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))])


def integrated_along(directions, density, position):
    """The density is normal along these directions, which trade one kind of area effect for the other."""
    value, gradient = density(position)
    if not directions.size:
        return value
    slope = gradient @ directions
    curvature = np.array([slope - density(position + step)[1] @ directions for step in directions.T])
    return value + (slope @ np.linalg.solve(curvature, slope) - np.linalg.slogdet(curvature)[1]) / 2


@pytest.mark.parametrize(
    ("priors", "area", "cure_area"),
    [
        *((priors, area, "none") for priors in ("default", "paper") for area in ("iid", "bym", "bym2")),
        ("default", "iid", "bym"),
        ("default", "bym", "bym2"),
    ],
)
def test_density_is_the_posterior_times_the_jacobian_of_every_change_of_variables(priors, area, cure_area):
    submodel = submodel_for(
        PATIENTS, priors, survival={"covariates": ["age", "stage"], "area": area}, cure={"area": cure_area}
    )
    density = tuned_density(submodel)

    def natural(position):
        parameters, effects = np.split(density.values(position), [submodel.size])
        return np.r_[list(reported(submodel, parameters).values()), effects]

    gaps = []
    for position in np.random.default_rng(1).normal(0, 1.2, (6, density.size)):
        gradient, stretch = density(position)[1], jacobian(natural, position).T
        value = integrated_along(linalg.null_space(stretch), density, position)
        plain = plain_log_posterior(natural(position), priors, area, cure_area)
        gaps.append(value - plain - np.log(linalg.svdvals(stretch)).sum())
        np.testing.assert_allclose(gradient, jacobian(lambda x: density(x)[0], position), 1e-5, 1e-5)
    assert np.ptp(gaps) < 1e-5


def test_quadrature_gives_the_papers_prior():
    sds, weights = uniform_sd_mixture()
    values = np.geomspace(1e-5, 60, 200)
    exact = np.exp(papers_coefficient(values)) / (2 * np.sqrt(2 * np.pi) * 9.99)
    np.testing.assert_allclose(stats.norm.pdf(values[:, None], 0, sds) @ weights, exact, rtol=1e-6)
