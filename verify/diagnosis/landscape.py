"""A formula's zero set: what its shape shows, and the scales at which to search it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

import numpy as np
from flint import arb, fmpq

from verify.diagnosis.curvature import independent
from verify.diagnosis.newton import Newton
from zeta.formula.balls import midpoint
from zeta.formula.expression import ONE, ZERO, Expr, call, fold, is_pole, multiply
from zeta.formula.precise import Point, PreciseFormulas
from zeta.formula.rationals import Number, is_rational, rational
from zeta.formula.signs import plain_sign

_MAX_DIGITS = 1500
_MAX_PRODUCTS = 64
BUDGET = 400_000


def _kullback_argument(node: Expr) -> Expr | None:
    """Return u if the node is u − log(1 + u), of which a Kullback function is a sum."""
    logged = (inner.args[0] for arg in node.args for inner in arg.args if inner.op == "log1p")
    return next((u for u in logged if node is u - call("log1p", u)), None)


def _is_nonnegative(formula: Expr) -> bool:
    return plain_sign(formula, lambda node: _kullback_argument(node) is not None) == 1


def _equations(node: Expr, parts: list[dict[Expr, None]]) -> dict[Expr, None]:
    """Return simpler formulas whose common zeros are the node's. The formula 1 stands for no zero."""
    match node.op:
        case "number" | "pi" | "exp" | "cosh":
            return {node if node is ZERO else ONE: None}
        case "abs" | "pow":
            return {ONE: None} if is_pole(node) else parts[0]
        case "add" if all(map(_is_nonnegative, node.args)):
            merged = {equation: None for equations in parts for equation in equations}
            return {ONE: None} if ONE in merged else merged
        case "add":
            return {_kullback_argument(node) or node: None}
        case "mul":
            factors = [equations for equations in parts if ONE not in equations]
            if len(factors) == 1:
                return factors[0]
            if math.prod(map(len, factors)) <= _MAX_PRODUCTS:
                return {multiply(*choice): None for choice in product(*factors)}
    return {node: None}


def _degree(node: Expr, parts: list[float]) -> float:
    if node.op in ("add", "mul"):
        return max(parts) if node.op == "add" else sum(parts)
    if node.op == "pow":
        return parts[0] * max(1, abs(float(node.value)))
    return 4 * max(parts) if parts else int(node.op == "symbol")


class Landscape:
    """A formula f on a region, with the scales at which to examine it.

    `radius` lies well inside every scale that the constants and the region set. A value under `floor` counts
    as zero: at that radius, it is far below any term of twice the formula's degree.
    """

    def __init__(
        self, f: Expr, variables: Sequence[str], where: Sequence[Expr], scales: list[Fraction]
    ) -> None:
        self.f, self.where = PreciseFormulas([f], variables), PreciseFormulas(where, variables)
        self.scales = scales
        self.nonnegative, equations = _is_nonnegative(f), fold([f], _equations)[0]
        self.equations = PreciseFormulas(list(equations), variables)
        constants = [node.value for node in self.f.nodes + self.where.nodes if node.op == "number"]
        sizes = [(math.log10(abs(c.numerator)), math.log10(c.denominator)) for c in constants + scales if c]
        decades = 3 + math.ceil(max((abs(top - bottom) for top, bottom in sizes), default=0))
        height = math.ceil(max(map(max, sizes), default=0))
        degree = 2 * max(fold(list(equations), _degree)) if self.nonnegative else fold([f], _degree)[0]
        wanted = max(100, decades * (2 * degree + 4) + 4 * height)
        digits = int(min(wanted, _MAX_DIGITS))
        self.resolves_zeros = wanted <= _MAX_DIGITS
        self.radius, self.floor = fmpq(1, 10**decades), fmpq(1, 10**digits)
        self.bits = int(3.33 * (digits + 2 * height)) + 300
        self.rng = np.random.default_rng(0)
        # The squared equations have the same zeros as f, at a lower order.
        searched = self.equations if self.nonnegative else self.f
        self.newton = Newton(searched, self.floor, is_loss=not self.nonnegative, budget=BUDGET)

    def allows(self, point: Point) -> bool:
        return not any(side < 0 for side in self.where(point))

    def vanishes(self, value: Number) -> bool:
        return bool(
            value == 0 or (isinstance(value, arb) and self.resolves_zeros and abs(value) < self.floor)
        )

    def signed_part(self) -> "Landscape | None":
        """Return a product without its non-negative factors, whose zeros distract a search for f < 0."""
        f = self.f.formulas[0]
        factors = f.args if f.op == "mul" else ()
        signed = [factor for factor in factors if not _is_nonnegative(factor)]
        if not signed or all(x in signed or x.op == "number" for x in factors):
            return None
        return Landscape(multiply(*signed), self.f.names, self.where.formulas, self.scales)

    def is_manifold(self, point: Point, codimension: int) -> bool:
        """Say whether that many equations, with independent gradients, cut out the zeros near one of them."""
        if not self.nonnegative or len(self.equations.formulas) != codimension or not is_rational(point):
            return False
        return independent(self.equations.slopes(point), len(point))

    def random(self) -> Number:
        """Return a rational in (0, 1) that no formula is likely to single out."""
        return fmpq(int(self.rng.integers(1, 10007)), 10007)

    def snap(self, point: Point) -> Point:
        """Return the simple rational point that a computed zero stands for, if it is one."""
        simple = [rational(midpoint(arb(x)).limit_denominator(int(10 / self.radius))) for x in point]
        return simple if self.allows(simple) and self.vanishes(self.newton.height(simple)) else point
