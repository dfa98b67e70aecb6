"""Newton's method between bounds, which reaches a multiple zero to hundreds of digits.

The engine's own searches stop at float64, where x² + y⁴⁰ cannot be told from x². Its polishing of a loss is
precise, but has no bounds, and is too slow for the dozens of starts that a diagnosis makes.
"""

from dataclasses import dataclass
from itertools import repeat

import numpy as np
from flint import arb, arb_mat

from zeta.formula.precise import Matrix, NotAnalyticError, Point, PreciseFormulas, Slope, gram
from zeta.formula.rationals import Number

# Newton's method covers 1/k of the way to a zero of order k, so steps are tried up to this many times over.
MOST_MULTIPLE = 12
_MOST_STEPS = 60
# Past this many variables, steps are solved for in floats, which is quick but can stall.
_MOST_PRECISE = 24


@dataclass
class Newton:
    """A search for a point at which the height is below `floor`.

    The height is the sum of the formulas' squares or, if `is_loss`, the one formula itself. `budget` counts
    the nodes that may yet be evaluated, so that an answer does not depend on the machine's speed.
    """

    formulas: PreciseFormulas
    floor: Number
    is_loss: bool
    budget: int

    @property
    def _is_precise(self) -> bool:
        return len(self.formulas.names) <= _MOST_PRECISE

    def height(self, point: Point, weights: Point | None = None) -> Number:
        self.budget -= len(self.formulas.nodes)
        values = self.formulas(point)
        if self.is_loss:
            return values[0]
        return sum(r * r * w for r, w in zip(values, weights or repeat(1), strict=False))

    def _quadratic(self, point: Point, reach: Number) -> tuple[Point, Matrix, Point]:
        """Return the gradient and curvature to descend by, and the weights of the squares.

        Equations of high order are tiny beside the others, so each is scaled by its own change over `reach`.
        """
        size, formulas = len(point), self.formulas
        self.budget -= 4 * len(formulas.nodes) + 5 * min(size, _MOST_PRECISE) ** 2
        if self.is_loss:
            self.budget -= 2 * len(formulas.gradient.nodes)
            return formulas.gradient(point), formulas.hessian(point), []
        gradient, rows, weights = [arb(0)] * size, list[Slope](), []
        for residual, slope in zip(formulas(point), formulas.slopes(point), strict=True):
            span = arb(abs(residual) / reach + sum(map(abs, slope.values())))
            scale = 1 / span.mid() if span > 0 else arb(0)
            rows.append({i: scale * entry for i, entry in slope.items()})
            weights.append(scale * scale)
            for i, entry in rows[-1].items():
                gradient[i] += scale * residual * entry
        if self._is_precise:
            return gradient, gram([(1, row) for row in rows], size), weights
        jacobian = np.zeros((len(rows), size))
        for target, row in zip(jacobian, rows, strict=True):
            target[list(row)] = list(map(float, row.values()))
        return gradient, jacobian.T @ jacobian, weights

    def _damped_step(self, forces: Slope, matrix: Matrix, reach: Number) -> Slope:
        """Return a Levenberg–Marquardt step, within about `reach`, in the variables that the forces name.

        The damping falls with the force, so the step goes across a manifold of zeros, and not along it.
        """
        pull, matrix = list(forces.values()), matrix[np.ix_(list(forces), list(forces))]
        largest = max(map(abs, pull))
        if self._is_precise:
            damped = arb_mat((matrix + np.diag([largest / reach] * len(pull))).tolist())
            step = damped.solve(arb_mat(len(pull), 1, pull), nonstop=True, algorithm="approx").entries()
        else:  # Iterative refinement: float64 solves, on precise residuals, gain eight digits a step.
            rough = matrix.astype(float)
            rough += np.eye(len(pull)) * (float(largest / reach) + 1e-9 * abs(rough).max())
            step = [largest * x for x in np.linalg.solve(rough, [float(g / largest) for g in pull]).tolist()]
        sign = -1 if sum(g * x for g, x in zip(pull, step, strict=True)) < 0 else 1
        return {i: sign * x for i, x in zip(forces, step, strict=True)}

    def descend(
        self, start: Point, low: Point, high: Point, reach: Number, longest: int = MOST_MULTIPLE
    ) -> tuple[Point, bool]:
        """Descend between the bounds. Return the last point, and whether the search ran its course."""
        low, high, point = ([arb(x).mid() for x in given] for given in (low, high, start))
        history = []
        for _ in range(_MOST_STEPS):
            history.append(arb(self.height(point)).mid())
            if history[-1] < self.floor / 2:
                return point, True
            if self.budget <= 0 or not history[-1].is_finite():
                return point, False
            try:
                gradient, matrix, weights = self._quadratic(point, reach)
                # A variable that is pressed against a bound stays there.
                forces = {
                    i: g
                    for i, g in enumerate(-arb(slope).mid() for slope in gradient)
                    if (g >= 0 and point[i] < high[i]) or (g <= 0 and point[i] > low[i])
                }
                merit = self.height(point, weights)
                if not max(map(abs, forces.values()), default=0) * reach > 1e-6 * abs(merit):
                    return point, self._is_precise
                step = self._damped_step(forces, matrix, reach)
            except (NotAnalyticError, np.linalg.LinAlgError):
                return point, False
            if not all(x.is_finite() for x in step.values()):
                return point, False
            # The first is taken even if it climbs: insisting on descent would creep along a curved valley.
            origin = point
            for multiple in range(1, longest + 1):
                moved = ((x + multiple * step.get(i, 0)).mid() for i, x in enumerate(origin))
                trial = [min(max(x, a), b) for x, a, b in zip(moved, low, high, strict=True)]
                trial_merit = arb(self.height(trial, weights)).mid()
                if multiple > 1 and not trial_merit < merit:
                    break
                point, merit = trial, trial_merit
        return point, self._is_precise and not min(history[-15:]) < min(history[:-15]) / 2
