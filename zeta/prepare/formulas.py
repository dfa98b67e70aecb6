"""Preparing a problem that is given by formulas."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from zeta.calculus import evaluate
from zeta.errors import InputError
from zeta.expression import FUNCTIONS, ZERO, Expr, add, call, substitute, symbol, symbols, walk
from zeta.machine.codes import Floats
from zeta.prepare import scales, structure
from zeta.prepare.checks import check_values, objection
from zeta.prepare.complexes import real_parts
from zeta.prepare.coordinates import straightened
from zeta.prepare.divergences import as_squares
from zeta.prepare.polynomials import collected
from zeta.prepare.prepared import Prepared
from zeta.prepare.recentre import split
from zeta.prepare.regions import Centre, make_region, measure_formulas, survey, typical, values_at
from zeta.prepare.residuals import Factoriser, Product, as_residuals
from zeta.prepare.rotations import find_rotations, polar_powers
from zeta.prepare.sparsify import sparsified
from zeta.prepare.targets import gaussian_blocks, make_target
from zeta.problem import Problem
from zeta.sampler.kit import MOST_WATCHED
from zeta.sampler.residuals import FormulaResiduals
from zeta.sampler.target import Region, Target

# The neighbourhood stays this far inside the distance at which the coefficients allow other structure.
_MARGIN = 3.0


def _recentred(problem: Problem, centre: Centre) -> list[Expr]:
    local = problem.box is None
    parts = split(problem.generators, centre, local)
    for index, part in enumerate(parts, 1):
        if local and part.value not in (None, ZERO):
            what = f"generator {index}" if problem.ideal else "f"
            raise InputError(f"{what} is not zero at the point: its value there is {str(part.value)[:60]}")
    generators = [formula for formula in collected([part.whole for part in parts]) if formula is not ZERO]
    if not generators:
        raise InputError("f is identically zero" + " near the point" * local)
    return generators


def _rooted(factors: Product, problem: Problem, centre: Centre) -> Product:
    """Replace a factor that never changes sign by its square root, which has simple zeros."""
    names, generator = problem.variables, np.random.default_rng(0)
    points = generator.normal(0, 0.3, (len(names), 512)) * 10 ** generator.uniform(-2, 0, (len(names), 512))
    if problem.box:
        points[:, ::2] = make_region(problem, centre, None, (), ()).draw(generator, 256)
    rooted: Product = {}
    for vector, multiplicity in factors.items():
        if len(vector) == 1 and vector[0].op == "add":
            with np.errstate(all="ignore"):
                values = evaluate(vector, dict(zip(names, points, strict=True)))[0]
            partners = structure.interactions(vector, names)[0]
            curved = all(partners[names.index(name)] >> names.index(name) & 1 for name in symbols(vector))
            if curved and min((values > 0).mean(), (values < 0).mean()) < 0.005:
                vector, multiplicity = (call("abs", vector[0]) ** Fraction(1, 2),), 2 * multiplicity
        rooted[vector] = multiplicity
    return rooted


def _factors(
    problem: Problem, centre: Centre, generators: list[Expr], measure: list[Expr], exact: bool
) -> tuple[Product, list[Expr]]:
    """Return f's factors, with the formulas of the prior and the inequalities in the same coordinates."""
    names, local, real = problem.variables, problem.box is None, problem.field == "real"

    factoriser = Factoriser(real, "origin" if local else "everywhere" if exact else "box")
    factors = factoriser.again({tuple(generators): Fraction(1)})
    if not factors:
        raise InputError("f has no zero in the region: subtract its minimum")
    for change in (partial(straightened, names=names), sparsified) if local else ():
        old = [*(entry for vector in factors for entry in vector), *measure]
        if (new := change(old)) != old:
            entries = iter(new)
            factors = factoriser.again(
                {tuple(next(entries) for _ in vector): k for vector, k in factors.items()}
            )
            measure = list(entries)
    return _rooted(factors, problem, centre) if real else factors, measure


