"""Rules by which some points stand for others. Each verifies the symmetry that it is told of."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from verify.exact.kernel.goal import Factor, Goal
from verify.exact.kernel.moves import Inference, blow_up, chart, charts, only, whole
from verify.exact.kernel.polynomial import Poly, components, echelon, require, variables

MAX_ORBIT = 500


def _degrees(poly: Poly, weights: Sequence[int]) -> set[int]:
    return {sum(weights[x] * power for x, power in monomial.items()) for monomial in poly.monomials}


def _require_homogeneous(goal: Goal, weights: Sequence[int]) -> None:
    goal.chosen(x for x, weight in enumerate(whole(weights, goal.size)) if weight)
    require(not goal.opaque, "an unknown function need not be homogeneous")
    polys = goal.integrand + goal.points.polys
    require(all(len(_degrees(poly, weights)) <= 1 for poly in polys), "a polynomial is not homogeneous")


def deepest(goal: Goal, weights: Sequence[int]) -> Inference:
    """Theorem 2: the pair is constant along w → t^weights·w, and no larger at the limit t = 0."""
    _require_homogeneous(goal, weights)
    require(all(w >= 0 or x in goal.local for x, w in enumerate(weights)), "an orbit has no limit")
    kept = goal.points.nonzero + goal.points.positive
    require(all(_degrees(poly, weights) == {0} for poly in kept), "a limit is not among the points")
    return only(replace(goal, local=goal.local.union(x for x, weight in enumerate(weights) if weight > 0)))


def rescale(goal: Goal, weights: Sequence[int], variable: int) -> Inference:
    """Theorem 3: if a variable of nonzero weight is a unit, each orbit has a point where it is ±1."""
    _require_homogeneous(goal, weights)
    (x,) = goal.chosen([variable])
    require(weights[x] and goal.is_unit(goal.symbol(x)), "the slice is not transversal")
    slices = [partial(Poly.at, values={x: sign}) for sign in ((1, -1) if goal.points.real else (1,))]
    return Inference([partial(goal.map, put, put) for put in slices])


def _keeps_span(polys: Sequence[Poly], change: Callable[[Poly], Poly]) -> bool:
    """Say whether a linear map sends the span of some polynomials into itself."""
    own = {poly.monic for poly in polys}
    new = [image for image in map(change, polys) if image and image.monic not in own]
    return not new or _dimension([*polys, *new]) == _dimension(polys)


def _dimension(polys: Sequence[Poly]) -> int:
    """The spans of groups that share no monomial are independent, and small enough to reduce one by one."""
    places = {m: place for place, m in enumerate(dict.fromkeys(m for poly in polys for m in poly.sparse))}
    supports = {poly: frozenset(places[m] for m in poly.sparse) for poly in polys}
    groups = ([p for p in supports if supports[p] <= block] for block in components(supports.values()))
    return sum(len(echelon(group, ())) for group in groups)


def turn(poly: Poly, pairs: Sequence[tuple[int, int]]) -> Poly:
    """Differentiate along the rotation that turns the first variable of each pair towards the second."""
    x, used = partial(Poly.variable, size=poly.size), poly.variables
    parts = (
        x(i) * poly.derivative(j) - x(j) * poly.derivative(i) for i, j in pairs if i in used or j in used
    )
    return sum(parts, poly * 0)


def rotate(
    goal: Goal, vectors: Sequence[Sequence[int]], permutations: Sequence[Sequence[int]] = ()
) -> Inference:
    """Polar coordinates: if turning all the vectors together changes nothing, the first may be (r, 0, …, 0).

    The measure gains the factor |r|^(n−1). Rotations that keep the span of some generators change their norm
    by a bounded factor, since the group is compact, and those in the planes of the first axis generate it.

    If `permutations` take the first vector to each of the others, it may also be the longest. Then blow up
    the origin of all the vectors: the chart of r is the only one needed.
    """
    moved, first = frozenset(goal.chosen(itertools.chain(*vectors))), vectors[0]
    require(goal.points.real and not goal.opaque, "only real polynomials can be seen to be invariant")
    require(len(first) > 1 and all(len(v) == len(first) for v in vectors), "the vectors differ in length")
    require(all(len({x in goal.local for x in v}) == 1 for v in vectors), "the rotation moves the points")
    require(moved.isdisjoint(variables(goal.points.polys)), "the rotation moves the points")
    for axis in range(1, len(first)):
        derivative = partial(turn, pairs=[(v[0], v[axis]) for v in vectors])
        require(all(_keeps_span(f.generators, derivative) for f in goal.factors), "an ideal is not invariant")
        require(not any(map(derivative, goal.region)), "the region is not invariant")
    put = partial(Poly.at, values=dict.fromkeys(first[1:], 0))
    jacobian = Factor((goal.symbol(first[0]),), Fraction(0), Fraction(len(first) - 1))
    sliced = goal.map(put, put)
    sliced = replace(sliced, factors=(*sliced.factors, jacobian))
    if not permutations:
        return only(sliced)
    _require_invariant(goal, permutations)
    require(
        is_transitive(vectors, permutations) and moved <= goal.local,
        "the first vector need not be the longest",
    )
    weights = [int(x in moved and x not in first[1:]) for x in range(goal.size)]
    return only(chart(sliced, weights, first[0], 1, every_point=True))


def is_transitive(vectors: Sequence[Sequence[int]], permutations: Sequence[Sequence[int]]) -> bool:
    """Say whether permutations of the variables permute the vectors, and can take any one to any other."""
    places = {frozenset(vector): i for i, vector in enumerate(vectors)}
    induced = [[places.get(frozenset(p[x] for x in vector), -1) for vector in vectors] for p in permutations]
    return all(-1 not in each for each in induced) and len(orbits(induced, len(vectors))) == 1


def _require_invariant(goal: Goal, permutations: Sequence[Sequence[int]]) -> None:
    for permutation in permutations:
        require(sorted(whole(permutation)) == [*range(goal.size)], "not a permutation")
        require(is_invariant(goal, permutation), "a permutation changes the goal")


def is_invariant(goal: Goal, permutation: Sequence[int]) -> bool:
    """Say whether a permutation of the variables keeps the integrand, the region and the points."""
    move = partial(Poly.moved, size=goal.size, places=dict(enumerate(permutation)))

    def keeps(polys: Sequence[Poly], *, signed: bool) -> bool:
        before, after = (
            {p * (1 / abs(p.lead)) if signed else p.monic for p in each} for each in (polys, map(move, polys))
        )
        return before == after

    points = goal.points
    moved = [f._replace(generators=tuple(map(move, f.generators))) for f in goal.factors]
    singles = [
        {(f.generators[0].monic, *f[1:]) for f in each if len(f.generators) == 1}
        for each in (goal.factors, moved)
    ]
    return (
        not goal.opaque
        and all(
            x == y or (x in goal.movable and (x in goal.local) == (y in goal.local))
            for x, y in enumerate(permutation)
        )
        and all(keeps(polys, signed=True) for polys in (goal.region, points.positive))
        and all(keeps(polys, signed=False) for polys in (points.zero, points.nonzero))
        and singles[0] == singles[1]
        and all(_keeps_span(f.generators, move) for f in goal.factors if len(f.generators) > 1)
    )


def permute(goal: Goal, permutations: Sequence[Sequence[int]], rule: str, argument: Any) -> Inference:
    """Blow up, or take cases, where permutations of the variables show that some subgoals repeat others.

    A chart of `blow_up` is left out if a permutation takes its leading variable to that of an earlier one.
    In `cases`, a point where an image of the polynomial is not 0 is like one where it is not 0 itself, so
    the second case may take all the images to vanish.
    """
    require(permutations, "there is no permutation")
    _require_invariant(goal, permutations)
    if rule == "cases":
        poly = goal.read(argument)
        orbit = [poly]
        for each in orbit:
            require(len(orbit) <= MAX_ORBIT, "the orbit is too long")
            images = {each.moved(goal.size, dict(enumerate(p))).monic for p in permutations}
            orbit += sorted(images.difference(orbit))
        return Inference([partial(goal.where, nonzero=[poly]), partial(goal.where, zero=orbit)])
    require(rule == "blow_up", "only cases and charts can be permuted")
    subgoals = blow_up(goal, argument).subgoals
    require(
        all(argument[x] == argument[y] for p in permutations for x, y in enumerate(p)), "the centre moves"
    )
    firsts = {min(orbit) for orbit in orbits(permutations, goal.size)}
    leading = charts(argument, real=goal.points.real)
    return Inference([subgoal for subgoal, (x, _) in zip(subgoals, leading, strict=True) if x in firsts])


def orbits(permutations: Sequence[Sequence[int]], size: int) -> list[frozenset[int]]:
    return components(frozenset([x, *(p[x] for p in permutations)]) for x in range(size))
