"""Exact evaluation of a claimed formula in a family's parameters. The text is parsed, never executed."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, TypeAlias

from lark import Lark, Token, Tree, UnexpectedInput

from verify.claims import spelling
from verify.claims.subject import shorten
from zeta import InputError

MAX_LENGTH = 20_000
MAX_STEPS = 100_000
MAX_BITS = 10_000

Number: TypeAlias = int | Fraction
Scope: TypeAlias = Mapping[str, Any]

_GRAMMAR = r"""
    ?test: either | either "if" either "else" test -> choice
    ?either: both (("or" | "||") both)*
    ?both: negation (("and" | "&&") negation)*
    ?negation: chain | "not" negation -> negate
    ?chain: sum (RELATION sum)*
    ?sum: product (SIGN product)*
    ?product: signed (OPERATOR signed | raised)*
    ?signed: raised | SIGN signed -> sign
    ?raised: atom | atom _RAISE signed -> power
    ?atom: NUMBER | NAME | "(" items ")" | CALL items ")" -> call
    ?items: item ("," item)*
    ?item: test | test loop+ -> each
    loop: "for" NAME "in" sum ".." sum ["if" either]

    RELATION: /<=|>=|==|!=|<|>|=/
    SIGN: /[-+]/
    _RAISE.2: /\^|\*\*/
    OPERATOR: /[*\/%]/
    NUMBER: /[0-9]*\.[0-9]+|[0-9]+/
    CALL.2: /(min|max|sum|floor|ceiling|ceil|sqrt|abs|mod|ifelse)\s*\(/i
    NAME: /[^\W\d]\w*/
    %ignore /\s+/
"""
_PASTED = str.maketrans(
    {"−": "-", "–": "-", "×": "*", "·": "*", "≤": "<=", "≥": ">=", "≠": "!=", "²": "^2", "³": "^3"}
    | {"{": "(", "}": ")", "⌊": " floor(", "⌋": ")", "⌈": " ceil(", "⌉": ")"}
)
# An irrational root is carried to this many digits, and `_settled` recovers a rational that it cancels to.
_ROOT_SCALE = 10**120


def _settled(value: Number) -> Number:
    if value.denominator**2 < _ROOT_SCALE:
        return value
    near = Fraction(value).limit_denominator(10**20)
    return near if abs(near - value) < Fraction(1, 10**80) else value


def _sqrt(value: Number) -> Fraction:
    if value < 0:
        raise InputError(f"the square root of {value} is not real")
    scaled = math.isqrt(value.numerator * value.denominator * _ROOT_SCALE**2)
    return Fraction(scaled, value.denominator * _ROOT_SCALE)


def _power(base: Number, exponent: Number) -> Number:
    if exponent.denominator == 2:
        base, exponent = _sqrt(base), exponent.numerator
    if exponent.denominator != 1:
        raise InputError("an exponent must be a whole number or a half")
    if (_bits(base) - 1) * abs(exponent.numerator) > MAX_BITS:
        raise OverflowError
    return Fraction(base) ** exponent.numerator


def _bits(value: Number) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
    "%": operator.mod,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "floor": lambda value: math.floor(_settled(value)),
    **dict.fromkeys(("ceil", "ceiling"), lambda value: math.ceil(_settled(value))),
    "sqrt": _sqrt,
    "abs": abs,
    "mod": operator.mod,
}
_AGGREGATES: dict[str, Callable[[list[Number]], Number]] = {"min": min, "max": max, "sum": sum}


def evaluate(text: str, scope: Scope) -> Fraction:
    """Return the value of a formula. A condition is 1 or 0."""
    try:
        return Fraction(_settled(_Evaluation().number(_parse(text), scope)))
    except ZeroDivisionError:
        raise InputError("division by zero") from None
    except OverflowError:
        raise InputError(f"a number is beyond the limit of {MAX_BITS:,} bits") from None
    except RecursionError:
        raise InputError("the formula is nested too deeply") from None


def is_condition(text: str) -> bool:
    return isinstance(tree := _parse(text), Tree) and tree.data in ("chain", "either", "both", "negate")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", start="test")


@lru_cache(maxsize=1024)
def _parse(text: str) -> Tree[Token] | Token:
    if len(text) > MAX_LENGTH:
        raise InputError(f"the formula has {len(text):,} characters; the limit is {MAX_LENGTH:,}")
    text = spelling.plain(text).translate(_PASTED)
    try:
        tree: Tree[Token] | Token = _parser().parse(text)
    except UnexpectedInput as error:
        if getattr(error, "token", None) == "":
            raise InputError(f"the formula ends too soon, or a bracket is open: {shorten(text)!r}") from None
        start = error.pos_in_stream or 0
        excerpt = text[max(start - 30, 0) : start + 30]
        raise InputError(f"unexpected {text[start]!r}, at column {start + 1} of {excerpt!r}") from None
    for product in tree.find_data("product") if isinstance(tree, Tree) else ():
        parts = product.children
        for index, part in enumerate(parts[1:], 1):
            if _is(part, "OPERATOR") or _is(parts[index - 1], "OPERATOR"):
                continue
            if _is(part, "NUMBER"):
                raise InputError(f"an operator is missing before {part} in {shorten(text)!r}")
            if index > 1 and parts[index - 2] in ("/", "%"):
                raise InputError(f"a/b c is ambiguous: write a/(b*c) or (a/b)*c in {shorten(text)!r}")
    return tree


def _is(node: object, kind: str) -> bool:
    return isinstance(node, Token) and node.type == kind


class _Evaluation:
    steps = 0

    def number(self, node: Any, scope: Scope) -> Number:
        value = self._value(node, scope)
        if isinstance(value, list):
            raise InputError("a list stands where a number belongs: take its min, max or sum")
        if _bits(value) > MAX_BITS:
            raise OverflowError
        return value

    def _numbers(self, node: Any, scope: Scope) -> list[Number]:
        value = self._value(node, scope)
        return value if isinstance(value, list) else [value]

    def _value(self, node: Any, scope: Scope) -> Number | list[Number]:
        if isinstance(node, Token):
            return _lookup(node.value, scope) if node.type == "NAME" else _literal(node.value)
        parts = node.children
        match node.data:
            case "sum" | "product":
                total, sign = self.number(parts[0], scope), "*"
                for part in parts[1:]:
                    if isinstance(part, Token) and part.type in ("SIGN", "OPERATOR"):
                        sign = part.value
                    else:
                        if sign in "/%":
                            _refuse_glued(part, scope)
                        total, sign = _OPERATORS[sign](total, self.number(part, scope)), "*"
                return total
            case "sign":
                return self.number(parts[1], scope) * (-1 if parts[0] == "-" else 1)
            case "power":
                for part in parts:
                    _refuse_glued(part, scope)
                return _power(self.number(parts[0], scope), self.number(parts[1], scope))
            case "chain":
                sides = [_settled(self.number(part, scope)) for part in parts[::2]]
                return all(_OPERATORS[sign](*sides[i : i + 2]) for i, sign in enumerate(parts[1::2]))
            case "either" | "both":
                return (any if node.data == "either" else all)(self.number(part, scope) for part in parts)
            case "negate":
                return not self.number(parts[0], scope)
            case "choice":
                return self._value(parts[0 if self.number(parts[1], scope) else 2], scope)
            case "items":
                return [value for part in parts for value in self._numbers(part, scope)]
            case "each":
                return [v for inner in self._loops(parts[1:], scope) for v in self._numbers(parts[0], inner)]
        return self._call(parts[0][:-1].strip().lower(), parts[1], scope)

    def _call(self, name: str, given: Any, scope: Scope) -> Number:
        if name in _AGGREGATES:
            if not (values := self._numbers(given, scope)) and name != "sum":
                raise InputError(f"{name} is taken over nothing")
            return _AGGREGATES[name](values)
        arguments = given.children if isinstance(given, Tree) and given.data == "items" else [given]
        if len(arguments) != (count := {"mod": 2, "ifelse": 3}.get(name, 1)):
            raise InputError(f"{name} takes {count} argument{'s' * (count > 1)}")
        if name == "ifelse":
            return self.number(arguments[1 if self.number(arguments[0], scope) else 2], scope)
        result: Number = _FUNCTIONS[name](*(self.number(argument, scope) for argument in arguments))
        return result

    def _loops(self, loops: Sequence[Any], scope: Scope) -> Iterator[Scope]:
        if not loops:
            yield scope
            return
        name, first, last, condition = loops[0].children
        for index in range(math.ceil(self.number(first, scope)), math.floor(self.number(last, scope)) + 1):
            self.steps += 1
            if self.steps > MAX_STEPS:
                raise InputError(f"the indices take more than {MAX_STEPS:,} values, which is the limit")
            inner = {**scope, name.value: index}
            if condition is None or self.number(condition, inner):
                yield from self._loops(loops[1:], inner)


@lru_cache(maxsize=1024)
def _literal(digits: str) -> Number:
    if len(digits) > MAX_BITS // 4:
        raise OverflowError
    return int(digits) if digits.isdigit() else Fraction(digits)


def _refuse_glued(node: Any, scope: Scope) -> None:
    """MN is M*N, but neither MN^2 nor 1/MN says how far the operator reaches."""
    if _is(node, "NAME") and node not in scope:
        _lookup(node.value, scope)
        raise InputError(f"{node} is ambiguous beside / or ^: write {'*'.join(node)}, with parentheses")


def _lookup(name: str, scope: Scope) -> Number | list[Number]:
    value = scope.get(name)
    if isinstance(value, int | Fraction):
        return value
    if isinstance(value, list | tuple) and all(isinstance(item, int) for item in value):
        return list(value)
    if value is not None:
        return evaluate(str(value), {})
    if all(isinstance(scope.get(letter), int | Fraction) for letter in name):
        product: Number = math.prod(scope[letter] for letter in name)
        return product
    known = f"the parameters are {', '.join(scope)}" if scope else "expected a number such as 2/3 or 0.667"
    raise InputError(f"{shorten(name)!r} has no value: {known}")
