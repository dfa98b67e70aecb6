"""What a diagnosis found, as data and in words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeAlias

FORMAT_VERSION = 1
DEGENERATE, NOT_ALONE = "the Hessian is degenerate", "the optimum is not a single point"
_SHOWN = 8

Coordinates: TypeAlias = Mapping[str, Fraction | float]


def _number(value: Fraction | float | None) -> str:
    if value is None:
        return "unresolved (not 0)"
    return str(value) if isinstance(value, Fraction) and len(str(value)) < 12 else f"{float(value):.6g}"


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
    rank, eigenvalues, null_directions
        Of the Hessian of f, which is the Fisher matrix if f is a Kullback function.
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

    def headline(self) -> str:
        return self.reason or ", and ".join(self.ways) or "a single optimum, with a positive definite Hessian"

    def bounds(self) -> str:
        if self.theta:
            return f"λ = {self.lower}, θ = {self.theta}"
        below, above = f"{self.lower} ≤ " if self.lower else "", f" ≤ {self.upper}" if self.upper else ""
        return f"{below}λ{above}" if below or above else ""

    def summary(self) -> str:
        """Return the finding in one line."""
        rank = "" if self.rank is None else f"rank {self.rank} of {self.dimension}"
        return "; ".join(filter(None, [f"{self.status}: {self.headline()}", rank, self.bounds()]))

    def facts(self) -> list[tuple[str, str]]:
        """Return the evidence as labelled lines."""
        spectrum = [_number(value) for value in self.eigenvalues if value != 0]
        if len(spectrum) > _SHOWN:
            spectrum[_SHOWN // 2 : -_SHOWN // 2] = ["…"]
        if zeros := len(self.null_directions):
            spectrum.append("0" if zeros == 1 else f"0 ({zeros} times)")
        witness = self.witness and _place(self.witness)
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
        basis = "exact" if self.exact else "numeric"
        facts = [
            ("point", _place(self.point) if self.point else ""),
            ("rank", "" if self.rank is None else f"{self.rank} of {self.dimension} ({basis})"),
            ("spectrum", ", ".join(spectrum)),
            ("null", _some(list(map(_direction, self.null_directions)), "; ")),
            ("optimum", optimum) if self.minimum else ("lower at", witness or ""),
            ("bounds", self.bounds()),
            ("inverse", inverse),
            *(("note", note) for note in self.notes),
        ]
        return [(label, text) for label, text in facts if text]

    def text(self) -> str:
        return "\n".join([self.summary(), *(f"{label}: {text}" for label, text in self.facts())])

    def to_dict(self) -> dict[str, Any]:
        """Return JSON data, with exact numbers as strings."""
        derived = {"status": self.status, "summary": self.summary(), "ways": self.ways}
        inverse = dict.fromkeys(("natural_gradient", "cramer_rao"), self.natural_gradient)
        return {"format_version": FORMAT_VERSION, **_json(derived | vars(self) | inverse)}
