from fractions import Fraction

import pytest
from flint import fmpq_mpoly

from verify.exact.kernel.polynomial import Poly, ring
from verify.exact.kernel.systems import System, separators, solving_curve


def polys(text, size=2):
    return tuple(
        Poly(fmpq_mpoly(part.replace("x", "x0").replace("y", "x1"), ring(size)))
        for part in text.split(",")
        if part
    )


@pytest.mark.parametrize(
    ("zero", "nonzero", "positive", "solvable"),
    [
        ("x^2-2", "", "x-7/5", True),
        ("x^2-2", "", "x-3/2", False),
        ("x^2-2", "x^4-4", "", False),
        ("x^2+y^2-1", "", "x+y-7/5", True),
        ("x^2+y^2-2", "", "x+y-2", False),
        ("x^2+y^2+1", "", "", False),
        ("x^2-2", "", "y-x,3/2-y,x", True),
        ("(x^2-2)^2+(y^2-3)^2", "", "x,y,y-x", True),
        ("(x^2-2)^2+(y^2-3)^2", "", "x,y,x-y", False),
        ("x^2-2,y^2-2", "x-y", "x", True),
        ("x^2-2,y^2-2", "x-y,x+y", "", False),
        ("y^2-x^2*(x-1)", "", "1-x", True),
        ("y^2-x^2*(x-1)", "x", "1-x", False),
        ("", "", "1-x^2-y^2,x*y-49/100", True),
        ("", "", "1-x^2-y^2,x*y-1/2", False),
    ],
)
def test_plane_systems_are_decided(zero, nonzero, positive, solvable):
    assert (solving_curve(System(polys(zero), polys(nonzero), polys(positive))) is not None) == solvable


def test_close_roots_are_separated():
    tiny = Fraction(1, 10**40)
    points = separators(polys(f"x^2-2,x^2-2-{tiny}", 1))
    assert [(x * x > 2) + (x * x > 2 + tiny) for x in points] == [2, 1, 0, 1, 2]
