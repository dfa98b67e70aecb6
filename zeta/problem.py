"""What is to be measured: a function, a region and a prior."""

from __future__ import annotations

import copy
import difflib
import html
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from numbers import Integral
from typing import TYPE_CHECKING, Any

from zeta.coordinates import (
    AffineMap,
    Coordinate,
    Irrational,
    composed,
    coordinate_text,
    exact,
    is_below,
    rational_side,
    read_region,
)
from zeta.errors import InputError, about
from zeta.formula.assignments import Keys, keyed, names_in
from zeta.formula.expression import ONE, Expr, add, substitute, symbols
from zeta.formula.grammar import Reader, is_sympy, parse_number
from zeta.formula.names import variable_name

if TYPE_CHECKING:
    from zeta.statistical.model import Model

MODEL_KINDS = ("density", "mean", "covariance")
# A problem has exactly one of these.
FUNCTION_KEYS = ("f", "ideal", "loss", *MODEL_KINDS)
MODEL_KEYS = ("data", "truth", "simplex")
_COMMON_KEYS = ("variables", "at", "box", "where", "prior", "field", "let", "syntax", "resolution")
PROBLEM_KEYS = (*FUNCTION_KEYS, *MODEL_KEYS, *_COMMON_KEYS)
MAX_VARIABLES = 5000

# These attributes say where a problem came from, and do not make two problems differ.
_REMARKS = dict.fromkeys(("notes", "model", "objective"))

BatchFunction = Callable[[Any], Any]


