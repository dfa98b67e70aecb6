"""What a closed form says about (λ, θ)."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

AOYAGI_2019 = (
    "Aoyagi (2019), Learning coefficient of Vandermonde matrix-type singularities in model selection"
)


@dataclass(frozen=True)
class Known:
    """λ stands in `relation` to `value`. θ is None where it is unknown, and always for a bound.

    `lower` accompanies an upper bound where λ is bounded from below too.
    """

    value: Fraction
    theta: int | None = None
    relation: Literal["=", "<=", ">="] = "="
    source: str = ""
    hypotheses: str = ""
    lower: Fraction | None = None

    @property
    def exact(self) -> bool:
        return self.relation == "="

    def __str__(self) -> str:
        if self.exact:
            return f"λ = {self.value}, " + ("θ unknown" if self.theta is None else f"θ = {self.theta}")
        floor = "" if self.lower is None else f"{self.lower} ≤ "
        return f"{floor}λ {'≤' if self.relation == '<=' else '≥'} {self.value} (a bound)"

    def to_dict(self) -> dict[str, Any]:
        return {
            "lambda": str(self.value),
            "theta": self.theta,
            "relation": self.relation,
            "lower": None if self.lower is None else str(self.lower),
            "source": self.source,
            "hypotheses": self.hypotheses,
        }


@dataclass(frozen=True)
class Bracket:
    """lower ≤ λ ≤ upper: the form in which partly known pieces are combined. θ needs the ends to meet."""

    lower: Fraction
    upper: Fraction
    theta: int | None = None

    @classmethod
    def exactly(cls, value: Fraction | int, theta: int | None = 1) -> Bracket:
        return cls(Fraction(value), Fraction(value), theta)

    def __add__(self, other: Bracket) -> Bracket:
        """The sum of non-negative parts in disjoint variables."""
        theta = self.theta and other.theta and self.theta + other.theta - 1
        return Bracket(self.lower + other.lower, self.upper + other.upper, theta)

    def known(self, source: str, hypotheses: str) -> Known:
        if self.lower == self.upper:
            return Known(self.upper, self.theta, "=", source, hypotheses)
        return Known(self.upper, None, "<=", source, hypotheses, self.lower)


def deepest(brackets: Iterable[Bracket]) -> Bracket:
    """Return the value on a union of regions: the least λ, and the largest θ that goes with it."""
    parts = list(brackets)
    lower, upper = min(part.lower for part in parts), min(part.upper for part in parts)
    orders = [part.theta or 0 for part in parts if part.lower == lower]
    return Bracket(lower, upper, max(orders) if lower == upper and all(orders) else None)
