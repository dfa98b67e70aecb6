"""The curve against exact V(t).

A comparison allows 8 standard errors on 7 degrees of freedom: a false-alarm rate of 1e-4, or 4e-3 in all.
"""

import mpmath
import numpy as np
import pytest

from zeta import Problem, volume_curve

SQUARE = {"x": (-1, 1), "y": (-1, 1)}


def triple_cross(t):
    return 8 * mpmath.gammainc(3, -mpmath.log(t) / 2, regularized=True)


def saddle(t):
    def height(x):
        return mpmath.sqrt(min(x * x + t, 1)) - mpmath.sqrt(max(x * x - t, 0))

    return 4 * mpmath.quad(height, [0, *np.geomspace(float(t) ** 0.5, 0.5, 12), mpmath.sqrt(1 - t), 1])


CASES = {
    "monomial": (Problem("x^2*y^4", box=SQUARE), lambda t: 4 * (2 * t**0.25 - t**0.5)),
    "log factor": (Problem("(x*y*z)^2"), triple_cross),
    "ball": (Problem(ideal="x, y, z"), lambda t: 4 * mpmath.pi / 3 * t**1.5),
    "saddle": (Problem("x^2-y^2", box=SQUARE), saddle),
    "singular prior": (Problem("3*x^2", box={"x": (0, 2)}, prior="x^(-1/2)"), lambda t: 2 * (t / 3) ** 0.25),
    "wedge": (Problem("x^2+y^2", box=SQUARE, where="0 <= y <= x"), lambda t: mpmath.pi / 8 * t),
    "complex": (Problem("x^2", field="complex"), lambda t: mpmath.pi * t**0.5),
    "callable": (Problem(lambda w: np.hypot(*w.T), box=SQUARE), lambda t: mpmath.pi * t**2),
}


@pytest.mark.parametrize("name", CASES)
def test_the_curve_matches_the_exact_volume(name):
    problem, volume = CASES[name]
    curve = volume_curve(problem, decades=12, rng=1)
    assert curve.log_t[-1] == pytest.approx(-12 * np.log(10))
    for decades in (1, 4, 8, 12):
        at = np.abs(curve.log_t + decades * np.log(10)).argmin()
        with mpmath.workdps(40):
            truth = float(mpmath.log(volume(mpmath.exp(curve.log_t[at]))))
        assert abs(curve.log_volume[at] - truth) < 8 * curve.error[at]
        assert curve.error[at] < 0.15
