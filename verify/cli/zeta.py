"""rlct zeta: values and poles of ζ(z) = ∫|f|^z ψ dw."""

import argparse
import re
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import zeta
from verify.cli import options, output

if TYPE_CHECKING:
    from verify.exact.continuation import Continuation
    from zeta import Measured

FORMAT_VERSION = 1
UNRESOLVED = 3
MAX_MODULUS = 10**6
MAX_DECADES = 2_000
HUGE = Fraction(10**100)
MAX_EFFORT = 1_000
_NUMBER = r"(?:\d+/0*[1-9]\d*|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)"
_COMPLEX = re.compile(rf"(?:([-+]?{_NUMBER})(?=[-+]|$))?(?:([-+]?)({_NUMBER})?\*?([ij]))?")
Point = Fraction | complex
# A point, with its value or the reason that it has none.
Evaluated = tuple[Point, "Measured | None", str | None]


def _points(text: str) -> list[Point]:
    points: list[Point] = []
    for item in text.replace(" ", "").replace("−", "-").lower().split(","):
        if not item or len(item) > 200 or not (match := _COMPLEX.fullmatch(item)):
            raise argparse.ArgumentTypeError(f"{item[:40]!r} is not a number such as -1/4 or 0.5+2i")
        real, imaginary = Fraction(match[1] or 0), Fraction(f"{match[2]}{match[3] or 1}" if match[4] else 0)
        if abs(real) + abs(imaginary) > MAX_MODULUS:
            raise argparse.ArgumentTypeError(f"{item!r} is beyond the limit of {MAX_MODULUS:,}")
        points.append(complex(real, imaginary) if imaginary else real)
    return points


def _up_to(most: int) -> Callable[[str], float]:
    def convert(text: str) -> float:
        if (number := options.positive_float(text)) > most:
            raise argparse.ArgumentTypeError(f"{text.strip()!r} is beyond the limit of {most:,}")
        return number

    return convert


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_problem(parser)
    add = parser.add_argument_group("zeta function").add_argument
    add(
        "--z",
        type=_points,
        action="extend",
        metavar="-1/4,1+2i",
        help="where to evaluate (default: -λ/2, 0 and 1)",
    )
    add("--radius", default="1", metavar="R", help="half-width of the box around --at (default: 1)")
    add("--numeric", action="store_true", help="use the volume curve alone: no closed form, no proof")
    add("--decades", type=_up_to(MAX_DECADES), metavar="D", help="depth of the volume curve")
    add(
        "--effort",
        type=_up_to(MAX_EFFORT),
        default=4,
        metavar="E",
        help="errors shrink as its root (default: 4)",
    )
    options.add_plot(parser)
    options.add_sampling(parser)
    options.add_json(parser)
    parser.epilog = (
        "--decades is at most 2,000 and --effort at most 1,000. --tolerance and --timeout apply to finding "
        "the pole, and not to the curve. --plot draws |ζ| along the real axis and over the plane. The JSON "
        "has pole, order, leading_coefficient, poles and values. Each value has z and value as [real, "
        "imaginary], its error, and a reason if it is null. The exit code is 3 if the pole is unresolved or "
        "a value is missing."
    )


def run(args: argparse.Namespace) -> int:
    from verify.exact.continuation import continuation
    from zeta import on_box

    given = options.problem(args)
    problem = on_box(given, args.radius)
    exact = None if args.numeric else continuation(problem)
    function, found = _exact(exact) if exact else _measured(problem, args)
    poles = found["poles"]
    location = Fraction(poles[0]["location"]) if poles else Fraction(0)
    points = args.z or dict.fromkeys([(location / 2).limit_denominator(1000), Fraction(0), Fraction(1)])
    found["note"] = None if given.box or args.numeric or not poles else _local_note(given, poles[0])
    values = [_evaluate(function, z) for z in points] if function else []
    (_print_json if args.json else _print_text)(found, values, problem)
    if args.plot and function:
        from verify.exact.plot import zeta_plot
        from verify.report.plot import save_plot

        save_plot(
            zeta_plot(function, [float(Fraction(p["location"])) for p in poles], continued=bool(exact)),
            args.plot,
        )
    return 0 if function and all(value for _, value, _ in values) else UNRESOLVED


def _print_json(found: dict[str, Any], values: list[Evaluated], problem: "zeta.Problem") -> None:
    first = next(iter(found["poles"]), dict[str, Any]())
    summary = {"pole": first.get("location")} | {
        key: first.get(key) for key in ("order", "leading_coefficient")
    }
    records = [
        {"z": _pair(z), "value": v and _pair(v.value), "error": v and v.error, "reason": why}
        for z, v, why in values
    ]
    output.print_json(
        {
            "format_version": FORMAT_VERSION,
            **summary,
            **found,
            "values": records,
            "problem": problem.to_dict(),
        }
    )


