"""A formula's zero set: what its shape shows, and Newton's method in high precision to find points on it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import chain

import numpy as np
from flint import arb, arb_mat, fmpq

from verify.diagnosis.curvature import independent
from verify.diagnosis.jets import NotAnalyticError, Number, Point, Slope, Tape, exact, is_rational, outer_sum
from zeta.expression import ONE, ZERO, Expr, call, fold, multiply

_MAX_DIGITS = 1500
_MAX_PRECISE_SOLVE = 24
_NEWTON_STEPS = 60
_BUDGET = 400_000  # Nodes evaluated, so that the answer does not depend on the machine's speed.


def _equations(node: Expr, parts: list[tuple[bool, dict[Expr, None]]]) -> tuple[bool, dict[Expr, None]]:
    """Say whether a node is plainly non-negative, and give simpler formulas with the same common zeros.

    The formula 1 stands for a node that has no zero.
    """
    signs = all(sign for sign, _ in parts)
    match node.op:
        case "number" | "pi" | "exp" | "cosh":
            return node.value >= 0, {node if node is ZERO else ONE: None}
        case "abs":
            return True, parts[0][1]
        case "pow":
            return signs or node.value % 2 == 0, parts[0][1] if node.value > 0 else {ONE: None}
        case "add" if signs:
            merged = {equation: None for _, equations in parts for equation in equations}
            return True, {ONE: None} if ONE in merged else merged
        case "add":  # A Kullback function is a sum of terms u − log(1 + u).
            for u in (inner.args[0] for arg in node.args for inner in arg.args if inner.op == "log1p"):
                if node is u - call("log1p", u):
                    return True, {u: None}
        case "mul":
            factors = [equations for _, equations in parts if ONE not in equations]
            if len(factors) == 1:
                return signs, factors[0]
            single = all(len(factor) == 1 for factor in factors)
            return signs, {multiply(*chain(*factors)) if single else node: None}
    return node.op == "relu", {node: None}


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
        self.f, self.where = Tape([f], variables), Tape(where, variables)
        self.nonnegative, equations = fold([f], _equations)[0]
        self.equations = Tape(list(equations), variables)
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
        self.budget = _BUDGET

    def value(self, point: Point) -> Number:
        """Return f, or the sum of its squared equations, which has the same zeros at a lower order."""
        self.budget -= len(self.f.nodes)
        return sum(r * r for r in self.equations(point)) if self.nonnegative else self.f(point)[0]

    def allows(self, point: Point) -> bool:
        return not any(side < 0 for side in self.where(point))

    def vanishes(self, value: Number) -> bool:
        return bool(
            value == 0 or (isinstance(value, arb) and self.resolves_zeros and abs(value) < self.floor)
        )

    def is_manifold(self, point: Point, codimension: int) -> bool:
        """Say whether that many equations, with independent gradients, cut out the zeros near one of them."""
        if not self.nonnegative or len(self.equations.roots) != codimension or not is_rational(point):
            return False
        return independent([slope for _, slope in self.equations.slopes(point)], len(point))

    def random(self) -> Number:
        """Return a rational in (0, 1) that no formula is likely to single out."""
        return fmpq(int(self.rng.integers(1, 10007)), 10007)

    def _step(self, point: Point, low: Point, high: Point, reach: Number) -> Slope:
        """Return a Levenberg–Marquardt step no longer than about `reach`, along any face that blocks it."""
        size = len(point)
        gradient: Slope = {}
        if self.nonnegative:
            rows = self.equations.slopes(point)
            for residual, slope in rows:
                for i, entry in slope.items():
                    gradient[i] = gradient.get(i, 0) + residual * entry
            if size <= _MAX_PRECISE_SOLVE:
                matrix = outer_sum([(1, slope, slope) for _, slope in rows], size)
            else:
                jacobian = np.zeros((len(rows), size))
                for row, (_, slope) in zip(jacobian, rows, strict=True):
                    row[list(slope)] = list(map(float, slope.values()))
                matrix = jacobian.T @ jacobian
        else:
            gradient, matrix = self.f.hessian(point, enclose=True)
        self.budget -= 4 * len(self.f.nodes) + 5 * min(size, _MAX_PRECISE_SOLVE) ** 2
        pull = {i: -arb(entry).mid() for i, entry in gradient.items()}
        moving = [
            i for i, g in pull.items() if (g > 0 and point[i] < high[i]) or (g < 0 and point[i] > low[i])
        ]
        if not moving:
            return {}
        moving += [i for i in range(size) if i not in moving and low[i] < point[i] < high[i]]
        forces, matrix = [pull.get(i, arb(0)) for i in moving], matrix[np.ix_(moving, moving)]
        largest = max(map(abs, forces))
        if size <= _MAX_PRECISE_SOLVE:
            damped = arb_mat((matrix + np.diag([largest / reach] * len(moving))).tolist())
            step = damped.solve(arb_mat(len(forces), 1, forces), nonstop=True, algorithm="approx").entries()
        else:  # Iterative refinement: float64 solves, on precise residuals, gain eight digits a step.
            rough = matrix.astype(float)
            rough += np.eye(len(moving)) * (float(largest / reach) + 1e-9 * abs(rough).max())
            step = [
                largest * x for x in np.linalg.solve(rough, [float(g / largest) for g in forces]).tolist()
            ]
        sign = -1 if sum(g * x for g, x in zip(forces, step, strict=True)) < 0 else 1
        return {i: sign * x for i, x in zip(moving, step, strict=True)}

    def descend(self, start: Point, low: Point, high: Point, reach: Number) -> tuple[Point, bool]:
        """Seek a zero or a negative value. Return the last point, and whether the search ran its course."""
        low, high, point = ([arb(x).mid() for x in given] for given in (low, high, start))
        merits = [arb(self.value(point)).mid()]
        for _ in range(_NEWTON_STEPS):
            if merits[-1] < self.floor / 2:
                return point, True
            try:
                step = self._step(point, low, high, reach) if self.budget > 0 else None
            except (NotAnalyticError, np.linalg.LinAlgError):
                step = None
            if step is None or not all(x.is_finite() for x in step.values()):
                return point, False
            # Newton covers 1/k of the way to a zero of order k, so try whole multiples. The first is taken
            # even if it climbs: insisting on descent would creep along a curved valley.
            origin = point
            for multiple in range(1, 13):
                trial = [
                    min(max((x + multiple * step.get(i, 0)).mid(), low[i]), high[i])
                    for i, x in enumerate(origin)
                ]
                merit = arb(self.value(trial)).mid()
                if multiple > 1 and not merit < merits[-1]:
                    break
                point, merits = trial, [*merits[: len(merits) - (multiple > 1)], merit]
            if abs(merits[-1] - merits[-2]) < 1e-9 * abs(merits[-1]):
                return point, len(point) <= _MAX_PRECISE_SOLVE
        still_falling = min(merits[-15:]) < min(merits[:-15]) / 2
        return point, not still_falling and len(point) <= _MAX_PRECISE_SOLVE

    def snap(self, point: Point) -> Point:
        """Return the simple rational point that a computed zero stands for, if it is one."""
        simple = [
            exact(Fraction(str(arb(x).mid().fmpq())).limit_denominator(int(10 / self.radius))) for x in point
        ]
        return simple if self.allows(simple) and self.vanishes(self.value(simple)) else point
