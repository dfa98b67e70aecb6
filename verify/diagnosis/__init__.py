"""Regular or singular: the Hessian at an optimum, whether that optimum is alone, and what follows for λ.

At a minimum of rank r in d variables, the Hessian gives these bounds.

- If r = d, then λ = d/2 and θ = 1.
- If r < d inside the region, λ is from r/2 to (d + r)/4. It is r/2, with θ = 1, if the zeros are those of r
  independent equations. Directions in which f is constant are left out of d, with a note.
- On the boundary, λ ≤ d/2 if the region fills a cone there, and λ ≥ r/2 if r = d or f is a sum of squares.
- Where the prior is zero or infinite there is no bound.
- On a box λ is the least over the optima, so a lower bound needs all of them.

The rank is exact where the Hessian is rational, and otherwise comes from ball arithmetic at 190 digits or
more. A kink that is not at the point does no harm. A callable is turned into a formula where that is exact.
Otherwise it is examined in floats, as is a formula with a kink at the point, up to 300 variables; on a box,
that is done only at the origin or the centre, if it vanishes there. At a point where f is not 0, the
diagnosis is of f minus that value. On a box it is of the zero of lowest rank that was found, and a family
supplies its deepest one.

A finding on other optima is `proved` by elimination, an exact second zero, or interval bisection of the box.
Otherwise it rests on a search. Past 24 variables that search can find another optimum near a degenerate one,
but cannot exclude it.
"""

from verify.diagnosis.analysis import diagnose
from verify.diagnosis.result import Diagnosis

__all__ = ["Diagnosis", "diagnose"]
