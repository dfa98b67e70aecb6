"""Which rule to try on a goal.

The plan is to make the generators monomials, those of lowest order first: by a change of coordinates where
one is smooth, by cases where that depends on the point, and by a blow-up where none is.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from fractions import Fraction
from functools import cached_property, reduce

from flint import fmpq_mpoly

from verify.exact.kernel.goal import Goal
from verify.exact.kernel.leaves import masses
from verify.exact.kernel.polynomial import (
    Monomial,
    Poly,
    UnprovedError,
    components,
    determinant,
    ordered,
    variables,
)
from verify.exact.search import models
from verify.exact.search.budget import Budget
from verify.exact.search.coordinates import Shape
from verify.exact.search.estimates import Step, estimates, local_terms, multiplicity
from verify.exact.search.leading import leading_terms
from verify.exact.search.linear import Diagonal
from verify.exact.search.models import Zeros
from verify.exact.search.symmetries import permuted, scaling
from verify.exact.search.witness import Witnesses

# What exact steps cost while leading terms, which end far sooner, are unfinished.
EXACT_DETOUR = 13


class Stage(IntEnum):
    """Whether a goal came from minors, and then from leading terms. Such goals need only a lower bound."""

    EXACT = 0
    MINORS = 1
    LEADING = 2


class Tactics:
    """`zeros` are known zeros of the problem. It is None once the goal has lost the form it was given in."""

    def __init__(
        self,
        goal: Goal,
        budget: Budget,
        witnesses: Witnesses,
        zeros: Zeros | None,
        stage: Stage = Stage.EXACT,
    ) -> None:
        self.goal, self.budget, self.witnesses, self.zeros = goal, budget, witnesses, zeros
        self.stage = stage

    @cached_property
    def shape(self) -> Shape:
        return Shape(self.goal, self.budget)

    def steps(self) -> Iterator[Step]:
        detour = 0
        for step in self.choices():
            yield replace(permuted(self.goal, step, self.budget), detour=step.detour + detour)
            detour = EXACT_DETOUR if step.rule == "leading_terms" else detour

    def choices(self) -> Iterator[Step]:
        goal = self.goal
        if models.is_arrangement(goal):
            yield Step("means")
        on_curve = (
            goal.size == 2
            and not goal.local
            and not goal.opaque
            and len(variables(goal.points.zero) & goal.movable) == 2
        )
        if on_curve:
            yield from multiplicity(goal)
            if len(goal.points.zero) > 1 and (step := self.split_order()):
                yield step
                return
        if goal.points.zero + goal.points.positive + goal.region[1:] or not any(
            f.power > 0 for f in goal.factors
        ):
            self.budget.spend(sum(p.degree for p in goal.points.polys if len(p.variables) <= 2) ** 2 // 4)
            yield Step("no_zero")
        given = self.zeros is not None and goal.size > 4
        if given and goal.local and sum(map(len, goal.integrand)) > 40:
            # This upper bound needs none of the algebra that follows.
            yield from (step for step in estimates(goal, self.budget) if step.rule == "newton")
        step = models.implied(goal) or models.straighten_walls(self.shape) if given else None
        step = step or self.separate() or self.shape.row_reduce() or self.solve_equation()
        if step := step or (models.centre_moments(goal) if given else None):
            yield step
        elif loose := [i for i, g in enumerate(goal.region) if len(g) > 1 and goal.on(g)]:
            # In the plane, walls meet in few ways, so once one has mattered they are all taken in turn.
            plane = len(goal.movable) <= 2
            if not (plane and goal.points.positive):
                yield Step("interior", {"inequalities": loose})
            yield Step("cases", {"polynomial": self.likeliest_wall(loose).text}, detour=1 if plane else 3)
        elif given and (step := models.rotate(goal, self.zeros or (), self.budget)):
            yield step
        else:
            if given:
                yield from models.near(goal, self.zeros or ())
                yield from models.sub_ideals(goal)
            if self.stage and (first := leading_terms(self.shape)):
                yield first
                if self.stage is Stage.LEADING:
                    return
            if step := models.split(goal) or self.shape.untangle() or scaling(goal, self.budget):
                yield step
                return
            yield from estimates(goal, self.budget)
            if (goal.points.zero or goal.size <= 3) and not (goal.opaque or on_curve):
                yield from multiplicity(goal)
            yield from self.branch()
            masses(goal)  # If a prior that is not integrable is what stopped the search, this says so.

    def separate(self) -> Step | None:
        goal = self.goal
        if goal.opaque or any(
            f.power < 0 or not f.generators or (f.weight < 0 and f.variable is None) for f in goal.factors
        ):
            return None
        links = [poly.variables for poly in goal.region + goal.points.polys + goal.inside]
        links += [variables(factor.generators) for factor in goal.factors if not factor.power]
        ideals = [factor for factor in goal.factors if factor.power]
        blocks = components(links + [variables(factor.generators) for factor in ideals])
        if len(blocks) > 1:
            witness = self.witnesses.find(goal)
            if witness or all(any(f.generators[0].variables <= block for f in ideals) for block in blocks):
                return Step(
                    "disjoint_product", {"blocks": sorted(map(sorted, blocks), key=len), "witness": witness}
                )
        if len(ideals) == len(blocks) == 1 and not ideals[0].weight:
            blocks = components(links + [generator.variables for generator in ideals[0].generators])
            if len(blocks) > 1:
                return Step("disjoint_sum", {"blocks": sorted(map(sorted, blocks), key=len)})
        return None

    def solve_equation(self) -> Step | None:
        """Make the equations of the points into local variables, where they allow it."""
        for equation in self.goal.points.zero:
            if len(equation.factors) > 1 and all(self.goal.on(p) for p, _ in equation.factors):
                return _cases(equation.factors[0][0])
            if (
                step := self.shape.solve([equation])
                or self.split_variable(equation)
                or self.split_slope(equation)
            ):
                return step
        return self.split_crossings() if self.goal.points.zero else None

    def split_order(self) -> Step | None:
        """Sort the points of a plane curve by its order in one variable: most are then too mild to matter."""
        x = min(self.goal.movable, key=lambda x: self.shape.degrees.get(x, 0))
        for poly in self.shape.targets:
            while poly and not self.goal.on(poly):
                poly = poly.derivative(x)
            if step := self.split(poly):
                return step
        return None

    def split_crossings(self) -> Step | None:
        """Take the common points of plane curves one set of conjugates at a time."""
        first, *others = self.goal.points.zero
        others = [
            p for p in others if len(first.variables | p.variables) == 2 and first.degree * p.degree <= 600
        ][:3]
        for x in sorted(first.variables) if others and len(variables(others) | first.variables) == 2 else ():
            self.budget.spend(sum(first.degree * poly.degree for poly in others))
            shadows = [first.raw.resultant(p.raw, x) if x in p.variables else p.raw for p in others]
            factors = [p for p, _ in Poly(reduce(fmpq_mpoly.gcd, shadows)).factors]
            if all(map(self.goal.on, factors)) and (
                step := next(filter(None, map(self.split, factors)), None)
            ):
                return step
        return None

    def likeliest_wall(self, loose: list[int]) -> Poly:
        """Guess which inequality matters: one that the prior knows, or one on the weights of a mixture."""
        known = {p for f in self.goal.factors for g in f.generators for p, _ in g.factors}

        def dullness(wall: Poly) -> tuple[bool, int, int]:
            return (
                wall.monic not in known,
                max(self.shape.degrees.get(x, 0) for x in wall.variables),
                -len(wall.variables),
            )

        return min((self.goal.region[i] for i in loose), key=dullness)

    def split(self, poly: Poly) -> Step | None:
        """Decide whether a polynomial vanishes, one factor at a time."""
        value = self.goal.on(poly)
        undecided = [p for p, _ in value.factors if not self.goal.is_unit(p)]
        return next((_cases(p) for p in sorted(undecided) if not p.variables & self.goal.opaque), None)

    def split_variable(self, poly: Poly) -> Step | None:
        """A variable that is a factor of something is free to change only where it does not vanish."""
        held = sorted((poly.variables & self.shape.held) - self.goal.local)
        return next(filter(None, (self.split(self.goal.symbol(x)) for x in held)), None)

    def split_slope(self, poly: Poly, *, linear: bool = True) -> Step | None:
        changeable = poly.variables & self.goal.movable - self.shape.held
        slopes = {
            x: self.goal.on(poly.derivative(x))
            for x in sorted(changeable)
            if poly.degrees[x] == 1 or not linear
        }
        ranked = sorted(
            slopes,
            key=lambda x: (
                self.shape.degrees.get(x, 0),
                x not in self.goal.local,
                slopes[x].degree,
                len(slopes[x]),
            ),
        )
        return next(filter(None, (self.split(slopes[x]) for x in ranked)), None)

    def straighten(self, polys: list[Poly]) -> Step | None:
        goal = self.goal
        others = {p for g in goal.integrand for p, _ in g.factors} - set(polys)
        columns = sorted(variables(polys) & goal.movable - variables(others))
        if not 0 < len(polys) <= len(columns) or any(goal.on(p) or not goal.is_smooth_in(p) for p in polys):
            return None
        chosen: list[int] = []
        for count in range(1, len(polys) + 1):
            self.budget.spend(len(columns) * count**2)
            minors = {
                x: determinant([[goal.on(p.derivative(y)) for y in (*chosen, x)] for p in polys[:count]])
                for x in columns
            }
            if not any(minors.values()):
                return None
            x = min(
                (x for x in minors if minors[x]), key=lambda x: (not goal.is_unit(minors[x]), len(minors[x]))
            )
            chosen.append(x)
        if not goal.is_unit(minors[x]):
            return self.split(minors[x])
        return Step("straighten", {"polynomials": [p.text for p in polys], "replaced": chosen})

    def branch(self) -> Iterator[Step]:
        goal, shape = self.goal, self.shape
        if step := self.smooth_step():
            yield step
        elif goal.points.zero and any(p.at(dict.fromkeys(goal.local, 0)) for p in shape.targets[:1]):
            moved = sorted(variables(goal.points.zero) & variables(goal.integrand) & goal.movable)
            if step := next(
                filter(None, (self.split(p) for p in shape.pieces if p.variables.intersection(moved))), None
            ):
                yield step
            elif 0 < len(moved) <= 3:
                yield Step("centre", {"moved": moved})
        else:
            for i, weights in enumerate(dict.fromkeys(self.centres())):
                yield Step("blow_up", {"weights": list(weights)}, detour=7 * bool(i))

    def smooth_step(self) -> Step | None:
        for poly in self.shape.targets:
            if step := self.split_variable(poly) or self.split_slope(poly) or self.split(poly):
                return step
        for poly in self.shape.targets:
            if step := self.straighten([poly]):
                return step
        if step := self.straighten(self.shape.pieces):
            return step
        # Only monomials are left, in variables that may or may not vanish.
        return (
            None
            if self.shape.targets
            else next(filter(None, map(self.split_variable, self.goal.integrand)), None)
        )

    def centres(self) -> Iterator[tuple[int, ...]]:
        """Yield weights for a blow-up, the most promising first."""
        goal, shape = self.goal, self.shape
        groups = [ordered(shape.targets), tuple(shape.targets[:1])]
        groups += [f.generators for f in goal.factors if len(f.generators) > 1 and (f.weight or f.power < 0)]
        for group in filter(None, groups):
            terms = local_terms(goal, group)
            if not all(terms):
                continue
            # Blowing up the variables of high degree leaves the generators linear in the others.
            support = sorted({x for term in terms for x in term}, key=lambda x: (shape.degrees[x], x))
            if all(power == 1 for term in terms for power in term.values()):
                backwards = sorted(support, key=lambda x: (shape.degrees[x], -x))
                centres = [_transversal(terms, order) for order in (support, backwards)]
                # The more homogeneous the generators are in a centre, the more of them its divisor takes.
                for centre in sorted(centres, key=lambda c: sum(len(c.intersection(term)) for term in terms)):
                    yield tuple(int(x in centre) for x in range(goal.size))
            else:
                masses = {x: 1 - Fraction(place, 100 * len(support)) for place, x in enumerate(support)}
                with suppress(UnprovedError):
                    yield tuple(Diagonal([(Fraction(1), terms)], masses, goal.size, self.budget).weights[0])
            yield tuple(int(x in support) for x in range(goal.size))


def _transversal(terms: list[Monomial], order: list[int]) -> set[int]:
    """Return a minimal set of variables that meets every term, leaving out the earliest that it can."""
    kept = set(order)
    for x in order:
        if all(len(kept.intersection(term)) > 1 for term in terms if x in term):
            kept.remove(x)
    return kept


def _cases(poly: Poly) -> Step:
    return Step("cases", {"polynomial": poly.text})
