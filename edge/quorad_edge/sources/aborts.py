"""Handles std::terminate in a radio's C++ driver, by restarting the agent or exiting.

libuhd throws from a destructor when a send fails, where nothing can catch it. The agent then
executes itself again in place. Keeping the driver in a second process took the agent from 34 to 57
MB, and nearly doubled its load.
"""

import ctypes
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from quorad.service.lifecycle import is_stopping

CRASHED = "the radio's driver has crashed, as it does when the link or its route is gone"
_RESTART_VARIABLE = "QUORAD_DRIVER_CRASHED"

log = logging.getLogger(__name__)
_responses: list[Callable[[], NoReturn]] = [os.abort]
_on_terminate = ctypes.CFUNCTYPE(None)(lambda: _responses[-1]())


def watch(library: str) -> None:
    """Install our terminate handler in the C++ runtime that this shared library uses."""
    with suppress(AttributeError):  # it has none
        ctypes.CDLL(library)["_ZSt13set_terminatePFvvE"](_on_terminate)  # std::set_terminate


def respond(restart: bool) -> None:
    """Choose what a driver's crash does: restart, or log and exit. The default is to abort."""
    _responses.append(_restart if restart else _fail)


def just_restarted() -> bool:
    """Whether this process was restarted after a driver's crash. True only on the first call."""
    return bool(os.environ.pop(_RESTART_VARIABLE, ""))


def _fail() -> NoReturn:
    log.error("%s", CRASHED)
    os._exit(1)


def _restart() -> NoReturn:
    if is_stopping():
        os._exit(0)
    for descriptor in Path("/proc/self/fd").iterdir():
        if descriptor.is_socket() and int(descriptor.name) > 2:  # the driver's would be inherited
            os.set_inheritable(int(descriptor.name), False)
    os.execve(sys.executable, sys.orig_argv, os.environ | {_RESTART_VARIABLE: "1"})
