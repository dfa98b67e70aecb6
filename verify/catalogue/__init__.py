"""Reference problems with exact values. `PATH` is also a claims file that `rlct audit` reads."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from verify.families.known import Known
from zeta import Problem

PATH = Path(__file__).with_name("catalogue.jsonl")


@dataclass(frozen=True)
class Entry:
    """One problem and its answer.

    `tier` is "core" or "hard". `provenance` is "read" (the value follows from a formula in a text that we
    read), "derived" (the source gives the argument) or "second-hand" (we did not open the work it names).
    `record` is the whole claim.
    """

    name: str
    tier: str
    provenance: str
    known: Known
    record: Mapping[str, Any]

    @cached_property
    def problem(self) -> Problem:
        return Problem.from_dict(self.record)


@cache
def entries() -> tuple[Entry, ...]:
    """Return every entry, in the order of the file."""
    records = map(json.loads, PATH.read_text(encoding="utf-8").splitlines())
    return tuple(
        Entry(
            record["name"],
            record["tier"],
            record["provenance"],
            Known(Fraction(record["lambda"]), record["theta"], source=record["source"]),
            record,
        )
        for record in records
    )
