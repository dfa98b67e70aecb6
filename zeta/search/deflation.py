"""Equations for the zeros at which a system's Jacobian J has a low rank.

A spare topic that is a mixture of the others makes such a zero, and no pin or tie describes it. The rank is
at most ρ where J·v = 0 for general vectors v across the ρ strongest directions of J. Adding those equations
is called deflation. The Jacobian of a deflated system holds the core's quadratic terms, so deflating it once
more finds the zeros at which those degenerate.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from zeta.formula.calculus import gradients
from zeta.formula.expression import Expr, add, symbol
from zeta.machine.codes import Floats, Integers
from zeta.target.compiled import CompiledFormulas

# Singular values and parts of the formula below this count as zero.
SMALL = 1e-7
_VECTORS = 3
# A central difference with this step, as a share of each side, has about ten digits.
_STEP = 1e-5


def _general_vectors(size: int) -> Floats:
    return np.random.default_rng(size).normal(scale=size**-0.5, size=(_VECTORS, size))


def deflate(
    system: Callable[[Floats, Integers], tuple[Floats, Floats]],
    points: Floats,
    ranks: Integers,
    widths: Floats,
) -> tuple[Floats, Floats]:
    """Add the equations for each point's last rank to a system that takes the points and their other
    ranks."""
    (count, size), (values, jacobian) = points.shape, system(points, ranks[:, :-1])
    left, _, right = np.linalg.svd(np.nan_to_num(jacobian * widths, posinf=0, neginf=0), full_matrices=False)
    is_strong = np.arange(right.shape[1]) < ranks[:, -1:]
    left, right = left * is_strong[:, None], right * is_strong[:, :, None]
    vectors = (_general_vectors(size) - _general_vectors(size) @ right.mT @ right) * widths
    repeated = ranks[:, :-1].repeat(_VECTORS, axis=0)
    ahead, behind = (
        system((points[:, None] + step * vectors).reshape(-1, size), repeated)[1] for step in (_STEP, -_STEP)
    )
    changes = (ahead - behind).reshape(count, _VECTORS, -1, size) / (2 * _STEP)
    # The vectors turn as the point moves, which takes up any change along the strong directions.
    changes -= left[:, None] @ (left.mT[:, None] @ changes)
    return (
        np.hstack([values, (vectors @ jacobian.mT).reshape(count, -1)]),
        np.hstack([jacobian, changes.reshape(count, -1, size)]),
    )


def deflated_formulas(
    formulas: Sequence[Expr], point: Mapping[str, Fraction]
) -> tuple[list[Expr], dict[str, Fraction]]:
    """Add the equations that keep the rank at a point. The entries of the vectors become variables, and their
    values are added to the point."""
    names, start = list(point), np.array([list(point.values())], float)
    jacobian = np.nan_to_num(CompiledFormulas(formulas, names)(start)[1][0], posinf=0, neginf=0)
    vectors = _general_vectors(len(names))
    vectors -= vectors @ np.linalg.pinv(jacobian, rtol=SMALL) @ jacobian
    slopes, more = (
        gradients(formulas),
        [{name: f"{name} {len(names)} {k}" for name in names} for k in range(_VECTORS)],
    )
    equations = [
        add(*(slope * symbol(new[name]) for name, slope in row.items())) for new in more for row in slopes
    ]
    entries = zip((name for new in more for name in new.values()), map(Fraction, vectors.flat), strict=True)
    return [*formulas, *equations], {**point, **dict(entries)}
