"""Finding the directions along which a model's symmetries move the point.

A symmetry, such as a change of basis in a hidden layer, carries the point along a set on which the residuals
look the same. Holding one variable still for each such direction leaves (λ, θ) as it is. The direction lies
in the kernel of the Jacobian at every nearby point, and so in the limit of those kernels from every side,
whereas the other parts of a kernel turn with the side from which the point is approached.

Floats cannot take that limit. They lose terms of high degree unless the distance is large, and at a large
distance the kernels of an ill-conditioned point have turned so far that a variable of the core is held still.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np
from flint import ctx, fmpz

from zeta.formula.balls import BALLS, Ball
from zeta.formula.calculus import jacobian
from zeta.formula.expression import Expr, symbols
from zeta.machine.codes import Floats
from zeta.split.elimination import Echelon, Grid, Imprecise, sparse_pivot
from zeta.split.expansion import CHECKED_DEGREE, whole_degree
from zeta.split.germ import Germ, Point

# A variable is held still only if the symmetries move it by this share of their length, or more. Rounding
# could pass for that only beside columns whose least singular value is below its square.
_INDEPENDENT = 1e-5
_MOST_SIDES = 12
# At this distance even the terms of degree 40 add to the Jacobian's rank.
_FAR = Fraction(1, 2**9)


class _NearbyGrid(Grid):
    """Beside the point every power of the distance occurs, so no gap lies between zero and the rest. Rounding
    that passes for a number can only hide a symmetry."""

    def of(self, value: Ball) -> Any:
        # FLINT multiplies numbers of this length several times faster than Python does.
        return fmpz(super().of(value))

    def is_zero(self, value: int) -> bool:
        return 2 * value.bit_length() <= self.bits


def _row_space(formulas: Sequence[Expr], point: Point, fine: Grid, coarse: Grid) -> Iterator[dict[str, int]]:
    """Yield rows of size about 1 that span the gradients, however small the terms that they come from."""
    with ctx.workprec(fine.bits + 64):
        slopes = jacobian(formulas, point, BALLS)
    if not all(value.is_finite() for row in slopes for value in row.values()):
        raise Imprecise
    rows = [fine.cleaned((name, fine.of(value)) for name, value in row.items()) for row in slopes]
    echelon, uses = Echelon[str](fine), Counter(name for row in rows for name in row)
    for given in rows:
        if row := echelon.add(given, sparse_pivot(given, uses)):
            largest = max(map(abs, row.values()))
            yield coarse.cleaned(
                (name, int((value << coarse.bits) // largest)) for name, value in row.items()
            )


def _first_independent(basis: Floats) -> list[int]:
    """Return the first columns that span the rest. Taking them in order keeps the rows and columns of a
    matrix of weights together, and the core is then a polynomial."""
    rest, chosen = basis.copy(), list[int]()
    for j in range(basis.shape[1]):
        if len(chosen) < len(basis) and (length := np.linalg.norm(rest[:, j])) > _INDEPENDENT:
            chosen.append(j)
            rest -= np.outer(rest[:, j] / length, rest[:, j] @ rest / length)
    return chosen if np.linalg.matrix_rank(basis[:, chosen], _INDEPENDENT**2) == len(chosen) else []


def _kernel(limits: Echelon[str], loose: Mapping[str, Any], grid: Grid) -> dict[str, Any]:
    """Extend values of the variables that are no pivots, or arrays of them, to vectors of the kernel."""

    def combine(terms: list[tuple[int, Any]]) -> Any:
        return sum(vector * multiple for multiple, vector in terms) >> grid.bits

    return limits.solve([0] * len(limits.index), combine, loose)


def _symmetries(formulas: Sequence[Expr], germ: Germ, bits: int) -> Floats | None:
    """Return rows that span the directions, or None if there are none or they do not settle."""
    # The coarse grid takes the distance for zero, with a sixteenth of the bits to spare.
    distance, coarse = Fraction(1, 1 << bits // 4), Grid(3 * bits // 8)
    limits, generator = Echelon[str](coarse), np.random.default_rng(0)

    def drawn(names: Iterable[str]) -> dict[str, int]:
        return {name: int(generator.integers(-(2**16), 2**16)) * coarse.one >> 16 for name in names}

    def rows(side: Mapping[str, int], length: Fraction, degree: int) -> list[dict[str, int]]:
        # A term of degree k gives a row of about the distance to the power k − 1.
        nearby = {name: x + length * coarse.fraction(side[name]) for name, x in germ.point.items()}
        return list(_row_space(formulas, nearby, _NearbyGrid((degree + 1) * bits // 2), coarse))

    for name in symbols(germ.measure):
        limits.add({name: coarse.one}, min)
    degree, steady = whole_degree(germ), 0
    general_rank = len(rows(drawn(germ.point), _FAR, degree))
    for _ in range(_MOST_SIDES):
        if not (loose := [name for name in germ.point if name not in limits.index]):
            return None
        if steady == 2:
            units = np.eye(len(loose), dtype=object) * coarse.one
            columns = _kernel(limits, dict(zip(loose, units, strict=True)), coarse)
            return np.array([(columns[name] + 0 * units[0]) / coarse.one for name in germ.point], float).T
        # A direction that only looks redundant from general sides fails on an approach along itself.
        side = _kernel(limits, drawn(loose), coarse) if steady else drawn(germ.point)
        known, found = len(limits.index), rows(side, distance, degree)
        if not steady and len(found) < general_rank and degree < CHECKED_DEGREE:
            # Cancellation has hidden a term of higher degree than the formulas show.
            found = rows(side, distance, degree := CHECKED_DEGREE)
        for row in found:
            limits.add(row, sparse_pivot(row, Counter()))
        steady = steady + 1 if len(limits.index) == known else 0
    return None


def redundant_variables(formulas: Sequence[Expr], germ: Germ, grid: Grid) -> frozenset[str]:
    """Return free variables that symmetries of the formulas can hold still."""
    with suppress(Imprecise):
        if (basis := _symmetries(formulas, germ, grid.bits)) is not None:
            names = list(germ.point)
            return frozenset(names[j] for j in _first_independent(np.linalg.qr(basis.T)[0].T))
    return frozenset()
