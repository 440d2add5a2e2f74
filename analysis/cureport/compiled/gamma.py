"""The gamma function's relatives, with the derivatives that SciPy lacks. Equations are numbered as in the DLMF."""

from typing import Any

import numba

from cureport.compiled.elementary import exp, inline, log, polynomial

looping: Any = numba.njit(error_model="numpy")

SHIFT = 10  # by the recurrence, after which the asymptotic series are exact to rounding
STIRLING = (1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360)
DIGAMMA = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760)
LOG_ROOT_2PI = 0.9189385332046727


@inline
def gammaln(a: float) -> float:
    """5.11.1."""
    z, product = a + SHIFT, 1.0
    for k in range(SHIFT):
        product *= a + k
    return (z - 0.5) * log(z) - z + LOG_ROOT_2PI + polynomial(STIRLING, 1 / (z * z)) / z - log(product)


@inline
def digamma(a: float) -> float:
    """5.11.2."""
    z, passed = a + SHIFT, 0.0
    for k in range(SHIFT):
        passed += 1 / (a + k)
    return log(z) - 0.5 / z - polynomial(DIGAMMA, 1 / (z * z)) / (z * z) - passed


@looping
def lower_series(a: float, x: float) -> tuple[float, float]:
    """Σ xⁿ / (a (a + 1) … (a + n)), and its derivative in a (8.7.1)."""
    term = harmonic = total = 1 / a
    slope = -term * harmonic
    while term > 1e-16 * total:
        a += 1
        term, harmonic = term * (x * (1 / a)), harmonic + 1 / a
        total, slope = total + term, slope - term * harmonic
    return total, slope


@looping
def upper_fraction(a: float, x: float) -> tuple[float, float]:
    """Γ(a, x) eˣ / xᵃ by Legendre's continued fraction, and its derivative in a (8.9.2)."""
    depth = int(10 + 90 / x + 11 * a ** (1 / 3))
    value, slope = x + 2 * depth + 1 - a, -1.0
    for n in range(depth, 0, -1):
        inverse, numerator = 1 / value, n * (a - n)
        value, slope = x + 2 * n - 1 - a + numerator * inverse, inverse * (n - numerator * slope * inverse) - 1
    return 1 / value, -slope / value**2


@looping
def incomplete_gamma(a: float, x: float, log_gamma: float, psi: float) -> tuple[float, float, float, float]:
    """The regularised P(a, x) and Q(a, x), and the derivatives of P in a and in x. It is given log Γ(a) and ψ(a)."""
    front, is_upper = exp(a * log(x) - x - log_gamma), x > a + 5
    value, slope = upper_fraction(a, x) if is_upper else lower_series(a, x)
    tail, tail_slope = front * value, front * (slope + value * (log(x) - psi))
    return (1 - tail, tail, -tail_slope, front / x) if is_upper else (tail, 1 - tail, tail_slope, front / x)
