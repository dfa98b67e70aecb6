"""Tracing: ordinary arithmetic on `Value`s writes a tape. Zeros and repeated work vanish as it is written."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from zeta.machine import codes
from zeta.machine.codes import Floats, Format
from zeta.machine.registers import allocate

Scalar: TypeAlias = "Value | float | Fraction"

_OPERANDS = np.zeros(32, np.int64)
_OPERANDS[: codes.ARITHMETIC] = _OPERANDS[[codes.STORE, codes.TALLY, codes.END_LOOP]] = 1
_OPERANDS[[codes.ADD, codes.SUBTRACT, codes.MULTIPLY, codes.DIVIDE, codes.ASSIGN]] = 2
_OPERANDS[[codes.MULTIPLY_ADD, codes.MULTIPLY_SUBTRACT, codes.SELECT]] = 3
# The time that each instruction takes, in units of an addition's.
_WORK = np.ones(32)
_WORK[codes.ARITHMETIC :] = _WORK[[codes.DIVIDE, codes.ROOT]] = 3
_WORK[[codes.COARSE_EXP, codes.COARSE_LOG, codes.NORMAL]] = 4, 6, 11
_WORK[codes.UNIFORM] = 5


@dataclass(frozen=True)
class Program:
    """Finished code. Its work, in instructions, is `setup` plus `work` for each repeat."""

    code: NDArray[np.int32]
    constants: Floats
    registers: int
    setup: float
    work: float


class Value:
    """One number for each particle. Constants have negative indices."""

    __slots__ = ("factors", "index", "tape")

    def __init__(self, tape: Tape, index: int) -> None:
        self.tape, self.index = tape, index
        self.factors: tuple[int, int] | None = None

    def __add__(self, other: Scalar) -> Value:
        tape = self.tape
        term = other if isinstance(other, Value) else tape.constant(other)
        if term is tape.zero or self is tape.zero:
            return self if term is tape.zero else term
        if term.factors:
            return tape.compute(codes.MULTIPLY_ADD, *term.factors, self.index)
        if self.factors:
            return tape.compute(codes.MULTIPLY_ADD, *self.factors, term.index)
        return tape.compute(codes.ADD, self.index, term.index)

    def __sub__(self, other: Scalar) -> Value:
        tape = self.tape
        term = other if isinstance(other, Value) else tape.constant(other)
        if term is tape.zero or term is self:
            return tape.zero if term is self else self
        if term.factors:
            return tape.compute(codes.MULTIPLY_SUBTRACT, *term.factors, self.index)
        return tape.compute(codes.SUBTRACT, self.index, term.index)

    def __mul__(self, other: Scalar) -> Value:
        tape = self.tape
        factor = other if isinstance(other, Value) else tape.constant(other)
        if factor is tape.zero or self is tape.one:
            return factor
        if self is tape.zero or factor is tape.one:
            return self
        pair = (self.index, factor.index) if self.index < factor.index else (factor.index, self.index)
        product = tape.compute(codes.MULTIPLY, *pair)
        if not tape.jitter:
            product.factors = pair
        return product

    __radd__, __rmul__ = __add__, __mul__

    def __rsub__(self, other: Scalar) -> Value:
        return self.tape.constant(other) - self

    def __neg__(self) -> Value:
        return self.tape.zero - self

    def __truediv__(self, other: Scalar) -> Value:
        if not isinstance(other, Value):
            return self * (1 / Fraction(other))
        return self if self is self.tape.zero else self.tape.compute(codes.DIVIDE, self.index, other.index)

    def __rtruediv__(self, other: Scalar) -> Value:
        return self.tape.constant(other) / self

    def __abs__(self) -> Value:
        return self.unary(codes.ABSOLUTE)

    def __pow__(self, exponent: int) -> Value:
        if exponent < 2:
            return self if exponent == 1 else self.tape.one if exponent == 0 else 1 / self**-exponent
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    def unary(self, operation: int) -> Value:
        return self.tape.compute(operation, self.index)

    def sqrt(self) -> Value:
        return self.unary(codes.ROOT)

    def coarse_exp(self) -> Value:
        return self.unary(codes.COARSE_EXP)

    def coarse_log(self) -> Value:
        return self.unary(codes.COARSE_LOG)

    def where(self, positive: Scalar, otherwise: Scalar) -> Value:
        """Choose by the sign of this value. NaN is not positive."""
        yes, no = self.tape.constant(positive), self.tape.constant(otherwise)
        return yes if yes is no else self.tape.compute(codes.SELECT, self.index, yes.index, no.index)

    def smaller(self, other: Scalar) -> Value:
        return (self - other).where(other, self)

    def larger(self, other: Scalar) -> Value:
        return (other - self).where(other, self)


class Tape:
    """A program being traced. While `jitter` holds noise, every result is disturbed as rounding would."""

    def __init__(self, format: Format) -> None:
        self.format = format
        self.jitter: list[Value] = []
        self._nodes: list[tuple[int, int, int, int]] = []
        self._known: dict[tuple[int, int, int, int], Value] = {}
        self._constants: dict[float | Fraction, Value] = {}
        self._loop_depth = 0
        self._calls: list[tuple[int, float]] = []
        self.zero, self.one = self.constant(0), self.constant(1)

    def constant(self, value: Scalar) -> Value:
        if isinstance(value, Value):
            return value
        if value not in self._constants:
            self._constants[value] = Value(self, -1 - len(self._constants))
        return self._constants[value]

    def emit(self, operation: int, a: int = 0, b: int = 0, c: int = 0) -> Value:
        self._nodes.append((operation, a, b, c))
        return Value(self, len(self._nodes) - 1)

    def compute(self, operation: int, a: int, b: int = 0, c: int = 0) -> Value:
        key = (operation, a, b, c)
        value = self._known.get(key)
        if value is None:
            value = Value(self, len(self._nodes))
            self._nodes.append(key)
            if self.jitter and operation <= codes.COARSE_LOG:
                value = self.disturb(value)
            self._known[key] = value
        return value

    def disturb(self, value: Value) -> Value:
        noise = self.jitter[len(self._nodes) % len(self.jitter)]
        return self.emit(codes.MULTIPLY_ADD, value.index, noise.index, value.index)

    def sum(self, values: Iterable[Value]) -> Value:
        return reduce(Value.__add__, values, self.zero)

    def product(self, values: Iterable[Value]) -> Value:
        return reduce(Value.__mul__, values, self.one)

    def read(self, source: int, column: int = 0) -> Value:
        """Read a UNIFORM draw, a SETTING, a PARAMETER of the current table row, or that row's log STEP."""
        value = self.emit(source, 0, column)
        return value if self.format is Format.DOUBLE else value.unary(codes.FROM_DOUBLE)

    def uniform(self) -> Value:
        return self.read(codes.UNIFORM)

    def normal(self) -> Value:
        return self.emit(codes.UNIFORM).unary(codes.NORMAL)

    def load(self, rows: Iterable[int], partner: int = 0) -> list[Value]:
        return [self.emit(codes.LOAD, 0, row, partner) for row in rows]

    def store(self, values: Sequence[Value], first_row: int = 0) -> None:
        for row, value in enumerate(values, first_row):
            self.emit(codes.STORE, value.index, row)

    def tally(self, value: Value, slot: int) -> None:
        plain = value.unary(codes.TO_DOUBLE) if self.format is Format.WIDE else value
        self.emit(codes.TALLY, plain.index, slot)

    def next_row(self, new_partners: bool = False) -> None:
        self.emit(codes.NEXT_ROW, 0, new_partners)

    def call(self, request: int, work: float) -> None:
        self._calls.append((self.emit(codes.CALL, 0, request).index, work))

    def loop(
        self,
        carried: Sequence[Value],
        body: Callable[[list[Value]], tuple[list[Value], Value]],
        most: int = 0,
    ) -> list[Value]:
        """Repeat `carried, active = body(carried)` while any particle is active, at most `most` times.

        Without `most`, the count is the number of repeats that the program is run with.
        """
        cells = [self.emit(codes.COPY, value.index) for value in carried]
        start = self.emit(codes.LOOP, 0, most, self._loop_depth).index
        known = len(self._known)
        self._loop_depth += 1
        updated, active = body(cells)
        self._loop_depth -= 1
        # A cell that is read after another has been overwritten needs a copy made beforehand.
        updated = [
            self.emit(codes.COPY, new.index) if new is not cell and new.index < start else new
            for new, cell in zip(updated, cells, strict=True)
        ]
        for cell, new in zip(cells, updated, strict=True):
            if new is not cell:
                self.emit(codes.ASSIGN, new.index, cell.index)
        self.emit(codes.END_LOOP, active.index, start, self._loop_depth)
        while len(self._known) > known:
            self._known.popitem()
        return cells

    def assemble(self) -> Program:
        self.emit(codes.HALT)
        count = len(self._constants)
        nodes = np.array([(0, 0, 0, 0)] * count + self._nodes, np.int64)
        fields = nodes[count:, 1:]
        named = np.arange(3) < _OPERANDS[nodes[count:, :1]]
        named[:, 1] |= nodes[count:, 0] == codes.END_LOOP
        fields[named] = np.where(fields < 0, -1 - fields, fields + count)[named]
        code, registers = allocate(nodes, _OPERANDS, count)
        constants = np.array([self.format.split(value) for value in self._constants])
        # Each value refers to its tape, so this lets both be freed at once.
        self._known.clear()
        self._nodes.clear()
        return Program(code, constants, registers, *self._work(code))

    def _work(self, code: NDArray[np.int32]) -> tuple[float, float]:
        operations = code[:, 0]
        work = _WORK[operations]
        work[operations == codes.CALL] = [cost for _, cost in self._calls]
        repeated = np.zeros(len(code), bool)
        for end in np.flatnonzero(operations == codes.END_LOOP):
            start = code[end, 3]
            # A loop that may stop early typically runs about half of its passes.
            work[start:end] *= max(code[start - 1, 3] / 2, 1)
            repeated[start:end] |= code[start - 1, 3] == 0
        work *= 1 if self.format is Format.DOUBLE else 2
        return float(work[~repeated].sum()), float(work[repeated].sum())
