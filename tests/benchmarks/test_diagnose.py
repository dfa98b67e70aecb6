import pytest

from verify.diagnosis import diagnose
from verify.families import FAMILIES

CASES = {
    "rrr": {"M": 9, "N": 6, "H": 9, "r": 3},
    "dln": {"widths": "5,5,5,5,6,5", "r": 2},
    "tanh": {"M": 44, "N": 1, "H": 3, "r": 2, "form": "kullback"},
}


@pytest.mark.parametrize("name", CASES)
def test_135_parameters(benchmark, name):
    family, params = FAMILIES[name], CASES[name]
    found = benchmark(lambda: diagnose(family.problem(**params), optimum=family.optimum(**params)))
    assert (found.dimension, found.regular, found.single_point) == (135, False, False)
