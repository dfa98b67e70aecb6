"""Vector arithmetic in each number format. This Python runs once, at compile time, and emits LLVM code."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from zeta.machine import codes
from zeta.machine.codes import LANES, ZERO_EXPONENT, Format

# Each instruction is emitted in pieces that fit the registers of any processor.
PIECE = 16
_DOUBLES = ir.VectorType(ir.DoubleType(), PIECE)
_WORDS = ir.VectorType(ir.IntType(64), PIECE)
_TWO_52, _LOG_2 = 2.0**52, math.log(2)


class Vector:
    """A few doubles in processor registers."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    def like(self, other: Any) -> Vector:
        if isinstance(other, Vector):
            return other
        return Vector(self.builder, _DOUBLES([other] * PIECE) if isinstance(other, float) else other)

    def __add__(self, other: Vector | float) -> Vector:
        return self.like(self.builder.fadd(self.value, self.like(other).value))

    def __sub__(self, other: Vector | float) -> Vector:
        return self.like(self.builder.fsub(self.value, self.like(other).value))

    def __mul__(self, other: Vector | float) -> Vector:
        return self.like(self.builder.fmul(self.value, self.like(other).value))

    def __truediv__(self, other: Vector) -> Vector:
        return self.like(self.builder.fdiv(self.value, other.value))

    def __neg__(self) -> Vector:
        return self.like(self.builder.fneg(self.value))

    def call(self, name: str, *others: Vector) -> Vector:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * (1 + len(others)))
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}.v{PIECE}f64")
        return self.like(self.builder.call(function, [self.value, *(other.value for other in others)]))

    def where(self, relation: str, other: Vector | float, yes: Vector | float, no: Vector | float) -> Vector:
        holds = self.builder.fcmp_ordered(relation, self.value, self.like(other).value)
        return self.like(self.builder.select(holds, self.like(yes).value, self.like(no).value))

    def power_of_two(self) -> Vector:
        """2^k for whole k, saturating at 0 and infinity. Adding 2^52 puts k in the low bits."""
        low = self.where("<", -1023.0, -1023.0, self)
        biased = low.where(">", 1024.0, 1024.0, low) + (_TWO_52 + 1023)
        bits = self.builder.shl(self.builder.bitcast(biased.value, _WORDS), _WORDS([52] * PIECE))
        return self.like(self.builder.bitcast(bits, _DOUBLES))

    def exponent(self) -> Vector:
        bits = self.builder.lshr(self.builder.bitcast(self.call("fabs").value, _WORDS), _WORDS([52] * PIECE))
        return self.with_digits(_TWO_52, bits) - (_TWO_52 + 1023)

    def with_digits(self, power: float, digits: Any) -> Vector:
        """Return a power of two with these 52 bits as its mantissa."""
        placed = self.builder.or_(digits, self.builder.bitcast(self.like(power).value, _WORDS))
        return self.like(self.builder.bitcast(placed, _DOUBLES))

    def polynomial(self, coefficients: Sequence[float]) -> Vector:
        total = self.like(coefficients[-1])
        for coefficient in reversed(coefficients[:-1]):
            total = total.call("fmuladd", self, self.like(coefficient))
        return total

    def coarse_exp(self) -> tuple[Vector, Vector]:
        """Return e^r and k, where this value is k·log 2 + r."""
        x = self.where("<", -1e12, -1e12, self)
        whole = (x * (1 / _LOG_2)).call("rint")
        return (x - whole * _LOG_2).polynomial([1 / math.factorial(k) for k in range(8)]), whole

    def coarse_log(self, exponent: Vector | float = 0.0) -> Vector:
        """Return the logarithm of this value times 2^exponent. At 0 it is −10¹². Below 0 and at ∞ it is
        NaN."""
        builder, scaled = self.builder, self * math.sqrt(2)
        digits = builder.and_(builder.bitcast(scaled.value, _WORDS), _WORDS([2**52 - 1] * PIECE))
        # The mantissa of the scaled value is √2 times a number between 1/√2 and √2, whose logarithm is
        # 2·atanh z.
        mantissa = self.with_digits(1.0, digits)
        z = (mantissa - math.sqrt(2)) / (mantissa + math.sqrt(2))
        value = (
            z * (z * z).polynomial([2 / (2 * k + 1) for k in range(4)])
            + (scaled.exponent() + exponent) * _LOG_2
        )
        return self.where(">", 0.0, value, -1e12) + self.where("<", 0.0, math.nan, self * 0.0)

    def normal(self) -> Vector:
        """Turn a uniform draw into a standard normal one, by Box and Muller's method. The radius hardly
        depends on the lower half of the draw's digits, so they give the angle."""
        angle = (self * 2.0**26 - (self * 2.0**26).call("rint")) * math.pi
        sine = angle * (angle * angle).polynomial([(-1) ** k / math.factorial(2 * k + 1) for k in range(6)])
        return (self.coarse_log() * -2.0).call("sqrt") * sine


Number = tuple[Vector, ...]


