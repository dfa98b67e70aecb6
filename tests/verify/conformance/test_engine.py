"""The default selection against the real engine, and from a wheel in another project."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from verify.cli import main
from verify.laws.broken import BROKEN

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]


def test_the_documented_example_passes_with_the_wheel_in_a_separate_project(tmp_path):
    # The example's subject is the engine. Its forty-odd checks raise a false alarm under once in 2,000 runs.
    def run(*words):
        done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    manual = (ROOT / "docs/conformance.md").read_text(encoding="utf-8")
    (tmp_path / "test_conformance.py").write_text(
        re.search(r'test_conformance.py"\n(.*?)```', manual, re.S)[1], "utf-8"
    )
    run("-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", str(ROOT))
    # Into the project's folder, which comes first on the path; the dependencies are this environment's.
    run("-m", "pip", "install", "--no-deps", "--target", ".", *map(str, tmp_path.glob("dist/*.whl")))
    assert run("-c", "import verify; print(verify.__file__)").startswith(str(tmp_path))
    assert int(re.search(r"(\d+) passed", run("-m", "pytest", "test_conformance.py"))[1]) >= 40


@pytest.mark.parametrize("name", BROKEN)
def test_each_broken_estimator_fails(name, capsys):
    assert main(["conform", f"verify.laws.broken:{name}", "--fail-fast"]) == 1
    output = capsys.readouterr().out
    assert " 1 failed" in output
    assert "fault:" not in output
