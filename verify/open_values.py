"""Measure and prove what the paper leaves open for Vandermonde singularities, and write the table."""

from fractions import Fraction
from itertools import product
from typing import Any

import zeta
from verify.exact import prove
from verify.families import FAMILIES
from verify.report import Code, Page, Section, Table, versions_text, write_report
from verify.report.study import open_study, save_study, study_parser

Row = dict[str, Any]
_HEADER = ["H", "M", "N", "Q", "λ", "θ", "Basis", "99% interval", "Proved bounds", "Closed form"]
_SECTIONS = {
    "θ for Theorem 6, which gives λ alone": list(product((1, 2, 3, 4), (1, 2, 3), (2, 3), (1, 2, 3))),
    "H = 5 and 6, past Theorem 6": list(product((5, 6), (1, 2), (1, 2), (1, 2))),
}


def measure(H: int, M: int, N: int, Q: int) -> Row:
    shape, family = {"H": H, "M": M, "N": N, "Q": Q}, FAMILIES["vandermonde"]
    problem, known = family.problem(**shape), family.answer(**shape)
    bounds, estimate = prove(problem).to_dict(), zeta.estimate(problem, rng=0).to_dict()
    if estimate["interrupted"]:
        raise KeyboardInterrupt
    kept = ("status", "interval", "fraction", "theta", "theta_candidates", "reason", "depth", "seed")
    return shape | {
        "proof": {key: bounds[key] for key in ("lower", "upper", "theta")},
        "estimate": {key: estimate[key] for key in kept},
        "closed_form": str(known.value) if known and known.exact else None,
    }


def _conflicts(row: Row) -> bool:
    """Tell whether a resolved estimate contradicts the proof or the closed form."""
    proof, estimate = row["proof"], row["estimate"]
    if estimate["status"] != "resolved":
        return False
    low, high = estimate["interval"]
    lower, upper = (
        Fraction(row["closed_form"] or proof[end] or spare) for end, spare in (("lower", 0), ("upper", 10**6))
    )
    orders = {proof["theta"], estimate["theta"]} - {None}
    return bool(lower > high + (high - low) / 2 or upper < low - (high - low) / 2 or len(orders) > 1)


def _cells(row: Row) -> list[str]:
    proof, estimate = row["proof"], row["estimate"]
    interval, is_resolved = estimate["interval"], estimate["status"] == "resolved"
    has_value = proof["lower"] is not None and proof["lower"] == proof["upper"]
    measured = estimate["fraction"] or (f"≈ {sum(interval) / 2:.3f}" if is_resolved else "?")
    order = proof["theta"] or (" or ".join(map(str, estimate["theta_candidates"])) if is_resolved else "?")
    evidence = "numeric evidence" if is_resolved else f"unresolved ({estimate['reason']})"
    basis = "proved" if proof["theta"] else f"λ proved; θ {evidence}" if has_value else evidence
    return [
        *(str(row[key]) for key in "HMNQ"),
        proof["lower"] if has_value else measured,
        str(order),
        "CONFLICT: " * _conflicts(row) + basis,
        "{:.3f} to {:.3f}".format(*interval) if is_resolved else "",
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
        "(λ, θ) of ‖AB‖² at the origin. A proved value has a checked certificate; numeric evidence is the "
        "engine's fit at seed 0, and is no proof. The closed form is Theorem 6 as corrected, or the formula "
        "for N = 1, and was shown to neither.",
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
