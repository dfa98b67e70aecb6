"""Families whose values follow from a rule or two."""

# ruff: noqa: RUF009 (the calls that declare parameters return dataclass fields)

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import zip_longest
from operator import mul

from verify.families.base import Member, vector_of
from verify.families.known import Known
from verify.families.linear import rank
from verify.families.parameters import Matrix, matrix, rationals, require, whole, wholes
from zeta import Expr, Problem
from zeta.formula.expression import add, call, multiply

MAX_HYPERPLANES = 12
_ORIGIN = "the value at the origin, which is also the global one"


def _modulus(base: Expr, exponent: Fraction | int) -> Expr:
    return (base if exponent % 2 == 0 else call("abs", base)) ** exponent


class _AtOrigin(Member):
    def answer_at(self, point: Mapping[str, Fraction]) -> Known | None:
        return None if any(point.values()) else self.answer()


@dataclass(frozen=True, kw_only=True)
class _Powers(_AtOrigin):
    k: tuple[int, ...] = wholes("the exponents")
    h: tuple[Fraction, ...] = rationals("the exponents of the prior Π|w_i|^h_i (default: all 0)", -1, ())

    def __post_init__(self) -> None:
        require(len(self.h) in (0, len(self.k)), f"h must have {len(self.k)} entries, as k has")

    @property
    def dimension(self) -> int:
        return len(self.k)

    @property
    def poles(self) -> list[Fraction]:
        return [(h + 1) / k for h, k in zip_longest(self.h, self.k, fillvalue=Fraction(0))]

    @property
    def prior(self) -> Expr | None:
        return multiply(*map(_modulus, vector_of("w", len(self.k)), self.h)) if any(self.h) else None


class Monomial(_Powers):
    """At the origin, λ = min (h_i+1)/k_i, and θ counts the ties (derived)."""

    def problem(self) -> Problem:
        return Problem(multiply(*map(pow, vector_of("w", len(self.k)), self.k)), prior=self.prior)

    def answer(self) -> Known:
        least = min(self.poles)
        return Known(least, self.poles.count(least), "=", "derived: ζ(z) ∝ Π 1/(k_i z + h_i + 1)", _ORIGIN)


class PowerSum(_Powers):
    """At the origin, λ = Σ (h_i+1)/k_i and θ = 1 (derived)."""

    def problem(self) -> Problem:
        return Problem(add(*map(_modulus, vector_of("w", len(self.k)), self.k)), prior=self.prior)

    def answer(self) -> Known:
        return Known(Fraction(sum(self.poles)), 1, "=", "derived: V(t) is a power of t, by scaling", _ORIGIN)


@dataclass(frozen=True, kw_only=True)
class Regular(_AtOrigin):
    """At the origin, λ = d/2 and θ = 1 (derived)."""

    d: int = whole("parameters")

    @property
    def dimension(self) -> int:
        return self.d

    def problem(self) -> Problem:
        return Problem(ideal=vector_of("w", self.d))

    def answer(self) -> Known:
        return Known(Fraction(self.d, 2), 1, "=", "derived: V(t) is the volume of a ball", _ORIGIN)


@dataclass(frozen=True, kw_only=True)
class Arrangement(_AtOrigin):
    """At the origin, λ and θ are known for up to 12 hyperplanes, from Kosta and Windisch (second-hand)."""

    normals: Matrix = matrix("one row of coefficients for each linear form")
    s: tuple[int, ...] = wholes("the exponent of each form (default: all 1)", ())

    def __post_init__(self) -> None:
        count = len(self.normals)
        require(count <= MAX_HYPERPLANES, f"normals must have from 1 to {MAX_HYPERPLANES} rows, not {count}")
        fit = all(len(row) == self.dimension and any(row) for row in self.normals)
        require(fit, "the rows of normals must be of one length, and none may be zero")
        require(len(self.s) in (0, count), f"s must have {count} entries, one for each row of normals")

    @property
    def dimension(self) -> int:
        return len(self.normals[0])

    @property
    def powers(self) -> tuple[int, ...]:
        return self.s or (1,) * len(self.normals)

    def problem(self) -> Problem:
        w = vector_of("w", self.dimension)
        forms = [add(*map(multiply, row, w)) for row in self.normals]
        return Problem(multiply(*map(pow, forms, self.powers)), variables=[entry.name for entry in w])

    def answer(self) -> Known:
        every = range(len(self.normals))
        # Rows of the Gram matrix have the rank of the normals themselves, and are short.
        gram = [tuple(Fraction(sum(map(mul, u, v))) for v in self.normals) for u in self.normals]
        codimension = cache(lambda forms: rank([gram[j] for j in forms]))
        # An intersection is named by all the forms that vanish on it.
        level: set[frozenset[int]] = {frozenset()}
        ratios: dict[frozenset[int], Fraction] = {}
        while level:
            grown = {flat | {j} for flat in level for j in every if j not in flat}
            level = {
                frozenset(j for j in every if codimension(cut | {j}) == codimension(cut)) for cut in grown
            }
            ratios |= {flat: Fraction(codimension(flat), sum(self.powers[j] for j in flat)) for flat in level}
        least = min(ratios.values())
        chains: dict[frozenset[int], int] = {}
        for flat in (flat for flat, ratio in ratios.items() if ratio == least):
            chains[flat] = 1 + max((length for inner, length in chains.items() if inner < flat), default=0)
        return Known(least, max(chains.values()), "=", "Kosta and Windisch, second-hand", _ORIGIN)
