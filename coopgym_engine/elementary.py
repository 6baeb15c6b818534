"""`log`, `exp` and `tanh` as plain arithmetic, which the compiler puts in place of those of `math`.

A call to the C library would keep a rule from being vectorised. These differ from its results by a few units in the
last place at most, and treat zero, infinities and NaN alike.
"""

from math import copysign, inf, nan
from typing import Any

import numpy as np

LN2_HIGH, LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # An exponent times the first is exact.
LOG2_E = 1.4426950408889634
MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
ROUNDER = 1.5 * 2.0**MANTISSA_BITS  # Adding it rounds a number, and leaves the result in the sum's lowest bits.
ROUNDER_BITS = int(np.float64(ROUNDER).view(np.int64))
SMALLEST_NORMAL, TWO_TO_64 = 2.0**-1022, 2.0**64


def log(x: float) -> Any:
    """With x = 2ᵏ (1 + f) and s = f / (2 + f), it is k ln 2 + 2 artanh s, whose series is summed in two halves."""
    subnormal = x < SMALLEST_NORMAL
    bits = np.float64(x * TWO_TO_64 if subnormal else x).view(np.int64)
    k = (bits - ROOT_HALF_BITS) >> MANTISSA_BITS
    f = np.int64(bits - (k << MANTISSA_BITS)).view(np.float64) - 1
    s = f / (2 + f)
    s2 = s * s
    s4 = s2 * s2
    even = 2 / 3 + s4 * (2 / 7 + s4 * (2 / 11 + s4 * (2 / 15 + s4 * (2 / 19))))
    odd = 2 / 5 + s4 * (2 / 9 + s4 * (2 / 13 + s4 * (2 / 17 + s4 * (2 / 21))))
    twos = np.int32(k - 64 * subnormal)
    result = twos * LN2_HIGH + (f - (s * (f - s2 * (even + s2 * odd)) - twos * LN2_LOW))
    at_the_limits = x if x > 0 else -inf if x == 0 else nan
    return result if (x > 0) & (x < inf) else at_the_limits


def exp(x: float) -> Any:
    k, rest = _split_exp(-800.0 if x < -800 else 800.0 if x > 800 else x)
    half = k >> 1  # The power is applied in two halves, so that the result overflows and underflows where it should.
    return (1 + rest) * _power_of_two(half) * _power_of_two(k - half)


def tanh(x: float) -> Any:
    """It is (e²ˣ − 1) / (e²ˣ + 1), which beyond 20 is 1 in floating point."""
    k, rest = _split_exp(40.0 if abs(x) > 20 else 2.0 * abs(x))
    power = _power_of_two(k)
    numerator = power * rest + (power - 1)
    return copysign(numerator / (numerator + 2), x)


def _split_exp(x: float) -> tuple[Any, float]:
    """The whole k and the small rest for which eˣ = 2ᵏ (1 + rest)."""
    rounded = x * LOG2_E + ROUNDER
    k = rounded - ROUNDER
    r = (x - k * LN2_HIGH) - k * LN2_LOW
    r2 = r * r
    even = 1 / 2 + r2 * (1 / 24 + r2 * (1 / 720 + r2 * (1 / 40320 + r2 * (1 / 3628800 + r2 * (1 / 479001600)))))
    odd = 1 / 6 + r2 * (1 / 120 + r2 * (1 / 5040 + r2 * (1 / 362880 + r2 * (1 / 39916800 + r2 * (1 / 6227020800)))))
    return np.float64(rounded).view(np.int64) - ROUNDER_BITS, r + r2 * (even + r * odd)


def _power_of_two(k: Any) -> Any:
    return np.int64((k + EXPONENT_BIAS) << MANTISSA_BITS).view(np.float64)
