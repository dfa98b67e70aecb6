"""Compiling with Numba."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])
_SOURCES = ("arithmetic.py", "codes.py", "interpreter.py")


class _Notice(event.Listener):  # type: ignore[misc]
    """Says, once, why the first run is slow. Numba sends no event for a kernel that it loads from disk."""

    def __init__(self) -> None:
        self.kernels: list[Any] = []

    def on_start(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] in self.kernels:
            self.kernels.clear()
            print(
                "rlct: compiling the kernels for a few seconds. They are then cached, if possible.",
                file=sys.stderr,
            )

    def on_end(self, compiling: Any) -> None:
        pass


_notice = _Notice()
event.register("numba:compile", _notice)


def compiled(function: F) -> F:
    return cast(F, numba.njit(nogil=True, error_model="numpy", no_cpython_wrapper=True)(function))


def cached(function: F) -> F:
    """Compile to disk. Numba watches a function's own file alone, so its name has a digest of the rest."""
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _SOURCES)
    function.__qualname__ += hashlib.sha256(sources).hexdigest()[:8]
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    # With no folder that it can write to, Numba raises this. Each process then compiles for itself.
    with suppress(RuntimeError):
        kernel.enable_caching()
    _notice.kernels.append(kernel)
    return cast(F, kernel)
