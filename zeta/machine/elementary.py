"""Elementary functions as tape code, so that they are vectorised and as precise as the tape's format."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache

from zeta.machine import codes
from zeta.machine.tape import Value

LOG_2 = Fraction("0.693147180559945309417232121458176568075500134")
PI = Fraction("3.141592653589793238462643383279502884197169399")


def _exp_term(k: int) -> Fraction:
    return Fraction(1, math.factorial(k + 1))


def _atanh_term(k: int) -> Fraction:
    return Fraction(1, 2 * k + 1)


def _sin_term(k: int) -> Fraction:
    return Fraction(1, math.factorial(2 * k + 1))


@cache
def _coefficients(term: Callable[[int], Fraction], reach: float, accuracy: float) -> list[Fraction | float]:
    count = next(
        k
        for k in range(1, 500)
        if k * math.log(reach) - math.log(term(k).denominator) < math.log(accuracy / 2)
    )
    return [term(k) if accuracy < 1e-20 else float(term(k)) for k in range(count)]


def _series(x: Value, term: Callable[[int], Fraction], reach: float) -> Value:
    """Sum term(k)·x^k by Horner's rule, far enough for |x| ≤ reach."""
    total = x.tape.zero
    for coefficient in reversed(_coefficients(term, reach, x.tape.format.rounding)):
        total = total * x + coefficient
    return total


def _reduced_exp(x: Value) -> tuple[Value, Value]:
    """Return 2^k and e^r − 1, where x = k log 2 + r."""
    x = x.larger(-1e12)
    whole = (x * float(1 / LOG_2)).unary(codes.ROUND)
    rest = x - whole * LOG_2
    return whole.unary(codes.POWER_OF_TWO), rest * _series(rest, _exp_term, 0.35)


def exp(x: Value) -> Value:
    scale, excess = _reduced_exp(x)
    return scale * excess + scale


def expm1(x: Value) -> Value:
    scale, excess = _reduced_exp(x)
    # Selecting the exact zero keeps the rounding probe from seeing a cancellation in 1 − 1.
    return (abs(x) - 0.34).where(scale * excess + (scale - 1), excess)


def _log_ratio(z: Value) -> Value:
    """log((1+z)/(1−z)) for |z| < 0.172."""
    return (z + z) * _series(z * z, _atanh_term, 0.0296)


def log(x: Value) -> Value:
    """The logarithm. At 0 it is finite but very negative, and below 0 it is NaN."""
    whole = (x * math.sqrt(2)).unary(codes.EXPONENT)
    mantissa = x * (-whole).unary(codes.POWER_OF_TWO)
    value = _log_ratio((mantissa - 1) / (mantissa + 1)) + whole * LOG_2
    return x.where(value, x.sqrt() - 1e12)


def log1p(x: Value) -> Value:
    return (abs(x) - 0.29).where(log(1 + x), _log_ratio(x / (2 + x)))


def sin(x: Value) -> Value:
    turns = (x * float(1 / PI)).unary(codes.ROUND)
    odd = abs(turns - 2 * (turns * 0.5).unary(codes.ROUND))
    rest = x - turns * PI
    value = rest * _series(-(rest * rest), _sin_term, 2.47)
    return (odd - 0.5).where(-value, value)


def cos(x: Value) -> Value:
    return sin(x + PI / 2)


def sinh(x: Value) -> Value:
    return (expm1(x) - expm1(-x)) * 0.5


def tanh(x: Value) -> Value:
    shrink = expm1(-2 * abs(x))
    value = shrink / (shrink + 2)
    return x.where(-value, value)


def atan(x: Value) -> Value:
    for _ in range(4):
        x = x / (1 + (1 + x * x).sqrt())
    return 16 * x * _series(-(x * x), _atanh_term, 0.01)


def asinh(x: Value) -> Value:
    value = log1p(abs(x) + x * x / (1 + (1 + x * x).sqrt()))
    return x.where(value, -value)


def erf(x: Value) -> Value:
    limit = math.sqrt(-math.log(x.tape.format.rounding))
    x = x.smaller(limit).larger(-limit)
    # This form of the series has positive terms only, so nothing cancels.
    series = x.tape.one
    for k in range(round(3 * limit**2) + 10, 0, -1):
        series = 1 + series * (2 * x * x / (2 * k + 1))
    return 2 * x * exp(-(x * x)) * series / x.tape.constant(PI).sqrt()


def power(x: Value, exponent: Fraction) -> Value:
    if exponent.denominator == 1:
        return x**exponent.numerator
    if exponent.denominator == 2:
        return x.sqrt() ** exponent.numerator
    return exp(log(x) * exponent)


FUNCTIONS: dict[str, Callable[..., Value]] = {
    "pow": power,
    "exp": exp,
    "expm1": expm1,
    "log": log,
    "log1p": log1p,
    "sin": sin,
    "cos": cos,
    "tan": lambda x: sin(x) / cos(x),
    "sinh": sinh,
    "cosh": lambda x: (exp(x) + exp(-x)) * 0.5,
    "tanh": tanh,
    "asin": lambda x: 2 * atan(x / (1 + ((1 - x) * (1 + x)).sqrt())),
    "atan": atan,
    "asinh": asinh,
    "atanh": lambda x: log1p(2 * x / (1 - x)) * 0.5,
    "erf": erf,
    "sigmoid": lambda x: 1 / (1 + exp((-x).smaller(700))),
    "softplus": lambda x: x.larger(0) + log1p(exp(-abs(x))),
    "abs": abs,
    "relu": lambda x: x.larger(0),
    "step": lambda x: x.where(1, 0),
    "max": Value.larger,
    "min": Value.smaller,
}
