"""Compare a stored audit with the same audit run again."""

from collections.abc import Iterator
from dataclasses import dataclass

from verify.audit.result import Audit
from verify.judge.findings import Finding
from verify.judge.judgement import Judgement


@dataclass(frozen=True)
class Difference:
    name: str
    what: str
    stored: str
    now: str


def differences(stored: Audit, again: Audit) -> Iterator[Difference]:
    """Yield what changed in each claim. A claim that is now refused has no partner."""
    partners = {_identity(result): _facts(result) for result in again.claims}
    for result in stored.claims:
        before, now = _facts(result), partners.get(_identity(result))
        if now is None:
            cause = next((error.message for error in again.errors if error.place == result.claim.place), "")
            yield Difference(result.claim.name, "verdict", result.verdict, f"unreadable: {cause}")
            continue
        for what in before | now:
            if before.get(what) != now.get(what):
                yield Difference(result.claim.name, what, before.get(what, "none"), now.get(what, "none"))


def _identity(result: Judgement) -> str:
    return repr((result.claim.name, result.claim.to_dict()))


def _facts(result: Judgement) -> dict[str, str]:
    """List what a replay should reproduce: not timings, not hints, and not the last bits of a float."""
    facts = {
        "verdict": result.verdict,
        "basis": result.basis,
        "tightness": result.tightness,
        "disagreement": result.disagreement,
        "closed form": result.closed_form and Finding.of_closed_form(result.closed_form),
        "proof": Finding.of_proof(result.proof),
    }
    for number, run in enumerate(result.estimates, 1):
        value = "none" if run.value is None else f"{run.value:.7g}"
        interval = run.interval and f"{run.interval.low:.7g} to {run.interval.high:.7g}"
        facts[f"run {number}"] = (
            f"{run.status}, λ {value} ({interval}), θ {run.theta}, fraction {run.fraction}"
        )
    return {what: str(fact) for what, fact in facts.items() if fact}
