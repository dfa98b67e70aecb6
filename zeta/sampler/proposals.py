"""Proposals that change scale: along chosen weights, or along differences between other particles."""

from collections.abc import Sequence

import numpy as np

from zeta.machine import codes
from zeta.machine.codes import Floats
from zeta.machine.elementary import COARSE, exp, log, normal
from zeta.machine.tape import Tape, Value


def varied_step(tape: Tape) -> Value:
    """Return the current row's step, varied between particles, since they sit at unlike scales."""
    return exp(tape.read(codes.STEP) + (tape.uniform() * 2.5 - 1.5), 1e-3)


class Dilation:
    """x_j → anchor_j + (x_j − anchor_j) g^(weight_j), for a random g = ±e^s. Each table row is one direction."""

    def __init__(self, weights: Floats, anchors: Floats) -> None:
        self._anchors = anchors
        self._powers = [(j, int(k)) for j, column in enumerate(weights.T) for k in np.unique(column) if k]
        self._anchored = [int(j) for j in np.flatnonzero(anchors.any(axis=0))]
        chosen = [weights[:, j] == k for j, k in self._powers]
        size = np.abs(weights).max(axis=1)
        self.parameters = np.column_stack(
            [weights.sum(axis=1), 1 / size, *chosen, anchors[:, self._anchored]]
        )

    def __call__(self, tape: Tape, x: list[Value]) -> tuple[list[Value], Value]:
        tape.next_row()
        total, unit, *rest = (
            tape.read(codes.PARAMETER, codes.FIRST_PARAMETER + i) for i in range(self.parameters.shape[1])
        )
        # One proposal in eight leaps by up to a quarter of the depth, to reach the far end of a log factor.
        choice = tape.uniform()
        leap = abs(tape.read(codes.SETTING, codes.DEPTH)) * (2 * choice)
        s = (0.125 - choice).where(leap, varied_step(tape)) * (tape.uniform() * 2 - 1) * unit
        # A small step needs every digit of e^s; otherwise g and 1/g need only be equally likely.
        g = exp(s, COARSE)
        g = (choice - 0.85).where(-g, g)
        factors = [tape.one] * len(x)
        for (j, k), chosen in zip(self._powers, rest, strict=False):
            factors[j] = chosen.where(g**k, factors[j])
        new = [value * factor for value, factor in zip(x, factors, strict=True)]
        for j, anchor in zip(self._anchored, rest[len(self._powers) :], strict=True):
            new[j] += anchor * (1 - factors[j])
        return new, s * total


class Difference:
    """Step along the difference of two other particles: this follows a straight valley at any angle."""

    def __init__(self, free: Sequence[int]) -> None:
        self._free = free

    def __call__(self, tape: Tape, x: list[Value]) -> tuple[list[Value], Value]:
        tape.next_row(new_partners=True)
        size, new = varied_step(tape), list(x)
        for j, a, b in zip(self._free, tape.load(self._free, 1), tape.load(self._free, 2), strict=True):
            new[j] += size * (a - b)
        return new, tape.zero


class Ratio:
    """The same in log |x|, where a log factor is a flat simplex, whatever its directions."""

    def __init__(self, free: Sequence[int]) -> None:
        self._free = free

    def __call__(self, tape: Tape, x: list[Value]) -> tuple[list[Value], Value]:
        tape.next_row(new_partners=True)
        size, new, log_jacobian = varied_step(tape) * normal(tape), list(x), tape.zero
        for j, a, b in zip(self._free, tape.load(self._free, 1), tape.load(self._free, 2), strict=True):
            s = size * log(abs(a / b), 1e-2)
            new[j] *= exp(s, COARSE)
            log_jacobian += s
        return new, log_jacobian
