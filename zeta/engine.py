"""`estimate`: from a problem to (λ, θ)."""

import math
import numbers
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from zeta import location
from zeta.errors import InputError
from zeta.expression import symbols, walk
from zeta.measurement import Measurement, Round
from zeta.prepare import prepare
from zeta.prepare.formulas import check_open_zero_set
from zeta.prepare.prepared import Prepared
from zeta.prepare.regions import describe
from zeta.prepare.tracing import traced
from zeta.problem import Problem
from zeta.result import Estimate, Interval, Progress, Slopes
from zeta.sampler.workers import OutOfTime, Workers

Seed = int | np.random.Generator | None


def as_problem(problem: Any) -> Problem:
    return problem if isinstance(problem, Problem) else Problem(problem)


def _seed(rng: Seed) -> int:
    if isinstance(rng, numbers.Integral):
        if rng < 0:
            raise InputError(f"the seed must not be negative, but is {rng}")
        return int(rng)
    return int(np.random.default_rng(rng).integers(2**53))


def estimate(
    problem: Any,
    *,
    rng: Seed = None,
    tolerance: float | None = None,
    timeout: float | None = None,
    jobs: int | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Estimate:
    """Measure (λ, θ) by fitting the volume curve. No closed form or proof is consulted.

    Parameters
    ----------
    problem
        A `Problem`, or a formula (text or SymPy) whose local value at the origin is wanted.
    rng
        A seed or a generator. One seed gives one answer, whatever `jobs` is.
    tolerance
        The largest half-width of the 99% interval that counts as resolved. The default is 0.01·√λ.
    timeout
        Seconds after which to return what is known, as Ctrl-C also does.
    jobs
        Threads to use. The default is all cores.
    progress
        Called now and then with a `Progress`.
    """
    for name, option in (("tolerance", tolerance), ("timeout", timeout), ("jobs", jobs)):
        if option is not None and not option > 0:
            raise InputError(f"{name} must be positive, but is {option}")
    started, given, seed = time.monotonic(), as_problem(problem), _seed(rng)
    problem = traced(given)
    generator = np.random.default_rng(seed)
    measurements: list[Measurement] = []
    with Workers(jobs, timeout) as workers:

        def measurer(prepared: Prepared) -> Measurement:
            measurements.append(
                Measurement(prepared, generator, workers, tolerance, progress or (lambda _: None))
            )
            return measurements[-1]

        try:
            check_integrable(problem, generator, workers)
            if problem.box is None:
                measurement, doubt = location.near_the_point(problem, measurer)
            else:
                measurement, doubt = location.worst_in_the_box(problem, measurer, generator), None
            _check_end(problem, measurement)
            result = _summary(problem, measurement, measurement.rounds[-1], doubt)
        except (OutOfTime, KeyboardInterrupt) as stop:
            interrupted = isinstance(stop, KeyboardInterrupt)
            why = "interrupted" if interrupted else f"the time limit of {timeout:g} s was reached"
            result = replace(_so_far(problem, measurements, why), interrupted=interrupted)
        evaluations = int(workers.evaluations)
    return replace(
        result,
        problem=given.to_dict(),
        seed=seed,
        evaluations=evaluations,
        seconds=time.monotonic() - started,
    )


def check_integrable(problem: Problem, generator: np.random.Generator, workers: Workers) -> None:
    """ψ is integrable exactly when the threshold of 1/ψ is above 1 (above 1/2 for the complex |1/ψ|²)."""
    poles = [
        node for node in walk([problem.prior] if problem.prior else []) if node.op == "pow" and node.value < 0
    ]
    if problem.prior is None or not symbols(poles):
        return
    given = {key: getattr(problem, key) for key in ("variables", "at", "box", "where", "field")}
    try:
        measurement = Measurement(prepare(Problem(1 / problem.prior, **given)), generator, workers)
    except InputError:
        return  # Either ψ is finite at the point, or the problem's own checks will name the fault.
    limit = float(measurement.prepared.exponent) / (2 if problem.field == "complex" else 1)
    result = measurement.pilot().fit
    if result and limit in result.interval:
        result = measurement.finish().fit
    if result and result.interval.low - result.interval.width / 2 <= limit:
        verdict = (
            "is not integrable"
            if result.interval.high < limit
            else "is not integrable, or too nearly so to tell"
        )
        raise InputError(f"prior: it {verdict}")


def _check_end(problem: Problem, measurement: Measurement) -> None:
    """Name the faults of the input that show only at depth."""
    prepared, last = measurement.prepared, measurement.rounds[-1]
    descent, region = last.descent, prepared.target.region
    points = descent.kit.format.decode(descent.planes(descent.magnitudes.shape[1]))
    slopes = descent.bins[-1].slopes if descent.bins else np.zeros(2)
    if descent.unbounded and problem.box is not None and slopes.std() < 0.05 * slopes.mean():
        raise InputError(
            f"f has no zero in the region: it is smallest near {describe(region, prepared.centre, points[:, 0])}"
        )
    silent = descent.magnitudes[0] < -1e11
    if silent.mean() > 0.5 and problem.function is None:
        check_open_zero_set(prepared.generators, region, prepared.centre, points[:, silent.argmax()])


def _so_far(problem: Problem, measurements: list[Measurement], why: str) -> Estimate:
    """Summarise the round with the narrowest interval. One that resolved λ before the cut still does."""
    if not any(measurement.rounds for measurement in measurements):
        return Estimate("unresolved", reason=why)
    measurement = max(measurements, key=lambda item: len(item.rounds))
    measurement.analyse(measurement.rounds[-1])
    sound = [item for item in measurement.rounds[1:-1] if not measurement.obstacle(item)]
    if sound and (problem.box or not location.stray_distance(sound[-1])):
        return _summary(problem, measurement, sound[-1], None)
    best = min(measurement.rounds, key=lambda item: item.fit.interval.width if item.fit else math.inf)
    return _summary(problem, measurement, best, why, located=False)


def _summary(
    problem: Problem, measurement: Measurement, last: Round, doubt: str | None, located: bool = True
) -> Estimate:
    prepared, descent, result, curve = measurement.prepared, last.descent, last.fit, last.curve
    exponent, reason = float(prepared.exponent), doubt or measurement.obstacle(last)
    decades = exponent / math.log(10)
    known = Estimate(
        "unresolved" if reason else "resolved",
        reason=reason,
        depth=max(last.span, 0) * decades,
        diagnostics={
            "runs": len(measurement.rounds),
            "particles": descent.particles,
            "arithmetic": descent.kit.format.name.lower().replace("_", "-"),
            "moves": descent.tuner.description(),
        },
    )
    if result is None or curve is None:
        return known
    order = measurement.order(last)
    likely = {k for k, share in result.orders.items() if share > 3e-4}
    # A pole too close to part from the first would raise the order that is seen.
    candidates = {order} if order else likely | ({min(likely) - 1} - {0} if len(likely) == 1 else set())
    interval = Interval(result.interval.low / exponent, result.interval.high / exponent)
    return replace(
        known,
        value=result.value / exponent,
        interval=interval,
        fraction=None if reason else measurement.fraction(last),
        theta=None if reason else order,
        theta_candidates=tuple(sorted(candidates)),
        tolerance=measurement.tolerance(result.value),
        worst_point=location.worst_point(prepared, last) if problem.box and located else None,
        slopes=Slopes(
            tuple(((curve.low + curve.high) / 2 * decades).tolist()),
            tuple((curve.mean / exponent).tolist()),
            tuple((curve.error / exponent).tolist()),
            tuple(None if math.isnan(value) else value / exponent for value in result.fitted.tolist()),
        ),
        diagnostics={**known.diagnostics, "misfit in standard deviations": round(result.misfit, 2)},
    )
