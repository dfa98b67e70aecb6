"""Problems with exact answers, from the families, the catalogue and the rules."""

from fractions import Fraction
from functools import cache
from typing import Any

from hypothesis import strategies as st

from verify import catalogue
from verify.families import FAMILIES
from verify.strategies.case import (
    Case,
    is_polynomial,
    names,
    non_negative,
    power_of,
    product_of,
    renamed,
    sum_of,
)
from zeta import Problem
from zeta.formula.expression import add, multiply, symbol


def fractions(listed: str) -> st.SearchStrategy[Fraction]:
    """Draw one of these numbers. Hypothesis shrinks towards the first."""
    return st.sampled_from(list(map(Fraction, listed.split())))


_EVEN = st.sampled_from([2, 4, 6])
_EXPONENTS = st.sampled_from([2, 4, 1, 3, 6, 5])
_PRIOR_EXPONENTS = fractions("1 0 2 3 1/2 -1/2")


def member_case(family: str, **params: Any) -> Case:
    """Return a member of a family, which must have an exact answer."""
    known = FAMILIES[family].answer(**params)
    assert known is not None and known.exact
    words = (
        f"{key}={','.join(map(str, v)) if isinstance(v, list | tuple) else v}" for key, v in params.items()
    )
    return Case(FAMILIES[family].problem(**params), known.value, known.theta, " ".join([family, *words]))


def exact_members(family: str, max_variables: int) -> list[dict[str, Any]]:
    chosen = FAMILIES[family]
    small = [params for params in chosen.grid if chosen.dimension(**params) <= max_variables]
    return [params for params in small if has_exact_answer(family, params)]


def has_exact_answer(family: str, params: dict[str, Any]) -> bool:
    known = FAMILIES[family].answer(**params)
    return known is not None and known.exact


def family_cases(family: str, max_variables: int = 10) -> st.SearchStrategy[Case]:
    """Draw the members of a family's grid that have an exact value."""
    grid = st.deferred(lambda: st.sampled_from(exact_members(family, max_variables)))
    return grid.map(lambda params: member_case(family, **params))


@cache
def _catalogue(max_variables: int, tier: str) -> list[Case]:
    entries = [e for e in catalogue.entries() if e.tier == tier and e.problem.dimension <= max_variables]
    cases = [Case(entry.problem, entry.known.value, entry.known.theta, entry.name) for entry in entries]
    return sorted(cases, key=lambda case: (case.problem.dimension, len(str(case.problem.generators))))


def catalogue_cases(max_variables: int = 10, tier: str = "core") -> st.SearchStrategy[Case]:
    """Draw entries of the catalogue."""
    return st.deferred(lambda: st.sampled_from(_catalogue(max_variables, tier)))


@st.composite
def _powers(
    draw: st.DrawFn,
    family: str,
    max_variables: int,
    priors: bool,
    exponents: st.SearchStrategy[int] = _EXPONENTS,
) -> Case:
    params: dict[str, Any] = {"k": draw(st.lists(exponents, min_size=1, max_size=max_variables))}
    if priors:
        params["h"] = [draw(_PRIOR_EXPONENTS) for _ in params["k"]]
    case = member_case(family, **params)
    return Case(renamed(case.problem), case.value, case.theta, case.recipe)


def monomials(max_variables: int = 4, *, priors: bool = False) -> st.SearchStrategy[Case]:
    """Draw monomials, with or without a monomial prior."""
    return _powers("monomial", max_variables, priors)


def power_sums(max_variables: int = 4, *, priors: bool = False) -> st.SearchStrategy[Case]:
    """Draw sums of powers, with or without a monomial prior."""
    return _powers("power_sum", max_variables, priors)


def _brieskorn(exponents: list[int], sign: int = 1, field: str = "real") -> Case:
    """Σ ±w_i^k_i, with smooth zeros off the origin: they give a pole at 1, and the origin one at Σ 1/k_i."""
    first, *rest = (symbol(name) ** k for name, k in zip(names(len(exponents)), exponents, strict=True))
    weight = sum(Fraction(1, k) for k in exponents)
    problem = Problem(first + sign * add(*rest), field=field)
    return Case(problem, min(Fraction(1), Fraction(weight)), 1 + (weight == 1), "weighted homogeneous")


def _plane_curves() -> st.SearchStrategy[Case]:
    return st.lists(st.integers(2, 6), min_size=2, max_size=2).map(lambda k: _brieskorn(k, -1))


def _is_polynomial_germ(problem: Problem) -> bool:
    plain = (
        is_polynomial(problem.generators) and not (problem.where or problem.prior) and problem.field == "real"
    )
    return plain and problem.at is not None and not any(problem.at.values())


