"""Branch and bound over goals, in passes that stray ever further from the first choice at each step."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

from verify.exact.kernel.checker import MAX_DEPTH, TRIVIAL, Application, Kernel
from verify.exact.kernel.goal import INFINITE, NOTHING, Goal, Pair
from verify.exact.kernel.moves import Inference
from verify.exact.kernel.polynomial import UnprovedError
from verify.exact.search.budget import Budget, TurnOverError
from verify.exact.search.estimates import Step
from verify.exact.search.minors import linear_vectors, longest, minors
from verify.exact.search.opening import PAUSE, Opening
from verify.exact.search.symmetries import rotation, rotations, scaling
from verify.exact.search.tactics import Stage, Tactics
from verify.exact.search.witness import Witnesses
from zeta.problem import Problem

PASSES = (0, 1, 2, 3, 4, 6, 9, 13, 20, 40, 100, 1000)
FIRST_TURN = 3_000
# After these rules a goal still has the form that it was given in, and so may have its symmetries.
_KEEP_FORM = ("implied", "interior", "deepest", "row_reduce", "rotate")
_STAGES = {"minors": Stage.MINORS, "leading_terms": Stage.LEADING}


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
    applied: Application | None = None
    children: dict[int, Node | None] = field(default_factory=dict)
    failed: bool = False
    # For a reading of the problem: how many passes it has had, and whether they left nothing untried.
    passes: int = 0
    exhausted: bool = False


@dataclass(eq=False)
class Node:
    goal: Goal | Problem
    untried: Iterator[Step]
    attempts: list[Attempt] = field(default_factory=list)
    proofs: dict[str, Proof] = field(default_factory=UNPROVED.copy)
    active: bool = False
    as_given: bool = True
    stage: Stage = Stage.EXACT
    # The slack and the cutoff of the last visit, and whether it left nothing untried.
    visited: tuple[int, Pair, bool] = (-1, NOTHING, False)

    @property
    def lower(self) -> Pair:
        return self.proofs["lower"].bound

    @property
    def upper(self) -> Pair:
        return self.proofs["upper"].bound

    def is_done(self, cutoff: Pair) -> bool:
        """Leading terms are only worth taking if they reach the λ that is asked for."""
        hopeless = self.stage is Stage.LEADING and self.upper.value < cutoff.value
        return hopeless or self.lower >= min(cutoff, self.upper)


class Search:
    def __init__(self, opening: Opening, budget: Budget) -> None:
        self.opening, self.budget, self.kernel = opening, budget, Kernel()
        self.root = Node(opening.problem, opening.readings(lambda: self.root.upper))
        self.nodes: dict[tuple[Goal, Stage], Node] = {}
        self.witnesses = Witnesses(budget)
        self.refusal, self.finished, self.reach, self.at_point = "", False, 0, False

    def run(self) -> None:
        """Give the readings of the problem turns of growing length. A reading's detour delays its first."""
        root = self.root
        with self.budget.running():
            for turn in itertools.count():
                waiting = False
                for attempt in self.attempts(root):
                    if attempt.step.detour > turn:
                        waiting = True
                        break
                    self.take_turn(attempt, turn - attempt.step.detour)
                    if root.lower >= root.upper:
                        break
                if root.lower >= root.upper or (not waiting and all(a.exhausted for a in root.attempts)):
                    break
            self.finished = True

    def take_turn(self, attempt: Attempt, turn: int) -> None:
        step, root, upper = attempt.step, self.root, self.root.upper
        if step.rule == PAUSE or (step.aim or 0) > upper.value or self.is_idle(attempt):
            attempt.exhausted = True
        # One point of a box gives only an upper bound, and those are found early or not at all.
        self.at_point = "at" in step.arguments
        lead = 3 if step.aim else int(bool(self.opening.problem.box))
        share = 1.3 ** min(turn, 100) if self.at_point else 2 ** min(turn + lead, 100)
        self.budget.turn_ends = self.budget.spent + FIRST_TURN * share
        with suppress(TurnOverError):
            while not attempt.exhausted and root.lower < root.upper:
                slack = PASSES[attempt.passes]
                self.reach = min(60 + 25 * slack, MAX_DEPTH)
                attempt.exhausted = (
                    self.advance(self.root, attempt, INFINITE, slack, 0) or slack == PASSES[-1]
                )
                attempt.passes += 1

    def is_idle(self, attempt: Attempt) -> bool:
        """Say whether an earlier reading of the same place has done the job of this one."""
        step, root, place = attempt.step, self.root, attempt.step.arguments.get("at")
        earlier = itertools.takewhile(lambda other: other is not attempt, root.attempts)
        done = [other for other in earlier if other.children and other.step.arguments.get("at") == place]
        if place:
            exact = (o.children.values() for o in done if o.applied and not o.applied.inference.enlarged)
            return any(all(child and child.lower >= root.upper for child in children) for children in exact)
        # A box in exponentials is all polynomials, on which unknown functions cannot improve the lower bound.
        again = step.rule == "exponentials" or (step.rule == "read" and root.upper < INFINITE)
        return bool(self.opening.problem.box) and again and any(o.step.rule == "exponentials" for o in done)

    def explore(self, node: Node, cutoff: Pair, slack: int, depth: int) -> bool:
        """Try to raise the lower bound to the cutoff or the upper bound. Say if nothing is left to try."""
        if node.active or node.is_done(cutoff):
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
        self.budget.check_turn()
        node.active, exhausted = True, True
        try:
            for attempt in self.attempts(node):
                if (left := slack if exhausted else slack - attempt.step.detour) >= 0:
                    exhausted &= self.advance(node, attempt, cutoff, left, depth)
                if node.is_done(cutoff):
                    exhausted = True
                    break
        finally:
            node.active = False
        node.visited = slack, cutoff, exhausted
        return exhausted

    def advance(self, node: Node, attempt: Attempt, cutoff: Pair, slack: int, depth: int) -> bool:
        """Explore the subgoals of one step. Say if nothing is left to try."""
        if not (applied := self.apply(node, attempt, cutoff)):
            return True
        exhausted, count = True, len(applied.inference.subgoals)
        try:
            for i in range(count):
                # The parts of a sum or a product are all needed; other subgoals are alternatives.
                rest = slack - (i > 0 and node is not self.root and not applied.rule.startswith("disjoint"))
                if rest < 0:
                    exhausted = False
                elif child := self.child(node, attempt, applied, i):
                    exhausted &= self.explore(child, self.cutoff(node, attempt, i, cutoff), rest, depth + 1)
                    if count > 1:
                        self.update(node, attempt)
                        if node.is_done(cutoff):
                            break
        finally:
            self.update(node, attempt)
        return exhausted

    def attempts(self, node: Node) -> Iterator[Attempt]:
        yield from node.attempts
        try:
            for step in node.untried:
                node.attempts.append(Attempt(step))
                yield node.attempts[-1]
        except UnprovedError as error:
            self.refusal = self.refusal or str(error)

    def apply(self, node: Node, attempt: Attempt, cutoff: Pair) -> Application | None:
        step = attempt.step
        if attempt.applied or attempt.failed or (step.promise and step.promise >= min(cutoff, node.upper)):
            return attempt.applied
        try:
            if step.promise and isinstance(node.goal, Goal):
                if (witness := self.witnesses.find(node.goal)) is None:
                    attempt.failed = True
                    return None
                step = attempt.step = replace(step, arguments={**step.arguments, "witness": witness})
            with self.budget.within_turn() if node is self.root else nullcontext():
                attempt.applied = self.kernel.apply(node.goal, step.rule, step.arguments)
        except UnprovedError as error:
            attempt.failed = True
            if node is self.root and step.rule == "read":
                self.refusal = self.refusal or str(error)
        return attempt.applied

    def child(self, node: Node, attempt: Attempt, applied: Application, i: int) -> Node | None:
        if i not in attempt.children:
            self.budget.check_turn()
            try:
                cost = 10 + sum(2 + len(poly.text) // 40 for poly in applied.raw(i).polys)
                # A point's first turn must last for a few steps, however large its goal is.
                self.budget.turn_ends += 5 * cost * ("at" in attempt.step.arguments)
                self.budget.check_turn(cost - FIRST_TURN)
                self.budget.spend(cost)
                made = applied.subgoal(i)
            except UnprovedError as error:
                self.refusal, attempt.children[i] = self.refusal or str(error), None
                return None
            if attempt.step.aim:
                attempt.children[i] = Node(made.goal, self.plan(made.goal, attempt.step.aim), as_given=False)
            else:
                attempt.children[i] = self.node(made.goal, node, attempt.step)
        return attempt.children[i]

    def node(self, goal: Goal, parent: Node, step: Step) -> Node:
        stage = max(parent.stage, _STAGES.get(step.rule, Stage.EXACT))
        if (goal, stage) not in self.nodes:
            as_given = parent is self.root or (parent.as_given and (step.rule in _KEEP_FORM or step.plain))
            steps = Tactics(
                goal, self.budget, self.witnesses, self.opening.zeros if as_given else None, stage
            ).steps()
            first = (
                self.opening.first_steps(goal, lower="at" not in step.arguments)
                if parent is self.root
                else ()
            )
            self.nodes[goal, stage] = Node(
                goal, itertools.chain(first, steps), as_given=as_given, stage=stage
            )
        return self.nodes[goal, stage]

    def plan(self, goal: Goal, aim: Fraction) -> Iterator[Step]:
        """Use up the rotations of the other variables, and then integrate out those that are linear."""
        if not linear_vectors(goal):
            return
        if step := scaling(goal, self.budget):
            yield replace(step, aim=aim)
        elif vectors := next(rotations(goal, self.budget), None):
            yield replace(rotation(goal, vectors, self.budget), aim=aim)
        elif step := longest(goal, self.budget):
            yield replace(step, aim=aim)
        else:
            yield from minors(goal, aim, self.budget)

    def cutoff(self, node: Node, attempt: Attempt, i: int, cutoff: Pair) -> Pair:
        """Return the lower bound at which a subgoal stops mattering. In a product, ties still do."""
        cutoff, step = min(cutoff, node.upper), attempt.step
        count = len(step.arguments.get("blocks", ()))
        if cutoff == INFINITE or (step.rule == "disjoint_product" and step.arguments["witness"] is None):
            return INFINITE
        if attempt.applied and (offset := attempt.applied.inference.offset):
            return cutoff._replace(value=cutoff.value + offset)
        if step.rule == "minors" and attempt.applied:
            # Any λ above 1 will do, or else 1 with an order that the rule does not take past the cutoff's.
            lower = attempt.applied.inference.lower
            orders = (Pair(Fraction(1), -theta) for theta in range(cutoff.theta, 0, -1))
            return next((pair for pair in orders if lower([pair]) >= cutoff), Pair(Fraction(1), 0))
        others = [
            child.lower if (child := attempt.children.get(j)) else NOTHING for j in range(count) if j != i
        ]
        if step.rule == "disjoint_sum" and INFINITE not in others:
            theta = cutoff.theta - sum(pair.theta - 1 for pair in others)
            return Pair(cutoff.value - sum(pair.value for pair in others), -max(theta, 0))
        if step.rule == "disjoint_product" and any(pair.value <= cutoff.value for pair in others):
            return Pair(cutoff.value, 0)
        return cutoff

    def update(self, node: Node, attempt: Attempt) -> Pair:
        """Keep the bounds of an attempt where they are better, and return the node's lower bound."""
        if inference := attempt.applied and attempt.applied.inference:
            children = [attempt.children.get(i) for i in range(len(inference.subgoals))]
            for side, best in node.proofs.items():
                uses = [(child.proofs if child else UNPROVED)[side] for child in children]
                bound = getattr(inference, side)([used.bound for used in uses])
                if bound > best.bound if side == "lower" else bound < best.bound:
                    if side == "upper":
                        uses = _needed(uses, bound, inference)
                    if (depth := 1 + max((used.depth for used in uses), default=0)) <= MAX_DEPTH:
                        node.proofs[side] = Proof(bound, attempt.step, uses, depth)
                        if side == "upper" and self.at_point and node.as_given and not uses:
                            self.budget.turn_ends = 0  # Report it before any dear algebra.
        return node.lower


def _needed(uses: list[Proof], bound: Pair, inference: Inference) -> list[Proof]:
    """Leave out the proofs that an upper bound does not rest on."""
    for i in reversed([i for i, used in enumerate(uses) if used.step]):
        fewer = [*uses[:i], UNPROVED["upper"], *uses[i + 1 :]]
        if inference.upper([used.bound for used in fewer]) == bound:
            uses = fewer
    return uses
