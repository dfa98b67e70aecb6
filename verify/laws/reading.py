"""What an estimator said, in the one form that the laws judge."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from zeta import Estimate

DEFAULT_TOLERANCE = 0.02
_ROUNDING = 1e-9

Estimator: TypeAlias = Callable[..., Any]
"""Takes a `zeta.Problem`, and `rng=` if it names that. Gives a number, a `zeta.Estimate` or None."""


@dataclass(frozen=True)
class Reading:
    """λ lies from `low` to `high`. `stated` says that these are the estimator's own interval."""

    low: float
    high: float
    theta: int | None = None
    fraction: Fraction | None = None
    stated: bool = False

    @classmethod
    def of(cls, result: Any, tolerance: float | None) -> "Reading | None":
        """Read a result, or return None if it is unresolved.

        `tolerance` is the least half-width, relative to λ. If it is None, an interval is taken as it is and a
        bare number gets `DEFAULT_TOLERANCE`.
        """
        estimate = result if isinstance(result, Estimate) else Estimate("resolved", result)
        if not estimate.resolved or estimate.value is None:
            return None
        value, interval = float(estimate.value), estimate.interval
        if tolerance is None:
            tolerance = 0 if interval else DEFAULT_TOLERANCE
        slack = abs(value) * max(tolerance, _ROUNDING)
        low, high = value - slack, value + slack
        if interval:
            low, high = min(low, interval.low), max(high, interval.high)
        return cls(low, high, estimate.theta, estimate.fraction, interval is not None)

    @property
    def finite(self) -> bool:
        return math.isfinite(self.low + self.high)

    @property
    def centre(self) -> float:
        return (self.low + self.high) / 2

    def overlaps(self, other: "Reading") -> bool:
        return self.low <= other.high and other.low <= self.high

    def __str__(self) -> str:
        exact = self.low == self.high and self.fraction is not None
        text = str(self.fraction) if exact else f"{self.centre:.5g} ± {(self.high - self.low) / 2:.2g}"
        if self.fraction is not None and not exact:
            text += f" (given as {self.fraction})"
        return text if self.theta is None else f"{text}, θ = {self.theta}"


def _total(orders: Sequence[int | None], less: int = 0) -> int | None:
    return sum(filter(None, orders)) - less if all(orders) else None


def sum_rule(parts: Sequence[Reading]) -> Reading:
    theta = _total([part.theta for part in parts], len(parts) - 1)
    return Reading(sum(part.low for part in parts), sum(part.high for part in parts), theta)


def least_rule(parts: Sequence[Reading]) -> Reading:
    """A union of regions, or a product without a tie. θ is kept if all that may be least have it."""
    high = min(part.high for part in parts)
    orders = {part.theta for part in parts if part.low <= high}
    return Reading(min(part.low for part in parts), high, orders.pop() if len(orders) == 1 else None)


def tied_rule(parts: Sequence[Reading]) -> Reading:
    """A product of parts that are known to have one λ."""
    least = least_rule(parts)
    return Reading(least.low, least.high, _total([part.theta for part in parts]))
