"""Prove the Vandermonde values that have no certificate beside this script yet, and write README.md."""

import argparse
import gzip
import json
import math
import time
from itertools import product
from pathlib import Path
from typing import Any

from verify.exact import prove
from verify.families import FAMILIES
from verify.files import write_atomically

SHAPES = [*product((5, 6), (1, 2), (1,), (1, 2)), *product((3, 4), (1, 2, 3), (2, 3), (1, 2, 3))]
FOLDER = Path(__file__).parent
INTRODUCTION = """# Proofs of Theorem 6 and of the formula for N = 1

Each file is a certificate for (λ, θ) of ‖AB‖² at the origin. The closed form is Theorem 6 of Aoyagi (2019) as
corrected, or its formula for N = 1, and the prover was not shown it. A row with no file is not proved, and
one with a range for θ has only λ proved.

    rlct exact --check reports/proofs/H3-M1-N2-Q1.json.gz           # check one, and read its summary
    python reports/proofs/prove.py --timeout 600                    # search for the rows that are still open

| H | M | N | Q | Closed form | Proved λ | Proved θ | Steps | Certificate |
|---|---|---|---|---|---|---|---|---|
"""


def path_of(shape: tuple[int, ...]) -> Path:
    return FOLDER / "H{}-M{}-N{}-Q{}.json.gz".format(*shape)


def stored(shape: tuple[int, ...]) -> Any:
    return json.loads(gzip.decompress(path_of(shape).read_bytes())) if path_of(shape).exists() else None


def row(shape: tuple[int, ...]) -> str:
    known, path = FAMILIES["vandermonde"].answer(**dict(zip("HMNQ", shape, strict=True))), path_of(shape)
    cells = [""] * 4
    if record := stored(shape):
        lower, upper = record["lower"], record["upper"]
        orders = " to ".join(map(str, sorted({upper["theta"], lower["theta"]})))
        steps = len(lower["steps"]) + len(upper["steps"])
        cells = [lower["lambda"], orders, f"{steps:,}", f"[{path.name}]({path.name})"]
    return "| " + " | ".join([*map(str, shape), str(known and known.value), *cells]) + " |\n"


def gap(shape: tuple[int, ...]) -> float:
    """Return how far apart the stored bounds on θ are."""
    record = stored(shape)
    return record["lower"]["theta"] - record["upper"]["theta"] if record else math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=float, default=600, help="seconds for each row")
    parser.add_argument("rows", nargs="*", help="the digits HMNQ, or the first of them (default: every row)")
    args = parser.parse_args()
    for shape in SHAPES:
        if "".join(map(str, shape)).startswith(tuple(args.rows) or "") and gap(shape):
            problem = FAMILIES["vandermonde"].problem(**dict(zip("HMNQ", shape, strict=True)))
            start = time.process_time()
            bounds = prove(problem, work=None, timeout=args.timeout)
            print(path_of(shape).name, bounds, f"in {time.process_time() - start:.0f} CPU s", flush=True)
            if bounds.theta_range and bounds.theta_range[1] - bounds.theta_range[0] < gap(shape):
                content = json.dumps(bounds.certificate.to_dict(), separators=(",", ":")).encode()
                write_atomically(path_of(shape), gzip.compress(content, mtime=0))
    write_atomically(FOLDER / "README.md", INTRODUCTION + "".join(map(row, sorted(SHAPES))))


if __name__ == "__main__":
    main()
