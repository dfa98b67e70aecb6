"""Confirm a certificate by applying each of its steps once."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from verify.exact.kernel import leaves, moves
from verify.exact.kernel.goal import INFINITE, NOTHING, Goal, Pair
from verify.exact.kernel.moves import Outcome
from verify.exact.kernel.polynomial import UnprovedError, require
from verify.exact.kernel.reading import read
from verify.exact.kernel.tidy import tidy
from zeta.errors import InputError
from zeta.problem import Problem

MAX_DEPTH = 250
_RULES: list[Callable[..., Outcome]] = [
    *(moves.cases, moves.interior, moves.coordinates, moves.generators, moves.straighten),
    *(moves.centre, moves.blow_up, moves.deepest, moves.rescale, moves.multiplicity),
    *(moves.disjoint_product, moves.disjoint_sum),
    *(
        leaves.no_zero,
        leaves.flat,
        leaves.newton,
        leaves.monomials,
        leaves.degree,
        leaves.jacobian_rank,
        leaves.arrangement,
    ),
]
RULES = {rule.__name__: rule for rule in _RULES}
TRIVIAL = {"lower": NOTHING, "upper": INFINITE}


@dataclass(frozen=True, eq=False)
class Line:
    """A step that was confirmed. A subgoal with no line of its own was given the trivial bound."""

    number: int
    goal: Goal | Problem
    rule: str
    arguments: Mapping[str, Any]
    uses: Sequence["Line | None"]
    bound: Pair


def apply(goal: Goal | Problem, rule: str, arguments: Mapping[str, Any]) -> Outcome:
    if isinstance(goal, Problem):
        require(rule == "read", "a proof must start by reading the problem")
        try:
            return read(goal, **arguments)
        except InputError as error:  # A piece of the formula may fold to 1/0, or to a huge number.
            raise UnprovedError(str(error)) from None
    return RULES[rule](goal, **arguments)


def confirm(problem: Problem, steps: Sequence[Mapping[str, Any]], side: str) -> list[Line]:
    """Return the lines of the derivation of one bound, or raise `UnprovedError` at a faulty step.

    Step 0 is about the problem. A step refers to later steps only, so no argument can be circular.
    """
    lines: dict[int, Line] = {}

    def visit(index: int, goal: Goal | Problem, depth: int) -> Line:
        if index in lines:
            require(lines[index].goal == goal, f"step {index + 1} of the {side} bound serves two goals")
            return lines[index]
        try:
            require(depth <= MAX_DEPTH, f"the derivation is more than {MAX_DEPTH} steps deep")
            rule, arguments, uses = (steps[index][key] for key in ("rule", "arguments", "uses"))
            outcome = apply(goal, rule, arguments)
            later = all(use is None or (type(use) is int and index < use < len(steps)) for use in uses)
            require(later and len(uses) == len(outcome.subgoals), "the subgoals do not match the steps used")
            subgoals = [use and tidy(build()) for use, build in zip(uses, outcome.subgoals, strict=True)]
        except UnprovedError as error:
            raise UnprovedError(f"step {index + 1} of the {side} bound: {error}") from None
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            raise UnprovedError(f"step {index + 1} of the {side} bound is malformed") from None
        used = [use and visit(use, subgoal, depth + 1) for use, subgoal in zip(uses, subgoals, strict=True)]
        bound = getattr(outcome, side)([line.bound if line else TRIVIAL[side] for line in used])
        return lines.setdefault(index, Line(index + 1, goal, rule, arguments, used, bound))

    if steps:
        visit(0, problem, 0)
    return [lines[index] for index in sorted(lines)]
