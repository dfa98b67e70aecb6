"""Do the tasks of an audit in this process, on several cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, TypeAlias

from verify.audit.cache import fingerprint
from verify.claims.claim import Claim, Unreadable
from verify.judge.dossier import Dossier, Note, Pending, Settings
from verify.judge.judgement import Judgement
from verify.judge.verdict import judge
from zeta import InputError, Progress

CONNECT_SECONDS = 10
# A worker may be killed through no fault of its task, as when another one fills the memory.
ATTEMPTS = 2
_SPAWN = multiprocessing.get_context("spawn")  # Forking would copy the progress bar's locks.


@dataclass(frozen=True)
class Task:
    """The claims about one subject, by their position in the audit, and the evidence already at hand."""

    key: str
    claims: dict[int, Claim]
    settings: Settings
    notes: dict[str, Note]


@dataclass(frozen=True)
class Outcome:
    key: str
    results: dict[int, Judgement | Unreadable]
    notes: dict[str, Note]
    interrupted: bool = False


Outcomes: TypeAlias = Generator[Outcome, None, None]


def work(task: Task, *, computes: bool = True, progress: Callable[[Progress], None] | None = None) -> Outcome:
    subject = next(iter(task.claims.values())).subject
    dossier = Dossier(subject, task.settings, dict(task.notes), progress, computes)
    results: dict[int, Judgement | Unreadable] = {}
    for index, claim in task.claims.items():
        try:
            results[index] = judge(claim, dossier)
        except InputError as error:
            results[index] = Unreadable(claim.place, f"{claim.name}: {error}")
        except Pending:
            raise
        except Exception as error:  # A fault of ours on one row must not cost the others.
            results[index] = _failed(claim, error)
    return Outcome(task.key, results, dossier.notes, dossier.interrupted)


def _failed(claim: Claim, error: BaseException) -> Judgement:
    reason = f"judging it failed, with {type(error).__name__}: {error}"
    if isinstance(error, BrokenProcessPool):
        reason = "its worker process died each time, perhaps for lack of memory"
    return Judgement(claim, "inconclusive", None, reason)


def _collect(task: Task, future: Any) -> Outcome:
    try:
        outcome: Outcome = future.result()
    except InputError:
        raise
    except Exception as error:  # The worker died. Nothing is cached, so the next run tries again.
        return Outcome(task.key, {index: _failed(claim, error) for index, claim in task.claims.items()}, {})
    return outcome


def _with_jobs(task: Task, jobs: int) -> Task:
    return replace(task, settings=replace(task.settings, jobs=jobs))


def on_cores(tasks: Sequence[Task], jobs: int | None, progress: Callable[[Progress], None]) -> Outcomes:
    cores = jobs or (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    workers = min(cores, len(tasks))
    if workers <= 1:
        yield from (work(task, progress=progress) for task in tasks)
        return
    leash, handle = _SPAWN.Pipe(duplex=False)
    with ExitStack() as pools:

        def start() -> ProcessPoolExecutor:
            return pools.enter_context(ProcessPoolExecutor(1, _SPAWN, _follow_parent, (leash,)))

        try:
            yield from _share([_with_jobs(task, cores // workers) for task in tasks], workers, start)
        except BaseException:
            handle.close()
            raise


def _share(tasks: Sequence[Task], workers: int, start: Callable[[], ProcessPoolExecutor]) -> Outcomes:
    """Give each worker a pool of its own, because a death fails everything that its pool was given."""
    waiting, deaths = deque(tasks), Counter[str]()
    idle = [start() for _ in range(workers)]
    running: dict[Future[Outcome], tuple[Task, ProcessPoolExecutor]] = {}
    while waiting or running:
        while waiting and idle:
            task, pool = waiting.popleft(), idle.pop()
            try:
                running[pool.submit(work, task)] = task, pool
            except BrokenProcessPool:  # It died between two tasks.
                waiting.appendleft(task)
                idle.append(_replaced(pool, start))
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            task, pool = running.pop(future)
            died = isinstance(future.exception(), BrokenProcessPool)
            idle.append(_replaced(pool, start) if died else pool)
            deaths[task.key] += died
            if died and deaths[task.key] < ATTEMPTS:
                waiting.append(task)
            else:
                yield _collect(task, future)


def _replaced(dead: ProcessPoolExecutor, start: Callable[[], ProcessPoolExecutor]) -> ProcessPoolExecutor:
    dead.shutdown()
    if (pool := start()).submit(int).exception():
        raise InputError(
            'worker processes cannot start: use one job, or in a script add `if __name__ == "__main__":`'
        )
    return pool


def _follow_parent(leash: Connection) -> None:
    """End this worker as soon as the audit lets go of the pipe, whether it was interrupted or killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            leash.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _work_remotely(task: Task, expected: str) -> Outcome:
    if fingerprint() != expected:
        raise InputError("a Dask worker has other versions of rlct, NumPy, SciPy or Numba than this machine")
    return work(task)


def on_cluster(tasks: Sequence[Task], address: str, progress: Callable[[Progress], None]) -> Outcomes:
    """Dask gives a lost worker's tasks to another, and a task's result depends on its seed alone."""
    try:
        distributed = import_module("distributed")
    except ImportError:
        raise InputError('--scheduler needs Dask: install the extra, with pip install ".[dask]"') from None
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            progress(Progress("waiting for a Dask worker", 0.0))
        futures = {
            client.submit(_work_remotely, _with_jobs(task, 1), fingerprint(), pure=False): task
            for task in tasks
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            yield _collect(futures[future], future)
