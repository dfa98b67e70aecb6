"""How long a search may go on."""

import math
import time


class ExhaustedError(Exception):
    """The work or the time is used up."""


class Budget:
    """Work is counted from the sizes of things, never from a clock or a cache, so that it is reproducible."""

    def __init__(self, work: int | None, timeout: float | None) -> None:
        self.spent, self.timed_out = 0, False
        self._work = math.inf if work is None else work
        self._deadline = math.inf if timeout is None else time.monotonic() + timeout

    def spend(self, work: int) -> None:
        self.spent += work
        self.timed_out = self.spent <= self._work and time.monotonic() > self._deadline
        if self.spent > self._work or self.timed_out:
            raise ExhaustedError