@cache
def _named_germs(max_variables: int, homogeneous: bool) -> list[Case]:
    # With no truth these generators are homogeneous, so the global value is the one at the origin.
    cases = [
        member_case(family, **params)
        for family in ("vandermonde", "rrr", "dln", "arrangement")
        for params in exact_members(family, max_variables)
        if not params.get("r")
    ]
    if not homogeneous:
        cases += [case for case in _catalogue(max_variables, "core") if _is_polynomial_germ(case.problem)]
    distinct = {renamed(case.problem): case for case in cases if case.theta}
    germs = [Case(problem, case.value, case.theta, case.recipe) for problem, case in distinct.items()]
    return sorted(germs, key=lambda case: case.problem.dimension)


def simple_germs(max_variables: int = 3, *, homogeneous: bool = False) -> st.SearchStrategy[Case]:
    """Draw polynomial germs at the origin, in the variables x, y, z, …, with λ and θ known.

    `homogeneous` leaves out the catalogue, so that every germ is weighted homogeneous.
    """
    choices = [monomials(min(max_variables, 3)), _powers("power_sum", min(max_variables, 3), False, _EVEN)]
    if max_variables > 1:
        named = st.deferred(lambda: st.sampled_from(_named_germs(max_variables, homogeneous)))
        choices += [_plane_curves(), named]
    return st.one_of(choices)


@st.composite
def germs(draw: st.DrawFn, max_variables: int = 6, *, homogeneous: bool = False) -> Case:
    """Draw simple germs, and their sums, products and powers."""
    case = draw(simple_germs(max_variables, homogeneous=homogeneous))
    for rule in draw(st.lists(st.sampled_from(["sum", "product", "power"]), max_size=2, unique=True)):
        room = max_variables - case.problem.dimension
        if rule == "power":
            case = power_of(case, 2)
        elif room:
            other = draw(simple_germs(min(room, 3), homogeneous=homogeneous))
            case = product_of(case, other) if rule == "product" else sum_of(*map(non_negative, (case, other)))
    return case


@st.composite
def complex_germs(draw: st.DrawFn, max_variables: int = 3) -> Case:
    """Draw germs over ℂ: monomials, sums of powers, and ideals of powers."""
    exponents = draw(st.lists(st.integers(2, 5), min_size=1, max_size=max_variables))
    powers = [symbol(name) ** k for name, k in zip(names(len(exponents)), exponents, strict=True)]
    match draw(st.sampled_from(["monomial", "sum", "ideal"])):
        case "monomial":
            top = max(exponents)
            return Case(
                Problem(multiply(*powers), field="complex"),
                Fraction(1, top),
                exponents.count(top),
                "monomial",
            )
        case "sum":
            return _brieskorn(exponents, field="complex")
    # The ideal stands for f = Σ|g|², and |f|^(2z) then has its pole at half the ideal's threshold.
    value = Fraction(sum(Fraction(1, 2 * k) for k in exponents))
    return Case(Problem(ideal=powers, field="complex"), value, 1, "a sum in disjoint variables")


@st.composite
def vandermonde_points(draw: st.DrawFn, max_variables: int = 8) -> dict[str, Any]:
    """Draw parameters of the vandermonde family that include a point of its zero set."""
    shapes = [(M, N, H) for H in (2, 1, 3, 4) for M in (1, 2) for N in (1, 2) if max_variables >= H * (M + N)]
    (M, N, H), Q, r = draw(st.sampled_from(shapes)), draw(st.integers(1, 3)), draw(st.integers(0, 1))
    weights = st.lists(fractions("0 1 -1 1/2"), min_size=M, max_size=M)
    # Site 1 is where the default true unit sits, with weight 1. The first unit at a site balances it.
    sites = [Fraction(1)] * r + [draw(fractions("0 1 1/2")) for _ in range(H - r)]
    columns = [draw(weights) for _ in sites]
    for site in {*sites} - {Fraction(0)}:
        first, *others = (i for i in range(H) if sites[i] == site)
        columns[first] = [Fraction(r * (site == 1)) - sum(columns[i][k] for i in others) for k in range(M)]
    signs = [-1 if Q % 2 == 0 and draw(st.booleans()) else 1 for _ in sites]
    a = [[signs[i] * columns[i][k] for i in range(H)] for k in range(M)]
    b = [[sign * site] + [Fraction(0)] * (N - 1) for sign, site in zip(signs, sites, strict=True)]
    a_text, b_text = (";".join(",".join(map(str, row)) for row in rows) for rows in (a, b))
    return {"M": M, "N": N, "H": H, "Q": Q, "r": r, "a": a_text, "b": b_text}
