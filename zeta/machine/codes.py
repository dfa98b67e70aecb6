"""The machine's instructions and number formats."""

import math
from enum import IntEnum
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Particles that one instruction handles: enough to hide the wait for the previous one's result.
LANES = 64

# An instruction is (operation, destination, a, b, c). These take registers as operands.
ADD, SUBTRACT, MULTIPLY, MULTIPLY_ADD, MULTIPLY_SUBTRACT, DIVIDE, ROOT = range(7)
# These three are good to about 1e-7 in any format, which is enough for a proposal or an acceptance test.
COARSE_EXP, COARSE_LOG, NORMAL = range(7, 10)
ABSOLUTE, SELECT, ROUND, POWER_OF_TWO, EXPONENT, COPY, FROM_DOUBLE, TO_DOUBLE = range(10, 18)
ARITHMETIC = 18
# These give a value that comes from outside the tape.
UNIFORM, LOAD, SETTING, PARAMETER, STEP = range(18, 23)
# These act on the outside, or steer the tape, and give no value.
STORE, TALLY, NEXT_ROW, CALL, LOOP, END_LOOP, ASSIGN, HALT = range(23, 31)

# Settings: the depth log n, the power of the prior, the log hardness of the inequalities, and the same
# three at the previous level.
DEPTH, PRIOR_POWER, HARDNESS, PREVIOUS = range(4)
# Tallies, summed over particles.
ATTEMPTS, ACCEPTED, ENERGY = range(3)
# The columns of a table row that the kernel itself reads: the bound on the log step, and the share of
# proposals that the step is steered to have accepted.
HIGHEST_STEP, ACCEPTANCE, FIRST_PARAMETER = range(3)


class Format(IntEnum):
    """How a number is held in two planes of float64."""

    DOUBLE = 0  # the first plane alone
    DOUBLE_DOUBLE = 1  # their sum: 32 digits
    WIDE = 2  # a mantissa and a binary exponent: 16 digits, and no underflow

    @property
    def rounding(self) -> float:
        return 2.0**-103 if self is Format.DOUBLE_DOUBLE else 2.0**-52

    def split(self, value: Fraction | float) -> tuple[float, float]:
        """Hold an exact number."""
        if value == 0:
            return 0.0, ZERO_EXPONENT if self is Format.WIDE else 0.0
        if self is Format.WIDE:
            exact = Fraction(value)
            shift = exact.numerator.bit_length() - exact.denominator.bit_length()
            mantissa, exponent = math.frexp(exact / Fraction(2) ** shift)
            return 2 * mantissa, exponent + shift - 1.0
        if not -1e308 < value < 1e308:
            return math.inf if value > 0 else -math.inf, 0.0
        high = float(value)
        return high, float(Fraction(value) - Fraction(high)) if self is Format.DOUBLE_DOUBLE else 0.0

    def encode(self, values: Floats) -> Floats:
        if self is not Format.WIDE:
            return np.stack([values, np.zeros_like(values)])
        mantissa, exponent = np.frexp(values)
        return np.stack([2 * mantissa, np.where(mantissa == 0, ZERO_EXPONENT, exponent - 1.0)])

    def decode(self, planes: Floats) -> Floats:
        if self is not Format.WIDE:
            return np.array(planes[0])
        return np.asarray(planes[0] * np.exp2(np.minimum(planes[1], 1000)))

    def log_magnitude(self, planes: Floats) -> Floats:
        logs = np.log(np.maximum(np.abs(planes[0]), 1e-320))
        return np.asarray(logs + planes[1] * math.log(2) if self is Format.WIDE else logs)


ZERO_EXPONENT = -1e15
