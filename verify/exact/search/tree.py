"""Branch and bound over goals, in passes that stray ever further from the first choice at each step."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from verify.exact.kernel.checker import MAX_DEPTH, TRIVIAL, apply
from verify.exact.kernel.goal import INFINITE, NOTHING, Goal, Pair
from verify.exact.kernel.moves import Outcome
from verify.exact.kernel.polynomial import UnprovedError
from verify.exact.kernel.tidy import tidy
from verify.exact.search.budget import Budget, ExhaustedError
from verify.exact.search.estimates import Step
from verify.exact.search.tactics import Tactics
from verify.exact.search.witness import Witnesses
from zeta.problem import Problem

PASSES = (0, 1, 2, 3, 4, 6, 9, 13, 20, 40, 100, 1000)


@dataclass(frozen=True, eq=False)
class Proof:
    bound: Pair
    step: Step | None = None
    uses: Sequence[Proof] = ()
    depth: int = 0

    def steps(self) -> list[dict[str, Any]]:
        """List the steps so that each comes before those it uses."""
        finished: dict[Proof, Step] = {}

        def visit(proof: Proof) -> None:
            if proof.step and proof not in finished:
                for used in reversed(proof.uses):
                    visit(used)
                finished[proof] = proof.step

        visit(self)
        places = {proof: place for place, proof in enumerate(reversed(finished))}
        return [
            {"rule": step.rule, "arguments": dict(step.arguments), "uses": [*map(places.get, proof.uses)]}
            for proof, step in reversed(finished.items())
        ]


UNPROVED = {side: Proof(bound) for side, bound in TRIVIAL.items()}


@dataclass
class Attempt:
    step: Step
    outcome: Outcome | None = None
    children: dict[int, Node | None] = field(default_factory=dict)
    failed: bool = False


@dataclass(eq=False)
class Node:
    goal: Goal | Problem
    untried: Iterator[Step]
    attempts: list[Attempt] = field(default_factory=list)
    proofs: dict[str, Proof] = field(default_factory=UNPROVED.copy)
    active: bool = False
    # The slack and the cutoff of the last visit, and whether it left nothing untried.
    visited: tuple[int, Pair, bool] = (-1, NOTHING, False)

    @property
    def lower(self) -> Pair:
        return self.proofs["lower"].bound

    @property
    def upper(self) -> Pair:
        return self.proofs["upper"].bound


class Search:
    """`opening` gives steps to try first on the goals that the problem is read as."""

    def __init__(
        self,
        problem: Problem,
        readings: Iterator[Step],
        opening: Callable[[Goal], Iterator[Step]],
        budget: Budget,
    ) -> None:
        self.root, self.opening, self.budget = Node(problem, readings), opening, budget
        self.nodes: dict[Goal, Node] = {}
        self.witnesses = Witnesses(budget)
        self.refusal, self.finished, self.reach = "", False, 0

    def run(self) -> None:
        with suppress(ExhaustedError):
            for slack in PASSES:
                self.reach = min(60 + 25 * slack, MAX_DEPTH)
                if self.explore(self.root, INFINITE, slack, 0):
                    break
            self.finished = True

    def explore(self, node: Node, cutoff: Pair, slack: int, depth: int) -> bool:
        """Try to raise the lower bound to the cutoff or the upper bound. Say if nothing is left to try."""
        if node.active or node.lower >= min(cutoff, node.upper):
            return True
        last_slack, last_cutoff, exhausted = node.visited
        if last_cutoff >= cutoff and (exhausted or last_slack >= slack):
            if exhausted:
                for attempt in node.attempts:
                    self.update(node, attempt)
            return exhausted
        if depth >= self.reach:
            return False
        self.budget.spend(1)
        node.active, exhausted = True, True
        for attempt in self.attempts(node):
            left = slack if exhausted else slack - attempt.step.detour
            if left >= 0 and (outcome := self.outcome(node, attempt, cutoff)):
                try:
                    for i in range(len(outcome.subgoals)):
                        # The parts of a sum or a product are all needed; other subgoals are alternatives.
                        rest = left - (i > 0 and not attempt.step.rule.startswith(("disjoint", "read")))
                        if rest < 0:
                            exhausted = False
                        elif child := self.child(node, attempt, outcome, i):
                            exhausted &= self.explore(
                                child, self.cutoff(node, attempt, i, cutoff), rest, depth + 1
                            )
                            if len(outcome.subgoals) > 1 and self.update(node, attempt) >= min(
                                cutoff, node.upper
                            ):
                                break
                finally:
                    self.update(node, attempt)
            if node.lower >= min(cutoff, node.upper):
                exhausted = True
                break
        node.active, node.visited = False, (slack, cutoff, exhausted)
        return exhausted

    def attempts(self, node: Node) -> Iterator[Attempt]:
        yield from node.attempts
        try:
            for step in node.untried:
                node.attempts.append(Attempt(step))
                yield node.attempts[-1]
        except UnprovedError as error:
            self.refusal = self.refusal or str(error)

    def outcome(self, node: Node, attempt: Attempt, cutoff: Pair) -> Outcome | None:
        step = attempt.step
        if attempt.outcome or attempt.failed or (step.promise and step.promise >= min(cutoff, node.upper)):
            return attempt.outcome
        attempt.failed = True
        try:
            if step.promise and isinstance(node.goal, Goal):
                if (witness := self.witnesses.find(node.goal)) is None:
                    return None
                step = attempt.step = replace(step, arguments={**step.arguments, "witness": witness})
            attempt.outcome = apply(node.goal, step.rule, step.arguments)
        except UnprovedError as error:
            if node is self.root:
                self.refusal = self.refusal or str(error)
        return attempt.outcome

    def child(self, node: Node, attempt: Attempt, outcome: Outcome, i: int) -> Node | None:
        if i not in attempt.children:
            attempt.children[i] = None
            try:
                goal = outcome.subgoals[i]()
                self.budget.spend(10 + sum(2 + len(poly.text) // 40 for poly in goal.polys))
                goal = tidy(goal)
            except UnprovedError as error:
                self.refusal = self.refusal or str(error)
                return None
            if goal not in self.nodes:
                self.nodes[goal] = Node(goal, self.steps(goal, first=node is self.root))
            attempt.children[i] = self.nodes[goal]
        return attempt.children[i]

    def steps(self, goal: Goal, *, first: bool) -> Iterator[Step]:
        if first:
            yield from self.opening(goal)
        yield from Tactics(goal, self.budget, self.witnesses).steps()

    def cutoff(self, node: Node, attempt: Attempt, i: int, cutoff: Pair) -> Pair:
        """Return the lower bound at which a subgoal stops mattering. In a sum or product, ties still do."""
        cutoff, step = min(cutoff, node.upper), attempt.step
        if cutoff == INFINITE or (step.rule == "disjoint_product" and step.arguments["witness"] is None):
            return INFINITE
        if step.rule == "disjoint_sum":
            others = sum((c.lower.value for j, c in attempt.children.items() if c and j != i), Fraction(0))
            return Pair(cutoff.value - others, 0)
        return Pair(cutoff.value, 0) if step.rule == "disjoint_product" else cutoff

    def update(self, node: Node, attempt: Attempt) -> Pair:
        """Keep the bounds of an attempt where they are better, and return the node's lower bound."""
        if outcome := attempt.outcome:
            children = [attempt.children.get(i) for i in range(len(outcome.subgoals))]
            for side, best in node.proofs.items():
                uses = [(child.proofs if child else UNPROVED)[side] for child in children]
                bound = getattr(outcome, side)([used.bound for used in uses])
                if bound > best.bound if side == "lower" else bound < best.bound:
                    if side == "upper":
                        uses = _needed(uses, bound, outcome)
                    if (depth := 1 + max((used.depth for used in uses), default=0)) <= MAX_DEPTH:
                        node.proofs[side] = Proof(bound, attempt.step, uses, depth)
        return node.lower


def _needed(uses: list[Proof], bound: Pair, outcome: Outcome) -> list[Proof]:
    """Leave out the proofs that an upper bound does not rest on."""
    for i in reversed([i for i, used in enumerate(uses) if used.step]):
        fewer = [*uses[:i], UNPROVED["upper"], *uses[i + 1 :]]
        if outcome.upper([used.bound for used in fewer]) == bound:
            uses = fewer
    return uses
