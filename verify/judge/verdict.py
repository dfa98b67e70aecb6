"""Hear the witnesses in order of cost, and weigh what they say."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations

from verify.claims.claim import Claim
from verify.judge.dossier import Dossier
from verify.judge.findings import BASES, CLOSED_FORM, NUMERIC, PROOF, Finding, opinion, simple_fractions
from verify.judge.hints import hints
from verify.judge.judgement import Judgement
from zeta import Estimate, InputError

MAX_DESCRIBED = 40
_SPEAKER = {PROOF: "the proof gives", CLOSED_FORM: "the closed form gives", NUMERIC: "the engine measures"}


@dataclass
class _Hearing:
    """`exact` holds the closed form's and the proof's findings; `measured` has one for each resolved run."""

    claim: Claim
    dossier: Dossier
    exact: list[Finding] = field(default_factory=list)
    runs: list[Estimate] = field(default_factory=list)
    measured: list[Finding] = field(default_factory=list)

    def settled(self) -> bool:
        opinions = [opinion(self.claim, finding) for finding in self.exact]
        if any(each.refutes for each in opinions):
            return True
        tightness_known = self.claim.relation == "=" or any(each.tightness for each in opinions)
        return tightness_known and any(each.value for each in opinions) and any(e.order for e in opinions)

    def measure(self) -> None:
        """Run the engine, and again for as long as it is at odds with the claim or with an exact finding."""
        while len(self.runs) < self._runs_needed() and len(self.measured) == len(self.runs):
            if (run := self.dossier.run(len(self.runs))) is None:
                return
            self.runs.append(run)
            self.measured += filter(None, [Finding.of_run(run, self.dossier.settings.risk)])

    def _runs_needed(self) -> int:
        if not self.measured:
            return 1
        first = self.measured[0]
        view = opinion(self.claim, first)
        if (
            view.order is False
            and view.value is not False
            and all(opinion(self.claim, m).refutes for m in self.measured)
        ):
            # θ has no interval to widen, so its risk is met by repetition, at 1% a run.
            return max(2, math.ceil(math.log(self.dossier.settings.risk) / math.log(0.01) - 1e-9))
        return (
            1 if view.value and view.order is not False and not any(map(first.contradicts, self.exact)) else 2
        )

    def confirmed(self) -> bool:
        """Whether enough runs were resolved, and agree with each other."""
        enough = len(self.measured) >= max(2, self._runs_needed())
        return enough and not any(one.contradicts(other) for one, other in combinations(self.measured, 2))

    def engine(self) -> Finding | None:
        """Return what the runs say together: a refutation only if every one of them makes it."""
        opinions = [opinion(self.claim, finding) for finding in self.measured]
        if any(each.refutes for each in opinions):
            unanimous = all(e.value is False for e in opinions) or all(e.order is False for e in opinions)
            return self.measured[0] if unanimous and self.confirmed() else None
        return next((found for found, each in zip(self.measured, opinions, strict=True) if each.value), None)

    def disagreement(self) -> str | None:
        pairs = [(one, other) for one, other in combinations(self.exact, 2) if one.contradicts(other)]
        if len(self.measured) > 1:
            pairs += [(e, self.measured[0]) for e in self.exact if all(map(e.contradicts, self.measured))]
        return f"{_says(pairs[0][0])}, but {_says(pairs[0][1])}" if pairs else None

    def doubt(self) -> str:
        """Say why the engine has not decided, and what would help."""
        if self.dossier.interrupted and not self.confirmed():
            return "interrupted" + (
                f"; one run, unconfirmed, gave {self.measured[0]}" if self.measured else ""
            )
        if not self.measured:
            return f"the engine is unresolved: {self.runs[0].reason}" if self.runs else "the time ran out"
        first, view = self.measured[0], opinion(self.claim, self.measured[0])
        if len(self.measured) < self._runs_needed():
            cause = self.runs[-1].reason or "the time ran out; raise --timeout"
            return f"{_says(first)}, but no further run confirmed it: {cause}"
        if other := next(filter(first.contradicts, self.measured), None):
            return (
                f"two runs disagree, with {first} and {other}; try another --seed and a smaller --tolerance"
            )
        tolerance = f"--tolerance {(first.high - first.low) / 6:.1g}"
        if view.value and self.claim.relation != "=":
            return f"{_says(first)}: θ fails if the bound is tight, which only a proof can show"
        if view.value:
            return f"{_says(first)}: λ agrees, but θ is not singled out; a deeper run may tell ({tolerance})"
        return f"{_says(first)}: the claim is too near the edge of that interval to call; try {tolerance}"


def judge(claim: Claim, dossier: Dossier) -> Judgement:
    """Return the verdict on a claim about the dossier's subject."""
    dossier.start_clock()
    settings, hearing = dossier.settings, _Hearing(claim, dossier)
    known = None if settings.numeric_only else claim.subject.known()
    closed_form = known.to_dict() if known else None
    hearing.exact += [Finding.of_closed_form(closed_form)] if closed_form else []
    statement, proof, notes = None, None, []
    try:
        if not hearing.settled() or settings.numeric or settings.prove or _worth_describing(dossier):
            statement = dossier.statement()
        if settings.prove or not (hearing.settled() or settings.numeric_only):
            proof = dossier.proof()
            hearing.exact += filter(None, [Finding.of_proof(proof)])
        if settings.numeric or not hearing.settled():
            hearing.measure()
    except InputError as error:
        if not (closed_form or hearing.settled()):
            raise
        notes.append(f"no further witness could be heard: {error}")
    engine = hearing.engine()
    findings = sorted([*hearing.exact, *filter(None, [engine])], key=lambda found: BASES.index(found.basis))
    result = _weigh(hearing, findings)
    if result.verdict == "inconclusive" and notes:
        result = replace(result, reason=f"{_says(findings[0])}, and {notes.pop()}")
    elif (hearing.runs or settings.numeric) and result.verdict != "inconclusive" and not result.disagreement:
        notes += (
            [] if engine or notes else [f"the engine neither confirms nor denies this: {hearing.doubt()}"]
        )
        if odd := [e for e in hearing.exact for found in hearing.measured if found.contradicts(e)]:
            notes.append(f"one run, which no other confirmed, is at odds with the {odd[0].basis}")
    diagnosis = None
    if statement and settings.diagnose:
        with suppress(InputError):
            diagnosis = dossier.diagnosis()
    return replace(
        result,
        hints=tuple(hints(claim, findings, dossier, statement)) if result.verdict == "refuted" else (),
        notes=(*result.notes, *notes),
        problem=statement,
        closed_form=closed_form,
        proof=proof,
        estimates=tuple(hearing.runs),
        diagnosis=diagnosis,
        replay=claim.subject.command("check", *claim.options(), *settings.options()),
    )


