"""Derivations in words. Mathematics stands between dollar signs until the last moment."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any

from verify.exact.kernel.checker import Line
from verify.exact.kernel.goal import INFINITE, Factor, Goal, Pair
from verify.exact.kernel.polynomial import Poly, variables

MOST_TERMS = 6
MOST_ITEMS = 8


def _listed(items: Iterable[object], joint: str = ", ") -> str:
    found = list(map(str, items))
    return joint.join(found if len(found) <= MOST_ITEMS else [*found[: MOST_ITEMS - 1], "…"])


def _named(goal: Goal, poly: Poly | str) -> str:
    parts = str(poly).split(" ")
    text = " ".join(parts if len(parts) < 2 * MOST_TERMS else [*parts[: 2 * MOST_TERMS - 2], "…"])
    return re.sub(r"x(\d+)", lambda x: goal.names[int(x[1])], text.replace("*", "·"))


def _weights(goal: Goal, weights: Sequence[int]) -> str:
    return "$(" + _listed(f"{goal.names[x]}: {w}" for x, w in enumerate(weights) if w) + ")$"


def _blocks(goal: Goal, blocks: Sequence[Sequence[int]]) -> str:
    return "$" + _listed("(" + _listed(goal.names[x] for x in block) + ")" for block in blocks) + "$"


def _factor(goal: Goal, factor: Factor) -> str:
    scale = 1 if goal.points.real else 2
    power, weight = scale * factor.power, scale * factor.weight
    slope = {Fraction(0): "", Fraction(1): "z"}.get(power, f"{power}{'·' * (power.denominator > 1)}z")
    exponent = f"{slope}{'+' * (weight > 0 and bool(power))}{weight or ''}"
    bar = "‖" if len(factor.generators) > 1 else "|"
    return f"{bar}{_listed(_named(goal, g) for g in factor.generators) or 0}{bar}^({exponent})"


def _goal(goal: Goal) -> str:
    if goal.void:
        return "No point of the region is left."
    text = f"${' '.join(_factor(goal, factor) for factor in goal.factors) or 1}$"
    if goal.region:
        text += f" on ${_listed(f'{_named(goal, g)} > 0' for g in goal.region)}$"
    points = goal.points
    conditions = [f"{_listed((goal.names[x] for x in sorted(goal.local)), ' = ')} = 0"] * bool(goal.local)
    signed = {p for poly in points.positive for p, _ in poly.factors}
    for polys, relation in (
        (points.zero, "="),
        ([p for p in points.nonzero if p not in signed], "≠"),
        (points.positive, ">"),
    ):
        conditions += [f"{_named(goal, poly)} {relation} 0" for poly in polys]
    free = (variables(goal.integrand) & goal.movable) - goal.local
    where = "all points with " if free and conditions else "all points" * bool(free)
    return f"{text}, at {where}${_listed(conditions)}$." if conditions else f"{text}, at all points."


def _shares(goal: Goal, value: str, shares: Sequence[tuple[int, int, str]]) -> str:
    terms = _listed(f"|{_named(goal, goal.factors[i].generators[j])}|^({share})" for i, j, share in shares)
    means = f"$|f|^({value}) ≥ c·{terms.replace(', ', ' ')}$"
    return f"Monomial generators give {means} (Lemma 1, weighted means)."


def _witness(goal: Goal, witness: Sequence[str]) -> str:
    shown = [
        f"{goal.names[x]} = {witness[x].replace('x0', 'T')}"
        for x in sorted(variables(goal.occupancy.polys) - goal.local)
    ]
    return f" There is such a point with ${_listed(shown).replace('*', '·')}$." if shown else ""


_SAYS: dict[str, Callable[..., str]] = {
    "cases": lambda g, polynomial: f"Either ${_named(g, polynomial)}$ is not 0 at the point, or it is.",
    "interior": lambda g, inequalities: (
        f"Set aside ${_listed(f'{_named(g, g.region[i])} > 0' for i in inequalities)}$: "
        "an upper bound must then come from a point where they hold."
    ),
    "coordinates": lambda g, changes: (
        "Take new coordinates, under the old names: "
        f"${_listed(f'{g.names[x]} ← {_named(g, p)}' for x, p in changes)}$."
    ),
    "generators": lambda g, factor, changes: "Subtract multiples of generators from others (Lemma 1).",
    "straighten": lambda g, polynomials, replaced: (
        f"The Jacobian of ${_listed(_named(g, p) for p in polynomials)}$"
        f" in ${_listed(g.names[x] for x in replaced)}$ is a unit, so these are coordinates."
    ),
    "centre": lambda g, moved: (
        f"Measure ${_listed(g.names[x] for x in moved)}$ from the point, marked by stars."
    ),
    "blow_up": lambda g, weights: f"Blow up with weights {_weights(g, weights)} (Theorem 4), chart by chart.",
    "deepest": lambda g, weights: (
        f"All is homogeneous for {_weights(g, weights)}, so the worst point is where "
        "the positive weights lead (Theorem 2)."
    ),
    "rescale": lambda g, weights, variable: (
        f"All is homogeneous for {_weights(g, weights)}, so "
        f"${g.names[variable]}$ may be scaled to $±1$ (Theorem 3)."
    ),
    "multiplicity": lambda g, variable, orders: (
        f"Derivatives in ${g.names[variable]}$ of order "
        f"${_listed(m for _, m in orders)}$ do not vanish, so integrate it out (Weierstrass preparation)."
    ),
    "disjoint_product": lambda g, blocks, witness: (
        f"A product over the disjoint variables {_blocks(g, blocks)}."
    ),
    "disjoint_sum": lambda g, blocks: f"A sum over the disjoint variables {_blocks(g, blocks)} (Lemma 2).",
    "no_zero": lambda g: "" if g.void else "No zero of $f$ in the region is among these points.",
    "flat": lambda g, witness: "Here $f$ vanishes on an open set." + _witness(g, witness),
    "newton": lambda g, weights, witness: (
        f"The Newton polyhedron, along {_listed(_weights(g, w) for w in weights)}." + _witness(g, witness)
    ),
    "monomials": _shares,
    "degree": lambda g: "Count the roots of $f$ along a general line (Weierstrass preparation).",
    "jacobian_rank": lambda g: "Generators with independent gradients are coordinates (the Jacobian rank).",
    "arrangement": lambda g, witness: (
        "Hyperplanes: the least ratio over their intersections, and its longest chain."
    ),
}


def _reading(order: int, at: Mapping[str, Any] | None = None, *, pieces: int) -> str:
    near = "" if at is None else f" near ${_listed(f'{x} = {value}' for x, value in at.items())}$"
    series = f" Functions are expanded to order {order}; $ρ$ is a remainder and $ε$ is positive." * (
        order > 1
    )
    cut = f", in {pieces} pieces" * (pieces > 1)
    return f"Write the problem{near} in polynomials, up to bounded factors{cut}.{series}"


def _conclusion(side: str, bound: Pair) -> str:
    if bound == INFINITE:
        return "no pole" if side == "lower" else "no bound"
    if side == "lower":
        return f"$λ ≥ {bound.value}$ (if equal, $θ {'≤' if bound.theta > 1 else '='} {bound.theta}$)"
    return f"$λ ≤ {bound.value}$" + f" (if equal, $θ ≥ {bound.theta}$)" * (bound.theta > 1)


class Prose:
    def derivation(self, sides: Mapping[str, Sequence[Line]], limit: int | None) -> str:
        return "\n".join(
            self.typeset(text) for side, lines in sides.items() for text in self._side(side, lines, limit)
        )

    def _side(self, side: str, lines: Sequence[Line], limit: int | None) -> Iterator[str]:
        if lines:
            yield f"{side.capitalize()} bound: {_conclusion(side, lines[0].bound)}"
        for line in lines[:limit]:
            if isinstance(line.goal, Goal):
                yield f"{line.number}. {_goal(line.goal)}"
                reason = "   " + _SAYS[line.rule](line.goal, **line.arguments)
            else:
                reason = f"{line.number}. {_reading(**line.arguments, pieces=len(line.uses))}"
            if reason.strip():
                yield reason
                used = ", ".join(map(str, sorted({use.number for use in line.uses if use})))
                yield f"   {f'By {used}:' if used else 'So'} {_conclusion(side, line.bound)}."
        if left := len(lines) - len(lines[:limit]):
            yield f"… and {left} more step{'s' * (left > 1)}."

    def typeset(self, text: str) -> str:
        return text.replace("$", "")


class Latex(Prose):
    WIDTH = 90
    SIGNS = str.maketrans(
        {
            "λ": r"\lambda ",
            "θ": r"\theta ",
            "≥": r"\ge ",
            "≤": r"\le ",
            "≠": r"\ne ",
            "←": r"\leftarrow ",
            "‖": r"\|",
        }
        | {
            "·": r"\,",
            "…": r"\dots ",
            "±": r"\pm ",
            "′": "'",
            "ρ": r"\rho ",
            "ε": r"\varepsilon ",
            "*": r"\ast ",
            "κ": r"\kappa ",
        }
    )

    def typeset(self, text: str) -> str:
        # Lines may break between words, and after a comma or before a sign in a formula.
        chunks = text.strip().split("$")
        chunks[1::2] = [re.sub(r"(?<!,) (?![-+‖|])", "\0", chunk) for chunk in chunks[1::2]]
        lines: list[str] = []
        in_math = False
        for part in textwrap.wrap(
            "$".join(chunks), self.WIDTH, break_long_words=False, break_on_hyphens=False
        ):
            pieces = part.replace("\0", " ").split("$")
            body = "".join(
                self._math(p) if (i + in_math) % 2 else self._words(p) for i, p in enumerate(pieces) if p
            )
            lines.append(r"\qquad " * bool(lines or text.startswith(" ")) + body)
            in_math ^= len(pieces) % 2 == 0
        return "\n".join(lines)

    def _words(self, text: str) -> str:
        return r"\text{" + text.replace("…", "...") + "}"

    def _math(self, text: str) -> str:
        def name(match: re.Match[str]) -> str:
            stem, index = match[1].rstrip("_").replace("_", r"\_"), match[2]
            return (rf"\mathit{{{stem}}}" if len(stem) > 1 else stem) + (f"_{{{index}}}" if index else "")

        text = re.sub(r"([^\W\d]\w*?)(\d*)\b", name, text)
        text = re.sub(r"\^(?:\(([^()]*)\)|(\d+))", lambda power: f"^{{{power[1] or power[2]}}}", text)
        return text.translate(self.SIGNS)
