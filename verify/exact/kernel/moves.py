"""Rules that turn a goal into simpler ones. Each checks its hypotheses, and raises if one fails."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any

from verify.exact.kernel.goal import CONSTANT, INFINITE, NOTHING, VARIABLE, Factor, Goal, Pair
from verify.exact.kernel.polynomial import MAX_DEGREE, Poly, determinant, product, require, variables
from zeta.formula.expression import Expr

Combine = Callable[[Sequence[Pair]], Pair]


def _least(pairs: Sequence[Pair]) -> Pair:
    return min(pairs, default=INFINITE)


@dataclass(frozen=True)
class Inference:
    """The subgoals of a rule, built on demand, and how their bounds give bounds on the goal.

    The other fields prove nothing. `offset` tells the search by how much the subgoal's λ is the larger, and
    `enlarged` that a reading may have lost zeros. `legend` tells a reader what each new symbol stands for.
    """

    subgoals: Sequence[Callable[[], Goal]] = ()
    lower: Combine = _least
    upper: Combine = _least
    offset: Fraction = Fraction(0)
    legend: Sequence[Mapping[str, Expr]] = ()
    enlarged: bool = False


def only(goal: Goal, *, lower: bool = True, upper: bool = True) -> Inference:
    return Inference(
        [lambda: goal], min if lower else lambda _: NOTHING, min if upper else lambda _: INFINITE
    )


def whole(values: Iterable[Any], count: int | None = None) -> list[int]:
    found = list(values)
    require(all(type(v) is int and abs(v) <= MAX_DEGREE for v in found), "expected small whole numbers")
    require(count is None or len(found) == count, "a list has the wrong length")
    return found


def cases(goal: Goal, polynomial: str) -> Inference:
    """Take apart the points where a polynomial vanishes, and the others."""
    poly = goal.read(polynomial)
    require(not poly.variables & goal.opaque, "the cases depend on an unknown function")
    return Inference([partial(goal.where, nonzero=[poly]), partial(goal.where, zero=[poly])])


def interior(goal: Goal, inequalities: Sequence[int]) -> Inference:
    """Dropping an inequality can only lower the pair, and changes nothing where it holds strictly."""
    dropped = whole(inequalities)
    region = tuple(poly for i, poly in enumerate(goal.region) if i not in dropped)
    return only(replace(goal, region=region, inside=(*goal.inside, *(goal.region[i] for i in dropped))))


def implied(goal: Goal, sums: Sequence[tuple[int, Sequence[tuple[int, str]]]]) -> Inference:
    """Drop each inequality that is at least a sum of positive multiples of others, which are kept."""
    dropped = whole(i for i, _ in sums)
    for i, terms in sums:
        multiples = [(j, goal.read(text)) for j, text in terms]
        rest = goal.region[i] - sum((goal.region[j] * c for j, c in multiples), goal.region[i] * 0)
        constants = [rest, *(c for _, c in multiples)]
        require(all(not c.variables and c.lead >= 0 for c in constants), "an inequality is not implied")
        require(
            all(j >= 0 and j not in dropped for j in whole(j for j, _ in terms)), "the argument is circular"
        )
    return only(replace(goal, region=tuple(poly for i, poly in enumerate(goal.region) if i not in dropped)))


def near(goal: Goal, point: Sequence[tuple[int, str]]) -> Inference:
    """Look only where some variables have given values, and measure them from there: an upper bound."""
    moved = goal.chosen(x for x, _ in point)
    require(goal.local.isdisjoint(moved), "a variable is centred already")
    for x, text in point:
        require(not (value := goal.read(text)).variables, "a coordinate is not a number")
        shift = partial(Poly.substitute, x=x, top=goal.symbol(x) + value)
        goal = goal.map(shift, shift)
    return only(replace(goal, local=goal.local.union(moved)), lower=False)


def coordinates(goal: Goal, changes: Sequence[tuple[int, str]]) -> Inference:
    """In turn, take c·x + h as the coordinate x, where c is a unit and neither c nor h involves x."""
    for x, text in changes:
        poly, symbol = goal.read(text), goal.symbol(goal.chosen([x])[0])
        require(poly.degrees.get(x) == 1, "the new coordinate is not linear in the old")
        slope, rest = poly.derivative(x), poly.at({x: 0})
        require(goal.is_unit(slope), "the slope may vanish")
        top, bottom = (
            (symbol - rest, slope) if slope.variables else ((symbol - rest) * (1 / slope.lead), None)
        )
        change = partial(Poly.substitute, x=x, top=top, bottom=bottom)
        if x in goal.local and not goal.on(rest):
            goal = goal.map(change)
            continue
        require(not poly.variables & goal.opaque, "the new coordinate moves the points by an unknown amount")
        goal = replace(goal.where(zero=[symbol] * (x in goal.local)), local=goal.local - {x})
        goal = goal.map(change, change).where(nonzero=[slope])
    return only(goal)


def straighten(goal: Goal, polynomials: Sequence[str], replaced: Sequence[int]) -> Inference:
    """By the inverse function theorem, polynomials with a unit Jacobian are coordinates.

    The variables that they replace must then be gone from the integrand. They go on naming the points.
    """
    old, polys = goal.chosen(replaced), [goal.read(text) for text in polynomials]
    require(len(old) == len(polys) > 0, "the Jacobian is not square")
    require(all(not goal.on(p) and goal.is_smooth_in(p) for p in polys), "a new coordinate may not vanish")
    jacobian = determinant([[goal.on(poly.derivative(x)) for x in old] for poly in polys])
    require(goal.is_unit(jacobian), "the Jacobian may vanish")
    wide = goal.extended([goal.names[x] + "′" for x in old], VARIABLE)
    new = {poly.moved(wide.size): wide.symbol(goal.size + i) for i, poly in enumerate(polys)}

    def rewrite(poly: Poly) -> Poly:
        return product((new.get(p, p) ** power for p, power in poly.factors), wide.size) * poly.lead

    wide = replace(wide.map(rewrite), local=goal.local | variables(new.values()))
    require(variables(wide.integrand).isdisjoint(old), "a replaced variable is still in use")
    return only(wide)


def centre(goal: Goal, moved: Sequence[int]) -> Inference:
    """Measure variables from the point itself, whose coordinates become constants with no rational value."""
    old = goal.chosen(moved)
    require(goal.local.isdisjoint(old), "a variable is centred already")
    wide = goal.extended([goal.names[x] + "*" for x in old], CONSTANT)
    for place, x in enumerate(old, goal.size):
        constant = wide.symbol(place)
        near = partial(Poly.substitute, x=x, top=wide.symbol(x) + constant)
        wide = wide.map(near, partial(Poly.substitute, x=x, top=constant))
    return only(replace(wide, local=wide.local.union(old)))


def charts(weights: Sequence[int], *, real: bool) -> list[tuple[int, int]]:
    """List the leading variable and its sign for each chart. An odd power takes both signs by itself."""
    leading = [x for x, weight in enumerate(weights) if weight]
    return [(x, sign) for x in leading for sign in ((1, -1) if real and weights[x] % 2 == 0 else (1,))]


def blow_up(goal: Goal, weights: Sequence[int]) -> Inference:
    """Theorem 4, over the whole exceptional set: x = ±u^w(x), and y → u^w(y)·y for every other y.

    The charts are finite covers whose union is proper. Each takes the points that no earlier chart has.
    """
    moved = [x for x, weight in enumerate(whole(weights, goal.size)) if weight]
    require(moved and min(weights) >= 0 and goal.local.issuperset(moved), "the centre misses the points")
    require(all(max(weights) * p.degree <= MAX_DEGREE for p in goal.integrand), "a degree is too high")
    return Inference(
        [partial(chart, goal, weights, *each) for each in charts(weights, real=goal.points.real)]
    )


def chart(goal: Goal, weights: Sequence[int], x: int, sign: int, *, every_point: bool = False) -> Goal:
    """Pull a goal back to one chart. Its points are those that no earlier chart has, or else all of them."""
    u, moved = goal.symbol(x), [y for y, weight in enumerate(weights) if weight]
    images = [u ** weights[y] * (sign if y == x else goal.symbol(y)) for y in range(goal.size)]
    pulled = goal.map(lambda poly: poly if poly.variables.isdisjoint(moved) else poly.compose(images))
    jacobian = Factor((u,), Fraction(0), Fraction(sum(weights) - 1))
    local = goal.local.difference(y for y in moved if y > x or (every_point and y < x))
    return replace(pulled, factors=(*pulled.factors, jacobian), local=local)


def multiplicity(goal: Goal, variable: int, orders: Sequence[tuple[int, int]]) -> Inference:
    """If the m-th derivative of g in x is a unit, ∫|g|^z dx is at most a constant times ∫|x|^(mz) dx.

    That is Weierstrass preparation with Hölder's inequality, which also joins several factors. `orders`
    gives a generator and its m for each factor that involves x.
    """
    (x,) = goal.chosen([variable])
    involved = [factor for factor in goal.factors if x in variables(factor.generators)]
    require(not goal.opaque, "an unknown function may involve the variable")
    require(all(f.power >= 0 and f.weight >= 0 for f in involved), "a factor is unbounded")
    total = Fraction(0)
    for factor, (index, order) in zip([f for f in involved if f.power], orders, strict=True):
        derivative = factor.generators[index]
        for _ in range(whole([order])[0]):
            derivative = derivative.derivative(x)
        require(order >= 0 and goal.is_unit(derivative), "the derivative may vanish")
        total += order * factor.power
    factors = tuple(factor for factor in goal.factors if factor not in involved)
    region = tuple(poly for poly in goal.region if x not in poly.variables)
    rest = replace(goal, factors=factors, region=region, inside=())
    wide = replace(rest, points=goal.points.within(variables(rest.integrand))).extended(
        [goal.names[x] + "′"], VARIABLE
    )
    factors = (*wide.factors, Factor((wide.symbol(goal.size),), total))
    return only(replace(wide, factors=factors, local=goal.local | {goal.size}), upper=False)


def _parts(goal: Goal, blocks: Sequence[Sequence[int]], factors: Sequence[Factor]) -> list[Goal]:
    """Deal the factors and conditions out to blocks of variables, which must share none of them."""
    require(sorted(x for block in blocks for x in whole(block)) == [*range(goal.size)], "not a partition")
    require(not goal.opaque, "an unknown function may involve every variable")
    # Each part must have a finite mass, also where its own f does not vanish.
    tame = (
        f.power >= 0 and (f.weight >= 0 or (f.variable in goal.movable and f.weight > -1)) for f in factors
    )
    require(all(tame), "a part may have infinite mass")
    sets = [frozenset(block) for block in blocks]
    supports = [variables(f.generators) for f in factors]
    every = supports + [poly.variables for poly in goal.region + goal.points.polys + goal.inside]
    require(all(supports) and all(any(s <= block for block in sets) for s in every), "the blocks are coupled")
    return [
        replace(
            goal,
            factors=tuple(f for f, support in zip(factors, supports, strict=True) if support <= block),
            region=tuple(poly for poly in goal.region if poly.variables <= block),
            points=goal.points.within(block),
            inside=tuple(poly for poly in goal.inside if poly.variables <= block),
        )
        for block in sets
    ]


def _multiply(pairs: Sequence[Pair]) -> Pair:
    least = min(pairs).value
    return (
        INFINITE if least == math.inf else Pair(least, sum(p.minus_theta for p in pairs if p.value == least))
    )


def disjoint_product(goal: Goal, blocks: Sequence[Sequence[int]], witness: Sequence[str] | None) -> Inference:
    """Zeta functions in disjoint variables multiply. An upper bound needs mass in every part.

    A part shows it by a finite bound of its own, or by a witness and a prior that is not 0.
    """
    parts = _parts(goal, blocks, goal.factors)
    if witness is not None:
        goal.confirm_witness(witness)

    massive = [witness is not None and part.has_mass() for part in parts]

    def upper(pairs: Sequence[Pair]) -> Pair:
        shown = all(sure or pair != INFINITE for sure, pair in zip(massive, pairs, strict=True))
        return _multiply(pairs) if shown else INFINITE

    return Inference([partial(replace, part) for part in parts], _multiply, upper)


def _add(pairs: Sequence[Pair]) -> Pair:
    if INFINITE in pairs:
        return INFINITE
    return Pair(sum(pair.value for pair in pairs), sum(pair.minus_theta + 1 for pair in pairs) - 1)


def disjoint_sum(goal: Goal, blocks: Sequence[Sequence[int]]) -> Inference:
    """Lemma 2: for a sum of ideals in disjoint variables, λ and θ − 1 add."""
    ideals, priors = [f for f in goal.factors if f.power], [f for f in goal.factors if not f.power]
    require(len(ideals) == 1 and not ideals[0].weight, "f is not the norm of one ideal")
    dealt = [tuple(g for g in ideals[0].generators if g.variables <= set(block)) for block in blocks]
    require(all(dealt) and sum(map(len, dealt)) == len(ideals[0].generators), "the blocks are coupled")
    parts = _parts(goal, blocks, priors + [Factor(summand, ideals[0].power) for summand in dealt])
    return Inference([partial(replace, part) for part in parts], _add, _add)
