"""What a notebook shows of the results."""

import inspect
from importlib import import_module

import pytest

import verify
import zeta


@pytest.fixture(scope="module")
def estimate():
    return zeta.estimate("x^2*y^2", jobs=1)


def test_an_estimate_shows_its_pair_and_gives_its_curve(estimate):
    assert "<td>1/2</td>" in estimate._repr_html_()
    assert estimate.to_frame().slope.tolist() == list(estimate.slopes.slope)


def test_a_plot_shows_itself_without_pyplot(estimate):
    assert estimate.plot()._repr_png_().startswith(b"\x89PNG")


def test_rng_has_one_default():
    modules = [zeta, verify, *(import_module(f"verify.{name}") for name in ("models", "criteria", "laws"))]
    public = [getattr(module, name) for module in modules for name in module.__all__]
    functions = [*filter(inspect.isfunction, public), verify.models.Model.simulate]
    parameters = [inspect.signature(function).parameters for function in functions]
    assert {found["rng"].default for found in parameters if "rng" in found} == {0}
