import json
import math
import zlib

import numpy as np
import pytest
from scipy.stats import binom, mannwhitneyu

from verify.conformance import conform
from verify.conformance.drift import chance_of_rise, draws_to_confirm
from zeta import InputError


@pytest.fixture
def path(tmp_path):
    return tmp_path / "baseline.json"


def save(subject, path, **options):
    return conform(subject, isolate=False, select=["catalogue"], save_baseline=path, **options)


def compare(subject, path, **options):
    (outcome,) = conform(subject, isolate=False, baseline=path, **options).checks
    return outcome


def test_one_stratum_is_the_mann_whitney_test():
    old, new = np.random.default_rng(0).normal(size=(2, 5)).tolist()
    exact = mannwhitneyu(new, old, alternative="greater", method="exact").pvalue
    assert chance_of_rise([(old, new)], 0) == pytest.approx(exact)


def test_repeats_of_a_deterministic_subject_count_once():
    assert chance_of_rise([([1.0] * 5, [2.0] * 5)] * 10, 0) == pytest.approx(2**-10)


def test_pooled_test_keeps_its_level_under_heavy_tails():
    rng = np.random.default_rng(0)
    runs = [[(row[:5], row[5:]) for row in rng.standard_cauchy((6, 8)).tolist()] for _ in range(200)]
    alarms = sum(chance_of_rise(strata, 0) <= 0.2 for strata in runs)
    assert binom.ppf(1e-4, 200, 0.17) <= alarms <= binom.isf(1e-4, 200, 0.2)


def test_confirming_draws_are_the_fewest_that_suffice():
    new = draws_to_confirm(5, 1e-6)
    assert math.comb(4 + new, 5) < 1e6 <= math.comb(5 + new, 5)


@pytest.mark.parametrize("noise", [0, 0.01, 0.03])
@pytest.mark.parametrize("factor", [0.95, 1.05])
def test_five_percent_drift_is_caught(noisy, path, noise, factor):
    save(noisy(noise), path)
    outcome = compare(noisy(noise, factor), path, seed=1)
    assert outcome.status == "failed"
    assert outcome.numbers["shift"] == pytest.approx(factor - 1, abs=noise + 1e-9)
    assert outcome.table[0] == ("check", "truth", "before", "now", "shift")


@pytest.mark.parametrize("runs", [5, pytest.param(100, marks=pytest.mark.slow)])
@pytest.mark.parametrize("noise", [0.01, 0.1])
def test_no_alarm_for_an_unchanged_subject(noisy, path, noise, runs):
    # Each comparison errs at most once in 10,000, whether or not the subject conforms.
    save(noisy(noise, 0.9), path)
    assert {compare(noisy(noise, 0.9), path, seed=seed).status for seed in range(runs)} == {"passed"}


@pytest.mark.slow
def test_no_alarm_for_a_subject_that_often_goes_astray(truth, path):
    def erratic(problem, rng):
        return rng.choice([truth(problem)[0], 5.0, None], p=[0.6, 0.2, 0.2])

    save(erratic, path)
    assert {compare(erratic, path, seed=seed).status for seed in range(100)} == {"passed"}


def test_no_alarm_when_a_subject_changes_its_own_fixed_seed(truth, path):
    def fixed(seed):
        def estimator(problem):
            rng = np.random.default_rng([seed, zlib.crc32(str(problem).encode())])
            return truth(problem)[0] * (1 + 0.03 * rng.standard_normal())

        return estimator

    save(fixed(0), path)
    assert {compare(fixed(seed), path).status for seed in range(1, 6)} == {"passed"}


@pytest.mark.parametrize(
    "damage",
    [lambda value, theta: (0.9 * value, theta), lambda value, theta: (value, 9), lambda *_: math.nan],
)
def test_one_broken_problem_is_named(noisy, path, damage):
    def broken(problem, rng):
        answer = noisy()(problem, rng)
        return damage(answer["lambda"], answer["theta"]) if problem.field == "complex" else answer

    save(noisy(), path)
    outcome = compare(broken, path)
    assert outcome.status == "failed"
    assert outcome.table[1][0] == "catalogue/complex_cusp"


def test_wider_intervals_are_a_regression(noisy, path):
    save(noisy(reach=3), path)
    assert "intervals are wider" in compare(noisy(reach=6), path).message


def test_an_improvement_passes_and_is_shown(noisy, path):
    save(noisy(factor=0.9), path)
    outcome = compare(noisy(), path)
    assert (outcome.status, len(outcome.table) > 1) == ("passed", True)
    assert "closer to the truth" in outcome.message


def test_a_formula_regresses_at_one_point(path):
    conform(lambda d: d / 2, family="regular", isolate=False, save_baseline=path)
    assert compare(lambda d: d / 2, path, family="regular").status == "passed"
    assert "regular/d=7" in compare(lambda d: d / 2 + (d == 7) / 100, path, family="regular").message


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data | {"format_version": 9}, "format 9"),
        (lambda data: data | {"kind": "sampler"}, "has kind sampler"),
        (lambda data: data | {"answers": {"x": [{"lambda": "?"}] * 5}}, "no answer"),
        (lambda data: {"checks": []}, "has no 'format_version'"),
        (lambda data: [], "not a baseline"),
    ],
)
def test_a_bad_file_is_refused(noisy, path, change, message):
    save(noisy(), path)
    path.write_text(json.dumps(change(json.loads(path.read_text()))))
    with pytest.raises(InputError, match=message):
        compare(noisy(), path)


def test_a_file_saved_again_by_an_editor_still_reads(noisy, path):
    save(noisy(), path)
    path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert compare(noisy(), path).status == "passed"