def _worth_describing(dossier: Dossier) -> bool:
    return dossier.settings.describe and (dossier.subject.dimension() or 0) <= MAX_DESCRIBED


def _says(finding: Finding) -> str:
    return f"{_SPEAKER[finding.basis]} {finding}"


def _weigh(hearing: _Hearing, findings: list[Finding]) -> Judgement:
    """Decide from findings that are listed strongest first."""
    claim, disagreement = hearing.claim, hearing.disagreement()
    views = {finding: opinion(claim, finding) for finding in findings}
    against = [finding for finding in findings if views[finding].refutes]
    unanimous = len(against) == len(findings) or all(view.value and view.order for view in views.values())
    if disagreement and (not unanimous or (hearing.runs and not hearing.engine())):
        reason = "the witnesses disagree, so one of them is wrong; please report this"
        return Judgement(claim, "inconclusive", findings[0].basis, reason, disagreement=disagreement)
    if against:
        reason = _says(against[0])
        if against[0].basis == NUMERIC:
            again = len(hearing.measured) - 1
            reason += f", and {'a second run confirms' if again == 1 else f'{again} more runs confirm'} it"
        tightness = None if claim.relation == "=" else "violated"
        return Judgement(claim, "refuted", against[0].basis, reason, tightness, disagreement=disagreement)
    for_value = next((finding for finding in findings if views[finding].value), None)
    for_order = next((finding for finding in findings if views[finding].order), None)
    if not (for_value and for_order):
        known = "".join(f"{_says(finding)}; " for finding in hearing.exact)
        return Judgement(claim, "inconclusive", NUMERIC, known + hearing.doubt())
    for_tightness = next((finding for finding in findings if views[finding].tightness), for_value)
    return replace(_upheld(claim, for_value, for_order, for_tightness), disagreement=disagreement)


def _upheld(claim: Claim, for_value: Finding, for_order: Finding, for_tightness: Finding) -> Judgement:
    """Say how strongly these findings support the claim, and what they leave open."""
    relied_on = [for_value] if claim.theta is None else [for_value, for_order]
    basis = max((finding.basis for finding in relied_on), key=BASES.index)
    reason = ", and ".join(map(_says, dict.fromkeys([*relied_on, for_tightness])))
    value, notes = claim.value, []
    literal = replace(claim, value=replace(value, margin=Fraction(0)))
    rounded = value.margin > 0 and not opinion(literal, for_value).value
    if rounded:
        reason += f", which agrees with {value.text} to its last digit"
    if rounded and value.margin > value.number / 200:
        notes.append(f"{value.text} is read as a rounded value; to claim it exactly, write {value.number}")
    nearby = []
    if for_value.basis == NUMERIC and for_value.meets(claim.value.low, claim.value.high):
        nearby = simple_fractions(for_value.low - for_value.guard, for_value.high + for_value.guard, 5)
    not_excluded = tuple(str(fraction) for fraction in nearby if fraction != claim.value.number)[:4]
    verdict = "proved" if basis == PROOF and not rounded else "consistent"
    tightness = opinion(claim, for_tightness).tightness
    return Judgement(claim, verdict, basis, reason, tightness, not_excluded, notes=tuple(notes))
