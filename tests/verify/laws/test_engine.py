"""The laws with the real engine: what they catch, and what they once found."""

import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import strategies as st

from verify.claims.subject import Subject
from verify.laws import LAWS, Exact, Law, Rule, Trial, blow_up, run_law
from verify.laws.broken import CAUGHT_BY, engine
from zeta import Problem


def status(trial):
    """Try one instance, with a false-alarm rate of 1e-5."""
    return run_law(Law("one", "", st.just(trial)), engine, false_alarm=1e-5).status


@pytest.mark.parametrize(("broken", "law"), CAUGHT_BY.items())
def test_each_broken_estimator_is_caught_by_its_law(broken, law):
    violation = run_law(LAWS[law], broken, examples=3, false_alarm=0.01, shrink_calls=0).violation
    assert violation
    assert status(violation.trial) == "passed"  # The fault is what was caught, and not the engine beneath it.


def test_theorem_4_fails_as_printed_and_holds_as_corrected():
    problem = Problem("(x - y)^2", box={"x": (0, 1), "y": (0, 1)})
    charts = blow_up(problem, {"x": 1, "y": 1})
    origins = Rule("least", tuple(chart.at_origin for chart in charts))
    assert status(Trial(origins, "=", Exact(Fraction(1)))) == "passed"
    assert status(Trial(problem, "=", Exact(Fraction(1, 2), 1))) == "passed"
    assert status(Trial(problem, "=", Rule("least", tuple(chart.problem for chart in charts)))) == "passed"


REGRESSIONS = Path(__file__).with_name("regressions.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    "record", list(map(json.loads, REGRESSIONS)), ids=[line[:50] for line in REGRESSIONS]
)
def test_instances_that_the_engine_once_got_wrong(record):
    """Two half-widths are five standard errors, so a sound interval fails this once in a million."""
    truth, estimate = (
        Fraction(record["lambda"]),
        engine(Subject.from_record(record).problem(), record["seed"]),
    )
    assert estimate.resolved
    assert abs(estimate.interval.centre - truth) <= estimate.interval.width < 0.05 * truth
    assert (estimate.theta, estimate.fraction or truth) == (record["theta"], truth)
