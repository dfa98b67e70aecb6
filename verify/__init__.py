"""Everything that knows an answer: closed forms, proofs and laws, and the verdicts that rest on them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from verify.judge import Judgement, Settings, check

__all__ = ["Judgement", "Settings", "check"]


def __getattr__(name: str) -> Any:
    """Load names on first use, so that `rlct --help` and the pytest plugin start at once."""
    if name in __all__:
        return getattr(import_module("verify.judge"), name)
    raise AttributeError(f"module 'verify' has no attribute {name!r}")
