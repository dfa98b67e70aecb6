"""`rlct audit`: judge files of claims."""

import argparse
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from verify.cli import options, output

if TYPE_CHECKING:
    from verify.audit import Audit

CACHE = ".rlct-cache"
MAX_LISTED = 40


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="FILE", help="claims in TOML, JSON, JSON Lines or CSV")
    add("--encoding", default="utf-8-sig", metavar="NAME", help="of the files (default: UTF-8)")
    add(
        "--cache", type=Path, metavar="DIR", help=f"saved evidence (default: {CACHE}, in the report's folder)"
    )
    add("--no-cache", action="store_true", help="neither read nor save evidence")
    add("--title", metavar="TEXT", help="the report's title")
    add("--all", action="store_true", help="list every claim, however many there are")
    options.add_audit(parser)
    options.add_evidence(parser)
    options.add_sampling(parser)
    options.add_json(parser)
    parser.epilog = "--timeout is for each claim."


def run(args: argparse.Namespace) -> int:
    from verify.audit import audit_files
    from verify.judge import Settings

    settings = Settings(**options.evidence(args), describe=bool(args.report), diagnose=bool(args.report))
    cache = None if args.no_cache else args.cache or (args.report or Path()) / CACHE
    if cache == Path(CACHE) and not os.access(".", os.W_OK):
        cache = None  # A read-only folder is no reason to refuse an audit that was asked to write nothing.
    if args.report:
        args.report.mkdir(parents=True, exist_ok=True)  # Better to fail now than after the work.
    with output.engine_progress() as progress:
        audit = audit_files(
            args.files,
            settings,
            encoding=args.encoding,
            cache=cache,
            scheduler=args.scheduler,
            progress=progress,
        )
    audit = replace(audit.brief() if args.brief else audit, title=args.title or audit.title)
    # A mistyped file name should not replace a good report by an empty one.
    page = audit.write_report(args.report) if args.report and audit.claims else None
    if args.json:
        output.print_json(audit.to_dict())
    elif audit.claims:
        _print_claims(audit, len(audit.claims) if args.all else MAX_LISTED)
        print(audit.tally() + f" ({audit.reused:,} from saved evidence)" * bool(audit.reused))
        if page:
            print(f"report: {page}")
    for error in audit.errors:
        output.warn(str(error))
    for result in audit.claims:
        if result.disagreement:
            output.warn(f"DISAGREEMENT on {result.claim.name}: {result.disagreement}")
    if audit.interrupted:
        output.warn("interrupted" + "; run the same command to resume" * bool(cache))
    return audit.exit_code


def _print_claims(audit: "Audit", limit: int) -> None:
    """List a short audit whole, and of a long one what needs attention, refutations first."""
    listed = list(audit.claims)
    if len(listed) > limit:
        listed = sorted(
            (result for result in listed if not result.passed), key=lambda r: r.verdict != "refuted"
        )
    for result in listed[:limit]:
        output.print_status(result.verdict, f"{result.claim.name}: {result.headline}")
        output.print_facts([("from", "" if result.passed else result.claim.place), *result.remarks()])
    if len(listed) > limit:
        print(f"… and {len(listed) - limit:,} more that did not pass (--all lists them)")
    if unjudged := audit.unjudged():
        print(unjudged)
