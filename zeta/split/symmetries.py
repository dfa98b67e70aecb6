"""Holding one variable still for each direction along which a model's symmetries move the point.

A symmetry, such as a change of basis in a hidden layer, carries the point along a set on which the residuals
look the same. A slice across that set therefore has the same (λ, θ).

The symmetry must be known as a vector field on a whole neighbourhood. It is not enough that a direction lies
in the Jacobian's kernel from every general side: t does so in c·a + t·u·v, and holding it still changes λ.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from zeta.formula.expression import symbols, walk
from zeta.split.elimination import Echelon, Grid
from zeta.split.fields import affine_fields
from zeta.split.germ import Germ

# The kinds of column, in the order of elimination. What a combination of fields has in the first two must
# cancel.
_LEAVES_THE_ZEROS, _CHANGES_THE_MEASURE, _MOVES = range(3)


def redundant_variables(germ: Germ, slopes: Sequence[Mapping[str, int]], grid: Grid) -> frozenset[str]:
    """Return free variables that symmetries can hold still. `slopes` are the residuals' gradients.

    X·r is a constant plus a combination of residuals, so X keeps the ideal if X·r is 0 at the point. It keeps
    a wall, or a power in the prior, if it only rescales that variable about the point.
    """
    names, values = tuple(germ.point), [*germ.point.values(), Fraction(1)]
    columns: dict[str, list[tuple[int, int]]] = {name: [] for name in names}
    for index, row in enumerate(slopes):
        for name, slope in row.items():
            columns[name].append((index, slope))
    bound = set(symbols(germ.measure))
    mixed = (node for node in walk(germ.measure) if node.op not in ("mul", "pow", "abs"))
    fixed = set(symbols(node for node in mixed if len(symbols([node])) > 1))
    echelon = Echelon[tuple[int, ...]](grid)
    for field in affine_fields(germ.residuals, names):
        vector = Counter[tuple[int, ...]]()
        for (i, j), coefficient in field.items():
            if names[i] in bound and (i != j or names[i] in fixed) and j < len(names):
                vector[_CHANGES_THE_MEASURE, i, j] = round(coefficient * grid.one)
            if values[j]:
                speed = round(coefficient * values[j] * grid.one)
                vector[_CHANGES_THE_MEASURE if names[i] in bound else _MOVES, i] += speed
                for index, slope in columns[names[i]]:
                    vector[_LEAVES_THE_ZEROS, index] += slope * speed >> grid.bits
        # Taking the variables in order keeps the rows and columns of a matrix of weights together, and the
        # core is then a polynomial.
        echelon.add(grid.cleaned(vector.items()), min)
    return frozenset(names[key[1]] for key in echelon.index if key[0] == _MOVES)
