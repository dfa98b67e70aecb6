"""A verdict with its evidence, as data and in words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from verify.claims.claim import Claim
from verify.judge.findings import Finding
from verify.judge.wording import problem_facts, run_summary
from zeta import Estimate

FORMAT_VERSION = 1
EXIT_CODES = {"refuted": 1, "inconclusive": 3, "consistent": 0, "proved": 0}


@dataclass(frozen=True)
class Judgement:
    """The verdict on one claim.

    Attributes
    ----------
    verdict
        "proved", "consistent", "refuted" or "inconclusive".
    basis
        "proof", "closed form" or "numeric": the weakest evidence that the verdict needs.
    tightness
        For a bound, "tight", "slack" or "violated", where that is known.
    not_excluded
        The simplest other values that a numeric `consistent` leaves open.
    disagreement
        How two witnesses contradict each other, if they do.
    problem, closed_form, proof, estimates, diagnosis
        The evidence that was gathered.
    replay
        The command that reaches this verdict again.
    """

    claim: Claim
    verdict: str
    basis: str | None
    reason: str
    tightness: str | None = None
    not_excluded: tuple[str, ...] = ()
    disagreement: str | None = None
    hints: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    replay: str = ""
    problem: Mapping[str, Any] | None = None
    closed_form: Mapping[str, Any] | None = None
    proof: Mapping[str, Any] | None = None
    estimates: tuple[Estimate, ...] = ()
    diagnosis: Mapping[str, Any] | None = None

    @property
    def passed(self) -> bool:
        return EXIT_CODES[self.verdict] == 0

    def __bool__(self) -> bool:
        """Let `assert verify.check(...)` mean what it seems to."""
        return self.passed

    @property
    def headline(self) -> str:
        return f"{self.claim}{f' ({self.tightness})' if self.tightness else ''}: {self.reason}"

    def __repr__(self) -> str:
        return f"<{self.verdict} {self.headline}>"

    def remarks(self) -> list[tuple[str, str]]:
        """Return what a reader must see along with the verdict."""
        return [
            ("DISAGREEMENT", self.disagreement or ""),
            *(("hint", hint) for hint in self.hints),
            ("not excluded", ", ".join(self.not_excluded) and ", ".join([*self.not_excluded, "…"])),
            *(("note", note) for note in self.notes),
        ]

    def statement(self) -> list[tuple[str, str]]:
        family = [("family", self.claim.subject.label())] if self.claim.subject.family else []
        return family + (problem_facts(self.problem) if self.problem else [])

    def witnesses(self) -> list[tuple[str, str]]:
        facts = []
        if known := self.closed_form:
            origin = "; ".join(filter(None, [known["source"], known["hypotheses"]]))
            facts.append(("closed form", f"{Finding.of_closed_form(known)} ({origin})"))
        if self.proof:
            cut = " (cut short by the clock)" * self.proof["timed_out"]
            facts.append(("proof", f"{Finding.of_proof(self.proof) or 'none found'}{cut}"))
        return facts + [(f"run {number}", run_summary(run)) for number, run in enumerate(self.estimates, 1)]

    def to_dict(self) -> dict[str, Any]:
        """Return JSON data."""
        record = {
            key: list(value) if isinstance(value, tuple) else value for key, value in vars(self).items()
        }
        record |= {"claim": self.claim.to_dict(), "estimates": [run.to_dict() for run in self.estimates]}
        return {"name": self.claim.name} | record

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Judgement:
        given = {item.name: record[item.name] for item in fields(cls)}
        given["claim"] = Claim.from_dict(record["name"], record["claim"])
        given["estimates"] = list(map(Estimate.from_dict, record["estimates"]))
        converted: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in given.items()}
        return cls(**converted)
