"""Proved bounds on λ and θ, with certificates."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from zeta.problem import Problem

QUICK = 150_000


@dataclass(frozen=True)
class Certificate:
    def to_dict(self) -> dict[str, Any]:
        return {}

    def text(self, limit: int | None = None) -> str:
        return ""

    def latex(self, limit: int | None = None) -> str:
        return ""


@dataclass(frozen=True)
class Bounds:
    lower: Fraction | None = None
    upper: Fraction | None = None
    theta: int | None = None
    certificate: Certificate = Certificate()
    reason: str = "no rule applies"
    timed_out: bool = False

    def to_dict(self) -> dict[str, Any]:
        lower, upper = (None if end is None else str(end) for end in (self.lower, self.upper))
        certificate = self.certificate.to_dict()
        return {"lower": lower, "upper": upper, "theta": self.theta, "certificate": certificate}


def prove(problem: Problem, *, timeout: float | None = None, work: int | None = QUICK) -> Bounds:
    """Return what can be proved within `work` deterministic units and `timeout` seconds."""
    return Bounds()
