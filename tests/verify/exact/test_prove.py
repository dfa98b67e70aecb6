"""Values that are known by other means: by hand, from the literature, or from a closed form."""

import gzip
import itertools
import json
import os
import pickle
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import pytest

from verify import catalogue
from verify.exact import Bounds, Certificate, Hint, prove
from verify.exact.search.budget import Budget
from verify.families import FAMILIES, one_input, theorem_6
from zeta import InputError, Problem

UNIT = {"x": (0, 1), "y": (0, 1)}
SQUARE = {"x": (-1, 1), "y": (-1, 1)}


def vandermonde(h, q):
    return FAMILIES["vandermonde"].problem(M=1, N=1, H=h, Q=q)


def assert_holds(bounds, value, theta):
    assert not bounds.no_zero
    assert bounds.lower is None or bounds.lower <= value
    assert bounds.upper is None or value <= bounds.upper
    assert not (theta and bounds.theta_range) or bounds.theta_range[0] <= theta <= bounds.theta_range[1]


PANEL = [
    (Problem(ideal="x, y"), "1", 1),
    (Problem(ideal="x*y"), "1/2", 2),
    (Problem(ideal="x*y*z"), "1/2", 3),
    (Problem(ideal="x*y^2"), "1/4", 1),
    (Problem(ideal="x^2-y^3"), "5/12", 1),
    (vandermonde(2, 2), "2/3", 1),
    (vandermonde(2, 1), "3/4", 1),
    (FAMILIES["rrr"].problem(M=2, N=2, H=2, r=0), "3/2", 1),
    (FAMILIES["rrr"].problem(M=3, N=3, H=3, r=0), "7/2", 2),
    (vandermonde(4, 2), "1", 2),
]


@pytest.mark.parametrize(("problem", "value", "theta"), PANEL)
def test_panel(problem, value, theta):
    assert str(prove(problem)) == f"λ = {value}, θ = {theta}"


