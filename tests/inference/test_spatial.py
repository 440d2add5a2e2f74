"""The sparse treatment of spatial effects, against dense linear algebra on random maps."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats

from cohorts import mixture_frame, patients_of
from cureport.compiled.sparse import noise_to_field, noise_to_field_vjp
from cureport.compiled.spatial import RIDGE, pattern_of
from cureport.errors import InputError
from cureport.geography import county_atlas
from cureport.geography.atlas import Atlas, distinct_pairs
from cureport.inference import sampling
from cureport.inference.fitting import fit_submodel
from cureport.models.areas import Neighbours, icar
from cureport.models.submodels import submodels_of
from cureport.study.schema import Model, Sampler

SPATIAL = Model(name="test", survival={"covariates": ["stage"], "area": "bym"})


@st.composite
def maps(draw):
    """With islands, and regions whose areas are not numbered together."""
    count = draw(st.integers(2, 25))
    pairs = draw(st.lists(st.tuples(*[st.integers(0, count - 1)] * 2), max_size=40))
    return Neighbours(count, tuple(map(tuple, distinct_pairs(np.array([(0, 1), *pairs])).tolist())))


def dense_precision(neighbours):
    links = np.zeros((neighbours.count,) * 2)
    links[tuple(np.transpose(neighbours.pairs))] = 1
    links += links.T
    return np.diag(np.maximum(links.sum(axis=1), 1)) - links


def lattice(side):
    cells = np.arange(side * side).reshape(side, side)
    return np.vstack([np.c_[each[:-1].ravel(), each[1:].ravel()] for each in (cells, cells.T)])


def half_on(count, pairs, patients):
    names = tuple(map(str, range(count)))
    area = pd.Categorical.from_codes(np.random.default_rng(1).integers(count, size=len(patients)), names)
    return submodels_of(SPATIAL, "default", replace(patients, area=area), Atlas(names, names, pairs))["survival"]


@given(maps())
def test_the_autoregression_has_the_pseudo_inverse_for_its_covariance(neighbours):
    prior, covariance = icar(neighbours), linalg.pinvh(dense_precision(neighbours), atol=1e-9)
    np.testing.assert_allclose(prior.times_covariance(np.eye(neighbours.count)), covariance, atol=1e-9)
    typical = [stats.gmean(np.diag(covariance)[prior.region == region]) for region in prior.region]
    np.testing.assert_allclose(prior.typical_variance, typical)
    draws, sds = prior.draws(20_000, np.random.default_rng(1)), np.sqrt(np.diag(covariance))
    assert np.abs((draws.T @ draws / len(draws) - covariance) / np.outer(sds, sds)).max() < 0.05


def test_variances_are_right_on_a_map_that_takes_several_batches():
    neighbours = Neighbours(23 * 23, tuple(map(tuple, lattice(23).tolist())))
    variances = np.diag(linalg.pinvh(dense_precision(neighbours), atol=1e-9))
    np.testing.assert_allclose(icar(neighbours).typical_variance, stats.gmean(variances))


@given(maps(), st.sampled_from([0, 1e-3, 1, 1e4]), st.integers(0, 99))
def test_noise_spreads_to_the_normal_given_its_sums_and_slopes_come_back(neighbours, strength, seed):
    (order, pattern), rng, count = pattern_of(icar(neighbours)), np.random.default_rng(seed), neighbours.count
    prior = dense_precision(neighbours)[np.ix_(order, order)]
    diagonal, score = strength * rng.exponential(size=count), strength**0.5 * rng.normal(size=count)
    noise, weights = rng.normal(size=(2, count))

    allowed = linalg.orth(prior)  # every direction but the regions' means
    precision = allowed.T @ (prior + np.diag(diagonal + RIDGE)) @ allowed
    covariance, means = allowed @ np.linalg.solve(precision, allowed.T), np.eye(count) - allowed @ allowed.T
    centre, (log_jacobian,), *_ = noise_to_field(diagonal, score, np.zeros(count), pattern)
    root = np.transpose([noise_to_field(diagonal, score, step, pattern)[0] - centre for step in np.eye(count)])
    np.testing.assert_allclose(centre, covariance @ score, atol=1e-7)
    np.testing.assert_allclose(root @ root.T, covariance + means, atol=1e-7)
    sizes = np.diff(pattern.regions)
    assert log_jacobian + np.log(sizes).sum() / 2 == pytest.approx(np.linalg.slogdet(root)[1], abs=1e-6)

    def objective(arguments):
        values, log_jacobian, *_ = noise_to_field(*arguments, pattern)
        return weights @ values + 0.7 * log_jacobian[0]

    at, step = np.array([diagonal + 0.01, score, noise]), 1e-6 * rng.normal(size=(3, count))
    slopes = noise_to_field_vjp(weights, np.array([0.7]), noise, *noise_to_field(*at, pattern)[2:], pattern)
    assert (slopes * step).sum() == pytest.approx(
        (objective(at + step) - objective(at - step)) / 2, rel=1e-4, abs=1e-11
    )


def test_the_national_maps_factor_is_sparse():
    atlas = county_atlas([f"{code:02}" for code in range(1, 57) if code not in (3, 7, 14, 43, 52)])
    _, pattern = pattern_of(icar(Neighbours(len(atlas.areas), tuple(map(tuple, atlas.pairs.tolist())))))
    assert len(pattern.rows) < 20 * len(atlas.areas)


def test_neighbours_that_no_map_could_have_are_refused():
    pairs = distinct_pairs(np.random.default_rng(1).integers(2000, size=(30_000, 2)))
    with pytest.raises(InputError, match="pair only nearby areas"):
        half_on(2000, pairs, patients_of(mixture_frame()))


@pytest.mark.parametrize("very_many", [200, 2000])
def test_steps_that_are_exact_for_a_normal_sample_what_leapfrog_steps_do(monkeypatch, very_many):
    submodel = half_on(121, lattice(11), patients_of(mixture_frame(600)))
    monkeypatch.setattr(sampling, "VERY_MANY_DIMENSIONS", very_many)
    exact = fit_submodel(submodel, Sampler(), 1)
    monkeypatch.setattr(sampling, "MANY_DIMENSIONS", 10**6)
    leapfrog = fit_submodel(submodel, Sampler(), 2)
    assert exact.convergence.converged
    assert not np.array_equal(exact.parameters, fit_submodel(submodel, Sampler(), 1).parameters)
    ours, theirs = (np.hstack([each.flat()[0], each.flat()[1][:, 0]]) for each in (exact, leapfrog))
    assert np.abs((ours.mean(axis=0) - theirs.mean(axis=0)) / theirs.std(axis=0)).max() < 0.12
    ratios = np.log(ours.std(axis=0) / theirs.std(axis=0))
    assert np.abs(ratios).max() < 0.15
    assert abs(ratios.mean()) < 0.03
