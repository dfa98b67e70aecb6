"""Changes of coordinates and of generators that bring a goal nearer to monomials."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from verify.exact.kernel.goal import Goal
from verify.exact.kernel.polynomial import Poly, UnprovedError, echelon, variables
from verify.exact.search.budget import Budget
from verify.exact.search.estimates import Step

MAX_TRIALS = 12


class Shape:
    """Which polynomials of a goal are not yet monomials, and which variables must stay as they are."""

    def __init__(self, goal: Goal, budget: Budget) -> None:
        self.goal, self.budget = goal, budget
        self.degrees: dict[int, int] = {}
        for poly in goal.integrand:
            self.degrees |= {x: max(k, self.degrees.get(x, 0)) for x, k in poly.degrees.items()}
        ranks = [
            (self.order(g) if len(f.generators) > 1 else -1, g)
            for f in goal.factors
            for g in f.generators
            if len(g) > 1
        ] + [(-2, g) for g in goal.region if self._pieces([g])]
        lowest = min((rank for rank, _ in ranks), default=0)
        self.first = [g for rank, g in sorted(ranks) if rank == lowest]
        self.targets, self.pieces = self._pieces(self.first), self._pieces(goal.integrand)
        monomials = [g for f in goal.factors for g in f.generators if len(g) == 1]
        self.held = variables(monomials + [g.content for g in self.first])
        self.held |= variables(g.content for g in goal.region if g.index is None or g.index in goal.local)

    def order(self, poly: Poly) -> int:
        return min(sum(k for x, k in m.items() if x in self.goal.local) for m in poly.monomials)

    def _pieces(self, polys: Sequence[Poly]) -> list[Poly]:
        found = dict.fromkeys(p for poly in polys for p, _ in poly.factors if len(p) > 1)
        return [p for p in found if not self.goal.is_unit(p)]

    @cached_property
    def _conditioned(self) -> frozenset[int]:
        return variables(self.goal.points.polys + self.goal.region)

    def _solvable(self, poly: Poly) -> list[tuple[tuple[int, ...], int]]:
        """Rank the variables that a polynomial can replace, the best first."""
        goal, ranked = self.goal, []
        for x in sorted(poly.variables & goal.movable - self.held):
            allowed = not poly.variables & goal.opaque or (x in goal.local and not goal.on(poly))
            if poly.degrees[x] == 1 and allowed and goal.is_unit(slope := poly.derivative(x)):
                degree = self.degrees.get(x, 0)
                ranked.append(((degree > 1, len(slope), slope.degree, x in self._conditioned, degree), x))
        return sorted(ranked, key=lambda each: (each[0], -each[1]))

    def solve(self, polys: Sequence[Poly], *, plain: bool = False) -> Step | None:
        """Make coordinates of as many polynomials as share a slope, as in one step of Gauss's method.

        A `plain` change brings no denominator.
        """
        batches: dict[Poly, dict[int, Poly]] = {}
        for poly in polys:
            self.budget.spend(1 + len(poly.variables) // 4)
            ranked = self._solvable(poly)
            for _, x in (each for each in ranked if each[0] == ranked[0][0]):
                batch = batches.setdefault(poly.derivative(x).monic, {})
                if poly.variables.isdisjoint(batch) and x not in variables(batch.values()):
                    batch[x] = poly
        slopes = [slope for slope in batches if not (plain and slope.variables)]
        if not slopes:
            return None
        chosen = batches[min(slopes, key=lambda slope: (bool(slope.variables), -len(batches[slope])))]
        changes = [[x, poly.text] for x, poly in chosen.items()]
        return Step("coordinates", {"changes": changes}, plain=all(p.degree == 1 for p in chosen.values()))

    def row_reduce(self) -> Step | None:
        """Constant combinations can shorten generators only if they share many of their monomials."""
        goal = self.goal
        for i, ideal in enumerate(f.generators for f in goal.factors):
            terms = sum(map(len, ideal))
            if len(ideal) > 2 and terms > 1.25 * len({m for g in ideal for m in g.sparse}):
                self.budget.spend(terms // 3)
                with suppress(UnprovedError):
                    orders = (True, False) if variables(ideal) - goal.local else (False,)
                    lengths = {h: sum(map(len, echelon(ideal, goal.local, highest=h))) for h in orders}
                    if min(lengths.values()) < 0.9 * terms:
                        return Step(
                            "row_reduce", {"factor": i, "highest": min(lengths, key=lengths.__getitem__)}
                        )
        return None

    def untangle(self) -> Step | None:
        # Denominators swell long polynomials, so those are first shortened as far as they can be.
        long = len(self.targets) > 8 and variables(self.targets) <= self.goal.local
        step = (
            self.solve(self.targets, plain=long) or self._shorter_coordinates() or self._shorter_generators()
        )
        return step or (self.solve(self.targets) if long else None)

    def _candidates(self) -> Iterator[Poly]:
        """Yield polynomials that the targets may be functions of."""
        yield from (poly for poly in self.pieces if len(poly) < 30)
        for poly in self.targets:
            for x, degree in poly.degrees.items():
                if x in self.goal.movable:
                    derivative = poly
                    # Tschirnhaus: this derivative is the best guess at a repeated factor.
                    for _ in range(max(min(degree, 30) - 1, 1)):
                        derivative = derivative.derivative(x)
                    yield from (p for p, _ in derivative.factors)
        for poly in self.targets:
            lowest = self.order(poly)
            if len(poly) < 300:
                leading = sum((term for term in poly.terms if self.order(term) == lowest), poly * 0)
                yield from (p for p, _ in leading.factors)
                yield from (p for x in sorted(leading.variables) for p, _ in leading.derivative(x).factors)

    def _shorter_coordinates(self) -> Step | None:
        goal, failures, changes, seen = self.goal, 0, [], set(self.targets)
        current = [g for g in goal.integrand if len(g) > 1]
        changed: set[int] = set()
        for poly in self._candidates():
            self.budget.spend(1)
            moves_constants = not poly.variables <= goal.movable and goal.on(poly)
            if (
                len(poly) == 1
                or moves_constants
                or poly in seen
                or poly.variables & changed
                or goal.is_unit(poly)
            ):
                continue
            seen.add(poly)
            # A polynomial in one free variable only renames the points.
            options = [x for _, x in self._solvable(poly)] if len(poly.variables) > 1 else []
            # A variable that stopped being local would leave an equation, and solving that undoes the change.
            for x in [x for x in options if x not in goal.local or not goal.on(poly)][:2]:
                slope = poly.derivative(x)
                self.budget.spend(sum(len(g) for g in current if x in g.variables) * len(poly) // 8)
                try:
                    after = [g.substitute(x, goal.symbol(x) - poly.at({x: 0}), slope) for g in current]
                    after = [_without(g, slope) for g in after]
                except UnprovedError:
                    after = current
                if sum(map(len, after)) < sum(map(len, current)):
                    current = after
                    changed.add(x)
                    changes.append([x, poly.text])
                    break
                failures += 1
            if failures >= MAX_TRIALS:
                break
        return Step("coordinates", {"changes": changes}) if changes else None

    def _shorter_generators(self) -> Step | None:
        for index, factor in enumerate(self.goal.factors):
            ideal, changes = list(factor.generators), []
            if len(ideal) > 24:
                continue
            for i, j in ((i, j) for i in range(len(ideal)) for j in range(len(ideal)) if i != j):
                if (
                    len(ideal[j]) > 1
                    and len(ideal[j]) < 2 * len(ideal[i])
                    and ideal[j].variables & ideal[i].variables
                ):
                    self.budget.spend(1 + len(ideal[i]) // 50)
                    quotient = (
                        ideal[i] // ideal[j] if ideal[i].degree - ideal[j].degree < 12 else ideal[i] * 0
                    )
                    if quotient and len(rest := ideal[i] - quotient * ideal[j]) < len(ideal[i]):
                        ideal[i] = rest
                        changes.append([i, j, quotient.text])
            if changes:
                return Step("generators", {"factor": index, "changes": changes})
        return None


def _without(poly: Poly, unit: Poly) -> Poly:
    while unit.variables and poly and not poly % unit:
        poly //= unit
    return poly
