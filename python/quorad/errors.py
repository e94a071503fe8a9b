"""The errors that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and, if there is one, the fix."""


class RunError(RuntimeError):
    """The input was fine, but something outside it failed: a broker, a radio, a process."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Put the place in front of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextmanager
def as_input_error() -> Iterator[None]:
    """For a library's own checks of a user's arguments."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
