"""The simplifications that follow every step. None of them changes a goal's pair."""

import math
from collections import defaultdict
from dataclasses import replace
from fractions import Fraction

from verify.exact.kernel.goal import CONSTANT, Factor, Goal
from verify.exact.kernel.polynomial import Poly, ordered, product, require, standard_basis, variables
from verify.exact.kernel.systems import System

VOID = Goal((), "", (), (), frozenset(), System(zero=(Poly.number(1, 0),)))


def tidy(goal: Goal) -> Goal:
    for _ in range(8):
        before, goal = goal, _tidy_region(_tidy_points(goal))
        if goal.void:
            return VOID
        if goal == before:
            break
    require(goal.local.isdisjoint(variables(goal.points.polys + goal.inside)), "the conditions do not settle")
    goal = _tidy_factors(goal)
    return VOID if goal.void else _compact(goal)


def _odd_part(poly: Poly, signs: dict[Poly, int]) -> Poly:
    """Keep what decides the sign of a polynomial, given the signs of some of its factors."""
    odd = [factor for factor, power in poly.factors if power % 2]
    sign = math.prod(signs[p] or 1 for p in odd) * (1 if poly.lead > 0 else -1)
    return product((p for p in odd if not signs[p]), poly.size) * sign


def _tidy_points(goal: Goal) -> Goal:
    points, equations = goal.points, []
    for equation in filter(None, (poly.at(dict.fromkeys(goal.local, 0)) for poly in points.zero)):
        factors = [p for p, _ in equation.factors if p not in points.nonzero and not goal.definite(p)]
        radical = product(factors, goal.size)
        equations += [part.monic for part in goal.squares(radical)[1]] or [radical]
    basis = standard_basis(ordered(equations))
    local = goal.local.union(*(p.variables for p in basis if p.index in goal.movable))
    zero = tuple(p for p in basis if p.index not in goal.movable)
    goal = replace(goal, local=local, points=replace(points, zero=zero))
    nonzero, positive = ([goal.on(p) for p in polys] for polys in (points.nonzero, points.positive))
    if goal.void or not all(nonzero + positive):
        return VOID
    signs = {p: goal.definite(p) for poly in nonzero + positive for p, _ in poly.factors}
    positive = [_odd_part(poly, signs) for poly in positive]
    if any(-poly in positive or (not poly.variables and poly.lead < 0) for poly in positive):
        return VOID
    inside = [goal.on(poly) for poly in goal.inside]
    if any(p.variables & goal.opaque or (not p.variables and p.lead <= 0) for p in inside):
        inside = [Poly.number(0, goal.size)]
    return replace(
        goal,
        points=System(
            zero,
            ordered(p for p in signs if not signs[p]),
            ordered(p for p in positive if p.variables),
            points.real,
        ),
        inside=ordered(p * (1 / abs(p.lead or Fraction(1))) for p in inside if p.variables or not p),
    )


def _tidy_region(goal: Goal) -> Goal:
    """No inequality is the zero function, so its zeros have measure zero and its squares say nothing."""
    region, positive = [], []
    for poly in goal.region:
        signs = {p: goal.sign(p) or (goal.squares(p)[0] if p.index is None else 0) for p, _ in poly.factors}
        if sum(power for _, power in poly.factors) > 1:
            signs = {p: sign or (p in goal.region) - (-p in goal.region) for p, sign in signs.items()}
        poly = _odd_part(poly, signs)
        if goal.is_unit(poly):
            positive.append(goal.on(poly))
        else:
            region.append(poly)
    if any(-poly in region for poly in region):
        return VOID
    points = replace(goal.points, positive=(*goal.points.positive, *positive))
    return replace(goal, region=ordered(region), points=points)


def _tidy_factors(goal: Goal) -> Goal:
    exact = [p for p in goal.points.zero if all(goal.kinds[x] == CONSTANT for x in p.variables)]
    exponents: dict[tuple[Poly, ...], list[Fraction]] = defaultdict(lambda: [Fraction(0), Fraction(0)])

    def reduce(poly: Poly) -> Poly:
        for equation in exact:
            poly %= equation
        return poly

    goal = goal.map(reduce) if exact else goal
    for factor in goal.factors:
        if not any(factor.generators):
            require(factor.power >= 0 and factor.weight >= 0, "a denominator vanishes identically")
            if factor.weight:
                return VOID
        for generators, power in _split(goal, factor.generators):
            exponents[generators][0] += power * factor.power
            exponents[generators][1] += power * factor.weight
    factors = (Factor(generators, *pair) for generators, pair in exponents.items() if any(pair))
    return replace(goal, factors=tuple(sorted(factors)))


