"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause and the place."""
