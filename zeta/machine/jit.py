"""Compiling with Numba."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])
_SOURCES = ("arithmetic.py", "codes.py", "interpreter.py")


def compiled(function: F) -> F:
    return cast(F, numba.njit(nogil=True, error_model="numpy", no_cpython_wrapper=True)(function))


def cached(function: F) -> F:
    """Compile to disk. Numba notices edits to a function's own file alone, so its name carries a digest of the rest."""
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _SOURCES)
    function.__qualname__ += hashlib.sha256(sources).hexdigest()[:8]
    return cast(F, numba.njit(nogil=True, error_model="numpy", cache=True)(function))


def is_ready(kernel: Any) -> bool:
    """Tell whether a cached function has been compiled on this machine."""
    indices = Path(kernel.stats.cache_path).glob(f"*{kernel.__qualname__}*.nbi")
    written = Path(kernel.py_func.__code__.co_filename).stat().st_mtime
    return bool(kernel.signatures) or any(index.stat().st_mtime >= written for index in indices)
