"""Integrate out the variables in which an ideal is linear."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from verify.exact.kernel.goal import INFINITE, Factor, Goal, Pair
from verify.exact.kernel.leaves import number
from verify.exact.kernel.moves import Inference, whole
from verify.exact.kernel.polynomial import Poly, determinant, require, variables

# The rows and the columns of a square part of a matrix.
Minor = tuple[Sequence[int], Sequence[int]]


def columns(ideal: Sequence[Poly], vectors: Sequence[Sequence[int]]) -> list[tuple[Poly, ...]]:
    """Return the columns of a matrix V such that the ideal holds the entries of a·V, for each vector a."""
    linear, found = frozenset(x for vector in vectors for x in vector), []
    for vector in vectors:
        own: dict[tuple[Poly, ...], None] = {}
        for g in ideal:
            column = tuple(g.derivative(x) for x in vector)
            rest = g - sum((Poly.variable(x, g.size) * c for x, c in zip(vector, column, strict=True)), g * 0)
            if not rest and linear.isdisjoint(variables(column)):
                scale = 1 / next(filter(None, column)).lead
                own[tuple(c * scale for c in column)] = None
        found.append(own)
    return [column for column in found[0] if all(column in own for own in found)]


def exponents(count: int, pole: Fraction, spread: Fraction) -> dict[int, Fraction]:
    """Return the power of each Dⱼ in F."""
    j = math.ceil(pole / count) - 1
    share = pole - count * j
    require(2 * spread <= share, "the spread is too large")
    powers = {j: count - share + spread, j + 1: share - 2 * spread, j + 2: spread}
    return {size: power for size, power in powers.items() if size and power}


def minors(
    goal: Goal, vectors: Sequence[Sequence[int]], value: str, chosen: Sequence[Minor], spread: str = "0"
) -> Inference:
    """Bound ‖a₁V, …, a_M V‖, for vectors aₖ near 0, through the norms Dⱼ of the j × j minors of V.

    V has singular values σⱼ ≍ Dⱼ/Dⱼ₋₁, and the norm is below t on a volume ≲ ∏ min(1, t/σⱼ)^M of the aₖ.
    Write the pole that is aimed at as c = Mj + s with 0 < s ≤ M, and let F = Dⱼ^(M−s)·Dⱼ₊₁^s. That volume is
    at most min(1, t^c/F), which settles the case that F has λ < 1. Its Mellin transform at c − ε is
    ≲ σⱼ₊₁^ε/F ≲ F^(ε/c − 1), with a further 1/ε if s = M, which settles the others. Fewer minors only make
    F smaller, and the other factors of f count as a scalar factor of V.

    The further factor is also ≲ 1 + log(σⱼ₊₁/σⱼ₊₂), which any power of that ratio absorbs. So it is gone if F
    is multiplied by (σⱼ₊₂/σⱼ₊₁)^δ = (Dⱼ·Dⱼ₊₂/Dⱼ₊₁²)^δ, for a `spread` δ > 0.
    """
    linear = frozenset(goal.chosen(x for vector in vectors for x in vector))
    ideals = [f for f in goal.factors if linear & variables(f.generators)]
    require(
        len(ideals) == 1 and ideals[0].power > 0 and not ideals[0].weight, "no one ideal holds the vectors"
    )
    others = [f for f in goal.factors if f is not ideals[0]]
    tame = all(f.power >= 0 and f.weight >= 0 for f in others)
    require(goal.points.real and not goal.opaque and tame, "a factor may be unbounded")
    rest = replace(goal, factors=tuple(others), inside=())
    require(linear <= goal.local and linear.isdisjoint(variables(rest.polys)), "a vector occurs elsewhere")
    require(len({len(vector) for vector in vectors}) == 1, "the vectors differ in length")
    matrix, count = columns(ideals[0].generators, vectors), len(vectors)
    require(pole := number(value) * ideals[0].power, "the value is 0")
    powers = exponents(count, pole, number(spread))
    found: dict[int, list[Poly]] = {size: [] for size in powers}
    for rows, places in chosen:
        require(len(whole(rows)) == len(whole(places)), "a minor is not square")
        found[len(rows)].append(determinant([[matrix[p][r] for p in places] for r in rows]))
    require(all(map(any, found.values())), "the minors vanish")
    aim, critical = number(value), pole % count == 0 and not number(spread)
    factors = [f._replace(power=f.power * aim) for f in others]
    factors += [Factor(tuple(found[size]), k) for size, k in powers.items()]

    def lower(pairs: Sequence[Pair]) -> Pair:
        (pair,) = pairs
        if pair.value < 1:
            return pair._replace(value=Fraction(pair.value) * aim)
        return Pair(aim, pair.minus_theta - critical) if pair.value == 1 else Pair(aim)

    return Inference([lambda: replace(rest, factors=tuple(factors))], lower, lambda _: INFINITE)
