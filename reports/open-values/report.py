"""Measure and prove what the paper leaves open for Vandermonde singularities, and write the table."""

from fractions import Fraction
from itertools import product
from typing import Any

import zeta
from reports.proofs.prove import stored
from reports.resumable import open_study, save_study, study_parser
from verify.exact import Bounds, Certificate, prove
from verify.families import FAMILIES
from verify.report import Code, Page, Section, Table, versions_text, write_report

Row = dict[str, Any]
_HEADER = ["H", "M", "N", "Q", "λ", "θ", "Basis", "99% interval", "Proved bounds", "Closed form"]
_EFFORT = 3
_SECTIONS = {
    "θ for Theorem 6, which gives λ alone": list(product((1, 2, 3, 4), (1, 2, 3), (2, 3), (1, 2, 3))),
    "H = 5 and 6, past Theorem 6": list(product((5, 6), (1, 2), (1, 2), (1, 2))),
}


def _estimate(problem: zeta.Problem, seed: int, theta: bool = True) -> Row:
    estimate = zeta.estimate(problem, rng=seed, effort=_EFFORT, theta=theta).to_dict()
    if estimate["interrupted"]:
        raise KeyboardInterrupt
    kept = ("status", "interval", "fraction", "theta", "theta_candidates", "reason", "depth", "seed")
    return {key: estimate[key] for key in kept}


def measure(H: int, M: int, N: int, Q: int) -> Row:
    """What is not proved is measured twice. Otherwise one run checks the proof, and does not wait for θ."""
    shape, family = {"H": H, "M": M, "N": N, "Q": Q}, FAMILIES["vandermonde"]
    problem, known = family.problem(**shape), family.answer(**shape)
    published = stored((H, M, N, Q))
    certificate = (
        Certificate(problem, {side: published[side]["steps"] for side in ("lower", "upper")})
        if published
        else None
    )
    bounds = (Bounds.of(certificate) if certificate else prove(problem)).to_dict()
    return shape | {
        "proof": {key: bounds[key] for key in ("lower", "upper", "theta")},
        "estimate": _estimate(problem, 0, theta=not bounds["theta"]),
        "repeat": None if bounds["theta"] else _estimate(problem, 1),
        "closed_form": str(known.value) if known and known.exact else None,
    }


def _resolved(row: Row) -> list[Row]:
    return [run for run in (row["estimate"], row.get("repeat")) if run and run["status"] == "resolved"]


def _orders(row: Row) -> list[int]:
    """Return the orders that the proof and every resolved run allow."""
    allowed = [set(run["theta_candidates"]) for run in _resolved(row)]
    allowed += [{row["proof"]["theta"]}] * bool(row["proof"]["theta"])
    return sorted(set.intersection(*allowed)) if allowed else []


def _conflicts(row: Row) -> bool:
    """Tell whether a resolved estimate contradicts the other, the proof or the closed form."""
    runs = _resolved(row)
    lower, upper = (
        Fraction(row["closed_form"] or row["proof"][end] or spare)
        for end, spare in (("lower", 0), ("upper", 10**6))
    )
    misses = (
        lower > 1.5 * high - 0.5 * low or upper < 1.5 * low - 0.5 * high
        for low, high in (run["interval"] for run in runs)
    )
    return (
        any(misses) or bool(runs and not _orders(row)) or len({run["fraction"] for run in runs} - {None}) > 1
    )


def _cells(row: Row) -> list[str]:
    proof, runs = row["proof"], _resolved(row)
    has_value = proof["lower"] is not None and proof["lower"] == proof["upper"]
    fractions = [run["fraction"] for run in runs if run["fraction"]]
    measured = fractions[0] if fractions else f"≈ {sum(runs[0]['interval']) / 2:.3f}" if runs else "?"
    evidence = "numeric evidence" if runs else f"unresolved ({row['estimate']['reason']})"
    if 0 < sum(run["theta"] is not None for run in runs) < 2:
        evidence += " (θ from one seed)"
    basis = "proved" if proof["theta"] else f"λ proved; θ {evidence}" if has_value else evidence
    return [
        *(str(row[key]) for key in "HMNQ"),
        proof["lower"] if has_value else measured,
        " or ".join(map(str, _orders(row))) or "?",
        "CONFLICT: " * _conflicts(row) + basis,
        "{:.3f} to {:.3f}".format(*runs[0]["interval"]) if runs else "",
        f"{proof['lower'] or 0} to {proof['upper'] or '∞'}",
        row["closed_form"] or "",
    ]


def page(data: dict[str, Any]) -> Page:
    rows = {tuple(row[key] for key in "HMNQ"): row for row in data["rows"]}
    sections = [
        Section(title, [Table(_HEADER, [_cells(rows[shape]) for shape in shapes if shape in rows])])
        for title, shapes in _SECTIONS.items()
    ]
    return Page(
        "Vandermonde singularities: the values that the paper leaves open",
        "(λ, θ) of ‖AB‖² at the origin. A proved value has a checked certificate, and those for H ≥ 3 are in "
        "reports/proofs. Numeric evidence is the engine's fit under two seeds at three times the usual "
        "budget, with the first one's interval, and is no proof. The closed form is Theorem 6 as corrected, "
        "or the formula for N = 1, and was shown to neither.",
        [*sections, Section("To repeat it", [Code("tox -e open-values")])],
        footer=versions_text(data["versions"]),
    )


def main(argv: list[str] | None = None) -> None:
    args = study_parser(__doc__).parse_args(argv)
    data = open_study(args, rows=[])
    done = {tuple(row[key] for key in "HMNQ") for row in data["rows"]}
    shapes = {shape for shapes in _SECTIONS.values() for shape in shapes} - done
    for H, M, N, Q in sorted(
        shapes, key=lambda shape: (shape[0] * shape[1] * (shape[2] * shape[3]) ** 2, shape)
    ):
        data["rows"].append(measure(H, M, N, Q))
        save_study(args, data)
        print(*_cells(data["rows"][-1]), sep=" | ", flush=True)
    print(write_report(args.directory, page(data), data))


if __name__ == "__main__":
    main()
