"""Integrate out one variable, wherever the roots in it may lie."""

from dataclasses import replace

from verify.exact.kernel.goal import Goal
from verify.exact.kernel.moves import Inference, only
from verify.exact.kernel.polynomial import Poly, product, require, variables

MAX_DERIVATIVES = 40


def _leading_term(goal: Goal, poly: Poly, x: int) -> Poly:
    """Return c·xᵐ, with c free of x, such that |poly| ≳ |c|·uᵐ for all x outside a set of length ≲ u.

    A unit has this property with m = 0, and it passes to products. It passes from p′ to p with one more power
    of x: outside that set p is monotone on boundedly many intervals, with a slope ≳ |c|·uᵐ.
    """

    def term(p: Poly) -> Poly:
        require(p.degrees.get(x, 0) <= MAX_DERIVATIVES, "a degree is too high to differentiate away")
        return goal.symbol(x) * _leading_term(goal, p.derivative(x), x) if x in p.variables else p

    return product((term(p) ** k for p, k in poly.factors if not goal.is_unit(p)), goal.size) * poly.lead


def leading_terms(goal: Goal, variable: int) -> Inference:
    """Replace each generator by its leading term in x, near x = 0: the worst is to have all roots together.

    The leading terms are small on nested intervals. So along x, the decreasing rearrangement of
    1/‖generators‖ is ≲ 1/‖leading terms‖, and by the inequality of Hardy and Littlewood the integral of a
    product of their powers can only grow. That fails for a prior in x, which need not vanish at the roots.
    """
    (x,) = goal.chosen([variable])
    involved = [f for f in goal.factors if x in variables(f.generators)]
    require(goal.points.real and not goal.opaque, "only real polynomials have leading terms")
    require(all(f.power > 0 and not f.weight for f in involved), "the prior or a denominator is involved")
    factors = tuple(
        f._replace(generators=tuple(_leading_term(goal, g, x) for g in f.generators)) if f in involved else f
        for f in goal.factors
    )
    region = tuple(poly for poly in goal.region if x not in poly.variables)
    points = goal.points.within(frozenset(range(goal.size)) - {x})
    rest = replace(goal, factors=factors, region=region, local=goal.local | {x}, points=points, inside=())
    return only(rest, upper=False)