@pytest.mark.parametrize(
    ("f", "rest", "value", "theta"),
    [
        # The field and the sign
        ("(x^2+y^2+z^2)^2", {}, "3/4", 1),
        ("(x^2+y^2+z^2)^2", {"field": "complex"}, "1/2", 1),
        ("x^2+y^2", {"field": "complex"}, "1", 2),
        ("x^2+y^2+z^2+w^2", {}, "2", 1),
        ("x^2+y^2+z^2-w^2", {}, "1", 1),
        ("x*y", {"field": "complex", "prior": "abs(x*y)^2"}, "2", 2),
        ("x^2+x*y+y^2+y*z+z^2", {}, "3/2", 1),
        (None, {"ideal": "x^2, y^3", "field": "complex"}, "5/12", 1),
        ("x^2+y^3", {"field": "complex", "box": SQUARE}, "5/6", 1),
        # Irrational tangents, points and constants
        ("(x^2-2*y^2)^2+x^7", {}, "1/2", 2),
        ("(x^2+2*y^2)^2+x^7", {}, "1/2", 1),
        ("(x^2-2)^2+(y^2-3)^4", {"box": {"x": (0, 2), "y": (0, 2)}}, "3/4", 1),
        ("y^2-(x^2-2)^3", {"box": {"x": (0, 2), "y": (-1, 1)}}, "5/6", 1),
        ("y^2-(x^2-2)^3", {"box": {"x": ("3/2", 2), "y": (-1, 1)}}, "1", 1),
        ("((x+y)/sqrt(2))^2-(sqrt(2)*x-y)^3", {}, "5/6", 1),
        ("(sqrt(2)*x+y)*(2*x+sqrt(2)*y)", {}, "1/2", 1),
        ("((y^2-x^3)^2-4*x^5*y-x^7)^2", {}, "5/24", 1),
        ("(y+y^2-x^2)^2*(1+x)", {}, "1/2", 1),
        # Walls and inequalities
        ("x+y", {"box": UNIT}, "2", 1),
        ("x+y", {"box": SQUARE}, "1", 1),
        ("x^2*y^2", {"box": {"x": ("1/2", 1), "y": (-1, 1)}}, "1/2", 1),
        ("x^2+y^2-2", {"box": SQUARE}, "2", 1),
        ("x^2+y^2-1", {"box": {"x": (1, 2), "y": (-1, 1)}}, "3/2", 1),
        ("y", {"where": "y >= x^2"}, "3/2", 1),
        ("x*y", {"where": ["y >= x", "y <= 2*x"]}, "1", 1),
        ("x^2+y^2", {"where": ["y >= 0", "y <= x^4"]}, "5/2", 1),
        ("x*y", {"where": "x^2*y^2 >= 0"}, "1", 2),
        ("x*y", {"where": "x - x >= 0"}, "1", 2),
        # Priors
        ("x^2+y^2", {"prior": "abs(y)"}, "3/2", 1),
        ("x^2*y^2", {"prior": "abs(x)^(-1/2)"}, "1/4", 1),
        ("x^2+y^2", {"prior": "(x^2+y^2)^(-1/2)"}, "1/2", 1),
        ("x^2", {"prior": "x^2+y^2"}, "1/2", 1),
        ("y", {"box": UNIT, "where": "y <= x", "prior": "1/x"}, "1", 2),
        ("x^2", {"prior": "x*exp(x)", "box": {"x": (0, 1)}}, "1", 1),
        # Beyond polynomials
        ("abs(x)+y^2", {}, "3/2", 1),
        ("sqrt(x^2+y^4)", {}, "3/2", 1),
        ("x+sqrt(y)", {"box": UNIT}, "3", 1),
        ("max(abs(x), y^2)", {}, "3/2", 1),
        ("relu(x)^2*y^2", {}, "0", 1),
        ("x-sin(x)", {}, "1/3", 1),
        ("tan(x)-sinh(x)-x^3/6", {}, "1/5", 1),
        ("exp(x)-1-x+y^2", {}, "1", 1),
        ("log(x)-x+1", {"at": {"x": 1}}, "1/2", 1),
        ("sqrt(x)-2-(x-4)/4", {"at": {"x": 4}}, "1/2", 1),
        ("asin(x)+asinh(x)+atan(x)+atanh(x)-4*x", {}, "1/5", 1),
        ("sigmoid(x)-1/2-x/4", {}, "1/3", 1),
        ("erf(x)*pi*(1-cos(y))", {}, "1/2", 1),
        ("tanh(x*y)^2", {"box": SQUARE}, "1/2", 2),
        ("x^2*y^2/(x^2+y^2)", {}, "1/2", 1),
    ],
)
def test_exact_pairs(f, rest, value, theta):
    bounds = prove(Problem(f, **rest))
    assert (str(bounds), bounds.reason) == (f"λ = {value}, θ = {theta}", "")


@pytest.mark.parametrize(
    ("f", "rest", "value", "theta"),
    [
        ("sin(x)^2+cos(x)^2-1+y^2", {}, "1/2", 1),
        ("x^2+y^2", {"where": "sin(x)^2+cos(x)^2 >= 1"}, "1", 1),
        ("x^2+y^2", {"where": "-(sin(x)^2+cos(x)^2-1)^2 >= 0"}, "1", 1),
        ("x^2+y^2", {"where": "(sqrt(2)*sqrt(8)-4)*x >= 0"}, "1", 1),
        ("sin(x)*(x-3)*(1+cos(x))", {"box": {"x": (-1, 4)}}, "1/3", 1),
        ("(x-pi)^2*y^4", {"box": {"x": (0, 4), "y": (1, 2)}}, "1/2", 1),
        ("(exp(1)*x-y)*(exp(1/2)^2*x-y)", {}, "1/2", 1),
        ("(x^2+1/4)^3*y", {"field": "complex", "box": SQUARE}, "1/3", 1),
        ("x^2+exp(-1/y^2)", {}, "1/2", None),
    ],
)
def test_what_series_cannot_show_is_not_claimed(f, rest, value, theta):
    assert_holds(prove(Problem(f, **rest), work=5_000), Fraction(value), theta)


