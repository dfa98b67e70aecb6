"""Making sure that the curve comes from the right place: the point itself, or the worst point of the box."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np

from zeta.errors import InputError
from zeta.machine.codes import Floats
from zeta.measurement import Measurement
from zeta.prepare import prepare
from zeta.prepare.prepared import Prepared
from zeta.prepare.regions import tightened
from zeta.problem import Problem
from zeta.reading import Reading
from zeta.sampler.descent import level
from zeta.sampler.kit import FEATURES, LARGEST_WALK
from zeta.sampler.residuals import FormulaResiduals
from zeta.sampler.start import inside
from zeta.sampler.zeros import find_zeros

Measurer = Callable[[Prepared], Measurement]
_MOST_SHRINKS, _MOST_WELLS = 4, 2
_WELL_RADIUS = Fraction(1, 500)


def _cloud(last: Reading) -> Floats:
    """Return deep particles in units of the region's half-widths."""
    descent = last.descent
    region = descent.kit.target.region
    return np.asarray(
        descent.kit.format.decode(descent.planes(1024)) / ((region.high - region.low) / 2)[:, None]
    )


def _is_below(first: Reading, second: Reading, margin: float = 1.5) -> bool:
    """Tell whether the first shows a smaller λ than the second, by this many half-widths of each."""
    a, b = first.interval, second.interval
    if a is None or b is None:
        return False
    high, low = a.centre + margin * a.width / 2, b.centre - margin * b.width / 2
    return high / first.prepared.exponent < low / second.prepared.exponent


def stray_distance(last: Reading) -> float | None:
    """Return how far away the deep particles sit, if they have gathered somewhere other than the point."""
    low, middle, high = np.quantile(np.abs(_cloud(last)), [0.1, 0.5, 0.9], axis=1)
    gathered = (high - low < 0.05 * middle) & (middle > 1e-9)
    return float(middle[gathered].max()) if gathered.any() else None


def near_the_point(problem: Problem, measurer: Measurer) -> tuple[Reading, str | None]:
    """Shrink the neighbourhood until a smaller one shows the same. Return the last reading, and any doubt."""
    shrink, current = 1.0, measurer(prepare(problem))
    for _ in range(_MOST_SHRINKS):
        if current.prepared.scale_free or current.prepared.objection:
            return current.finish(), None
        distance = stray_distance(current.pilot())
        if distance is None and np.abs(_cloud(current.pilot())).max(axis=0).min() > 0.02:
            control = measurer(prepare(problem, shrink=shrink / 12))
            if _is_below(current.pilot(), control.pilot()):
                shrink, current = shrink / 12, control
                continue
        distance = distance or stray_distance(current.finish())
        if distance is None:
            return current.readings[-1], None
        shrink *= min(distance, 1) / 8
        current = measurer(prepare(problem, shrink=shrink))
    return current.pilot(), "the answer keeps changing as the neighbourhood shrinks"


