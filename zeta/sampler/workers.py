"""Running replicates side by side, within a time limit."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

import numpy as np

A = TypeVar("A")
REPLICATES = 8


class OutOfTime(Exception):
    pass


class Workers:
    """Threads, since the kernels release the interpreter lock. Kernels return early once `stop` is set."""

    def __init__(self, jobs: int | None, timeout: float | None = None) -> None:
        available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        self.jobs = min(jobs or available or 1, REPLICATES)
        self.stop = np.zeros(1, np.int64)
        self.work = self.evaluations = 0.0
        self._deadline = None if timeout is None else time.monotonic() + timeout
        self._timer = threading.Timer(min(timeout or 0, threading.TIMEOUT_MAX), self.stop.fill, [1])
        self._pool = ThreadPoolExecutor(self.jobs)

    def __enter__(self) -> Self:
        if self._deadline is not None:
            self._timer.start()
        return self

    def __exit__(self, *details: object) -> None:
        self.stop.fill(1)
        self._timer.cancel()
        self._pool.shutdown(cancel_futures=True)

    def check_time(self) -> None:
        if self.stop[0] or (self._deadline is not None and time.monotonic() > self._deadline):
            raise OutOfTime

    def each(self, function: Callable[[A], None], items: Sequence[A]) -> None:
        # Even one job goes to a thread, which leaves the main one free to take Ctrl-C.
        for future in [self._pool.submit(function, item) for item in items]:
            future.result()
