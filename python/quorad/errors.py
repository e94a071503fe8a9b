"""The errors that users see."""


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and, if there is one, the fix."""


class RunError(RuntimeError):
    """The input was fine, but something outside it failed: a broker, a radio, a process."""
