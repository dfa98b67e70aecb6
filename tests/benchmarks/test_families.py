"""The cost of a closed form, which an audit pays once for each claim."""

import pytest

from verify.families import FAMILIES


@pytest.mark.parametrize("name", ["vandermonde", "tanh", "rrr", "normal_mixture"])
def test_closed_form(benchmark, name):
    family = FAMILIES[name]
    assert benchmark(family.answer, **family.grid[-1]).value > 0
