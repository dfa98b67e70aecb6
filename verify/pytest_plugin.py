"""The pytest plugin. pytest loads it at every start, so it imports nothing until a test uses it."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("rlct", "conformance checks of learning coefficients").addoption
    add("--rlct-seed", type=int, metavar="N", help="seed the checks with N")
    add("--rlct-cost", choices=("low", "medium", "high"), help="run the checks up to this cost")
    add("--rlct-save-baseline", action="store_true", help="save each test's baseline, and compare nothing")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "rlct: a test made by verify.conformance.parametrize_with_checks")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("rlct")
    if marker is not None and "subject" in marker.kwargs:
        from verify.conformance.pytest_items import parametrize

        parametrize(metafunc, **marker.kwargs)