class Double:
    planes = 1

    def from_double(self, value: Vector) -> Number:
        return (value,)

    def to_double(self, a: Number) -> Vector:
        return a[0]

    def negate(self, a: Number) -> Number:
        return tuple(-plane for plane in a)

    def add(self, a: Number, b: Number) -> Number:
        return (a[0] + b[0],)

    def multiply(self, a: Number, b: Number) -> Number:
        return (a[0] * b[0],)

    def multiply_add(self, a: Number, b: Number, c: Number) -> Number:
        if self.planes == 1:
            return (a[0].call("fmuladd", b[0], c[0]),)
        return self.add(self.multiply(a, b), c)

    def divide(self, a: Number, b: Number) -> Number:
        return (a[0] / b[0],)

    def root(self, a: Number) -> Number:
        return (a[0].call("sqrt"),)

    def power_of_two(self, a: Number) -> Number:
        return self.from_double(a[0].power_of_two())

    def exponent(self, a: Number) -> Number:
        return self.from_double(a[0].exponent())

    def coarse_exp(self, a: Number) -> Number:
        mantissa, exponent = a[0].coarse_exp()
        return self.from_double(mantissa * exponent.power_of_two())

    def coarse_log(self, a: Number) -> Number:
        return (a[0].coarse_log(),)

    def select(self, a: Number, b: Number, c: Number) -> Number:
        return tuple(a[0].where(">", 0.0, yes, no) for yes, no in zip(b, c, strict=True))

    def operations(self) -> dict[int, Callable[[Number, Number, Number], Number]]:
        return {
            codes.ADD: lambda a, b, c: self.add(a, b),
            codes.SUBTRACT: lambda a, b, c: self.add(a, self.negate(b)),
            codes.MULTIPLY: lambda a, b, c: self.multiply(a, b),
            codes.MULTIPLY_ADD: self.multiply_add,
            codes.MULTIPLY_SUBTRACT: lambda a, b, c: self.multiply_add(self.negate(a), b, c),
            codes.DIVIDE: lambda a, b, c: self.divide(a, b),
            codes.ROOT: lambda a, b, c: self.root(a),
            codes.COARSE_EXP: lambda a, b, c: self.coarse_exp(a),
            codes.COARSE_LOG: lambda a, b, c: self.coarse_log(a),
            codes.NORMAL: lambda a, b, c: self.from_double(a[0].normal()),
            codes.ABSOLUTE: lambda a, b, c: self.select(self.negate(a), self.negate(a), a),
            codes.SELECT: self.select,
            codes.ROUND: lambda a, b, c: self.from_double(self.to_double(a).call("rint")),
            codes.POWER_OF_TWO: lambda a, b, c: self.power_of_two(a),
            codes.EXPONENT: lambda a, b, c: self.exponent(a),
            codes.COPY: lambda a, b, c: a,
            codes.FROM_DOUBLE: lambda a, b, c: self.from_double(a[0]),
            codes.TO_DOUBLE: lambda a, b, c: (self.to_double(a),),
        }


class DoubleDouble(Double):
    """An unevaluated sum of two doubles, kept exact by error-free transformations."""

    planes = 2

    @staticmethod
    def _renormalise(large: Vector, small: Vector) -> Number:
        total = large + small
        return total, small - (total - large)

    def from_double(self, value: Vector) -> Number:
        return value, value.like(0.0)

    def add(self, a: Number, b: Number) -> Number:
        total = a[0] + b[0]
        share = total - a[0]
        return self._renormalise(total, ((a[0] - (total - share)) + (b[0] - share)) + (a[1] + b[1]))

    def multiply(self, a: Number, b: Number) -> Number:
        product = a[0] * b[0]
        error = a[0].call("fma", b[0], -product)
        return self._renormalise(product, a[0].call("fma", b[1], a[1].call("fma", b[0], error)))

    def divide(self, a: Number, b: Number) -> Number:
        guess = a[0] / b[0]
        remainder = self.multiply_add(self.from_double(-guess), b, a)
        return self._renormalise(guess, remainder[0] / b[0])

    def root(self, a: Number) -> Number:
        guess = a[0].call("sqrt")
        remainder = (-guess).call("fma", guess, a[0]) + a[1]
        return self._renormalise(guess, guess.where(">", 0.0, remainder / (guess + guess), 0.0))

    def coarse_log(self, a: Number) -> Number:
        # The low word must reach the result, or the rounding probe could not see it change.
        return self._renormalise(a[0].coarse_log(), a[0].where(">", 0.0, a[1] / a[0], 0.0))