def _normalised(residuals: Sequence[Expr], region: Region, points: Floats) -> list[Expr]:
    """Bring residuals of very unlike sizes to one size, since a faint one would show only at depth."""
    sizes = np.log2([typical(row) for row in values_at(residuals, region, points)])
    shifts = np.where(sizes < sizes.max() - 4, sizes, sizes.max())
    return [
        residual * Fraction(2) ** -round(shift) for residual, shift in zip(residuals, shifts, strict=True)
    ]


def _target(residuals: Sequence[Expr], region: Region, local: bool, exact: bool) -> Target:
    def is_homogeneous(block: structure.Block) -> bool:
        without = substitute(residuals, {region.names[j]: 0 for j in block})
        return all(b is ZERO or a is b for a, b in zip(residuals, without, strict=True))

    partners, products = structure.interactions(residuals, region.names)
    # A polar weight would spoil a block's Gaussian conditional.
    blocks = structure.linear_blocks([mask | (j in region.powers) << j for j, mask in enumerate(partners)])
    directions = structure.whole_directions(scales.Scales(residuals, region.names).scalings())
    directions += [
        tuple(int(j in group) for j in range(len(partners)))
        for group in sorted(products)[: 3 * len(partners)]
    ]
    gaussian = [] if exact else gaussian_blocks(region, blocks, local, is_homogeneous)
    return make_target(FormulaResiduals(residuals, region.names), region, blocks, gaussian, directions)


def _in_polar_coordinates(residuals: list[Expr], region: Region) -> tuple[list[Expr], Region]:
    """Leave out the angles of rotations about the origin, but keep the block that can be integrated out."""
    names, bound = region.names, region.bound_names
    blocks = structure.linear_blocks(structure.interactions(residuals, names)[0])
    block = next(iter(gaussian_blocks(region, blocks, True, bool)), ())
    kinds = np.array([0 if name in bound else 1 + (j in block) for j, name in enumerate(names)])
    if (kinds == 1).sum() < 2:
        return residuals, region
    rotations = find_rotations(residuals, names, kinds, scales.Scales(residuals, names).scalings())
    dropped, powers = polar_powers(rotations, block)
    if not dropped:
        return residuals, region
    kept = [j for j in range(len(names)) if j not in dropped]
    sliced = substitute(residuals, {names[j]: 0 for j in dropped})
    radii = np.minimum(region.high, -region.low)[kept]
    return [residual for residual in dict.fromkeys(sliced) if residual is not ZERO], replace(
        region,
        names=tuple(names[j] for j in kept),
        low=-radii,
        high=radii,
        powers={kept.index(j): power for j, power in powers.items()},
    )


def _size(problem: Problem, generators: Sequence[Expr]) -> Expr:
    """Return the formula whose modulus is t."""
    if problem.field == "complex":
        return add(*(part**2 for pair in real_parts(generators) for part in pair)) ** (
            2 if problem.ideal else 1
        )
    return add(*(generator**2 for generator in generators)) if problem.ideal else generators[0]


def _is_pole(node: Expr) -> bool:
    return node.op == "pow" and node.value < 0


def _parts(residuals: Sequence[Expr]) -> tuple[tuple[Expr, ...], ...]:
    """Return what vanishes in a narrow well: the terms of a denominator, or of a function's argument."""
    found = []
    for node in walk(residuals):
        if _is_pole(node) or (node.op in FUNCTIONS and node.op != "abs"):
            sums = [inner for inner in walk(node.args) if inner.op == "add"]
            terms = [term for term in sums[-1].args if symbols([term])] if sums else []
            bases = [next(iter(Factoriser(True, "everywhere").of(term))) for term in terms]
            found.append(tuple(entry for base in bases for entry in base))
    return tuple(dict.fromkeys(filter(None, found)))[:6]


