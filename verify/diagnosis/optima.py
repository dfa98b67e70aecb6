"""Whether an optimum is a minimum and is alone: near a point, and across a box."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

from flint import arb, fmpq

from verify.diagnosis.curvature import Curvature
from verify.diagnosis.landscape import Landscape
from verify.diagnosis.newton import MOST_MULTIPLE
from zeta import Problem
from zeta.formula.expression import ZERO, fold, substitute, symbol
from zeta.formula.precise import NotAnalyticError, Point, Slope
from zeta.formula.rationals import is_rational, rational

_STARTS = 8
_CELLS = 1500


@dataclass(frozen=True)
class Surroundings:
    """What lies around a zero. `witness` is a lower point if it is no minimum, or another zero."""

    minimum: bool
    isolated: bool | None
    proved: bool
    witness: Point | None = None


def _pinned(landscape: Landscape, point: Point) -> bool:
    """Show that a zero is isolated, by solving for one variable at a time.

    An analytic equation in one variable, unless it is identically zero, has isolated roots.
    """
    equations = landscape.equations
    places = {symbol(name): frozenset([i]) for i, name in enumerate(equations.names)}
    roots, loose = list(equations.formulas), set(range(len(point)))
    nearby = [x + landscape.radius * landscape.random() for x in point]
    while loose:
        held = [nearby[i] if i in loose else x for i, x in enumerate(point)]
        supports = fold(roots, lambda node, parts: places.get(node, frozenset()).union(*parts))
        unknowns = [support & loose for support in supports]
        pinned = {
            i
            for left, r in zip(unknowns, equations(held), strict=True)
            if len(left) == 1 and r != 0
            for i in left
        }
        if not pinned:
            return False
        loose -= pinned
        roots = substitute(roots, {equations.names[i]: ZERO for i in pinned if point[i] == 0})
    return True


def surroundings(
    landscape: Landscape, point: Point, curvature: Curvature, low: Point, high: Point
) -> Surroundings:
    """Examine a zero that its Hessian does not settle, within the bounds `low` and `high`."""
    radius, size, certain = landscape.radius, len(point), landscape.nonnegative and is_rational(point)
    if certain and _pinned(landscape, point):
        return Surroundings(True, True, True)

    def moved(direction: Slope) -> Point:
        length = radius * (1 + landscape.random()) / max(1, *(int(float(abs(x))) for x in direction.values()))
        return [min(max(x + length * direction.get(i, 0), low[i]), high[i]) for i, x in enumerate(point)]

    def mixed(vectors: list[Slope]) -> Slope:
        total: Slope = {}
        for vector in vectors:
            weight = 2 * landscape.random() - 1
            total |= {i: total.get(i, 0) + weight * entry for i, entry in vector.items()}
        return total

    other: Surroundings | None = None

    def settles(trial: Point) -> bool:
        nonlocal other
        if landscape.allows(trial) and any(
            abs(x - y) > radius / 4 for x, y in zip(trial, point, strict=True)
        ):
            value = landscape.newton.height(trial)
            if landscape.vanishes(value):
                other = other or Surroundings(True, False, certain and is_rational([value]), trial)
            elif value < 0:
                other = Surroundings(False, None, False, trial)
        return other is not None and (landscape.nonnegative or not other.minimum)

    null = list(curvature.null.values())
    axes = [{i: fmpq(1)} for i in range(size)]
    spread = [] if landscape.nonnegative else [mixed(vectors) for vectors in (null, axes) * 24 if vectors]
    for direction, sign in product([*spread, *sorted(null, key=len)[:12]], (1, -1)):
        if settles(moved({i: sign * entry for i, entry in direction.items()})):
            break
    # A curve of zeros, or of lower values, leaves along a null direction, so it crosses a slice that
    # holds one free coordinate a small distance away. The first attempt holds the other free ones too.
    thorough, margin = True, arb(radius).sqrt()
    for attempt, free, sign in product(range(3), curvature.null, (1, -1)):
        # Once another zero is known, only a lower value could change the finding.
        if landscape.newton.budget <= 0 or (other and (landscape.nonnegative or not other.minimum)):
            thorough = False
            break
        rest = mixed([curvature.null.get(j, axes[j]) for j in range(size) if attempt and j != free])
        start = moved({i: sign * curvature.null[free].get(i, 0) + rest.get(i, 0) for i in range(size)})
        room = [4 * radius * (attempt > 0) if i in curvature.null else margin for i in range(size)]
        floor = [max(x - gap, bound) for x, gap, bound in zip(point, room, low, strict=True)]
        ceiling = [min(x + gap, bound) for x, gap, bound in zip(point, room, high, strict=True)]
        floor[free] = ceiling[free] = start[free]
        # Long steps overshoot y³ = z⁶, which looks like a triple root at y = 0, so the last try takes none.
        end, finished = landscape.newton.descend(
            start, floor, ceiling, 4 * radius, 1 if attempt == 2 else MOST_MULTIPLE
        )
        thorough &= finished and (landscape.resolves_zeros or landscape.newton.height(end) > landscape.floor)
        if settles(end):
            break
    return other or Surroundings(True, True if thorough else None, False)


def _convex_cell(landscape: Landscape, point: Point, widths: Point) -> tuple[Point, Point] | None:
    """Return a cell around a zero on which f is provably strictly convex, so that it holds no other."""
    # In many variables bisection never gets down to a small cell, so only the whole box is worth a try.
    for halvings in range(0, 1 + 2 * min(20, _CELLS // len(point) ** 2), 2):
        cell = [x + arb(0, width / 2**halvings) for x, width in zip(point, widths, strict=True)]
        with suppress(NotAnalyticError):
            curvature = Curvature.of(landscape.f.hessian(cell) * arb(1))
            if not curvature.null and not curvature.has_negative:
                return [x.lower() for x in cell], [x.upper() for x in cell]
    return None


def _uncleared(landscape: Landscape, low: Point, high: Point, zeros: list[Point]) -> list[Point]:
    """Bisect the box, dropping cells that provably hold no further zero. Return the centres of the rest."""
    widths = [b - a for a, b in zip(low, high, strict=True)]
    known = [cell for zero in zeros if (cell := _convex_cell(landscape, zero, widths))]
    cells = deque([(low, high, 0)])
    for _ in range(min(_CELLS, 100_000 // len(landscape.f.nodes))):
        if not cells:
            break
        bottom, top, depth = cells.popleft()
        balls = [arb(a).union(arb(b)) for a, b in zip(bottom, top, strict=True)]
        values = landscape.equations(balls) if landscape.nonnegative else landscape.f(balls)
        cleared = any(v != 0 if landscape.nonnegative else v > 0 for v in values)
        inside = any(
            all(a <= b <= c <= d for a, b, c, d in zip(x, bottom, top, y, strict=True)) for x, y in known
        )
        if not (cleared or inside or not landscape.allows(balls)):
            axis = depth % len(low)
            cut = [(bottom[axis] + top[axis]) / 2]
            cells.append((bottom, top[:axis] + cut + top[axis + 1 :], depth + 1))
            cells.append((bottom[:axis] + cut + bottom[axis + 1 :], top, depth + 1))
    return [[(a + b) / 2 for a, b in zip(bottom, top, strict=True)] for bottom, top, _ in cells]


@dataclass
class Survey:
    """The zeros of f found in a box, a point where f is negative, and whether the list is proved complete."""

    problem: Problem
    landscape: Landscape
    low: Point
    high: Point
    zeros: list[Point]
    negative: Point | None = None
    complete: bool = False
    thorough: bool = False

    def visit(self, point: Point) -> None:
        landscape = self.landscape
        if not landscape.allows(point):
            return
        if landscape.vanishes(value := landscape.newton.height(point)):
            gaps = (
                max(abs(arb(x - y).mid()) for x, y in zip(point, zero, strict=True)) for zero in self.zeros
            )
            if all(gap > landscape.radius for gap in gaps):
                self.zeros.append(point if is_rational(point) else landscape.snap(point))
        elif value < 0:
            self.negative = point

    def _centres(self) -> Iterator[Point]:
        """Take cells that bisection cannot clear, evenly, so as to reach every cluster of them."""
        centres = _uncleared(self.landscape, self.low, self.high, self.zeros)
        self.complete = not centres
        yield from centres[:: len(centres) // _STARTS + 1]

    def _found_by_engine(self) -> Iterator[Point]:
        from zeta.landscape import (
            likely_zeros,
        )  # It loads the compiled kernels, which most boxes do not need.

        for zero in islice(likely_zeros(self.problem, self.landscape.rng), _STARTS):
            yield list(map(rational, zero.values()))

    def search_inside(self) -> None:
        """Seek one more zero from central starts, which seldom end on a wall."""
        landscape, sides, known = self.landscape, list(zip(self.low, self.high, strict=True)), len(self.zeros)
        for shrink in (4, 1) * (_STARTS // 2):
            start = [(a + b + (b - a) * (2 * landscape.random() - 1) / shrink) / 2 for a, b in sides]
            self.visit(landscape.newton.descend(start, self.low, self.high, max(b - a for a, b in sides))[0])
            if len(self.zeros) > known:
                return

    def search(self, enough: int) -> None:
        """Descend from suspect cells and the engine's zeros, until zeros are enough or no new one appears."""
        landscape, known = self.landscape, -1
        reach = max(b - a for a, b in zip(self.low, self.high, strict=True))
        while known < len(self.zeros) < enough and not self.negative:
            known, sources = len(self.zeros), [self._centres(), self._found_by_engine()]
            for source in sources if known else reversed(sources):
                for start in source:
                    if self.negative or landscape.newton.budget <= 0:
                        return
                    self.visit(landscape.newton.descend(start, self.low, self.high, reach)[0])
                    if len(self.zeros) >= enough:
                        return
                if self.complete:
                    break
        self.thorough = known == len(self.zeros)
