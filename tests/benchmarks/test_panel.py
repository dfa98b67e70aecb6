"""Ten functions, in CPU seconds, beside two nested samplers in the same run."""

import time
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from peers import run_blackjax, run_dynesty

from zeta import Problem, estimate
from zeta.formula.expression import symbol


def product(size):
    def entries(w):
        a, b = (np.reshape(np.arange(size**2), (size, size)) + first for first in (0, size**2))
        return [sum(w[i] * w[j] for i, j in zip(row, column, strict=True)) for row in a for column in b.T]

    return entries


def moments(*powers):
    return lambda w: [sum(a * b**power for a, b in zip(w[::2], w[1::2], strict=True)) for power in powers]


# Variables, generators, λ and θ.
PANEL = [
    (2, list, "1", 1),
    (2, lambda w: [w[0] * w[1]], "1/2", 2),
    (3, lambda w: [w[0] * w[1] * w[2]], "1/2", 3),
    (2, lambda w: [w[0] * w[1] ** 2], "1/4", 1),
    (2, lambda w: [w[0] ** 2 - w[1] ** 3], "5/12", 1),
    (4, moments(1, 3), "2/3", 1),
    (4, moments(1, 2), "3/4", 1),
    (8, product(2), "3/2", 1),
    (18, product(3), "7/2", 2),
    (8, moments(1, 3, 5, 7), "1", 2),
]


def problem(form, size, generators):
    box = {f"w{j}": (-1, 1) for j in range(size)}
    if form == "formula":
        return Problem(ideal=generators([symbol(name) for name in box]), box=box)
    # A comparison cannot be traced.
    prepare = (lambda w: np.maximum(w, -np.inf)) if form == "black box" else np.asarray
    return Problem(residuals=lambda w: np.stack(generators(prepare(w).T), axis=-1), box=box)


@cache
def peer(run):
    """Return a peer's CPU seconds, and how many values it gets within 1%."""
    results = [(run(problem("formula", size, generators)), value) for size, generators, value, _ in PANEL]
    close = sum(abs((result.value or 0) / Fraction(value) - 1) <= 0.01 for result, value in results)
    return sum(result.cpu_seconds for result, _ in results), close


@pytest.mark.benchmark(timer=time.process_time)
@pytest.mark.parametrize(
    ("form", "right", "speed_ups"),
    [
        ("formula", 10, {run_dynesty: 200, run_blackjax: 20}),
        ("numpy function", 9, {run_dynesty: 5}),
        ("black box", 9, {run_dynesty: 5}),
    ],
    ids=["formula", "numpy function", "black box"],
)
def test_panel(benchmark, grade, form, right, speed_ups):
    def run():
        return [grade(estimate(problem(form, *case[:2]), rng=0, jobs=1), *case[2:]) for case in PANEL]

    estimate("x^2*y^6")  # Load the kernels beforehand.
    grades = benchmark.pedantic(run, rounds=1)
    seconds, peers = benchmark.stats["median"], {run.__name__: peer(run) for run in speed_ups}
    print(f"\n{form}: {grades.count('right')} right in {seconds:.2f} s; (seconds, within 1%): {peers}")
    assert grades.count("right") >= right
    assert "wrong" not in grades
    assert all(seconds * factor <= peer(run)[0] for run, factor in speed_ups.items())