class Wide(Double):
    """A mantissa in [1, 2) and a separate binary exponent."""

    planes = 2

    @staticmethod
    def _normalise(mantissa: Vector, exponent: Vector | float) -> Number:
        shift = mantissa.exponent()
        return mantissa * (-shift).power_of_two(), mantissa.where("==", 0.0, ZERO_EXPONENT, shift + exponent)

    def from_double(self, value: Vector) -> Number:
        return self._normalise(value, 0.0)

    def to_double(self, a: Number) -> Vector:
        return a[0] * a[1].power_of_two()

    def negate(self, a: Number) -> Number:
        return -a[0], a[1]

    def add(self, a: Number, b: Number) -> Number:
        top = a[1].where(">", b[1], a[1], b[1])
        return self._normalise(a[0] * (a[1] - top).power_of_two() + b[0] * (b[1] - top).power_of_two(), top)

    def multiply(self, a: Number, b: Number) -> Number:
        return self._normalise(a[0] * b[0], a[1] + b[1])

    def divide(self, a: Number, b: Number) -> Number:
        return self._normalise(a[0] / b[0], a[1] - b[1])

    def root(self, a: Number) -> Number:
        half = (a[1] * 0.5).call("floor")
        return self._normalise((a[0] * (a[1] - half - half).power_of_two()).call("sqrt"), half)

    def power_of_two(self, a: Number) -> Number:
        return a[0].like(1.0), self.to_double(a)

    def exponent(self, a: Number) -> Number:
        return self.from_double(a[1])

    def coarse_exp(self, a: Number) -> Number:
        return self._normalise(*self.to_double(a).coarse_exp())

    def coarse_log(self, a: Number) -> Number:
        return self.from_double(a[0].coarse_log(a[1]))


_FORMATS = {Format.DOUBLE: Double(), Format.DOUBLE_DOUBLE: DoubleDouble(), Format.WIDE: Wide()}


def _pointer(builder: Any, address: Any, lane: int, kind: Any) -> Any:
    return builder.inttoptr(builder.add(address, address.type(8 * lane)), kind.as_pointer())


def _execute(typing_context: Any, code: Any, target: Any, a: Any, b: Any, c: Any, plane: Any) -> Any:
    """Apply operation `code % ARITHMETIC`, in format `code // ARITHMETIC`, at the given addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code, target, *operands, plane = arguments

        def pointers(address: Any, piece: int, planes: int) -> list[Any]:
            return [
                _pointer(builder, at, piece, _DOUBLES)
                for at in (address, builder.add(address, plane))[:planes]
            ]

        done = builder.append_basic_block()
        switch = builder.switch(code, done)
        for kind, arithmetic in _FORMATS.items():
            for operation, apply in arithmetic.operations().items():
                block = builder.append_basic_block()
                switch.add_case(kind * codes.ARITHMETIC + operation, block)
                builder.position_at_end(block)
                for piece in range(0, LANES, PIECE):
                    # LLVM drops the loads that an operation does not use.
                    numbers = [
                        tuple(
                            Vector(builder, builder.load(p, align=8))
                            for p in pointers(at, piece, arithmetic.planes)
                        )
                        for at in operands
                    ]
                    for result, place in zip(apply(*numbers), pointers(target, piece, 2), strict=False):
                        builder.store(result.value, place, align=8)
                builder.branch(done)
        builder.position_at_end(done)

    return types.void(*[types.int64] * 6), generate


def _call_back(typing_context: Any, address: Any, request: Any) -> Any:
    """Call the C function `void(int64)` at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)])
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [arguments[1]])

    return types.void(types.int64, types.int64), generate


def _copy(typing_context: Any, target: Any, source: Any) -> Any:
    """Copy PIECE doubles between two addresses."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target, source = (builder.inttoptr(address, _DOUBLES.as_pointer()) for address in arguments)
        builder.store(builder.load(source, align=8), target, align=8)

    return types.void(types.int64, types.int64), generate


def _fill(typing_context: Any, target: Any, value: Any) -> Any:
    """Write one value to LANES doubles at an address."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        first = builder.insert_element(_DOUBLES(None), arguments[1], ir.IntType(32)(0))
        values = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PIECE)(None))
        for piece in range(0, LANES, PIECE):
            builder.store(values, _pointer(builder, arguments[0], piece, _DOUBLES), align=8)

    return types.void(types.int64, types.float64), generate


def _draw(typing_context: Any, target: Any, generator: Any) -> Any:
    """Draw from (0, 1) in every lane, each by its own SFC64 stream. The generator is 4 × LANES words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def words(value: int) -> Any:
            return _WORDS([value] * PIECE)

        for piece in range(0, LANES, PIECE):
            places = [_pointer(builder, arguments[1], row * LANES + piece, _WORDS) for row in range(4)]
            a, b, c, counter = (builder.load(place, align=8) for place in places)
            word = builder.add(builder.add(a, b), counter)
            state = (
                builder.xor(b, builder.lshr(b, words(11))),
                builder.add(c, builder.shl(c, words(3))),
                builder.add(builder.or_(builder.shl(c, words(24)), builder.lshr(c, words(40))), word),
                builder.add(counter, words(1)),
            )
            for value, place in zip(state, places, strict=True):
                builder.store(value, place, align=8)
            draw = Vector(builder, None).with_digits(1.0, builder.lshr(word, words(12))) - (1 - 2.0**-53)
            builder.store(draw.value, _pointer(builder, arguments[0], piece, _DOUBLES), align=8)

    return types.void(types.int64, types.int64), generate


fill = intrinsic(_fill)
draw_uniform = intrinsic(_draw)
copy_piece = intrinsic(_copy)
execute = intrinsic(_execute)
call_back = intrinsic(_call_back)
