"""What a diagnosis found, as data and in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from zeta.formula.printing import number_text

FORMAT_VERSION = 1
DEGENERATE, NOT_ALONE = "the Hessian is degenerate", "the optimum is not a single point"
_SHOWN = 8

Coordinates: TypeAlias = Mapping[str, Fraction | float]


def _number(value: Fraction | float | None) -> str:
    if value is None:
        return "unresolved (not 0)"
    if isinstance(value, float):
        return f"{value:.6g}"
    short = value.denominator == 1 or max(abs(value.numerator), value.denominator) < 10**5
    return number_text(value) if short else f"{Decimal(value.numerator) / value.denominator:.6g}"


def _some(items: list[str], separator: str = ", ") -> str:
    more = [f"… ({len(items)} in all)"] if len(items) > _SHOWN else []
    return separator.join(items[:_SHOWN] + more)


def _place(point: Coordinates) -> str:
    moved = [f"{name}={_number(value)}" for name, value in point.items() if value]
    return _some(moved) + (", the rest 0" if len(moved) < len(point) else "") if moved else "the origin"


def _direction(vector: Coordinates) -> str:
    terms = [{"1": "", "-1": "-"}.get(text := _number(x), f"{text}·") + name for name, x in vector.items()]
    return _some(terms, " + ").replace("+ -", "- ")


def _json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _json(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return list(map(_json, value))
    return str(value) if isinstance(value, Fraction) else value


@dataclass(frozen=True)
class Diagnosis:
    """Regular means that the optimum is a single point, and that the Hessian is positive definite there.

    Wherever a field is None, the question is undecided or does not arise.

    Attributes
    ----------
    point
        The point examined: the problem's own, or the optimum of lowest rank that was found in its box.
    hessian, rank, eigenvalues, null_directions
        The Hessian of f, as its non-zero entries by row and column. It is the Fisher matrix if f is a
        Kullback function.
    exact
        Whether the rank and null directions come from rational arithmetic.
    single_point
        Whether no other optimum lies near the point, or, for a box, in the box.
    witness
        Another optimum, or a lower point if this is no minimum.
    proved
        Whether `minimum` and `single_point` follow from an argument. Otherwise they rest on a search.
    lower, upper, theta
        Inclusive bounds on λ, and θ where they meet.
    """

    problem: Mapping[str, Any] = field(repr=False)
    dimension: int
    regular: bool | None = None
    rank: int | None = None
    exact: bool = False
    point: Coordinates | None = None
    minimum: bool | None = None
    hessian: Mapping[str, Coordinates] = field(default_factory=dict, repr=False)
    eigenvalues: tuple[float | None, ...] = ()
    null_directions: tuple[Coordinates, ...] = ()
    single_point: bool | None = None
    witness: Coordinates | None = None
    proved: bool = False
    lower: Fraction | None = None
    upper: Fraction | None = None
    theta: int | None = None
    reason: str | None = None
    notes: tuple[str, ...] = ()

    @property
    def status(self) -> str:
        words = {True: "regular", False: "singular", None: "undecided"}
        return "no minimum" if self.minimum is False else words[self.regular]

    @property
    def ways(self) -> tuple[str, ...]:
        """Which of the two conditions of regularity fail at a minimum."""
        failing = {DEGENERATE: bool(self.null_directions), NOT_ALONE: self.single_point is False}
        return tuple(way for way, fails in failing.items() if fails and self.minimum)

    @property
    def natural_gradient(self) -> bool | None:
        """Whether G⁻¹ exists at this optimum, and with it the natural gradient and the Cramér–Rao bound."""
        return self.rank == self.dimension if self.minimum else None

    def matrix(self) -> NDArray[np.float64]:
        """Return the Hessian as an array, in the order of the problem's variables."""
        return np.array([[row.get(name, 0) for name in self.hessian] for row in self.hessian.values()], float)

    def null_text(self) -> str:
        return _some(list(map(_direction, self.null_directions)), "; ")

    def headline(self) -> str:
        regular = "a single optimum, with a positive definite Hessian" + (
            "" if self.proved else " (numeric evidence)"
        )
        return self.reason or ", and ".join(self.ways) or regular

    def bounds(self) -> str:
        if self.theta:
            return f"λ = {self.lower}, θ = {self.theta}"
        below, above = f"{self.lower} ≤ " if self.lower else "", f" ≤ {self.upper}" if self.upper else ""
        return f"{below}λ{above}" if below or above else ""

    def summary(self) -> str:
        """Return the finding in one line."""
        rank = "" if self.rank is None else f"rank {self.rank} of {self.dimension}"
        return "; ".join(filter(None, [f"{self.status}: {self.headline()}", rank, self.bounds()]))

    def _witness_text(self) -> str:
        if not self.witness:
            return ""
        step = {
            name: float(self.witness[name] - x)
            for name, x in (self.point or {}).items()
            if self.witness[name] != x
        }
        if not 0 < (length := max(map(abs, step.values()), default=0)) < 0.01:
            return f"at {_place(self.witness)}"
        return (
            f"a step of {_direction({name: x for name, x in step.items() if abs(x) > 1e-12 * length})} away"
        )

    def facts(self) -> list[tuple[str, str]]:
        """Return the evidence as labelled lines."""
        spectrum = [_number(value) for value in self.eigenvalues if value != 0]
        if len(spectrum) > _SHOWN:
            spectrum[_SHOWN // 2 : -_SHOWN // 2] = ["…"]
        if zeros := len(self.null_directions):
            spectrum.append("0" if zeros == 1 else f"0 ({zeros} times)")
        witness = self._witness_text()
        optimum = {
            True: "a single point" + (" in the box" if "box" in self.problem else ", locally"),
            False: "not a single point" + (f": another is {witness}" if witness else ""),
            None: "undecided whether it is a single point",
        }[self.single_point] + ("" if self.proved or self.single_point is None else " (numeric evidence)")
        inverse = {
            True: "the natural gradient and the Cramér–Rao bound exist here",
            False: "neither the natural gradient nor the Cramér–Rao bound exists here",
            None: "",
        }[self.natural_gradient]
        names = list(self.hessian) if self.dimension <= _SHOWN // 2 else []
        rows = [", ".join(_number(self.hessian[i].get(j, 0.0)) for j in names) for i in names]
        basis = "exact" if self.exact else "numeric"
        facts = [
            ("point", _place(self.point) if self.point else ""),
            ("Hessian", f"[{'; '.join(rows)}] in {', '.join(names)}" if self.rank and names else ""),
            ("rank", "" if self.rank is None else f"{self.rank} of {self.dimension} ({basis})"),
            ("spectrum", ", ".join(spectrum)),
            ("null", self.null_text()),
            ("optimum", optimum) if self.minimum else ("lower", witness),
            ("bounds", self.bounds()),
            ("inverse", inverse),
            *(("note", note) for note in self.notes),
        ]
        return [(label, text) for label, text in facts if text]

    def text(self) -> str:
        return "\n".join([self.summary(), *(f"{label}: {text}" for label, text in self.facts())])

    def to_dict(self) -> dict[str, Any]:
        """Return JSON data, with exact numbers as strings. `cramer_rao` equals `natural_gradient`."""
        derived = {"status": self.status, "summary": self.summary(), "ways": self.ways}
        inverse = dict.fromkeys(("natural_gradient", "cramer_rao"), self.natural_gradient)
        return {"format_version": FORMAT_VERSION, **_json(derived | vars(self) | inverse)}
