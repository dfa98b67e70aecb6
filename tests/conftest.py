import signal
from fractions import Fraction

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def grade():
    """Call an estimate right, wrong or open, as docs/performance.md defines them."""

    def graded(result, value, theta):
        value = Fraction(value)
        if not result.resolved:
            return "open"
        is_other = (theta and result.theta not in (theta, None)) or result.fraction not in (value, None)
        if is_other or abs(result.interval.centre - value) > result.interval.width:
            return "wrong"
        return "right" if value in result.interval and theta in (result.theta, None) else "open"

    return graded