@pytest.mark.parametrize(
    ("problem", "cause"),
    [
        (Problem(lambda w: w[:, 0] ** 2, variables=1), "callable"),
        (Problem("sqrt(x)*y"), "may be negative under a root"),
        (Problem("x^2", prior="x"), "prior is not shown to be nonnegative"),
        (Problem("x*y", field="complex", where="x >= 0"), "no meaning over"),
        (Problem("abs(x)-y", field="complex"), "not analytic"),
        (Problem("(x+y+z+w)^9000-x"), "too large"),
        (Problem("x^2", prior="1/abs(x)"), "not integrable"),
        (Problem("y-1/relu(x)"), "division by zero"),
    ],
)
def test_a_failed_hypothesis_gives_no_bound_and_says_why(problem, cause):
    bounds = prove(problem)
    assert (bounds.lower, bounds.upper, bounds.theta, bounds.no_zero) == (None, None, None, False)
    assert cause in bounds.reason


@pytest.mark.parametrize(
    "problem", [Problem("x+1"), Problem("x^2+y^2-3", box=SQUARE), Problem("x", where="-x^2 >= 0")]
)
def test_no_zero_means_no_pole(problem):
    bounds = prove(problem)
    assert (bounds.no_zero, bounds.lower, bounds.upper) == (True, None, None)


@pytest.mark.parametrize("q", [3, *(pytest.param(q, marks=pytest.mark.slow) for q in (1, 2, 4))])
def test_theorem_6_as_printed_is_refuted(q):
    bounds = prove(vandermonde(4, q))
    assert bounds.lower > theorem_6(1, 1, 4, q, as_printed=True)
    assert (bounds.lower, bounds.theta) == one_input(1, 4, q)


@pytest.mark.slow
def test_leading_terms_prove_a_row_of_theorem_6_that_needs_the_largest_minors():
    bounds = prove(FAMILIES["vandermonde"].problem(M=1, N=3, H=4, Q=1))
    assert (bounds.lower, bounds.upper, bounds.theta) == (theorem_6(1, 3, 4, 1), 2, 1)


def test_a_change_of_coordinates_is_not_undone_by_the_next():
    """Three signed weights that sum to 1. Shortening and solving an equation once led back to one goal."""
    moments = [f"a*x^{k} + b*y^{k} + (1 - a - b)*z^{k}" for k in (1, 2, 3)]
    box = dict.fromkeys("ab", (-2, 2)) | dict.fromkeys("xyz", (-1, 1))
    assert str(prove(Problem(ideal=moments, box=box))) == "λ = 1, θ = 2"


def test_an_unfinished_search_keeps_its_bounds():
    bounds = prove(vandermonde(5, 2), work=15_000)
    assert (bounds.lower < bounds.upper, bounds.upper, bounds.theta) == (True, Fraction(11, 10), None)
    assert "limit of work" in bounds.reason
    assert not bounds.timed_out


def test_the_clock_ends_a_search():
    bounds = prove(vandermonde(6, 2), work=None, timeout=0.05)
    assert bounds.timed_out
    assert "limit of time" in bounds.reason
    assert_holds(bounds, *one_input(1, 6, 2))


def test_the_clock_is_kept_inside_a_rule(monkeypatch):
    """The clock runs out at its 200th reading, long before this problem has been read."""
    readings = itertools.count()
    monkeypatch.setattr("verify.exact.search.budget.time", SimpleNamespace(monotonic=readings.__next__))
    bounds = prove(FAMILIES["vandermonde"].problem(M=2, N=2, H=5, Q=2), work=None, timeout=200)
    assert (bounds.timed_out, str(bounds), next(readings)) == (True, "no bound", 202)


