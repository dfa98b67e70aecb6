"""Matrices of low rank: topic models, non-negative factorisation, and determinantal ideals."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import comb, factorial
from typing import Any

from verify.families.base import Member, limit_size
from verify.families.known import Known
from verify.families.linear import product_pair
from verify.families.parameters import choice, require, whole
from verify.families.stated import Stated, indexed, named_rows, scattered, shares
from zeta import Problem


@dataclass(frozen=True, kw_only=True)
class TopicModel(Stated):
    """Document j has topic k with probability b_jk, and topic k has word i with probability a_ki.

    The region is a product of simplices. λ and θ are from Hayashi (second-hand).
    """

    M: int = whole("words", 2)
    N: int = whole("documents")
    H: int = whole("the model's topics")
    r: int = whole("true topics", default=1)

    def __post_init__(self) -> None:
        most = min(self.M, self.N, self.H)
        require(self.r <= most, f"r must be from 1 to min(M, N, H) = {most}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.H * (self.M - 1) + self.N * (self.H - 1)

    def simplices(self) -> list[list[str]]:
        topics = [indexed(row, self.M) for row in indexed("a", self.H)]
        return topics + [indexed(row, self.H) for row in indexed("b", self.N)]

    def truth(self) -> dict[str, Fraction]:
        topics, spare = list(map(shares, _dominant(self.r, self.M))), self.H - self.r
        documents = [[*shares(row), *[Fraction(0)] * spare] for row in _dominant(self.N, self.r)]
        return named_rows("a", topics + topics[:1] * spare) | named_rows("b", documents)

    def statement(self) -> dict[str, Any]:
        # Every probability is positive in truth, so the Kullback function is like their squared error.
        limit_size(4 * self.M * self.N * (self.H + self.M))
        return {"mean": f"matrix(b, {self.N}, {self.H})*matrix(a, {self.H}, {self.M})"}

    def answer(self) -> Known:
        value, theta = product_pair((self.N - 1, self.H - 1, self.M - 1), self.r - 1)
        source = "Hayashi, as in his code for arXiv 2008.01304, second-hand"
        return Known(value + Fraction(self.M - 1, 2), theta, "=", source, "the global value, for flat priors")


def _dominant(rows: int, columns: int) -> list[list[Fraction]]:
    """Return a positive matrix that has full rank, since its diagonal outweighs the rest."""
    return [
        [Fraction(1, 2) * (i == j) + x / (2 * columns) for j, x in enumerate(scattered(columns, i))]
        for i in range(rows)
    ]


@dataclass(frozen=True, kw_only=True)
class NonNegative(Stated):
    """‖BA − C‖² with entries from 0 to 2, where C is the product of positive factors of rank r.

    The closed form is Hayashi's bound (second-hand). It is exact for r = 0 and for H = 1 (derived).
    """

    M: int = whole("rows")
    N: int = whole("columns")
    H: int = whole("the model's inner size")
    r: int = whole("the true inner size", 0, default=0)

    def __post_init__(self) -> None:
        most = min(self.M, self.N, self.H)
        require(self.r <= most, f"r must be from 0 to min(M, N, H) = {most}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.H * (self.M + self.N)

    def truth(self) -> dict[str, Fraction]:
        spare = [Fraction(0)] * (self.H - self.r)
        A, B = _dominant(self.r, self.N), [row + spare for row in _dominant(self.M, self.r)]
        return named_rows("a", A + [[zero] * self.N for zero in spare]) | named_rows("b", B)

    def statement(self) -> dict[str, Any]:
        limit_size(4 * self.M * self.N * self.H)
        mean = f"matrix(b, {self.M}, {self.H})*matrix(a, {self.H}, {self.N})"
        return {"mean": mean, "box": dict.fromkeys("ab", (0, 2))}

    def answer(self) -> Known:
        M, N, H, r = self.M, self.N, self.H, self.r
        value = Fraction((H - r) * min(M, N) + r * (M + N - 2) + r % 2, 2)
        hypotheses = "the global value, for a positive truth and a flat prior"
        if r == 0:
            source = "derived: no terms can cancel, so each of the H products counts by itself"
            return Known(value, 1 + H * (M == N), "=", source, "the global value, for a flat prior")
        if H == 1:
            return Known(value, 1, "=", "derived: half the dimension of the matrices of rank 1", hypotheses)
        return Known(value, None, "<=", "Hayashi, as in his code, second-hand", hypotheses)


@dataclass(frozen=True, kw_only=True)
class Determinantal(Member):
    """At the origin, λ = min (m−i)(n−i)/(2(r−i)) over 0 ≤ i < r, and θ counts the ties (derived)."""

    m: int = whole("rows")
    n: int = whole("columns")
    r: int = whole("the size of the minors")
    field: str = choice("the field", "real", "complex")

    def __post_init__(self) -> None:
        most = min(self.m, self.n)
        require(self.r <= most, f"r must be from 1 to min(m, n) = {most}, not {self.r}")

    @property
    def dimension(self) -> int:
        return self.m * self.n

    def problem(self) -> Problem:
        limit_size(2 * comb(self.m, self.r) * comb(self.n, self.r) * factorial(self.r))
        return Problem(ideal=f"minors(matrix(x, {self.m}, {self.n}), {self.r})", field=self.field)

    def answer(self) -> Known:
        # Blowing up the origin gives the pole mn/2r, and leaves the minors of a Schur complement, with m, n
        # and r one less each. Over either field the divisors all meet, so θ counts the ties.
        poles = [Fraction((self.m - i) * (self.n - i), 2 * (self.r - i)) for i in range(self.r)]
        source = "derived; over ℂ, λ is that in Macaulay2's MultiplierIdeals, second-hand"
        return Known(
            min(poles), poles.count(min(poles)), "=", source, "the value at the origin, and the global one"
        )

    def answer_at(self, point: Mapping[str, Fraction]) -> Known | None:
        return None if any(point.values()) else self.answer()
