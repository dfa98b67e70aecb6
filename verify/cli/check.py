"""`rlct check`: judge one claim."""

import argparse

from verify.cli import judging, options, output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_problem(parser)
    add = parser.add_argument_group("claim").add_argument
    add(
        "--lambda",
        dest="value",
        required=True,
        metavar="VALUE",
        help="2/3, 0.667, or a formula in the parameters",
    )
    add("--theta", metavar="N", help="the order of the pole")
    add("--relation", metavar="REL", help='"=" (the default), or "<=" or ">=" for a bound')
    judging.add_hints(parser)
    judging.add_evidence(parser)
    judging.add_display(parser)
    parser.add_argument_group(
        "hints",
        "A refutation names each known mistake that its numbers fit: a factor of 2, a negative sign, d/2, a "
        "wrong θ alone, the value over the other field, the global value for the local or the reverse, a "
        "known upper bound, the closed form at a neighbouring parameter, a decimal that was cut off, or the "
        "low value that a sampler gives at a finite temperature when θ > 1. The complex, global and local "
        "values come from a quick proof or, up to 6 variables, from a run of at most 10 s.",
    )
    parser.epilog = (
        "--timeout covers the whole check. --plot draws the claim in, and implies --numeric. The engine "
        "waits for θ only if the claim or another witness gives one. --json prints "
        "verify.Judgement.to_dict()."
    )


def run(args: argparse.Namespace) -> int:
    from verify.judge import check
    from verify.judge.judgement import EXIT_CODES, FORMAT_VERSION

    settings = judging.settings(args)
    record = options.problem_record(args)
    with output.engine_progress() as progress:
        claim = {"theta": args.theta, "relation": args.relation}
        result = check(record, args.value, **claim, rng=settings.pop("seed"), progress=progress, **settings)
    judging.show(result, {"format_version": FORMAT_VERSION, **result.to_dict()}, args)
    return EXIT_CODES[result.verdict]
