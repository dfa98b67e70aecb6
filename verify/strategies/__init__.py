"""Hypothesis strategies that draw problems together with their exact answers.

`KINDS` holds, by name, the strategies on which the engine's rate of wrong answers is measured: disguised
germs, regular parts that are mixed in, other generators, losses that are no sum of squares, models at their
optima and on their boxes, any zero of a mixture, a network or reduced rank regression, and boxes, walls and
priors. They have at most 32 variables, and some problems of one kind differ only in their disguise.
"""

from verify.strategies.case import Case, power_of, product_of, sum_of
from verify.strategies.changes import disguised_germs, disguises, polynomial_maps, units
from verify.strategies.kinds import KINDS
from verify.strategies.known import (
    catalogue_cases,
    complex_germs,
    family_cases,
    germs,
    monomials,
    power_sums,
    simple_germs,
    vandermonde_points,
)

__all__ = [
    "KINDS",
    "Case",
    "catalogue_cases",
    "complex_germs",
    "disguised_germs",
    "disguises",
    "family_cases",
    "germs",
    "monomials",
    "polynomial_maps",
    "power_of",
    "power_sums",
    "product_of",
    "simple_germs",
    "sum_of",
    "units",
    "vandermonde_points",
]
