"""A control variate for the slope, from integration by parts along scalings.

For a vector field v that vanishes on the region's boundary, div v + v·∇log π has mean 0 under π. Where the
particles shrink along v as the depth grows, that term mirrors the energy's fluctuations, so their sum
measures the same n·E[f] with far less noise. The rates of v are fitted to the particles; any rates give the
same mean.
"""

import numpy as np

from zeta.machine import codes
from zeta.machine.codes import Floats
from zeta.machine.tape import Tape, Value
from zeta.sampler.least_squares import Conditional
from zeta.sampler.target import Target, energy, stiffness

# The step of the difference along v.
_STEP = 2.0**-22
# The share of their weight that earlier samples keep at each new one.
_MEMORY = 0.6


def scaled_coordinates(target: Target) -> list[int]:
    """Return the coordinates that v may move: it must not cross an inequality, or a pole of the prior."""
    names, bound = target.region.names, target.region.bound_names
    return [j for j, name in enumerate(names) if j not in target.integrated and name not in bound]


def controlled_energy(tape: Tape, target: Target) -> None:
    """Write the energy and the control under the coordinates, and tally their sum."""
    tape.next_row()
    region, x, weight = target.region, tape.load(range(target.dimension)), stiffness(tape)
    moved, divergence = list(x), tape.zero
    for column, j in enumerate(scaled_coordinates(target), codes.FIRST_PARAMETER):
        rate, ends = tape.read(codes.PARAMETER, column), (region.high[j], region.low[j])
        squeeze = x[j].where(*(end**-2 if end and j not in region.gaussian else 0 for end in ends))
        rim = (x[j] * x[j]) * squeeze
        moved[j] += (rate * _STEP) * (x[j] * (1 - rim))
        divergence += rate * (1 - 3 * rim)

    def scored(y: list[Value]) -> tuple[Value, Value]:
        if target.integrated:
            block = Conditional(target, target.integrated, y, weight)
            return block.mean_energy(), block.log_marginal + region.log_density(tape, block.without)
        u = energy(weight, target.residuals.values(tape, y))
        return u, region.log_density(tape, y) - u

    (u, here), (_, there) = scored(x), scored(moved)
    control = divergence + (there - here) * (1 / _STEP)
    tape.store([u, control], len(x))
    tape.tally(u + control, codes.ENERGY)


class Regression:
    """The rates that leave the least variance in the samples seen so far, and the share that they leave."""

    def __init__(self, count: int) -> None:
        self._moments = np.zeros((count + 1, count + 1))
        self.rates: Floats = np.zeros(count)
        self.variance_left = 1.0

    def add(self, energies: Floats, controls: Floats) -> None:
        """`controls` has a row for each coordinate's own field."""
        rows = np.nan_to_num(np.vstack([energies, controls])).clip(-1e6, 1e6)
        self._moments = _MEMORY * self._moments + np.cov(rows)
        total, cross, among = self._moments[0, 0], self._moments[0, 1:], self._moments[1:, 1:]
        # The ridge keeps the rates small along symmetries that few particles have tested.
        ridge = np.diag(1e-4 + 1e-9 * np.diag(among))
        self.rates = np.asarray(-np.linalg.solve(among + ridge, cross))
        self.variance_left = float((total + cross @ self.rates) / total) if total > 1e-12 else 1.0