def _suspects(whole: Reading, tried: Sequence[Floats], generator: np.random.Generator) -> list[Floats]:
    """Return zeros that no particle is near, and whose Jacobian's rank allows a smaller λ than was seen."""
    prepared = whole.prepared
    target, depth = prepared.target, whole.descent.origin + 14
    region = replace(target.region, gaussian=frozenset())
    # Where scaling leaves f's shape alone, a small copy of every well lies beside the origin.
    is_plain = prepared.scale_free and not prepared.least_span and region.surrounds_origin
    if is_plain or target.jacobian_work > LARGEST_WALK:
        return []
    count = int(np.clip(4e4 / target.jacobian_work, 1, 32)) * 128
    starts = [region.draw(generator, count)]
    for part in prepared.parts:
        system = replace(target, residuals=FormulaResiduals(part, region.names))
        starts.append(find_zeros(system, region.draw(generator, 128), 0.0)[0])
    points, energies, ranks = find_zeros(target, np.concatenate(starts, axis=1), depth)
    slope = whole.interval.low if whole.interval else np.inf
    order = np.argsort(ranks)
    points = points[
        :, order[((energies < 1e-3) & (ranks / 2 < slope - 0.02) & inside(region, points))[order]]
    ]
    half_widths, seen = ((region.high - region.low) / 2)[:, None], _cloud(whole)
    found: list[Floats] = []
    # A zero counts as visited if a particle is as near to it as particles are to one another.
    gaps = _distances(seen[:, :32], seen[:, seen.shape[1] // 2 :: 8])
    reach = np.clip(3 * np.median(gaps), 2 * float(_WELL_RADIUS), 0.05)
    distances = _distances(points / half_widths, seen[:, ::16])
    for point in tried:
        distances *= _distances(points / half_widths, point[:, None] / half_widths) > 0.02
    while distances.max(initial=0) > reach and len(found) + len(tried) // 2 < _MOST_WELLS:
        # Take in turn the farthest zero and the most singular one.
        found.append(points[:, (distances > reach).argmax() if len(found) % 2 else distances.argmax()])
        apart = _distances(points / half_widths, found[-1][:, None] / half_widths)
        distances = np.where(apart > 0.02, np.minimum(distances, apart), 0)
    return found


def _distances(points: Floats, others: Floats) -> Floats:
    """Return each point's distance, in the largest coordinate, from the nearest of the others."""
    return np.asarray(reduce(np.minimum, (np.abs(points.T - other).max(axis=1) for other in others.T)))


def _around(problem: Problem, prepared: Prepared, point: Floats) -> Prepared:
    box, centre = {}, {}
    for (name, (low, high)), shift in zip(tightened(problem)[0].items(), point, strict=True):
        found, radius = prepared.centre[name] + Fraction(shift), (high - low) * _WELL_RADIUS
        simple = found.limit_denominator(1000)
        centre[name] = min(max(simple if abs(simple - found) < radius / 100 else found, low), high)
        box[name] = max(centre[name] - radius, low), min(centre[name] + radius, high)
    return prepare(problem.on(box), centre)


def worst_in_the_box(problem: Problem, measurer: Measurer, generator: np.random.Generator) -> Reading:
    """Measure on the whole box, unless a narrow well that its particles missed is worse."""
    box = measurer(prepare(problem))
    tried: list[Floats] = []
    wells: list[Measurement] = []

    def search(whole: Reading) -> None:
        for point in _suspects(whole, tried, generator) if problem.field == "real" else ():
            tried.append(point)
            # The inequalities may leave no volume around this zero.
            with suppress(InputError):
                well = measurer(_around(problem, box.prepared, point))
                if not well.pilot().descent.unbounded:
                    wells.append(well)

    search(box.pilot())
    best = next((well.finish() for well in wells if _is_below(well.pilot(), box.pilot())), None)
    if best is None:
        box.prepared.learn_anchors(box.pilot().descent)
        # Particles that the pilot still had in a well may have left it since.
        search(best := box.finish())
    for well in wells:
        pilot, has_failed = well.pilot(), best.descent.unbounded
        if well.prepared is not best.prepared and (
            has_failed or not pilot.fit or _is_below(pilot, best, 0.6)
        ):
            reading = well.finish()
            best = reading if _is_below(reading, best, 1.0) or (has_failed and reading.fit) else best
    return best


def worst_point(last: Reading) -> dict[str, float]:
    """Return the deep particle at which the residuals are least stiff, and so most singular."""
    prepared, descent, region = last.prepared, last.descent, last.prepared.target.region
    sample, size = descent.sample(), prepared.target.dimension
    features = descent.kit.probe(FEATURES, sample, level(descent.depth))
    choice = int(np.nan_to_num(features[2 + size :].sum(axis=0) - features[1], nan=np.inf).argmin())
    point = descent.kit.format.decode(sample.state[:, :size, choice])
    # Where a block was given a Gaussian measure, f is no larger with that block at 0.
    # Coordinates that rotations cleared stay at the centre.
    return {
        name: float(value) for name, value in prepared.centre.items() if f"Re {name}" not in region.names
    } | {
        name: round(
            float(prepared.centre.get(name.removeprefix("Re "), 0))
            + float(point[j]) * (j not in region.gaussian),
            6,
        )
        + 0.0
        for j, name in enumerate(region.names)
    }