@pytest.mark.parametrize("pattern", ["H[35]-M1-N[12]-Q1", pytest.param("*", marks=pytest.mark.slow)])
def test_published_certificates_are_confirmed_and_match_the_closed_forms(pattern):
    paths = sorted((Path(__file__).parents[3] / "reports" / "proofs").glob(f"{pattern}.json.gz"))
    assert paths
    for path in paths:
        bounds = Bounds.of(Certificate.from_dict(json.loads(gzip.decompress(path.read_bytes()))))
        params = {word[0]: int(word[1:]) for word in path.name.removesuffix(".json.gz").split("-")}
        assert bounds.certificate.problem == FAMILIES["vandermonde"].problem(**params)
        assert bounds.lower == bounds.upper == FAMILIES["vandermonde"].answer(**params).value


def test_ctrl_c_keeps_the_bounds_only_if_asked(monkeypatch):
    spend = Budget.spend

    def interrupt(self, work):
        spend(self, work)
        if self.spent > 15_000:
            raise KeyboardInterrupt

    monkeypatch.setattr(Budget, "spend", interrupt)
    assert prove(vandermonde(5, 2), interruptible=True).upper == Fraction(11, 10)
    with pytest.raises(KeyboardInterrupt):
        prove(vandermonde(5, 2))


def test_a_quick_proof_is_the_same_in_every_process():
    script = (
        "from verify.exact import prove; from verify.families import FAMILIES\n"
        "print(prove(FAMILIES['normal_mixture'].problem(H=3), work=6000).to_dict())"
    )
    runs = [
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"PYTHONHASHSEED": seed, "PYTHONUTF8": "1"},
            capture_output=True,
            check=True,
        ).stdout
        for seed in "12"
    ]
    assert runs[0] == runs[1]
    assert b"witness" in runs[0]


def test_a_hinted_point_gives_a_bound_that_the_search_misses():
    problem = Problem("sin(x-2/7)^4+y^2", box={"x": (-4, 5), "y": (-1, 1)})
    assert prove(problem).upper is None
    assert prove(problem, hints=[Hint(point={"x": 0.28569})]).upper == Fraction(3, 4)


def test_hinted_exponents_are_tried_first_and_cannot_mislead():
    def first_weights(*hints):
        bounds = prove("x*y*(x+y)", hints=hints)
        assert bounds.lower == bounds.upper == Fraction(2, 3)
        return bounds.certificate.steps["upper"][1]["arguments"]["weights"]

    assert first_weights() == [[1, 1]]  # Those of the Newton polyhedron, with no blow-up.
    assert first_weights(Hint(exponents={"x": 0.251, "y": 0.249})) == [1, 1]
    assert first_weights(Hint(exponents={"x": 1, "y": 5})) != [1, 1]
    with pytest.raises(InputError, match="z is not a variable"):
        prove("x^2-y^3", hints=[Hint(exponents={"z": 1})])


def test_bounds_travel_between_processes():
    bounds = prove("x^2-y^3")
    assert pickle.loads(pickle.dumps(bounds)) == bounds


def _tally(work, entries):
    met = tight = 0
    for entry in entries:
        bounds = prove(entry.problem, work=work)
        assert_holds(bounds, entry.known.value, entry.known.theta)
        met, tight = met + bool(bounds.theta_range), tight + (bounds.upper == entry.known.value)
    return met / len(entries), tight / len(entries)


def test_catalogue_with_little_work():
    met, _ = _tally(3_000, [entry for entry in catalogue.entries() if entry.problem.dimension <= 10])
    assert met >= 0.6


@pytest.mark.slow
def test_catalogue():
    from verify.exact import QUICK

    met, tight = _tally(QUICK, catalogue.entries())
    print(f"the bounds meet on {met:.1%}, and the upper one is λ on {tight:.1%}")
    assert met >= 0.85
    assert tight >= 0.95
