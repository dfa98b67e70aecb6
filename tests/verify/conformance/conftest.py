"""Cheap subjects that know the truth, so that the kit is tested apart from the engine."""

import pytest

from verify import catalogue


@pytest.fixture(scope="session")
def truth():
    """Look a catalogue problem up."""
    table = {str(entry.problem): entry.known for entry in catalogue.entries()}
    answers = {text: (float(known.value), known.theta) for text, known in table.items()}
    return lambda problem: answers[str(problem)]


@pytest.fixture(scope="session")
def noisy(truth):
    """Make an estimator with Gaussian noise. `reach` is its interval's half-width, in standard deviations."""

    def make(noise=0.005, factor=1.0, reach=None):
        def estimator(problem, rng):
            exact, theta = truth(problem)
            value = exact * factor * (1 + noise * rng.standard_normal())
            interval = reach and (value - reach * noise * exact, value + reach * noise * exact)
            return {"lambda": value, "theta": theta, "interval": interval}

        return estimator

    return make