def _split(goal: Goal, given: tuple[Poly, ...], rounds: int = 12) -> list[tuple[tuple[Poly, ...], int]]:
    """Write the norm of an ideal, up to bounded factors, as a product of powers of simpler norms."""
    generators = ordered(g.monic for g in given if g)
    if not generators or not rounds:
        return [(generators, 1)]
    factored = [{p: power for p, power in g.factors if not goal.is_unit(p)} for g in generators]
    if not all(factored):
        return []
    if len(generators) == 1 and factored[0] == {generators[0]: 1}:
        parts = tuple(goal.squares(generators[0])[1])
        return _split(goal, parts, rounds - 1) if len(parts) > 1 else [(generators, 1)]
    common = {p: least for p in factored[0] if (least := min(other.get(p, 0) for other in factored))}
    found = [(g, k * power) for p, power in common.items() for g, k in _split(goal, (p,), rounds - 1)]
    rests = [{p: power - common.get(p, 0) for p, power in each.items()} for each in factored]
    if not all(any(rest.values()) for rest in rests):
        return found
    root = math.gcd(*(power for rest in rests for power in rest.values()))
    simpler = []
    for generator, rest in zip(generators, rests, strict=True):
        if root > 1 or rest != dict(generator.factors):
            generator = product((p ** (power // root) for p, power in rest.items()), goal.size)
        content = generator.content
        parts = tuple(goal.squares(generator // content if content.variables else generator)[1])
        simpler += [content * part.monic for part in parts] or [generator]
    reduced = _modulo_monomials(ordered(simpler))
    rest_split = [(reduced, 1)] if reduced == generators else _split(goal, reduced, rounds - 1)
    return found + [(g, k * root) for g, k in rest_split]


def _modulo_monomials(generators: tuple[Poly, ...]) -> tuple[Poly, ...]:
    monomials: list[Poly] = []
    others: list[Poly] = []
    for generator in sorted(generators, key=lambda g: (len(g) > 1, g.degree)):
        for monomial in monomials:
            if monomial.variables <= generator.variables:
                generator %= monomial
        if generator:
            (monomials if len(generator) == 1 else others).append(generator.monic)
    return ordered(monomials + others)


def _compact(goal: Goal) -> Goal:
    """Forget the symbols that no longer matter, so that a goal met twice is recognised."""
    needed = variables(goal.integrand + goal.points.zero + goal.points.positive + goal.inside)
    nonzero = goal.points.nonzero
    for x in sorted(variables(nonzero) - needed, reverse=True):
        # Whatever the other coordinates are, all but finitely many values of x meet these conditions.
        about = [poly for poly in nonzero if x in poly.variables]
        if all(any(not c.variables for c in poly.coefficients(x).values()) for poly in about):
            nonzero = tuple(poly for poly in nonzero if x not in poly.variables)
    goal = replace(goal, points=replace(goal.points, nonzero=nonzero))
    roles: dict[int, list[tuple[int, int, int]]] = {x: [] for x in sorted(needed | variables(nonzero))}
    for poly in goal.integrand + goal.points.polys:
        for x, degree in poly.degrees.items():
            roles[x].append((degree, poly.degree, len(poly)))
    by_role = sorted(roles, key=lambda x: (x in goal.local, sorted(roles[x])))
    places = {x: place for place, x in enumerate(by_role)}
    if by_role == [*range(goal.size)]:
        return goal

    def move(poly: Poly) -> Poly:
        return poly.moved(len(places), places)

    goal = goal.map(move, move)
    return Goal(
        names=tuple(goal.names[x] for x in places),
        kinds="".join(goal.kinds[x] for x in places),
        factors=tuple(sorted(f._replace(generators=ordered(f.generators)) for f in goal.factors)),
        region=ordered(goal.region),
        local=frozenset(places[x] for x in goal.local if x in places),
        points=goal.points.ordered(),
        inside=ordered(goal.inside),
    )
