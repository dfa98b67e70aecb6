"""Whole-process times of the command line and of audits."""

import json
import os
import subprocess
import sys
import time

from verify import catalogue
from verify.families import FAMILIES


def rlct(*words, codes=(0,)):
    """Run a command, and return its peak memory in MB."""
    process = subprocess.Popen(
        [sys.executable, "-m", "verify.cli", *map(str, words)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode in codes
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def test_help(benchmark):
    benchmark.pedantic(rlct, ["--help"], rounds=10)
    assert benchmark.stats["median"] <= 0.4


def test_ten_thousand_closed_form_claims(benchmark, tmp_path):
    grid = [(M, N, H, r) for M in range(1, 21) for N in range(1, 26) for H in range(1, 11) for r in (0, 1)]
    rows = [
        f"rrr,{M},{N},{H},{r},{FAMILIES['rrr'].answer(M=M, N=N, H=H, r=r).value + (H == 7)}"
        for M, N, H, r in grid
    ]
    (claims := tmp_path / "claims.csv").write_text("\n".join(["family,M,N,H,r,lambda", *rows]))
    megabytes = benchmark.pedantic(rlct, ["audit", claims, "--report", tmp_path], {"codes": (1,)}, rounds=3)
    benchmark.extra_info["megabytes"] = megabytes
    assert len(json.loads((tmp_path / "report.json").read_text())["claims"]) == 10_000
    assert benchmark.stats["median"] <= 10
    assert megabytes <= 500


def test_two_cores_against_one(benchmark, tmp_path):
    core = [json.dumps(entry.record) for entry in catalogue.entries() if entry.tier == "core"]
    (claims := tmp_path / "claims.jsonl").write_text("\n".join(core[::3]))
    words = ["audit", claims, "--numeric-only", "--no-cache", "--jobs"]
    rlct("estimate", "x^2")  # Compile beforehand.
    start = time.perf_counter()
    rlct(*words, 1, codes=(0, 3))
    alone = time.perf_counter() - start
    benchmark.pedantic(rlct, [*words, 2], {"codes": (0, 3)}, rounds=1)
    benchmark.extra_info["speed_up"] = alone / benchmark.stats["median"]
    assert benchmark.extra_info["speed_up"] >= 1.7