def _poles(priors: Sequence[Expr]) -> tuple[tuple[Expr, ...], ...]:
    """Return systems on whose zeros the prior is infinite."""
    bases = [node.args[0] for node in walk(priors) if _is_pole(node)]
    return tuple(vector for base in bases for vector in Factoriser(True, "everywhere").of(base))[:6]


def prepare_formulas(problem: Problem, centre: Centre, shrink: float = 1.0, exact: bool = False) -> Prepared:
    """`shrink` scales a local problem's neighbourhood. With `exact`, the measure is left as it was
    given, and the one watched formula is t."""
    names, local, real = problem.variables, problem.box is None, problem.field == "real"
    generators = _recentred(problem, centre)
    priors, where = measure_formulas(problem, centre)
    squares = None if problem.ideal or not real else as_squares(problem.generators[0], centre)
    comparable = _recentred(problem.of(f=squares), centre) if squares else generators
    factors, measure = _factors(problem, centre, comparable, [*priors, *where], exact)
    vector, exponent = as_residuals(factors)
    residuals, exponent = list(vector), exponent * (2 if problem.ideal else 1) * (1 if real else 2)
    everything = scales.Scales([*residuals, *measure], names)
    scale_free = structure.has_positive_vector(everything.scalings())
    log_sizes = everything.balance()
    if not scale_free:
        log_sizes += everything.log_reach(log_sizes) - math.log(_MARGIN)
    sizes = np.exp(np.clip(log_sizes, -200, 200)) * shrink if local else None

    # Checks use the user's own coordinates, so that a message names a point that they recognise.
    given = scales.Scales([*generators, *priors, *where], names)
    near = np.full(len(names), math.exp(max(given.log_reach(np.zeros(len(names))), -200)) / _MARGIN**2)
    region = make_region(problem, centre, near if local else None, priors, where)
    points = survey(region, centre)
    shifted = substitute(problem.generators, {name: symbol(name) + centre[name] for name in names})
    forms = (
        (generators, shifted) if real else [[part for pair in real_parts(generators) for part in pair]] * 2
    )
    check_values(forms[0], forms[1], region, centre, points)
    if local:
        region = make_region(problem, centre, sizes, measure[: len(priors)], measure[len(priors) :])
        points = survey(replace(region, prior=None), centre)
    else:
        log_sizes = np.log(region.high - region.low)[:: 1 if real else 2] - math.log(2)
    span = 2 * everything.log_range(log_sizes if scale_free or not local else everything.balance())
    degree, denominator = 2 * scales.degree(residuals, local), scales.denominator([*residuals, *priors])
    lattice = scales.lattice(factors)
    weighted = scales.Scales(residuals, names).weighted_degree() or Fraction(lattice * (lattice > 1))
    if not real:
        residuals = [part for pair in real_parts(residuals) for part in pair if part is not ZERO]
    residuals = _normalised(residuals, region, points)
    least_span = max(span, 4 * scales.log_detail(generators))
    # Where scaling leaves f's shape alone, a small copy of every well lies beside the origin.
    is_conic = scale_free and not least_span and region.surrounds_origin
    if (local or is_conic) and not exact:
        residuals, region = _in_polar_coordinates(residuals, region)
    faint = scales.Scales(residuals, region.names).faintest_terms(
        np.log(region.high - region.low) - math.log(2), MOST_WATCHED
    )
    return Prepared(
        _target(residuals, region, local, exact),
        centre,
        exponent,
        degree,
        denominator,
        lattice=lattice,
        weighted_degree=abs(2 * weighted * exponent).numerator * scales.denominator(priors) or None,
        least_span=least_span,
        watched=(_size(problem, generators),)
        if exact
        else tuple(formula for pair in faint for formula in pair),
        scale_free=scale_free,
        objection=objection([*generators, *priors], names, local),
        generators=generators,
        parts=() if local else _parts(residuals),
        poles=() if local or not real else tuple((*residuals, *pole) for pole in _poles(priors)),
    )
