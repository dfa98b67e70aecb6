"""The one exception that stands for a user's mistake."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the place."""


@contextmanager
def about(place: str) -> Iterator[None]:
    """Put a place in front of any `InputError` raised within."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
