"""`rlct diagnose`: regular or singular, and why."""

import argparse

from verify.cli import options
from verify.cli.output import print_facts, print_json, print_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_problem(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from verify.diagnosis import diagnose

    result = diagnose(options.problem(args))
    if args.json:
        print_json(result.to_dict())
    else:
        print_status(result.status, result.headline())
        print_facts(result.facts())
    return 3 if result.regular is None else 0
