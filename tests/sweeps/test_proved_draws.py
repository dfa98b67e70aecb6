"""The engine on random ideals whose pairs the prover settles, in coordinates that hide their structure.

    tox -e proved-draws -- --count 600 --seed 7

Unlike the closed forms of test_draws.py, these have higher terms that matter, and worst points that no pin or
tie describes.
"""

import argparse
import os
from contextlib import suppress
from fractions import Fraction
from random import Random

import pytest
import sympy
from test_draws import measured, sweep

from verify.exact import prove
from zeta import InputError, Problem, parse
from zeta.formula.expression import call, substitute, symbol, symbols


def polynomials(random, degrees, atoms):
    """Draw one to three sums of products of the atoms. `degrees()` gives those of one sum's terms."""

    def term(degree):
        return f"({random.choice([1, -1, 2, 1, -3])})*" + "*".join(random.choices(atoms, k=degree))

    return [parse("+".join(map(term, degrees()))) for _ in range(random.choice([1, 2, 2, 3]))]


def proved(problem):
    bounds = prove(problem)
    return (bounds.upper, bounds.theta) if bounds.upper is not None and bounds.lower == bounds.upper else None


def expanded(formula):
    return parse(str(sympy.expand(str(formula).replace("^", "**"))))


def germ_with_a_tail(random, letters):
    """Mix in a regular direction, and bend the coordinates so that the core's series does not end."""

    def degrees():
        lowest = random.choice([2, 2, 2, 3])
        return [
            lowest,
            *(lowest + random.choice([0, 1, 1, 2, 3]) for _ in range(random.choice([0, 1, 1, 2, 2]))),
        ]

    ideal = polynomials(random, degrees, letters)
    variables = list(map(symbol, symbols(ideal)))
    walls = [x for x in variables if random.random() < 0.5] if random.random() < 0.35 else []
    p, pick = symbol("p"), lambda: random.choice(variables)
    regular = (
        call(random.choice(["sin", "tanh", "expm1"]), p) - pick() * pick() + random.choice([0, 1]) * pick()
    )
    images = {
        x.name: random.choice(
            [x, x * (1 + pick())] + [call("log1p", x), x + pick() * pick() / 2] * (x not in walls)
        )
        for x in variables
    }
    bent = [each * call("exp", pick()) + regular * pick() for each in substitute(ideal, images)]
    return proved(Problem(ideal=ideal, where=walls)), Problem(ideal=[regular, *bent], where=walls)


def irrational_germ(random, letters):
    """Shear by irrational numbers, and expand, so that the core's coefficients have to be rounded."""
    ideal = polynomials(
        random, lambda: sorted(random.choices([2, 2, 3, 3, 4, 5], k=random.choice([1, 2, 3]))), letters
    )
    first, *others = variables = list(map(symbol, symbols(ideal)))
    images = {
        x.name: x + parse(random.choice(["sqrt(2)", "pi", "-sqrt(3)"])) * later
        for x, later in zip(variables, others, strict=False)
    }
    regular = symbol("p") - first * variables[-1]
    sheared = [expanded(each) + regular for each in substitute(ideal, images)]
    return proved(Problem(ideal=ideal)), Problem(ideal=[regular, *sheared])


def sheared_box(random, letters):
    """The new box covers [−1, 1] and lies within [−6, 6] in each old coordinate, so those two must agree."""
    atoms = [*letters * 3, *(f"({x} - 1/2)" for x in letters)]
    ideal = polynomials(
        random, lambda: random.choices([1, 2, 2, 2, 3, 3, 4], k=random.choice([1, 1, 2, 2, 3])), atoms
    )
    variables, share, power = (
        list(map(symbol, names := symbols(ideal))),
        Fraction(random.choice([1, 3, -2]), 7),
        random.choice([1, 1, 2]),
    )
    images = {
        x.name: x + (share * variables[j - 1] ** power - Fraction(1, 11) if j % 2 else Fraction(3, 13))
        for j, x in enumerate(variables)
    }
    regular, write = (
        symbol("p") - variables[0] * variables[-1] / 5,
        random.choice([expanded, lambda each: each]),
    )
    inner, outer = (proved(Problem(ideal=ideal, box=dict.fromkeys(names, (-side, side)))) for side in (1, 6))
    sheared = [write(each) + regular for each in substitute(ideal, images)]
    return inner if inner == outer else None, Problem(
        ideal=[regular, *sheared], box={"p": (-1, 1), **dict.fromkeys(names, (-2, 2))}
    )


KINDS = (germ_with_a_tail, irrational_germ, sheared_box)


def drawn(count, seed):
    """Yield records as test_draws.py has them. Each problem has one regular direction besides the proved
    part."""
    random = Random(seed)
    for number in range(count):
        kind, pair = KINDS[number % len(KINDS)], None
        while pair is None:
            with suppress(InputError):
                pair, problem = kind(random, list("xyzuvw"[: random.choice([2, 3, 3, 4, 4, 5, 6])]))
        truth = {"lambda": str(pair[0] + Fraction(1, 2)), "theta": pair[1], "recipe": f"draw {number}"}
        yield {"kind": kind.__name__.replace("_", " "), **truth, "rng": number, "problem": problem.to_dict()}


@pytest.mark.slow
def test_proved_ideals_are_hardly_ever_wrong():
    """At a rate of 0.3% wrong, this fails by chance about once in 100 runs."""
    rows = [measured(record, None) for record in drawn(150, 0)]
    missed = [row for row in rows if row["grade"] in ("wrong", "error")]
    assert len(missed) <= 2, missed
    assert sum(row["grade"] == "right" for row in rows) >= 130


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument(
        "--timeout", type=float, default=15, help="seconds for one case, after which it is open"
    )
    parser.add_argument(
        "--output", default=os.devnull, help="a JSON Lines file to which each result is appended"
    )
    given = parser.parse_args()
    sweep(
        drawn(given.count, given.seed), processes=given.processes, timeout=given.timeout, output=given.output
    )


if __name__ == "__main__":
    main()