class Problem:
    """A function whose (λ, θ) is wanted, locally at a point or globally on a box.

    Give exactly one of `f`, `ideal`, `residuals`, `loss`, `density`, `mean` and `covariance`. Formulas may
    be text, `Expr` or SymPy.

    Numbers are exact, and a float stands for the decimal that it prints as. Over ℂ, a side of the box bounds
    the real part, and the imaginary part gets the same width about 0. Inequalities are for real problems.

    A callable is first called once on symbols. If that works, its constants are short decimals or simple
    fractions, and the formula gives the same values, then the formula is measured. Otherwise, or with
    `jacobian` or `floor`, it is a black box, which is called from one thread. It may also be tried on
    `longdouble` and complex arrays, to measure its rounding and to differentiate it, and may refuse them.

    Parameters
    ----------
    f
        A formula, or a callable from an array of shape (points, variables) to one of shape (points,).
    ideal
        Generators, which stand for the sum of their squares.
    residuals
        A callable to shape (points, residuals); f is the sum of their squares.
    loss
        A formula whose least value need not be 0. It is replaced by its excess over the nearby minimum.
    resolution
        Detail finer than this, in the point and the constants, is taken for rounding.
    density, mean, covariance
        A statistical model, which is replaced by its ideal.
    data, truth, simplex
        A model's observed variables with their ranges, its true parameters, and weights that sum to 1.
    jacobian
        Optional derivative of a callable, with one more axis, the last, for the variables.
    variables
        Names in order, or their number. A callable needs this, or `at` or `box`.
    at, box
        The point (omitted variables are 0), or a (low, high) for every variable: by name, or in order.
        Each number may be any constant formula, such as `pi/2`.
    where
        Inequalities. An `Expr` g stands for g ≥ 0, and all are kept in that form.
    prior
        The density ψ, as a formula.
    field
        "real" or "complex".
    let
        Named formulas that the others may use, such as `{"g": "a*b + c*d"}` or `"H = 3; s(u) = u^2"`.
    syntax
        How to read a name such as `ab` or `x2`: "plain", "letters", "latex", "singular", "macaulay2" or
        "mathematica". Without it, and unless the variables are declared, an ambiguous name is refused.
    notes
        Sentences that say how the problem was made from what the user gave.
    floor
        For a callable: values of f below this are rounding, so the curve stops well above it.

    Attributes
    ----------
    function
        The callable, if one was given; then `f` and `ideal` are None. See also `gives_residuals`.
    at
        A value for every variable, or None if the problem is global. A value, here and in `box`, is a
        `Fraction` or an `Irrational`. Exact work starts from `rational()`, where all are fractions.
    model
        The statistical model from which the problem was derived, if any.
    objective
        The true loss, where f is only equivalent to it.
    """

    model: Model | None = None
    objective: Any = None

    def __init__(
        self,
        f: Any = None,
        *,
        ideal: Any = None,
        residuals: BatchFunction | None = None,
        loss: Any = None,
        resolution: float | str | None = None,
        density: Any = None,
        mean: Any = None,
        covariance: Any = None,
        data: Any = None,
        truth: Any = None,
        simplex: Any = None,
        jacobian: BatchFunction | None = None,
        variables: int | Sequence[str] | None = None,
        at: Any = None,
        box: Any = None,
        where: Any = (),
        prior: Any = None,
        field: str = "real",
        let: Any = None,
        syntax: str | None = None,
        notes: Iterable[str] = (),
        floor: float = 0.0,
    ) -> None:
        given = dict(locals())
        stated = [key for key in (*FUNCTION_KEYS, "residuals") if given[key] is not None]
        if len(stated) != 1:
            raise InputError(f"a problem needs exactly one of {', '.join(FUNCTION_KEYS)} and residuals")
        if stated[0] in MODEL_KINDS:
            from zeta.stated_model import derived

            if field != "real" or resolution is not None:
                raise InputError("a statistical model is real and exact, so it takes no field or resolution")
            found = derived(stated[0], given)
            vars(self).update(vars(Problem(**found.arguments, notes=notes)), model=found.model)
            return
        if spare := [key for key in MODEL_KEYS if given[key] is not None]:
            raise InputError(f"{spare[0]} belongs to a model, which has a density, a mean or a covariance")
        if at is not None and box is not None:
            raise InputError("give at (for a local value) or box (for a global one), not both")
        if field not in ("real", "complex"):
            raise InputError(f"field must be 'real' or 'complex', not {field!r}")
        self.field, self.floor, self.notes = field, floor, tuple(notes)
        self.gives_residuals = residuals is not None
        self.function: BatchFunction | None = f if callable(f) and not is_sympy(f) else residuals
        self.jacobian = jacobian
        is_box = box is not None
        with about("box" if is_box else "at"):
            region = keyed(box if is_box else at, self._spelt)
        with about("variables"):
            listed = [] if isinstance(variables, Integral | None) else names_in(variables, self._spelt)
        named = list(region) if isinstance(region, dict) else []
        reader = Reader(let, syntax=syntax, variables=listed, declared=named, complete=is_box and bool(named))
        self._read_formulas(reader, stated[0], given)

        used = symbols([*self.generators, *self.where, *([self.prior] if self.prior else [])])
        # A name that is itself a variable, even a spare one in a full list, stands for no indexed ones.
        own = [*listed, *named] if self.function else listed if {*listed} >= {*used} else []
        keys = Keys(reader, used, own)
        with about("variables"):
            listed = [variable for name in listed for variable in keys.variables(name)]
        with about("box" if is_box else "at"):
            region = read_region(region, keys, is_box=is_box)
        self.variables = self._variables(variables, listed, used, region, is_box=is_box)
        self.box = self._box(region) if is_box else None
        self.at = None if is_box else self._point({} if region is None else region)
        if loss is not None or resolution is not None:
            from zeta.minimum.formulas import exact_problem

            vars(self).update(
                vars(exact_problem(self, is_loss=loss is not None, resolution=_detail(resolution)))
            )

    def _read_formulas(self, reader: Reader, stated: str, given: Mapping[str, Any]) -> None:
        with about(stated):
            self.f = None if self.function or stated == "ideal" else reader.formula(given[stated])
            self.ideal = tuple(reader.formulas(given["ideal"])) if stated == "ideal" else None
            if self.ideal == ():
                raise InputError("there is no generator")
        with about("where"):
            self.where = tuple(reader.inequalities(given["where"]))
        with about("prior"):
            self.prior = None if given["prior"] is None else reader.formula(given["prior"])
        reader.refuse_ambiguous(is_complex=self.field == "complex")
        if self.field == "complex" and reader.calls("norm"):
            raise InputError("norm is for real problems: over ℂ, give the matrix itself as the ideal")

    def _spelt(self, name: str) -> str:
        """A callable's names are mere labels, such as weight[0], and need not suit the grammar."""
        return name.strip() if self.function and not name.strip().isalnum() else variable_name(name)

    def _variables(
        self, given: Any, listed: list[str], used: list[str], region: Any, *, is_box: bool
    ) -> tuple[str, ...]:
        named = list(region) if isinstance(region, dict) else []
        if given is None and self.function is None:
            # A spare side of a box changes nothing, but a spare coordinate of a point is likely a slip.
            listed = sorted({*used, *named} if is_box else used, key=_natural_order)
        elif isinstance(given, Integral | None):
            if given is None and region is None:
                raise InputError("a callable needs variables (their names or their number), at or box")
            count = len(region) if given is None else int(given)
            listed = named if given is None and named else [f"w{i}" for i in range(min(count, 10**5))]
        if len(listed) > MAX_VARIABLES:
            raise InputError(f"the problem has {len(listed):,} variables; the limit is {MAX_VARIABLES:,}")
        if len(set(listed)) < len(listed):
            raise InputError("variables: a name is repeated")
        if not listed or not (self.function or symbols(self.generators)):
            raise InputError("the function is constant: it has no variable")
        if unknown := sorted({*used, *named} - {*listed}):
            raise InputError(f"{unknown[0]} is not among the variables, which are {_some(listed)}")
        return tuple(listed)

    def _by_name(self, given: dict[str, Any] | list[Any]) -> dict[str, Any]:
        if isinstance(given, list) and len(given) != self.dimension:
            raise InputError(f"expected an entry, by name or in order, for each of {_some(self.variables)}")
        return given if isinstance(given, dict) else dict(zip(self.variables, given, strict=True))

    def _point(self, given: Any) -> dict[str, Coordinate]:
        with about("at"):
            return dict.fromkeys(self.variables, Fraction(0)) | self._by_name(given)

    def _box(self, given: Any) -> dict[str, tuple[Coordinate, Coordinate]]:
        with about("box"):
            sides = self._by_name(given)
            for name in self.variables:
                if sides.get(name) is None:
                    raise InputError(f"{name} needs a range, such as {name}=-1:1")
                if not is_below(*sides[name]):
                    raise InputError("the region is empty: {} runs from {} to {}".format(name, *sides[name]))
            return {name: sides[name] for name in self.variables}

    @property
    def dimension(self) -> int:
        return len(self.variables)

    @property
    def generators(self) -> tuple[Expr, ...]:
        """The ideal's generators, or f alone; nothing for a callable."""
        return self.ideal or (() if self.f is None else (self.f,))

    @property
    def formula(self) -> Expr | None:
        """f itself, with an ideal written as its sum of squares (right over the reals only)."""
        return add(*(generator**2 for generator in self.ideal)) if self.ideal else self.f

    def __call__(self, points: Any) -> Any:
        """Evaluate f on an array whose last axis runs over `variables`."""
        import numpy as np

        from zeta.formula.calculus import evaluate

        points = np.asarray(points)
        if self.function is None:
            values = evaluate(
                self.generators, dict(zip(self.variables, np.moveaxis(points, -1, 0), strict=True))
            )
            return sum(abs(value) ** 2 for value in values) if self.ideal else values[0]
        rows = points.reshape(-1, self.dimension)
        table = np.reshape(self.function(rows), (*points.shape[:-1], -1))
        return (abs(table) ** 2).sum(axis=-1) if self.gives_residuals else table[..., 0]

    def of(self, **changes: Any) -> Problem:
        """Return the problem of another function on the same region, with any other argument changed too."""
        kept = ("variables", "at", "box", "where", "prior", "field", "notes")
        return Problem(**{key: getattr(self, key) for key in kept} | changes)

    def on(self, box: Any) -> Problem:
        """Return the global problem of the same function, prior and inequalities on another box."""
        other = copy.copy(self)
        with about("box"):
            sides = read_region(keyed(box, self._spelt), Keys(Reader(), self.variables), is_box=True)
        other.at, other.box, other.model, other.objective = None, self._box(sides), None, None
        return other

    def rational(self) -> tuple[Problem, AffineMap]:
        """Return the problem in coordinates in which its point or box is rational, and the map back.

        The map is exact and affine, so (λ, θ) is unchanged. A rational problem is returned as it is.
        """
        other, sides = copy.copy(self), {}
        if self.at is not None:
            sides = {name: (exact(x), ONE) for name, x in self.at.items() if isinstance(x, Irrational)}
            other.at = self.at | dict.fromkeys(sides, Fraction(0))
        if self.box is not None:
            other.box = dict(self.box)
            for name, side in self.box.items():
                if Irrational in map(type, side):
                    sides[name], other.box[name] = rational_side(*side)
        if not (change := AffineMap(sides, self.field == "complex")):
            return self, change
        other.f = self.f and substitute([self.f], change.images)[0]
        other.prior = self.prior and substitute([self.prior], change.images)[0]
        other.ideal = self.ideal and tuple(substitute(self.ideal, change.images))
        other.where = tuple(substitute(self.where, change.images))
        if self.function:
            import numpy as np

            offsets, scales = np.transpose([change.floats(name) for name in self.variables])
            other.function = partial(composed, self.function, offsets, scales, 1)
            other.jacobian = self.jacobian and partial(composed, self.jacobian, offsets, scales, scales)
        return other, change

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Problem:
        """Build a problem from a record, ignoring any other keys, such as those of a claim."""
        check_keys(record)
        notes = record["notes"] if isinstance(record.get("notes"), list) else ()
        problem = cls(**{key: record[key] for key in problem_keys(record)}, notes=notes)
        if isinstance(model := record.get("model"), Mapping) and "hypothesis" in model and not problem.model:
            from zeta.statistical.model import Model

            problem.model = Model.from_dict(model)
        return problem

    def to_dict(self) -> dict[str, Any]:
        """Return the record of the problem as it was understood. A callable appears by name only."""
        record: dict[str, Any]
        if self.function is not None:
            record = {"callable": getattr(self.function, "__qualname__", type(self.function).__name__)}
        else:
            record = {"ideal": list(map(str, self.ideal))} if self.ideal else {"f": str(self.f)}
        record["variables"] = list(self.variables)
        if self.at is not None:
            record["at"] = {name: coordinate_text(value) for name, value in self.at.items()}
        if self.box is not None:
            record["box"] = {name: list(map(coordinate_text, ends)) for name, ends in self.box.items()}
        if self.where:
            record["where"] = [f"{side} >= 0" for side in self.where]
        if self.prior is not None:
            record["prior"] = str(self.prior)
        record["field"] = self.field
        if self.notes:
            record["notes"] = list(self.notes)
        return record | ({"model": self.model.to_dict()} if self.model else {})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Problem) and vars(self) | _REMARKS == vars(other) | _REMARKS

    def __hash__(self) -> int:
        return hash((self.generators, self.variables))

    def _repr_html_(self) -> str:
        rows = (
            f"<tr><th>{key}</th><td align=left><code>{html.escape(_shown(value))}</code></td></tr>"
            for key, value in self.to_dict().items()
        )
        return f"<table>{''.join(rows)}</table>"

    def __repr__(self) -> str:
        return f"Problem({', '.join(f'{key}={value!r}' for key, value in self.to_dict().items())})"


