"""Writing |f| as a power of the length of a residual vector whose thinnest walls are simple zeros."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache
from itertools import product

from zeta.expression import ONE, Expr, add, call, multiply, symbols
from zeta.prepare.polynomials import factored

Vector = tuple[Expr, ...]
# Up to constant factors, the product of ‖vector‖^multiplicity.
Product = dict[Vector, Fraction]
_LONGEST_VECTOR = 400


class Factoriser:
    """`unit_sign` is ±1 for a formula that stays away from 0 and infinity, and otherwise 0.
    `real` allows sums of non-negative terms to be split."""

    def __init__(self, unit_sign: Callable[[Expr], int], real: bool) -> None:
        self._unit_sign, self._real = cache(unit_sign), real

    def _sign(self, formula: Expr) -> int:
        """Return the sign that a formula plainly keeps, or 0."""
        match formula.op:
            case "number":
                return 1 if formula.value > 0 else -1
            case "mul":
                return math.prod(map(self._sign, formula.args))
            case "add" if len(signs := set(map(self._sign, formula.args))) == 1 and 0 not in signs:
                return signs.pop()
            case "pow":
                return self._sign(formula.args[0]) if formula.value % 2 == 1 else 1
            case "abs" | "relu" | "exp" | "cosh" | "sigmoid" | "softplus" | "pi":
                return 1
        return 0 if formula.op == "symbol" else self._unit_sign(formula)

    def again(self, factors: Product) -> Product:
        return _merged(
            [
                (self.of_sum(vector) if len(vector) > 1 else self.of(vector[0]), k)
                for vector, k in factors.items()
            ]
        )

    def of(self, formula: Expr, irreducible: bool = False) -> Product:
        if not symbols([formula]) or self._unit_sign(formula):
            return {}
        match formula.op:
            case "mul":
                return _merged([(self.of(arg), 1) for arg in formula.args])
            case "pow":
                return _merged([(self.of(formula.args[0]), formula.value)])
            case "abs":
                return self.of(formula.args[0])
            case "add":
                if self._real and len(signs := set(map(self._sign, formula.args))) == 1 and 0 not in signs:
                    return self.of_sum(formula.args)
                if not irreducible and (factors := factored(formula)):
                    return _merged([(self.of(factor, irreducible=True), k) for factor, k in factors])
        return {(formula,): Fraction(1)}

    def of_sum(self, terms: Sequence[Expr]) -> Product:
        """Return Σ |term|, which is comparable to (Σ |term|^(2/k))^(k/2) for any k."""
        parts = [self.of(term) for term in terms]
        common = {
            v: min(part[v] for part in parts) for v in parts[0] if all(part.get(v, 0) > 0 for part in parts)
        }
        parts = [_merged([(part, 1), (common, -1)]) for part in parts]
        if not all(parts) and all(k > 0 for part in parts for k in part.values()):
            return common
        tops = [max(part.values()) for part in parts if part and max(part.values()) > 0]
        lowest = min(tops, default=Fraction(1))
        # Whole powers keep the entries polynomial, and so keep linear blocks in view.
        if any((k / lowest).denominator > 2 for part in parts for k in part.values()):
            lowest = Fraction(1 + all(k % 2 == 0 for part in parts for k in part.values()))
        entries = dict.fromkeys(entry for part in parts for entry in _vector(part, lowest))
        return _merged([(common, 1), ({tuple(entries): lowest}, 1)])


def _merged(parts: Sequence[tuple[Product, Fraction | int]]) -> Product:
    total: Product = {}
    for part, exponent in parts:
        for vector, multiplicity in part.items():
            total[vector] = total.get(vector, 0) + multiplicity * exponent
    return {vector: k for vector, k in total.items() if k}


def _vector(factors: Product, root: Fraction) -> Vector:
    """Return a vector whose length is the given root of the product."""
    entries: Vector = (ONE,)
    for vector, multiplicity in factors.items():
        k, options = multiplicity / root, vector
        if len(vector) == 1:
            options = (vector[0] ** k if k.denominator == 1 else call("abs", vector[0]) ** k,)
        else:
            squares = add(*(_modulus_squared(entry) for entry in vector))
            keeps_walls = k >= 1 and len(entries) * len(vector) <= max(_LONGEST_VECTOR, len(vector))
            options = (
                tuple(entry * squares ** ((k - 1) / 2) for entry in vector)
                if keeps_walls
                else (squares ** (k / 2),)
            )
        entries = tuple(multiply(a, b) for a, b in product(entries, options))
    return entries


def _modulus_squared(entry: Expr) -> Expr:
    return call("abs", entry) ** 2


def as_residuals(factors: Product) -> tuple[Vector, Fraction]:
    """Return r and e such that the product is comparable to (‖r‖²)^e."""
    top = max(factors.values(), default=Fraction(1))
    top = top if top > 0 else Fraction(1)
    return _vector(factors, top), top / 2
