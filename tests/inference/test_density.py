"""The sampler's whole density, against the posterior written plainly on the reported scale."""

import numpy as np
import pytest
from scipy import special, stats

from cohorts import ATLAS, half_for, mixture_frame, patients_of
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


def plain_log_posterior(values, priors, area):
    intercept, age, late, fraction, shape, *sds = values[:-9]
    effects, time, died = values[-9:], PATIENTS.time, PATIENTS.event
    rate = np.exp(intercept + age * FRAME.age + late * LATE + effects[PATIENTS.area.codes])
    uncured = stats.weibull_min(shape, scale=rate ** (-1 / shape))
    total = np.where(
        died, np.log(1 - fraction) + uncured.logpdf(time), np.log(fraction + (1 - fraction) * uncured.sf(time))
    ).sum()

    if priors == "paper":
        total += papers_coefficient(np.array([intercept, age, late])).sum() + stats.lognorm(0.1).logpdf(shape)
    else:
        centred = intercept + age * FRAME.age.mean() + late * LATE.mean() + shape * np.log(time[died]).mean()
        total += stats.norm.logpdf([centred, age * FRAME.age.std(ddof=0), late], 0, [3, 2.5, 2.5]).sum()
        total += stats.lognorm(1).logpdf(shape)
    if area == "bym2":  # a half-normal total and a uniform share, with their Jacobian
        total += stats.halfnorm.logpdf(np.hypot(*sds)) + np.log(np.prod(sds) / np.hypot(*sds) ** 3)
    else:
        total += (stats.uniform(0, 10) if priors == "paper" else stats.halfnorm).logpdf(sds).sum()
    covariance = sds[0] ** 2 * np.eye(9) + (sds[1] ** 2 * spatial_covariance(area == "bym2") if area != "iid" else 0)
    return total + stats.multivariate_normal(cov=covariance).logpdf(effects)


def jacobian(function, at):
    return np.array([(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))])


@pytest.mark.parametrize("priors", ["default", "paper"])
@pytest.mark.parametrize("area", ["iid", "bym", "bym2"])
def test_density_is_the_posterior_times_the_jacobian_of_every_change_of_variables(priors, area):
    half = half_for(PATIENTS, priors, survival={"covariates": ["age", "stage"], "area": area})
    density = tuned_density(half)

    def natural(position):
        parameters, effects = np.split(density.values(position), [half.size])
        by_area = effects if area == "iid" else effects @ density.inputs.evidence.basis
        return np.r_[list(reported(half, parameters).values()), by_area]

    gaps = []
    for position in np.random.default_rng(1).normal(0, 1.2, (6, density.size)):
        value, gradient = density(position)
        plain = plain_log_posterior(natural(position), priors, area)
        gaps.append(value - plain - np.linalg.slogdet(jacobian(natural, position))[1])
        np.testing.assert_allclose(gradient, jacobian(lambda x: density(x)[0], position), 1e-5, 1e-5)
    assert np.ptp(gaps) < 1e-5


def test_quadrature_gives_the_papers_prior():
    sds, weights = uniform_sd_mixture()
    values = np.geomspace(1e-5, 60, 200)
    exact = np.exp(papers_coefficient(values)) / (2 * np.sqrt(2 * np.pi) * 9.99)
    np.testing.assert_allclose(stats.norm.pdf(values[:, None], 0, sds) @ weights, exact, rtol=1e-6)
