"""`rlct diagnose`: regular or singular, and why."""

import argparse

from verify.cli import options
from verify.cli.output import print_facts, print_json, print_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_problem(parser)
    options.add_json(parser)
    parser.epilog = (
        "--json prints verify.diagnosis.Diagnosis.to_dict(). The exit code is 0, or 3 if the question is "
        "undecided."
    )


def run(args: argparse.Namespace) -> int:
    from verify.claims.subject import Subject
    from verify.diagnosis import diagnose

    subject = Subject.from_record(options.problem_record(args))
    result = diagnose(subject.problem(), optimum=subject.optimum())
    if args.json:
        print_json(result.to_dict())
    else:
        print_status(result.status, result.headline())
        print_facts(result.facts())
    return 3 if result.regular is None else 0
