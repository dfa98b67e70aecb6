"""What the kit costs: pytest's start with the plugin unused, and the default selection on the engine."""

import os
import subprocess
import sys

import pytest

import zeta
from verify.conformance import conform


@pytest.mark.parametrize("words", [[], ["-p", "verify.pytest_plugin"]], ids=["without", "with"])
def test_pytest_start(benchmark, tmp_path, words):
    (tmp_path / "test_nothing.py").write_text("def test(): pass")
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        "capture_output": True,
    }
    done = benchmark.pedantic(
        subprocess.run, ([sys.executable, "-m", "pytest", *words],), options, rounds=20, warmup_rounds=1
    )
    assert done.returncode == 0


def test_default_selection(benchmark):
    zeta.estimate("x^2", rng=0)  # Compiling the kernels is no part of the cost.
    assert benchmark.pedantic(conform, (zeta.estimate,), rounds=1)
