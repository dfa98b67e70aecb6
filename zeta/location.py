"""Making sure that the curve comes from the right place: the point itself, or the worst point of the box."""

from collections.abc import Callable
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
_MOST_SHRINKS, _MOST_WELLS = 4, 3
_WELL_RADIUS = Fraction(1, 500)


def _cloud(last: Reading) -> Floats:
    """Return deep particles in units of the region's half-widths."""
    descent = last.descent
    region = descent.kit.target.region
    return np.asarray(
        descent.kit.format.decode(descent.planes(1024)) / ((region.high - region.low) / 2)[:, None]
    )


def _is_below(first: Measurement, second: Measurement) -> bool:
    """Tell whether the first pilot shows a clearly smaller λ than the second."""
    a, b = first.pilot().fit, second.pilot().fit
    if a is None or b is None:
        return False
    return (a.interval.high + a.interval.width / 4) / first.prepared.exponent < (
        b.interval.low - b.interval.width / 4
    ) / second.prepared.exponent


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
            if _is_below(current, control):
                shrink, current = shrink / 12, control
                continue
        distance = distance or stray_distance(current.finish())
        if distance is None:
            return current.readings[-1], None
        shrink *= min(distance, 1) / 8
        current = measurer(prepare(problem, shrink=shrink))
    return current.pilot(), "the answer keeps changing as the neighbourhood shrinks"


def _suspects(current: Measurement, generator: np.random.Generator) -> list[Floats]:
    """Return zeros that no particle is near, and whose Jacobian's rank allows a smaller λ than was seen."""
    prepared, pilot = current.prepared, current.pilot()
    target, depth = prepared.target, pilot.descent.origin + 14
    region = replace(target.region, gaussian=frozenset())
    # Where scaling leaves f's shape alone, a small copy of every well lies beside the origin.
    is_plain = (
        prepared.scale_free and not prepared.least_span and (region.low < 0).all() and (region.high > 0).all()
    )
    if is_plain or target.residuals.count * target.dimension**2 > LARGEST_WALK:
        return []
    count = int(np.clip(4e4 / (target.residuals.count * target.dimension**2), 1, 32)) * 128
    starts = [region.draw(generator, count)]
    for part in prepared.parts:
        system = replace(target, residuals=FormulaResiduals(part, region.names))
        starts.append(find_zeros(system, region.draw(generator, 128), 0.0)[0])
    points, energies, ranks = find_zeros(target, np.concatenate(starts, axis=1), depth)
    slope = pilot.fit.interval.low if pilot.fit else np.inf
    order = np.argsort(ranks)
    points = points[
        :, order[((energies < 1e-3) & (ranks / 2 < slope - 0.02) & inside(region, points))[order]]
    ]
    half_widths, seen = ((region.high - region.low) / 2)[:, None], _cloud(pilot)
    found: list[Floats] = []
    # A zero counts as visited if a particle is as near to it as particles are to one another.
    gaps = _distances(seen[:, :32], seen[:, seen.shape[1] // 2 :: 2])
    reach = np.clip(3 * np.median(gaps), 2 * float(_WELL_RADIUS), 0.05)
    unseen = points[:, _distances(points / half_widths, seen[:, ::4]) > reach]
    while unseen.shape[1] and len(found) < _MOST_WELLS:
        found.append(unseen[:, 0])
        unseen = unseen[:, _distances(unseen / half_widths, unseen[:, :1] / half_widths) > 0.02]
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
    best = whole = measurer(prepare(problem))
    for point in _suspects(whole, generator) if problem.field == "real" else ():
        try:
            well = measurer(_around(problem, whole.prepared, point))
            if _is_below(well, best) or (well.pilot().fit and best.pilot().descent.unbounded):
                best = well
        except InputError:
            continue  # The inequalities leave no volume around this zero.
    best.prepared.learn_anchors(best.pilot().descent)
    return best.finish()


def worst_point(last: Reading) -> dict[str, float]:
    """Return the deep particle at which the residuals are least stiff, and so most singular."""
    prepared, descent, region = last.prepared, last.descent, last.prepared.target.region
    sample, size = descent.sample(), prepared.target.dimension
    features = descent.kit.probe(FEATURES, sample, level(descent.depth))
    choice = int(np.nan_to_num(features[2 + size :].sum(axis=0) - features[1], nan=np.inf).argmin())
    point = descent.kit.format.decode(sample.state[:, :size, choice])
    # Where a block was given a Gaussian measure, f is no larger with that block at 0.
    return {
        name: round(
            float(prepared.centre.get(name.removeprefix("Re "), 0))
            + float(point[j]) * (j not in region.gaussian),
            6,
        )
        + 0.0
        for j, name in enumerate(region.names)
    }
