"""`rlct families`: the built-in models, their parameters, and what is known of one member."""

import argparse
from typing import TYPE_CHECKING, Any

from verify.cli import options
from verify.cli.output import print_facts, print_json

if TYPE_CHECKING:
    from verify.families import Family, Parameter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="describe this family alone")
    parser.add_argument("params", nargs="*", metavar="K=V", help="show this member's problem and closed form")
    options.add_json(parser)
    parser.epilog = (
        'Write a list as 2,2,2, a matrix by rows as "1,0;0,1/2" or on one line, and edges as 1-4,2-4.'
    )


def _default(parameter: "Parameter") -> str | None:
    return None if parameter.default in (None, ()) else str(parameter.default)


def _described(family: "Family") -> dict[str, Any]:
    parameters = [
        {
            "name": p.name,
            "meaning": p.meaning,
            "range": p.range,
            "required": p.required,
            "default": _default(p),
        }
        for p in family.parameters.values()
    ]
    return {
        "name": family.name,
        "summary": family.summary,
        "description": family.description,
        "parameters": parameters,
        "example": family.example,
    }


def _label(parameter: "Parameter") -> str:
    return parameter.name if parameter.required else f"[{parameter.name}]"


def _show_family(family: "Family") -> None:
    print(f"{family.name}: {family.summary}")
    print_facts(
        (_label(p), p.meaning + (f" (default: {p.default})" if _default(p) else "") + f"; {p.range}")
        for p in family.parameters.values()
    )
    print(f"\n{family.description}\n")
    print(f"example: rlct families {family.name} {family.example}")


def _show_member(family: "Family", params: dict[str, Any], as_json: bool) -> None:
    from verify.strategies.case import describe
    from zeta import InputError

    known = family.answer(**params)
    try:
        problem = family.problem(**params)
        record, text = problem.to_dict(), describe(problem)
    except InputError as error:  # A member that is too large to write out still has its closed form.
        record, text = None, f"not built ({error})"
    if as_json:
        print_json(
            {"family": family.name, "params": params, "known": known and known.to_dict(), "problem": record}
        )
        return
    print(known or "λ is unknown")
    print_facts(
        [
            ("source", known.source if known else ""),
            ("holds for", known.hypotheses if known else ""),
            ("variables", str(family.dimension(**params))),
            ("problem", text if len(text) < 1000 else text[:1000] + " … (--json has all of it)"),
        ]
    )


def run(args: argparse.Namespace) -> int:
    from verify.claims.subject import read_params
    from verify.families import FAMILIES, family

    chosen = [family(args.name)] if args.name else list(FAMILIES.values())
    if args.params:
        _show_member(chosen[0], read_params({"params": " ".join(args.params)}), args.json)
    elif args.json:
        print_json({"families": list(map(_described, chosen))})
    elif args.name:
        _show_family(chosen[0])
    else:
        print_facts(
            (item.name, item.summary + "\n" + " ".join(map(_label, item.parameters.values())))
            for item in chosen
        )
        print(
            "rlct families NAME says what is known of one; --family NAME K=V … works in the other commands."
        )
    return 0
