"""Audits of the catalogue's core cases, as they are and with errors put in."""

from collections import Counter
from dataclasses import replace
from fractions import Fraction

import pytest

from verify import catalogue
from verify.audit import audit_rows
from verify.claims.files import read_file
from verify.claims.value import Value
from verify.judge import Settings

pytestmark = [
    pytest.mark.slow,
    pytest.mark.parametrize("numeric_only", [False, True], ids=["default", "engine"]),
]


@pytest.fixture(scope="module")
def core():
    return [claim for claim in read_file(catalogue.PATH).rows if claim.extra["tier"] == "core"]


@pytest.fixture
def verdicts(tmp_path_factory, numeric_only):
    def count(claims, seed=0):
        settings = Settings(seed=seed, numeric_only=numeric_only, probes=False)
        audit = audit_rows(claims, settings, cache=tmp_path_factory.getbasetemp() / "evidence")
        print(audit.tally())
        assert not audit.errors
        return Counter("passed" if result.passed else result.verdict for result in audit.claims)

    return count


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_no_true_claim_is_refuted(core, verdicts, seed):
    """The false-alarm rate is the audit's risk, 0.001."""
    found = verdicts(core, seed)
    assert found["refuted"] == 0
    assert found["passed"] >= 0.85 * len(core)


@pytest.mark.parametrize("factor", ["9/10", "11/10"])
def test_a_value_moved_by_a_tenth_is_refuted(core, verdicts, factor):
    found = verdicts(
        [replace(c, value=Value.read(c.value.number * Fraction(factor), {}), theta=None) for c in core]
    )
    assert found["passed"] == 0
    assert found["refuted"] >= 0.9 * len(core)


@pytest.mark.parametrize("step", [-1, 1])
def test_an_order_off_by_one_is_refuted(core, verdicts, step):
    claims = [
        replace(claim, theta=claim.theta + step) for claim in core if claim.theta and claim.theta + step
    ]
    found = verdicts(claims)
    assert found["passed"] == 0
    assert found["refuted"] >= 0.85 * len(claims)
