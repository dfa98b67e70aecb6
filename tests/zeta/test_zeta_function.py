"""The transforms, first on curves whose formula is known, and then on the engine's."""

import math
from dataclasses import replace
from fractions import Fraction

import mpmath
import numpy as np
import pytest

from zeta import InputError, Problem
from zeta.volume import VolumeCurve
from zeta.zeta_function import Measured, ZetaFunction, measure_zeta

HALF = Fraction(1, 2)


def cross(t):
    """V(t) for x²y² on [−1, 1]², where ζ(z) = 1/(z + 1/2)²."""
    return 4 * t**0.5 * (1 - np.log(t) / 2)


def known(volume, value, theta, decades=16, **rest):
    log_t = np.arange(0.5, -decades * math.log(10), -0.0625)
    rows = np.log(volume(np.exp(np.minimum(log_t, 0)))) + np.array([[1e-9], [-1e-9]])
    return ZetaFunction(VolumeCurve(log_t, rows, Problem("x*y")), value, theta, **rest)


@pytest.mark.parametrize("z", [0, 1, -0.25, -0.49, 0.5 + 3j, -0.45 - 0.1j])
def test_mellin_relation(z):
    # ζ(z) = V(1) − z∫t^(z−1)·V(t) dt, with t = exp(−s).
    breaks = mpmath.linspace(0, 40 / (z.real + 0.5), 60)
    integral = mpmath.quad(lambda s: mpmath.exp(-(z + 0.5) * s) * 4 * (1 + s / 2), breaks)
    expected, found = complex(4 - z * integral), known(cross, HALF, 2)(z)
    assert expected == pytest.approx(1 / (z + 0.5) ** 2)
    assert abs(found.value - expected) <= found.error < 0.05 * abs(expected)


@pytest.mark.parametrize("n", [0.1, 10, 1e6])
def test_laplace_relation(n):
    # Z(n) = ∫exp(−n·x²y²) dx dy, with the integral over y done by hand.
    across = lambda x: mpmath.sqrt(mpmath.pi / n) * mpmath.erf(mpmath.sqrt(n) * x) / x  # noqa: E731
    expected, found = (
        float(2 * mpmath.quad(across, [0, 1e-3, 1e-2, 0.1, 1])),
        known(cross, HALF, 2).partition(n),
    )
    assert abs(found.value - expected) <= found.error + 1e-8 * expected < 1e-3 * expected


def test_zeta_is_the_mellin_transform_of_the_partition_function():
    # Γ(s)·ζ(−s) = ∫n^(s−1)·Z(n) dn for 0 < s < λ.
    function = known(cross, HALF, 2, decades=40)
    integral = mpmath.quad(
        lambda u: mpmath.exp(u / 4) * function.partition(math.exp(u)).value.real,
        [-60, -10, 0, 10, 75],
        method="gauss-legendre",
        maxdegree=3,
    )
    assert float(integral / mpmath.gamma(0.25)) == pytest.approx(function(-0.25).value.real, rel=1e-3)


def test_leading_coefficient():
    assert known(cross, HALF, 2).leading_coefficient.value == pytest.approx(1)
    triple = known(lambda t: t * (1 - np.log(t) + np.log(t) ** 2 / 2), 1, 3)
    assert triple.leading_coefficient.value == pytest.approx(1)


def test_a_coefficient_that_has_not_settled_is_withheld():
    def close(t):
        return 6 * t ** (1 / 12) - 5 * t ** (1 / 10)

    assert known(close, Fraction(1, 12), 1, decades=30).leading_coefficient is None
    deep = known(close, Fraction(1, 12), 1, decades=200).leading_coefficient
    assert abs(deep.value - 0.5) < deep.error < 0.05


def test_an_uncertain_pole_widens_the_errors_near_it():
    sure, unsure = known(cross, HALF, 2), known(cross, 0.5, 2, value_error=0.005)
    assert unsure(-0.45).error > 10 * sure(-0.45).error
    assert unsure(1).error == pytest.approx(sure(1).error)


def test_refusals():
    function = known(cross, HALF, 2)
    with pytest.raises(InputError, match="right of the pole"):
        function(-0.5 + 1j)
    with pytest.raises(InputError, match="deeper"):
        function.partition(1e15)
    curve = replace(function.curve, log_volumes=function.curve.log_volumes + np.array([[0], [1]]))
    with pytest.raises(InputError, match="replicates disagree"):
        replace(function, curve=curve)(1)
    with pytest.raises(InputError, match="too short"):
        known(cross, HALF, 2, decades=0.1)(1)


def test_a_value_prints_the_digits_it_has_earned():
    assert str(Measured(1.23456789, 0.012)) == "1.235 ± 0.012"
    assert str(Measured(1 - 2j, 0)) == "1-2j"


def test_measured_zeta_agrees_with_quadrature():
    """Five standard errors from a handful of replicates: each of the 4 checks fails about 1 time in 1,000."""
    function = measure_zeta(Problem("x^2+y^2", box={"x": (0, 1), "y": (0, 1)}), rng=0, jobs=1)
    assert (function.pole, function.theta) == (-1, 1)

    def polar(z):
        return complex(
            2 * mpmath.quad(lambda a: mpmath.cos(a) ** (-2 * z - 2), [0, mpmath.pi / 4]) / (2 * z + 2)
        )

    checks = [(function(z), polar(z)) for z in (-0.5, 0.5 + 1j)]
    checks += [(function.leading_coefficient, math.pi / 4), (function.partition(100), math.pi / 400)]
    for found, expected in checks:
        assert abs(found.value - expected) < 5 * found.error < 0.4 * abs(expected)
