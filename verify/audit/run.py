"""From rows of claims to a finished audit."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from decimal import ROUND_DOWN, Context, Decimal
from pathlib import Path

from verify.audit.cache import Cache, subject_key
from verify.audit.result import Audit
from verify.audit.workers import Task, on_cluster, on_cores, work
from verify.claims.claim import Claim, Unreadable
from verify.claims.files import read_file
from verify.judge.dossier import Pending, Settings
from verify.judge.hints import SHIFTED
from verify.judge.judgement import Judgement
from verify.report import versions
from zeta import Progress

# A larger audit names a family's members without writing each of them out.
MAX_DESCRIBED_CLAIMS = 200
_DEFAULT = Settings(jobs=1)


def audit_files(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    settings: Settings = _DEFAULT,
    *,
    encoding: str = "utf-8-sig",
    cache: Path | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] = lambda state: None,
) -> Audit:
    """Judge every claim in the files. `settings.risk` is shared among them, and `timeout` is for each.

    Unless `settings.jobs` is 1, new processes do the work, so a script needs `if __name__ == "__main__":`.
    """
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    files = {Path(path): read_file(Path(path), encoding) for path in listed}
    rows = [row for file in files.values() for row in file.rows]
    settings = replace(settings, describe=settings.describe and len(rows) <= MAX_DESCRIBED_CLAIMS)
    title = "; ".join(file.title for file in files.values() if file.title)
    return replace(
        audit_rows(rows, settings, cache=cache, scheduler=scheduler, progress=progress),
        title=title or f"Audit of {', '.join(path.name for path in files)}",
        summary="\n\n".join(file.summary for file in files.values() if file.summary),
    )


def audit_rows(
    rows: Sequence[Claim | Unreadable],
    settings: Settings = _DEFAULT,
    *,
    cache: Path | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] = lambda state: None,
) -> Audit:
    """Judge claims that are already read. After Ctrl-C, those that were not reached are inconclusive."""
    results: dict[int, Judgement | Unreadable] = {
        i: r for i, r in enumerate(rows) if isinstance(r, Unreadable)
    }
    groups: dict[str, dict[int, Claim]] = defaultdict(dict)
    for index, row in enumerate(rows):
        if isinstance(row, Claim):
            groups[subject_key(row.subject)][index] = row
    # Bonferroni's inequality needs no independence, so claims may share seeds and runs.
    share = Context(prec=1, rounding=ROUND_DOWN).divide(Decimal(repr(settings.risk)), len(rows) or 1)
    each, store = replace(settings, risk=float(share)), Cache(cache, settings)
    tasks, reused, interrupted = [], 0, False

    def report(state: Progress | None = None) -> None:
        stage = f"{len(results):,} of {len(rows):,} claims" + (f"; {state.stage}" if state else "")
        progress(Progress(stage, len(results) / len(rows)))

    try:
        for key, claims in groups.items():
            task = Task(key, claims, each, {})
            if not _finish_at_once(task, results):
                task = replace(task, notes=store.load(key))
                if task.notes and _finish_at_once(task, results):
                    reused += len(claims)
                else:
                    tasks.append(task)
            report()
        # The largest first, so that no core is left alone with one at the end.
        tasks.sort(key=_size, reverse=True)
        outcomes = (
            on_cluster(tasks, scheduler, report) if scheduler else on_cores(tasks, settings.jobs, report)
        )
        with closing(outcomes):
            for outcome in outcomes:
                store.save(outcome.key, outcome.notes)
                results |= outcome.results
                report()
                if interrupted := outcome.interrupted:
                    break
    except KeyboardInterrupt:
        interrupted = True
    for index, row in enumerate(rows):
        if isinstance(row, Claim) and index not in results:
            results[index] = Judgement(
                row, "inconclusive", None, "interrupted: run the audit again to resume"
            )
    ordered = [results[index] for index in range(len(rows))]
    errors = [result for result in ordered if isinstance(result, Unreadable)]
    judged = _name_shifted_tables([result for result in ordered if isinstance(result, Judgement)])
    return Audit(judged, errors, settings, versions(), interrupted=interrupted, reused=reused)


def _finish_at_once(task: Task, results: dict[int, Judgement | Unreadable]) -> bool:
    """Judge from closed forms and stored evidence, if they are enough."""
    with suppress(Pending):
        results |= work(task, computes=False).results
        return True
    return False


def _size(task: Task) -> int:
    dimension = next(iter(task.claims.values())).subject.dimension()
    return dimension**2 if dimension else len(task.key)


def _name_shifted_tables(results: list[Judgement]) -> list[Judgement]:
    """One row fits a shift by chance, but a shift that explains most of a table's errors is their cause."""

    def shift(hint: str) -> str:
        return hint.partition(" (")[0] if hint.startswith(SHIFTED) else ""

    refuted = Counter(result.claim.table for result in results if result.verdict == "refuted")
    fits = Counter(
        (result.claim.table, shift(hint)) for result in results for hint in result.hints if shift(hint)
    )
    best = {table: (cause, count) for (table, cause), count in reversed(fits.most_common())}

    def named(result: Judgement) -> Judgement:
        cause, count = best.get(result.claim.table, ("", 0))
        total = refuted[result.claim.table]
        own = next((hint for hint in result.hints if shift(hint) == cause), None)
        others = tuple(hint for hint in result.hints if not shift(hint))
        if not own or count < max(2, total / 2):
            # A formula has no rows to slip, unless it does so throughout.
            return replace(result, hints=others) if result.claim.formula and total > 1 else result
        hint = f"the rows look {own}, and the same shift explains {count} of the table's {total} refuted rows"
        return replace(result, hints=(hint, *others))

    return list(map(named, results))
