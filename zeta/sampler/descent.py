"""Independent replicates going down together, one bin of depth at a time."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zeta.machine.codes import Floats, Format
from zeta.machine.interpreter import Particles
from zeta.machine.kernel import LAST_TALLY, LOG_RATIO, SLOPE, WEIGHT_VARIANCE
from zeta.sampler.control import Regression
from zeta.sampler.kit import CONTROL, FEATURES, LARGEST_WALK, MAGNITUDES, ROUNDING, Kit
from zeta.sampler.precision import Precision
from zeta.sampler.spread import Spread
from zeta.sampler.target import WALL
from zeta.sampler.tuning import Terrain, Tuner
from zeta.sampler.workers import REPLICATES, Workers

Limit = Literal["rounding", "range", "stall", "mishap"]
Watcher = Callable[[Floats], None]

_SAMPLE, _LARGE_SAMPLE = 128, 512
_WEIGHT_VARIANCE = 0.2
# Past this span, a slope that explodes in a few replicates ends the curve, and does not void it.
_SETTLED = 50.0
_DEEPEST_DOUBLE = 600.0
_SMALLEST_DOUBLE = -600.0


@dataclass(frozen=True)
class Bin:
    """Each replicate's mean of n·E[‖r‖²] over depths `low` to `high`, and the slope from its weights,
    which covers the same span moved down by `shift`.

    A controlled slope has a `resolution`: its noise comes from rare particles, and there may have been none.
    """

    low: float
    high: float
    slopes: Floats
    weight_slopes: Floats
    shift: float
    magnitudes: Floats
    resolution: float = 0.0


def level(depth: float, previous: float = 0.0) -> Floats:
    return np.array([depth, 1.0, WALL, previous, 1.0, WALL])


class Descent:
    """`limit` says why the present format can go no deeper."""

    def __init__(
        self, kit: Kit, points: Floats, generator: np.random.Generator, workers: Workers, tuner: Tuner
    ) -> None:
        self.kit, self.tuner, self._workers, self._generator = kit, tuner, workers, generator
        self.replicates = kit.particles(kit.format.encode(points), generator, REPLICATES)
        self.bins: list[Bin] = []
        self.limit: Limit | None = None
        self.work, self._steepest = 0.0, 300 + 10 * kit.target.dimension
        self.magnitudes = kit.probe(MAGNITUDES, self.sample(), level(0.0))
        sizes = self.magnitudes[0][np.abs(self.magnitudes[0]) < 1e11]
        # The depth at which a typical point of the region begins to feel the tempering.
        self.origin = -float(np.median(sizes)) if len(sizes) else 0.0
        self.top = self.depth = (-float(np.quantile(sizes, 0.75)) if len(sizes) else 0.0) - 1
        self._previous = self.depth - 200
        self._stride = 0.7 / math.sqrt(kit.target.dimension)
        self._precision = Precision(bool(kit.called), bool(kit.target.integrated))
        self.spread = Spread()
        self._control, self._is_controlled, self._control_due = Regression(kit.controls), False, 4.0

    @property
    def particles(self) -> int:
        return int(self.replicates.state.shape[2])

    @property
    def span(self) -> float:
        return (self.bins[-1].high if self.has_ended else self.depth) - self.origin

    @property
    def has_ended(self) -> bool:
        """The particles went astray past the last bin, so no number format can carry them on."""
        return self.limit in ("stall", "mishap")

    @property
    def _rounding(self) -> float:
        """The rounding of a log density, which is about as large as the slope times the depth."""
        slope = min(float(self.bins[-1].slopes.mean()), 1e3) if self.bins else 0.0
        return self.kit.format.rounding * (1 + abs(self.depth) / 100) * max(1.0, slope / 2) ** 2

    @property
    def is_thin(self) -> bool:
        return self._precision.is_thin(self._rounding)

    @property
    def has_thin_marginal(self) -> bool:
        return bool(self.kit.target.integrated) and (self.is_thin or self._precision.is_thinning())

    @property
    def unbounded(self) -> bool:
        """The slope has risen past any λ: there is no zero, or the particles cannot follow it."""
        return bool(self.bins) and not self.bins[-1].slopes.mean() < self._steepest

    def planes(self, count: int) -> Floats:
        """Return the coordinates of at most `count` particles, spread over all replicates."""
        chosen = np.linspace(0, self.particles - 1, min(count, self.particles)).astype(int)
        return self.replicates.state[:, : self.kit.target.dimension, chosen]

    def cloud(self) -> Floats:
        """Return some particles in units of the region's half-widths."""
        region = self.kit.target.region
        return np.asarray(
            self.kit.format.decode(self.planes(1024)) / ((region.high - region.low) / 2)[:, None]
        )

    def sample(self, count: int = _SAMPLE) -> Particles:
        sample = self.kit.particles(self.planes(count), self._generator)
        sample.steps[:] = self.replicates.steps[0]
        return sample

    def switch(self, kit: Kit) -> None:
        """Carry on in another number format."""
        points, steps = self.kit.format.decode(self.planes(self.particles)), self.replicates.steps
        self.replicates = kit.particles(kit.format.encode(points), self._generator, REPLICATES)
        self.replicates.steps[:] = steps
        self.kit, self.limit = kit, None
        self._precision.restart()
        self._inspect(0.0)

    def _run(self, depths: Floats, watch: Watcher | None) -> Floats:
        """Take every replicate through the given depths, and return their reports."""
        kit, steps = self.kit, self.replicates.steps
        plan, steps[:], work = self.tuner.plan(
            kit,
            self.sample(),
            level(self.depth),
            self.depth - self.top,
            Terrain(self._precision.allowed, self.is_thin),
            self.work,
        )
        if self._is_controlled:
            kit.set_control(self._control.rates)
            plan = np.vstack([plan, [CONTROL, 1.0, 0.0]])
        levels = np.array([level(*pair) for pair in zip(depths, [self._previous, *depths[:-1]], strict=True)])
        reports = kit.run(self.replicates, levels, plan, self._workers)
        work += kit.work(plan) * len(levels) * self.particles
        self.work += work
        self._workers.work += work
        self._workers.evaluations += (plan[:, 1] + 1).sum() * len(levels) * self.particles
        steps[:] = steps[:: kit.together(self.replicates)].mean(axis=0)
        self._previous = self.depth = float(depths[-1])
        if watch:
            watch(reports[:, LOG_RATIO])
        return reports

    def advance(self, deepest: float = math.inf, watch: Watcher | None = None) -> None:
        """Measure the next bin, or set `limit`. `watch` is given each level's log ratios of Z."""
        if self._previous < self.depth:
            self._run(np.array([self.depth]), watch)
        low = self.depth
        wanted = max(2.0, 0.13 * (low - self.top))
        least = min(wanted / 3, 12)
        width = min(wanted, self._headroom(least), deepest - low)
        if width < least:
            self.limit = self.limit or "rounding"
            return
        if not watch:
            self._fit_control()
        count = max(math.ceil(width / self._stride), 3)
        depths, stride = low + width * np.arange(1, count + 1) / count, width / count
        reports = np.sum([self._run(part, watch) for part in np.split(depths, count if watch else 1)], axis=0)
        is_sane = reports[:, SLOPE] / count < self._steepest
        if self.span > _SETTLED and 0 < (~is_sane).sum() < REPLICATES / 2:
            self.limit = "mishap"
            return
        self._adapt_stride(stride, reports, count)
        if self._inspect(width):
            self.bins.append(self._bin(reports / count, low, stride, count))
            if self.is_thin:
                self._watch_spread()

    def _bin(self, means: Floats, low: float, stride: float, levels: int) -> Bin:
        """Make the bin that ends at the present depth, from the reports' means over its levels."""
        # The integrated block's mean energy is read on leaving a level, and any other energy on arriving.
        slopes, shift, resolution = (
            means[:, SLOPE],
            stride / 2 * (-1 if self.kit.target.integrated else 1),
            0.0,
        )
        if self._is_controlled and means[:, LAST_TALLY].var() < slopes.var():
            slopes, shift = means[:, LAST_TALLY], stride / 2
            resolution = max(math.hypot(*self._control.rates), 0.1) / math.sqrt(levels) / self.particles
        weight_slopes, magnitudes = -means[:, LOG_RATIO] / stride, self.magnitudes.mean(axis=1)
        return Bin(low + shift, self.depth + shift, slopes, weight_slopes, shift, magnitudes, resolution)

    def _fit_control(self) -> None:
        """Refit the control variate now and then, and use it if it helps. Thin walls make it wild."""
        kit = self.kit
        if self.is_thin or not kit.controls:
            self._is_controlled = False
        elif self.span > self._control_due:
            sample, probed = self.sample(_LARGE_SAMPLE), []
            for rates in np.eye(kit.controls):
                kit.set_control(rates)
                probed.append(kit.probe(CONTROL, sample, level(self.depth)))
            self._control.add(probed[0][0], np.array(probed)[:, 1])
            # A plain energy is averaged over every move, and the controlled one is read once a level.
            self._is_controlled = self._control.variance_left < (0.7 if kit.target.integrated else 0.2)
            self._control_due = 1.4 * self.span

    def _watch_spread(self) -> None:
        target, size = self.kit.target, self.kit.target.dimension
        features = self.kit.probe(FEATURES, self.sample(_LARGE_SAMPLE), level(self.depth))
        self.spread.add(self.span, features[1] if target.integrated else features[2 + size :].sum(axis=0))
        # Linear blocks are redrawn exactly at any depth, so only other variables can fall behind.
        if len(set().union(*target.blocks, target.region.powers)) == size:
            return
        if self.spread.stalled_at:
            self.bins = [part for part in self.bins if part.low < self.origin + self.spread.stalled_at - 1]
            self.limit = "stall"
        elif (
            target.jacobian_work > LARGEST_WALK and self.span > 2 * _SETTLED and self._precision.is_thinning()
        ):
            self.limit = "stall"

    def _adapt_stride(self, stride: float, reports: Floats, levels: int) -> None:
        variance = reports[:, WEIGHT_VARIANCE].mean() / levels
        slope = max(reports[:, SLOPE].mean() / levels, 1e-3)
        # Rare particles near a singular point carry weights up to e^(slope·stride), unseen in a sample.
        longest = (1.2 + (self.depth - self.top) / 150) / math.sqrt(min(slope, 4))
        wanted = stride * min(math.sqrt(_WEIGHT_VARIANCE / max(variance, 1e-9)), 2)
        self._stride = max(min(wanted, longest, 12.0), 0.02)

    def _headroom(self, least: float) -> float:
        """Return how much deeper the format can safely go."""
        format, room = self.kit.format, self._precision.room(least, self._rounding)
        if room < least:
            self.limit = "rounding"
        elif format is not Format.WIDE:
            logs = format.log_magnitude(self.planes(_SAMPLE))
            room = min(room, _DEEPEST_DOUBLE - self.depth)
            if room < least or np.mean(logs.min(axis=0) < _SMALLEST_DOUBLE) > 0.02:
                self.limit, room = "range", 0.0
        return room

    def _inspect(self, width: float) -> bool:
        """Measure rounding at the present depth, and tell whether the bin that ends here can be trusted."""
        sample = self.sample()
        self.magnitudes = self.kit.probe(MAGNITUDES, sample, level(self.depth))
        changes = self.kit.probe(ROUNDING, sample, level(self.depth))
        return self._precision.record(changes, self.kit.format.rounding, width, self._rounding)