def _print_text(found: dict[str, Any], values: list[Evaluated], problem: "zeta.Problem") -> None:
    from verify.judge.wording import problem_facts

    poles = found["poles"]
    largest = poles and f"largest pole at z = {poles[0]['location']}, of order {poles[0]['order']}"
    output.print_status(found["status"], largest or found["reason"])
    output.print_facts(
        [
            *(("pole", _pole_text(pole)) for pole in poles),
            *((f"ζ({z:g})" if isinstance(z, complex) else f"ζ({z})", why or str(v)) for z, v, why in values),
            ("basis", found["basis"]),
            ("note", found["note"] or ""),
            *problem_facts(problem.to_dict()),
        ]
    )


def _local_note(problem: "zeta.Problem", pole: dict[str, Any]) -> str | None:
    """The box that a point was given may hold a worse point."""
    from verify.exact import prove

    local = prove(problem)
    on_box = -Fraction(pole["location"]) + 3 * pole.get("location_error", 0)
    if (
        local.no_zero
        or (local.lower or 0) > on_box
        or (local.lower == on_box and (local.theta or pole["order"]) < pole["order"])
    ):
        return f"at the point itself, {local}: this pole comes from elsewhere in the box (see --radius)"
    return None


def _exact(exact: "Continuation") -> tuple[Callable[[Any], "Measured"], dict[str, Any]]:
    from zeta import Measured

    def function(z: Point) -> Measured:
        return Measured(_in_range(exact(z), f"ζ({z})"), 0.0)

    poles = []
    for pole in exact.poles():
        laurent = [_in_range(c, "a Laurent coefficient").real for c in pole.coefficients]
        poles.append(
            {
                "location": str(pole.location),
                "order": pole.order,
                "leading_coefficient": laurent[0],
                "error": 0.0,
                "laurent": laurent,
            }
        )
    return function, {
        "status": "exact",
        "basis": "closed form for a monomial; every pole is listed",
        "reason": None if poles else "ζ has no pole",
        "poles": poles,
    }


def _in_range(number: Any, name: str) -> complex:
    if number and not 1e-300 < abs(number) < 1e300:
        raise zeta.InputError(f"{name} is beyond the range of floating-point numbers")
    return complex(number)


def _measured(
    problem: "zeta.Problem", args: argparse.Namespace
) -> tuple[Callable[[Any], "Measured"] | None, dict[str, Any]]:
    from verify.exact import prove
    from zeta import measure_zeta

    if not all(
        low > -HUGE and high < HUGE and low + 1 / HUGE < high for low, high in (problem.box or {}).values()
    ):
        raise zeta.InputError("a volume curve needs sides from 1e-100 to 1e100: see --radius or --box")
    bounds = None if args.numeric else prove(problem, timeout=args.timeout)
    if bounds and (bounds.no_zero or bounds.upper == 0):
        raise zeta.InputError(
            bounds.reason or "f vanishes on an open part of the region, so ζ has no pole to find"
        )
    pair = (bounds.lower, bounds.theta) if bounds and bounds.lower and bounds.theta else None
    settings = {key: getattr(args, key) for key in ("decades", "effort", "jobs", "tolerance", "timeout")}
    with output.engine_progress() as progress:
        found = measure_zeta(problem, pair=pair, rng=args.seed, progress=progress, **settings)
    basis = f"pole {'proved' if pair else 'measured'}; values from the volume curve, ± one standard error"
    if isinstance(found, zeta.Estimate):
        if found.interrupted:
            raise KeyboardInterrupt
        reason = found.reason or "the order of the pole is not resolved"
        return None, {"status": "unresolved", "basis": "", "reason": reason, "poles": [], "seed": args.seed}
    leading = found.leading_coefficient
    pole = {
        "location": f"{found.pole:.5g}" if found.value_error else str(found.pole),
        "location_error": found.value_error,
        "order": found.theta,
        "leading_coefficient": leading and leading.value.real,
        "error": leading and leading.error,
    }
    return found, {"status": "resolved", "basis": basis, "reason": None, "poles": [pole], "seed": args.seed}


def _evaluate(function: Callable[[Any], "Measured"], z: Point) -> Evaluated:
    """One point that has no value must not cost the others theirs."""
    try:
        return z, function(z), None
    except zeta.InputError as error:
        return z, None, str(error)


def _pair(z: Point) -> list[float]:
    return [float(z.real), float(z.imag)]


def _pole_text(pole: dict[str, Any]) -> str:
    from zeta import Measured

    leading = "not settled: try more --decades or --effort"
    if pole["leading_coefficient"] is not None:
        leading = str(Measured(pole["leading_coefficient"], pole["error"]))
    spread = f" ± {pole['location_error']:.2g}" if pole.get("location_error") else ""
    return f"z = {pole['location']}{spread}, order {pole['order']}, leading coefficient {leading}"
