"""The reports in the repository belong to their claims files, and say what the manual says they do."""

from pathlib import Path

import pytest

from verify import catalogue
from verify.audit import Audit
from verify.claims.files import read_file

REPORTS = Path(__file__).parents[3] / "reports"
FAULTS = [
    *(f"Theorem 6, H=4 M=1 N=1 Q={Q}" for Q in (1, 2, 3)),
    "Theorem 4, the minimum over the charts' origins",
    "Definition 1, read literally",
    "Example 1, with B as printed",
]


@pytest.mark.parametrize(
    ("name", "claims", "refuted"),
    [("paper", REPORTS / "paper/claims.toml", FAULTS), ("catalogue", catalogue.PATH, [])],
    ids=["paper", "catalogue"],
)
def test_a_published_report(name, claims, refuted):
    audit = Audit.load(REPORTS / name)
    assert [(result.claim.name, str(result.claim), result.claim.subject) for result in audit.claims] == [
        (claim.name, str(claim), claim.subject) for claim in read_file(claims).rows
    ]
    assert [result.claim.name for result in audit.claims if result.verdict == "refuted"] == refuted
    assert all(result.passed for result in audit.claims if result.disagreement)
    assert all(len(result.estimates) > 1 for result in audit.claims if result.verdict == "refuted")
    assert audit.tally() in (REPORTS / name / "index.html").read_text("utf-8")
