"""`rlct selftest`: run the laws against the installed engine."""

import argparse
import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import zeta
from verify.cli import INTERRUPTED, options
from verify.cli.output import print_facts, print_json, print_status, progress_bar
from verify.files import no_litter, write_atomically

if TYPE_CHECKING:
    from verify.laws import Law, LawReport, Summary

PROFILES = {"quick": 3, "deep": 40}
_EXIT_CODES = {"passed": 0, "failed": 1, "unresolved": 3}
_TIMEOUT = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--profile",
        choices=PROFILES,
        default="quick",
        help="up to about 350 instances, or 4,500 (default: quick)",
    )
    add(
        "--examples",
        type=options.positive_int,
        metavar="N",
        help="N instances of each law, in place of a profile",
    )
    add("--law", action="append", metavar="NAME", help="run this law, or the laws with this tag; repeatable")
    add("--list", action="store_true", help="list the laws and exit")
    add("--replay", metavar="JSON", help="try again the one instance that a failure printed")
    add("--output", type=Path, metavar="FILE", help="save the JSON document here after each law")
    options.add_sampling(parser)
    options.add_json(parser)
    parser.epilog = (
        "Each estimate may take 60 s, or --timeout. The exit code is 0 if the run passed, 1 if it failed, "
        "and 3 if more than a tenth of the instances were unresolved. Lemmas and theorems are numbered as "
        "in Aoyagi (2019)."
    )


def _chosen(args: argparse.Namespace) -> list["Law"]:
    from hypothesis.strategies import just

    from verify.laws import LAWS, Trial

    words = {*(args.law or LAWS)}
    if unknown := words - {word for law in LAWS.values() for word in (law.name, *law.tags)}:
        raise zeta.InputError(f"there is no law or tag {min(unknown)!r}; --list shows them")
    laws = [law for law in LAWS.values() if words & {law.name, *law.tags}]
    if args.replay is None:
        return [replace(law, weight=1) for law in laws] if args.examples else laws
    if len(words) != 1 or not words <= {*LAWS}:
        raise zeta.InputError("--replay needs the name of one --law")
    try:
        trial = Trial.from_dict(json.loads(args.replay))
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise zeta.InputError(f"--replay is not an instance as a failure prints it ({error})") from None
    return [replace(LAWS[min(words)], trials=just(trial), pinned=())]


def _show(report: "LawReport", args: argparse.Namespace) -> None:
    from verify.laws.suite import tally

    print_status(report.status, f"{report.law.name}: {tally(report.counts)}")
    if violation := report.violation:
        print_facts(
            [
                ("law", report.law.statement),
                ("expected", str(violation.trial)),
                ("found", violation.complaint or ""),
                ("hint", report.law.hint),
            ]
        )
    for outcome in [violation] if violation else report.slips:
        if not violation:
            print(f"  missed once, but not on every seed: {outcome.complaint}")
        print(
            f"  replay: {report.replay(outcome)}"
            + (f" --tolerance {args.tolerance}" if args.tolerance else "")
        )


def _run(laws: list["Law"], args: argparse.Namespace) -> "Summary":
    from verify.laws import Summary, TrialResult, run_laws
    from verify.laws.suite import allotted

    def engine(problem: zeta.Problem, rng: int, split: bool) -> zeta.Estimate:
        timeout = args.timeout or _TIMEOUT
        estimate = zeta.estimate(
            problem, rng=rng, split=split, tolerance=args.tolerance, timeout=timeout, jobs=args.jobs
        )
        if estimate.interrupted:
            raise KeyboardInterrupt
        return estimate

    examples = args.examples or PROFILES[args.profile]
    shares = [allotted(law, examples) for law in laws]
    reports: list[LawReport] = []
    with progress_bar("selftest") as update, suppress(KeyboardInterrupt):
        tried: list[TrialResult] = []

        def advance(outcome: TrialResult) -> None:
            tried.append(outcome)
            update((sum(shares[: len(reports)]) + len(tried)) / sum(shares), laws[len(reports)].name)

        for report in run_laws(laws, engine, examples=examples, seed=args.seed, progress=advance):
            reports.append(report)
            tried.clear()
            if args.output:
                write_atomically(args.output, json.dumps(Summary(reports, len(laws)).to_dict(), indent=1))
            if not args.json:
                _show(report, args)
    return Summary(reports, len(laws))


def run(args: argparse.Namespace) -> int:
    with no_litter():
        laws = _chosen(args)
        if args.list:
            if args.json:
                print_json(
                    {"laws": [{"name": w.name, "statement": w.statement, "tags": w.tags} for w in laws]}
                )
            else:
                print_facts((law.name, f"{law.statement} [{', '.join(law.tags)}]") for law in laws)
            return 0
        summary = _run(laws, args)
    if args.json:
        print_json(summary.to_dict())
    else:
        print_status(summary.status, str(summary))
    return _EXIT_CODES[summary.status] if summary.complete else INTERRUPTED
