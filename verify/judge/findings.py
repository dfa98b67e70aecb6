"""What one witness says of (λ, θ), and whether a claim holds in its light."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from verify.claims.claim import Claim
from zeta import Estimate

PROOF, CLOSED_FORM, NUMERIC = BASES = ("proof", "closed form", "numeric")

Real: TypeAlias = Fraction | float


@dataclass(frozen=True)
class Finding:
    """low ≤ λ ≤ high, and θ is among `thetas`, unless there are none.

    For the engine these ends hold at 99%, and a claim is excluded only beyond a further `guard`. In the
    same way, the `unlikely` orders are neither supported nor excluded.
    """

    basis: str
    low: Real
    high: Real
    thetas: tuple[int, ...] = ()
    guard: float = 0
    unlikely: tuple[int, ...] = ()

    @classmethod
    def of_closed_form(cls, known: Mapping[str, Any]) -> Finding:
        value = Fraction(known["lambda"])
        low = Fraction(known["lower"] or 0) if known["relation"] == "<=" else value
        high = math.inf if known["relation"] == ">=" else value
        return cls(CLOSED_FORM, low, high, (known["theta"],) * bool(known["theta"]))

    @classmethod
    def of_proof(cls, bounds: Mapping[str, Any] | None) -> Finding | None:
        if not bounds or not (bounds["lower"] or bounds["upper"]):
            return None
        high = Fraction(bounds["upper"]) if bounds["upper"] else math.inf
        least, greatest = bounds["theta_range"] or (1, 0)
        return cls(PROOF, Fraction(bounds["lower"] or 0), high, tuple(range(least, greatest + 1)))

    @classmethod
    def of_run(cls, run: Estimate | None, risk: float = 0.01) -> Finding | None:
        """An unresolved run finds nothing: what left it unresolved may also have moved its interval."""
        if not (run and run.resolved and run.interval and (wide := run.interval_at(1 - risk))):
            return None
        thetas = (run.theta,) if run.theta else run.theta_candidates
        unlikely = tuple(theta for theta in run.theta_candidates if theta not in thetas)
        guard = (wide.width - run.interval.width) / 2
        return cls(NUMERIC, run.interval.low, run.interval.high, thetas, guard, unlikely)

    @property
    def pins(self) -> bool:
        """Whether this gives the value, rather than bounds on it."""
        return self.basis == NUMERIC or self.low == self.high

    def meets(self, low: Real, high: Real) -> bool:
        return low <= self.high and self.low <= high

    def excludes(self, low: Real, high: Real) -> bool:
        return high < self.low - self.guard or self.high + self.guard < low

    def contradicts(self, other: Finding) -> bool:
        if self.excludes(other.low - other.guard, other.high + other.guard):
            return True
        return bool(
            self.thetas
            and other.thetas
            and not {*self.thetas, *self.unlikely} & {*other.thetas, *other.unlikely}
        )

    def __str__(self) -> str:
        order = ", θ = " + " or ".join(map(str, self.thetas)) if self.thetas else ""
        if len(self.thetas) > 3:
            order = f", θ from {min(self.thetas)} to {max(self.thetas)}"
        if self.basis == NUMERIC:
            return f"λ = {plus_minus(float(self.low), float(self.high))}{order}"
        if self.pins:
            return f"λ = {self.low}{order}"
        if self.high == math.inf:
            return f"λ ≥ {self.low}"
        return f"{self.low} ≤ λ ≤ {self.high}" if self.low else f"λ ≤ {self.high}"


class Opinion(NamedTuple):
    """Whether the claim's λ and θ hold (None if the finding cannot tell), and how close a bound is."""

    value: bool | None
    order: bool | None
    tightness: str | None = None

    @property
    def refutes(self) -> bool:
        return self.value is False or self.order is False


def opinion(claim: Claim, finding: Finding) -> Opinion:
    value = claim.value
    low = -math.inf if claim.relation == "<=" else value.low
    high = math.inf if claim.relation == ">=" else value.high
    holds: bool | None = None
    if finding.excludes(low, high):
        holds = False
    elif finding.meets(low, high) if finding.pins else low <= finding.low and finding.high <= high:
        holds = True
    if claim.relation == "=":
        votes = [theta == claim.theta for theta in finding.thetas] + [True] * (
            claim.theta in finding.unlikely
        )
        return Opinion(holds, claim.theta is None or _unanimous(votes))
    if not holds:
        return Opinion(holds, None)
    if finding.excludes(value.low, value.high):
        return Opinion(True, True, "slack")
    tightness = "tight" if finding.pins else None
    if claim.theta is None or (claim.relation == "<=" and claim.theta <= 1):
        return Opinion(True, True, tightness)
    # Pairs are ordered by λ, and then by θ reversed, so θ matters only at a tie, which needs a proof.
    sign = 1 if claim.relation == "<=" else -1
    order = _unanimous([sign * (theta - claim.theta) >= 0 for theta in finding.thetas])
    certain_tie = finding.basis != NUMERIC and not value.margin
    return Opinion(True, order if order or certain_tie else None, tightness)


def _unanimous(votes: list[bool]) -> bool | None:
    return votes[0] if len(set(votes)) == 1 else None


def plus_minus(low: float, high: float) -> str:
    """Write an interval with the digits that it has earned."""
    half = (high - low) / 2
    digits = min(max(1 - math.floor(math.log10(half)), 0), 12) if half > 0 else 12
    return f"{low + half:.{digits}f} ± {half:.{digits}f}"


def simple_fractions(low: Real, high: Real, count: int) -> list[Fraction]:
    """Return the fractions of least denominator in an interval."""
    found: dict[Fraction, None] = {}
    for denominator in range(1, 2000):
        first = max(math.ceil(low * denominator), 1)
        for numerator in range(first, min(math.floor(high * denominator) + 1, first + count)):
            found[Fraction(numerator, denominator)] = None
        if len(found) >= count:
            break
    return list(found)[:count]