def _applicable(record: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the keys that can apply. A table of formulas may have its own column named truth or mean."""
    is_model = all(record.get(key) is None for key in ("f", "ideal", "family"))
    return PROBLEM_KEYS if is_model else ("f", "ideal", *_COMMON_KEYS)


def problem_keys(record: Mapping[str, Any]) -> list[str]:
    """Return the keys with which a record states its problem."""
    return [key for key in _applicable(record) if record.get(key) is not None]


def check_keys(record: Mapping[str, Any], also_known: Iterable[str] = ()) -> None:
    """Refuse a key that looks like a misspelt known one, since ignoring it would change the answer."""
    known = (*_applicable(record), *also_known)
    for key in record:
        if key not in known and (close := _resembled(str(key).lower(), known)):
            raise InputError(f"unknown key {key!r}: did you mean {close[0]!r}?")


@lru_cache(maxsize=256)
def _resembled(key: str, known: tuple[str, ...]) -> list[str]:
    # Words such as relation and solution are close to resolution, but no slips for it.
    found = difflib.get_close_matches(key, known, 1, 0.76)
    return difflib.get_close_matches(key, found, 1, 0.9 if found == ["resolution"] else 0)


def _detail(resolution: Any) -> float | None:
    with about("resolution"):
        if resolution is not None and not 1e-100 <= (resolution := parse_number(resolution)) <= 1e100:
            raise InputError("expected a positive number, such as 1e-5, from 1e-100 to 1e100")
    return None if resolution is None else float(resolution)


def _natural_order(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        value = [f"{name} = {f'[{_shown(x)}]' if isinstance(x, list) else x}" for name, x in value.items()]
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return text if len(text) <= 2000 else f"{text[:2000]}…"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (", …" if len(names) > 12 else "")
