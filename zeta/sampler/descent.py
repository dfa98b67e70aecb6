"""Independent replicates going down together, one bin of depth at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from zeta.machine.codes import Floats, Format
from zeta.machine.interpreter import LOG_RATIO, SLOPE, WEIGHT_VARIANCE, Particles
from zeta.sampler.kit import MAGNITUDES, ROUNDING, Kit
from zeta.sampler.target import WALL
from zeta.sampler.tuning import Plan, tune
from zeta.sampler.workers import Workers

Limit = Literal["rounding", "range"]
Watcher = Callable[[Floats], None]

_SAMPLE = 128
_WEIGHT_VARIANCE = 0.2
# The rounding error of the log density that is tolerated, in nine particles of ten.
_NOISE, _METRIC_NOISE = 4e-3, 0.03
# A marginal whose rounding error is within this many roundings has no thin walls of its own.
_SMOOTH = 1e7
_DEEPEST_DOUBLE = 600.0
_SMALLEST_DOUBLE = -600.0


@dataclass(frozen=True)
class Bin:
    """Each replicate's mean of n·E[‖r‖²] over depths `low` to `high`, and the slope from its weights,
    which covers the same span moved down by `shift`."""

    low: float
    high: float
    slopes: Floats
    weight_slopes: Floats
    shift: float
    magnitudes: Floats


def level(depth: float, previous: float = 0.0) -> Floats:
    return np.array([depth, 1.0, WALL, previous, 1.0, WALL])


class Descent:
    """`mixing` multiplies the moves made at each level. `limit` says why the present format can go no deeper."""

    def __init__(
        self,
        kit: Kit,
        points: Sequence[Floats],
        generators: Sequence[np.random.Generator],
        workers: Workers,
        mixing: float = 1.0,
    ) -> None:
        self.kit, self.workers, self.mixing = kit, workers, mixing
        *self._generators, self._tuner = generators
        self.replicates = [
            kit.particles(kit.format.encode(x), g) for x, g in zip(points, self._generators, strict=True)
        ]
        self.bins: list[Bin] = []
        self.limit: Limit | None = None
        self.work = 0.0
        self.steps = self._tuned_steps = kit.first_steps
        self.magnitudes = kit.probe(MAGNITUDES, self.sample(), level(0.0))
        sizes = self.magnitudes[0][np.abs(self.magnitudes[0]) < 1e11]
        # The depth at which a typical point of the region begins to feel the tempering.
        self.origin = -float(np.median(sizes)) if len(sizes) else 0.0
        self.top = self.depth = self._tuned_at = (-float(np.quantile(sizes, 0.75)) if len(sizes) else 0.0) - 1
        self._previous = self.depth - 200
        self._stride = 0.7 / math.sqrt(kit.target.dimension)
        self._noise, self._growth = np.full(3, 1e-300), np.full(3, 0.5)
        self._allowed = {"joint", "marginal", "metric"}
        self._tuning_work = self._work_since_tuning = 0.0
        self._plan: Plan | None = None
        self.moves = ""

    @property
    def particles(self) -> int:
        return self.replicates[0].state.shape[2] * len(self.replicates)

    @property
    def unbounded(self) -> bool:
        """The slope has risen past any λ: there is no zero, or the particles cannot follow it."""
        return bool(self.bins) and not self.bins[-1].slopes.mean() < 300 + 10 * self.kit.target.dimension

    def planes(self, count: int) -> Floats:
        """Return coordinates of about `count` particles, taken evenly from all replicates."""
        every, size = max(self.particles // count, 1), self.kit.target.dimension
        return np.stack([p.state[:, :size, ::every] for p in self.replicates], axis=3).reshape(2, size, -1)[
            ..., :count
        ]

    def sample(self) -> Particles:
        return self.kit.particles(self.planes(_SAMPLE), self._tuner, self.steps)

    def switch(self, kit: Kit) -> None:
        """Carry on in another number format."""
        size, old = kit.target.dimension, self.kit.format
        self.replicates = [
            kit.particles(kit.format.encode(old.decode(particles.state[:, :size])), generator)
            for particles, generator in zip(self.replicates, self._generators, strict=True)
        ]
        self.kit, self.limit, self._plan = kit, None, None
        self._noise, self._allowed = np.full(3, 1e-300), {"joint", "marginal", "metric"}
        self._inspect(0.0)

    def _retune(self) -> Plan:
        span, tuned_span = self.depth - self.top, self._tuned_at - self.top
        is_due = self._work_since_tuning > 6 * self._tuning_work or span > 1.5 * tuned_span + 3
        if self._plan is None or is_due:
            # The steps of moves that were left out must catch up with the shrinking scales.
            idle = (self.steps == self._tuned_steps) & (self.steps < -2)
            self.steps = np.where(idle, (self.steps + 2) * (span + 2) / (tuned_span + 2) - 2, self.steps)
            sample = self.sample()
            self._plan, self._tuning_work = tune(
                self.kit, sample, level(self.depth), self._allowed, self.mixing
            )
            self.moves = self._plan.description
            self._count(self._tuning_work)
            self._tuning_work += 1e7
            self.steps = self._tuned_steps = sample.steps
            self._tuned_at, self._work_since_tuning = self.depth, 0.0
        return self._plan

    def _count(self, work: float) -> None:
        self.work += work
        self.workers.work += work

    def _run(self, depths: Floats, watch: Watcher | None) -> Floats:
        """Take every replicate through the given depths, and return their reports."""
        plan, kit = self._retune().rows, self.kit
        levels = np.array([level(*pair) for pair in zip(depths, [self._previous, *depths[:-1]], strict=True)])
        work = kit.work(plan) * len(levels) * self.particles

        def run_one(index: int) -> Floats:
            particles = self.replicates[index]
            particles.steps[:] = self.steps
            return kit.run(particles, levels, plan, self.workers.stop)

        reports = self.workers.map(
            run_one, range(len(self.replicates)), serial=bool(kit.called) or work < 5e6
        )
        self._count(work)
        self.workers.evaluations += (plan[:, 1] + 1).sum() * len(levels) * self.particles
        self._work_since_tuning += work
        self.steps = np.median([particles.steps for particles in self.replicates], axis=0)
        self._previous = self.depth = float(depths[-1])
        if watch:
            watch(np.array(reports)[:, LOG_RATIO])
        return np.array(reports)

    def advance(self, deepest: float = math.inf, watch: Watcher | None = None) -> None:
        """Measure the next bin, or set `limit`. `watch` is given each level's log ratios of Z."""
        if self._previous < self.depth:
            self._run(np.array([self.depth]), watch)
        low = self.depth
        wanted = max(2.0, 0.13 * (low - self.top))
        width = min(wanted, self._headroom(wanted / 3), deepest - low)
        if width < wanted / 3:
            self.limit = self.limit or "rounding"
            return
        count = max(math.ceil(width / self._stride), 3)
        depths, stride = low + width * np.arange(1, count + 1) / count, width / count
        reports = np.sum([self._run(part, watch) for part in np.split(depths, count if watch else 1)], axis=0)
        self._adapt_stride(stride, reports, count)
        if self._inspect(width):
            # The integrated block's mean energy is read on leaving a level, and a plain energy on arriving.
            shift = stride / 2 * (-1 if self.kit.target.integrated else 1)
            slopes = reports[:, SLOPE] / len(depths), -reports[:, LOG_RATIO] / width
            self.bins.append(
                Bin(low + shift, self.depth + shift, *slopes, shift, self.magnitudes.mean(axis=1))
            )

    def _adapt_stride(self, stride: float, reports: Floats, levels: int) -> None:
        variance = reports[:, WEIGHT_VARIANCE].mean() / levels
        slope = max(reports[:, SLOPE].mean() / levels, 1e-3)
        # Rare particles near a singular point carry weights up to e^(slope·stride), which no sample need show.
        longest = (1.2 + (self.depth - self.top) / 150) / math.sqrt(min(slope, 4))
        wanted = stride * min(math.sqrt(_WEIGHT_VARIANCE / max(variance, 1e-9)), 2)
        self._stride = max(min(wanted, longest, 12.0), 0.02)

    def _headroom(self, least: float) -> float:
        """Return how much deeper the format can safely go, giving up moves that it can no longer serve."""
        format, smooth = self.kit.format, _SMOOTH * self.kit.format.rounding
        joint, marginal, metric = (
            np.log(np.array([_NOISE, smooth, _METRIC_NOISE]) / self._noise) / self._growth
        )
        allowed, room = set(self._allowed), float(joint)
        if metric < least and "metric" in allowed:
            if self._noise[0] > smooth:
                room = 0.0
            else:
                allowed.discard("metric")
        if self.kit.target.integrated and ((room < least and marginal > 0) or "joint" not in allowed):
            allowed, room = {"marginal"}, math.inf if marginal > 0 else 0.0
        if allowed != self._allowed:
            self._allowed, self._plan = allowed, None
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
        changes = np.nan_to_num(self.kit.probe(ROUNDING, sample, level(self.depth)), nan=1e9, posinf=1e9)
        noise = np.maximum(np.sort(changes, axis=1)[:, int(0.9 * _SAMPLE)], self.kit.format.rounding)
        if width and self._noise[0] > 1e-300:
            self._growth = np.clip(np.log(noise / self._noise) / width, 0.5, 1.0)
        self._noise = noise
        return bool(noise[0 if "joint" in self._allowed else 1] < 10 * _NOISE)
