"""exp, log and their relatives, in double precision, without branches or library calls.

LLVM can then run them on a vector of patients at once, which is several times faster than the C library's.
Results that would overflow or underflow saturate near 1e±308.
"""

import math
from typing import Any

import numba
import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy.special import erfcx

from cureport.compiled.store import intrinsic

# The order of operations matters here, so nothing may be reassociated.
inline: Any = numba.njit(forceinline=True, error_model="numpy", fastmath={"contract"})

LOG_2_HIGH = 0.6931471803691238  # its low bits are zero, so that whole multiples are exact
LOG_2_LOW = 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest whole number in the low bits
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD


def economised(taylor: list[float], domain: tuple[float, float], terms: int) -> tuple[float, ...]:
    """The same accuracy over the domain from fewer terms, by dropping the last Chebyshev ones."""
    shortened = Polynomial(taylor).convert(kind=Chebyshev, domain=domain).truncate(terms)
    return tuple(map(float, shortened.convert(kind=Polynomial).coef))


def normal_tail_series() -> tuple[float, ...]:
    """A polynomial in u = (4 - z) / (4 + z) for (4 + z) exp(z² / 2) Φ(-z), over all z ≥ 0."""
    scaled_tail = Chebyshev.interpolate(lambda u: 4 / (1 + u) * erfcx(4 * (1 - u) / (1 + u) / math.sqrt(2)), 23)
    return tuple(map(float, scaled_tail.convert(kind=Polynomial).coef))


EXP_SERIES = economised([1 / math.factorial(power) for power in range(2, 18)], (-0.347, 0.347), 10)
ATANH_SERIES = economised([2 / power for power in range(3, 29, 2)], (0, 0.0295), 7)
TAIL_SERIES = normal_tail_series()


@intrinsic
def reinterpret(_: Any, value: Any) -> Any:
    """A float's bits as an integer, or the reverse."""
    target = numba.int64 if value == numba.float64 else numba.float64
    return target(value), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(target))


@intrinsic(prefer_literal=False)
def polynomial(_: Any, coefficients: Any, x: Any) -> Any:
    """By Estrin's scheme, whose steps do not wait on each other as Horner's do. The constant comes first."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        terms, power = [builder.extract_value(args[0], position) for position in range(len(coefficients))], args[1]
        while len(terms) > 1:
            pairs = [
                builder.fadd(builder.fmul(high, power, flags=["contract"]), low, flags=["contract"])
                for low, high in zip(terms[::2], terms[1::2], strict=False)
            ]
            terms, power = pairs + terms[2 * len(pairs) :], builder.fmul(power, power)
        return terms[0]

    return numba.float64(coefficients, x), emit


@inline
def split_exp(x: float) -> tuple[float, float]:
    """A power of two and a small number m, such that exp(x) is the power times 1 + m."""
    x = 709.0 if x > 709.0 else x
    x = -708.0 if x < -708.0 else x
    shifted = x * (1 / math.log(2)) + ROUNDER
    whole = shifted - ROUNDER
    rest = x - whole * LOG_2_HIGH - whole * LOG_2_LOW
    return reinterpret((reinterpret(shifted) + 1023) << 52), rest + rest * rest * polynomial(EXP_SERIES, rest)


@inline
def exp(x: float) -> float:
    power, small = split_exp(x)
    return power * small + power


@inline
def expm1(x: float) -> float:
    power, small = split_exp(x)
    return power * small + (power - 1.0)


@inline
def log(x: float) -> float:
    bits = reinterpret(x)
    exponent = (bits - SQRT_HALF_BITS) >> 52
    mantissa = reinterpret(bits - (exponent << 52))
    s = (mantissa - 1.0) / (mantissa + 1.0)
    whole = np.float64(np.int32(exponent))
    result = whole * math.log(2) + s * (2.0 + s * s * polynomial(ATANH_SERIES, s * s))
    return result if x >= 0.0 else np.nan


@inline
def log1p(x: float) -> float:
    rounded = 1.0 + x
    return log(rounded) + (x - (rounded - 1.0)) * (1.0 / rounded)


@inline
def expit(x: float) -> float:
    odds = exp(-abs(x))
    return (1.0 if x > 0.0 else odds) * (1.0 / (1.0 + odds))


@inline
def log_expit(x: float) -> float:
    return (0.0 if x > 0.0 else x) - log1p(exp(-abs(x)))


@inline
def scaled_tail(z: float) -> float:
    """exp(z² / 2) Φ(-|z|)."""
    inverse = 1.0 / (4.0 + abs(z))
    return polynomial(TAIL_SERIES, 8.0 * inverse - 1.0) * inverse


@inline
def log_ndtr(z: float) -> float:
    tail = scaled_tail(z)
    upper = exp(-0.5 * z * z) * tail
    rounded = 1.0 - upper
    # One logarithm serves both sides.
    return log(rounded if z > 0.0 else tail) + (1.0 - rounded - upper if z > 0.0 else -0.5 * z * z)


@inline
def log_ndtr_slope(z: float) -> float:
    tail, bell = scaled_tail(z), exp(-0.5 * z * z)
    return (bell if z > 0.0 else 1.0) / (math.sqrt(2 * math.pi) * (1.0 - bell * tail if z > 0.0 else tail))


@numba.njit(forceinline=True, fastmath={"reassoc"})
def accumulate(total: float, value: float) -> float:
    """The one addition that may be reordered, so that a running sum does not keep a loop off vector instructions."""
    return total + value


@inline
def where(condition: bool, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise
