"""Laws that compare an estimator with exact values."""

from typing import Any

from hypothesis import strategies as st

from verify import strategies
from verify.families import FAMILIES
from verify.laws.law import Law
from verify.laws.trial import COVERS, Trial
from verify.strategies import Case
from verify.strategies.known import has_exact_answer, member_case

# Instances that tell common mistakes from the truth, so that even the shortest run meets them.
_PINNED: dict[str, list[dict[str, Any]]] = {
    "monomial": [{"k": "2,2"}],
    "power_sum": [{"k": "2,2,2"}],
    "vandermonde": [{"M": 1, "N": 1, "H": 4, "Q": 1}],
}
_DRAWN = {"monomial": strategies.monomials(), "power_sum": strategies.power_sums()}
_HINTS = {
    "monomial": "A value that is low where θ > 1 means that the factor (−log t)^(θ−1) is ignored.",
    "power_sum": "Over ℂ these have other values: is |f|^(2z) used for a real problem?",
    "vandermonde": "Theorem 6 as printed is wrong at M = N = 1, H = 4.",
}


def _agrees(name: str, what: str, cases: st.SearchStrategy[Case], *tags: str, **rest: Any) -> Law:
    return Law(
        name, f"(λ, θ) is the exact value of {what}", cases.map(Trial.of), ("closed form", *tags), **rest
    )


_POINTS = (
    strategies.vandermonde_points()
    .filter(lambda params: has_exact_answer("vandermonde", params))
    .map(lambda params: member_case("vandermonde", **params))
)

LAWS = [
    *(
        _agrees(
            name,
            f"the {name} family",
            _DRAWN[name] if name in _DRAWN else strategies.family_cases(name),
            "family",
            hint=_HINTS.get(name, ""),
            pinned=tuple(Trial.of(member_case(name, **params)) for params in _PINNED.get(name, ())),
            weight=5 if name in _DRAWN else 1,
        )
        for name in sorted(FAMILIES, key=lambda name: name not in _DRAWN)
    ),
    _agrees(
        "monomial_prior",
        "a monomial or a sum of powers, under a monomial prior",
        strategies.monomials(3, priors=True) | strategies.power_sums(3, priors=True),
        "prior",
        hint="A prior that vanishes or is singular at the zero changes λ.",
        weight=6,
    ),
    _agrees("vandermonde_point", "a Vandermonde ideal at any zero (Theorem 5)", _POINTS, "family"),
    _agrees("catalogue", "a core problem of the catalogue", strategies.catalogue_cases(), weight=2),
    _agrees("germs", "a sum, product or power of known germs", strategies.germs(), weight=6),
    _agrees(
        "disguised_germs",
        "a known germ under a polynomial map, a unit, scales and a shift",
        strategies.disguised_germs(),
        hint="The value must not depend on how the germ is written.",
        weight=4,
    ),
    _agrees(
        "complex",
        "a germ over ℂ, where the integrand is |f|^(2z) (Definition 1)",
        strategies.complex_germs(),
        "complex",
        weight=2,
    ),
    Law(
        "calibration",
        "intervals hold the exact value as often as they say, and reach at most 5% of it either way",
        strategies.simple_germs(2).map(lambda case: Trial.of(case, COVERS)),
        ("closed form", "interval"),
        "The error bar may leave out the bias of the fit, or the correlation between samples.",
        weight=0.25,
    ),
]
