import numpy as np
import pytest
from scipy import special

from cureport.compiled import elementary

RNG = np.random.default_rng(1)
TINY = 10.0 ** RNG.uniform(-300, 0, 300)
WIDE = np.r_[RNG.uniform(-700, 700, 300), RNG.normal(0, 3, 600), TINY, -TINY, 0]


def compiled(name):
    import numba

    function = getattr(elementary, name)
    return np.vectorize(numba.njit(lambda x: function(x)))


@pytest.mark.parametrize(
    ("name", "reference", "points", "tolerance"),
    [
        ("exp", np.exp, WIDE, 1e-15),
        ("expm1", np.expm1, WIDE, 1e-15),
        ("log", np.log, np.r_[np.exp(WIDE), 1 + TINY], 1e-15),
        ("log1p", np.log1p, np.r_[np.exp(WIDE), TINY, -0.999 * TINY], 1e-15),
        ("expit", special.expit, WIDE, 1e-15),
        ("log_expit", special.log_expit, WIDE, 1e-15),
        ("log_ndtr", special.log_ndtr, WIDE[WIDE < 35], 1e-12),
        ("log_ndtr_slope", lambda z: np.sqrt(2 / np.pi) / special.erfcx(-z / np.sqrt(2)), WIDE[WIDE < 35], 1e-12),
    ],
)
def test_agrees_with_the_library_to_the_last_digits(name, reference, points, tolerance):
    np.testing.assert_allclose(compiled(name)(points), reference(points), rtol=tolerance)


def test_what_is_not_a_number_stays_so():
    with np.errstate(invalid="ignore"):
        assert np.isnan([compiled("exp")(np.nan), *compiled("log")([np.nan, -1.0])]).all()
