"""`rlct check`: judge one claim."""

import argparse

from verify.cli import options, output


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
    options.add_evidence(parser)
    options.add_sampling(parser)
    options.add_plot(parser)
    options.add_json(parser)
    parser.add_argument("--verbose", action="store_true", help="show the certificate and the diagnostics")


def run(args: argparse.Namespace) -> int:
    from verify.judge import check
    from verify.judge.judgement import EXIT_CODES, FORMAT_VERSION
    from verify.judge.wording import diagnostics_text

    settings = options.evidence(args)
    settings["numeric"] |= args.plot is not None  # The plot is of a run.
    record = options.problem_record(args)
    with output.engine_progress() as progress:
        claim = {"theta": args.theta, "relation": args.relation}
        result = check(record, args.value, **claim, rng=settings.pop("seed"), progress=progress, **settings)
    if args.json:
        output.print_json({"format_version": FORMAT_VERSION, **result.to_dict()})
    else:
        output.print_status(result.verdict, result.headline)
        basis = result.basis if result.verdict != "inconclusive" else None
        steps = "shown by --verbose" if basis == "proof" else ""
        if args.verbose and result.proof:
            steps = result.proof["text"]
        details = map(diagnostics_text, result.estimates if args.verbose else ())
        evidence = [*result.statement(), *result.witnesses(), ("certificate", steps)]
        evidence += [("diagnostics", text) for text in details]
        output.print_facts([*result.remarks(), ("basis", basis or ""), *evidence])
    if result.disagreement:
        output.warn(f"DISAGREEMENT: {result.disagreement}")
    if args.plot:
        from verify.report.plot import save_plot, slope_plot

        save_plot(slope_plot(result.estimates, result.claim), args.plot)
    return EXIT_CODES[result.verdict]
