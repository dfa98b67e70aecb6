"""The evidence about one subject. Each piece is computed when first asked for, and kept as JSON data."""

import hashlib
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import zeta
from verify.claims.subject import Subject, altered

# The quick proof ends by a count of steps, so that it can be replayed; this only stops a runaway.
PROOF_SECONDS = 30.0
PROBE_SECONDS = 10.0
SHOWN_CHARACTERS = 3000

# The working precision of python-flint is global, and a Dask worker may run several threads.
_ALGEBRA = threading.Lock()

Note: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Settings:
    """How to judge.

    Attributes
    ----------
    timeout
        Seconds for one claim.
    risk
        The chance of refuting a true claim by sampling error.
    numeric, prove
        Hear the engine, or the prover, even when cheaper evidence has settled the claim.
    numeric_only
        Hear the engine alone.
    probes
        Look for the cause of a refutation in the complex, local and global values.
    describe
        Write out a small family member even when its closed form settles the claim.
    diagnose
        Add the diagnosis of every problem that is written out.
    """

    seed: int = 0
    tolerance: float | None = None
    timeout: float | None = None
    jobs: int | None = None
    risk: float = 1e-3
    numeric: bool = False
    numeric_only: bool = False
    prove: bool = False
    probes: bool = True
    describe: bool = True
    diagnose: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.seed, int) or self.seed < 0:
            raise zeta.InputError(f"the seed must be a whole number, 0 or more, not {self.seed!r}")
        if not 1e-15 <= self.risk <= 0.01:
            raise zeta.InputError(f"the risk must be from 1e-15 to 0.01 for each claim, not {self.risk:g}")
        if self.timeout is not None and not self.timeout > 0:
            raise zeta.InputError(f"the timeout must be a positive number of seconds, not {self.timeout!r}")
        if self.prove and self.numeric_only:
            raise zeta.InputError("--numeric-only leaves out the proof that --prove asks for")

    def options(self) -> list[str]:
        """Return the options with which `rlct check` reaches the same verdict."""
        numbers = {"tolerance": self.tolerance, "timeout": self.timeout}
        numbers["risk"] = None if self.risk == Settings.risk else self.risk
        flags = {"numeric": self.numeric, "numeric-only": self.numeric_only, "prove": self.prove}
        words = [word for name, x in numbers.items() if x is not None for word in (f"--{name}", repr(x))]
        return ["--seed", str(self.seed), *words, *(f"--{name}" for name, on in flags.items() if on)]


class Pending(Exception):
    """A piece of evidence is missing, and the dossier was told not to compute."""


@dataclass
class Dossier:
    subject: Subject
    settings: Settings
    notes: dict[str, Note] = field(default_factory=dict)
    progress: Callable[[zeta.Progress], None] | None = None
    computes: bool = True
    interrupted: bool = False
    deadline: float | None = None

    def start_clock(self) -> None:
        self.deadline = self.settings.timeout and time.monotonic() + self.settings.timeout

    @cached_property
    def problem(self) -> zeta.Problem:
        return self.subject.problem()

    def statement(self) -> Note | None:
        """Return the problem as it was understood."""
        return self._note("statement", lambda: self.problem.to_dict())

    def diagnosis(self) -> Note | None:
        def compute() -> Note:
            from verify.diagnosis import diagnose

            with _ALGEBRA:
                found = diagnose(self.problem, optimum=self.subject.optimum())
            keys = ("status", "regular", "rank", "dimension")
            return {key: getattr(found, key) for key in keys} | {
                "summary": found.summary(),
                "facts": list(map(list, found.facts())),
            }

        return self._note("diagnosis", compute)

    def proof(self, **changes: Any) -> Note | None:
        """Return the quick proof, for the problem itself or for it with another region or field."""

        def compute() -> Note:
            from verify import exact

            self._announce("looking for a proof")
            with _ALGEBRA:  # It may take half of the time, so that the engine has its turn.
                bounds = exact.prove(self._variant(changes), timeout=self._seconds(PROOF_SECONDS, share=0.5))
            if bounds.upper == 0:
                raise zeta.InputError(
                    "f is zero on an open set, or the prior is not integrable: there is no λ"
                )
            if changes:
                return {key: value for key, value in bounds.to_dict().items() if key != "certificate"}
            certificate = bounds.certificate
            steps = next((n for n in (24, 12, 6, 4) if len(certificate.text(n)) <= SHOWN_CHARACTERS), 2)
            return bounds.to_dict() | {"text": certificate.text(steps), "latex": certificate.latex(steps)}

        return self._note(f"proof {changes}", compute)

    def run(self, index: int) -> zeta.Estimate | None:
        """Return an independent run. The first uses the seed itself, so `rlct estimate` repeats it."""
        digest = hashlib.sha256(f"{self.settings.seed} {index}".encode()).digest()
        seed = int.from_bytes(digest[:4]) if index else self.settings.seed
        return self._estimate(f"run {index}", "confirming: " * bool(index), seed, None, {})

    def probe(self, **changes: Any) -> zeta.Estimate | None:
        """Return a short run, which serves hints and never a verdict."""
        return self._estimate(
            f"probe {changes}", "seeking the cause: ", self.settings.seed, PROBE_SECONDS, changes
        )

    def _estimate(
        self, name: str, title: str, seed: int, limit: float | None, changes: Note
    ) -> zeta.Estimate | None:
        def relay(state: zeta.Progress) -> None:
            if self.progress:
                self.progress(zeta.Progress(title + state.stage, state.done))

        def compute() -> Note:
            result = zeta.estimate(
                self._variant(changes),
                rng=seed,
                tolerance=self.settings.tolerance,
                timeout=self._seconds(limit),
                jobs=self.settings.jobs,
                progress=relay,
            )
            self.interrupted |= result.interrupted
            return dict(result.to_dict())

        note = self._note(name, compute)
        return zeta.Estimate.from_dict(note) if note else None

    def _variant(self, changes: Note) -> zeta.Problem:
        return altered(self.problem, **changes) if changes else self.problem

    def _announce(self, stage: str) -> None:
        if self.progress:
            self.progress(zeta.Progress(stage, 0.0))

    def _seconds(self, limit: float | None, share: float = 1.0) -> float | None:
        if self.deadline is None:
            return limit
        left = max(round((self.deadline - time.monotonic()) * share, 1), 0.01)
        return min(left, limit or left)

    def _note(self, name: str, compute: Callable[[], Note]) -> Note | None:
        """Return a piece of evidence, or None if Ctrl-C or the clock has come first."""
        if name not in self.notes:
            if not self.computes:
                raise Pending
            late = self.deadline is not None and time.monotonic() > self.deadline
            if self.interrupted or (late and name not in ("statement", "run 0")):
                return None
            try:
                self.notes[name] = compute()
            except KeyboardInterrupt:
                self.interrupted = True
            except zeta.InputError as error:
                self.notes[name] = {"refused": str(error)}
        if "refused" in self.notes.get(name, ()):
            raise zeta.InputError(self.notes[name]["refused"])
        return self.notes.get(name)
