from fractions import Fraction

import numpy as np
import pytest

from verify.conformance import conform
from verify.families import FAMILIES, theorem_6


def run(subject, **options):
    return conform(subject, isolate=False, **options)


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_conforms_to_itself(name):
    result = run(lambda **params: FAMILIES[name].answer(**params), family=name)
    assert result, result


def test_theorem_6_as_printed_fails_where_it_is_wrong():
    def printed(M, N, H, Q):
        return theorem_6(M, N, H, Q, as_printed=True)

    result = run(printed, family="vandermonde", grid="M=1 N=1 H=1..4 Q=1..2")
    assert [outcome.name for outcome in result.failures] == [f"vandermonde/M=1,N=1,H=4,Q={Q}" for Q in (1, 2)]
    assert result.counts["passed"] == 6


def test_a_bound_is_tight_slack_or_violated():
    def half_dimension(M, N, H):
        return Fraction(H * (M + N), 2) - Fraction(H * H, 2)

    grid = {"M": 2, "N": 2, "H": range(1, 3), "r": "0..H"}
    assert not run(half_dimension, family="rrr", grid=grid)
    upper = run(lambda M, N, H, r: half_dimension(M, N, H), family="rrr", grid=grid, relation="<=")
    assert upper
    assert {outcome.message.split()[-1] for outcome in upper.checks} == {"tight", "slack"}
    assert not run(half_dimension, family="rrr", grid=grid, relation=">=")


def test_a_parameter_that_the_formula_lacks_keeps_its_default():
    result = run(lambda M, N, H: FAMILIES["rrr"].answer(M=M, N=N, H=H), family="rrr")
    assert result
    assert all((outcome.status == "passed") == outcome.name.endswith("r=0") for outcome in result.checks)


def test_a_known_bound_refutes_but_never_confirms():
    family = FAMILIES["factor_analysis"]
    point = next(params for params in family.grid if (known := family.answer(**params)) and not known.exact)
    bound = family.answer(**point).value
    for value, status in ((bound, "skipped"), (bound + 1, "failed")):
        (outcome,) = run(lambda p, k, r, value=value: value, family=family.name, grid=point).checks
        assert outcome.status == status


def on_a_grid(f, n_beta, localization, radius):
    side = radius * (np.arange(400) + 0.5 - 200) / 200
    points = np.stack(np.meshgrid(side, side), axis=-1)
    energy = n_beta * f(points)
    weights = np.exp(-energy - localization / 2 * (points**2).sum(axis=-1))
    return (weights * energy).sum() / weights.sum()


SAMPLER = {"form": "numpy", "n_beta": 100, "localization": 4, "radius": 1, "select": ["log", "*/quartic/*"]}


def test_a_perfect_sampler_passes_although_far_from_lambda():
    result = run(on_a_grid, **SAMPLER, tolerance=0.002)
    assert result.counts == {"passed": 3, "failed": 0, "skipped": 0}
    numbers = next(outcome.numbers for outcome in result.checks if "devinterp_3_3" in outcome.name)
    assert numbers["temperature_gap"] < -0.1
    assert numbers["lambda"] + numbers["temperature_gap"] + numbers["sampler_error"] == pytest.approx(
        numbers["value"]
    )


def test_a_sampler_that_ignores_localisation_fails():
    result = run(lambda f, n_beta, radius: on_a_grid(f, n_beta, 0, radius), **SAMPLER)
    assert "thermal/devinterp_3_3/100" in [outcome.name for outcome in result.failures]


def test_lambda_is_the_wrong_answer_for_a_sampler():
    (outcome,) = run(lambda f: 1 / 6, **SAMPLER | {"select": ["thermal/devinterp_3_3/100"]}).checks
    assert outcome.status == "failed"
    assert "only in the limit" in outcome.facts["hint"]
