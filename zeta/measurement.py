"""Measuring one target: rounds of growing effort, until the fit is good enough or the budget is spent."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from zeta import guards
from zeta.fit import Curve, Fit, fit
from zeta.machine.codes import LANES, Format
from zeta.prepare.prepared import Prepared
from zeta.rationals import RationalPrior
from zeta.result import Interval, Progress
from zeta.sampler.descent import Bin, Descent
from zeta.sampler.tuning import Tuner
from zeta.sampler.workers import REPLICATES, Workers

_SURE_ORDER, _SURE_FRACTION = 0.997, 0.99
# Work is counted in tape instructions, never in seconds, so that a seed fixes the answer.
BUDGET = 6e11
_BUDGET_FOR_A_FRACTION = 6e9
_FEWEST_PARTICLES, _MOST_STATE = 64, 3e6
_PILOT_SPAN, _USUAL_SPAN = 60.0, 130.0
_FEWEST_BINS = 7
_MOST_ROUNDS = 7


@dataclass
class Round:
    """One set of replicates, and what they show. `fault` is why they cannot be trusted, if they cannot."""

    descent: Descent
    curve: Curve | None = None
    fit: Fit | None = None
    fault: str | None = None

    @property
    def span(self) -> float:
        return self.descent.depth - self.descent.origin


class Measurement:
    def __init__(
        self,
        prepared: Prepared,
        generator: np.random.Generator,
        workers: Workers,
        tolerance: float | None = None,
        report: Callable[[Progress], None] = lambda _: None,
    ) -> None:
        self.prepared, self._generator, self._workers, self._report = prepared, generator, workers, report
        self._tolerance = tolerance
        self.rounds: list[Round] = []
        self._least_gap = 2 / max(prepared.degree, 2) ** 2 / prepared.denominator
        self._budget = BUDGET * max(1, prepared.target.dimension / 50)

    def tolerance(self, slope: float) -> float:
        """Return the half-width that is wanted of λ, given the slope of the target."""
        return self._tolerance or 0.01 * math.sqrt(max(slope, 0) / self.prepared.exponent)

    def pilot(self) -> Round:
        if not self.rounds:
            self._deepen(self._begin(_FEWEST_PARTICLES, 1.0), _PILOT_SPAN, widen=False)
        return self.rounds[0]

    def finish(self) -> Round:
        """Run rounds until one settles the matter, and return the last."""
        last = self.pilot()
        while len(self.rounds) < _MOST_ROUNDS:
            first, descent = len(self.rounds) == 1, last.descent
            is_settled = not first and self.obstacle(last) is None and self.order(last) is not None
            if (is_settled and self.fraction(last)) or (descent.unbounded and not first):
                break
            span = last.span if descent.limit else max(last.span, _USUAL_SPAN)
            growth = self._first_growth(last, span) if first else self._growth(last)
            mixing = 2.0 if last.fault or self._inefficiency(last) > 4 else 1.5 if first else 1.0
            cost = descent.work * span / max(last.span, 1) * mixing
            spare = (_BUDGET_FOR_A_FRACTION if is_settled else self._budget) - self._workers.work
            growth = min(
                growth / mixing, spare / cost, _MOST_STATE / descent.kit.target.dimension / descent.particles
            )
            if not first and growth * mixing < 1.8:
                break
            last = self._begin(descent.particles / REPLICATES * max(growth, 1), descent.tuner.mixing * mixing)
            self._deepen(last, span, widen=descent.kit.format is not Format.DOUBLE)
            self._extend(last)
        return last

    def _extend(self, current: Round) -> None:
        """Go deeper with the same particles while a crossover may come, or more depth may settle the fit."""
        descent = current.descent
        for doubling in range(10):
            span, wanted = current.span, self._wanted_span(current)
            budget = self._budget
            if wanted <= span:
                if current.fault or (doubling and span * self._least_gap > 4):
                    return
                if self.order(current) and not self.obstacle(current):
                    if doubling or self.fraction(current):
                        return
                    budget = _BUDGET_FOR_A_FRACTION
                wanted = 2 * span
            price = descent.work * (wanted / max(span, 1) - 1) * (2 if descent.limit else 1)
            if self._workers.work + price > budget or descent.unbounded:
                return
            self._deepen(current, wanted, widen=True)
            if current.span == span:
                return

    def _begin(self, particles: float, mixing: float) -> Round:
        points, _ = self.prepared.starter.draw(
            self._generator, round(particles / LANES) * LANES, self._workers
        )
        tuner = Tuner(mixing, self.rounds[-1].descent.tuner.trials if self.rounds else ())
        self.rounds.append(Round(Descent(self.prepared.kit(), points, self._generator, self._workers, tuner)))
        return self.rounds[-1]

    def _deepen(self, current: Round, span: float, widen: bool) -> None:
        descent = current.descent
        while current.span < span and not current.descent.unbounded:
            self._report(
                Progress(
                    f"run {len(self.rounds)}: {descent.particles:,} particles", max(current.span, 0) / span
                )
            )
            if descent.limit and not (widen and self.prepared.widen(descent)):
                break
            descent.advance(self.prepared.deepest)
        self.analyse(current)

    def _origin(self, descent: Descent) -> float:
        # A curve of large slope takes that much longer to rise to it.
        return descent.origin + math.log1p(
            max(min(float(part.slopes.mean()) for part in descent.bins[-3:]), 0)
        )

    def analyse(self, current: Round) -> None:
        bins: list[Bin] = current.descent.bins
        if current.descent.unbounded:
            current.fault = "the slope grows without bound"
            return
        origin = self._origin(current.descent) if bins else 0.0
        bins = [part for part in bins if part.high > origin + 1]
        if len(bins) < _FEWEST_BINS:
            return
        low, high = np.array([(part.low, part.high) for part in bins]).T - origin
        current.curve = curve = Curve(low, high, np.array([part.slopes for part in bins]).T)
        prepared = self.prepared
        rationals = RationalPrior(
            max(prepared.degree * prepared.exponent, 4) * prepared.denominator**0.5,
            prepared.exponent,
            prepared.weighted_degree,
        )
        result = fit(curve, self._least_gap, prepared.target.dimension, rationals)
        # A factor 1 + ε·depth lowers the slope by ε, and no curve much shorter than 1/ε can show it.
        # Where no fraction stands out, allow also for a transient that is too slow to see.
        current.fit = result
        slope, share = (0.25, 0.5) if self.fraction(current) else (1.0, 0.9)
        unseen = min(slope / curve.high[-1], share * self.tolerance(result.value) * prepared.exponent)
        centre, half_width = result.interval.centre, max(result.interval.width / 2, unseen)
        current.fit = replace(result, interval=Interval(centre - half_width, centre + half_width))
        earlier = self.rounds[-2].curve if len(self.rounds) > 1 else None
        current.fault = None
        if guards.replicates_scatter(curve):
            current.fault = "poor mixing: the replicates drift apart"
        elif guards.estimators_disagree(curve, bins):
            current.fault = (
                "poor mixing: the slope from the weights differs from the slope from the mean energy"
            )
        elif earlier and guards.runs_disagree(earlier, curve):
            current.fault = "poor mixing: the curve changes when the particles are moved more"

    def _wanted_span(self, current: Round) -> float:
        descent = current.descent
        latent = guards.latent_depth(descent.bins) - descent.origin if current.fit else 0.0
        return max(latent, self.prepared.least_span + 15, 1.8 * current.fit.onset if current.fit else 0.0)

    def _excess(self, result: Fit) -> float:
        """Return the half-width in units of the tolerance."""
        return result.interval.width / 2 / self.prepared.exponent / max(self.tolerance(result.value), 1e-30)

    def _first_growth(self, pilot: Round, span: float) -> float:
        """Predict from the pilot's noise alone how much more effort the tolerance needs at the full span."""
        if pilot.curve is None or pilot.fit is None or pilot.fault:
            return 4.0
        rate = 2 * float(pilot.curve.bias[-6:].mean())
        wanted = self.tolerance(pilot.fit.value) * self.prepared.exponent / 2.58
        return min(max(6 * rate / (REPLICATES * span) / wanted**2, 0.7 * rate / wanted), 24)

    def _growth(self, last: Round) -> float:
        return 4.0 if last.fit is None or last.fault else min(max(1.3 * self._excess(last.fit) ** 2, 3.5), 10)

    def _inefficiency(self, last: Round) -> float:
        """Return the slope's variance, relative to that from one independent energy per particle and unit of depth."""
        if last.curve is None:
            return 1.0
        particles = last.descent.particles / REPLICATES
        return float(2 * last.curve.bias[-5:].mean() * particles / max(abs(last.curve.mean[-1]), 0.1))

    def order(self, last: Round) -> int | None:
        """Return θ if the evidence singles it out."""
        sure = [
            order for order, share in (last.fit.orders if last.fit else {}).items() if share >= _SURE_ORDER
        ]
        # Poles closer than the depth can part look like one. Only a fraction shows that λ is not their mean.
        is_parted = last.span * self._least_gap > 2 or self.fraction(last) is not None
        return sure[0] if sure and (sure[0] == 1 or is_parted) else None

    def fraction(self, last: Round) -> Fraction | None:
        """Return λ as a fraction if the evidence singles one out."""
        for value, share in (last.fit.fractions if last.fit else {}).items():
            if last.fit and share >= _SURE_FRACTION and value * self.prepared.exponent in last.fit.interval:
                return value
        return None

    def obstacle(self, last: Round) -> str | None:
        """Return why this round does not resolve λ."""
        decades = float(self.prepared.exponent) / math.log(10)
        ends = {
            "rounding": "rounding error ends the curve",
            "range": "the range of float64 ends the curve",
            None: "the curve ends",
        }
        end = f"{ends[last.descent.limit]} at {last.span * decades:.0f} decades"
        result = last.fit
        if self.prepared.objection or last.fault or result is None:
            return self.prepared.objection or last.fault or f"{end}, too soon for a fit"
        if result.power_law < 0.99 or result.interval.low <= 0.5 * result.value or result.value < 1e-4:
            return "the slope does not settle as that of a power law does: f may be flat, or not analytic"
        if result.misfit > 3.7:
            return "no model of the curve's tail fits it"
        if self._wanted_span(last) > last.span:
            return f"{end}, but a crossover may come as late as {self._wanted_span(last) * decades:.0f}"
        if self._excess(result) > 1:
            half_width = result.interval.width / 2 / self.prepared.exponent
            return f"the half-width is {half_width:.2g}, above the tolerance of {self.tolerance(result.value):.2g}; {end}"
        return None
