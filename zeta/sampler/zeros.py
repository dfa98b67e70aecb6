"""Finding zeros of the residuals from many starts, whatever the volume around them."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from zeta.machine.codes import LANES, Floats, Format
from zeta.machine.elementary import exp, log
from zeta.machine.tape import Tape, Value
from zeta.sampler.descent import level
from zeta.sampler.kit import FIRST_MOVE, Kit, Move
from zeta.sampler.least_squares import Factors
from zeta.sampler.target import Target, energy, stiffness

_ITERATIONS = 40


def _descend(tape: Tape, target: Target) -> None:
    """Run Levenberg–Marquardt in the box. Write the energy reached, and the Jacobian's numerical rank."""
    region, everything = target.region, range(target.dimension)
    precisions = [tape.constant(spread**-2) for spread in region.spread]

    def squares(values: Sequence[Value]) -> Value:
        return tape.sum(value * value for value in values)

    def step(cells: list[Value]) -> tuple[list[Value], Value]:
        *x, boldness = cells
        values, rows = target.residuals.linearised(tape, x, everything)
        factors = Factors(rows, boldness / squares(values), precisions)
        change = factors.solve(factors.rotate(values, [tape.zero] * len(x))[0])
        y = [(x[j] - change[j]).larger(region.low[j]).smaller(region.high[j]) for j in everything]
        gain = squares(values) - squares(target.residuals.values(tape, y))
        return [
            *(gain.where(new, old) for new, old in zip(y, x, strict=True)),
            boldness * gain.where(3, 0.1),
        ], tape.one

    x = tape.loop([*tape.load(everything), exp(-12 * tape.uniform(), 0.1)], step)[:-1]
    # Exactly on a zero, the derivative of a root is undefined.
    beside = [
        value + (tape.uniform() - 0.5) * (1e-9 * spread)
        for value, spread in zip(x, region.spread, strict=True)
    ]
    values, rows = target.residuals.linearised(tape, beside, everything)
    low, high = (Factors(rows, stiffness(tape) * scale, precisions).log_determinant() for scale in (1, 2))
    tape.store([*x, energy(stiffness(tape), values), (high - low) / log(tape.constant(2))])


def find_zeros(target: Target, starts: Floats, depth: float) -> tuple[Floats, Floats, Floats]:
    """Return where each start ends, its energy at the given depth, and the Jacobian's rank there."""
    kit = Kit(target, Format.DOUBLE, moves=[Move("descend", partial(_descend, target=target))], probed=False)
    particles = kit.particles(
        Format.DOUBLE.encode(starts[:, : starts.shape[1] // (2 * LANES) * 2 * LANES]),
        np.random.default_rng(0),
    )
    kit.run(particles, level(depth)[None], np.array([[FIRST_MOVE, _ITERATIONS, 0.0]]))
    ends = particles.state[0]
    return ends[: target.dimension], ends[target.dimension], ends[target.dimension + 1]
