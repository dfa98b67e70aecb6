"""Time each command and call of the four guides, on the guide's own input and on a larger one.

A command runs in a process of its own, so its time includes start-up. To time a fresh install, run this file
with that environment's pytest: `pytest -s --noconftest -c /dev/null tests/benchmarks/test_guides.py`.
"""

import os
import re
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

GUIDES = Path(__file__).parents[2] / "docs/guides"
sizes = pytest.mark.parametrize("large", [False, True], ids=["small", "large"])


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    print(f"\n{request.node.name}")


@contextmanager
def timed(label):
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    print(f"{time.perf_counter() - wall:7.2f} s {sum(os.times()[:4]) - cpu:7.2f} CPU s  {label[:100]}")


def run(command, expected):
    program, *words = shlex.split(command)
    with timed(command):
        module = {"rlct": "verify.cli"}.get(program, program)
        done = subprocess.run([sys.executable, "-m", module, *words], capture_output=True, encoding="utf-8")
    assert re.search(expected, done.stdout), done.stdout + done.stderr


def listing(guide, name):
    return re.search(f'title="{name}"\n(.*?)```', (GUIDES / guide).read_text("utf-8"), re.DOTALL)[1]


def test_the_first_estimate():
    """After an install this compiles the kernels, which would otherwise be charged to a later step."""
    run('rlct estimate "x^2*y^2"', "RESOLVED")


@sizes
def test_check_a_paper(large):
    units, value = ("abcd", 1) if large else ("ab", Fraction(2, 3))
    ideal = ", ".join("+".join(f"{a}*{a}_0^{2 * k + 1}" for a in units) for k in range(len(units)))
    run(f'rlct check --ideal "{ideal}" --lambda {value}', "^PROVED")
    run(f'rlct check --ideal "{ideal}" --lambda {2 * value}', "a factor of 2")
    claims = listing("check-a-paper.md", "paper.toml")
    Path("paper.toml").write_text(claims.replace("1..2", "1..6") if large else claims, "utf-8")
    run("rlct audit paper.toml --report report", "216 claims: 6 refuted" if large else "8 claims: 2 refuted")
    member = "M=3 N=3" if large else "M=1 N=1"
    run(f"rlct check --family vandermonde H=4 {member} Q=2 --lambda 2/3 --prove --numeric", "^REFUTED")
    run(f"rlct solve --family vandermonde {'H=1..30 M=1..6' if large else 'H=4 M=1'} N=1 Q=1..2", "7/6")
    if not large:
        run("rlct audit paper.toml --report report --prove --numeric", "8 claims: 2 refuted")
    run("rlct replay report/report.json", "no difference")


@sizes
def test_get_lambda_for_my_model(large):
    H, n = (4, 30_000) if large else (3, 300)
    model = {
        "density": "sum(w[k]*exponential(x, b[k]) for k in 1..H)",
        "data": "x=positive",
        "simplex": "w",
        "box": "b=positive",
        "truth": "w[k]=1/r for k in 1..r, b[k]=k for k in 1..r",
    }
    options = " ".join(f'--{key} "{value}"' for key, value in model.items())
    run(f'rlct solve --params "{"H=4 r=2" if large else "H=2 r=1"}" {options}', "= 2," if large else "= 3/4,")
    with timed("import solve and sbic"):
        from verify import solve
        from verify.criteria import sbic
    with timed(f"verify.solve, up to {H} components"):
        table = solve(model, {"H": f"1..{H}", "r": "1..H"})
    pairs = [(size, r) for size in range(1, H + 1) for r in range(1, size + 1)]
    assert [row.fraction for row in table] == [Fraction(3 * r + size - 2, 4) for size, r in pairs]
    with timed("sbic, to_frame and to_csv"):
        choice = sbic({size: -50.0 * (size < 2) for size in range(1, H + 1)}, table, n)
        choice.to_frame(), table.to_csv()
    assert choice.by_sbic == 2


@sizes
def test_get_ground_truth_for_my_network(large):
    with timed("import torch"):
        torch = pytest.importorskip("torch")
    import zeta
    from verify.conformance import check_llc

    width, hidden, n = (30, 10, 1000) if large else (3, 2, 100)
    torch.manual_seed(0)
    x = torch.randn(n, width)
    # The singular values fall steadily, so that training has a clear best map of this rank to find.
    y = x * 0.8 ** torch.arange(width) + 0.03 * torch.randn(n, width)
    net = torch.nn.Sequential(*(torch.nn.Linear(*s, bias=False) for s in [(width, hidden), (hidden, width)]))
    task = {"inputs": x, "targets": y, "loss": torch.nn.functional.mse_loss}
    optimiser = torch.optim.Adam(net.parameters(), 0.01)
    for _ in range(1500):
        optimiser.zero_grad()
        task["loss"](net(x), y).backward()
        optimiser.step()
    with timed(f"from_torch, {2 * width * hidden} weights"):
        problem = zeta.from_torch(net, **task)
    with timed("estimate"):
        assert zeta.estimate(problem).fraction == Fraction(hidden * (2 * width - hidden), 2)
    with timed("llc"):
        target = zeta.llc(net, **task, n_beta=30, localization=100)
    with timed("check_llc"):
        assert check_llc(target.value, net, **task, n_beta=30, localization=100)
    net[0].weight.data[-1] *= 1e-6
    net[1].weight.data[:, -1] *= 1e-6
    with timed("from_torch, near a singularity"):
        assert "more singular" in zeta.from_torch(net, inputs=x).notes[0]
    # With one unit dead, the map has rank r = hidden − 1, and one outer product is left.
    r = hidden - 1
    singular = Fraction(r * (2 * width - r) + width - r, 2)
    with timed("from_torch with a resolution, and estimate"):
        assert zeta.estimate(zeta.from_torch(net, inputs=x, resolution=1e-5)).fraction == singular
    with timed("effective_lambda"):
        assert zeta.effective_lambda(net, inputs=x).regimes[0].estimate.fraction == singular
    loss = "3 + " + " + ".join(f"(x{i} - 1/3)^2 + (y{i} - 1/4)^4" for i in range(hidden - 1))
    at = {f"{name}{i}": value for i in range(hidden - 1) for name, value in [("x", 0.33333), ("y", 0.24999)]}
    with timed(f"a loss of {len(at)} variables, and estimate"):
        assert np.isclose(zeta.estimate(zeta.Problem(loss=loss, at=at)).value, 0.75 * r, atol=0.05)


@sizes
def test_test_my_package(large):
    Path("sgld.py").write_text(listing("package.md", "sgld.py"), "utf-8")
    options = "--form numpy --localization 100 --n-beta " + ("3 10 30" if large else "30")
    run(f'rlct conform sgld:estimate {options} --select "*/raised_bowl/*"', "never subtracts")
    run(f"rlct conform sgld:corrected {options} --report report", " 0 failed")
    if not large:
        Path("test_sgld.py").write_text(listing("package.md", "test_sgld.py"), "utf-8")
        run("pytest -q test_sgld.py", r"\n\d+ passed")
