"""A derivation of two bounds that has been checked, as JSON and for people."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from verify.exact.kernel.checker import TRIVIAL, confirm
from verify.exact.kernel.goal import Pair
from verify.exact.kernel.polynomial import UnprovedError
from verify.exact.prose import Latex, Prose
from zeta.errors import InputError
from zeta.problem import Problem

FORMAT_VERSION = 1


class CertificateError(InputError):
    """A certificate does not prove what it states."""


class Certificate:
    """The steps for the "lower" and the "upper" bound of a problem. Making one checks every step."""

    def __init__(self, problem: Problem, steps: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
        self.problem, self.steps = problem, steps
        try:
            self.lines = {side: confirm(problem, steps[side], side) for side in TRIVIAL}
        except UnprovedError as error:
            raise CertificateError(str(error)) from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Certificate) and (self.problem, self.steps) == (other.problem, other.steps)

    def __hash__(self) -> int:
        return hash(self.problem)

    def __repr__(self) -> str:
        return f"<Certificate of {sum(map(len, self.steps.values()))} steps>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Certificate, (self.problem, self.steps)

    def bound(self, side: str) -> Pair:
        return self.lines[side][0].bound if self.lines[side] else TRIVIAL[side]

    def _claim(self, side: str) -> dict[str, Any]:
        return {"lambda": str(self.bound(side).value), "theta": self.bound(side).theta}

    def to_dict(self) -> dict[str, Any]:
        sides = {side: self._claim(side) | {"steps": list(self.steps[side])} for side in TRIVIAL}
        return {"format_version": FORMAT_VERSION, "problem": self.problem.to_dict(), **sides}

    @classmethod
    def from_dict(cls, record: Any) -> Certificate:
        """Check a stored certificate, and raise `CertificateError` unless it proves just what it states."""
        if not isinstance(record, Mapping) or not all(
            isinstance(record.get(k), Mapping) for k in ("problem", *TRIVIAL)
        ):
            raise InputError("a certificate needs the keys problem, lower and upper, each a table")
        if record.get("format_version") != FORMAT_VERSION:
            raise InputError(
                f"this release cannot read a certificate in format {record.get('format_version')!r}"
            )
        if not all(isinstance(record[side].get("steps"), list) for side in TRIVIAL):
            raise InputError("each bound of a certificate needs a list of steps")
        certificate = cls(
            Problem.from_dict(record["problem"]), {side: record[side]["steps"] for side in TRIVIAL}
        )
        for side in TRIVIAL:
            for key, value in certificate._claim(side).items():
                if (stated := record[side].get(key)) != value:
                    raise CertificateError(
                        f"the {side} bound states {key} = {stated}, but its steps give {value}"
                    )
        return certificate

    def text(self, limit: int | None = None) -> str:
        """Return the derivation, with at most `limit` steps of each bound."""
        return Prose().derivation(self.lines, limit)

    def latex(self, limit: int | None = None) -> str:
        """Return the derivation as lines of LaTeX, each to be set in math mode."""
        return Latex().derivation(self.lines, limit)
