"""The errors that users see."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and, if there is one, the fix."""


class RunError(RuntimeError):
    """The input was fine, but something outside it failed: a broker, a radio, a process."""


@contextmanager
def located(where: object) -> Iterator[None]:
    """Prefix the message of any `InputError` raised inside with `where`, such as a file name."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


@contextmanager
def as_input_error() -> Iterator[None]:
    """Turn a `ValueError` into an `InputError`, where a library checks a user's arguments."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None
